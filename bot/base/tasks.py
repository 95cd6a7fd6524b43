"""Ending background tasks."""

import asyncio


async def stop(task: asyncio.Task[None]) -> None:
    """Cancel the task, and again if need be: redis-py can swallow a cancellation that lands on a time-out."""
    while not task.done():
        task.cancel()
        await asyncio.wait([task], timeout=2)
