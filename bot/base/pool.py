"""Processes for work that could hang, crash or hold the event loop: parsers and maths."""

import asyncio
import multiprocessing
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import TimeoutError as TookTooLong
from importlib import import_module
from multiprocessing.context import SpawnContext, SpawnProcess
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from pebble import ProcessExpired, ProcessPool

from greenroom.bot.base.language import current_language, speaking

T = TypeVar("T")
IDLE_SECONDS = 120
MEMORY = 900 * 1024 * 1024  # with the process itself, under 1 GiB


class Crashed(Exception):
    """The process died while it worked, or ran out of the memory that it may use."""


class _Process(SpawnProcess):
    """A child that does not run the main script again: a user's script would start a second bot in it."""

    _starting = threading.Lock()  # each pool starts its children from a thread of its own

    def start(self) -> None:
        # multiprocessing has no option for this. It tells the child to import whatever `__main__` came from.
        with self._starting:
            main, nameless = sys.modules["__main__"], ModuleType("__main__")
            vars(nameless).update(vars(main), __spec__=None, __file__=None)
            sys.modules["__main__"] = nameless
            try:
                super().start()
            finally:
                sys.modules["__main__"] = main


class _Context(SpawnContext):
    Process = _Process


CONTEXT: Any = _Context()


def _prepare(modules: tuple[str, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which drains first
    threading.Thread(target=_die_with_parent, daemon=True).start()
    # These would start a thread for each core, whose stacks and buffers count as used memory.
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    for module in modules:
        import_module(module)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(memory: int | None, language: str, function: Callable[..., T], *arguments: Any) -> T:
    with speaking(language):
        return _within(memory, function, *arguments)


def _within(memory: int | None, function: Callable[..., T], *arguments: Any) -> T:
    """Only Linux enforces such a limit."""
    if memory is None or sys.platform != "linux":
        return function(*arguments)
    before = resource.getrlimit(resource.RLIMIT_DATA)
    allowed = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize() + memory
    resource.setrlimit(resource.RLIMIT_DATA, (min(allowed, before[0]) if before[0] > 0 else allowed, before[1]))
    try:
        return function(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


class Pool:
    """Starts on first use, and gives its memory back when idle. `preload` is imported outside any time limit."""

    def __init__(self, size: int, preload: tuple[str, ...] = (), idle: float = IDLE_SECONDS) -> None:
        self._size, self._preload, self._idle_seconds = size, preload, idle
        self._pool: Any = None
        self._running = 0
        self._idle: asyncio.TimerHandle | None = None

    async def run(self, function: Callable[..., T], *arguments: Any, timeout: float, memory: int | None = MEMORY) -> T:
        """Raises TimeoutError or Crashed. A time-out or a cancellation kills the process.

        `memory` is how many bytes the call may add to its process. None is for work whose size the operator chose.
        """
        if self._idle:
            self._idle.cancel()
        if not self._pool:
            self._pool = ProcessPool(self._size, initializer=_prepare, initargs=[self._preload], context=CONTEXT)
        self._running += 1
        try:
            future = self._pool.schedule(_call, [memory, current_language.get(), function, *arguments], timeout=timeout)
            result: T = await asyncio.wrap_future(future)
            return result
        except TookTooLong:
            raise TimeoutError from None
        except (ProcessExpired, MemoryError) as error:
            raise Crashed from error
        finally:
            self._running -= 1
            if not self._running:
                loop = asyncio.get_running_loop()
                self._idle = loop.call_later(self._idle_seconds, lambda: loop.create_task(self.close()))

    async def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.stop()
            await asyncio.to_thread(pool.join)
