"""What a group said to nobody in particular: context for a while, and a turn only once a reply has used it."""

from collections.abc import Callable, Sequence
from time import time

from greenroom.bot.base.messages import Chat
from greenroom.bot.memory.turns import Turn
from greenroom.bot.personas.schema import Persona
from greenroom.bot.store import DAY, Key, Store, Transaction, pack, unpack

MOST_LINES = 20
SECONDS = 2 * DAY  # in play by post, a day may pass between one post and the next
LINES = Key("chat:{chat}:buffer", seconds=SECONDS, holds_words=True)
CHATS_OF = Key("person:{account}:buffers", seconds=SECONDS)

# In place, and only if the line is still there.
REPLACE = """
local at = redis.call('LPOS', KEYS[1], ARGV[1])
if at then redis.call('LSET', KEYS[1], at, ARGV[2]) end
"""
KEEP_ALIVE = "for _, key in ipairs(KEYS) do redis.call('EXPIRE', key, ARGV[1]) end"


def add(tx: Transaction, line: Turn, waiting: Sequence[Turn]) -> None:
    """A new line keeps the list alive. So stale ones must go, and the rest stay where erasure finds them."""
    remove(tx, [old for old in waiting if _is_stale(old)])
    tx.rpush(LINES(line.chat), pack(line)).ltrim(LINES(line.chat), -MOST_LINES, -1).expire(LINES(line.chat), SECONDS)
    tx.sadd(CHATS_OF(line.author), line.chat)
    authors = {one.author for one in (*waiting, line)}
    tx.eval(KEEP_ALIVE, len(authors), *map(CHATS_OF, authors), SECONDS)


def _is_stale(line: Turn) -> bool:
    return line.at < time() - SECONDS


def queue_read(load: Transaction, chat: Chat) -> Transaction:
    return load.lrange(LINES(chat.id), 0, -1)


def from_read(stored: Sequence[bytes]) -> list[Turn]:
    return [unpack(Turn, raw) for raw in stored]


def take(
    tx: Transaction, lines: Sequence[Turn], speakers: Sequence[Persona], count: Callable[[str], int], tokens: int
) -> list[Turn]:
    """Remove and return the latest fresh lines that a speaker heard, as far as `tokens` allow."""
    taken: list[Turn] = []
    for line in reversed(lines):
        if _is_stale(line):
            remove(tx, [line])
        elif any(persona.id in line.witnesses for persona in speakers):
            if (cost := count(line.line)) <= tokens:
                tokens -= cost
                taken.insert(0, line)
            remove(tx, [line])
    return taken


def remove(tx: Transaction, lines: Sequence[Turn]) -> None:
    for line in lines:
        tx.lrem(LINES(line.chat), 1, pack(line))


def change(tx: Transaction, old: Turn, new: Turn) -> None:
    tx.eval(REPLACE, 1, LINES(old.chat), pack(old), pack(new))


def clear(tx: Transaction, chat: str) -> None:
    tx.delete(LINES(chat))


async def said_before(redis: Store, moment: float) -> list[Turn]:
    lists = [await redis.lrange(name, 0, -1) async for name in redis.scan_iter(LINES.pattern(), 5000)]
    return [line for stored in lists for line in from_read(stored) if line.at < moment]


async def said_by(redis: Store, account: str) -> list[Turn]:
    chats = [chat.decode() for chat in await redis.smembers(CHATS_OF(account))]
    lines = [line for chat in chats for line in from_read(await redis.lrange(LINES(chat), 0, -1))]
    return [line for line in lines if line.author == account]
