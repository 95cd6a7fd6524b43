"""The record of jobs that are under way.

A due request gets a ticket in the same step that takes it from `DUE`, and keeps it until its job has ended. So a crash
loses nothing, and an equal request that arrives meanwhile waits in `DUE` for a run of its own.
"""

from dataclasses import dataclass
from secrets import token_hex
from time import time

import orjson

from greenroom.bot.store.jobs import DUE
from greenroom.bot.store.keys import Key
from greenroom.bot.store.types import Store

OUT = Key("jobs:out")  # request -> its ticket
ISSUED = Key("jobs:issued")  # request -> when its ticket was last given to pydocket
STARTS = Key("jobs:starts")  # request or ticket -> how often it has begun without succeeding
KEYS = (DUE, OUT, ISSUED, STARTS)
# pydocket drops a ticket that it already has, so giving it again is harmless, and mends a relay that died half-way.
ISSUE_AGAIN_AFTER = 10
LONGEST_DELAY = 3600

_ISSUE = """
local issued = {}
local function issue(request, ticket)
    redis.call('ZADD', KEYS[3], ARGV[1], request)
    issued[#issued + 1] = {request, ticket}
end
for _, request in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[2])) do
    if #issued == 100 then break end
    local ticket = ARGV[4] .. #issued
    if redis.call('HSETNX', KEYS[2], request, ticket) == 1 then
        redis.call('ZREM', KEYS[1], request)
        issue(request, ticket)
    end
end
for _, request in ipairs(redis.call('ZRANGEBYSCORE', KEYS[3], '-inf', '(' .. ARGV[3], 'LIMIT', 0, 20)) do
    local ticket = redis.call('HGET', KEYS[2], request)
    if ticket then issue(request, ticket) else redis.call('ZREM', KEYS[3], request) end
end
return issued
"""
_BEGIN = """
if redis.call('HGET', KEYS[2], ARGV[1]) ~= ARGV[2] then return 0 end
redis.call('HINCRBY', KEYS[4], ARGV[1], 1)
return redis.call('HINCRBY', KEYS[4], ARGV[2], 1)
"""
_END = """
if redis.call('HGET', KEYS[2], ARGV[1]) ~= ARGV[2] then return end
redis.call('HDEL', KEYS[2], ARGV[1])
redis.call('ZREM', KEYS[3], ARGV[1])
redis.call('HDEL', KEYS[4], ARGV[2])
if ARGV[3] ~= '' then redis.call('ZADD', KEYS[1], 'LT', ARGV[3], ARGV[1]) end
if ARGV[4] == '' then redis.call('HDEL', KEYS[4], ARGV[1]) end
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
        """Tickets for the requests that are due within `ahead` seconds, and old ones to give again."""
        now = time()
        found = await self._issue(KEYS, [now, now + ahead, now - ISSUE_AGAIN_AFTER, token_hex(8)])
        return [Ticket(request, ticket.decode()) for request, ticket in found]

    async def begin(self, ticket: Ticket) -> int:
        """How often this ticket has now been begun; 0 if its job is over."""
        return int(await self._begin(KEYS, [ticket.request, ticket.id]))

    async def end(self, ticket: Ticket) -> None:
        await self._end(KEYS, [ticket.request, ticket.id, "", ""])

    async def hand_back(self, ticket: Ticket) -> None:
        await self._end(KEYS, [ticket.request, ticket.id, time(), ""])

    async def fail(self, ticket: Ticket) -> int:
        """Ask for the job again, after twice as many seconds as last time."""
        starts = int(await self._redis.hget(STARTS, ticket.request) or 1)
        delay = min(1 << min(starts, 12), LONGEST_DELAY)
        await self._end(KEYS, [ticket.request, ticket.id, time() + delay, "failed"])
        return delay

    async def out(self) -> list[Ticket]:
        return [Ticket(request, ticket.decode()) for request, ticket in (await self._redis.hgetall(OUT)).items()]

    async def unfinished(self, ahead: float) -> set[str]:
        """The names of the jobs that are under way, or due within `ahead` seconds."""
        due, out = await self._redis.pipeline().zrangebyscore(DUE, "-inf", time() + ahead).hkeys(OUT).execute()
        return {Ticket(request, "").name for request in due + out}
