"""Messages that are not stored yet, as personal data: in a queue, parked for a job, or being answered."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import orjson

from greenroom.bot.base.messages import Chat, Message
from greenroom.bot.chats.inbox import ENTRIES, PARKED, WORK
from greenroom.bot.memory import erasures
from greenroom.bot.memory.erase import LAZY_SCRUB, scrub_disk
from greenroom.bot.memory.erasures import FORGOTTEN, Erasure
from greenroom.bot.memory.transcript import ERASED
from greenroom.bot.memory.turns import Turn
from greenroom.bot.memory.words import mentions
from greenroom.bot.reply import Found, PersonalData, Request, Services, Wanted
from greenroom.bot.store import Transaction, unpack

# A parked message may have joined its queue since it was read. What an attempt has taken stays for its commit to
# remove, since a replay must find the same entries.
WITHDRAW = """
redis.call('LREM', KEYS[3], 1, ARGV[2])
if redis.call('EXISTS', KEYS[3]) == 0 then redis.call('SREM', KEYS[4], KEYS[3]) end
local place = redis.call('LPOS', KEYS[1], ARGV[1])
local taken = tonumber(redis.call('HGET', KEYS[2], 'taken') or 0)
if place and place >= taken then redis.call('LREM', KEYS[1], 1, ARGV[1]) end
"""


@dataclass(frozen=True)
class Entry:
    queue: str
    raw: bytes
    parked_in: bytes = b""
    parked_as: bytes = b""

    @property
    def message(self) -> Message:
        return unpack(Message, self.raw)

    def withdraw(self, tx: Transaction) -> None:
        keys = ENTRIES(self.queue), WORK(self.queue), self.parked_in or ENTRIES("none"), PARKED
        tx.eval(WITHDRAW, 4, *keys, self.raw, self.parked_as)


class Waiting(PersonalData[Entry]):
    first = True

    async def find(self, services: Services, wanted: Wanted) -> list[Found[Entry]]:
        if wanted.erasing is not None and not wanted.words:
            for account in wanted.accounts:
                await services.redis.set(FORGOTTEN(account), wanted.asked_at, ex=FORGOTTEN.seconds)
        found = []
        for entry in await _entries(services):
            message = entry.message
            turn = as_turn(message)
            earlier = message.id != wanted.asked_in and (message.at <= wanted.asked_at or message.kind == "cue")
            if message.author.id not in wanted.accounts or message.kind in ("delete", "delete_chat") or not earlier:
                continue
            if not wanted.words:
                found.append(Found(entry))
            elif wanted.admits(turn) and mentions(turn.whole_text, wanted.words):
                found.append(Found(entry, ("message", "messages"), turn.line, turn.at))
        return found

    async def erase(self, services: Services, tx: Transaction, items: Sequence[Entry]) -> None:
        await stop_storing(services, [as_turn(entry.message) for entry in items])
        for entry in items:
            entry.withdraw(tx)
            if (edit := entry.message).kind == "edit":  # the words that it took back must still go
                services.inbox.put(tx, Message(edit.id, edit.chat, edit.author, kind="delete", route=edit.route))

    async def follow(self, request: Request, text: str) -> None:
        services, changed = request.services, request.message
        if changed.kind == "delete":
            request.tx.sadd(ERASED(changed.chat.id), changed.id)
        for entry in await _entries(services, changed.chat.id):
            waiting = entry.message
            if waiting.kind != "say" or changed.id not in as_turn(waiting).messages or is_only_speech(changed):
                continue
            entry.withdraw(request.tx)
            scrub_disk(request.tx, LAZY_SCRUB)
            if text:
                new = as_turn(waiting).edited(changed.id, changed.text, changed.parts)
                services.inbox.put(request.tx, replace(waiting, text=new.text, parts=new.parts, pieces=new.pieces))

    async def chat_gone(self, services: Services, tx: Transaction, chat: Chat) -> None:
        await erasures.announce(services.redis, tx, Erasure(chats=(chat.id,)))
        for entry in await _entries(services, chat.id):
            entry.withdraw(tx)


async def stop_storing(services: Services, turns: Iterable[Turn]) -> None:
    """At once, not in the erasure's transaction: a request that holds these messages may commit before that does."""
    marks = services.redis.pipeline()
    for turn in turns:
        marks.sadd(ERASED(turn.chat), *turn.messages)
    await marks.execute()


def as_turn(message: Message) -> Turn:
    """Enough of a turn to match and to edit."""
    chat, author, ids = message.chat, message.author, (message.id, *(piece for piece, _ in message.pieces))
    turn = Turn(0, chat.id, chat.private, author.id, author.name, message.text, message.at, ())
    return replace(turn, messages=ids, parts=message.parts, pieces=message.pieces)


def is_only_speech(edit: Message) -> bool:
    """Such an edit has no text because its message never had any."""
    return edit.kind == "edit" and not edit.text and any(file.kind == "audio" for file in edit.attachments)


async def _entries(services: Services, chat: str = "") -> list[Entry]:
    """In one chat, or in all. Parked ones are read first, since they move to the queues."""
    redis, found = services.redis, []
    for parked in await redis.smembers(PARKED):
        for item in await redis.lrange(parked, 0, -1):
            queue, _, raw = orjson.loads(item)
            found.append(Entry(queue, raw.encode(), parked, item))
    for queue in await services.inbox.waiting():
        if chat in ("", queue.partition(" ")[2]):
            found += [Entry(queue, raw) for raw in await redis.lrange(ENTRIES(queue), 0, -1)]
    return [entry for entry in found if chat in ("", entry.queue.partition(" ")[2])]
