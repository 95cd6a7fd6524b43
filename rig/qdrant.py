"""The part of Qdrant's REST API that Greenroom calls, answered by the client's own local mode."""

import asyncio
import warnings
from typing import Any

from aiohttp import web
from pydantic import TypeAdapter, ValidationError
from qdrant_client import QdrantClient, models

from rig.base import Json, Refused, Service, json_response


class Qdrant(Service):
    """Set `down` to answer 503, or `stalled` not to answer at all. `local` holds the data."""

    def __init__(self, api_key: str = "", version: str = "1.21.0") -> None:
        self.api_key, self.version = api_key, version
        self.down = self.stalled = False
        self.local = QdrantClient(":memory:")
        self.unknown: list[str] = []  # calls that the stand-in lacks

    @property
    def collections(self) -> list[str]:
        return [collection.name for collection in self.local.get_collections().collections]

    async def handle(self, request: web.Request) -> web.StreamResponse:
        while self.stalled:
            await asyncio.sleep(0.05)
        try:
            if self.down:
                raise Refused(503, "Service unavailable")
            if self.api_key and request.headers.get("api-key") != self.api_key:
                raise Refused(401, "Invalid API key or JWT")
            if request.path == "/":
                return json_response({"title": "qdrant - vector search engine", "version": self.version})
            body = await request.json() if await request.read() else {}
            with warnings.catch_warnings(action="ignore"):  # local mode says that it has no use for indexes
                result = self._answer(request.method, request.path.strip("/").split("/"), body)
        except Refused as error:
            return json_response({"status": {"error": error.text}, "time": 0}, error.status)
        except (ValidationError, ValueError, KeyError) as error:
            return json_response({"status": {"error": f"Wrong input: {error}"}, "time": 0}, 400)
        plain = TypeAdapter(Any).dump_python(result, mode="json", exclude_none=True)
        return json_response({"result": plain, "status": "ok", "time": 0})

    def _answer(self, method: str, path: list[str], body: Json) -> object:
        local = self.local
        match method, path:
            case "GET", ["collections"]:
                return local.get_collections()
            case "GET", ["collections", name, "exists"]:
                return {"exists": local.collection_exists(name)}
            case "PUT", ["collections", name]:
                if local.collection_exists(name):
                    raise Refused(409, f"Collection `{name}` already exists!")
                create = models.CreateCollection(**body)
                return local.create_collection(name, create.vectors or {}, create.sparse_vectors)
            case _, ["collections", name, *rest]:
                if not local.collection_exists(name):
                    raise Refused(404, f"Not found: Collection `{name}` doesn't exist!")
                return self._in_collection(method, name, rest, body)
        raise self._lacking(method, path)

    def _in_collection(self, method: str, name: str, path: list[str], body: Json) -> object:
        local = self.local
        match method, path:
            case "GET", []:
                return local.get_collection(name)
            case "DELETE", []:
                return local.delete_collection(name)
            case "PUT", ["index"]:
                field = models.CreateFieldIndex(**body)
                return local.create_payload_index(name, field.field_name, field.field_schema)
            case "PUT", ["vectors", space]:
                return local.create_vector_name(name, space, models.DenseVectorNameConfig(**body))
            case "DELETE", ["vectors", space]:
                return local.delete_vector_name(name, space)
            case "PUT", ["points"]:
                return local.upsert(name, models.PointsList(**body).points)
            case "PUT", ["points", "vectors"]:
                points = models.UpdateVectors(**body).points
                for point in points:
                    if not local.retrieve(name, [point.id]):
                        raise Refused(404, f"Not found: No point with id {point.id} found")
                return local.update_vectors(name, points)
            case "POST", ["points"]:
                wanted = models.PointRequest(**body)
                return local.retrieve(name, wanted.ids, wanted.with_payload or False, wanted.with_vector or False)
            case "POST", ["points", "delete"]:
                return local.delete(name, models.FilterSelector(**body))
            case "POST", ["points", "count"]:
                return local.count(name, models.CountRequest(**body).filter)
            case "POST", ["points", "query", "batch"]:
                return local.query_batch_points(name, models.QueryRequestBatch(**body).searches)
        raise self._lacking(method, ["collections", name, *path])

    def _lacking(self, method: str, path: list[str]) -> Refused:
        self.unknown.append(f"{method} /{'/'.join(path)}")
        return Refused(404, "Not found")
