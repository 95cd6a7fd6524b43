"""The part of the job queue that pydocket cannot be. Delivery, leases and slots are its own.

It cannot join a caller's transaction, so requests wait in `DUE`. It drops a key that is running, so each run has a
ticket for its key, and an equal request stays in `DUE` meanwhile. Backups do not hold its keys, so a request stays in
`OUT` until its job ends. Its retries would keep the ticket, and make a new request sit out the delay.
"""

from dataclasses import dataclass
from secrets import token_hex
from time import time

import orjson

from greenroom.bot.store import Key, Store
from greenroom.bot.store.jobs import DUE

OUT = Key("jobs:out")  # request -> its ticket
ISSUED = Key("jobs:issued")  # found in older stores, and only ever deleted
STARTS = Key("jobs:starts")  # request or ticket -> how often it has begun without succeeding
KEYS = (DUE, OUT, STARTS)

_ISSUE = """
local issued = {}
for _, request in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[1])) do
    if #issued == 100 then break end
    if redis.call('HSETNX', KEYS[2], request, ARGV[2] .. #issued) == 1 then
        redis.call('ZREM', KEYS[1], request)
        issued[#issued + 1] = {request, ARGV[2] .. #issued}
    end
end
return issued
"""
_BEGIN = """
if redis.call('HGET', KEYS[2], ARGV[1]) ~= ARGV[2] then return {0, 0, 0} end
local cut_off = math.min(redis.call('HINCRBY', KEYS[3], ARGV[2], 1) - 1, 1)
local deaths = redis.call('HINCRBY', KEYS[3], 'deaths ' .. ARGV[1], cut_off)
return {redis.call('HINCRBY', KEYS[3], ARGV[1], 1), deaths, cut_off}
"""
_END = """
if redis.call('HGET', KEYS[2], ARGV[1]) ~= ARGV[2] then return end
redis.call('HDEL', KEYS[2], ARGV[1])
redis.call('HDEL', KEYS[3], ARGV[1], ARGV[2])
if ARGV[5] == '0' then redis.call('HDEL', KEYS[3], 'deaths ' .. ARGV[1]) end
if ARGV[3] ~= '' then redis.call('ZADD', KEYS[1], 'LT', ARGV[3], ARGV[1]) end
if ARGV[4] ~= '0' then redis.call('HSET', KEYS[3], ARGV[1], ARGV[4]) end
"""


@dataclass(frozen=True, slots=True)
class Ticket:
    request: bytes  # a member of `DUE`
    id: str

    @property
    def name(self) -> str:
        return str(orjson.loads(self.request)[0])


class Tickets:
    def __init__(self, redis: Store) -> None:
        self._redis = redis
        self._issue, self._begin, self._end = map(redis.register_script, (_ISSUE, _BEGIN, _END))

    async def issue(self, ahead: float = 0) -> list[Ticket]:
        """Tickets for the requests that are due within `ahead` seconds."""
        found = await self._issue(KEYS, [time() + ahead, token_hex(8)])
        return [Ticket(request, ticket.decode()) for request, ticket in found]

    async def begin(self, ticket: Ticket) -> tuple[int, int, bool]:
        """The request's starts since it last succeeded, which are 0 if this job is over.

        Then how many runs in a row were cut off, and whether the last of those had this ticket.
        """
        starts, deaths, cut_off = await self._begin(KEYS, [ticket.request, ticket.id])
        return starts, deaths, bool(cut_off)

    async def end(self, ticket: Ticket, again_in: float | None = None, starts: int = 0, died: bool = False) -> None:
        due = "" if again_in is None else time() + again_in
        await self._end(KEYS, [ticket.request, ticket.id, due, starts, int(died)])

    async def out(self) -> list[Ticket]:
        return [Ticket(request, ticket.decode()) for request, ticket in (await self._redis.hgetall(OUT)).items()]

    async def unfinished(self, ahead: float) -> set[str]:
        """The names of the jobs that are under way, or due within `ahead` seconds."""
        due, out = await self._redis.pipeline().zrangebyscore(DUE, "-inf", time() + ahead).hkeys(OUT).execute()
        return {Ticket(request, "").name for request in due + out}
