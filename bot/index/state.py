"""What Redis knows of the index: which generation is the true one, and what that one has yet to see."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from time import time

from greenroom.bot.memory.transcript import UNINDEXED
from greenroom.bot.store import Key, Store, Transaction, defer
from greenroom.bot.store.keys import PREFIX

INDEX_KEYS = f"{PREFIX}index:"  # how the index's keys begin
STATE = Key("index:state")
UNINDEXED_DOCUMENTS = Key("index:documents")
UNEMBEDDED_DOCUMENTS = Key("index:documents:unembedded")  # they wait for an embedder
# Raise this when words are split or points are tagged differently: every index then rebuilds.
LAYOUT = 3


@dataclass(frozen=True, slots=True)
class State:
    generation: str = ""  # empty if there is none
    trusted: bool = False
    space: str = ""  # the dense vector in use
    size: int = 0
    embedder: str = ""


async def read_state(redis: Store) -> State:
    found = {name.decode(): value.decode() for name, value in (await redis.hgetall(STATE)).items()}
    return State(
        generation=found.get("generation", ""),
        trusted="generation" in found and found.get("layout") == str(LAYOUT),
        space=found.get("space", ""),
        size=int(found.get("size", 0)),
        embedder=found.get("embedder", ""),
    )


async def mark_stale(redis: Store) -> None:
    """Have the index dropped and rebuilt, by the process that runs now or by the next one."""
    await queue_stale(redis.pipeline()).execute()


def queue_stale(tx: Transaction) -> Transaction:
    return tx.hdel(STATE, "layout")


def reindex_document(tx: Transaction, document: str) -> None:
    """Have the index follow a change to a document, or its deletion."""
    tx.sadd(UNINDEXED_DOCUMENTS, document)
    defer(tx, "index_documents")


_CLAIM = """
local waiting, claimed, arrivals = KEYS[1], KEYS[2], KEYS[3]
if arrivals then
    for _, id in ipairs(redis.call('SPOP', arrivals, 20000)) do redis.call('ZADD', waiting, ARGV[2], id) end
end
local left = redis.call('SMEMBERS', claimed)
if #left > 0 then return left end
local taken = {}
for place, id in ipairs(redis.call('ZPOPMAX', waiting, ARGV[1])) do
    if place % 2 == 1 then
        redis.call('SADD', claimed, id)
        taken[#taken + 1] = id
    end
end
return taken
"""


@dataclass(frozen=True, slots=True)
class Backlog:
    """Ids that wait, newest first, so that live talk goes ahead of an import or a rebuild.

    A claim moves ids aside until they are released. A change that lands meanwhile thus waits anew, and the claim of a
    job that died is the first thing that its next run gets.
    """

    waiting: Key
    claimed: Key
    arrivals: str = ""  # the set that writers add to, if they do not add to `waiting` itself
    lanes: int = 1  # how many jobs may claim at once

    async def claim(self, redis: Store, count: int, lane: int = 0) -> list[str]:
        keys = [self.waiting, self.claimed(lane), *filter(None, [self.arrivals])]
        return [member.decode() for member in await redis.eval(_CLAIM, len(keys), *keys, count, time())]

    def release(self, tx: Transaction, lane: int = 0) -> None:
        tx.delete(self.claimed(lane))

    async def holds_any(self, redis: Store, ids: Collection[int]) -> bool:
        tx = redis.pipeline()
        for members in filter(None, [self.arrivals, *map(self.claimed, range(self.lanes))]):
            tx.smismember(members, list(ids))
        *sets, scores = await tx.zmscore(self.waiting, list(ids)).execute()
        return any(map(any, sets)) or any(score is not None for score in scores)

    async def size(self, redis: Store) -> int:
        tx = redis.pipeline().zcard(self.waiting)
        for members in filter(None, [self.arrivals, *map(self.claimed, range(self.lanes))]):
            tx.scard(members)
        return int(sum(await tx.execute()))


NO_KEYWORDS = Backlog(Key("index:unsplit"), Key("index:unsplit:{lane}"), UNINDEXED)
NO_MEANING = Backlog(Key("index:unembedded"), Key("index:unembedded:{lane}"), lanes=8)
DOCUMENTS = Backlog(Key("index:unread"), Key("index:unread:{lane}"), UNINDEXED_DOCUMENTS)


@dataclass(frozen=True)
class Corpus:
    """Where the index finds the text of documents."""

    ids: Callable[[Store], Awaitable[list[str]]]
    chunks: Callable[[Store, str], Awaitable[tuple[str, list[str]] | None]]  # a document's chat and texts, if it exists


async def wake_jobs(redis: Store, lanes: int) -> None:
    tx = redis.pipeline()
    tx.sunionstore(UNINDEXED_DOCUMENTS, [UNINDEXED_DOCUMENTS, UNEMBEDDED_DOCUMENTS]).delete(UNEMBEDDED_DOCUMENTS)
    await tx.execute()
    tx = redis.pipeline()
    if await NO_KEYWORDS.size(redis):
        defer(tx, "index")
    if await DOCUMENTS.size(redis):
        defer(tx, "index_documents")
    if await NO_MEANING.size(redis):
        for lane in range(lanes):
            defer(tx, "embed", lane)
    await tx.execute()
