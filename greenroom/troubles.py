"""The latest warnings and errors of every process, for the console's Status page."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from time import time

from redis.exceptions import RedisError

from greenroom.bot.base.tasks import stop
from greenroom.bot.store import DAY, Key, Store, pack, unpack
from greenroom.logs import MOST_RECENT, RECENT, Trouble

TROUBLES = Key("log:recent", seconds=DAY)
SHARE_SECONDS = 2


@asynccontextmanager
async def sharing_troubles(redis: Store) -> AsyncIterator[None]:
    sharing = asyncio.create_task(_keep_sharing(redis))
    try:
        yield
    finally:
        await stop(sharing)


async def _keep_sharing(redis: Store) -> None:
    shared: set[Trouble] = set()
    while True:
        await asyncio.sleep(SHARE_SECONDS)
        recent = RECENT.copy()
        if new := [pack(trouble) for trouble in recent if trouble not in shared]:
            with suppress(RedisError, OSError):
                add = redis.pipeline().rpush(TROUBLES, *new).ltrim(TROUBLES, -MOST_RECENT, -1)
                await add.expire(TROUBLES, TROUBLES.seconds).execute()
                shared = set(recent)


async def recent_troubles(redis: Store | None) -> list[Trouble]:
    """Those of the last day, newest first. This process's own are known even without Redis."""
    found = set(RECENT.copy())
    with suppress(RedisError, OSError):
        found.update(unpack(Trouble, raw) for raw in (await redis.lrange(TROUBLES, 0, -1) if redis else ()))
    return sorted((trouble for trouble in found if trouble.at > time() - DAY), key=lambda trouble: -trouble.at)
