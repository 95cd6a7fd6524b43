"""Serving the console: on a port of its own, or beside a running bot."""

import asyncio
import errno
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from aiohttp import web

from greenroom.adapters.web.adapter import WebAdapter
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.tasks import stop
from greenroom.bot.reply import Services
from greenroom.console import console as terminal
from greenroom.listening import address, bind_when_free
from greenroom.web.app import make_app
from greenroom.web.guard import Guard
from greenroom.web.state import Console

USUAL_PORT = 8470
WAITING = "The console waits for %s:%d (%s). See GREENROOM_WEB_LISTEN."


@asynccontextmanager
async def showing(console: Console, services: Services, roles: Mapping[str, str]) -> AsyncIterator[None]:
    """Let the pages use these services for the length of the block."""
    async with WebAdapter(services) as chat:
        console.settings, console.services, console.chat, console.roles = services.settings, services, chat, roles
        console.findings = {}
        console.ready.set()
        try:
            yield
        finally:
            console.ready.clear()
            console.services, console.chat, console.roles = None, None, {}


@asynccontextmanager
async def listening(console: Console, port: int | None) -> AsyncIterator[str]:
    """Serve on loopback, and give the one-time link. With no `port`, any will do if the usual one is taken."""
    async with _runner(console) as runner:
        try:
            await web.TCPSite(runner, console.guard.host, USUAL_PORT if port is None else port).start()
        except OSError as error:
            if port is not None:
                cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to this account"
                raise UserError(f"Port {port} {cause}. Choose another with --port.") from None
            await web.TCPSite(runner, console.guard.host, 0).start()
        console.guard.port = runner.addresses[0][1]
        yield _announce(console)


@asynccontextmanager
async def beside_bot(services: Services, roles: Mapping[str, str]) -> AsyncIterator[None]:
    """Serve at GREENROOM_WEB_LISTEN."""
    host, port = address(services.settings.web_listen, "GREENROOM_WEB_LISTEN")
    console = Console(services.settings, Guard(host, port))

    async def bind() -> None:
        await bind_when_free(runner, host, port, WAITING)
        _announce(console)

    async with _runner(console) as runner, showing(console, services, roles):
        binding = asyncio.create_task(bind())
        try:
            yield
        finally:
            await stop(binding)


@asynccontextmanager
async def _runner(console: Console) -> AsyncIterator[web.AppRunner]:
    # An access log would hold the link's key, and what people search for.
    runner = web.AppRunner(make_app(console), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        yield runner
    finally:
        await runner.cleanup()


def _announce(console: Console) -> str:
    link = str(console.guard.new_link())
    terminal.print(f"Open the console with this link, which works once: {link}")
    return link
