"""`greenroom web`: the console, which stays up while the bot behind it starts, fails, or takes new settings."""

import asyncio
import logging
import threading
import webbrowser
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial

from redis.exceptions import RedisError

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings, load_settings
from greenroom.bot.features.console import board
from greenroom.bot.models.local.server import DEFAULT_MODEL, fetch
from greenroom.bot.store import describe_failure
from greenroom.init import nothing_configured
from greenroom.logs import set_up_logging
from greenroom.serve import first_of, run_bot, until_stopped
from greenroom.web.server import listening, showing
from greenroom.web.state import Console
from greenroom.wiring import open_services, platforms_with_tokens
from greenroom.workers.runner import running_jobs

log = logging.getLogger(__name__)


async def serve_console(settings: Settings, port: int | None, open_browser: bool) -> None:
    async def work(hurry: asyncio.Event) -> None:
        console = Console(settings, restart=(restart := asyncio.Event()))
        async with listening(console, port) as link:
            if open_browser:  # a text browser would never return
                threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
            while True:
                await first_of(_run(console, hurry), restart.wait())
                restart.clear()

    await until_stopped(work)


async def _run(console: Console, hurry: asyncio.Event) -> None:
    """The bot or, if it cannot run, as much of it as the pages need."""
    console.problem = ""
    with _explained(console):
        console.settings = settings = load_settings()
        set_up_logging(settings)
        if settings.local_model:
            await _fetch_local_model(console)
        await run_bot(settings, platforms_with_tokens(settings), hurry, partial(showing, console))
    with _explained(console):
        async with _without_model(console):
            await asyncio.Future()
    console.ready.set()
    await asyncio.Future()


async def _fetch_local_model(console: Console) -> None:
    """A newcomer may be about to give a key, so the download waits for their first message."""
    async with _without_model(console):
        assert console.chat
        if nothing_configured(console.settings) and not await board.waiting(console.chat.services.redis):
            await console.chat.written_to.wait()
        console.fetching = console.settings.model or DEFAULT_MODEL
        try:
            await fetch(console.fetching)
        finally:
            console.fetching = ""


@asynccontextmanager
async def _without_model(console: Console) -> AsyncIterator[None]:
    async with (
        open_services(console.settings, model=False) as services,
        showing(console, services, {}),
        running_jobs(services),
    ):
        yield


@contextmanager
def _explained(console: Console) -> Iterator[None]:
    """What the operator can mend goes onto the Status page, and does not end the process."""
    try:
        yield
    except (UserError, RedisError, OSError) as error:
        problem = describe_failure(error) if isinstance(error, RedisError) else str(error)
        if not console.problem:
            console.problem = problem
            log.error("%s", problem)
