"""`greenroom worker`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import typer

from greenroom.cli import common

if TYPE_CHECKING:
    from greenroom.bot.base.settings import Settings

app = typer.Typer()


@app.command()
def worker() -> None:
    """Share the bot's slow jobs: indexing, reading files, imports and summaries. Needs REDIS_URL and QDRANT_URL."""
    common.run(_work(common.settings(quiet=False)))


async def _work(settings: Settings) -> None:
    import asyncio
    import logging
    import signal

    from greenroom.bot.base.messages import UserError
    from greenroom.bot.base.text import listed
    from greenroom.health import endpoints
    from greenroom.wiring import open_services
    from greenroom.workers.runner import running_jobs

    servers = {"REDIS_URL": settings.redis_url, "QDRANT_URL": settings.qdrant_url}
    if missing := [name for name, address in servers.items() if not address]:
        raise UserError(f"A worker shares the bot's servers: set {listed(missing)}. A bot alone needs no worker.")
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    # The bot and its workers often share one `.env`, which tells the bot to leave jobs to them.
    settings = settings.model_copy(update={"run_jobs": True})
    async with open_services(settings, True) as services, running_jobs(services) as runner, endpoints(services):
        logging.getLogger("greenroom.worker").info("The worker is taking jobs.")
        runner.task.add_done_callback(lambda _: stopping.set())
        await stopping.wait()
        if runner.task.done():
            raise UserError("The worker has stopped taking jobs. The log says why.")
