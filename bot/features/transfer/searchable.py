"""Waiting until the index has taken imported turns in."""

import asyncio
from collections.abc import Sequence
from time import monotonic

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.features.transfer.store import Progress
from greenroom.bot.index import Index
from greenroom.bot.index.state import NO_KEYWORDS, NO_MEANING
from greenroom.bot.store import Store

PAGE = 1000
POLL_SECONDS = 0.1
STALL_SECONDS = 60
NOT_YET = translatable("They are stored, but the search index is not answering: recall will find them once it does.")
KEYWORDS_ONLY = translatable("For now recall finds them by keywords only, since the embedder is not available.")


async def until_searchable(index: Index, turns: Sequence[int], progress: Progress) -> str:
    """Return nothing, or a sentence with a leading space on what the index could not do."""
    waiting, moved, backlog = list(turns), monotonic(), -1
    await index.settle()
    while True:
        began = monotonic()
        unsplit, waiting = await _still_waiting(index.redis, waiting)
        if not waiting:
            return ""
        # Other turns may go first, so it is the whole backlog that shows whether the index is at work.
        size = 2 * await NO_KEYWORDS.size(index.redis) + await NO_MEANING.size(index.redis)
        moved, backlog = (moved if size == backlog else monotonic()), size
        stalled = monotonic() - moved > STALL_SECONDS
        if index.keeper.problem or (stalled and unsplit):
            return " " + tr(NOT_YET)
        if not unsplit and (stalled or index.embedder.problem):
            return " " + tr(KEYWORDS_ONLY)
        await progress("searchable", len(turns) - len(waiting), len(turns))
        await asyncio.sleep(min(max(POLL_SECONDS, 30 * (monotonic() - began)), 2 + len(waiting) / 10_000))


async def _still_waiting(redis: Store, turns: list[int]) -> tuple[bool, list[int]]:
    """Whether any of the turns lacks keywords, and those that lack keywords or a dense vector."""
    unsplit, waiting = False, []
    for start in range(0, len(turns), PAGE):
        page = turns[start : start + PAGE]
        tx = redis.pipeline().smismember(NO_KEYWORDS.arrivals, page)
        for backlog in (NO_KEYWORDS, NO_MEANING):
            tx.zmscore(backlog.waiting, page).sunion([backlog.claimed(lane) for lane in range(backlog.lanes)])
        arrived, to_split, splitting, to_embed, embedding = await tx.execute()
        splitting, embedding = set(map(int, splitting)), set(map(int, embedding))
        for turn, new, split_at, embed_at in zip(page, arrived, to_split, to_embed, strict=True):
            lacks_keywords = bool(new) or split_at is not None or turn in splitting
            unsplit |= lacks_keywords
            if lacks_keywords or embed_at is not None or turn in embedding:
                waiting.append(turn)
    return unsplit, waiting
