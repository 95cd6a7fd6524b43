"""Letting a persona write first."""

import logging
from dataclasses import replace
from datetime import datetime
from time import time

from greenroom.bot.base.cities import NoSuchPlace
from greenroom.bot.base.language import day_and_time, tr, translatable
from greenroom.bot.base.messages import Button, Message, Notice, Source, UserError
from greenroom.bot.chats.state import LAST_SEEN
from greenroom.bot.features.reminders import checkins
from greenroom.bot.features.reminders.checkins import MOST_UNANSWERED, Plan, Sent
from greenroom.bot.features.reminders.schedule import HOW, clock, names_times, parse
from greenroom.bot.features.reminders.waking import wake_by
from greenroom.bot.features.reminders.whereabouts import MOST_WORDS, ask_where, move_to, take_zone, zone_is_known
from greenroom.bot.reply import Ask, Request, Result, command, reads_when_bare
from greenroom.bot.reply.respond import respond
from greenroom.bot.store import pack

log = logging.getLogger(__name__)

DIRECTION = (
    "You are writing first: this person asked you to check in now and then. Send one short, natural message in "
    "their language. If they told you of a plan, a worry or something coming up, ask about that. Invent nothing."
)
EARLIER_CONVERSATIONS, EARLIER_TURNS = 5, 8
AGAIN = " They did not answer your last message, so do not repeat it, and put no pressure on them."
LAST = translatable("If I hear nothing back, this is the last check-in. /checkin on starts them again.")


async def _choices(_: Request) -> list[str]:
    return ["daily 9:00", "weekdays 18:00", "every 6 hours", "quiet 22:00-8:00", "off"]


@command("Running it", only_in="private", lane=reads_when_bare, example="daily 9:00", suggest=_choices)
async def checkin(request: Request, when: str = "") -> Notice:
    """Let the current persona write to you first, on a schedule.

    Only in a private chat. For example `daily 9:00`, `weekdays 6pm Seoul`, `every 6 hours`, `quiet 23:00-7:00`
    or `off`. Check-ins stop after two go unanswered.
    """
    if not request.chat.private:
        raise UserError(tr("Check-ins are personal. Send me /checkin in a private chat."))
    plan, sent = await checkins.load(request.services.redis, request.chat.id)
    if when.lower() in ("off", "stop", "cancel", "no", "never"):
        checkins.cancel(request.tx, request.chat.id)
        return Notice(tr("Check-ins are off."))
    if when.lower() in ("", "status"):
        return (
            _describe(request, plan) if plan and not sent.stopped else Notice(tr("Check-ins are off.") + " " + tr(HOW))
        )
    words = await take_zone(request, when)
    adjusting = not names_times(words)
    if not plan and adjusting:
        raise UserError(tr("Say when, too, as in /checkin daily 9:00 {when}.", when=when))
    ask = not zone_is_known(request) and (not plan or sent.asked_where)
    schedule = parse("" if words.lower() == "on" else words, plan.schedule if plan else None)
    message, now = request.message, time()
    origin = Message(message.id, message.chat, message.author, route=message.route)
    persona = plan.persona if plan and adjusting else request.persona.id
    plan = Plan(origin, persona, schedule, request.setup.zone.key, schedule.first_after(now, request.setup.zone))
    checkins.store(request.tx, plan)
    if ask:
        request.tx.set(checkins.SENT(request.chat.id), pack(Sent(stopped=True, asked_where=True)))
        return ask_where(request)
    request.tx.delete(checkins.SENT(request.chat.id))
    wake_by(request.tx, request.chat.id, plan.due, now)
    return _describe(request, plan)


async def take_place(request: Request, text: str) -> Result:
    """The message after the question of where they are is its answer, if it names a place. Else it is plain talk."""
    if not request.state.asked_where:
        return None
    request.effects.change(asked_where=False)
    _, sent = await checkins.load(request.services.redis, request.chat.id)
    if not sent.asked_where or len(text.split()) > MOST_WORDS:
        return None
    try:
        await move_to(request, text, "on")
    except NoSuchPlace:
        return None
    return await checkin.run(request, "on")


def _describe(request: Request, plan: Plan) -> Notice:
    name = next((persona.name for persona in request.roster if persona.id == plan.persona), tr("A persona"))
    start, end = plan.schedule.quiet_hours
    quiet = (
        tr("Quiet hours are {start} to {end}.", start=clock(start), end=clock(end))
        if start != end
        else tr("There are no quiet hours.")
    )
    due = datetime.fromtimestamp(plan.due_in(request.setup.zone, time()), request.setup.zone)
    return Notice(
        " ".join(
            [
                tr(
                    "{name} will check in {schedule}, next on {due} ({zone}; /settings changes the time zone).",
                    name=name,
                    schedule=plan.schedule,
                    due=day_and_time(due, year=False),
                    zone=request.setup.zone,
                ),
                quiet,
                tr("They stop after two go unanswered."),
            ]
        ),
        buttons=[Button(tr("Turn off"), "/checkin off")],
    )


@command(None, name="checkin-due")
async def checkin_due(request: Request) -> None:
    """The cue may have waited through downtime, so everything is judged again here."""
    services, chat, now = request.services, request.chat.id, time()
    plan, sent = await checkins.load(services.redis, chat)
    if not plan or sent.stopped:
        return
    persona = next((one for one in request.roster if one.id == plan.persona), None)
    if not persona:
        checkins.cancel(request.tx, chat)
        return
    overtaken = str(plan.due) != request.message.fields["next"]
    if overtaken or plan.schedule.is_quiet(now, request.setup.zone):
        return
    if await services.access.standing(request.author.id, request.chat.space) == "stranger":
        return
    last_heard = await services.redis.hget(LAST_SEEN, chat) or b""
    unanswered = sent.unanswered if last_heard.decode() == sent.after else 0
    if unanswered >= MOST_UNANSWERED:
        request.tx.set(checkins.SENT(chat), pack(replace(sent, stopped=True)))
        return
    request.intent = replace(request.intent, persona=persona, cast=[persona], speakers=[persona])
    last = Notice(tr(LAST)) if unanswered + 1 == MOST_UNANSWERED else None
    direction = DIRECTION + AGAIN * bool(unanswered)
    try:
        await respond(request, Ask("", await _said_before(request), direction, conclude=lambda words, _: (words, last)))
    except UserError as error:  # nobody is waiting, so a spent budget or a failed model is not worth a message
        log.info("A check-in in %s was skipped (%s)", chat, type(error).__name__)
        return
    request.tx.set(checkins.SENT(chat), pack(Sent(last_heard.decode(), unanswered + 1)))


async def _said_before(request: Request) -> list[Source]:
    """After /new there is nothing to go on, nor to search by, so the person's last words are brought along."""
    transcript, audience, current = request.services.transcript, request.audience, request.state.conversation
    recent = await transcript.latest(audience, current, EARLIER_TURNS)
    if not request.state.recall or any(turn.role == "person" for turn in recent):
        return []
    for conversation in reversed((await transcript.loadable(request.chat.id))[-EARLIER_CONVERSATIONS:]):
        turns = await transcript.latest(audience, conversation.number, 2 * EARLIER_TURNS)
        if conversation.number != current and (said := [turn for turn in turns if turn.role == "person"]):
            days = {turn.id: datetime.fromtimestamp(turn.at, request.setup.zone) for turn in said}
            return [Source(f"Said on {days[turn.id]:%A %Y-%m-%d}", turn.line, turn=turn.id) for turn in said]
    return []
