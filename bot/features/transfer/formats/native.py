"""Greenroom's own JSON, read and written."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

import orjson

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Chat, Part, UserError
from greenroom.bot.features.transfer.archive import Archive, Line, Sender, Thread, digest
from greenroom.bot.features.transfer.formats.shape import Many, Shape, seconds
from greenroom.bot.memory.turns import Conversation, Turn

NAME = "greenroom"
VERSION = 1
OPTIONAL = ("messages", "command", "importer", "asks", "asker", "answers", "drew_on", "documents", "pieces", "cut")
OPENING = b'{\n  "format": "%b",\n  "version": %d,\n  "conversations": [\n' % (NAME.encode(), VERSION)
END_OF_CONVERSATION = b"\n      ]\n    }"
ENDING = END_OF_CONVERSATION + b"\n  ]\n}\n"


@dataclass(frozen=True)
class Exported:
    """A page of a stored conversation, ready to be written out."""

    chat: Chat
    conversation: Conversation
    turns: Sequence[Turn]


class SavedTurn(Shape):
    author: str
    name: str
    text: str
    at: datetime
    id: int = 0
    role: Literal["person", "persona", "note"] = "person"
    witnesses: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()
    command: str = ""
    importer: str = ""
    asks: tuple[str, ...] = ()
    asker: str = ""
    answers: tuple[int, ...] = ()
    drew_on: tuple[tuple[int, int], ...] = ()
    documents: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()
    pieces: tuple[tuple[str, int], ...] = ()
    cut: bool = False


class SavedConversation(Shape):
    chat: Chat
    started: datetime
    turns: Many[SavedTurn]
    title: str = ""
    origin: str = ""
    notes: bool = False


class Header(Shape):
    version: int


class Export(Shape):
    conversations: Many[SavedConversation]


def read(document: dict[str, Any], zone: ZoneInfo) -> Archive:
    if (version := Header.model_validate(document).version) > VERSION:
        raise UserError(
            tr(
                "This export is in format {version}, and this Greenroom reads up to {newest}. Upgrade it.",
                version=version,
                newest=VERSION,
            )
        )
    archive = Archive("Greenroom")
    for saved in Export.model_validate(document).conversations:
        started = seconds(saved.started, zone)
        lines = [_line(turn, saved, zone) for turn in saved.turns]
        origin = saved.origin[:40] or digest(NAME, saved.chat.id, started)
        archive.threads.append(Thread(origin, saved.title, lines, started, notes=saved.notes, chat=saved.chat))
    return archive


def _line(turn: SavedTurn, saved: SavedConversation, zone: ZoneInfo) -> Line:
    role, at = "note" if saved.notes else turn.role, seconds(turn.at, zone)
    fields: dict[str, Any] = vars(turn) | {"role": role, "at": at}
    record = Turn(chat=saved.chat.id, private=saved.chat.private, **fields)
    sender = Sender(turn.author, turn.name, turn.author, bot=role == "persona")
    return Line(sender, turn.text, at, record=record, parts=turn.parts)


def write(page: Exported, before: Exported | None) -> bytes:
    """What the page adds to a file whose last page was `before`. ENDING closes the file."""
    turns = b",\n".join(_indented(_saved(turn), 8) for turn in page.turns)
    if before and before.conversation.number == page.conversation.number:
        return b",\n" + turns
    head = {
        "chat": page.chat,
        "started": datetime.fromtimestamp(page.conversation.started, UTC),
        **_present(page.conversation, ("title", "origin", "notes")),
    }
    opening = END_OF_CONVERSATION + b",\n" if before else OPENING
    return opening + _indented(head, 4).removesuffix(b"\n    }") + b',\n      "turns": [\n' + turns


def _indented(value: object, depth: int) -> bytes:
    margin = b" " * depth
    return margin + orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_UTC_Z).replace(b"\n", b"\n" + margin)


def _saved(turn: Turn) -> dict[str, Any]:
    parts = [_present(part, ("kind", "text", "origin", "message")) for part in turn.parts]
    return {
        "id": turn.id,
        "at": datetime.fromtimestamp(turn.at, UTC),
        "role": turn.role,
        "author": turn.author,
        "name": turn.name,
        "text": turn.text,
        "witnesses": turn.witnesses,
        **_present(turn, OPTIONAL),
        **({"parts": parts} if parts else {}),
    }


def _present(source: object, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(source, name))}
