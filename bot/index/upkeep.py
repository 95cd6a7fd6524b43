"""Bringing the index up to date with the transcript: keywords first, since they are quick, then dense vectors."""

import asyncio
from collections.abc import Callable
from time import monotonic
from typing import TypeVar

from greenroom.bot.index.index import Index
from greenroom.bot.index.points import part_ids, points_of, texts_of
from greenroom.bot.index.state import NO_KEYWORDS, NO_MEANING
from greenroom.bot.index.vectors import Point, Scope
from greenroom.bot.memory.transcript import TURNS, UNINDEXED, Transcript
from greenroom.bot.memory.turns import Turn
from greenroom.bot.store import Transaction, defer

T = TypeVar("T")
BATCH = 32
SHARED_ABOVE = 500  # a backlog of this size is shared among threads and workers


async def add_keywords(index: Index) -> None:
    """Add, replace or delete the points of all turns that have changed."""
    async with index.splitting:
        waiting = 1
        while waiting and (ids := [int(member) for member in await NO_KEYWORDS.claim(index.redis, BATCH)]):
            await index.keeper.follow()
            turns = await Transcript(index.redis).for_upkeep(ids)
            points = await _aside(_points, turns)
            began = monotonic()
            erased = set(ids) - {turn.id for turn in turns}
            with index.vectors() as vectors:
                # An edit may leave a turn fewer parts than it had.
                await vectors.delete(Scope(only=(*erased, *part_ids(ids))))
                if points:
                    await vectors.upsert(points)
            tx = index.redis.pipeline()
            if erased:
                tx.zrem(NO_MEANING.waiting, *erased)
            if turns:
                tx.zadd(NO_MEANING.waiting, {turn.id: turn.at for turn in turns})
                defer(tx, "embed", 0)
            seal_if_due(index, tx)
            NO_KEYWORDS.release(tx)
            *_, waiting = await tx.zcard(NO_KEYWORDS.waiting).execute()  # a later arrival asks for a job of its own
            index.jobs_due.set()
            if len(ids) == BATCH and not index.settings.qdrant_url:
                await asyncio.sleep(monotonic() - began)  # Edge holds the event loop, so chat gets an equal share


async def add_meaning(index: Index, lane: int) -> None:
    """Embed the turns that have keywords only. With no embedder they wait, and the keeper calls again."""
    await index.embedder.ready()
    transcript, waiting = Transcript(index.redis), 1
    while waiting and (ids := [int(member) for member in await NO_MEANING.claim(index.redis, BATCH, lane)]):
        turns = await transcript.for_upkeep(ids)
        if not await index.add_meaning(await _aside(_texts, turns)):
            return
        # Another lane may have embedded a newer text first, and this one has then overwritten it.
        embedded = {turn.id: turn.whole_text for turn in turns}
        now = await transcript.for_upkeep(embedded)
        edited = {turn.id: turn.at for turn in now if turn.whole_text != embedded[turn.id]}
        tx = index.redis.pipeline()
        if edited:
            tx.zadd(NO_MEANING.waiting, edited)
        if lane == 0 and waiting > SHARED_ABOVE:
            for other in range(1, index.keeper.lanes):
                defer(tx, "embed", other)
        seal_if_due(index, tx)
        NO_MEANING.release(tx, lane)
        *_, waiting = await tx.zcard(NO_MEANING.waiting).execute()


def seal_if_due(index: Index, tx: Transaction) -> None:
    if index.keeper.own and index.keeper.own.outgrown():
        defer(tx, "seal_index")


async def queue_every_turn(index: Index) -> None:
    cursor = None
    while cursor != 0:
        cursor, page = await index.redis.hscan(TURNS, cursor or 0, count=500)
        if page:
            tx = index.redis.pipeline().sadd(UNINDEXED, *page)
            defer(tx, "index")
            await tx.execute()


def _points(turns: list[Turn]) -> list[Point]:
    return [point for turn in turns for point in points_of(turn)]


def _texts(turns: list[Turn]) -> dict[int, str]:
    return {point: text for turn in turns for point, text in texts_of(turn).items()}


async def _aside(work: Callable[[list[Turn]], T], turns: list[Turn]) -> T:
    """In a thread, if there is enough text to hold up the event loop."""
    long = sum(len(turn.whole_text) for turn in turns) > 10_000
    return await asyncio.to_thread(work, turns) if long else work(turns)
