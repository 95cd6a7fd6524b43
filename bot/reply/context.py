"""Gathering what a persona is shown for one reply. Every turn in it is read through that persona's audience."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial

from greenroom.bot.base.language import ENGLISH, current_language, speaking, tr
from greenroom.bot.base.messages import Person
from greenroom.bot.base.text import listed
from greenroom.bot.chats import players
from greenroom.bot.memory import photos
from greenroom.bot.memory.strategies import short_term
from greenroom.bot.memory.turns import Turn, turn_id
from greenroom.bot.personas import macros, world
from greenroom.bot.personas.lore import Entry
from greenroom.bot.personas.safety import safety_rules
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.background import characters_in_play, lore_in_play
from greenroom.bot.reply.commands import Ask
from greenroom.bot.reply.fitting import fit, with_recalled
from greenroom.bot.reply.labels import CharacterLabels, one_line
from greenroom.bot.reply.lines import Voices
from greenroom.bot.reply.material import Insert, Material
from greenroom.bot.reply.offering import Offer
from greenroom.bot.reply.pointing import pointed_at
from greenroom.bot.reply.recalling import CHARACTERS_A_TOKEN, recall_characters, recall_for
from greenroom.bot.reply.request import Request
from greenroom.bot.reply.standing import is_outside

PICTURE_TURNS, MOST_PICTURES = 8, 10


@dataclass(frozen=True)
class Shown:
    """What went into a prompt."""

    material: Material
    strategy: str
    lore: Sequence[str]  # the entries' labels
    borrowed: Sequence[Turn]  # from outside the window: notes, recalled and cited turns, and the one replied to
    timers: tuple[str, ...]  # the marks of the entries whose timers this reply begins
    voices: Voices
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
    """Fills in a persona's macros. `{{user}}` is the person being answered, or their character."""
    char, now = persona.card.get("nickname") or persona.name, datetime.now(request.setup.zone)
    user = user or request.intent.character or request.author.name
    return partial(macros.expand, char=char, user=user, now=now, seed=request.chat.id)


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
    conversation, before = request.state.conversation, request.before
    view, pinned, played, world_lore = await asyncio.gather(  # together, so that they share round trips
        short_term(services.transcript, audience, conversation, strategy, budget, count, skip, before),
        services.transcript.notes(audience),
        players.of_space(services.redis, request.chat.space),
        world.lore_of(services.redis, request.chat.space),
    )
    earlier = [turn for turn in view.turns if not _overtakes(turn, request)]
    history = sorted([*earlier, *pending[: len(pending) - len(newest)]], key=lambda turn: turn.id)
    in_view, persona_names = [*history, *newest], [name for one in request.roster for name in one.names]
    characters = await characters_in_play(request, played, in_view)
    labels = CharacterLabels(characters, in_view, persona_names)
    account, name, character = _answered(request)
    user = labels.label(account, name, character)
    expand = expander(request, persona, user)
    books = [book for book in (persona.lore, world_lore) if book]
    lore = await lore_in_play(
        request, books, in_view, asked, lambda turn: turn.id not in skip and not _overtakes(turn, request)
    )
    entries = await lore.choose(count, budget // 5, expand)
    instructions, standing = request.setup.instructions(persona), persona.depth_prompt
    notes = _in_person(request, [note for note in pinned if note.author not in request.rules.muted])
    replied_to = await pointed_at(request, audience, request.message.reply_to)
    opening = await pointed_at(request, audience, request.message.opening)
    sighted = sighted and not services.models.quirks(model).blind
    material = Material(
        persona=persona.id,
        name=persona.name,
        instructions=expand(instructions),
        safety=expand(safety_rules(persona, instructions)),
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
        direction=ask.direction,
        address=_address(account, persona, user, expand),
        quoted=replied_to.text([turn.id for turn in history[-1:]]) if replied_to else "",
        opening=opening.text([turn.id for turn in in_view]) if opening else "",
        depth_prompt=Insert(expand(standing.prompt), standing.depth, standing.role) if standing else None,
        lore=_inserts(entries, expand),
        note=expand(request.state.note),
        characters=characters,
        personas=persona_names,
        notes=notes,
        own_notes=_own_notes(request, notes, account, name),
        sources=ask.sources,
        pictures=await _pictures(request, in_view) if sighted else {},
    )
    wanted = recall_characters(request, strategy, budget)
    fitted = fit(material, budget, count, wanted // CHARACTERS_A_TOKEN)
    if len(fitted.lore) < len(entries):  # choose again, so that priority decides what goes and not order
        entries = await lore.choose(count, sum(count(entry.text) for entry in fitted.lore), expand)
        material = replace(material, lore=_inserts(entries, expand))
        fitted = fit(material, budget, count, wanted // CHARACTERS_A_TOKEN)
    if wanted and (recalled := await recall_for(request, audience, fitted, wanted)):
        recalled = [turn for turn in recalled if turn.conversation != conversation or not _overtakes(turn, request)]
        fitted = with_recalled(fitted, _in_person(request, recalled), budget, count)
    cited = await services.transcript.get(audience, [source.turn for source in fitted.sources if source.turn])
    entries = entries[: len(fitted.lore)]
    return Shown(
        material=fitted,
        strategy=strategy,
        lore=[entry.label for entry in entries],
        timers=lore.timers_begun(entries),
        borrowed=[
            *fitted.notes,
            *fitted.recalled,
            *cited,
            *(one.record for one in (replied_to, opening) if one and one.record),
        ],
        voices=_voices(request, persona, material),
        summary_due=view.summary_due or (view.summarised and len(fitted.history) < len(history)),
        remarks=_remarks(request, material, fitted, sighted),
        quotes_unstored=any(one.text() and (not one.turn or one.quoted.parts) for one in (replied_to, opening) if one),
    )


def _overtakes(turn: Turn, request: Request) -> bool:
    """Whether the turn comes after the reply that is written again, or belongs to a later exchange."""
    question = [one.id for one in request.repeating if one.role != "persona"]
    return 0 < request.before <= turn.id or (bool(question) and max(turn.answers, default=turn.id) > question[-1])


def _answered(request: Request) -> tuple[str, str, str]:
    """The account, name and character of who asked, even if it is a moderator who wants another take."""
    asked = [turn for turn in request.repeating if turn.role == "person"]
    if asked and asked[-1].author != request.author.id:
        return asked[-1].author, asked[-1].name, asked[-1].character
    return request.author.id, request.author.name, request.intent.character


def _own_notes(request: Request, notes: Sequence[Turn], account: str, name: str) -> frozenset[int]:
    """Those of who is answered: a moderator's take of a player's reply follows the player's wishes."""
    if account != request.author.id:
        request = replace(request, message=replace(request.message, author=Person(account, name)))
    return frozenset(note.id for note in notes if not is_outside(request, note))


def _newest(pending: Sequence[Turn], asked: Sequence[Turn], persona: Persona) -> list[Turn]:
    """From the question on, or from the persona's own last turn if that came later."""
    after = max([asked[0].id - 1, *(turn.id for turn in pending if turn.author == persona.id)]) if asked else None
    return [turn for turn in pending if after is not None and turn.id > after]


def _setting(request: Request, persona: Persona) -> str:
    narrating = " You may voice any character, but never a player." * persona.narrator
    if request.chat.private:
        return f"You are {persona.name}, in a private chat.{narrating}"
    others = [other.name for other in request.cast if other.id != persona.id]
    with speaking(ENGLISH):
        company = f" Other characters here{', who speak for themselves' * (not narrating)}: {listed(others)}."
    return f"You are {persona.name}, in a group chat.{company * bool(others)}{narrating}"


def _address(account: str, persona: Persona, user: str, expand: Callable[[str], str]) -> str:
    title = persona.addresses.get(account) or persona.addresses.get("default")
    return f"{persona.name} addresses {one_line(user)} as: {expand(title)}" if title else ""


def _inserts(entries: Sequence[Entry], expand: Callable[[str], str]) -> list[Insert]:
    return [Insert(expand(entry.content), entry.depth, entry.role) for entry in entries]


def _in_person(request: Request, turns: Sequence[Turn]) -> list[Turn]:
    """A character stays in its group: a private chat recalls its lines as the person's own."""
    away = [request.chat.private and turn.character and turn.chat != request.chat.id for turn in turns]
    return [replace(turn, character="") if left else turn for turn, left in zip(turns, away, strict=True)]


def _voices(request: Request, persona: Persona, material: Material) -> Voices:
    turns = (*material.history, *material.newest, *request.overheard)
    people = {name for turn in turns if turn.role != "persona" for name in (turn.name, turn.character)}
    people |= {name for one in material.characters for name in (one.name, one.player)} | {request.author.name}
    personas = {turn.name for turn in turns if turn.role == "persona"} | {other.name for other in request.cast}
    continuing = any(turn.id == request.before - 1 and turn.author == persona.id for turn in request.repeating)
    others = frozenset(people if persona.narrator else people | personas)
    return Voices(persona.name, others, persona.narrator, continuing)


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
        remarks.append(
            tr(
                "{name} cannot see {things}, and was told only that it is there.",
                name=material.name,
                things=listed(unseen, "or"),
            )
            if current_language.get() == ENGLISH  # the things are named for the model, in English
            else tr(
                "{name} cannot see what came with the message, and was told only that it is there.", name=material.name
            )
        )
    if not sighted and (request.glimpsed or any(turn.pictures for turn in material.newest)):
        remarks.append(tr("This model cannot see pictures, so it had only your text."))
    if list(fitted.newest) != list(material.newest):
        remarks.append(
            tr("That was too long for the model, which saw only the beginning. Long texts are best sent as files.")
        )
    return remarks
