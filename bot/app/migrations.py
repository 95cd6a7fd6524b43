"""Bringing stored data up to the current format. Each step may be cut off, and run again."""

import logging
from collections.abc import Awaitable, Callable

from greenroom.bot.memory import buffer
from greenroom.bot.memory.transcript import PAGE, TURNS, list_turns
from greenroom.bot.memory.turns import Turn
from greenroom.bot.personas import made
from greenroom.bot.store import Store, defer, unpack
from greenroom.bot.store.connection import FORMAT, FORMAT_KEY, check_format
from greenroom.bot.store.lease import in_use

log = logging.getLogger(__name__)


async def list_every_turn(redis: Store) -> None:
    """By witnesses, document and chat, and for the sieves."""
    cursor = None
    while cursor != 0:
        cursor, page = await redis.hscan(TURNS, cursor or 0, count=PAGE)
        if page:
            list_turns(tx := redis.pipeline(), [unpack(Turn, raw) for raw in page.values()])
            defer(tx, "sieve")
            await tx.execute()


async def stamp_made_personas(redis: Store) -> None:
    tx, prefix = redis.pipeline(), made.MADE("")
    async for name in redis.scan_iter(f"{prefix}*", 5000):
        if not made.STAMP.matches(name.decode()):
            made.stamp(tx, name.decode().removeprefix(prefix))
    await tx.execute()


async def keep_buffers_findable(redis: Store) -> None:
    async for name in redis.scan_iter(buffer.CHATS_OF.pattern(), 5000):
        await redis.pipeline().expire(name, buffer.CHATS_OF.seconds).execute()


# In order, each with the format that it leads to.
MIGRATIONS: list[tuple[int, Callable[[Store], Awaitable[None]]]] = [
    (2, list_every_turn),
    (2, stamp_made_personas),
    (2, keep_buffers_findable),
]


async def migrate(redis: Store, taking_over: bool = False) -> None:
    """Raises UserError for a later release's data.

    While a bot serves, it may be an older release that still writes the old format. So the store keeps its old mark,
    and the steps run once more when this process is `taking_over` from it.
    """
    if (found := await check_format(redis)) == FORMAT:
        return
    log.info("Bringing the data from format %d to %d.", found, FORMAT)
    alone = taking_over or not await in_use(redis)
    for target, step in MIGRATIONS:
        if target > found:
            await step(redis)
    if alone:
        await redis.set(FORMAT_KEY, FORMAT)
