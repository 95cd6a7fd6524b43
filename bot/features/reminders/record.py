"""Reminders as they are stored."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from zoneinfo import ZoneInfo

from greenroom.bot.base.messages import Message, UserError
from greenroom.bot.features.reminders.timing import Timing, read
from greenroom.bot.memory.turns import Turn
from greenroom.bot.store import Key, Store, Transaction, pack, unpack

REMINDERS = Key("chat:{chat}:reminders", holds_words=True)  # by number
LAST_NUMBER = Key("chat:{chat}:reminders:last")
CHATS_WITH = Key("reminders:{account}")  # a set of the chats where they have set any
LONGEST_TEXT = 1500


@dataclass(frozen=True)
class Reminder:
    number: int
    origin: Message = field(hash=False)  # the request, without its words: who asked and when, and the way there
    persona: str
    witnesses: tuple[str, ...]
    text: str
    when: str  # the words for its time
    timing: Timing  # `due` is 0 once its last cue is queued
    zone_assumed: bool = False
    cued: float = 0  # the due time of its latest cue

    @property
    def turn(self) -> Turn:
        """Enough of a turn to ask an audience about."""
        chat, author = self.origin.chat, self.origin.author
        return Turn(0, chat.id, chat.private, author.id, author.name, self.text, self.origin.at, self.witnesses)

    def in_zone(self, zone: ZoneInfo, now: float) -> "Reminder":
        """It follows the chat into a new zone if it repeats, or if the old one was only assumed."""
        timing = self.timing
        if timing.own_zone or timing.zone == zone.key or timing.due <= now:
            return self
        timing = timing.moved_to(zone, now)
        if self.zone_assumed and not timing.repeats:
            with suppress(UserError):  # the words make no sense there, so the time on the receipt stands
                timing = read(self.when, self.origin.at, zone)
        return replace(self, timing=timing, zone_assumed=False)


async def in_chat(redis: Store, chat: str) -> list[Reminder]:
    stored = [unpack(Reminder, raw) for raw in await redis.hvals(REMINDERS(chat))]
    return sorted(stored, key=lambda one: (one.timing.due, one.number))


async def load(redis: Store, chat: str, number: int) -> Reminder | None:
    raw = await redis.hget(REMINDERS(chat), number)
    return unpack(Reminder, raw) if raw else None


def store(tx: Transaction, reminder: Reminder) -> None:
    tx.hset(REMINDERS(reminder.origin.chat.id), reminder.number, pack(reminder))


def remove(tx: Transaction, reminder: Reminder) -> None:
    tx.hdel(REMINDERS(reminder.origin.chat.id), reminder.number)
