"""Gathering what a persona is shown for one reply. Every turn in it is read through that persona's audience."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial

from greenroom.bot.base.text import listed
from greenroom.bot.memory import photos
from greenroom.bot.memory.strategies import short_term
from greenroom.bot.memory.turns import Turn, turn_id
from greenroom.bot.personas import lore, macros
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.commands import Ask
from greenroom.bot.reply.offering import Offer
from greenroom.bot.reply.pointing import pointed_at
from greenroom.bot.reply.prompt import Material, fit, with_recalled
from greenroom.bot.reply.recalling import CHARACTERS_A_TOKEN, recall_characters, recall_for
from greenroom.bot.reply.request import Request

PICTURE_TURNS, MOST_PICTURES = 8, 10
LORE_TURNS = 20


@dataclass(frozen=True)
class Shown:
    """What went into a prompt."""

    material: Material
    strategy: str
    lore: Sequence[str]  # the entries' labels
    borrowed: Sequence[Turn]  # from outside the window: notes, recalled and cited turns, and the one replied to
    other_speakers: frozenset[str]
    summary_due: bool
    remarks: Sequence[str]  # what the asker should know was left out
    quotes_unstored: bool  # it quotes words that are in none of its turns

    @cached_property
    def turns(self) -> list[Turn]:
        return [*self.material.history, *self.material.newest, *self.borrowed]

    @property
    def drew_on(self) -> tuple[tuple[int, int], ...]:
        m = self.material
        ids = [turn.id for turn in (*m.history, *m.newest)]
        runs = [(turn.id, turn.id) for turn in self.borrowed]
        if ids:
            first = turn_id((*m.history, *m.newest)[0].conversation, 0) if m.summary else min(ids)
            runs.append((first, max(ids)))
        return tuple(runs)


def expander(request: Request, persona: Persona, user: str = "") -> Callable[[str], str]:
    """Fills in a persona's macros. `{{user}}` is the person being answered."""
    char, now = persona.card.get("nickname") or persona.name, datetime.now(request.setup.zone)
    return partial(macros.expand, char=char, user=user or request.author.name, now=now, seed=request.chat.id)


async def assemble(
    request: Request,
    persona: Persona,
    ask: Ask,
    asked: Sequence[Turn],
    model: str,
    sighted: bool,
    offer: Offer,
    already_done: Sequence[str],
) -> Shown:
    services = request.services
    audience, strategy = replace(request.reach, persona=persona.id), request.setup.strategy(persona)
    budget, count = services.models.budget(model, persona.max_tokens or 0) - offer.tokens, services.models.count
    pending = [turn for turn in (*request.repeating, *request.effects.turns) if audience.admits(turn)]
    newest = _newest(pending, asked, persona)
    skip = {turn.id for turn in (*request.replacing, *pending)}
    view = await short_term(services.transcript, audience, request.state.conversation, strategy, budget, count, skip)
    earlier = [turn for turn in view.turns if not _overtakes(turn, request.repeating)]
    history = sorted([*earlier, *pending[: len(pending) - len(newest)]], key=lambda turn: turn.id)
    expand = expander(request, persona)
    entries = await _lore(persona, [*history, *newest], count, budget // 5, expand)
    replied_to = await pointed_at(request, audience, request.message.reply_to)
    opening = await pointed_at(request, audience, request.message.opening)
    sighted = sighted and not services.models.quirks(model).blind
    material = Material(
        persona=persona.id,
        name=persona.name,
        instructions=expand(request.setup.instructions(persona)),
        now=datetime.now(request.setup.zone),
        operator=services.settings.instructions,
        setting=_setting(request, persona),
        abilities=offer.advice,
        already_done=already_done,
        instruction=ask.instruction,
        reminder=expand(persona.reminder),
        template=expand(persona.template),
        # Under the person's own name, a model would take an example for something that they said.
        examples=list(map(expander(request, persona, "User"), persona.examples)),
        summary=view.summary,
        history=history,
        newest=newest,
        address=_address(request, persona, expand),
        quoted=replied_to.text([turn.id for turn in history[-1:]]) if replied_to else "",
        opening=opening.text([turn.id for turn in (*history, *newest)]) if opening else "",
        lore=[expand(entry.content) for entry in entries],
        notes=await services.transcript.notes(audience),
        sources=ask.sources,
        pictures=await _pictures(request, [*history, *newest]) if sighted else {},
    )
    wanted = recall_characters(request, strategy, budget)
    fitted = fit(material, budget, count, wanted // CHARACTERS_A_TOKEN)
    if len(fitted.lore) < len(entries):  # choose again, so that priority decides what goes and not order
        entries = await _lore(persona, [*history, *newest], count, sum(map(count, fitted.lore)), expand)
        material = replace(material, lore=[expand(entry.content) for entry in entries])
        fitted = fit(material, budget, count, wanted // CHARACTERS_A_TOKEN)
    if wanted and (recalled := await recall_for(request, audience, fitted, wanted)):
        fitted = with_recalled(fitted, recalled, budget, count)
    cited = await services.transcript.get(audience, [source.turn for source in fitted.sources if source.turn])
    speakers = {turn.name for turn in (*fitted.history, *newest)} | {other.name for other in request.cast}
    return Shown(
        material=fitted,
        strategy=strategy,
        lore=[entry.label for entry in entries[: len(fitted.lore)]],
        borrowed=[
            *fitted.notes,
            *fitted.recalled,
            *cited,
            *(one.turn for one in (replied_to, opening) if one and one.turn),
        ],
        other_speakers=frozenset(speakers),
        summary_due=view.summary_due or (view.summarised and len(fitted.history) < len(history)),
        remarks=_remarks(request, material, fitted, sighted),
        quotes_unstored=any(one.text() and (not one.turn or one.quoted.parts) for one in (replied_to, opening) if one),
    )


def _overtakes(turn: Turn, question: Sequence[Turn]) -> bool:
    """Whether the turn belongs to a later exchange than a question that is answered again."""
    return bool(question) and max(turn.answers, default=turn.id) > question[-1].id


def _newest(pending: Sequence[Turn], asked: Sequence[Turn], persona: Persona) -> list[Turn]:
    """From the question on, or from the persona's own last turn if that came later."""
    after = max([asked[0].id - 1, *(turn.id for turn in pending if turn.author == persona.id)]) if asked else None
    return [turn for turn in pending if after is not None and turn.id > after]


def _setting(request: Request, persona: Persona) -> str:
    if request.chat.private:
        return f"You are {persona.name}, in a private chat."
    others = [other.name for other in request.cast if other.id != persona.id]
    company = f" Other characters here, who speak for themselves: {listed(others)}." if others else ""
    return f"You are {persona.name}, in a group chat.{company}"


def _address(request: Request, persona: Persona, expand: Callable[[str], str]) -> str:
    author = request.author
    title = persona.addresses.get(author.id) or persona.addresses.get("default")
    return f"{persona.name} addresses {author.name} as: {expand(title)}" if title else ""


async def _lore(
    persona: Persona, turns: Sequence[Turn], count: Callable[[str], int], tokens: int, expand: Callable[[str], str]
) -> list[lore.Entry]:
    if not persona.lore:
        return []
    texts = [turn.whole_text for turn in turns[-LORE_TURNS:]]
    return await asyncio.to_thread(lore.select, persona.lore, texts, count, tokens, expand)


async def _pictures(request: Request, turns: Sequence[Turn]) -> dict[int, Sequence[str]]:
    found: dict[int, Sequence[str]] = {}
    room = MOST_PICTURES
    for turn in reversed(turns[-PICTURE_TURNS:]):
        if turn.pictures and room:
            found[turn.id] = await photos.data_urls(request.services.redis, turn.pictures[:room])
            room -= len(found[turn.id])
    if turns and request.glimpsed:
        found[turns[-1].id] = [*request.glimpsed, *found.get(turns[-1].id, ())][:MOST_PICTURES]
    return found


def _remarks(request: Request, material: Material, fitted: Material, sighted: bool) -> list[str]:
    remarks = []
    parts = [part for turn in material.newest for part in turn.parts]
    parts += request.message.reply_to.parts if request.message.reply_to and material.quoted else ()
    if unseen := list(dict.fromkeys(part.text for part in parts if part.kind == "unseen")):
        remarks.append(f"{material.name} cannot see {listed(unseen, 'or')}, and was told only that it is there.")
    if not sighted and (request.glimpsed or any(turn.pictures for turn in material.newest)):
        remarks.append("This model cannot see pictures, so it had only your text.")
    if list(fitted.newest) != list(material.newest):
        remarks.append(
            "That was too long for the model, which saw only the beginning. Long texts are best sent as files."
        )
    return remarks
