"""Seeing and steering what is remembered."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, cast

from greenroom.bot.base.language import tr, tr_count
from greenroom.bot.base.messages import Button, Notice, UserError
from greenroom.bot.base.text import did_you_mean, listed, shorten
from greenroom.bot.chats.access import new_code
from greenroom.bot.memory import summaries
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


def and_more(total: int) -> list[str]:
    """The line that ends a list which was cut to `SHOWN`."""
    return [tr("… and {count:,} more", count=total - SHOWN)] if total > SHOWN else []


async def _strategies(_: Request) -> Sequence[str]:
    return STRATEGIES


@command("Memory", menu="moderators", lane=reads_when_bare, example="window", suggest=_strategies)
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
        hint = did_you_mean(name, STRATEGIES) or " " + tr("Choose from {choices}.", choices=listed(STRATEGIES, "or"))
        raise UserError(tr("There is no memory strategy called {name}.", name=shorten(strategy, 40)) + hint)
    request.effects.change(memory=None if name == "reset" else cast(Strategy, name))
    chosen = request.setup.strategy(request.persona)
    if RULES[chosen].summarised and request.state.conversation:
        summaries.ask_for(request.tx, request.state.conversation, request.persona.id, request.author.id)
    return Notice(tr("Memory is now {strategy}: {about}.", strategy=chosen, about=RULES[chosen].about))


async def _describe_memory(request: Request) -> Notice:
    models, persona = request.services.models, request.persona
    strategy, budget = request.setup.strategy(persona), models.budget(request.setup.model(persona))
    view = await short_term(
        request.services.transcript, request.audience, request.state.conversation, strategy, budget, models.count
    )
    used = min(budget, sum(models.count(turn.line) for turn in view.turns) + models.count(view.summary))
    lines = [
        tr("Memory: {strategy} ({about}).", strategy=strategy, about=RULES[strategy].about)
        + " "
        + tr("Long-term recall is on." if request.state.recall else "Long-term recall is off."),
        tr_count(
            "{name} has {count} turn in view, using {used:,} of {budget:,} tokens.",
            "{name} has {count} turns in view, using {used:,} of {budget:,} tokens.",
            len(view.turns),
            name=persona.name,
            used=used,
            budget=budget,
        ),
    ]
    if view.summarised:
        lines.append(tr("Summary: {text}", text=view.summary) if view.summary else tr("There is no summary yet."))
    return Notice("\n".join(lines), buttons=[Button(name, f"/memory {name}") for name in STRATEGIES])


@command("Memory", menu="help", example="I am allergic to peanuts.", in_story=True)
async def remember(request: Request, text: str) -> Notice:
    """Pin a note, which the personas now present will always have in view here."""
    if not request.cast:
        raise UserError(tr("Nobody is in this chat's cast. A moderator can choose one with /cast."))
    transcript = request.services.transcript
    if len(text) > NOTE_CHARACTERS:
        raise UserError(
            tr("A note can be up to {most:,} characters long. Send anything longer as a file.", most=NOTE_CHARACTERS)
        )
    notebook = await transcript.notebook(request.tx, request.chat.id)
    if await transcript.length(notebook) >= MOST_NOTES:
        raise UserError(tr("This chat has its {most} notes. Remove some with /memories delete.", most=MOST_NOTES))
    note = person_turn(request.message, request.intent, text)
    request.effects.store([replace(note, id=(await transcript.reserve(notebook))[0], role="note", asks=())])
    return Notice(tr("Noted. {names} will remember that.", names=listed([persona.name for persona in request.cast])))


@command("Memory", menu="help", only_in="private", private=True)
async def link(request: Request, code: str = "") -> Notice:
    """Join your private chats on two platforms, so that each recalls the other.

    Send `/link` in one to get a code, then `/link CODE` in the other. `/link off` undoes it.
    """
    redis, account, code = request.services.redis, request.author.id, code.strip().upper()
    if not request.chat.private:
        await redis.delete(LINK_CODE(code))  # others have seen it now
        raise UserError(tr("/link works only in a private chat with me. A code that was posted here is now void."))
    linked = (await redis.hget(LINKS, account) or b"").decode()
    if code in ("OFF", "UNDO", "REMOVE", "UNLINK", "RESET"):
        request.tx.hdel(LINKS, account, linked)
        if not linked:
            return Notice(tr("This account is not linked."))
        return Notice(tr("This account is no longer linked with {other}.", other=linked))
    if linked:
        return Notice(tr("This account is linked with {other}. /link off undoes that.", other=linked))
    if not code:
        request.tx.set(LINK_CODE(code := new_code()), account, ex=LINK_CODE.seconds)
        return Notice(
            tr(
                "Within 10 minutes, send /link {code} to me in private from your other account. "
                "Give it to nobody else: each account will recall the other's private chats.",
                code=code,
            )
        )
    other = (await redis.get(LINK_CODE(code)) or b"").decode()
    if other == account:
        raise UserError(tr("Send that code from your other account."))
    if not other or await redis.hexists(LINKS, other):
        raise UserError(tr("That code is wrong, used or too old. Send /link from your other account for a new one."))
    request.tx.delete(LINK_CODE(code)).hset(LINKS, mapping={account: other, other: account})
    return Notice(
        tr(
            "Linked with {other}. Each account's private chat now recalls the other's; /link off undoes it.",
            other=other,
        )
    )
