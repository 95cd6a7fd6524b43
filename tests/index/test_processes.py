"""Real `greenroom` processes beside a running bot."""

import asyncio
import os
import signal
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from greenroom.bot.index.state import read_state
from greenroom.bot.memory.transcript import TURNS
from greenroom.bot.store.redis_server import private_redis
from greenroom.workers.runner import finish_jobs
from tests.harness import staged
from tests.recall.support import ASKED, BOAT, FILLER, ask, opened, store


@asynccontextmanager
async def started(folder, *arguments, **variables):
    folder.mkdir(exist_ok=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("QDRANT_")}
    process = await asyncio.create_subprocess_exec(
        Path(sys.executable).with_name("greenroom"),
        *arguments,
        env=environment | {"GREENROOM_DATA_DIR": str(folder)} | variables,
        cwd=folder,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def run(folder, *arguments, status=0):
    async with started(folder, *arguments) as process:
        output = (await process.communicate())[0].decode()
    assert process.returncode == status, output
    return output


@asynccontextmanager
async def worker(folder, greenroom):
    """With a data folder of its own: workers share no disk."""
    settings = greenroom.settings
    variables = {
        "REDIS_URL": settings.redis_url.get_secret_value(),
        "QDRANT_URL": settings.qdrant_url,
        "OPENAI_BASE_URL": settings.openai_base_url,
        "OPENAI_API_KEY": greenroom.model.key,
        "GREENROOM_RUN_JOBS": "false",
    }
    async with started(folder, "worker", **variables) as process:
        while b"taking jobs" not in (line := await process.stdout.readline()):
            assert line, "the worker ended"
        yield process


async def test_db_commands_beside_a_running_bot(greenroom):
    ana, data = greenroom.person("Ana"), greenroom.settings.data_dir
    await ana.says(f"{BOAT} \x1b]0;title\x07", jobs=True)
    await ana.says(files=[("mooring.txt", b"A boat's mooring costs 310 crowns a year.")], jobs=True)
    found = await run(data, "db", "query", "boat", "--chat", ana.dm.id)
    assert f"{ana.dm.id}  Ana: {BOAT}" in found and "mooring.txt" in found and "\x1b" not in found

    before = await read_state(greenroom.services.redis)
    assert "and 1 passage." in await run(data, "db", "reindex")
    assert (await read_state(greenroom.services.redis)).generation != before.generation
    await ana.says("/new")
    await ana.says(ASKED)
    assert "Marigold" in greenroom.model.last_prompt


async def test_db_commands_with_no_bot(tmp_path):
    async with opened(tmp_path) as services:
        await store(services, BOAT, *FILLER[:2])
        await finish_jobs(services)
    assert "3 indexed, of 3 stored" in await run(tmp_path, "db", "info")
    assert "Deleted" in await run(tmp_path, "db", "delete")
    assert not list((tmp_path / "index").iterdir())
    assert "Marigold" in (await run(tmp_path, "db", "query", "Which", "vessel", "is", "owned?")).splitlines()[0]


async def test_a_worker_names_the_servers_that_it_lacks(tmp_path):
    assert "set REDIS_URL and QDRANT_URL" in await run(tmp_path, "worker", status=1)


async def test_workers_lose_nothing_to_a_kill_mid_ingest_or_a_redis_restart(tmp_path, qdrant):
    manual = "\n\n".join([*[" ".join(FILLER[:12])] * 40, "The bilge pump's fuse is rated at 15 amperes."]).encode()
    async with (
        private_redis(tmp_path / "redis") as url,
        staged(tmp_path / "bot", redis_url=url, qdrant_url=qdrant.url, run_jobs=False) as greenroom,
    ):
        ana, services = greenroom.person("Ana"), greenroom.services
        await services.index.settle()
        async with worker(tmp_path / "first", greenroom) as first:
            await ana.sends(files=[("manual.txt", manual)])
            await greenroom.until(lambda: qdrant.local.count(qdrant.collections[0]).count, 90)
            first.kill()
        assert not any("ready" in post.text.lower() for post in greenroom.screen(ana.dm) if post.finished)

        async with worker(tmp_path / "second", greenroom) as second:
            await ana.says("/qa What is the bilge pump's fuse rated at?", jobs=True)
            assert "15 amperes" in greenroom.model.last_prompt

            await store(services, *FILLER * 5)
            await ana.says(BOAT)
            server = (await services.redis.info("server"))["process_id"]  # the one that this test started
            os.kill(server, signal.SIGKILL)
            while not await _restarted(services.redis, server):
                await asyncio.sleep(0.1)
            await ana.says("/new", jobs=True)
            status = await services.index.status()
            assert status.waiting == 0 and status.turns == await services.redis.hlen(TURNS) > 150
            await ana.says("Which vessel do I own?")
            assert "Marigold" in greenroom.model.last_prompt

            second.terminate()
            assert await second.wait() == 0


async def _restarted(redis, old):
    try:
        return (await redis.info("server"))["process_id"] != old and await redis.dbsize()
    except Exception:
        await redis.connection_pool.disconnect(inuse_connections=False)
        return False


async def test_a_borrowed_index_recalls_statements_and_their_corrections_as_its_holder_does(tmp_path):
    old, new = "I'm vegan.", "I'm not vegan any more."
    async with opened(tmp_path) as holder:
        await store(holder, old, *FILLER, new)
        await finish_jobs(holder)
        async with opened(tmp_path) as borrower:
            await borrower.index.settle()
            found = await ask(borrower, "What should I cook tonight?")
            assert borrower.index.keeper.own is None and {old, new} <= set(found)
            assert found == await ask(holder, "What should I cook tonight?")
