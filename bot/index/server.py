"""A Qdrant server. The client is slow to import, so this module is imported only when `QDRANT_URL` is set."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from qdrant_client import AsyncQdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, ResponseHandlingException, UnexpectedResponse

from greenroom.bot.index.vectors import EVERYTHING, SPARSE, Hit, IndexDown, Point, Scope, Search, hit_of

READ_SECONDS, WRITE_SECONDS = 3, 30
OLDEST_SERVER = (1, 19)  # the first that counts the rarity of words within a filter


class ServerVectors:
    def __init__(self, url: str, api_key: str) -> None:
        # Without `port=None` the client adds :6333 to an address that has no port.
        self._client = AsyncQdrantClient(
            url=url, port=None, api_key=api_key or None, timeout=WRITE_SECONDS, check_compatibility=False
        )
        self._name = ""
        self._version_checked = False

    async def _check_version(self) -> None:
        """Until it passes, so that an upgrade of the server is noticed."""
        if self._version_checked:
            return
        async with _failing_as_down(READ_SECONDS):
            version = (await self._client.info()).version
        found = re.match(r"v?(\d+)\.(\d+)", version)
        if found and tuple(map(int, found.groups())) < OLDEST_SERVER:
            needed = ".".join(map(str, OLDEST_SERVER))
            raise IndexDown(f"the server at QDRANT_URL is Qdrant {version}, and Greenroom needs {needed} or later")
        self._version_checked = True

    async def open(self, generation: str) -> bool:
        await self._check_version()
        async with _failing_as_down(READ_SECONDS):
            there = await self._client.collection_exists(_collection(generation))
        if there:
            self._name = _collection(generation)
        return there

    async def create(self, generation: str) -> None:
        await self._check_version()
        name = _collection(generation)
        sparse = {SPARSE: models.SparseVectorParams(modifier=models.Modifier.IDF)}
        # Every search is filtered by tag, so one graph over all points would never be used.
        graph = models.HnswConfigDiff(m=0, payload_m=16)
        async with _failing_as_down(WRITE_SECONDS):
            await self._client.create_collection(name, {}, sparse_vectors_config=sparse, hnsw_config=graph)
            for field in ("tags", "witnesses"):
                await self._client.create_payload_index(name, field, models.PayloadSchemaType.KEYWORD)
            await self._client.create_payload_index(name, "position", models.PayloadSchemaType.FLOAT)
        self._name = name

    async def drop(self, generation: str) -> None:
        await self._check_version()
        async with _failing_as_down(WRITE_SECONDS):
            if await self._client.collection_exists(_collection(generation)):
                await self._client.delete_collection(_collection(generation))

    async def replace_space(self, old: str, new: str, size: int) -> None:
        config = models.DenseVectorNameConfig(dense=models.DenseVectorConfig(size=size, distance=models.Distance.DOT))
        async with _failing_as_down(WRITE_SECONDS):
            spaces = (await self._client.get_collection(self._name)).config.params.vectors
            known = set(spaces) if isinstance(spaces, dict) else set()
            if new not in known:
                await self._client.create_vector_name(self._name, new, config)
            if old in known - {new}:
                await self._client.delete_vector_name(self._name, old)

    async def upsert(self, points: list[Point]) -> None:
        async with _failing_as_down(WRITE_SECONDS):
            await self._client.upsert(self._name, [_point(point) for point in points])

    async def set_dense(self, space: str, rows: dict[int, list[float]]) -> None:
        async with _failing_as_down(WRITE_SECONDS):
            if there := await self._client.retrieve(self._name, list(rows), with_payload=False):
                ids = [int(point.id) for point in there]
                vectors = [models.PointVectors(id=point, vector={space: rows[point]}) for point in ids]
                await self._client.update_vectors(self._name, vectors)

    async def delete(self, scope: Scope) -> None:
        async with _failing_as_down(WRITE_SECONDS):
            await self._client.delete(self._name, models.FilterSelector(filter=_filter(scope)))

    async def count(self, scope: Scope, exact: bool = True) -> int:
        async with _failing_as_down(READ_SECONDS):
            return (await self._client.count(self._name, _filter(scope), exact)).count

    async def search(self, searches: list[Search]) -> list[list[Hit]]:
        async with _failing_as_down(READ_SECONDS):
            answers = await self._client.query_batch_points(self._name, [_request(search) for search in searches])
        return [
            [_hit(point, search.vectors) for point in answer.points]
            for search, answer in zip(searches, answers, strict=True)
        ]

    def outgrown(self) -> bool:
        return False

    async def seal(self) -> None:
        """The server's own optimiser does this."""

    async def compact(self, space: str, size: int) -> None:
        """The server's own optimiser does this."""

    async def close(self) -> None:
        await self._client.close()


@asynccontextmanager
async def _failing_as_down(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise IndexDown(f"Qdrant gave no answer in {seconds} seconds") from None
    except UnexpectedResponse as error:
        hint = "; check QDRANT_API_KEY" if error.status_code in (401, 403) else f": {error.content[:200]!r}"
        raise IndexDown(f"Qdrant answered {error.status_code}{hint}") from error
    except ResponseHandlingException as error:
        raise IndexDown(f"no usable answer from QDRANT_URL ({type(error.source).__name__})") from error
    except (ApiException, QdrantException, ValueError) as error:
        raise IndexDown(f"no usable answer from QDRANT_URL ({type(error).__name__})") from error


def _collection(generation: str) -> str:
    return f"greenroom-{generation}"


def _point(point: Point) -> models.PointStruct:
    sparse = models.SparseVector(indices=point.sparse.terms, values=point.sparse.weights)
    return models.PointStruct(id=point.id, vector={SPARSE: sparse}, payload=point.payload)


def _hit(point: models.ScoredPoint, space: str) -> Hit:
    vector: Any = point.vector.get(space) if isinstance(point.vector, dict) else None
    return hit_of(int(point.id), point.score, point.payload, vector)


def _filter(scope: Scope) -> models.Filter:
    must: list[Any] = [models.FieldCondition(key="tags", match=models.MatchAny(any=list(tags))) for tags in scope.tags]
    if scope.witness is not None:
        must.append(models.FieldCondition(key="witnesses", match=models.MatchValue(value=scope.witness)))
    if scope.between:
        must.append(
            models.FieldCondition(key="position", range=models.Range(gte=scope.between[0], lt=scope.between[1]))
        )
    if scope.only is not None:
        must.append(models.HasIdCondition(has_id=list(scope.only)))
    without = models.HasIdCondition(has_id=list(scope.without)) if scope.without else None
    return models.Filter(must=must, must_not=[without] if without else None)


def _request(search: Search) -> models.QueryRequest:
    request = models.QueryRequest(filter=_filter(search.scope), limit=search.limit, with_payload=not search.scores_only)
    if search.vectors:
        request.with_vector = [search.vectors]
    if search.dense:
        request.query, request.using = models.NearestQuery(nearest=search.dense.values), search.dense.space
    elif search.sparse:
        sparse = models.SparseVector(indices=search.sparse.terms, values=search.sparse.weights)
        request.query, request.using = models.NearestQuery(nearest=sparse), SPARSE
        if search.corpus != EVERYTHING:
            corpus = _filter(search.corpus or search.scope)
            request.params = models.SearchParams(idf=models.IdfCorpusParams(corpus=corpus))
    else:
        request.query = models.SampleQuery(sample=models.Sample.RANDOM)
    return request
