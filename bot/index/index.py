"""The index as the rest of Greenroom uses it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from time import monotonic
from typing import TypeVar
from weakref import WeakValueDictionary

from cachetools import TTLCache

from greenroom.bot.base.settings import Settings
from greenroom.bot.index import points
from greenroom.bot.index.borrowed import HolderGone
from greenroom.bot.index.embedder import Embedder, Rows
from greenroom.bot.index.keeper import IndexKeeper
from greenroom.bot.index.state import DOCUMENTS, NO_KEYWORDS, NO_MEANING, STATE, UNEMBEDDED_DOCUMENTS
from greenroom.bot.index.vectors import Dense, Hit, IndexDown, Point, Scope, Search, Vectors
from greenroom.bot.store import Store, defer

# How long a question waits, in seconds, for a model that is still loading or is overloaded.
QUESTION_PATIENCE = 3.0
QUESTION_CHARS = 500
CHUNK_BATCH = 32

T = TypeVar("T")
Progress = Callable[[int], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Status:
    store: str
    problem: str  # why the store cannot be used, if so
    embedder: str
    embedder_problem: str
    turns: int
    chunks: int
    waiting: int  # turns and documents that lack keywords or a dense vector

    @property
    def reachable(self) -> bool:
        return not self.problem


class Index:
    """Whatever needs the store raises IndexDown while it is down, at once."""

    def __init__(self, settings: Settings, redis: Store) -> None:
        self.settings, self.redis = settings, redis
        self.embedder = Embedder(settings, redis)
        self.keeper = IndexKeeper(settings, redis, self.embedder)
        # Jobs of different names can want the same backlog. Those of one name never run at once.
        self.splitting, self.reading = asyncio.Lock(), asyncio.Lock()
        self._writing: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._written: TTLCache[str, tuple[object, ...]] = TTLCache(256, ttl=60)
        self.jobs_due = asyncio.Event()  # tells this process's runner not to wait for its next look

    def start(self) -> None:
        self.keeper.start()
        self.embedder.start()

    async def embed(self, texts: Sequence[str]) -> Rows | None:
        """Rows of length 1, or None with no embedder."""
        await self.embedder.ready(patience=30)
        return await self.embedder.embed(texts)

    async def query(self, question: str, stands_for: str = "") -> Dense | None:
        """The question's dense vector, if that can be had soon and would mean anything.

        For some minutes it also serves as that of the text `stands_for`.
        """
        question = question[:QUESTION_CHARS]
        if not (question.strip() and await self.embedder.ready(QUESTION_PATIENCE) and self.embedder.reads(question)):
            return None
        with suppress(TimeoutError):
            async with asyncio.timeout(QUESTION_PATIENCE):
                rows = await self.embedder.embed([question], questions=True)
            if self.keeper.behind_embedder:
                await self.keeper.check()
            if rows is not None and self.keeper.space:
                if stands_for:
                    self.embedder.remember(stands_for[:QUESTION_CHARS], rows[0])
                return Dense(self.keeper.space, rows[0].tolist())
        return None

    async def search(self, searches: list[Search]) -> list[list[Hit]]:
        """The hits of each. The store is asked once, and only for those that can find anything."""
        asked = [search for search in searches if not search.is_empty]
        found = iter(await self._read(lambda vectors: vectors.search(asked)) if asked else [])
        return [[] if search.is_empty else next(found) for search in searches]

    async def count(self, scope: Scope, exact: bool = True) -> int:
        return await self._read(lambda vectors: vectors.count(scope, exact))

    async def _read(self, read: Callable[[Vectors], Awaitable[T]]) -> T:
        await self.keeper.checked()
        with self.vectors() as vectors, suppress(HolderGone):
            return await read(vectors)
        await self.keeper.check()
        with self.vectors() as vectors:
            return await read(vectors)

    @contextmanager
    def vectors(self) -> Iterator[Vectors]:
        """The store. A writer must first `await keeper.follow()`."""
        if self.keeper.problem:
            raise IndexDown(self.keeper.problem)
        try:
            yield self.keeper.vectors
        except IndexDown as error:
            self.keeper.failed(error)
            raise

    async def store_chunks(
        self, document: str, chat: str, texts: Sequence[str], progress: Progress | None = None
    ) -> None:
        """Replace a document's points. `chat` is empty for the operator's library. Returns when they are searchable."""
        async with self._writing.setdefault(document, asyncio.Lock()):
            await self.keeper.follow()
            if not await self._write_chunks(document, chat, texts, progress):
                await self.redis.sadd(UNEMBEDDED_DOCUMENTS, document)

    async def restore_chunks(self, document: str, chat: str, texts: Sequence[str]) -> bool:
        """For a rebuild, which does not repeat what was just written. Whether the chunks have dense vectors too."""
        async with self._writing.setdefault(document, asyncio.Lock()):
            await self.keeper.follow()
            fresh = self._written.get(document) == (*self._version(chat, texts), self.keeper.space)
            return fresh or await self._write_chunks(document, chat, texts, None)

    def _version(self, chat: str, texts: Sequence[str]) -> tuple[object, ...]:
        return self.keeper.state.generation, chat, hash(tuple(texts))

    async def _write_chunks(self, document: str, chat: str, texts: Sequence[str], progress: Progress | None) -> bool:
        self._written.pop(document, None)
        version, starts = self._version(chat, texts), range(0, len(texts), CHUNK_BATCH)
        with self.vectors() as vectors:
            await vectors.delete(replace(points.chunks_of(document), between=(len(texts), 1e15)))
            for start in starts:
                batch = await asyncio.to_thread(
                    _chunk_points, document, chat, start, texts[start : start + CHUNK_BATCH]
                )
                await vectors.upsert(batch)
        for start in starts:
            part = texts[start : start + CHUNK_BATCH]
            if not await self.add_meaning({points.chunk_id(document, n): text for n, text in enumerate(part, start)}):
                return False
            if progress:
                await progress(start + len(part))
        self._written[document] = (*version, self.keeper.space)
        return True

    async def add_meaning(self, texts: dict[int, str]) -> bool:
        """Give points their dense vectors, unless there is no embedder."""
        await self.embedder.ready(patience=30)
        await self.keeper.follow()
        rows = await self.embedder.embed(list(texts.values())) if self.keeper.space else None
        if rows is not None and texts:
            with self.vectors() as vectors:
                await vectors.set_dense(self.embedder.space, dict(zip(texts, rows.tolist(), strict=True)))
        return rows is not None

    async def remove_chunks(self, document: str) -> None:
        self._written.pop(document, None)
        await self.keeper.follow()
        with self.vectors() as vectors:
            await vectors.delete(points.chunks_of(document))

    async def catch_up(self, turns: Collection[int], patience: float = 2.0) -> None:
        """Have the turns indexed now, and wait for that, but no longer than `patience` seconds."""
        deadline, asked = monotonic() + patience, False
        while turns and not self.keeper.problem and monotonic() < deadline and await self._lacks(turns):
            if not asked:
                defer(tx := self.redis.pipeline(), "index")
                asked = bool(await tx.execute())
                self.jobs_due.set()
            await asyncio.sleep(0.02)

    async def _lacks(self, turns: Collection[int]) -> bool:
        # In this order, since turns move from the first backlog to the second.
        if await NO_KEYWORDS.holds_any(self.redis, turns):
            return True
        return not self.embedder.problem and await NO_MEANING.holds_any(self.redis, turns)

    async def lacks_documents(self) -> bool:
        """Whether a search may miss stored documents: they are being indexed again, or given new dense vectors."""
        await self.keeper.checked()
        tx = self.redis.pipeline(transaction=False).hget(STATE, "rebuilding").exists(UNEMBEDDED_DOCUMENTS)
        rebuilding, unembedded = await tx.execute()
        return bool(rebuilding or (unembedded and self.embedder.working) or await DOCUMENTS.size(self.redis))

    async def settle(self) -> None:
        """Wait for the embedder's first try at loading, and notice now whatever would be noticed in a moment."""
        self.start()
        await self.embedder.ready()
        await self.keeper.check()

    async def status(self, wait: bool = False) -> Status:
        """With `wait`, the embedder is loaded and the store is tried first."""
        if wait:
            await self.settle()
        turns = chunks = 0
        with suppress(IndexDown):
            turns, chunks = await self.count(points.TURNS), await self.count(points.CHUNKS)
        return Status(
            store="Qdrant server" if self.settings.qdrant_url else "Qdrant Edge",
            problem=self.keeper.problem,
            embedder=self.embedder.name,
            embedder_problem=self.embedder.problem,
            turns=turns,
            chunks=chunks,
            waiting=sum([await backlog.size(self.redis) for backlog in (NO_KEYWORDS, NO_MEANING, DOCUMENTS)]),
        )


def _chunk_points(document: str, chat: str, start: int, texts: Sequence[str]) -> list[Point]:
    return [points.chunk_point(document, chat, number, text) for number, text in enumerate(texts, start)]


@asynccontextmanager
async def open_index(settings: Settings, redis: Store) -> AsyncIterator[Index]:
    """Entered at once: the store and the embedder load in the background, at `start` or when first wanted."""
    index = Index(settings, redis)
    try:
        yield index
    finally:
        await index.embedder.close()
        await index.keeper.close()
