"""Joining a group's talk now and then, under `/settings answer sometimes`. Code decides when, and how often."""

from dataclasses import replace
from random import Random

from greenroom.bot.chats.usage import OverBudget
from greenroom.bot.reply import Ask, Request
from greenroom.bot.store import HOUR, Key

CHIMES = Key("chimes:{space}", seconds=HOUR)  # `chat message`, by the time of the line that was answered
FEWEST_LINES, MOST_LINES = 4, 12
MOST_IN_CHAT, MOST_IN_SPACE = 12, 40  # an hour
BUDGET_SHARE = 0.5  # the rest is kept for replies that people ask for
DIRECTION = "Nobody has addressed you. Join in the talk with one short remark, as someone who has been listening."


async def chime_in(request: Request) -> Ask | None:
    """Count a line that addresses nobody. If it is to be answered, choose the speaker and return what to ask.

    The draw is seeded by the message, and the count commits with it, so a replay decides the same.
    """
    if not _is_open_to_a_remark(request):
        return None
    message, lines = request.message, request.state.unanswered + 1
    draw = Random(name := f"{request.chat.id} {message.id}")
    due = lines >= max(FEWEST_LINES, draw.randint(min(lines, MOST_LINES), MOST_LINES))
    request.effects.change(unanswered=0 if due else lines)
    if not (due and (request.screen.front.posts or await _has_room(request))):
        return None
    chimes = CHIMES(request.chat.space)
    request.tx.zremrangebyscore(chimes, 0, message.at - HOUR).zadd(chimes, {name: message.at}).expire(chimes, HOUR)
    request.effects.keep()  # a reply that fails counts too
    speaker = draw.choice(request.cast)
    request.intent = replace(request.intent, persona=speaker, speakers=[speaker], unasked=True)
    return Ask(request.intent.text, instruction=DIRECTION)


def _is_open_to_a_remark(request: Request) -> bool:
    message, intent = request.message, request.intent
    plain = intent.text and not (intent.unknown or message.attachments or message.reply_to)
    return bool(request.state.answer == "sometimes" and message.kind == "say" and plain and request.cast)


async def _has_room(request: Request) -> bool:
    recent = await request.services.redis.zrangebyscore(CHIMES(request.chat.space), request.message.at - HOUR, "+inf")
    here = sum(name.startswith(f"{request.chat.id} ".encode()) for name in recent)
    if here >= MOST_IN_CHAT or len(recent) >= MOST_IN_SPACE:
        return False
    try:
        await request.services.usage.check(request.payer, BUDGET_SHARE)
    except OverBudget:
        return False
    return True
