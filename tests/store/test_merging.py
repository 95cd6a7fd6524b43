"""Callers that share one connection to a real Redis."""

import asyncio

import pytest
from redis.exceptions import ConnectionError as RedisUnreachable, ResponseError

from greenroom.bot.store import commit_unless
from greenroom.bot.store.connection import connect
from greenroom.bot.store.redis_server import private_redis


@pytest.fixture
async def url(tmp_path):
    async with private_redis(tmp_path) as url:
        yield url


async def test_each_caller_gets_its_own_answer_whatever_happens_to_the_others(url):
    async with connect(url) as redis:
        await redis.hset("hash", mapping={"a": 1})
        reads_before = (await redis.info("stats"))["total_reads_processed"]
        asked = [asyncio.ensure_future(redis.eval("return ARGV[1]", 0, number)) for number in range(50)]
        wrong = asyncio.ensure_future(redis.incr("hash"))
        refused = asyncio.ensure_future(redis.pipeline().set("never", 1).execute_command("NONSENSE").execute())
        several = asyncio.ensure_future(redis.pipeline().hgetall("hash").incr("count").smembers("none").execute())
        await asyncio.sleep(0)
        asked.pop(7).cancel()  # before it is sent
        await asyncio.sleep(0)
        asked.pop(0).cancel()  # and after
        assert [int(one) for one in await asyncio.gather(*asked)] == [n for n in range(1, 50) if n != 7]
        with pytest.raises(ResponseError, match="WRONGTYPE"):
            await wrong
        with pytest.raises(ResponseError, match="unknown command"):
            await refused
        assert await several == [{b"a": b"1"}, 1, set()] and not await redis.exists("never")
        assert (await redis.info("stats"))["total_reads_processed"] - reads_before < 15


async def test_waiting_for_a_list_holds_nobody_up(url):
    async with connect(url) as redis:
        waiting = asyncio.ensure_future(redis.blpop("list", 100))
        await asyncio.sleep(0)
        await redis.pipeline().rpush("list", "item").execute()
        assert await waiting == (b"list", b"item") and await redis.mget([]) == []


async def test_a_lost_connection_fails_what_was_on_it_and_is_made_again(url):
    async with connect(url) as redis:
        answers = await asyncio.gather(redis.execute_command("QUIT"), redis.incr("count"), return_exceptions=True)
        assert isinstance(answers[1], RedisUnreachable)
        assert await redis.incr("count") == 1


async def test_a_guard_that_objects_stops_the_whole_transaction_and_only_that_one(url):
    guard = "if ARGV[1] == 'no' then redis.call('INCR', KEYS[1]) end"
    async with connect(url) as redis:
        commits = [
            commit_unless(redis, redis.pipeline().rpush("done", number), ["wire"], guard, verdict)
            for number, verdict in enumerate(["yes", "no", "yes"])
        ]
        assert await asyncio.gather(*commits) == [True, False, True]
        assert await redis.lrange("done", 0, -1) == [b"0", b"2"]
