"""The scheduler: one timer for each chat, which cues its reminders and its check-in when they are due."""

from dataclasses import replace
from math import ceil
from time import time
from zoneinfo import ZoneInfo

from greenroom.bot.base.text import time_zone
from greenroom.bot.chats.inbox import Inbox, cue_from
from greenroom.bot.features.reminders import checkins, record
from greenroom.bot.features.reminders.checkins import Plan
from greenroom.bot.features.reminders.record import Reminder
from greenroom.bot.reply import Services
from greenroom.bot.store import Store, Transaction, atomically, defer, job, pack

LOOK_SECONDS = 3600  # the timer looks at least this often, since the operator's time zone may change


def wake_by(tx: Transaction, chat: str, due: float, now: float) -> None:
    moment = min(ceil(due), (now // LOOK_SECONDS + 1) * LOOK_SECONDS)
    defer(tx, wake.name, chat, int(moment), delay=moment - now)


def look_again(tx: Transaction, chat: str) -> None:
    wake_by(tx, chat, now := time(), now)


@job("check_in")
async def wake(services: Services, chat: str, _moment: int = 0) -> None:
    """A cue is queued in the transaction that moves its time on, so however often this runs there is one."""
    zone = time_zone(chosen := (await services.chats.state(chat)).timezone or services.settings.timezone)

    async def advance(redis: Store, tx: Transaction) -> None:
        (plan, sent), reminders, now = await checkins.load(redis, chat), await record.in_chat(redis, chat), time()
        times = [_advance_reminder(services.inbox, tx, one, now, zone) for one in reminders]
        if plan and not sent.stopped:
            times.append(_advance_plan(services.inbox, tx, plan, now, zone))
        if plan and sent.asked_where and chosen:
            tx.set(checkins.SENT(chat), pack(replace(sent, asked_where=False)))
            services.inbox.put(tx, cue_from(plan.origin, "/checkin on"))
        if due := min(filter(None, times), default=0):
            wake_by(tx, chat, due, now)

    await atomically(services.redis, [checkins.PLAN(chat), checkins.SENT(chat), record.REMINDERS(chat)], advance)


def _advance_reminder(inbox: Inbox, tx: Transaction, stored: Reminder, now: float, zone: ZoneInfo) -> float:
    """Return when it is next due. However many times passed in downtime, it is cued once."""
    reminder = stored.in_zone(zone, now)
    if 0 < (due := reminder.timing.due) <= now:
        timing = replace(reminder.timing, due=reminder.timing.following(now))
        reminder = replace(reminder, timing=timing, cued=due).in_zone(zone, now)
        fields = {"number": str(reminder.number), "due": str(due), "notify": "yes"}  # in a group, the adapters do
        inbox.put(tx, cue_from(reminder.origin, "/reminder-due", fields))
    if reminder != stored:
        record.store(tx, reminder)
    return reminder.timing.due


def _advance_plan(inbox: Inbox, tx: Transaction, plan: Plan, now: float, zone: ZoneInfo) -> float:
    send, due = _decide(plan, now, zone)
    checkins.store(tx, replace(plan, zone=zone.key, due=due))
    if send:
        inbox.put(tx, cue_from(plan.origin, "/checkin-due", {"next": str(due)}))
    return due


def _decide(plan: Plan, now: float, zone: ZoneInfo) -> tuple[bool, float]:
    """Whether to write now, and when to write next. Downtime leads to one late check-in at most."""
    schedule, due = plan.schedule, plan.due_in(zone, now)
    if now < due:
        return False, due
    if schedule.every_minutes:
        awake = schedule.awake_from(now, zone)
        return (True, schedule.following(now, zone)) if awake == now else (False, awake)
    upcoming = schedule.first_after(now, zone)
    if schedule.is_quiet(now, zone) or upcoming - now < min(now - due, 6 * 3600):
        return False, upcoming
    return True, schedule.following(now, zone)
