"""A space's world: the lore that all its personas share."""

import asyncio
from collections.abc import Iterable, Mapping
from secrets import token_hex
from time import time_ns

from cachetools import LRUCache

from greenroom.bot.personas.lore import Entry, Lore
from greenroom.bot.store import Key, Store, Transaction, pack, unpack

# An entry to a field, so that two moderators at once cannot undo each other. The fields sort in the order of adding.
WORLD = Key("world:{space}", holds_words=True)
STAMP, BOOK = "stamp", "book"  # what changes with every write; the settings of the whole, as a Lore with no entries
KEPT_BYTES = 32 << 20

_kept: LRUCache[bytes, tuple[Lore, int]] = LRUCache(KEPT_BYTES, lambda kept: min(kept[1], KEPT_BYTES))  # by stamp


async def lore_of(redis: Store, space: str) -> Lore:
    """It is fetched only when it has changed."""
    if not (stamp := await redis.hget(WORLD(space), STAMP)):
        return Lore()
    if not (kept := _kept.get(stamp)):
        book, entries, size = await read(redis, space)
        kept = _kept[stamp] = book.model_copy(update={"entries": list(entries.values())}), size
    return kept[0]


async def read(redis: Store, space: str) -> tuple[Lore, dict[str, Entry], int]:
    """The settings, the entries by id, and the bytes that they take."""
    stored = {field.decode(): raw for field, raw in (await redis.hgetall(WORLD(space))).items()}
    stored.pop(STAMP, None)
    book = unpack(Lore, stored.pop(BOOK, b"{}"))
    entries = await asyncio.to_thread(lambda: {id: unpack(Entry, stored[id]) for id in sorted(stored)})
    return book, entries, sum(map(len, stored.values()))


def new_id(place: int = 0) -> str:
    return f"{time_ns()}.{place:04}"


def change(
    tx: Transaction, space: str, put: Mapping[str, Entry], remove: Iterable[str] = (), book: Lore | None = None
) -> None:
    fields = {id: pack(entry) for id, entry in put.items()} | {STAMP: token_hex(8).encode()}
    if book is not None:
        fields[BOOK] = pack(book.model_copy(update={"entries": []}))
    tx.hset(WORLD(space), mapping=fields)
    for id in remove:
        tx.hdel(WORLD(space), id)
