"""Having the model write: another take of a reply, more of it, or the answer that a question never got."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from time import time

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, Source, UserError
from greenroom.bot.features.conversation.exchanges import Exchange, find_exchange, named_turns
from greenroom.bot.features.conversation.swiping import acknowledge, one_reply
from greenroom.bot.memory import takes
from greenroom.bot.memory.takes import Takes
from greenroom.bot.memory.turns import Turn
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply import Ask, Request, Result, all_commands, command
from greenroom.bot.reply.commands import Command
from greenroom.bot.reply.linking import cite
from greenroom.bot.reply.posting import ChangedPost, ContinuedPost
from greenroom.bot.reply.respond import plain_talk, ready_to_write, respond
from greenroom.bot.reply.writing import Reply
from greenroom.bot.store import DAY

LONGEST_DIRECTION, LONGEST_TO_CONTINUE = 1000, 20_000
STEERED = "(Out of character, {name} asks this of your reply. Do not mention it, and keep the chat's language: {words})"
GO_ON = (
    "(Go on with your last message from exactly where it stops, in its language. Write only what comes next, and "
    "repeat none of it.)"
)


@command("Conversation", example="shorter, and funnier", private=True, speaks=True)
async def retry(request: Request, direction: str = "") -> Result:
    """Write another take of the last reply, or of the one that you reply to.

    Any words steer this take only, and are not remembered. Earlier takes are kept for /swipe.
    """
    named, words = named_turns(direction)
    steering = _steering(request, words)
    exchange = await find_exchange(request, "retry", named)
    if not (exchange.meant or exchange.owed):
        raise UserError(tr("It is too late for that: the message has been answered since."))
    typed, pointed = not named, request.message.reply_to
    # The prompt must not quote the old take; and if this waits for a file, it must mean the same reply afterwards.
    ids = " ".join(f"#{turn.id}" for turn in exchange.meant or exchange.asked)
    request.message = replace(request.message, text=f"/retry {ids} {words}".strip(), reply_to=None)
    if not exchange.meant:
        return await answer_owed(request, exchange, steering)
    in_place = not (typed and await _is_at_the_bottom(request, exchange.meant[-1]))
    result = await _write_takes(request, exchange, steering, in_place)
    if pointed and in_place and request.effects.turns:
        await acknowledge(request)
    return result


@command("Conversation", name="continue", menu="help", private=True, speaks=True)
async def continue_(request: Request, direction: str = "") -> Result:
    """Lengthen the last reply, or the one that you reply to.

    Any words steer what is added, and are not remembered.
    """
    named, words = named_turns(direction)
    steering = _steering(request, words)
    exchange, known = await one_reply(request, named)
    reply, pointed = known.reply, request.message.reply_to
    if len(reply.text) > LONGEST_TO_CONTINUE:
        raise UserError(tr("That reply is as long as one can be. Write a message to go on from it."))
    (persona,) = _bring_back(request, exchange, [reply.author])
    await ready_to_write(request)
    request.message = replace(request.message, reply_to=None)
    request.repeating, request.before = [*_leading_to(exchange, reply), replace(reply, cut=False)], reply.id + 1
    ask = replace(
        _as_before(known), direction=f"{GO_ON} {steering}".strip(), conclude=partial(_further_citations, reply)
    )
    post = ContinuedPost(request, persona, known, reply.take, editor=request.author.id * bool(words))
    if (await Reply(ask, [], post).give()).text == reply.text:
        return Notice(tr("{name} had nothing to add.", name=persona.name))
    if pointed:
        await acknowledge(request)
    return None


def can_run_again(command: Command | None) -> bool:
    """A look-up is done again. A scene or a chain would start over, so there only the words are."""
    return bool(command and command.group == "Tools" and command.argument and command.name != "chain")


async def answer_owed(request: Request, exchange: Exchange, direction: str = "") -> Result:
    speakers = _bring_back(request, exchange, exchange.owed)
    if not isinstance(result := await _ask_again(request, exchange.asked, Ask("")), Ask):
        return result
    await respond(request, replace(result, direction=direction), speakers)
    return None


async def _write_takes(request: Request, exchange: Exchange, direction: str, in_place: bool) -> Result:
    personas = {one.id: one for one in _bring_back(request, exchange, [turn.author for turn in exchange.meant])}
    replies = [reply for reply in exchange.meant if reply.author in personas]
    records = [await takes.read(request.services.redis, reply) for reply in replies]
    await ready_to_write(request)
    request.replacing = replies
    if not isinstance(ask := await _ask_again(request, exchange.asked, _as_before(records[0])), Ask):
        return ask
    if not (ask.instruction or records[0].reply.sourced):
        ask = replace(ask, instruction=records[0].instruction)
    request.repeating = _leading_to(exchange, replies[0])
    editor = request.author.id * bool(direction)
    for place, known in enumerate(records):
        request.replacing, request.before = replies[place:], known.reply.id
        number = max(known.by_number) + 1
        post = ChangedPost(request, personas[known.reply.author], known, number, in_place=in_place, editor=editor)
        await Reply(replace(ask, direction=direction), exchange.asked, post).give()
    return None


def _steering(request: Request, words: str) -> str:
    """On one line, so that no part of it can pass for someone else's."""
    if len(words) > LONGEST_DIRECTION:
        raise UserError(tr("A direction can be up to {most:,} characters long.", most=LONGEST_DIRECTION))
    return words and " ".join(STEERED.format(name=request.author.name, words=words).split())


def _bring_back(request: Request, exchange: Exchange, wanted: Sequence[str]) -> list[Persona]:
    """Those of the wanted personas that are still here. The request becomes theirs."""
    heard = (exchange.replies or exchange.asked)[-1].witnesses
    cast = [one for one in request.roster if one.id in heard] if request.chat.private else request.cast
    speakers = [persona for id in dict.fromkeys(wanted) for persona in cast if persona.id == id]
    if not speakers:
        raise UserError(tr("The persona that was asked is no longer here."))
    request.intent = replace(request.intent, persona=speakers[0], cast=cast)
    return speakers


async def _ask_again(request: Request, asked: Sequence[Turn], otherwise: Ask) -> Result:
    request.repeating = asked
    asked_by = all_commands().get(asked[-1].command) if asked else None
    if asked_by and can_run_again(asked_by):
        return await asked_by.run(request, asked[-1].text)
    if asked and not (asked_by or request.state.chain):
        return await plain_talk(request, asked[-1].text)
    return otherwise


def _as_before(known: Takes) -> Ask:
    """What the take on screen was written from, as far as that is kept."""
    old = known.shown
    if old.sources:
        return Ask("", old.sources, known.instruction, conclude=lambda words, fitted: cite(words, fitted, ""))
    if old.turn.sourced:  # its instruction speaks of the sources, and what is under it cites them
        return Ask("")
    return Ask("", instruction=known.instruction, conclude=lambda words, _: (words, old.under))


def _further_citations(reply: Turn, words: str, sources: Sequence[Source]) -> tuple[str, Notice | None]:
    if not sources:
        return words, None
    words, cited = cite(words, sources, "")
    marks = (f"[{number}]" for number in range(1, len(sources) + 1))
    return words, cited if any(mark in words and mark not in reply.text for mark in marks) else None


def _leading_to(exchange: Exchange, reply: Turn) -> list[Turn]:
    return [*exchange.asked, *(other for other in exchange.replies if other.id < reply.id)]


async def _is_at_the_bottom(request: Request, reply: Turn) -> bool:
    """Then its new take is posted under the command. Telegram deletes nothing that is two days old."""
    last = await request.services.transcript.latest(request.reach, reply.conversation, 1)
    return [turn.id for turn in last] == [reply.id] and time() - reply.at < DAY
