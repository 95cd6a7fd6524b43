"""Leases. Tests that cut connections or stop the server have a real one."""

import asyncio
import os
import signal

import pytest

from greenroom.bot.store import lease
from greenroom.bot.store.connection import connect
from greenroom.bot.store.lease import Lease, in_use
from greenroom.bot.store.redis_server import private_redis
from tests.operating.processes import free_port


@pytest.fixture(autouse=True)
def short_leases(monkeypatch):
    for name, seconds in {"TTL": 4, "RENEW": 0.5, "POLL": 0.02, "GRACE": 1}.items():
        monkeypatch.setattr(lease, f"{name}_SECONDS", seconds)


@pytest.fixture
async def store(tmp_path):
    async with private_redis(tmp_path) as url, connect(url) as redis:
        yield redis


async def test_one_holds_it_and_the_standby_gets_it_when_that_one_leaves(store):
    async with Lease(store, "bot") as standby, Lease(store, "another bot") as other:
        async with Lease(store, "bot") as holder:
            assert [await holder.take(), await standby.take(), await other.take()] == [True, False, True]
            assert await in_use(store)
            waiting = asyncio.create_task(standby.wait())
            assert await holder.during(asyncio.sleep(0.6))
            assert not waiting.done()
        await waiting
    assert not await in_use(store)


async def test_a_dead_holder_is_replaced_without_waiting_for_its_lease_to_expire(store):
    async with Lease(store, "bot") as dead, Lease(store, "bot") as restarted:
        await dead.take()
        await store.client_kill_filter(_type="pubsub")
        assert await restarted.take()
        assert not await dead.during(asyncio.Event().wait())


async def test_a_holder_that_hangs_loses_it_and_stops_when_it_wakes(fake_redis, monkeypatch):
    monkeypatch.setattr(lease, "TTL_SECONDS", 0.2)
    async with Lease(fake_redis, "bot") as hung, Lease(fake_redis, "bot") as standby:
        await hung.take()
        monkeypatch.setattr(lease, "TTL_SECONDS", 30)
        await standby.wait()
        assert not await hung.during(asyncio.Event().wait())
        assert await standby.take()


async def test_the_holder_keeps_it_when_redis_restarts(store):
    async with Lease(store, "bot") as holder, Lease(store, "bot") as standby:
        await holder.take()
        waiting = asyncio.create_task(standby.wait())
        os.kill((await store.info("server"))["process_id"], signal.SIGKILL)
        assert await holder.during(asyncio.sleep(2))
        assert not waiting.done()
        waiting.cancel()
        await asyncio.wait([waiting])


async def test_a_holder_cut_off_from_redis_stops_serving(store, monkeypatch):
    monkeypatch.setattr(lease, "TTL_SECONDS", 2)
    server, port = (await store.info("server"))["process_id"], free_port()
    await store.config_set("bind", "127.0.0.1", "port", port)
    async with connect(f"redis://127.0.0.1:{port}") as remote, Lease(remote, "bot") as holder:
        await holder.take()
        os.kill(server, signal.SIGSTOP)
        try:
            assert not await holder.during(asyncio.Event().wait())
        finally:
            os.kill(server, signal.SIGCONT)


async def test_a_holder_keeps_it_while_replies_use_every_connection(store, monkeypatch):
    monkeypatch.setattr(lease, "TTL_SECONDS", 1)
    async with Lease(store, "bot") as holder, Lease(store, "bot") as standby:
        replies = asyncio.gather(*(store.blpop("nothing", 1.5) for _ in range(store.connection_pool.max_connections)))
        assert await holder.take()
        assert await holder.during(asyncio.wait_for(replies, 60))
        assert not await standby.take()
