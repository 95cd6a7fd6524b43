"""Retries: what is repeated, what counts as a try, and that a cancellation always gets through."""

import asyncio
from unittest.mock import AsyncMock

import pytest
from redis.exceptions import ConnectionError

from greenroom.adapters.streaming.failures import RateLimited, Unreachable, retry_until_answered
from greenroom.bot.base.retries import with_retries
from greenroom.bot.store import retry_redis


async def test_only_the_named_errors_are_retried():
    call = AsyncMock(side_effect=[KeyError, KeyError, ValueError, "never reached"])
    with pytest.raises(ValueError):
        await with_retries(lambda: call(), KeyError, wait=lambda _: 0)
    assert call.await_count == 3


async def test_a_rate_limit_does_not_use_up_a_try():
    call = AsyncMock(side_effect=[RateLimited(0), Unreachable("first"), RateLimited(0), Unreachable("second"), "sent"])
    with pytest.raises(Unreachable, match="second"):
        await retry_until_answered(call, tries=2)


async def test_an_outage_of_redis_is_logged_once(monkeypatch):
    logged = []
    monkeypatch.setattr("greenroom.bot.store.connection.log.error", lambda *words: logged.append(words))
    assert await retry_redis(AsyncMock(side_effect=[ConnectionError, ConnectionError, "stored"])) == "stored"
    assert len(logged) == 1


@pytest.mark.parametrize(("failures", "pause"), [(0, 0), (2, 0), (1, 60)], ids=["first call", "retry", "pause"])
async def test_a_cancellation_is_never_retried(failures, pause):
    calls, waiting = [], asyncio.Event()

    async def call():
        calls.append(None)
        if pause or len(calls) > failures:
            waiting.set()
        if len(calls) <= failures:
            raise KeyError
        await asyncio.Event().wait()

    task = asyncio.create_task(with_retries(call, Exception, wait=lambda _: pause))
    await waiting.wait()
    made = len(calls)
    task.cancel()
    await asyncio.wait([task], timeout=5)
    assert task.cancelled() and len(calls) == made
