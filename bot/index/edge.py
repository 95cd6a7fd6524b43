"""Qdrant Edge, in this process. Its calls hold the GIL, so a thread would not help: they are kept short instead."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import rmtree
from time import monotonic, time_ns
from typing import Any

import qdrant_edge as edge

from greenroom.bot.index.edge_graph import GRAPH, OPTIMISERS, build_graph
from greenroom.bot.index.vectors import EVERYTHING, SPARSE, Hit, IndexDown, Point, Scope, Search, hit_of

log = logging.getLogger(__name__)

# The write-ahead log already survives a crash; a flush only shortens the next start, and stalls chat while it lasts.
FLUSH_EVERY = 120.0
COPY_PAGE = 32
# A search compares every point that has come since the graph was built. It is built anew when they are this many.
UNGRAPHED, UNGRAPHED_SHARE = 10_000, 0.1
# Marks a folder that is whole, and holds the number of points in its graph. It is taken away during a load, because a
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
        self._copy: Any = None  # a compaction's target, which gets every write too
        self._missed: list[Write] | None = None  # the writes that wait for that target while it is closed
        self._graphed = 0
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
                graphed = int(marks[-1].read_text() or 0)
                marks[-1].unlink()
                shard = edge.EdgeShard.load(str(marks[-1].parent))
                shard.scroll(edge.ScrollRequest(limit=1, with_payload=True, with_vector=True))
                await self._use(shard, marks[-1].parent, generation, graphed)
        except IndexDown as error:
            log.warning("The index cannot be read: %s", error.reason)
            return False
        return True

    async def create(self, generation: str) -> None:
        await self.close()
        await self.drop("*")  # also what earlier tries left, as on a full disk
        with _failing_as_down():
            await self._use(*self._new_shard(generation), generation)

    async def drop(self, generation: str) -> None:
        if generation == self._generation:
            await self.close()
        for path in self._folder.glob(f"{generation}.*"):
            await asyncio.to_thread(rmtree, path, ignore_errors=True)

    async def replace_space(self, old: str, new: str, size: int) -> None:
        self._write(_add_space(new, size))
        if old and old != new:
            self._write(edge.UpdateOperation.delete_vector_name(old))
            self._graphed = 0
            with self._using():
                (self._path / WHOLE).write_text("0")

    async def upsert(self, points: list[Point]) -> None:
        self._write(edge.UpdateOperation.upsert_points([_point(point) for point in points]))

    async def set_dense(self, space: str, rows: dict[int, list[float]]) -> None:
        def write(shard: Any) -> None:
            if there := shard.retrieve(list(rows), with_payload=False, with_vector=False):
                vectors = [edge.PointVectors(point.id, {space: rows[point.id]}) for point in there]
                shard.update(edge.UpdateOperation.update_vectors(vectors))

        self._apply(write)

    async def delete(self, scope: Scope) -> None:
        self._write(edge.UpdateOperation.delete_points_by_filter(_filter(scope)))

    async def count(self, scope: Scope, exact: bool = True) -> int:
        with self._using():
            return int(self._shard.count(edge.CountRequest(exact, _filter(scope))))

    async def search(self, searches: list[Search]) -> list[list[Hit]]:
        with self._using():
            return [_hits(_run(self._shard, search), search.vectors) for search in searches]

    def outgrown(self) -> bool:
        with self._using():
            ungraphed = int(self._shard.count(edge.CountRequest(exact=False))) - self._graphed
        busy = self._copy is not None or self._missed is not None
        return not busy and ungraphed >= max(UNGRAPHED, UNGRAPHED_SHARE * self._graphed)

    async def compact(self, space: str, size: int) -> None:
        """Copy the living points to a new folder, a few at a time. Edge's own optimiser would stall for seconds."""
        old = self._shard
        with self._using():
            self._copy, path = self._new_shard(self._generation)
        try:
            with _failing_as_down():
                if space:
                    self._copy.update(_add_space(space, size))
            copied = await self._copy_points(old, self._copy)
            if graphed := copied * (copied >= UNGRAPHED):
                await self._add_graph(path)
            if self._shard is not old:
                raise IndexDown("the index was closed during its compaction")
            copy = self._copy
        except BaseException:
            _close(self._copy)
            rmtree(path, ignore_errors=True)
            raise
        finally:
            self._copy = self._missed = None
        with _failing_as_down():
            old.close()
            await self._use(copy, path, self._generation, graphed)

    async def close(self) -> None:
        self._let_go()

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

    async def _add_graph(self, path: Path) -> None:
        missed: list[Write] = []
        closing, self._copy, self._missed = self._copy, None, missed
        with _failing_as_down():
            closing.close()
            if problem := await build_graph(path):
                log.warning("The index did not get its graph (%s), so recall in long chats is slower.", problem)
            loaded = edge.EdgeShard.load(str(path))
            for write in missed:  # the list may grow meanwhile
                write(loaded)
                await asyncio.sleep(0)
        self._copy, self._missed = loaded, None

    def _new_shard(self, generation: str) -> tuple[Any, Path]:
        path = self._folder / f"{generation}.{time_ns()}"
        path.mkdir(parents=True)
        sparse = {SPARSE: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)}
        config = edge.EdgeConfig({}, sparse, hnsw_config=GRAPH, optimizers=OPTIMISERS, max_search_threads=1)
        shard = edge.EdgeShard.create(str(path), config)
        # Every search is within some tags, so only those need links of their own in the graph.
        for field, kind in {
            "tags": edge.KeywordIndexParams(),
            "witnesses": edge.KeywordIndexParams(enable_hnsw=False),
            "position": edge.FloatIndexParams(enable_hnsw=False),
        }.items():
            shard.update(edge.UpdateOperation.create_field_index(field, kind))
        return shard, path

    async def _use(self, shard: Any, path: Path, generation: str, graphed: int = 0) -> None:
        self._shard, self._path, self._generation, self._written = shard, path, generation, monotonic()
        self._graphed = graphed
        (path / WHOLE).write_text(str(graphed))
        for other in self._folder.glob("*.*/"):
            if other != path:
                await asyncio.to_thread(rmtree, other, ignore_errors=True)

    def _let_go(self) -> None:
        shard, self._shard = self._shard, None
        _close(shard)

    def _flush_if_due(self) -> None:
        if self._written is not None and monotonic() - self._written > FLUSH_EVERY:
            self._written = None
            with self._using():
                self._shard.flush()

    def _write(self, operation: Any) -> None:
        self._apply(lambda shard: shard.update(operation))

    def _apply(self, write: Write) -> None:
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
    except BaseException as error:
        # Edge raises plain Exception, and a Rust panic is not even that.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise IndexDown(str(error)) from error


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
