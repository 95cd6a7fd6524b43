"""Setting, listing and cancelling reminders, by command or by tool."""

import re
from dataclasses import replace
from datetime import datetime
from time import time
from typing import Annotated

from greenroom.bot.base.language import day_and_time, tr, translatable
from greenroom.bot.base.messages import Button, Message, Notice, UserError
from greenroom.bot.base.text import shorten, time_zone
from greenroom.bot.features.reminders import record
from greenroom.bot.features.reminders.phrases import HOW, split
from greenroom.bot.features.reminders.record import CHATS_WITH, LAST_NUMBER, LONGEST_TEXT, Reminder
from greenroom.bot.features.reminders.timing import read
from greenroom.bot.features.reminders.waking import wake_by
from greenroom.bot.reply import Request, ToolResult, command, reads_when_bare, tool

MOST_EACH = 100  # for one person in one chat
ASSUMED = translatable(
    "I assumed the time zone {zone}. If that is wrong, send /settings timezone with the right one, such as "
    "Europe/Paris, and this reminder will follow."
)
ASSUMED_IN_GROUP = translatable(
    "I assumed the time zone {zone}. If that is wrong, a moderator can send /settings timezone with the right one, "
    "such as Europe/Paris, and this reminder will follow."
)
NONE = translatable("You have no reminders here.")


@command("Tools", example="tomorrow 9:00: call the dentist")
async def remind(request: Request, when_and_what: str) -> Notice:
    """Have the persona remind you here, once or again and again.

    For example `in 20 minutes: tea`, `friday 6pm: call Mum`, `2027-05-03 09:00: viva` or `every weekday 8:30: pills`.
    """
    return await _set(request, *split(when_and_what), request.message.at)  # it may have waited through downtime


@tool(stores=True, outside=False, does="set reminders", command="/remind")
async def set_reminder(
    request: Request,
    text: Annotated[str, "in their own words"],
    at: Annotated[str, "local ISO 8601 time, or like: in 20 minutes"] = "",
    cron: Annotated[str, "in place of at, to repeat"] = "",
) -> Notice:
    """Remind them of something later."""
    if bool(at) == bool(cron):
        raise UserError("Give either at, for once, or cron, to repeat.")  # for the model
    return await _set(request, at or f"cron {cron}", text, time())


async def _set(request: Request, when: str, text: str, said_at: float) -> Notice:
    redis, message = request.services.redis, request.message
    timing = read(when, said_at, request.setup.zone)
    if not text:
        raise UserError(tr("What should I remind you of?") + " " + tr(HOW))
    if len(text) > LONGEST_TEXT:
        raise UserError(tr("A reminder can be up to {most:,} characters long.", most=LONGEST_TEXT))
    own = await _own(request)
    if same := next((one for one in own if (one.text, one.timing) == (text, timing)), None):  # as after /retry
        return _receipt(request, same)
    if len(own) >= MOST_EACH:
        raise UserError(
            tr("You have {most} reminders here, which is the most. /reminders lists and cancels them.", most=MOST_EACH)
        )
    reminder = Reminder(
        number=await redis.incr(LAST_NUMBER(request.chat.id)),
        origin=Message(message.id, message.chat, message.author, at=said_at, route=message.route),
        persona=request.persona.id,
        witnesses=request.witnesses,
        text=text,
        when=when,
        timing=timing,
        zone_assumed=not (request.state.timezone or timing.own_zone),
    )
    record.store(request.tx, reminder)
    request.tx.sadd(CHATS_WITH(request.author.id), request.chat.id)
    wake_by(request.tx, request.chat.id, timing.due, time())
    return _receipt(request, reminder)


def _receipt(request: Request, reminder: Reminder) -> Notice:
    lines = [
        "⏰ "
        + tr(
            "Reminder {number} is set for {when}: {text}",
            number=reminder.number,
            when=_when(reminder),
            text=reminder.text,
        )
    ]
    if reminder.zone_assumed:
        lines.append(tr(ASSUMED if request.chat.private else ASSUMED_IN_GROUP, zone=time_zone(reminder.timing.zone)))
    return Notice("\n".join(lines), buttons=[Button(tr("Cancel it"), f"/reminders cancel {reminder.number}")])


def local_time(moment: float, zone: str) -> str:
    return f"{day_and_time(datetime.fromtimestamp(moment, time_zone(zone)))} ({time_zone(zone)})"


def _when(reminder: Reminder) -> str:
    timing = reminder.timing
    first = local_time(timing.due or reminder.cued, timing.zone)
    return tr("{first}, and {repeats}", first=first, repeats=timing.repeats) if timing.repeats else first


@command("Tools", menu="help", lane=reads_when_bare, example="cancel 2")
async def reminders(request: Request, action: str = "") -> Notice:
    """List your reminders in this chat; `cancel N` cancels one.

    A moderator sees everyone's, and can cancel them.
    """
    if found := re.fullmatch(r"(?i)(?:cancel|delete|remove) +#?(\d{1,9})\.?", action):
        return await _cancel(request, int(found[1]))
    if action.lower() not in ("", "list"):
        raise UserError(tr("Write it as /reminders, or /reminders cancel 2 with the reminder's number."))
    everyone = await record.in_chat(request.services.redis, request.chat.id)
    return _listing(request, everyone if await request.is_moderator() else await _own(request))


@tool(outside=False)
async def list_reminders(request: Request) -> ToolResult:
    """List their reminders, with numbers."""
    own = await _own(request)
    heard = [one if request.persona.id in one.witnesses else replace(one, text="(told to another)") for one in own]
    return ToolResult("\n".join(_line(request, one) for one in heard) or tr(NONE), receipt=_listing(request, own))


@tool(stores=True, outside=False, does="cancel reminders", command="/reminders")
async def cancel_reminder(request: Request, number: int) -> ToolResult:
    """Cancel a reminder by its number."""
    return ToolResult(f"Reminder {number} is cancelled.", receipt=await _cancel(request, number))


async def _own(request: Request) -> list[Reminder]:
    everyone = await record.in_chat(request.services.redis, request.chat.id)
    return [one for one in everyone if one.origin.author.id == request.author.id]


def _listing(request: Request, found: list[Reminder]) -> Notice:
    if not found:
        return Notice(tr(NONE) + " " + tr(HOW))
    return Notice("\n".join([*(_line(request, one) for one in found), tr("To cancel one: /reminders cancel NUMBER")]))


def _line(request: Request, reminder: Reminder) -> str:
    author, when = reminder.origin.author, _when(reminder.in_zone(request.setup.zone, time()))
    if author.id != request.author.id:
        when = tr("{when}, for {name}", when=when, name=author.name)
    return f"#{reminder.number} {when}: {shorten(reminder.text, 100)}"


async def _cancel(request: Request, number: int) -> Notice:
    if not (reminder := await record.load(request.services.redis, request.chat.id, number)):
        raise UserError(tr("There is no reminder {number} here. /reminders lists them.", number=number))
    if not request.is_own(reminder.origin.author.id):
        await request.require_moderator("cancel someone else's reminder")
    record.remove(request.tx, reminder)
    return Notice(tr("Reminder {number} is cancelled: {text}", number=number, text=shorten(reminder.text, 100)))
