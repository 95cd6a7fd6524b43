"""Telling a message that brings the process down from one that was merely in flight when it was killed."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from redis.exceptions import RedisError

from greenroom.bot.app.intake import open_request, withdrawn
from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Notice, Platform
from greenroom.bot.chats.inbox import QueueFront
from greenroom.bot.reply import Services
from greenroom.bot.reply.reading import read_message
from greenroom.bot.reply.respond import person_turn
from greenroom.bot.reply.screen import OVER
from greenroom.bot.reply.services import before_model_call
from greenroom.bot.store import Transaction

log = logging.getLogger(__name__)

MOST_FAULTS = 3
MOST_ATTEMPTS = 8  # with fewer, a run of kills from outside now and then lands in one message's trials
MOST_STARTS = 30  # for a message that does its harm only after it has been cleared
TRIAL_SECONDS = 0.5
GAVE_UP = translatable("Sorry, I tried several times to answer that and failed each time, so I have set it aside.")


def is_hopeless(front: QueueFront) -> bool:
    crashes = front.count("attempts") >= MOST_ATTEMPTS or front.count("starts") >= MOST_STARTS
    return crashes or front.count("faults") >= MOST_FAULTS


@asynccontextmanager
async def on_trial(services: Services, front: QueueFront, one_at_a_time: asyncio.Lock) -> AsyncIterator[None]:
    """A message that was under way at a crash is cleared once it reaches the model, or has run for a moment.

    Until then no other such message runs, so that none is blamed for another's crash.
    """
    if not front.count("attempts"):
        yield
        return
    await services.models.server()  # a kill during the start is nobody's fault
    await one_at_a_time.acquire()
    releases: list[Callable[[], None]] = [one_at_a_time.release]

    async def clear(after: float = 0) -> None:
        await asyncio.sleep(after)
        if releases:
            releases.pop()()
            with suppress(RedisError, OSError):
                await front.add(attempts=-MOST_ATTEMPTS)

    timer, token = asyncio.create_task(clear(TRIAL_SECONDS)), before_model_call.set(clear)
    try:
        yield
    finally:
        before_model_call.reset(token)
        timer.cancel()
        if releases:
            releases.pop()()


async def set_aside(services: Services, platform: Platform, front: QueueFront) -> None:
    """Say so in place of whatever was half written, and keep the words in the history."""
    message, tx = front.messages[: front.taken or 1][-1], services.redis.pipeline()
    log.error("A message in %s failed %d times, and is dropped", message.chat.id, front.count("starts"))
    await front.add(farewells=1)
    out = platform.outbox(message)
    try:
        if front.count("farewells") <= MOST_FAULTS:
            apologising = message.kind in ("say", "cue")
            for name in {name for name in front.posts if not name.startswith(OVER)} - ({"1"} if apologising else set()):
                await out.post(front.journal(name)).discard()
            if apologising:
                await out.post(front.journal("1")).finish("", Notice(tr(GAVE_UP)))
        if front.count("farewells") < MOST_FAULTS:  # or else even reading it does harm
            tx = await _keep_words(services, platform, front)
    except RedisError:
        raise
    except Exception as error:
        log.error("It could not be set aside properly either (%s)", type(error).__name__)
    await front.commit(tx)
    await out.close()


async def _keep_words(services: Services, platform: Platform, front: QueueFront) -> Transaction:
    request = await open_request(services, platform, front, {})
    for message in front.messages[: front.taken or 1]:
        intent = await read_message(services, message, request.roster, request.state)
        if message.kind == "say" and intent.speakers and not intent.command and not withdrawn(front, message):
            turn = person_turn(message, intent, intent.text)
            if turn.whole_text and not await services.transcript.was_erased(turn.chat, message.id):
                request.effects.store([replace(turn, id=(await request.effects.reserve(1))[0])])
    await request.screen.out.close()
    return request.tx
