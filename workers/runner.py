"""Runs the jobs that `defer` asks for, on pydocket."""

from __future__ import annotations

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import timedelta
from math import inf
from secrets import token_hex
from time import monotonic
from typing import Any, get_args
from urllib.parse import quote

import orjson
from cachetools import TTLCache
from redis.exceptions import RedisError

from greenroom.bot.base.tasks import load_in_thread, stop
from greenroom.bot.index import IndexDown
from greenroom.bot.reply import Services
from greenroom.bot.reply.feature import all_jobs
from greenroom.bot.store import describe_failure
from greenroom.bot.store.jobs import JobLane
from greenroom.workers.tickets import ISSUED, Ticket, Tickets

log = logging.getLogger(__name__)

RELAY_EVERY = 0.25
# pydocket drops a ticket that it has, so giving all again is harmless. It mends a restore, or a relay that died.
RELAY_ALL_EVERY = 10
# A job whose worker has been silent this long is given to another.
LEASE = timedelta(seconds=8)
DOCKET_PREFIX = "greenroom-"  # of pydocket's keys, which hold jobs' names and ids but no words
JOBS_AT_ONCE = 16
SOON = 5.0  # what `finish_jobs` counts as due
BUSY_ROUNDS = 12
PATIENCE = 15.0
LONGEST_DELAY = 3600
# A job that kills its worker looks like one that was killed with it. So the pause is short, and replies go first.
MOST_DEATHS, PAUSE_AFTER_DEATH, REPLIES_FIRST_FOR = 3, 10, 60
HOPELESS_DEATHS = 20

_runners: dict[int, Runner] = {}
_mentioned: TTLCache[str, bool] = TTLCache(1, ttl=60)


@asynccontextmanager
async def running_jobs(services: Services) -> AsyncIterator[Runner]:
    """Relay due jobs and work them. Entered at once. On leaving, unfinished jobs go back to the queue."""
    if id(services) in _runners:
        yield _runners[id(services)]
        return
    runner = _runners[id(services)] = Runner(services)
    services.index.start()
    try:
        yield runner
    finally:
        del _runners[id(services)]
        await runner.close()


async def finish_jobs(services: Services) -> None:
    """Run now whatever is due within a few seconds, and return when no job is left, whichever process does them."""
    await services.index.settle()
    if not await Tickets(services.redis).unfinished(SOON):
        return
    async with running_jobs(services) as runner:
        await runner.finish()


class Runner:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.tickets = Tickets(services.redis)
        self._dockets: dict[str, Any] = {}
        self._open = asyncio.Event()
        self._ended = asyncio.Event()
        self._active: dict[str, asyncio.Future[object]] = {}
        self._done_here: deque[str] = deque(maxlen=2000)
        self._closing, self._relayed_all = False, -inf
        self.task = asyncio.create_task(self._run(), name="jobs")
        self.task.add_done_callback(_report)

    async def finish(self) -> None:
        """In rounds, since jobs ask for more jobs. Beside a busy bot there are always more, so those are counted."""
        while not self._open.is_set():
            await self._pause()
        foreign_rounds, began = 0, monotonic()
        while foreign_rounds < BUSY_ROUNDS and any(map(self._awaits, await self.tickets.unfinished(SOON))):
            await self._relay(SOON)
            awaited = {ticket for ticket in await self.tickets.out() if self._awaits(ticket.name)}
            while any(self._awaits(ticket.name) for ticket in awaited.intersection(await self.tickets.out())):
                await self._pause()
                await self._relay(SOON)
                if not self.services.settings.run_jobs and monotonic() - began > PATIENCE:
                    log.warning("GREENROOM_RUN_JOBS is off, so this waits for a `greenroom worker` to do the jobs.")
                    began = inf
            foreign_rounds += any(ticket.id not in self._done_here for ticket in awaited)

    def _awaits(self, job: str) -> bool:
        """Not for jobs that nobody may be able to do."""
        if _lane(job) == "index":
            return not self.services.index.keeper.problem
        return _lane(job) != "model" or self.services.models.ready

    async def close(self) -> None:
        self._closing = True
        for job in self._active.values():
            job.cancel()
        await stop(self.task)

    async def _pause(self) -> None:
        if self.task.done():
            self.task.result()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._ended.wait(), 0.05)
        self._ended.clear()

    async def _run(self) -> None:
        docket = await load_in_thread(_import_jobs)
        settings, address = self.services.settings, _address(self.services)
        async with AsyncExitStack() as stack:
            for lane in get_args(JobLane):
                queue = docket.Docket(DOCKET_PREFIX + lane, address, timedelta(seconds=10), execution_ttl=timedelta(0))
                self._dockets[lane] = await stack.enter_async_context(queue)
                queue.register(self._deliver, names=["work"])
            async with asyncio.TaskGroup() as group:
                if settings.run_jobs:
                    group.create_task(self._work(docket, "jobs"))
                if settings.run_jobs and self.services.models.ready:
                    group.create_task(self._work(docket, "model"))
                if settings.run_jobs or not settings.qdrant_url:
                    group.create_task(self._work(docket, "index"))
                self._open.set()
                await self._keep_relaying()

    async def _work(self, docket: Any, lane: str) -> None:
        if lane == "index":
            await self.services.index.keeper.owning.wait()
        worker = docket.Worker(
            self._dockets[lane],
            name=token_hex(8),
            concurrency=JOBS_AT_ONCE,
            redelivery_timeout=LEASE,
            reconnection_delay=timedelta(seconds=1),
            minimum_check_interval=timedelta(seconds=3),  # a new job ends the wait at once
            scheduling_resolution=timedelta(seconds=30),  # delays are kept in `DUE`, not in pydocket
            schedule_automatic_tasks=False,
        )
        async with worker:
            await worker.run_forever()

    async def _keep_relaying(self) -> None:
        due = self.services.index.jobs_due
        while True:
            due.clear()
            with suppress(RedisError, OSError):  # pydocket reports an outage
                await self._relay()
            with suppress(TimeoutError):
                async with asyncio.timeout(RELAY_EVERY):
                    await due.wait()

    async def _relay(self, ahead: float = 0) -> None:
        tickets = await self.tickets.issue(ahead)
        if monotonic() - self._relayed_all > RELAY_ALL_EVERY:
            await self.services.redis.delete(ISSUED)
            tickets, self._relayed_all = await self.tickets.out(), monotonic()
        for ticket in tickets:
            await self._dockets[_lane(ticket.name)].add("work", key=ticket.id)(ticket.request.decode(), ticket.id)

    async def _deliver(self, request: str, ticket: str) -> None:
        # After an outage pydocket can deliver a job again to the worker that is still running it.
        if ticket not in self._active:
            with suppress(RedisError, OSError):  # the ticket stays out, and is relayed again
                await self._attempt(Ticket(request.encode(), ticket))
        self._ended.set()

    async def _attempt(self, ticket: Ticket) -> None:
        starts, deaths, cut_off = await self.tickets.begin(ticket)
        if not starts:
            return
        hopeless = deaths >= HOPELESS_DEATHS
        give_up = hopeless and ticket.name in all_jobs() and all_jobs()[ticket.name].gives_up
        if cut_off and starts > MOST_DEATHS and not give_up:
            pause = LONGEST_DELAY if hopeless else PAUSE_AFTER_DEATH
            log.error("Workers keep dying in the job %s. It runs again in %d s.", ticket.name, pause)
            return await self.tickets.end(ticket, pause, MOST_DEATHS, died=True)
        if give_up:
            log.error("Workers died %d times running in the job %s, so it is given up.", deaths, ticket.name)
        self._done_here.append(ticket.id)
        job = self._active[ticket.id] = asyncio.ensure_future(self._call(ticket, starts > MOST_DEATHS, give_up))
        if self._closing:
            job.cancel()
        try:
            await asyncio.wait([job])
        finally:
            del self._active[ticket.id]
            job.cancel()
        if job.cancelled() and self._closing:
            await self.tickets.end(ticket, again_in=0)
        elif job.cancelled() or job.exception():
            error = None if job.cancelled() else job.exception()
            await self.tickets.end(ticket, delay := min(1 << starts, LONGEST_DELAY), starts)
            expected = isinstance(error, IndexDown | RedisError)
            log.warning(
                "The job %s failed, and runs again in %d s.", ticket.name, delay, exc_info=None if expected else error
            )
        else:
            await self.tickets.end(ticket)

    async def _call(self, ticket: Ticket, suspect: bool, give_up: bool) -> None:
        name, *arguments = orjson.loads(ticket.request)
        replies, began = set(self.services.answering if suspect else ()), monotonic()
        while (replies := replies.intersection(self.services.answering)) and monotonic() - began < REPLIES_FIRST_FOR:
            await asyncio.sleep(RELAY_EVERY)
        await all_jobs()[name].run(self.services, *arguments, **({"hopeless": True} if give_up else {}))
        log.debug("The job %s took %.2f s.", name, monotonic() - began)


def _lane(job: str) -> JobLane:
    return found.lane if (found := all_jobs().get(job)) else "jobs"


def _import_jobs() -> Any:
    import docket

    all_jobs()
    # It logs two lines for every job.
    logging.getLogger("docket").setLevel(logging.WARNING)
    for name in ("docket.worker", "docket.strikelist", "docket._redelivery", "docket._deliveries"):
        logging.getLogger(name).addFilter(_mention_outage_rarely)
    return docket


def _mention_outage_rarely(record: logging.LogRecord) -> bool:
    """While Redis is away, each lane would log a traceback every second."""
    error = record.exc_info and record.exc_info[1]
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if not isinstance(error, RedisError):
        return True
    if "outage" not in _mentioned:
        _mentioned["outage"] = True
        log.warning("Jobs are waiting. %s", describe_failure(error))
    return False


def _address(services: Services) -> str:
    options = services.redis.connection_pool.connection_kwargs
    private = f"unix://{quote(options.get('path', ''))}?db={options.get('db', 0)}"
    return services.settings.redis_url.get_secret_value() or private


def _report(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and task.exception():
        log.error("Jobs have stopped running.", exc_info=task.exception())
