"""Connecting to Redis, its format version, and its failures."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar, cast

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from tenacity import wait_incrementing

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.retries import with_retries
from greenroom.bot.store.keys import Key
from greenroom.bot.store.merging import LONGEST_SHARED, MergingRedis
from greenroom.bot.store.types import Store, Transaction, Value

log = logging.getLogger(__name__)

T = TypeVar("T")

FORMAT = 2  # bot/app/migrations.py has the way from each to the next
FORMAT_KEY = Key("format")
BACKOFF = wait_incrementing(0.1, 0.1, max=2)


def connect(url: str) -> Store:
    # No silent retries: a transaction whose answer was lost may have run, and only its caller can tell.
    # No socket time-out: redis-py applies it through `wait_for`, which on Python 3.11 can swallow a cancellation, such
    # as a /stop. TCP keepalive notices a dead server.
    pool = BlockingConnectionPool.from_url(
        url, max_connections=64, timeout=None, socket_timeout=None, retry=Retry(NoBackoff(), 0), protocol=2
    )
    return cast(Store, MergingRedis.from_pool(pool))


async def check_format(redis: Store) -> int:
    """Return the store's format. Mark a new one with this format, and refuse one that a later release wrote."""
    found = int(await redis.set(FORMAT_KEY, FORMAT, nx=True, get=True) or FORMAT)
    if found > FORMAT:
        raise UserError(f"This data is in format {found}, and this Greenroom reads up to {FORMAT}. Upgrade Greenroom.")
    return found


async def atomically(redis: Store, watched: Sequence[str], decide: Callable[[Store, Transaction], Awaitable[T]]) -> T:
    """Commit what `decide` queues, deciding again if a watched key changed under its reads."""

    async def attempt(watching: Any) -> T:
        result = await decide(watching, tx := redis.pipeline())
        watching.multi()
        watching.command_stack += tx.command_stack
        return result

    return cast(T, await cast(Redis, redis).transaction(attempt, *watched, value_from_callable=True))


async def commit_unless(redis: Store, tx: Transaction, watched: Sequence[str], guard: str, *arguments: Value) -> bool:
    """Commit in one round trip, unless the script `guard` objects by writing to one of its keys, which are `watched`.

    False also for a transaction that is too long to go this way. Then `tx` is as it was.
    """
    if len(tx.command_stack) > LONGEST_SHARED:
        return False
    attempt = cast(MergingRedis, redis).pipeline()
    attempt.command_stack += tx.command_stack
    try:
        await attempt.execute_after(["WATCH", *watched], ["EVAL", guard, len(watched), *watched, *arguments])
    except exceptions.WatchError:
        return False
    return True


def describe_failure(error: BaseException) -> str:
    """For the operator. Redis's own words may quote a command, and so a person's text."""
    said = str(error)
    if "MISCONF" in said or "No space left" in said:
        return "Redis cannot write to its disk, which may be full. Messages wait until there is room."
    if isinstance(error, exceptions.OutOfMemoryError):
        return "Redis is at its memory limit. Messages wait until there is room."
    if isinstance(error, exceptions.AuthenticationError):
        return "Redis refused the password. Check REDIS_URL."
    if isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError):
        return "Redis does not answer. Check that it runs, and REDIS_URL if that is set."
    return f"The cause is {type(error).__name__}."


async def retry_redis(work: Callable[[], Awaitable[T]]) -> T:
    """Repeat work that is safe to repeat, for as long as Redis is away or cannot write."""
    return await with_retries(
        work,
        exceptions.RedisError,
        BACKOFF,
        report=lambda error: log.error("A message is held up. %s", describe_failure(error)),
    )
