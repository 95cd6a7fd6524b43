"""Running and ending tasks."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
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
    """For slow imports. On Python 3.11.5 to 3.11.7, two threads that parse source at once can fail with SystemError."""
    try:
        return await asyncio.to_thread(load)
    except SystemError:
        return await asyncio.to_thread(load)
