"""The Chat page in parts, so that the browser is sent only those that changed."""

from dataclasses import dataclass
from typing import Any
from zlib import crc32

from aiohttp import web

from greenroom.adapters.web.lines import Line, Snapshot, snapshot
from greenroom.bot.base.text import well_formed
from greenroom.bot.memory.strategies import RULES
from greenroom.bot.memory.turns import Conversation
from greenroom.bot.reply import Request
from greenroom.init import nothing_configured
from greenroom.web.forms import Paging
from greenroom.web.rendering import templates
from greenroom.web.state import CONSOLE, chat_of

PAGE_TURNS = 60
RECENT_CONVERSATIONS = 12
FRAME = ("title", "earlier", "welcome", "busy", "personas", "settings", "instructions", "conversations")


@dataclass(frozen=True)
class Part:
    html: str
    version: str


@dataclass(frozen=True)
class Listed:
    place: int  # as /load takes it
    title: str
    started: float
    current: bool


class ChatParts:
    def __init__(self, request: web.Request) -> None:
        self.chat, self.frame = chat_of(request), dict[str, Part]()
        self._request = request
        self._macros = templates().get_template("chat/parts.html").make_module({"request": request})
        self._snapshot = Snapshot(())
        self._drawn: dict[Line, Part] = {}

    async def read(self) -> None:
        looked, console = await self.chat.look(), self._request.app[CONSOLE]
        services = looked.services
        turns = await services.transcript.length(looked.state.conversation)
        self.paging = Paging.of(self._request, turns, PAGE_TURNS)
        self._snapshot = await snapshot(looked, self.paging.start, PAGE_TURNS)
        page = {
            "looked": looked,
            "paging": self.paging,
            "empty": not self._snapshot.lines({}),
            "busy": bool(self._snapshot.waiting),
            "strategies": RULES,
            "conversations": await _recent_conversations(looked),
            "console": console,
            "unconfigured": nothing_configured(services.settings),
        }
        self.frame = {f"part-{name}": self._draw(name, page) for name in FRAME}

    def lines(self) -> dict[str, Part]:
        lines = self._snapshot.lines(self.chat.drafts)
        self._drawn = {line: self._drawn.get(line) or self._draw("line", line) for line in lines}
        return {f"line-{line.id}": self._drawn[line] for line in lines}

    def _draw(self, macro: str, subject: Any) -> Part:
        html = well_formed(str(getattr(self._macros, macro)(subject)).strip())
        return Part(html, f"{crc32(html.encode()):x}")


async def _recent_conversations(looked: Request) -> list[Listed]:
    found = list(enumerate(await looked.services.transcript.loadable(looked.chat.id), 1))[::-1]
    return [
        Listed(place, await _title(looked, one), one.started, one.number == looked.state.conversation)
        for newer, (place, one) in enumerate(found)
        if newer < RECENT_CONVERSATIONS or one.number == looked.state.conversation
    ]


async def _title(looked: Request, conversation: Conversation) -> str:
    opening = await looked.services.transcript.earliest(looked.reach, conversation.number, 3)
    by_people_first = sorted(opening, key=lambda turn: turn.role == "persona")
    return conversation.title or next((turn.text for turn in by_people_first), "")
