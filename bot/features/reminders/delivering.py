"""Saying a reminder that is due."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from time import time

from redis.exceptions import RedisError

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Button, Notice, Source, Undeliverable, UserError
from greenroom.bot.features.reminders import record
from greenroom.bot.features.reminders.record import Reminder
from greenroom.bot.features.reminders.reminding import local_time
from greenroom.bot.reply import Ask, Request, command
from greenroom.bot.reply.respond import respond

log = logging.getLogger(__name__)

DIRECTION = (
    "The last message is a reminder that this person set earlier, and it is due now. Remind them of it in one or two "
    "sentences, in its language. Do not carry it out yourself, and invent nothing."
)
MODEL_SECONDS, LOCAL_MODEL_SECONDS = 20, 90
LATE_SECONDS = 300


@command(None, name="reminder-due", despite_mute=True)
async def reminder_due(request: Request) -> None:
    """The cue holds no words, so a reminder that was cancelled or erased while it waited is not said."""
    services, fields = request.services, request.message.fields
    with request.stopper.put_off():  # a /stop meant for something else must not lose it
        reminder = await record.load(services.redis, request.chat.id, int(fields["number"]))
        if not reminder or str(reminder.cued) != fields["due"]:  # a later cue of the same reminder waits behind
            return
        allowed = await services.access.standing(request.author.id, request.chat.space) != "stranger"
        if allowed and not await request.is_shut_out() and not await _said_by_persona(request, reminder):
            await request.screen.notify(_notice(request, reminder))
        if not (allowed and reminder.timing.due):
            record.remove(request.tx, reminder)
        request.effects.keep()


def _notice(request: Request, reminder: Reminder) -> Notice:
    about = {"name": request.author.name, "text": reminder.text}
    text = "⏰ " + tr("Reminder: {text}" if request.chat.private else "Reminder for {name}: {text}", **about)
    if time() - reminder.cued > LATE_SECONDS:
        text += "\n" + tr("This is late: it was due on {when}.", when=local_time(reminder.cued, reminder.timing.zone))
    stop = [Button(tr("Stop repeating"), f"/reminders cancel {reminder.number}")]
    return Notice(text, buttons=stop if reminder.timing.due else [])


async def _said_by_persona(request: Request, reminder: Reminder) -> bool:
    """False, with nothing shown, if the persona has left, the budget is spent, or the model is down or slow."""
    present = request.roster if request.chat.private else request.cast
    if not (persona := next((one for one in present if one.id == reminder.persona), None)):
        return False
    cast = [one for one in present if one.id in reminder.witnesses] if not request.chat.private else [persona]
    request.intent = replace(request.intent, persona=persona, cast=cast, speakers=[persona])
    # For this request only: a preview would be left on screen if the model broke off.
    request.setup.state = request.state.model_copy(update={"streaming": False})
    deadline = asyncio.timeout(LOCAL_MODEL_SECONDS if request.services.settings.local_model else MODEL_SECONDS)

    def conclude(words: str, _: Sequence[Source]) -> tuple[str, Notice]:
        deadline.reschedule(None)  # it bounds the model, and must not break into the sending
        return words, _notice(request, reminder)

    try:
        async with deadline:
            await respond(request, Ask(f"[Reminder, now due] {reminder.text}", (), DIRECTION, conclude=conclude))
    except (UserError, TimeoutError) as error:
        log.info("A reminder in %s goes without the persona's words (%s)", request.chat.id, type(error).__name__)
        return False
    except (RedisError, Undeliverable):
        raise
    except Exception:  # an apology in its place would lose it
        log.exception("A persona could not word a reminder in %s", request.chat.id)
        return False
    return True
