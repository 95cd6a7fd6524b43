"""What a group said to nobody in particular: context for a while, and a turn only once a reply has used it."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from time import time
from typing import Any

from greenroom.bot.base.messages import Chat
from greenroom.bot.memory.turns import Turn
from greenroom.bot.personas.schema import Persona
from greenroom.bot.store import DAY, Key, Store, Transaction, pack, unpack

MOST_LINES = 20
SECONDS = 2 * DAY  # in play by post, a day may pass between one post and the next
LINES = Key("chat:{chat}:buffer", seconds=SECONDS, holds_words=True)
# A line that comes just before an older one goes stale keeps the list, and that one, alive for as long again.
CHATS_OF = Key("person:{account}:buffers", seconds=2 * SECONDS)

# In place, and only if the line is still there.
REPLACE = """
local at = redis.call('LPOS', KEYS[1], ARGV[1])
if at then redis.call('LSET', KEYS[1], at, ARGV[2]) end
"""


class Lines(Sequence[Turn]):
    """Each is unpacked only when it is read, since most messages just add to them."""

    def __init__(self, stored: Sequence[bytes]) -> None:
        self._stored = stored

    def __len__(self) -> int:
        return len(self._stored)

    def __getitem__(self, place: Any) -> Any:
        return Lines(self._stored[place]) if isinstance(place, slice) else unpack(Turn, self._stored[place])


def add(tx: Transaction, line: Turn, waiting: Sequence[Turn]) -> None:
    """A new line keeps the list alive. So stale ones must go."""
    remove(tx, list(takewhile(_is_stale, waiting)))
    tx.rpush(LINES(line.chat), pack(line)).ltrim(LINES(line.chat), -MOST_LINES, -1).expire(LINES(line.chat), SECONDS)
    tx.sadd(CHATS_OF(line.author), line.chat).expire(CHATS_OF(line.author), CHATS_OF.seconds)


def _is_stale(line: Turn) -> bool:
    return line.at < time() - SECONDS


def queue_read(load: Transaction, chat: Chat) -> Transaction:
    return load.lrange(LINES(chat.id), 0, -1)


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
    return [line for stored in lists for line in Lines(stored) if line.at < moment]


async def said_by(redis: Store, account: str) -> list[Turn]:
    chats = [chat.decode() for chat in await redis.smembers(CHATS_OF(account))]
    lines = [line for chat in chats for line in Lines(await redis.lrange(LINES(chat), 0, -1))]
    return [line for line in lines if line.author == account]
