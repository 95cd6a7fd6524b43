"""A Qdrant server, through its REST API. Its client library would add 22 MB to every install, most of it gRPC."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiohttp
import orjson

from greenroom.bot.base.web_proxy import proxy_for
from greenroom.bot.index.vectors import EVERYTHING, SPARSE, Hit, IndexDown, Point, Scope, Search, Sparse, hit_of

Json = dict[str, Any]

READ_SECONDS, WRITE_SECONDS = 3, 30
OLDEST_SERVER = (1, 19)  # the first that counts the rarity of words within a filter


class _PointGone(IndexDown):
    """A point that the call names is not there."""


class ServerVectors:
    def __init__(self, url: str, api_key: str) -> None:
        self._url = url.rstrip("/")
        headers = {"Content-Type": "application/json"} | ({"api-key": api_key} if api_key else {})
        # Qdrant closes a connection that has been idle for five seconds.
        connector = aiohttp.TCPConnector(keepalive_timeout=4)
        self._http = aiohttp.ClientSession(headers=headers, proxy=proxy_for(url), connector=connector)
        self._path = ""  # of the collection in use
        self._version_checked = False

    async def _send(self, method: str, path: str, body: Json | None = None) -> Any:
        data = None if body is None else orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
        # A redirect would carry the key to another host.
        async with self._http.request(method, self._url + path, data=data, allow_redirects=False) as response:
            answer = await response.read()
        if response.status >= 300:
            hint = "; check QDRANT_API_KEY" if response.status in (401, 403) else f": {answer[:200]!r}"
            failure = _PointGone if b"No point with id" in answer else IndexDown
            raise failure(f"Qdrant answered {response.status}{hint}")
        return orjson.loads(answer)

    async def _call(self, method: str, path: str, body: Json | None = None) -> Any:
        return (await self._send(method, path, body))["result"]

    async def _change(self, method: str, path: str, body: Json | None = None) -> None:
        """It returns once searches see the change."""
        await self._call(method, f"{path}?wait=true", body)

    async def _check_version(self) -> None:
        """Until it passes, so that an upgrade of the server is noticed."""
        if self._version_checked:
            return
        async with _failing_as_down(READ_SECONDS):
            version = (await self._send("GET", "/"))["version"]
            found = re.match(r"v?(\d+)\.(\d+)", version)
        if found and tuple(map(int, found.groups())) < OLDEST_SERVER:
            needed = ".".join(map(str, OLDEST_SERVER))
            raise IndexDown(f"the server at QDRANT_URL is Qdrant {version}, and Greenroom needs {needed} or later")
        self._version_checked = True

    async def _exists(self, generation: str) -> bool:
        return bool((await self._call("GET", f"{_collection(generation)}/exists"))["exists"])

    async def open(self, generation: str) -> bool:
        await self._check_version()
        async with _failing_as_down(READ_SECONDS):
            there = await self._exists(generation)
        if there:
            self._path = _collection(generation)
        return there

    async def create(self, generation: str) -> None:
        await self._check_version()
        path = _collection(generation)
        # Every search is filtered by tag, so one graph over all points would never be used.
        graph = {"m": 0, "payload_m": 16}
        config = {"vectors": {}, "sparse_vectors": {SPARSE: {"modifier": "idf"}}, "hnsw_config": graph}
        async with _failing_as_down(WRITE_SECONDS):
            await self._call("PUT", path, config)
            for field, kind in (("tags", "keyword"), ("witnesses", "keyword"), ("position", "float")):
                await self._change("PUT", f"{path}/index", {"field_name": field, "field_schema": kind})
        self._path = path

    async def drop(self, generation: str) -> None:
        await self._check_version()
        async with _failing_as_down(WRITE_SECONDS):
            if await self._exists(generation):
                await self._call("DELETE", _collection(generation))

    async def replace_space(self, old: str, new: str, size: int) -> None:
        async with _failing_as_down(WRITE_SECONDS):
            known = set((await self._call("GET", self._path))["config"]["params"].get("vectors") or ())
            if new not in known:
                await self._change("PUT", f"{self._path}/vectors/{new}", {"dense": {"size": size, "distance": "Dot"}})
            if old in known - {new}:
                await self._change("DELETE", f"{self._path}/vectors/{old}")

    async def upsert(self, points: list[Point]) -> None:
        given = [{"id": one.id, "vector": {SPARSE: _sparse(one.sparse)}, "payload": one.payload} for one in points]
        async with _failing_as_down(WRITE_SECONDS):
            await self._change("PUT", f"{self._path}/points", {"points": given})

    async def set_dense(self, space: str, rows: dict[int, list[float]]) -> None:
        wanted = {"ids": list(rows), "with_payload": False, "with_vector": False}
        async with _failing_as_down(WRITE_SECONDS):
            while there := await self._call("POST", f"{self._path}/points", wanted):
                given = [{"id": point["id"], "vector": {space: rows[point["id"]]}} for point in there]
                # An edit or an erasure may delete a point between the two calls, and Qdrant then refuses the batch.
                with suppress(_PointGone):
                    return await self._change("PUT", f"{self._path}/points/vectors", {"points": given})

    async def delete(self, scope: Scope) -> None:
        async with _failing_as_down(WRITE_SECONDS):
            await self._change("POST", f"{self._path}/points/delete", {"filter": _filter(scope)})

    async def count(self, scope: Scope, exact: bool = True) -> int:
        async with _failing_as_down(READ_SECONDS):
            counted = await self._call("POST", f"{self._path}/points/count", {"filter": _filter(scope), "exact": exact})
            return int(counted["count"])

    async def search(self, searches: list[Search]) -> list[list[Hit]]:
        asked = {"searches": [_request(search) for search in searches]}
        async with _failing_as_down(READ_SECONDS):
            answers = await self._call("POST", f"{self._path}/points/query/batch", asked)
            return [
                [_hit(point, search.vectors) for point in answer["points"]]
                for search, answer in zip(searches, answers, strict=True)
            ]

    def outgrown(self) -> bool:
        return False

    async def seal(self) -> None:
        """The server's own optimiser does this."""

    async def compact(self, space: str, size: int) -> None:
        """The server's own optimiser does this."""

    async def close(self) -> None:
        await self._http.close()


@asynccontextmanager
async def _failing_as_down(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise IndexDown(f"Qdrant gave no answer in {seconds} seconds") from None
    except (aiohttp.ClientError, OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise IndexDown(f"no usable answer from QDRANT_URL ({type(error).__name__})") from error


def _collection(generation: str) -> str:
    return f"/collections/greenroom-{generation}"


def _sparse(sparse: Sparse) -> Json:
    return {"indices": sparse.terms, "values": sparse.weights}


def _hit(point: Json, space: str) -> Hit:
    return hit_of(point["id"], point["score"], point.get("payload"), (point.get("vector") or {}).get(space))


def _filter(scope: Scope) -> Json:
    must: list[Json] = [{"key": "tags", "match": {"any": tags}} for tags in scope.tags]
    if scope.witness is not None:
        must.append({"key": "witnesses", "match": {"value": scope.witness}})
    if scope.between:
        must.append({"key": "position", "range": {"gte": scope.between[0], "lt": scope.between[1]}})
    if scope.only is not None:
        must.append({"has_id": scope.only})
    return {"must": must} | ({"must_not": [{"has_id": scope.without}]} if scope.without else {})


def _request(search: Search) -> Json:
    request: Json = {"filter": _filter(search.scope), "limit": search.limit, "with_payload": not search.scores_only}
    if search.vectors:
        request["with_vector"] = [search.vectors]
    if search.dense:
        return request | {"query": {"nearest": search.dense.values}, "using": search.dense.space}
    if not search.sparse:
        return request | {"query": {"sample": "random"}}
    if search.corpus != EVERYTHING:
        request["params"] = {"idf": {"corpus": _filter(search.corpus or search.scope)}}
    return request | {"query": {"nearest": _sparse(search.sparse)}, "using": SPARSE}
