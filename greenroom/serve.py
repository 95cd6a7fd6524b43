"""Running the bot: the platforms, the core and the jobs in one process, until it is told to stop."""

import asyncio
import gc
import logging
import signal
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext, suppress
from functools import partial
from typing import Any

from redis.exceptions import RedisError

from greenroom.bot.app import upkeep
from greenroom.bot.app.core import Core
from greenroom.bot.app.migrations import migrate
from greenroom.bot.base.heap import trim_heap
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import listed
from greenroom.bot.chats.state import Chats
from greenroom.bot.reply.feature import running_features
from greenroom.bot.reply.services import Services
from greenroom.bot.store import retry_redis
from greenroom.bot.store.lease import Lease, is_held
from greenroom.console import console, errors
from greenroom.signals import on_stop_signal
from greenroom.troubles import sharing_troubles
from greenroom.wiring import open_services
from greenroom.workers.runner import finish_jobs, running_jobs

log = logging.getLogger(__name__)

DRAIN_SECONDS = 20
TRIM_SECONDS = 3
CONNECT_FIRST_SECONDS, ANSWER_FIRST_SECONDS, HANDSHAKE_SECONDS = 3, 1, 0.1
TAKEN_OVER = "This chat has ended: Redis stopped answering, or another terminal chat took over."

Beside = Callable[[Services, dict[str, str]], AbstractAsyncContextManager[None]]


def _adapter(name: str, core: Core) -> Any:
    # Each SDK is imported only if its platform is on.
    if name == "discord":
        from greenroom.adapters.discord.adapter import DiscordAdapter

        return DiscordAdapter(core)
    from greenroom.adapters.telegram.adapter import TelegramAdapter

    return TelegramAdapter(core)


async def serve(settings: Settings, platforms: Sequence[str]) -> None:
    if "terminal" in platforms:
        await _chat(settings)
    else:
        await until_stopped(partial(run_bot, settings, platforms))


async def until_stopped(work: Callable[[asyncio.Event], Coroutine[Any, Any, None]]) -> None:
    """Return after SIGTERM or Ctrl-C, once what was waiting has been answered. A second signal sets the event."""
    hurry = asyncio.Event()
    serving = asyncio.create_task(work(hurry))

    def stop(_: int) -> None:
        if serving.cancelling():
            hurry.set()
        else:
            log.info("Stopping, once the replies under way are done. Another Ctrl-C leaves them for the next start.")
            serving.cancel()

    with on_stop_signal(stop), suppress(asyncio.CancelledError):
        await serving


async def run_bot(
    settings: Settings, platforms: Sequence[str], hurry: asyncio.Event, for_console: Beside | None = None
) -> None:
    """Until it is cancelled. Run `for_console`, it leaves alone the platforms that another process serves."""
    roles = dict.fromkeys(platforms, "starting")
    async with AsyncExitStack() as stack:
        services = await stack.enter_async_context(open_services(settings))
        for name in platforms if for_console else ():
            if await is_held(services.redis, _adapter(name, Core(services)).lease):
                roles[name] = "elsewhere"
        if own := [name for name in platforms if roles[name] == "starting"]:
            await stack.enter_async_context(_health(services, roles))
        await stack.enter_async_context(sharing_troubles(services.redis))
        await stack.enter_async_context(running_features(services))
        await upkeep.start(services)
        if platforms and (code := await services.access.claim_code()):
            console.print(f"This bot has no admin yet. To become one, send it this in a private chat: /claim {code}")
        await stack.enter_async_context((for_console or _web_console)(services, roles))
        work = [_serve_platform(services, name, roles, hurry) for name in own]
        await _with_jobs(services, roles, asyncio.create_task(first_of(*work, asyncio.Future())))


async def _with_jobs(services: Services, roles: dict[str, str], serving: asyncio.Task[None]) -> None:
    try:
        # Loading the tokenizer, the embedder and the jobs would hold up the connections, so it comes second.
        with suppress(TimeoutError):
            async with asyncio.timeout(CONNECT_FIRST_SECONDS):
                while "starting" in roles.values() and not serving.done():
                    await asyncio.sleep(HANDSHAKE_SECONDS)
        await asyncio.wait([serving], timeout=HANDSHAKE_SECONDS)
        if not serving.done():
            await services.models.server()
        # Whoever wrote while the bot was down has waited long enough.
        with suppress(TimeoutError):
            async with asyncio.timeout(ANSWER_FIRST_SECONDS):
                while services.answering and not serving.done():
                    await asyncio.sleep(HANDSHAKE_SECONDS)
        async with running_jobs(services):
            # Modules and models never become garbage, and walking them made the collector a large cost.
            gc.freeze()
            while not (await asyncio.wait([serving], timeout=TRIM_SECONDS))[0]:
                await asyncio.to_thread(trim_heap)
            await serving
    finally:
        serving.cancel()
        await asyncio.wait([serving])


async def _serve_platform(services: Services, name: str, roles: dict[str, str], hurry: asyncio.Event) -> None:
    """Serve while this process holds the platform's lease, and stand by while another does."""

    async def term(lease: Lease) -> None:
        await retry_redis(lambda: migrate(services.redis, taking_over=True))
        async with _adapter(name, core := Core(services)) as adapter:
            roles[name] = "serving"
            try:
                await adapter.run()
            finally:
                if lease.held:
                    with suppress(RedisError, OSError):
                        await first_of(core.settled(), hurry.wait(), asyncio.sleep(DRAIN_SECONDS))
                await core.close()

    async with Lease(services.redis, _adapter(name, Core(services)).lease) as lease:
        await lease.take()
        while True:
            if not lease.held:
                roles[name] = "standby"
                log.info("Standing by to take over %s from the process that serves it.", name.title())
                await lease.wait()
                log.info("Taking over %s.", name.title())
                services.chats = Chats(services.redis)  # it caches which groups have moved
            if await lease.during(term(lease)):
                return
            log.warning("This process has lost its lease on %s, and stopped serving it.", name.title())


async def _chat(settings: Settings) -> None:
    from greenroom.adapters.terminal.adapter import TerminalAdapter
    from greenroom.adapters.web.sharing import ANSWERING_LEASE, TERMINAL_LEASE

    async def talk() -> None:
        async with Lease(services.redis, ANSWERING_LEASE) as answering:
            if not await answering.take():  # a console gives way once its reply is done
                await answering.wait()
            try:
                if not await answering.during(terminal.run()):
                    raise UserError(TAKEN_OVER)
            finally:
                await core.close()

    async with open_services(settings) as services, running_features(services), running_jobs(services):
        await upkeep.start(services)
        core = Core(services)
        terminal = TerminalAdapter(core, partial(finish_jobs, services))
        async with terminal, Lease(services.redis, TERMINAL_LEASE) as lease:
            if not await lease.take():
                errors.print("Another terminal chat is open on this data. This one starts when that one ends.")
                await lease.wait()
            kept = await lease.during(talk())
    if not kept:
        raise UserError(TAKEN_OVER)


async def take_jobs(settings: Settings) -> None:
    """Run as a worker until SIGTERM or Ctrl-C."""
    servers = {"REDIS_URL": settings.redis_url, "QDRANT_URL": settings.qdrant_url}
    if missing := [name for name, address in servers.items() if not address]:
        raise UserError(f"A worker shares the bot's servers: set {listed(missing)}. A bot alone needs no worker.")
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    # The bot and its workers often share one `.env`, which tells the bot to leave jobs to them.
    settings = settings.model_copy(update={"run_jobs": True})
    async with (
        open_services(settings, True) as services,
        running_jobs(services) as runner,
        _health(services, {}),
        sharing_troubles(services.redis),
    ):
        logging.getLogger("greenroom.worker").info("The worker is taking jobs.")
        runner.task.add_done_callback(lambda _: stopping.set())
        await stopping.wait()
        if runner.task.done():
            raise UserError("The worker has stopped taking jobs. The log says why.")


def _health(services: Services, roles: dict[str, str]) -> AbstractAsyncContextManager[None]:
    if not services.settings.health_listen:
        return nullcontext()
    from greenroom.health import endpoints

    return endpoints(services, roles)


def _web_console(services: Services, roles: dict[str, str]) -> AbstractAsyncContextManager[None]:
    if not services.settings.web_listen:
        return nullcontext()
    from greenroom.web.server import beside_bot

    return beside_bot(services, roles)


async def first_of(*work: Awaitable[object]) -> None:
    """Wait for one to end or fail, then cancel the others and wait for them too."""
    tasks = [asyncio.ensure_future(one) for one in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
