"""What was erased lately, by id, so that work which was under way meanwhile does not store it again.

An erasure is announced before it looks for what to erase. So whatever commits earlier is found by it, and whatever
commits later finds it here.
"""

from dataclasses import dataclass

from greenroom.bot.store import DAY, HOUR, Key, Store, Transaction, pack

# Each is scored by Redis's own clock, in microseconds. One that has not committed yet lies in the future.
ERASURES = Key("erasures", seconds=HOUR)
# When the account last had everything erased. What it sent before may still be on its way.
FORGOTTEN = Key("person:{account}:forgotten", seconds=2 * DAY)
PENDING_SECONDS = 120

NOTE = """
local clock = redis.call('TIME')
local function moment(ahead) return string.format('%d%06d', clock[1] + ahead, clock[2]) end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', moment(-ARGV[3]))
redis.call('ZADD', KEYS[1], moment(ARGV[2]), ARGV[1])
redis.call('EXPIRE', KEYS[1], ARGV[3])
"""


@dataclass(frozen=True)
class Erasure:
    turns: tuple[int, ...] = ()  # erased or edited
    documents: tuple[str, ...] = ()
    chats: tuple[str, ...] = ()


async def now(redis: Store) -> int:
    return moment(await redis.time())


def moment(clock: tuple[int, int]) -> int:
    """Of what Redis answers to TIME."""
    seconds, microseconds = clock
    return seconds * 1_000_000 + microseconds


def record(tx: Transaction, erasure: Erasure) -> None:
    tx.eval(NOTE, 1, ERASURES, pack(erasure), 0, ERASURES.seconds)


async def announce(redis: Store, tx: Transaction, erasure: Erasure) -> None:
    """Have it count from now until `tx` commits, which is when the erasure takes effect."""
    await redis.eval(NOTE, 1, ERASURES, pack(erasure), PENDING_SECONDS, ERASURES.seconds)
    record(tx, erasure)
