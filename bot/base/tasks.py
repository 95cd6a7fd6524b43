"""Running and ending tasks."""

import asyncio
import atexit
import threading
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


async def stop(task: asyncio.Task[None]) -> None:
    """Cancel the task, and again if need be: redis-py can swallow a cancellation that lands on a time-out."""
    while not task.done():
        task.cancel()
        await asyncio.wait([task], timeout=2)


async def side_by_side(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Like `gather`, but the first failure stops the rest."""
    tasks = [asyncio.ensure_future(item) for item in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


async def load_in_thread(load: Callable[[], T]) -> T:
    """For slow loads. On Python 3.11.5 to 3.11.7, two threads that parse source at once can fail with SystemError."""
    try:
        return await _in_daemon_thread(load)
    except SystemError:
        return await _in_daemon_thread(load)


async def _in_daemon_thread(load: Callable[[], T]) -> T:
    """So that a slow download cannot keep the process from ending."""
    loaded: Future[T] = Future()
    loaded.set_running_or_notify_cancel()

    def run() -> None:
        try:
            loaded.set_result(load())
        except BaseException as error:
            loaded.set_exception(error)

    thread = threading.Thread(target=run, name="load", daemon=True)
    thread.start()
    # onnxruntime aborts the process if Python ends while it is loading.
    atexit.register(thread.join, 5)
    return await asyncio.wrap_future(loaded)
