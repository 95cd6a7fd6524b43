"""Reading the whole record at one instant, and replacing it at one instant."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from secrets import token_hex

from redis.exceptions import RedisError, ResponseError

from greenroom.backup.archive import KINDS, Piece
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.chats.access import CLAIM
from greenroom.bot.index import INDEX_KEYS
from greenroom.bot.store import Store, Transaction
from greenroom.bot.store.connection import FORMAT_KEY, connect
from greenroom.bot.store.jobs import DUE
from greenroom.bot.store.keys import PREFIX
from greenroom.bot.store.lease import LEASE
from greenroom.bot.store.redis_server import private_redis

# These describe one installation, not its people: the index is rebuilt, and a lease belongs to a process.
LOCAL = (INDEX_KEYS, LEASE(""))
# What a bot leaves in a store that nobody has talked to yet.
TRIFLES = (FORMAT_KEY, CLAIM, DUE)
STAGING = "gr-restoring:"  # outside PREFIX, so never taken for part of the record
BATCH = 200
PUT_OFF_SECONDS = 5  # Redis puts a write off for two at most

# One script, so that no write falls between two keys. It asks for values, not DUMPs, which older servers refuse.
SNAPSHOT = """
local reads = {string = {'GET'}, hash = {'HGETALL'}, set = {'SMEMBERS'}, list = {'LRANGE', 0, -1},
  zset = {'ZRANGE', 0, -1, 'WITHSCORES'}}
local found = {}
for _, name in ipairs(redis.call('KEYS', ARGV[1] .. '*')) do
  local wanted = true
  for index = 2, #ARGV do wanted = wanted and name:sub(1, #ARGV[index]) ~= ARGV[index] end
  if wanted then
    local kind = redis.call('TYPE', name).ok
    local read = reads[kind]
    found[#found + 1] = {name, kind, redis.call('PEXPIRETIME', name),
      read and redis.call(read[1], name, unpack(read, 2)) or {}}
  end
end
return found
"""


@asynccontextmanager
async def opened(settings: Settings) -> AsyncIterator[Store]:
    """The store, with nothing written to it: not even the mark of its format."""
    async with AsyncExitStack() as stack:
        url = settings.redis_url.get_secret_value() or await stack.enter_async_context(private_redis(settings.data_dir))
        yield await stack.enter_async_context(connect(url))


async def snapshot(redis: Store) -> list[Piece]:
    """Every key of ours, whole. It writes nothing, so it works on a full disk and on a replica."""
    pieces = []
    for name, kind, expires, value in sorted(await redis.eval_ro(SNAPSHOT, 0, PREFIX, *LOCAL)):
        if kind.decode() not in KINDS:
            raise UserError(f"The key {name.decode(errors='replace')} is a {kind.decode()}, which no backup can hold.")
        pieces.append(Piece(name, kind.decode(), max(expires, 0), [value] if kind == b"string" else value))
    return pieces


async def _names(redis: Store, prefix: str) -> set[bytes]:
    local = tuple(name.encode() for name in LOCAL)
    return {name async for name in redis.scan_iter(prefix + "*", count=5000) if not name.startswith(local)}


async def holds_data(redis: Store) -> bool:
    return bool(await _names(redis, PREFIX) - {name.encode() for name in TRIFLES})


async def stage(redis: Store, pieces: Iterable[Piece]) -> tuple[bytes, dict[bytes, int]]:
    """Load the pieces beside the record. Return the prefix that they are under, and each key with its expiry."""
    await discard_staged(redis)
    prefix, expiries = f"{STAGING}{token_hex(4)}:".encode(), {}
    batch = redis.pipeline(transaction=False)
    for piece in pieces:
        expiries[piece.key] = piece.expires
        command = {"string": "SET", "list": "RPUSH", "set": "SADD", "hash": "HSET", "zset": "ZADD"}[piece.kind]
        batch.execute_command(command, prefix + piece.key, *piece.items[:: -1 if piece.kind == "zset" else 1])
        if len(batch.command_stack) >= BATCH:
            await batch.execute()
    await batch.execute()
    await require_written(redis)
    return prefix, expiries


async def require_written(redis: Store) -> None:
    """Redis acknowledges a write before it reaches the disk, and reports a failure only to later commands."""
    with suppress(TimeoutError, ResponseError):  # others keep writing, or INFO is forbidden
        async with asyncio.timeout(PUT_OFF_SECONDS):
            while (state := await redis.info("persistence")).get("aof_buffer_length"):
                if state.get("aof_last_write_status") != "ok":
                    break
                await asyncio.sleep(0.05)
    await redis.ping()


async def queue_swap(redis: Store, tx: Transaction, prefix: bytes, expiries: dict[bytes, int]) -> None:
    for name in await _names(redis, PREFIX):
        tx.unlink(name)
    for name, expires in expiries.items():
        tx.rename(prefix + name, name)
        if expires:
            tx.pexpireat(name, expires)


async def discard_staged(redis: Store) -> None:
    with suppress(RedisError):  # what cannot be removed now goes before the next restore
        names = list(await _names(redis, STAGING))
        for start in range(0, len(names), BATCH):
            await redis.unlink(*names[start : start + BATCH])
