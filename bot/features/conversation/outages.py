"""Questions that the model failed on. They wait, and are answered when it is back."""

import asyncio
from dataclasses import replace
from time import time

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Button, Notice
from greenroom.bot.chats.inbox import cue_from
from greenroom.bot.chats.usage import Payer
from greenroom.bot.features.conversation.exchanges import exchange_of
from greenroom.bot.features.conversation.retrying import answer_owed, can_run_again
from greenroom.bot.models.quirks import ModelError
from greenroom.bot.reply import Request, Result, Services, all_commands, command
from greenroom.bot.reply.commands import Unanswered
from greenroom.bot.store import DAY, defer, job

LOOK_SECONDS = 8
PROBE_SECONDS = 20
MOST_WAIT = DAY
MOST_TRIES = 5  # a model may be back for others, and still fail on this one prompt


def _waiting_for(model: str) -> str:
    return f"model {model}"


async def wait_for_model(request: Request, error: Unanswered) -> Notice | None:
    """Each person is told once, however many of their messages wait."""
    message, ids = request.message, [turn.id for turn in error.asked]
    retry = [Button(tr("Retry"), f"/retry {' '.join(f'#{id}' for id in [*ids, *(t.id for t in request.replacing)])}")]
    tries, asked_by = int(message.fields.get("tries", 0)), all_commands().get(error.asked[-1].command)
    resumable = not request.replacing and (not asked_by or can_run_again(asked_by))
    if not (error.cause.passing and resumable and tries < MOST_TRIES and time() - error.asked[-1].at < MOST_WAIT):
        return Notice(f"{error} " + tr("Send /retry to try again."), buttons=retry)
    waiting = await request.services.inbox.parked(_waiting_for(error.model))
    told = any((one.chat.id, one.author.id) == (message.chat.id, message.author.id) for one in waiting)
    # The cue holds no words: they are read from the transcript again, as they are by then.
    cue = cue_from(
        message, "/answer-again", message.fields | {"asked": " ".join(map(str, ids)), "tries": str(tries + 1)}
    )
    quoted = message.reply_to and replace(message.reply_to, text="", selection="", parts=())
    request.effects.park(replace(cue, reply_to=quoted, at=error.asked[-1].at), _waiting_for(error.model))
    defer(request.tx, "probe_model", error.model, delay=LOOK_SECONDS)
    if tries or (told and not (request.intent.command and request.intent.command.name == "retry")):
        return None
    return Notice(f"{error} " + tr("I will answer as soon as it is back, or you can send /retry."), buttons=retry)


@job("probe_model", "model")
async def probe_model(services: Services, model: str) -> None:
    """One short call stands in for all who wait."""
    if not (oldest := await services.inbox.first_parked(_waiting_for(model))):
        return
    tx = services.redis.pipeline()
    if time() - oldest.at < MOST_WAIT and await _is_down(services, model):
        defer(tx, "probe_model", model, delay=LOOK_SECONDS)
    else:
        services.inbox.release(tx, _waiting_for(model), for_good=False)
    await tx.execute()


async def _is_down(services: Services, model: str) -> bool:
    try:
        async with asyncio.timeout(PROBE_SECONDS * (10 if services.settings.local_model else 1)):
            await services.complete(Payer(), model, [{"role": "user", "content": "Say OK."}], {}, on_text=bool)
    except TimeoutError:
        return True
    except ModelError as error:
        return error.passing  # any other fault is for people to hear of
    return False


@command(None, name="answer-again")
async def answer_now(request: Request) -> Result:
    exchange = await exchange_of(request, list(map(int, request.message.fields["asked"].split())))
    if not (exchange and exchange.owed):
        return None
    if await request.services.access.standing(request.author.id, request.chat.space) == "stranger":
        return None
    return await answer_owed(request, exchange)
