"""What a group said to nobody in particular: context for a while, and a turn only once a reply has used it."""

from collections.abc import Callable, Sequence
from time import time

from greenroom.bot.base.messages import Chat
from greenroom.bot.memory.turns import Turn
from greenroom.bot.personas.schema import Persona
from greenroom.bot.store import Key, Store, Transaction, pack, unpack

MOST_LINES = 20
SECONDS = 30 * 60
LINES = Key("chat:{chat}:buffer", seconds=SECONDS, holds_words=True)
# Others' talk keeps a list alive, and with it a person's line, until enough has come after it.
CHATS_OF = Key("person:{account}:buffers", seconds=SECONDS * MOST_LINES)

# In place, and only if the line is still there.
REPLACE = """
local at = redis.call('LPOS', KEYS[1], ARGV[1])
if at then redis.call('LSET', KEYS[1], at, ARGV[2]) end
"""


def add(tx: Transaction, line: Turn) -> None:
    tx.rpush(LINES(line.chat), pack(line)).ltrim(LINES(line.chat), -MOST_LINES, -1).expire(LINES(line.chat), SECONDS)
    tx.sadd(CHATS_OF(line.author), line.chat).expire(CHATS_OF(line.author), CHATS_OF.seconds)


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
        if line.at < time() - SECONDS:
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


async def said_by(redis: Store, account: str) -> list[Turn]:
    chats = [chat.decode() for chat in await redis.smembers(CHATS_OF(account))]
    lines = [line for chat in chats for line in from_read(await redis.lrange(LINES(chat), 0, -1))]
    return [line for line in lines if line.author == account]
