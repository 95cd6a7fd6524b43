"""Child servers, and the file locks that tell whether one is alive."""

import asyncio
import fcntl
import os
import signal
import subprocess
import threading
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Self

POLL_SECONDS = 0.01


class FileLock:
    """An flock. The kernel frees it when its last holder dies, so unlike a pid file it is never stale."""

    def __init__(self, path: Path) -> None:
        self.fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.fd)

    def take(self, shared: bool = False) -> bool:
        try:
            fcntl.flock(self.fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def release(self) -> None:
        fcntl.flock(self.fd, fcntl.LOCK_UN)


def is_locked(path: Path) -> bool:
    with FileLock(path) as lock:
        return not lock.take()


@asynccontextmanager
async def locked(path: Path) -> AsyncIterator[None]:
    """Wait for the lock without holding up the event loop, and keep it for the block."""
    with FileLock(path) as lock:
        while not lock.take():
            await asyncio.sleep(POLL_SECONDS)
        yield


async def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    """Whether the condition came true in time."""
    deadline = monotonic() + seconds
    while not condition():
        if monotonic() > deadline:
            return False
        await asyncio.sleep(POLL_SECONDS)
    return True


def spawn(
    command: Sequence[str], log: Path, keeps: FileLock, env: Mapping[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """Start a server that holds the lock `keeps` for as long as it lives, and write its pid there.

    It gets a process group of its own, so that Ctrl-C reaches only Greenroom, which drains before it stops the server.
    """
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=log.parent,
            env=env,
            pass_fds=[keeps.fd],
            process_group=0,
            umask=0o077,
        )
    threading.Thread(target=process.wait, name="reaper", daemon=True).start()
    with suppress(OSError):  # on a full disk the server's own complaint is the one to show
        os.ftruncate(keeps.fd, 0)
        os.pwrite(keeps.fd, str(process.pid).encode(), 0)
    return process


async def stop(process: subprocess.Popen[bytes], grace: float) -> None:
    """SIGTERM, and SIGKILL if it is still there after `grace` seconds or the wait is cancelled."""
    process.terminate()
    try:
        await wait_until(lambda: process.returncode is not None, grace)
    finally:
        process.kill()
    await wait_until(lambda: process.returncode is not None, 5)


def kill_holder(lock: Path) -> None:
    """Kill the server that `spawn` started with this lock, if it still holds it."""
    if is_locked(lock):
        with suppress(ValueError, ProcessLookupError):
            os.kill(int(lock.read_text()), signal.SIGKILL)


def last_words(log: Path) -> str:
    """The last line of a server's log."""
    try:
        said = [line.strip() for line in log.read_text(errors="replace").splitlines() if line.strip()]
    except OSError:
        return ""
    return "".join(said[-1:])[-600:]
