"""An export as files that a chat platform will take: plain if they fit, else zipped, else in several zips.

Turns pass through a page at a time, into nameless temporary files, so memory does not grow with the history.
"""

import shutil
import zipfile
import zlib
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from tempfile import TemporaryFile
from typing import IO, Literal
from zoneinfo import ZoneInfo

from greenroom.bot.base.messages import File
from greenroom.bot.features.transfer import markdown
from greenroom.bot.features.transfer.formats import native
from greenroom.bot.features.transfer.formats.native import Exported
from greenroom.bot.features.transfer.limits import FROM_CHAT
from greenroom.bot.features.transfer.order import amount
from greenroom.bot.memory.transcript import PAGE
from greenroom.bot.memory.turns import Turn

Format = Literal["json", "md"]
FORMATS: dict[str, Format] = {"json": "json", "markdown": "md", "md": "md"}
ENDINGS: dict[Format, bytes] = {"json": native.ENDING, "md": b""}
PAGE_CHARACTERS = 500_000
LEVEL = 1  # of compression: the fastest
OVERHEAD = 600  # bytes: a zip's own records, and the files' endings


def render(page: Exported, before: Exported | None, kind: Format, zone: ZoneInfo) -> bytes:
    """What the page adds to a file whose last page was `before`."""
    return native.write(page, before) if kind == "json" else markdown.write(page, before, zone)


async def in_pages(turns: AsyncIterator[Turn]) -> AsyncIterator[list[Turn]]:
    page, size = [], 0
    async for turn in turns:
        page.append(turn)
        size += len(turn.text)
        if len(page) == PAGE or size > PAGE_CHARACTERS:
            yield page
            page, size = [], 0
    if page:
        yield page


@dataclass
class Tally:
    turns: int = 0
    notes: int = 0
    conversations: set[int] = field(default_factory=set)

    def add(self, page: Exported) -> None:
        if page.conversation.notes:
            self.notes += len(page.turns)
        else:
            self.turns += len(page.turns)
            self.conversations.add(page.conversation.number)

    def __str__(self) -> str:
        return amount(self.turns, len(self.conversations), self.notes)


@dataclass
class _Part:
    files: dict[Format, IO[bytes]]
    last: Exported | None = None
    turns: int = 0
    packed: int = OVERHEAD  # at most, once zipped


class Bundle(ExitStack):
    """Every part is a whole export of its share of the turns. Its methods block, so they belong in a thread."""

    def __init__(self, kinds: Sequence[Format], zone: ZoneInfo, stem: str, limit: int) -> None:
        super().__init__()
        self._kinds, self._zone, self._stem, self._limit = kinds, zone, stem, limit
        self._zips: list[IO[bytes]] = []
        self._part = self._new_part()

    def add(self, page: Exported) -> None:
        part = self._part
        pieces = {kind: render(page, part.last, kind, self._zone) for kind in part.files}
        # On its own, a piece packs worse than it will in the zip.
        packed = part.packed + sum(len(zlib.compress(piece, LEVEL)) for piece in pieces.values())
        size = max(part.files[kind].tell() + len(piece) for kind, piece in pieces.items()) + OVERHEAD
        fits = packed <= self._limit and size <= FROM_CHAT.size and part.turns + len(page.turns) <= FROM_CHAT.turns
        if fits or (not part.turns and len(page.turns) == 1):
            for kind, piece in pieces.items():
                part.files[kind].write(piece)
            part.last, part.packed, part.turns = page, packed, part.turns + len(page.turns)
        elif part.turns:
            self._zip()
            self.add(page)
        else:
            half = len(page.turns) // 2
            self.add(replace(page, turns=page.turns[:half]))
            self.add(replace(page, turns=page.turns[half:]))

    def finish(self) -> int:
        """Return the number of messages to send."""
        if self._zips or sum(file.tell() + len(ENDINGS[kind]) for kind, file in self._part.files.items()) > self._limit:
            self._zip()
        return len(self._zips) or 1

    def files(self, number: int) -> list[File]:
        """Those of one message, counted from 1."""
        if not self._zips:
            return [File(name, file.read()) for name, file in self._ended()]
        share = f"-part-{number}-of-{len(self._zips)}" if len(self._zips) > 1 else ""
        (packed := self._zips[number - 1]).seek(0)
        return [File(f"{self._stem}{share}.zip", packed.read())]

    def _new_part(self) -> _Part:
        return _Part({kind: self._temporary() for kind in self._kinds})

    def _temporary(self) -> IO[bytes]:
        return self.enter_context(TemporaryFile())

    def _ended(self) -> Iterator[tuple[str, IO[bytes]]]:
        for kind, file in self._part.files.items():
            with file:
                file.write(ENDINGS[kind])
                file.seek(0)
                yield f"{self._stem}.{kind}", file

    def _zip(self) -> None:
        self._zips.append(self._temporary())
        with zipfile.ZipFile(self._zips[-1], "w", zipfile.ZIP_DEFLATED, compresslevel=LEVEL) as archive:
            for name, file in self._ended():
                with archive.open(name, "w") as member:
                    shutil.copyfileobj(file, member)
        self._part = self._new_part()
