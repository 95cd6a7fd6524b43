"""Greenroom's own JSON, read and written."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

import orjson

from greenroom.bot.base.messages import Chat, UserError
from greenroom.bot.features.transfer.archive import Archive, Line, Sender, Thread, digest
from greenroom.bot.features.transfer.formats.shape import Shape, seconds
from greenroom.bot.memory.turns import Conversation, Turn

NAME = "greenroom"
VERSION = 1
OPTIONAL = ("messages", "command", "importer", "asks", "asker", "answers", "drew_on", "documents")


@dataclass(frozen=True)
class Exported:
    """A stored conversation, ready to be written out."""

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


class SavedConversation(Shape):
    chat: Chat
    started: datetime
    turns: list[SavedTurn]
    title: str = ""
    origin: str = ""
    notes: bool = False


class Header(Shape):
    version: int


class Export(Shape):
    conversations: list[SavedConversation]


def read(document: dict[str, Any], zone: ZoneInfo) -> Archive:
    if (version := Header.model_validate(document).version) > VERSION:
        raise UserError(f"This export is in format {version}, and this Greenroom reads up to {VERSION}. Upgrade it.")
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
    return Line(Sender(turn.author, turn.name, turn.author, bot=role == "persona"), turn.text, at, record=record)


def write(held: Sequence[Exported]) -> bytes:
    conversations = [
        {
            "chat": each.chat,
            "started": datetime.fromtimestamp(each.conversation.started, UTC),
            **_present(each.conversation, ("title", "origin", "notes")),
            "turns": [_saved(turn) for turn in each.turns],
        }
        for each in held
    ]
    document = {"format": NAME, "version": VERSION, "conversations": conversations}
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z)


def _saved(turn: Turn) -> dict[str, Any]:
    return {
        "id": turn.id,
        "at": datetime.fromtimestamp(turn.at, UTC),
        "role": turn.role,
        "author": turn.author,
        "name": turn.name,
        "text": turn.text,
        "witnesses": turn.witnesses,
        **_present(turn, OPTIONAL),
    }


def _present(source: object, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(source, name))}
