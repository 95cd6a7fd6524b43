"""Using an Edge index that another process holds, by asking it through Redis.

Calls are published, not stored, so that no vector of anyone's words reaches Redis's files.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from secrets import token_hex
from typing import Any, get_type_hints

import orjson
from pydantic import TypeAdapter
from redis.exceptions import RedisError

from greenroom.bot.index.vectors import Hit, IndexDown, Point, Scope, Search, Vectors, packed
from greenroom.bot.store import Key, Store

log = logging.getLogger(__name__)

CALLS = Key("index:calls:{database}")  # a channel
ANSWER = Key("index:answer:{ticket}", seconds=30)
ANSWER_SECONDS = 4  # below the socket's own time-out
METHODS = ("upsert", "set_dense", "delete", "count", "search")


class HolderGone(IndexDown):
    """So this process may now take the index over."""


class BorrowedVectors:
    def __init__(self, redis: Store) -> None:
        self._redis = redis

    async def is_served(self) -> bool:
        return bool((await self._redis.pubsub_numsub(_channel(self._redis)))[0][1])

    async def upsert(self, points: list[Point]) -> None:
        await self._call("upsert", points=points)

    async def set_dense(self, space: str, rows: dict[int, list[float]]) -> None:
        await self._call("set_dense", space=space, rows=rows)

    async def delete(self, scope: Scope) -> None:
        await self._call("delete", scope=scope)

    async def count(self, scope: Scope, exact: bool = True) -> int:
        return int(await self._call("count", scope=scope, exact=exact))

    async def search(self, searches: list[Search]) -> list[list[Hit]]:
        return [list(map(_hit, hits)) for hits in await self._call("search", searches=searches)]

    async def _call(self, method: str, **arguments: object) -> Any:
        ticket = token_hex(8)
        call = orjson.dumps([ticket, method, arguments], option=orjson.OPT_NON_STR_KEYS)
        if not await self._redis.publish(_channel(self._redis), call):
            raise HolderGone("the process that held the index has gone")
        answer = await self._redis.blpop(ANSWER(ticket), ANSWER_SECONDS)
        if answer is None:
            raise IndexDown("the process that holds the index does not answer")
        problem, result = orjson.loads(answer[1])
        if problem:
            raise IndexDown(problem)
        return result


def _hit(fields: dict[str, Any]) -> Hit:
    vector = fields.pop("vector")
    return Hit(**fields, vector=packed(vector) if vector else None)


async def lend(
    redis: Store, vectors: Vectors, listening: Callable[[], object], ready: Callable[[], Awaitable[None]]
) -> None:
    """Answer other processes' calls until cancelled."""
    while True:
        with suppress(RedisError, OSError):
            async with redis.pubsub() as calls:
                await calls.subscribe(_channel(redis))
                while True:
                    message = await calls.get_message(timeout=60)
                    listening()
                    if message and message["type"] == "message":
                        await ready()
                        await _answer(redis, vectors, message["data"])
        listening()
        await asyncio.sleep(1)


async def _answer(redis: Store, vectors: Vectors, call: bytes) -> None:
    try:
        ticket, method, given = orjson.loads(call)
        arguments = {name: kind.validate_python(given[name]) for name, kind in _parameters()[method].items()}
    except (ValueError, KeyError):
        log.warning("Another process asked something of the index that this version does not understand.")
        return
    try:
        answer = ["", await getattr(vectors, method)(**arguments)]
    except IndexDown as error:
        answer = [error.reason or "the index failed", None]
    dumped = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    await redis.pipeline().rpush(ANSWER(ticket), dumped).expire(ANSWER(ticket), ANSWER.seconds).execute()


@cache
def _parameters() -> dict[str, dict[str, TypeAdapter[Any]]]:
    hints = {method: get_type_hints(getattr(Vectors, method)) for method in METHODS}
    return {
        method: {name: TypeAdapter(kind) for name, kind in kinds.items() if name != "return"}
        for method, kinds in hints.items()
    }


def _channel(redis: Store) -> str:
    # Channels, unlike keys, are shared by all of a server's databases.
    return CALLS(redis.connection_pool.connection_kwargs.get("db", 0))
