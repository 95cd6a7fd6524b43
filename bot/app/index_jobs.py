"""Jobs that keep the index in step with Redis. With Qdrant Edge, only the process that holds it runs them."""

import logging
from contextlib import suppress

from greenroom.bot.index import IndexDown, reindex_document, upkeep
from greenroom.bot.index.state import DOCUMENTS, STATE, UNEMBEDDED_DOCUMENTS, Corpus
from greenroom.bot.reply import Services, features
from greenroom.bot.store import job

log = logging.getLogger(__name__)


@job("index", "index")
async def index(services: Services) -> None:
    # The keeper has logged the outage, and asks for this job again when it ends.
    with suppress(IndexDown):
        await upkeep.add_keywords(services.index)


@job("embed", "index")
async def embed(services: Services, lane: int) -> None:
    with suppress(IndexDown):
        await upkeep.add_meaning(services.index, lane)


@job("index_documents", "index")
async def index_documents(services: Services) -> None:
    with suppress(IndexDown):
        await _follow_documents(services)


@job("rebuild_index", "index")
async def rebuild_index(services: Services) -> None:
    await upkeep.queue_every_turn(services.index)
    tx = services.redis.pipeline()
    for corpus in _corpora():
        for document in await corpus.ids(services.redis):
            reindex_document(tx, document)
    await tx.hdel(STATE, "rebuilding").execute()


@job("seal_index", "index")
async def seal_index(services: Services) -> None:
    keeper = services.index.keeper
    if keeper.own and keeper.own.outgrown():
        try:
            await keeper.own.seal()
        except IndexDown as error:
            log.warning("The index could not be sealed (%s). It works, but takes more memory.", error.reason)


@job("compact_index", "index")
async def compact_index(services: Services) -> None:
    """Get erased turns' and documents' vectors off the disk."""
    keeper = services.index.keeper
    if services.settings.qdrant_url:
        return
    await upkeep.add_keywords(services.index)
    await _follow_documents(services)
    await keeper.follow()
    if keeper.own is None:
        raise IndexDown("another process has taken the index over")
    await keeper.own.compact(keeper.state.space, keeper.state.size)


async def _follow_documents(services: Services) -> None:
    redis, index = services.redis, services.index
    async with index.reading:
        while claimed := await DOCUMENTS.claim(redis, 1):
            [document] = claimed
            found = next(filter(None, [await corpus.chunks(redis, document) for corpus in _corpora()]), None)
            if found is None:
                await index.remove_chunks(document)
            tx = redis.pipeline()
            if found and not await index.restore_chunks(document, *found):
                tx.sadd(UNEMBEDDED_DOCUMENTS, document)
            upkeep.seal_if_due(index, tx)
            DOCUMENTS.release(tx)
            await tx.execute()


def _corpora() -> list[Corpus]:
    return [feature.corpus for feature in features() if feature.corpus]


JOBS = (index, embed, index_documents, rebuild_index, seal_index, compact_index)
