"""Qdrant Edge, in this process. Its calls hold the GIL, so a thread would not help: they are kept short instead."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import rmtree
from time import monotonic, time_ns
from typing import Any

import qdrant_edge as edge

from greenroom.bot.index.vectors import SPARSE, Hit, IndexDown, Point, Scope, Search

log = logging.getLogger(__name__)

# The write-ahead log already survives a crash; a flush only shortens the next start, and stalls chat while it lasts.
FLUSH_EVERY = 120.0
COPY_PAGE = 32
# Marks a folder that is whole. It is taken away during a load, because a damaged folder can abort the process.
WHOLE = "whole"


class EdgeVectors:
    """Only the holder of the folder's lock may use this."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder
        self._generation = ""
        self._shard: Any = None
        self._copy: Any = None  # a compaction's target, which gets every write too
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
                marks[-1].unlink()
                shard = edge.EdgeShard.load(str(marks[-1].parent))
                shard.scroll(edge.ScrollRequest(limit=1, with_payload=True, with_vector=True))
                await self._use(shard, marks[-1].parent, generation)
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

    async def upsert(self, points: list[Point]) -> None:
        self._write(edge.UpdateOperation.upsert_points([_point(point) for point in points]))

    async def set_dense(self, space: str, rows: dict[int, list[float]]) -> None:
        with self._using():
            for shard in self._writable():
                if there := shard.retrieve(list(rows), with_payload=False, with_vector=False):
                    vectors = [edge.PointVectors(point.id, {space: rows[point.id]}) for point in there]
                    shard.update(edge.UpdateOperation.update_vectors(vectors))

    async def delete(self, scope: Scope) -> None:
        self._write(edge.UpdateOperation.delete_points_by_filter(_filter(scope)))

    async def count(self, scope: Scope, exact: bool = True) -> int:
        with self._using():
            return int(self._shard.count(edge.CountRequest(exact, _filter(scope))))

    async def search(self, searches: list[Search]) -> list[list[Hit]]:
        with self._using():
            return [[_hit(point, one.vectors) for point in self._shard.query(_request(one))] for one in searches]

    async def compact(self, space: str, size: int) -> None:
        """Copy the living points to a new folder, a few at a time. Edge's own optimiser would stall for seconds."""
        old = self._shard
        with self._using():
            copy, path = self._new_shard(self._generation)
            if space:
                copy.update(_add_space(space, size))
        self._copy = copy
        try:
            await self._copy_points(old, copy)
        except BaseException:
            with suppress(IndexDown), _failing_as_down():
                copy.close()
            rmtree(path, ignore_errors=True)
            raise
        finally:
            self._copy = None
        with _failing_as_down():
            old.close()
            await self._use(copy, path, self._generation)

    async def close(self) -> None:
        self._let_go()

    async def _copy_points(self, old: Any, copy: Any) -> None:
        offset = None
        while True:
            if self._shard is not old:
                raise IndexDown("the index was closed during its compaction")
            began = monotonic()
            with _failing_as_down():
                page, offset = old.scroll(edge.ScrollRequest(offset, COPY_PAGE, with_payload=True, with_vector=True))
                points = [edge.Point(point.id, point.vector, point.payload) for point in page]
                copy.update(edge.UpdateOperation.upsert_points(points))
            if offset is None:
                return
            await asyncio.sleep(monotonic() - began)

    def _new_shard(self, generation: str) -> tuple[Any, Path]:
        path = self._folder / f"{generation}.{time_ns()}"
        path.mkdir(parents=True)
        sparse = {SPARSE: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)}
        shard = edge.EdgeShard.create(str(path), edge.EdgeConfig({}, sparse, max_search_threads=1))
        for field in ("tags", "witnesses"):
            shard.update(edge.UpdateOperation.create_field_index(field, edge.PayloadSchemaType.Keyword))
        shard.update(edge.UpdateOperation.create_field_index("position", edge.PayloadSchemaType.Float))
        return shard, path

    async def _use(self, shard: Any, path: Path, generation: str) -> None:
        self._shard, self._path, self._generation, self._written = shard, path, generation, monotonic()
        (path / WHOLE).touch()
        for other in self._folder.glob("*.*/"):
            if other != path:
                await asyncio.to_thread(rmtree, other, ignore_errors=True)

    def _let_go(self) -> None:
        shard, self._shard = self._shard, None
        if shard is not None:
            with suppress(IndexDown), _failing_as_down():
                shard.close()

    def _flush_if_due(self) -> None:
        if self._written is not None and monotonic() - self._written > FLUSH_EVERY:
            self._written = None
            with self._using():
                self._shard.flush()

    def _writable(self) -> list[Any]:
        self._written = self._written or monotonic()
        return [shard for shard in (self._shard, self._copy) if shard is not None]

    def _write(self, operation: Any) -> None:
        with self._using():
            for shard in self._writable():
                shard.update(operation)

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


def _add_space(space: str, size: int) -> Any:
    return edge.UpdateOperation.create_dense_vector(
        space, size, edge.Distance.Dot, datatype=edge.VectorStorageDatatype.Float16
    )


def _point(point: Point) -> Any:
    sparse = edge.SparseVector(point.sparse.terms, point.sparse.weights)
    return edge.Point(point.id, {SPARSE: sparse}, point.payload)


def _hit(point: Any, space: str) -> Hit:
    payload, vector = point.payload or {}, (point.vector or {}).get(space) if space else None
    return Hit(point.id, point.score, payload.get("tags", []), payload.get("position", 0), payload.get("span"), vector)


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


def _request(search: Search) -> Any:
    # A plain listing would walk the whole store in order of id.
    where, query, params = _filter(search.scope), edge.Sample.Random, None
    if search.dense:
        query = edge.Query.Nearest(search.dense.values, using=search.dense.space)
    elif search.sparse:
        query = edge.Query.Nearest(edge.SparseVector(search.sparse.terms, search.sparse.weights), using=SPARSE)
        params = edge.SearchParams(idf=edge.IdfParams(_filter(search.corpus or search.scope)))
    vectors = [search.vectors] if search.vectors else False
    return edge.QueryRequest(
        search.limit, query=query, filter=where, params=params, with_payload=not search.scores_only, with_vector=vectors
    )
