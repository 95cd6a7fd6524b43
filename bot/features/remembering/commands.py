"""Seeing and steering what is remembered."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, cast

from greenroom.bot.base.messages import Button, Notice, UserError
from greenroom.bot.base.text import did_you_mean, listed, plural, shorten
from greenroom.bot.chats.access import new_code
from greenroom.bot.memory import summaries, traces
from greenroom.bot.memory.audiences import LINKS
from greenroom.bot.memory.strategies import RULES, short_term
from greenroom.bot.memory.turns import Turn
from greenroom.bot.personas.schema import STRATEGIES, Strategy
from greenroom.bot.reply import Found, Request, command, reads_when_bare
from greenroom.bot.reply.respond import person_turn
from greenroom.bot.store import Key

NOTE_CHARACTERS, MOST_NOTES = 2000, 200
SHOWN = 10
LINK_CODE = Key("link:{code}", seconds=600)


def dated(request: Request, turns: Sequence[Turn | Found[Any]], width: int = 200) -> list[str]:
    return [
        f"• {datetime.fromtimestamp(turn.at, request.setup.zone):%Y-%m-%d} {shorten(turn.line, width)}"
        for turn in turns
    ]


async def _strategies(_: Request) -> Sequence[str]:
    return STRATEGIES


@command("Memory", lane=reads_when_bare, example="window", suggest=_strategies)
async def memory(request: Request, strategy: str = "") -> Notice:
    """Show or choose how much of the conversation a persona keeps in view.

    `window`, `tokens`, `summary-buffer`, `summary`, `buffer` or `vector`; `reset` goes back to the persona's own.
    Switching loses nothing.
    """
    if not strategy:
        return await _describe_memory(request)
    await request.require_moderator("change the memory")
    name = "-".join(strategy.lower().replace("_", " ").split())
    if name not in (*STRATEGIES, "reset"):
        hint = did_you_mean(name, STRATEGIES) or f" Choose from {listed(STRATEGIES, 'or')}."
        raise UserError(f"There is no memory strategy called {shorten(strategy, 40)}.{hint}")
    request.effects.change(memory=None if name == "reset" else cast(Strategy, name))
    chosen = request.setup.strategy(request.persona)
    if RULES[chosen].summarised and request.state.conversation:
        summaries.ask_for(request.tx, request.state.conversation, request.persona.id, request.author.id)
    return Notice(f"Memory is now {chosen}: {RULES[chosen].about}.")


async def _describe_memory(request: Request) -> Notice:
    models, persona = request.services.models, request.persona
    strategy, budget = request.setup.strategy(persona), models.budget(request.setup.model(persona))
    view = await short_term(
        request.services.transcript, request.audience, request.state.conversation, strategy, budget, models.count
    )
    used = min(budget, sum(models.count(turn.line) for turn in view.turns) + models.count(view.summary))
    lines = [
        f"Memory: {strategy} ({RULES[strategy].about}). Long-term recall is {'on' if request.state.recall else 'off'}.",
        f"{persona.name} has {plural(len(view.turns), 'turn')} in view, using {used:,} of {budget:,} tokens.",
    ]
    if view.summarised:
        lines.append(f"Summary: {view.summary}" if view.summary else "There is no summary yet.")
    return Notice("\n".join(lines), buttons=[Button(name, f"/memory {name}") for name in STRATEGIES])


@command("Memory", example="I am allergic to peanuts.")
async def remember(request: Request, text: str) -> Notice:
    """Pin a note, which the personas now present will always have in view here."""
    transcript = request.services.transcript
    if len(text) > NOTE_CHARACTERS:
        raise UserError(f"A note can be up to {NOTE_CHARACTERS:,} characters long. Send anything longer as a file.")
    notebook = await transcript.notebook(request.tx, request.chat.id)
    if await transcript.length(notebook) >= MOST_NOTES:
        raise UserError(f"This chat has its {MOST_NOTES} notes. Remove some with /memories delete.")
    note = person_turn(request.message, request.intent, text)
    request.effects.store([replace(note, id=(await transcript.reserve(notebook))[0], role="note", asks=())])
    return Notice(f"Noted. {listed([persona.name for persona in request.cast])} will remember that.")


@command("Memory", private=True)
async def link(request: Request, code: str = "") -> Notice:
    """Join your private chats on two platforms, so that each recalls the other.

    Send `/link` in one to get a code, then `/link CODE` in the other. `/link off` undoes it.
    """
    redis, account, code = request.services.redis, request.author.id, code.strip().upper()
    if not request.chat.private:
        await redis.delete(LINK_CODE(code))  # others have seen it now
        raise UserError("/link works only in a private chat with me. A code that was posted here is now void.")
    linked = (await redis.hget(LINKS, account) or b"").decode()
    if code in ("OFF", "UNDO", "REMOVE", "UNLINK", "RESET"):
        request.tx.hdel(LINKS, account, linked)
        return Notice(f"This account is no longer linked with {linked}." if linked else "This account is not linked.")
    if linked:
        return Notice(f"This account is linked with {linked}. /link off undoes that.")
    if not code:
        request.tx.set(LINK_CODE(code := new_code()), account, ex=LINK_CODE.seconds)
        return Notice(
            f"Within 10 minutes, send /link {code} to me in private from your other account. "
            "Give it to nobody else: each account will recall the other's private chats."
        )
    other = (await redis.get(LINK_CODE(code)) or b"").decode()
    if other == account:
        raise UserError("Send that code from your other account.")
    if not other or await redis.hexists(LINKS, other):
        raise UserError("That code is wrong, used or too old. Send /link from your other account for a new one.")
    request.tx.delete(LINK_CODE(code)).hset(LINKS, mapping={account: other, other: account})
    return Notice(f"Linked with {other}. Each account's private chat now recalls the other's; /link off undoes it.")


@command("Memory", lane="quick", private=True)
async def why(request: Request, part: str = "") -> Notice:
    """Show what went into the last reply: instructions, memories, sources and tokens.

    Send it as a reply to ask about an earlier one. `/why work` shows only how a look-up was done.
    """
    words = part.lower().split()
    reply = await _reply_in_question(request, next((int(word) for word in words if word.isdecimal()), 0))
    trace = await traces.read(request.services.redis, reply)
    if not trace:
        raise UserError(f"I have no record of how that reply was made. Records are kept for {traces.DAYS} days.")
    if "work" in words and trace.work:
        return Notice(trace.work)
    transcript, operator = request.services.transcript, request.services.settings.instructions
    about = "about " * trace.estimated
    sections = {
        "The operator's instructions": [shorten(operator, 500)] if operator else [],
        "Instructions": [trace.instructions.strip(), *["(and one for this reply alone)"] * trace.one_off],
        "Lore": [f"• {label}" for label in trace.lore],
        "Notes": dated(request, await transcript.get(request.reach, trace.notes), 120),
        "Recalled": dated(request, await transcript.get(request.reach, sorted(trace.recalled)), 120),
        "Sources": [f"[{number}] {source}" for number, source in enumerate(trace.sources, 1)],
        "Work": [trace.work] if trace.work else [],
    }
    head = (
        f"{reply.name}'s reply came from {trace.model}: {about}{trace.prompt_tokens:,} tokens in, "
        f"{about}{trace.completion_tokens:,} out. Memory was {trace.strategy}, with "
        f"{plural(trace.history, 'earlier turn')}{' and a summary' * trace.summary}."
    )
    return Notice(
        "\n\n".join([head, *("\n".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)])
    )


async def _reply_in_question(request: Request, turn_id: int) -> Turn:
    transcript, quoted = request.services.transcript, request.message.reply_to
    if turn_id:
        turns = await transcript.get(request.reach, [turn_id])
    elif quoted and (turn := await transcript.shown_by(request.reach, request.chat.id, quoted.id)):
        turns = [turn]
    else:
        turns = await transcript.latest(request.reach, request.state.conversation, 100)
    replies = [turn for turn in reversed(turns) if turn.role == "persona" and turn.chat == request.chat.id]
    if not replies:
        raise UserError("There is no reply to explain.")
    if request.is_own(replies[0].asker) or await request.is_moderator():
        return replies[0]
    if own := next((reply for reply in replies if request.is_own(reply.asker)), None):
        return own
    raise UserError("Only the person who asked, or a moderator, can see why.")
