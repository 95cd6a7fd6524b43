"""A person's standing request to be written to, as it is stored."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from greenroom.bot.base.messages import Message
from greenroom.bot.features.reminders.schedule import Schedule
from greenroom.bot.store import Key, Store, Transaction, pack, unpack

PLAN = Key("chat:{chat}:checkin", holds_words=True)  # with the person's name
SENT = Key("chat:{chat}:checkin:sent")
MOST_UNANSWERED = 2


@dataclass(frozen=True)
class Plan:
    origin: Message  # the request, without its words: who to write to, and the way there
    persona: str
    schedule: Schedule
    zone: str  # the one that `due` was worked out in
    due: float

    def due_in(self, zone: ZoneInfo, now: float) -> float:
        """Times of day follow the person into a new zone."""
        if zone.key == self.zone or not self.schedule.times:
            return self.due
        return self.schedule.first_after(max(now, self.due - 86400), zone)


@dataclass(frozen=True)
class Sent:
    after: str = ""  # the id of the person's last message before the last check-in
    unanswered: int = 0  # in a row, counting that one
    stopped: bool = False  # the plan stays only so that `/checkin on` can bring it back
    asked_where: bool = False  # it is stopped until the chat has a time zone


async def load(redis: Store, chat: str) -> tuple[Plan | None, Sent]:
    plan, sent = await redis.mget([PLAN(chat), SENT(chat)])
    return unpack(Plan, plan) if plan else None, unpack(Sent, sent) if sent else Sent()


def store(tx: Transaction, plan: Plan) -> None:
    tx.set(PLAN(plan.origin.chat.id), pack(plan))


def cancel(tx: Transaction, chat: str) -> None:
    tx.delete(PLAN(chat), SENT(chat))
