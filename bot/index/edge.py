"""Qdrant Edge, in this process. Its calls hold the GIL, so a thread would not help: they are kept short instead."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from shutil import rmtree
from time import monotonic, time_ns
from typing import Any

import qdrant_edge as edge

from greenroom.bot.base.heap import trim_heap
from greenroom.bot.index.edge_seal import NO_GRAPH, OPTIMISERS, copy_folder, seal
from greenroom.bot.index.vectors import EVERYTHING, SPARSE, Hit, IndexDown, Point, Scope, Search, hit_of

log = logging.getLogger(__name__)

# The write-ahead log already survives a crash; a flush only shortens the next start, and stalls chat while it lasts.
FLUSH_EVERY = 120.0
COPY_PAGE = 32
# Until it is sealed a point takes 1.3 KB of the heap, and lies outside any graph. A new one is written twice.
UNSEALED_WRITES = 10_000
# Marks a folder that is whole, and counts the writes since it was sealed. It is taken away during a load, because a
# damaged folder can abort the process.
WHOLE = "whole"

Write = Callable[[Any], object]


class EdgeVectors:
    """Only the holder of the folder's lock may use this."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder
        self._generation = ""
        self._shard: Any = None
        self._copy: Any = None  # the shard that will replace it, which gets every write too
        self._missed: list[Write] | None = None  # the writes that wait for that shard while it is closed
        self._unsealed = 0
        self._still = asyncio.Lock()  # writes wait while the folder is copied
        self._replacing = asyncio.Lock()
        self._written: float | None = None

    async def open(self, generation: str) -> bool:
        if self._shard is not None and generation == self._generation and (self._path / WHOLE).exists():
            self._flush_if_due()
            return True
        await self.close()
        marks = sorted(self._folder.glob(f"{generation}.*/{WHOLE}"))
        if not marks:
            return False
        try:
            with _failing_as_down():
                unsealed = int(marks[-1].read_text() or 0)
                marks[-1].unlink()
                shard = edge.EdgeShard.load(str(marks[-1].parent))
                shard.scroll(edge.ScrollRequest(limit=1, with_payload=True, with_vector=True))
                await self._use(shard, marks[-1].parent, generation, unsealed)
        except IndexDown as error:
            log.warning("The index cannot be read: %s", error.reason)
            return False
        return True

    async def create(self, generation: str) -> None:
        await self.close()
        await self.drop("*")  # also what earlier tries left, as on a full disk
        with _failing_as_down():
            await self._use(_new_shard(path := self._new_path(generation)), path, generation)

    async def drop(self, generation: str) -> None:
        if generation == self._generation:
            await self.close()
        for path in self._folder.glob(f"{generation}.*"):
            await asyncio.to_thread(rmtree, path, ignore_errors=True)

    async def replace_space(self, old: str, new: str, size: int) -> None:
        await self._write(_add_space(new, size))
        if old and old != new:
            await self._write(edge.UpdateOperation.delete_vector_name(old))

    async def upsert(self, points: list[Point]) -> None:
        await self._write(edge.UpdateOperation.upsert_points([_point(point) for point in points]))
        self._unsealed += len(points)

    async def set_dense(self, space: str, rows: dict[int, list[float]]) -> None:
        # Made now: a write may be kept for minutes, and a list of floats is eight times the size.
        vectors = {point: edge.PointVectors(point, {space: row}) for point, row in rows.items()}

        def write(shard: Any) -> None:
            if there := shard.retrieve(list(vectors), with_payload=False, with_vector=False):
                shard.update(edge.UpdateOperation.update_vectors([vectors[point.id] for point in there]))

        await self._apply(write)
        self._unsealed += len(rows)

    async def delete(self, scope: Scope) -> None:
        await self._write(edge.UpdateOperation.delete_points_by_filter(_filter(scope)))

    async def count(self, scope: Scope, exact: bool = True) -> int:
        with self._using():
            return int(self._shard.count(edge.CountRequest(exact, _filter(scope))))

    async def search(self, searches: list[Search]) -> list[list[Hit]]:
        with self._using():
            return [_hits(_run(self._shard, search), search.vectors) for search in searches]

    def outgrown(self) -> bool:
        return self._unsealed >= UNSEALED_WRITES and not self._replacing.locked()

    async def seal(self) -> None:
        async with self._replacement() as path:
            async with self._still:
                self._unsealed = 0  # also if it fails, or a full disk would be tried at every message
                with self._using():
                    self._shard.flush()
                await asyncio.to_thread(copy_folder, self._path, path, WHOLE)
                self._missed = []
            if problem := await seal(path):
                raise IndexDown(problem)
            await self._catch_up(path)

    async def compact(self, space: str, size: int) -> None:
        """Copy the living points to a new folder, a few at a time. Edge's own optimiser leaves some erased ones."""
        async with self._replacement() as path:
            self._copy = _new_shard(path)
            if space:
                self._copy.update(_add_space(space, size))
            if (writes := 2 * await self._copy_points(self._shard, self._copy)) < UNSEALED_WRITES:
                self._unsealed = writes
                return
            closing, self._copy, self._missed, self._unsealed = self._copy, None, [], 0
            closing.close()
            if problem := await seal(path):
                log.warning("The index could not be sealed (%s), so it is slower and takes more memory.", problem)
            await self._catch_up(path)

    async def close(self) -> None:
        self._let_go()

    @asynccontextmanager
    async def _replacement(self) -> AsyncIterator[Path]:
        """Gives a new folder's path. The block leaves that folder open as `_copy`, which is then put to use."""
        async with self._replacing:
            with self._using():
                old, path = self._shard, self._new_path(self._generation)
            try:
                with _failing_as_down():
                    yield path
                    if self._shard is not old:
                        raise IndexDown("the index was closed while it was being copied")
                    (copy := self._copy).flush()
            except BaseException:
                _close(self._copy)
                rmtree(path, ignore_errors=True)
                raise
            finally:
                self._copy = self._missed = None
            _close(old)
            with _failing_as_down():
                await self._use(copy, path, self._generation, self._unsealed)
            await asyncio.to_thread(trim_heap)

    async def _copy_points(self, old: Any, copy: Any) -> int:
        offset, copied = None, 0
        while True:
            if self._shard is not old:
                raise IndexDown("the index was closed during its compaction")
            began = monotonic()
            with _failing_as_down():
                page, offset = old.scroll(edge.ScrollRequest(offset, COPY_PAGE, with_payload=True, with_vector=True))
                points = [edge.Point(point.id, point.vector, point.payload) for point in page]
                copy.update(edge.UpdateOperation.upsert_points(points))
            copied += len(page)
            if offset is None:
                return copied
            await asyncio.sleep(monotonic() - began)

    async def _catch_up(self, path: Path) -> None:
        loaded = edge.EdgeShard.load(str(path))
        try:
            for write in self._missed or ():  # the list may grow meanwhile
                write(loaded)
                await asyncio.sleep(0)
        finally:
            self._copy, self._missed = loaded, None

    def _new_path(self, generation: str) -> Path:
        return self._folder / f"{generation}.{time_ns()}"

    async def _use(self, shard: Any, path: Path, generation: str, unsealed: int = 0) -> None:
        self._shard, self._path, self._generation, self._written = shard, path, generation, monotonic()
        self._unsealed = unsealed
        (path / WHOLE).write_text(str(unsealed))
        for other in self._folder.glob("*.*/"):
            if other != path:
                await asyncio.to_thread(rmtree, other, ignore_errors=True)

    def _let_go(self) -> None:
        shard, self._shard = self._shard, None
        if shard is not None:
            _close(shard)
            self._note_writes()

    def _note_writes(self) -> None:
        with suppress(OSError), (self._path / WHOLE).open("r+") as mark:  # only if it is still there
            mark.write(str(self._unsealed))
            mark.truncate()

    def _flush_if_due(self) -> None:
        if self._written is not None and monotonic() - self._written > FLUSH_EVERY and not self._still.locked():
            self._written = None
            with self._using():
                self._shard.flush()
            self._note_writes()

    async def _write(self, operation: Any) -> None:
        await self._apply(lambda shard: shard.update(operation))

    async def _apply(self, write: Write) -> None:
        async with self._still:
            self._written = self._written or monotonic()
            with self._using():
                write(self._shard)
                if self._copy is not None:
                    write(self._copy)
            if self._missed is not None:
                self._missed.append(write)

    @contextmanager
    def _using(self) -> Iterator[None]:
        if self._shard is None:
            raise IndexDown("the index is not open")
        try:
            with _failing_as_down():
                yield
        except IndexDown:
            # Loading it again either mends it, or shows that it must be rebuilt.
            self._let_go()
            raise


@contextmanager
def _failing_as_down() -> Iterator[None]:
    try:
        yield
    except IndexDown:
        raise
    except BaseException as error:
        # Edge raises plain Exception, and a Rust panic is not even that.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise IndexDown(str(error)) from error


def _new_shard(path: Path) -> Any:
    path.mkdir(parents=True)
    cold = edge.Memory.Cold  # read from its file, once it is sealed
    sparse = {SPARSE: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf, memory=cold)}
    config = edge.EdgeConfig({}, sparse, hnsw_config=NO_GRAPH, optimizers=OPTIMISERS, max_search_threads=1)
    shard = edge.EdgeShard.create(str(path), config)
    # Every search is within some tags, so only those need links of their own in the graph.
    for field, kind in {
        "tags": edge.KeywordIndexParams(memory=cold),
        "witnesses": edge.KeywordIndexParams(enable_hnsw=False, memory=cold),
        "position": edge.FloatIndexParams(enable_hnsw=False, memory=cold),
    }.items():
        shard.update(edge.UpdateOperation.create_field_index(field, kind))
    return shard


def _close(shard: Any) -> None:
    if shard is not None:
        with suppress(IndexDown), _failing_as_down():
            shard.close()


def _add_space(space: str, size: int) -> Any:
    return edge.UpdateOperation.create_dense_vector(
        space, size, edge.Distance.Dot, datatype=edge.VectorStorageDatatype.Float16
    )


def _point(point: Point) -> Any:
    sparse = edge.SparseVector(point.sparse.terms, point.sparse.weights)
    return edge.Point(point.id, {SPARSE: sparse}, point.payload)


def _hits(found: list[Any], space: str) -> list[Hit]:
    return [hit_of(one.id, one.score, one.payload, (one.vector or {}).get(space) if space else None) for one in found]


def _filter(scope: Scope) -> Any:
    must: list[Any] = [edge.FieldCondition("tags", _any_of(group)) for group in scope.tags]
    if scope.witness is not None:
        must.append(edge.FieldCondition("witnesses", edge.MatchValue(scope.witness)))
    if scope.between:
        must.append(edge.FieldCondition("position", range=edge.RangeFloat(gte=scope.between[0], lt=scope.between[1])))
    if scope.only is not None:
        must.append(edge.HasIdCondition(set(scope.only)))
    return edge.Filter(must=must, must_not=[edge.HasIdCondition(set(scope.without))] if scope.without else None)


def _any_of(tags: tuple[str, ...]) -> Any:
    return edge.MatchValue(tags[0]) if len(tags) == 1 else edge.MatchAny(list(tags))  # the first is twice as fast


def _run(shard: Any, search: Search) -> Any:
    wanted = {"with_payload": not search.scores_only, "with_vector": [search.vectors] if search.vectors else False}
    where, params = _filter(search.scope), None
    if search.dense:
        query = edge.Query.Nearest(search.dense.values, using=search.dense.space)
    elif search.sparse:
        query = edge.Query.Nearest(edge.SparseVector(search.sparse.terms, search.sparse.weights), using=SPARSE)
        if search.corpus != EVERYTHING:
            params = edge.SearchParams(idf=edge.IdfParams(_filter(search.corpus or search.scope)))
    else:
        # A plain listing would walk the whole store in order of id.
        return shard.query(edge.QueryRequest(search.limit, query=edge.Sample.Random, filter=where, **wanted))
    return shard.search(edge.SearchRequest(query=query, limit=search.limit, filter=where, params=params, **wanted))
