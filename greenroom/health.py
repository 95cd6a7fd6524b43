"""`/health` and `/metrics`, for supervisors and for Prometheus."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from time import time
from typing import Any

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from redis.exceptions import RedisError

from greenroom.bot.chats.inbox import WAITING
from greenroom.bot.index import Status
from greenroom.bot.reply import Services
from greenroom.bot.store import describe_failure
from greenroom.bot.store.jobs import DUE
from greenroom.listening import address, bind_when_free
from greenroom.logs import LOGGED

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 3
Roles = Mapping[str, str]  # by platform: `starting`, `serving`, `standby` or, under `greenroom web`, `elsewhere`


@asynccontextmanager
async def endpoints(services: Services, roles: Roles) -> AsyncIterator[None]:
    """Serve both for the length of the block."""
    host, port = address(services.settings.health_listen, "GREENROOM_HEALTH_LISTEN")
    probe, app = Probe(services, roles), web.Application()
    app.add_routes([web.get("/health", probe.health), web.get("/metrics", probe.metrics)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    binding = asyncio.create_task(_bind(runner, host, port))
    try:
        yield
    finally:
        binding.cancel()
        await asyncio.wait([binding])
        await runner.cleanup()


async def _bind(runner: web.AppRunner, host: str, port: int) -> None:
    await bind_when_free(runner, host, port, "Health checks wait for %s:%d (%s). See GREENROOM_HEALTH_LISTEN.")
    log.info("/health and /metrics are on %s:%d.", host, port)


class Probe:
    def __init__(self, services: Services, roles: Roles) -> None:
        self._services, self._roles = services, roles
        self._gauges: list[tuple[str, str, float]] = []

    async def health(self, _: web.Request) -> web.Response:
        """503 only without Redis. Without the index the bot still answers, and a restart would not help."""
        problem = await self._redis_problem()
        index = None if problem else await self._index()
        parts = {
            "redis": problem or "ok",
            "index": "unknown" if not index else "ok" if index.reachable else "down",
            "embedder": "unknown" if not index else "down" if index.embedder_problem else "ok",
        }
        status = "down" if problem else "ok" if set(parts.values()) == {"ok"} else "degraded"
        return web.json_response({"status": status, **parts, "platforms": self._roles}, status=503 if problem else 200)

    async def metrics(self, _: web.Request) -> web.Response:
        self._gauges = await self.measure()
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    def collect(self) -> Iterator[Any]:
        for name, meaning, value in self._gauges:
            yield GaugeMetricFamily(f"greenroom_{name}", meaning, value)
        for name, value in self._services.counts.items():
            yield CounterMetricFamily(f"greenroom_{name}", "In this process, since it started.", value)
        serving = GaugeMetricFamily("greenroom_serving", "1 while serving, 0 on standby.", labels=["platform"])
        for platform, role in self._roles.items():
            serving.add_metric([platform], role == "serving")
        logged = CounterMetricFamily("greenroom_log_entries", "Entries logged.", labels=["level"])
        for level in ("warning", "error"):
            logged.add_metric([level], LOGGED[level])
        yield from (serving, logged)

    async def measure(self) -> list[tuple[str, str, float]]:
        services = self._services
        gauges: list[tuple[str, str, float]] = [
            ("redis_up", "1 if Redis answers and can write.", not await self._redis_problem()),
            ("replies_running", "Chats being answered by this process.", len(services.answering)),
            ("model_calls_waiting", "Calls that wait for their turn at the model.", services.models.gate.waiting),
        ]
        with suppress(RedisError, OSError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                inboxes, jobs = await services.redis.pipeline().scard(WAITING).zcount(DUE, 0, time()).execute()
            gauges += [("inboxes", "Inboxes with a message.", inboxes), ("jobs_due", "Jobs not yet handed out.", jobs)]
        if index := await self._index():
            gauges += [
                ("index_up", "1 if the index can be searched.", index.reachable),
                ("index_points", "Turns and chunks in the index.", index.turns + index.chunks),
                ("index_backlog", "Turns and documents that wait to be indexed.", index.waiting),
            ]
        return gauges

    async def _redis_problem(self) -> str:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._services.redis.ping()  # it also fails while Redis cannot write to its disk
        except RedisError as error:
            return describe_failure(error)
        except OSError:
            return "Redis does not answer."
        return ""

    async def _index(self) -> Status | None:
        with suppress(RedisError, OSError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                return await self._services.index.status()
        return None
