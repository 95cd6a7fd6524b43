"""Leases: of all the processes that could serve the same chats, one does."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from hashlib import sha256
from secrets import token_hex
from time import monotonic
from typing import Any, Self, cast

from redis.asyncio import ConnectionPool, Redis
from redis.exceptions import RedisError, ResponseError

from greenroom.bot.store.keys import Key
from greenroom.bot.store.types import Store

TTL_SECONDS = 15
LEASE = Key("lease:{name...}", seconds=TTL_SECONDS)
RENEW_SECONDS = 2.0
POLL_SECONDS = 0.25
GRACE_SECONDS = 2.0

# A holder's name is a channel that it listens on. Once Redis sees its connection close, it has no listener.
CLAIM = """
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then
  if redis.call('PUBSUB', 'NUMSUB', holder)[2] > 0 then return 'held' end
  if ARGV[3] ~= '1' then return 'silent' end
end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 'ours'
"""
RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


def _channels(redis: Store) -> str:
    # Channels, unlike keys, are shared by all of a server's databases.
    return LEASE(f"{redis.connection_pool.connection_kwargs.get('db') or 0}:")


async def in_use(redis: Store) -> bool:
    """Whether any process holds a lease on this store, or waits for one."""
    return bool(await redis.pubsub_channels(_channels(redis) + "*"))


async def is_held(redis: Store, name: str) -> bool:
    """Whether a living process holds this lease."""
    holder = await redis.get(_key(name))
    return bool(holder and (await redis.pubsub_numsub(holder.decode()))[0][1])


def _key(name: str) -> str:
    return LEASE(sha256(name.encode()).hexdigest()[:16])


class Lease:
    """It ends when the holder's connection closes, as after `kill -9`, or when the holder hangs for `TTL_SECONDS`."""

    def __init__(self, redis: Store, name: str) -> None:
        shared = redis.connection_pool
        # Connections of its own, so that a renewal never queues behind replies.
        own = ConnectionPool(connection_class=shared.connection_class, **shared.connection_kwargs)
        self._redis = cast(Store, Redis.from_pool(own))
        # A Redis that is silent on a Unix socket is silent to every standby too.
        self._may_be_cut_off = "path" not in shared.connection_kwargs
        self._key = _key(name)
        self._channel = _channels(redis) + token_hex(8)
        self._listener: Any = None
        self.held = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with suppress(RedisError, OSError):
            async with asyncio.timeout(1):
                await self._redis.eval(RELEASE, 1, self._key, self._channel)
        await self._hang_up()
        await self._redis.aclose()

    async def take(self) -> bool:
        """Take it now if it is free or its holder is gone, and if Redis answers."""
        with suppress(RedisError, OSError):
            self.held = await self._claim(from_silent=True) == "ours"
        return self.held

    async def wait(self) -> None:
        """Stand by until it is ours. A holder that only lost its connection is given time to return."""
        heard = monotonic()
        while True:
            try:
                found = await self._claim(from_silent=monotonic() - heard > GRACE_SECONDS, patience=TTL_SECONDS)
            except (RedisError, OSError):
                found = "unknown"
            if found == "ours":
                self.held = True
                return
            if found != "silent":
                heard = monotonic()
            await self._listen(POLL_SECONDS)

    async def during(self, work: Coroutine[Any, Any, object]) -> bool:
        """Do the work while the lease lasts. Return False if the lease was lost, and the work therefore cancelled."""
        working, keeping = asyncio.create_task(work), asyncio.create_task(self._keep())
        try:
            await asyncio.wait([working, keeping], return_when=asyncio.FIRST_COMPLETED)
            self.held = not keeping.done()
            (working if working.done() else keeping).result()
            return working.done()
        finally:
            for task in (working, keeping):  # in this order: the work may need the lease to wind down
                task.cancel()
                await asyncio.wait([task])

    async def _keep(self) -> None:
        """Return once another process has the lease, or soon could have."""
        renewed, failures = monotonic(), 0
        while True:
            await self._listen(RENEW_SECONDS)
            began = monotonic()
            try:
                if await self._claim(from_silent=False, patience=2 * RENEW_SECONDS) != "ours":
                    return
            except ResponseError:
                pass  # Redis is there but takes no writes, so nobody else can take the lease either
            except (RedisError, OSError):
                # One time-out may only mean that this process was starved of CPU.
                failures += 1
                if self._may_be_cut_off and failures > 1 and monotonic() - renewed > TTL_SECONDS - 3 * RENEW_SECONDS:
                    return
                continue
            renewed, failures = began, 0

    async def _claim(self, from_silent: bool, patience: float | None = None) -> str:
        subscribed = self._listener is not None
        try:
            async with asyncio.timeout(patience):
                if not subscribed:
                    self._listener = self._redis.pubsub()
                    await self._listener.subscribe(self._channel)
                    await self._listener.get_message(timeout=None)  # the confirmation
                arguments = (self._channel, int(TTL_SECONDS * 1000), int(from_silent))
                found: bytes = await self._redis.eval(CLAIM, 1, self._key, *arguments)
                return found.decode()
        except (RedisError, OSError):
            # A working subscription is kept: without it a slow holder would pass for a dead one.
            if not subscribed:
                await self._hang_up()
            raise

    async def _listen(self, seconds: float) -> None:
        """Pause, but not for long once the connection has closed."""
        if not self._listener:
            await asyncio.sleep(min(seconds, POLL_SECONDS))
            return
        try:
            await self._listener.get_message(timeout=seconds)
        except (RedisError, OSError):
            await self._hang_up()

    async def _hang_up(self) -> None:
        listener, self._listener = self._listener, None
        if listener:
            with suppress(RedisError, OSError):
                await listener.aclose()
