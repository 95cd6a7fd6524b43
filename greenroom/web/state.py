"""What the pages see of the process that serves them."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field

from aiohttp import web

from greenroom.adapters.web.adapter import WebAdapter
from greenroom.bot.base.settings import Settings
from greenroom.bot.features.documents.library import Document
from greenroom.bot.reply.services import Services
from greenroom.web.guard import Guard


@dataclass
class Console:
    settings: Settings
    guard: Guard = field(default_factory=Guard)
    # These two are none while the bot starts, and if its stores cannot be opened.
    services: Services | None = None
    chat: WebAdapter | None = None
    ready: asyncio.Event = field(default_factory=asyncio.Event)  # it has started, or has given up
    restart: asyncio.Event | None = None  # has it start anew with the saved settings; none if it cannot
    problem: str = ""  # why it does not run
    fetching: str = ""  # the local model that it waits for
    roles: Mapping[str, str] = field(default_factory=dict)  # by platform
    findings: dict[str, list[tuple[bool, str]]] = field(default_factory=dict)  # of the checks that call outside
    flashes: dict[str, str] = field(default_factory=dict)  # by session: what the next page says was done
    # The library's latest uploads, each with its outcome once it has one. A refused file leaves no other trace.
    uploads: dict[Document, tuple[str, str] | None] = field(default_factory=dict)

    def forget_finished_uploads(self) -> None:
        for document in [document for document, outcome in self.uploads.items() if outcome]:
            del self.uploads[document]

    def start_anew(self) -> None:
        if self.restart:
            self.ready.clear()
            self.restart.set()


CONSOLE = web.AppKey("console", Console)


class NotRunning(Exception):
    """The page needs the bot's stores, which are not open."""


def services_of(request: web.Request) -> Services:
    """Ask on each request: the first run replaces them when it saves new settings."""
    return chat_of(request).services


def chat_of(request: web.Request) -> WebAdapter:
    if not (chat := request.app[CONSOLE].chat):
        raise NotRunning
    return chat
