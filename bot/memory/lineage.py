"""What is kept of erased turns: their ids, and no words. With these a later erasure still finds what came of them."""

import asyncio
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from time import time

from greenroom.bot.memory.transcript import owners
from greenroom.bot.memory.turns import Turn, turn_id
from greenroom.bot.store import Key, Store, Transaction, pack, unpack

# Each holds blank turns, scored by when they went.
GONE = Key("person:{account}:gone")  # the account's turns that were erased or rewritten
GONE_REPLIES = Key("chat:{chat}:gone")  # with what they drew on, since later replies may have had it from them
GONE_ANSWERS = Key("document:{id}:gone")


def note_gone(tx: Transaction, turns: Iterable[Turn]) -> None:
    now = time()
    for turn in turns:
        if turn.role == "persona":
            blank = Turn(turn.id, turn.chat, turn.private, "", "", "", now, (), "persona", drew_on=turn.drew_on)
            listings = [GONE_REPLIES(turn.chat), *map(GONE_ANSWERS, turn.documents)]
        else:
            blank = Turn(turn.id, turn.chat, turn.private, "", "", "", 0, ())
            listings = [GONE(account) for account in owners(turn)]
        for listing in listings:
            tx.zadd(listing, {pack(blank): now})


async def gone(redis: Store, listings: Iterable[str]) -> list[Turn]:
    stored = [raw for listing in listings for raw in await redis.zrange(listing, 0, -1)]
    return await asyncio.to_thread(lambda: [unpack(Turn, raw) for raw in stored]) if stored else []


async def expire(redis: Store, tx: Transaction, before: float) -> None:
    """Whatever drew on a turn that went before this time has expired too."""
    for key in (GONE, GONE_REPLIES, GONE_ANSWERS):
        async for listing in redis.scan_iter(key.pattern(), 5000):
            tx.zremrangebyscore(listing, "-inf", before)


def runs(reply: Turn) -> Sequence[tuple[int, int]]:
    """An imported reply has no record of what it drew on: all before it in its conversation may be."""
    return reply.drew_on or [(turn_id(reply.conversation, 0), reply.id - 1)]


def drew_on(reply: Turn, ids: Sequence[int]) -> bool:
    """Whether the reply drew on any of these turns, which are in order."""
    return any(bisect_left(ids, first) < bisect_right(ids, last) for first, last in runs(reply))


def passing_on(turns: Iterable[Turn], gone_replies: Sequence[Turn]) -> list[Turn]:
    """Those of the erased replies that drew on the turns, or on each other and so on them."""
    ids, found = sorted(turn.id for turn in turns), dict[int, Turn]()
    while fresh := {reply.id: reply for reply in gone_replies if reply.id not in found and drew_on(reply, ids)}:
        found, ids = found | fresh, sorted(fresh)
    return list(found.values())
