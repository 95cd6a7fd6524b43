"""Running the real command line, and a Redis of the operator's own."""

import asyncio
import os
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from redis.exceptions import RedisError

from greenroom.bot.store.connection import connect
from greenroom.bot.store.redis_server import server_binary
from rig.launch import launch

GREENROOM = str(Path(sys.executable).with_name("greenroom"))
PATIENCE = 60  # generous, so that a busy machine fails nothing


def rigged(*platforms, start=True, **options):
    """The stand-ins, and the bot on `platforms`. With none, only an environment for `cli`."""
    return launch([GREENROOM, "run"], platforms, start=start and bool(platforms), **options)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass
class Ran:
    status: int
    out: str
    err: str


async def cli(rig, *arguments, typed=b"", preexec_fn=None, **env):
    """Run a command with the rig's environment. A variable given as "" is unset."""
    process = await asyncio.create_subprocess_exec(
        GREENROOM,
        *map(str, arguments),
        env={name: str(value) for name, value in (rig.env | env).items() if value},
        cwd=rig.root / "work",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=preexec_fn,
    )
    try:
        out, err = await process.communicate(typed if isinstance(typed, bytes) else typed.encode())
    finally:
        if process.returncode is None:
            process.terminate()
    assert b"Traceback" not in err, err.decode()
    return Ran(process.returncode, out.decode(), err.decode())


@asynccontextmanager
async def beside(rig, *arguments, says, **env):
    """Another process on the same stand-ins, once its log has `says`."""
    log = rig.root / f"{os.urandom(4).hex()}.log"
    other = replace(rig, command=[GREENROOM, *arguments], platforms=(), log=log, process=None, env=rig.env | env)
    try:
        await other.start()
        await logged(other, says)
        yield other
    finally:
        await other.kill()


async def logged(rig, words):
    async with asyncio.timeout(PATIENCE):
        while words not in rig.log.read_text():
            assert rig.process.poll() is None, rig.log.read_text()
            await asyncio.sleep(0.05)


class OwnRedis:
    def __init__(self, folder, *options):
        self.folder, self.options, self.url = folder, options, f"unix://{folder}/r.sock"

    async def __aenter__(self):
        command = [server_binary(), "--port", "0", "--unixsocket", "r.sock", "--save", "", "--appendonly", "yes"]
        command += ["--appendfsync", "no"]  # by default, a kill during a slow sync loses acknowledged writes
        # With Python's signals left ignored, a file size limit fails a write as a full disk does.
        self.process = subprocess.Popen(
            [*command, *self.options], cwd=self.folder, stdout=subprocess.DEVNULL, restore_signals=False
        )
        async with asyncio.timeout(PATIENCE), connect(self.url) as redis:
            while True:
                with suppress(RedisError):
                    await redis.ping()
                    return self
                await asyncio.sleep(0.01)

    async def __aexit__(self, *_):
        self.process.kill()
        self.process.wait()

    async def restart(self, down=0.0):
        await self.__aexit__()
        await asyncio.sleep(down)
        await self.__aenter__()
