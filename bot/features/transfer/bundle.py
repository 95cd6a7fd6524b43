"""An export as files that a chat platform will take: plain if they fit, else zipped, else in several zips."""

import zipfile
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from typing import Literal
from zoneinfo import ZoneInfo

from greenroom.bot.base.messages import File
from greenroom.bot.features.transfer import markdown
from greenroom.bot.features.transfer.formats import native
from greenroom.bot.features.transfer.formats.native import Exported
from greenroom.bot.features.transfer.limits import FROM_CHAT
from greenroom.bot.features.transfer.order import amount

Format = Literal["json", "md"]
FORMATS: dict[str, Format] = {"json": "json", "markdown": "md", "md": "md"}


def render(held: Sequence[Exported], kind: Format, zone: ZoneInfo) -> bytes:
    return native.write(held) if kind == "json" else markdown.write(held, zone)


def describe(held: Sequence[Exported]) -> str:
    said = [len(each.turns) for each in held if not each.conversation.notes]
    return amount(sum(said), len(said), sum(len(each.turns) for each in held) - sum(said))


def bundle(
    held: Sequence[Exported], kinds: Sequence[Format], zone: ZoneInfo, stem: str, limit: int
) -> list[list[File]]:
    """The files of each message to send. Every part is a whole export of its share of the turns."""
    files = _files(held, kinds, zone, stem)
    if sum(len(file.data) for file in files) <= limit:
        return [files]
    parts = _zips(held, kinds, zone, stem, limit)
    if len(parts) == 1:
        return [[File(f"{stem}.zip", parts[0])]]
    return [[File(f"{stem}-part-{number}-of-{len(parts)}.zip", part)] for number, part in enumerate(parts, 1)]


def _files(held: Sequence[Exported], kinds: Sequence[Format], zone: ZoneInfo, stem: str) -> list[File]:
    return [File(f"{stem}.{kind}", render(held, kind, zone)) for kind in kinds]


def _zips(held: Sequence[Exported], kinds: Sequence[Format], zone: ZoneInfo, stem: str, limit: int) -> list[bytes]:
    files = _files(held, kinds, zone, stem)
    turns = sum(len(each.turns) for each in held)
    indivisible = turns <= 1
    importable = turns <= FROM_CHAT.turns and max(len(file.data) for file in files) <= FROM_CHAT.size
    if indivisible or importable:
        packed = BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in files:
                archive.writestr(file.name, file.data)
        if indivisible or packed.tell() <= limit:
            return [packed.getvalue()]
    del files
    return [part for half in _halves(held) for part in _zips(half, kinds, zone, stem, limit)]


def _halves(held: Sequence[Exported]) -> tuple[list[Exported], list[Exported]]:
    room = sum(len(each.turns) for each in held) // 2
    first, second = [], []
    for each in held:
        if room:
            first.append(replace(each, turns=each.turns[:room]))
        if each.turns[room:]:
            second.append(replace(each, turns=each.turns[room:]))
        room = max(room - len(each.turns), 0)
    return first, second
