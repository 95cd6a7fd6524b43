import asyncio
import os
import signal
from time import time

import pytest

from greenroom.bot.base.settings import Settings
from greenroom.bot.reply.feature import all_jobs
from greenroom.bot.store import defer, job
from greenroom.bot.store.jobs import DUE
from greenroom.bot.store.redis_server import private_redis
from greenroom.wiring import open_services
from greenroom.workers import runner, tickets
from greenroom.workers.runner import finish_jobs, running_jobs
from rig.base import eventually
from tests import harness
from tests.recall.support import BOAT, ask, opened, store


@pytest.fixture
def declare(monkeypatch):
    return lambda run: monkeypatch.setitem(all_jobs(), run.__name__, job(run.__name__)(run))


@pytest.fixture
async def services(tmp_path):
    async with opened(tmp_path) as services:
        yield services


async def request(services, name, *arguments, **options):
    defer(tx := services.redis.pipeline(), name, *arguments, **options)
    await tx.execute()


async def test_finishing_follows_jobs_that_ask_for_jobs_and_leaves_the_far_future(services, declare):
    ran = []

    @declare
    async def step(services, number):
        ran.append(number)
        await request(services, "step", number + 1, delay=1 if number < 20 else 3600)

    tx = services.redis.pipeline()
    defer(tx, "step", 1)
    defer(tx, "step", 1)
    await tx.execute()
    await finish_jobs(services)
    assert ran == list(range(1, 21))
    assert await services.redis.zrange(DUE, 0, -1) == [b'["step",21]']
    assert not await services.redis.exists(tickets.OUT, tickets.ISSUED, tickets.STARTS)


async def test_an_equal_request_during_a_job_runs_after_it(services, declare):
    events = []

    @declare
    async def again(services):
        events.append("begin")
        if len(events) == 1:
            await request(services, "again")
            await asyncio.sleep(2 * runner.RELAY_EVERY)
        events.append("end")

    await request(services, "again")
    await eventually(lambda: len(events) == 4, 30)
    assert events == ["begin", "end"] * 2


@pytest.mark.logs_errors("The job broken failed")
async def test_a_failing_job_backs_off_and_is_kept(services, declare, caplog):
    @declare
    async def broken(services):
        raise OSError("no space")

    await request(services, "broken")
    await finish_jobs(services)
    assert [record.args[1] for record in caplog.records if "failed" in record.msg] == [2, 4, 8]
    assert await services.redis.zscore(DUE, b'["broken"]') > time()


async def test_a_request_survives_a_relay_that_died_half_way(tmp_path, declare):
    ran = []

    @declare
    async def once(services):
        ran.append(1)

    async with open_services(Settings(data_dir=tmp_path), model=False) as services:
        await request(services, "once")
        assert len(await tickets.Tickets(services.redis).issue()) == 1
        await finish_jobs(services)
    assert ran == [1]


@pytest.mark.logs_errors("Workers keep dying")
async def test_a_job_that_keeps_killing_its_worker_is_put_off(tmp_path, declare, caplog):
    @declare
    async def deadly(services):
        raise OSError

    async with open_services(Settings(data_dir=tmp_path), model=False) as services:
        await request(services, "deadly")
        [ticket] = await (record := tickets.Tickets(services.redis)).issue()
        for _ in range(runner.MOST_DEATHS):
            await record.begin(ticket)
        await finish_jobs(services)
        assert await services.redis.zscore(DUE, ticket.request) > time() + runner.SOON
    assert "keep dying" in caplog.text and "failed" not in caplog.text


@pytest.mark.logs_errors("Workers keep dying")
async def test_after_any_number_of_kills_a_job_pauses_briefly_and_lets_replies_go_first(tmp_path, declare, monkeypatch):
    seen = []

    @declare
    async def unlucky(services):
        seen.append([post.words for post in greenroom.screen(ana.dm) if post.finished])

    async def slow_finish(post, *arguments, finish=harness._Post.finish, **options):
        await may_finish.wait()
        return await finish(post, *arguments, **options)

    may_finish = asyncio.Event()
    monkeypatch.setattr(harness._Post, "finish", slow_finish)
    async with harness.staged(tmp_path) as greenroom:
        ana, redis, wanted = greenroom.person("Ana"), greenroom.services.redis, b'["unlucky"]'
        await ana.sends("Hello")
        await greenroom.until(lambda: greenroom.model.chats)
        killed = redis.pipeline().hset(tickets.STARTS, mapping={wanted: 50, "ticket": 1})
        await killed.hset(tickets.OUT, wanted, "ticket").execute()
        monkeypatch.setattr(runner, "RELAY_ALL_EVERY", 0)
        async with asyncio.timeout(30):
            while not (due := await redis.zscore(DUE, wanted)):
                await asyncio.sleep(0.02)
            assert due < time() + 15
            await request(greenroom.services, "unlucky")  # ends the pause
            while await redis.hget(tickets.STARTS, wanted) != b"%d" % (runner.MOST_DEATHS + 1):
                assert not seen
                await asyncio.sleep(0.02)
        may_finish.set()
        await greenroom.finish_jobs()
    assert seen == [["Noted."]]


async def test_long_jobs_do_not_starve_indexing_and_go_back_to_the_queue_at_exit(tmp_path, declare):
    begun = []

    @declare
    async def endless(services, number):
        begun.append(number)
        await asyncio.Event().wait()

    async with open_services(Settings(data_dir=tmp_path), model=False) as services:
        async with running_jobs(services):
            for number in range(runner.JOBS_AT_ONCE + 4):
                await request(services, "endless", number)
            await eventually(lambda: len(begun) == runner.JOBS_AT_ONCE, 30)
            await store(services, BOAT)
            async with asyncio.timeout(30):
                while not await ask(services):
                    await asyncio.sleep(0.1)
        left = [*await services.redis.zrange(DUE, 0, -1), *await services.redis.hkeys(tickets.OUT)]
        assert sum(b"endless" in member for member in left) == runner.JOBS_AT_ONCE + 4


async def test_without_run_jobs_another_process_does_them_but_edge_stays_with_its_holder(tmp_path, declare):
    ran_in = []

    @declare
    async def where(services):
        ran_in.append(services)

    async with private_redis(tmp_path) as url, opened(tmp_path, redis_url=url, run_jobs=False) as bot:
        await store(bot, BOAT)
        await finish_jobs(bot)
        assert await ask(bot) == [BOAT]
        await request(bot, "where")
        async with opened(tmp_path, redis_url=url) as other:
            await finish_jobs(bot)
            assert len(ran_in) == 1 and ran_in[0] is other


async def test_jobs_go_on_after_redis_restarts_and_the_log_says_so_once(services, declare, caplog):
    ran = []

    @declare
    async def crash(services):
        ran.append(1)
        if len(ran) == 1:
            os.kill((await services.redis.info("server"))["process_id"], signal.SIGKILL)  # this test's own server

    await finish_jobs(services)
    runner._mentioned.clear()
    await request(services, "crash")
    await eventually(lambda: len(ran) == 2, 50)
    assert caplog.text.count("Jobs are waiting") == 1 and "Traceback" not in caplog.text


async def test_a_process_without_a_model_leaves_summaries_to_the_bot(services):
    await request(services, "summarise", 1, "sage", "test:1")
    await finish_jobs(services)
    assert "summarise" in await tickets.Tickets(services.redis).unfinished(0)


@pytest.mark.logs_errors("so it is given up")
async def test_a_file_that_brings_every_worker_down_is_given_up_and_its_sender_is_told(greenroom, monkeypatch):
    begin = tickets.Tickets.begin

    async def after_many_deaths(self, ticket):
        for _ in range(runner.HOPELESS_DEATHS * (ticket.name == "ingest")):
            await begin(self, ticket)
        return await begin(self, ticket)

    monkeypatch.setattr(tickets.Tickets, "begin", after_many_deaths)
    ana = greenroom.person("Ana")
    answer = await ana.says(files=[("plan.txt", b"The ferry leaves at nine.")], jobs=True)
    assert "could not read plan.txt" in answer and "plan.txt" not in await ana.says("/docs")
    assert not await greenroom.services.redis.exists(tickets.STARTS)
