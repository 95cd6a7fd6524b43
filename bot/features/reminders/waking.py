"""Waking a persona when a check-in is due."""

from dataclasses import replace
from time import time
from zoneinfo import ZoneInfo

from greenroom.bot.base.text import time_zone
from greenroom.bot.chats.inbox import cue_from
from greenroom.bot.features.reminders import checkins
from greenroom.bot.features.reminders.checkins import Plan
from greenroom.bot.reply import Services
from greenroom.bot.store import Store, Transaction, atomically, job


@job("check_in")
async def check_in(services: Services, chat: str, _wake: int = 0) -> None:
    """The cue is queued in the transaction that moves the plan on, so however often this runs there is one."""
    zone = time_zone((await services.chats.state(chat)).timezone or services.settings.timezone)

    async def advance(redis: Store, tx: Transaction) -> None:
        (plan, sent), now = await checkins.load(redis, chat), time()
        if not plan or sent.stopped:
            return
        send, due = _decide(plan, now, zone)
        checkins.store(tx, replace(plan, zone=zone.key, due=due), now)
        if send:
            services.inbox.put(tx, cue_from(plan.origin, "/checkin-due", {"next": str(due)}))

    await atomically(services.redis, [checkins.PLAN(chat)], advance)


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
