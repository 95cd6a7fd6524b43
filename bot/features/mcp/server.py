"""Keeping one server running, whatever it does."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.tasks import load_in_thread
from greenroom.bot.features.mcp.config import Entry
from greenroom.bot.features.mcp.hiding import Hide

if TYPE_CHECKING:
    from greenroom.bot.features.mcp.connection import Connection

log = logging.getLogger(__name__)

RESTART_SECONDS = 30  # how long a call waits for a server that is starting again
STEADY_SECONDS, LONGEST_PAUSE = 60, 300


class Server:
    def __init__(self, name: str, entry: Entry, home: Path, hide: Hide, changed: Callable[[], None]) -> None:
        self.name, self.entry = name, entry
        self._home, self._hide, self._changed = home, hide, changed
        self.listed: list[dict[str, Any]] = []  # kept while it restarts, so that the prompt stays the same
        self.tried = asyncio.Event()  # its first start has succeeded or failed
        self.problem = ""  # for the operator
        self._connection: Connection | None = None
        self._news_of: Connection | None = None  # the next may have begun by the time that a waiter wakes
        self._wanted, self._news = asyncio.Event(), asyncio.Event()
        self._closing = False

    @property
    def running(self) -> bool:
        return bool(self._connection and self._connection.usable)

    async def keep_running(self) -> None:
        module = await load_in_thread(lambda: import_module("greenroom.bot.features.mcp.connection"))
        pause = 0
        while not self._closing:
            connection = self._connection = module.Connection(self.entry, self._home, self._hide)
            began = monotonic()
            await connection.run(self._listed)
            if self._closing:
                return
            problem = f"{connection.why}: {connection.said}" if connection.said else connection.why
            if problem != self.problem:
                log.warning("The MCP server %s %s. It will be started again.", self.name, problem.rstrip("."))
            self.problem = problem
            self._tell()
            pause = 1 if monotonic() - began > STEADY_SECONDS else min(2 * pause or 1, LONGEST_PAUSE)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), pause)
            self._wanted.clear()

    def close(self) -> None:
        """Have `keep_running` end. Cancelling it could cut the SDK's own clean-up short."""
        self._closing = True
        self._wanted.set()
        if self._connection:
            self._connection.end("was stopped")

    async def call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """A call that may have reached the server is never made again."""
        for _ in range(2):
            connection = await self._connected()
            if (result := await connection.call(name, arguments)) is not None:
                return result
            if not connection.forgotten:
                break
        raise UserError(
            tr(
                "The server {name} {why}, and is restarted. The call may have taken effect.",
                name=self.name,
                why=connection.why,
            )
        )

    async def _connected(self) -> "Connection":
        """Wait for the end of a start that is under way, or for one more."""
        with suppress(TimeoutError):
            async with asyncio.timeout(RESTART_SECONDS):
                lost = self._connection if self._connection and self._connection.why else None
                while not self.running:
                    self._wanted.set()
                    await self._news.wait()
                    if self._news_of is not lost:
                        break
        if not self._connection or not self._connection.usable:
            raise UserError(tr("The server {name} is not running, so nothing was done.", name=self.name))
        return self._connection

    def _listed(self, tools: list[dict[str, Any]]) -> None:
        if self.problem or not self.tried.is_set():
            log.info("The MCP server %s is running.", self.name)
        self.problem = ""
        self._wanted.clear()
        if tools != self.listed:
            self.listed = tools
            self._changed()
        self._tell()

    def _tell(self) -> None:
        self.tried.set()
        self._news_of = self._connection
        self._news.set()
        self._news = asyncio.Event()
