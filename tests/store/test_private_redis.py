"""The private Redis, with real servers and real processes."""

import asyncio
import os
import signal
import stat
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import pytest
from redis.exceptions import ConnectionError as Disconnected

from greenroom.bot.base.children import is_locked, wait_until
from greenroom.bot.base.messages import UserError
from greenroom.bot.store import redis_server
from greenroom.bot.store.connection import connect
from greenroom.bot.store.redis_server import private_redis

USER = """
import asyncio, pathlib, sys
from greenroom.bot.store.redis_server import private_redis
async def main():
    async with private_redis(pathlib.Path(sys.argv[1])) as url:
        print(url, flush=True)
        await asyncio.to_thread(sys.stdin.read)
asyncio.run(main())
"""


async def ask(url, *command):
    async with connect(url) as redis:
        return await redis.execute_command(*command)


async def pid_of(url):
    return (await ask(url, "INFO", "server"))["process_id"]


def running(folder):
    return is_locked(folder / "redis" / "server.lock")


async def start_user(folder):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", USER, str(folder), stdin=pipe, stdout=pipe)
    return process, (await process.stdout.readline()).decode().strip()


@pytest.mark.parametrize("name", ["data", "a folder #1? 100% 데이터", "/".join(["deep" * 10] * 6)])
async def test_data_outlives_the_server_in_any_folder(tmp_path, name):
    folder = tmp_path / name
    async with private_redis(folder) as url:
        await ask(url, "SET", "boat", "red")
    assert not running(folder)
    async with private_redis(folder) as url:
        assert await ask(url, "GET", "boat") == b"red"


async def test_the_server_has_its_own_group_in_our_session_and_the_folder_is_closed(tmp_path):
    tmp_path.chmod(0o755)
    async with private_redis(tmp_path) as url:
        pid = await pid_of(url)
        assert (os.getpgid(pid), os.getsid(pid)) == (pid, os.getsid(0))
        assert (await ask(url, "INFO", "server"))["tcp_port"] == 0
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700
    assert not Path(f"/proc/{pid}").exists()


async def test_racing_processes_share_one_server_and_the_last_one_out_stops_it(tmp_path):
    users = await asyncio.gather(*(start_user(tmp_path) for _ in range(3)))
    assert len({await pid_of(url) for _, url in users}) == 1
    for process, url in users:
        assert await ask(url, "PING")
        await process.communicate(b"")
    assert not running(tmp_path)


async def test_a_server_left_by_a_crash_is_adopted_and_then_stopped(tmp_path):
    process, url = await start_user(tmp_path)
    left = await pid_of(url)
    process.kill()
    await process.wait()
    async with private_redis(tmp_path) as url:
        assert await pid_of(url) == left
    assert not running(tmp_path)


async def test_a_server_that_dies_in_use_comes_back_with_its_data(tmp_path):
    async with private_redis(tmp_path) as url, private_redis(tmp_path):
        await ask(url, "SET", "boat", "red")
        first = await pid_of(url)
        os.kill(first, signal.SIGKILL)
        async with asyncio.timeout(30):
            while True:
                await asyncio.sleep(0.05)
                with suppress(Disconnected):
                    if await pid_of(url) != first and await ask(url, "GET", "boat") == b"red":
                        break
    assert not running(tmp_path)


async def test_a_write_is_in_the_file_when_acknowledged_and_is_synced_soon_after(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(redis_server, "SYNC_SECONDS", 0.01)
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(Path(file.name).read_bytes()))
    async with private_redis(tmp_path) as url:
        await ask(url, "SET", "boat", "albatross")

        assert (await ask(url, "CONFIG GET", "appendfsync"))["appendfsync"] == "no"  # or a slow sync puts writes off
        assert b"albatross" in next(tmp_path.rglob("*.incr.aof")).read_bytes()
        assert await wait_until(lambda: any(b"albatross" in content for content in synced), 30)


async def test_a_start_that_is_cancelled_leaves_no_server(tmp_path):
    async with AsyncExitStack() as stack:
        starting = asyncio.create_task(stack.enter_async_context(private_redis(tmp_path)))
        await wait_until((tmp_path / "redis" / "redis.log").exists, 30)
        starting.cancel()
        await asyncio.wait([starting])
    assert not running(tmp_path)


async def test_data_moves_between_the_system_server_and_the_bundled_one(tmp_path, monkeypatch):
    async with private_redis(tmp_path) as url:
        await ask(url, "SET", "boat", "red")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(redis_server, "server_binary", redis_server.server_binary.__wrapped__)
    async with private_redis(tmp_path) as url:
        assert "valkey_version" in await ask(url, "INFO", "server")
        assert await ask(url, "GET", "boat") == b"red"


async def test_a_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="GREENROOM_DATA_DIR"):
        async with private_redis(tmp_path / "file"):
            pass


async def test_a_damaged_record_is_explained_and_left_as_it_is(tmp_path):
    async with private_redis(tmp_path) as url:
        await ask(url, "SET", "boat", "red")
    (record,) = tmp_path.glob("redis/appendonlydir/*.incr.aof")
    record.write_bytes(damaged := b"nonsense\r\n" + record.read_bytes())
    with pytest.raises(UserError, match="Bad file format"):
        async with private_redis(tmp_path):
            pass
    assert record.read_bytes() == damaged


async def test_no_copy_of_the_words_is_left_in_a_cut_rewrite_or_a_command_log(tmp_path):
    async with private_redis(tmp_path):
        (leftover := tmp_path / "redis" / "temp-rewriteaof-4242.aof").write_text("marmalade")
    async with private_redis(tmp_path) as url, connect(url) as redis:
        assert not leftover.exists()
        assert set((await redis.config_get("*log*-than")).values()) == {"-1"}
