"""Processes for work that could hang, crash or hold the event loop: parsers and maths."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import TimeoutError as TookTooLong
from importlib import import_module
from typing import Any, TypeVar

from pebble import ProcessExpired, ProcessPool

T = TypeVar("T")
IDLE_SECONDS = 120


class Crashed(Exception):
    """The process died while it worked."""


def _prepare(modules: tuple[str, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which drains first
    threading.Thread(target=_die_with_parent, daemon=True).start()
    for module in modules:
        import_module(module)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class Pool:
    """Starts on first use, and gives its memory back when idle. `preload` is imported outside any time limit."""

    def __init__(self, size: int, preload: tuple[str, ...] = (), idle: float = IDLE_SECONDS) -> None:
        self._size, self._preload, self._idle_seconds = size, preload, idle
        self._pool: Any = None
        self._running = 0
        self._idle: asyncio.TimerHandle | None = None

    async def run(self, function: Callable[..., T], *arguments: Any, timeout: float) -> T:
        """Raises TimeoutError or Crashed. A time-out or a cancellation kills the process."""
        if self._idle:
            self._idle.cancel()
        if not self._pool:
            context: Any = multiprocessing.get_context("spawn")
            self._pool = ProcessPool(self._size, initializer=_prepare, initargs=[self._preload], context=context)
        self._running += 1
        try:
            result: T = await asyncio.wrap_future(self._pool.schedule(function, list(arguments), timeout=timeout))
            return result
        except TookTooLong:
            raise TimeoutError from None
        except ProcessExpired as error:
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
