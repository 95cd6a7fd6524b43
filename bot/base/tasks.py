"""Running and ending tasks."""

import asyncio
from collections.abc import Coroutine, Iterable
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
