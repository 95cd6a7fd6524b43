"""What a reply is told of its story: the lore that is in play, and who plays whom."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from secrets import token_hex

from greenroom.bot.base.text import fold
from greenroom.bot.chats import players
from greenroom.bot.chats.players import Character
from greenroom.bot.memory.turns import Turn
from greenroom.bot.personas import lore
from greenroom.bot.personas.lore import Entry, Lore, Moment
from greenroom.bot.reply.request import Request

SEARCHED_TURNS = 20
TIMED_TURNS = 2000  # how far back timers look
MOST_CHARACTERS = 30


@dataclass(frozen=True)
class LoreInPlay:
    """Choosing again with fewer tokens throws the same dice."""

    books: Sequence[Lore]
    texts: Sequence[str]
    moment: Moment

    async def choose(self, count: Callable[[str], int], tokens: int, expand: Callable[[str], str]) -> list[Entry]:
        if not self.books:
            return []
        return await asyncio.to_thread(lore.select, self.books, self.texts, count, tokens, expand, self.moment)

    def timers_begun(self, entries: Sequence[Entry]) -> tuple[str, ...]:
        return tuple(entry.mark for entry in entries if entry.timed and not self.moment.holds(entry))


async def lore_in_play(
    request: Request,
    books: Sequence[Lore],
    turns: Sequence[Turn],
    asked: Sequence[Turn],
    counts: Callable[[Turn], bool],
) -> LoreInPlay:
    """`turns` are those in view. `counts` says which of the stored ones come before this reply."""
    texts = [turn.whole_text for turn in turns[-SEARCHED_TURNS:]]
    # What is being answered counts as the newest message, however many have answered it already.
    questions = [turn for turn in asked or request.repeating if turn.role != "persona" and turn not in turns[-1:]]
    texts[-1:] = ["\n".join([*(turn.whole_text for turn in questions), *texts[-1:]])]
    spans = (max(entry.sticky + entry.cooldown, entry.delay) for book in books for entry in book.entries)
    return LoreInPlay(books, texts, await _moment(request, max(spans, default=0), counts))


async def _moment(request: Request, span: int, counts: Callable[[Turn], bool]) -> Moment:
    """Timers are read from the replies that began them, so they go when a reply is swiped, undone or erased."""
    if not span:
        return Moment(seed=token_hex(8))
    limit = min(span, TIMED_TURNS) + SEARCHED_TURNS
    stored = await request.services.transcript.latest(request.reach, request.state.conversation, limit)
    turns = {turn.id: turn for turn in (*filter(counts, stored), *request.repeating, *request.effects.turns)}
    out_of_sight = stored[0].id if len(stored) == limit else 0
    ages: dict[str, int] = {}
    for age, id in enumerate(sorted(turns, reverse=True), 1):
        if all(question in turns or question < out_of_sight for question in turns[id].answers):
            ages = dict.fromkeys(turns[id].lore, age) | ages
    length = await request.services.transcript.length(request.state.conversation) - len(stored) if out_of_sight else 0
    return Moment(length + len(turns), ages, token_hex(8))


async def characters_in_play(request: Request, of_space: Sequence[Character], turns: Sequence[Turn]) -> list[Character]:
    """The asker's first, then those of whoever spoke last, those that are spoken of, and the newest."""
    redis, space = request.services.redis, request.chat.space
    characters = [one for one in of_space if one.account not in request.rules.muted]
    if not characters:
        return []
    said = fold("\n".join(turn.text for turn in turns[-SEARCHED_TURNS:]))
    spoke = {turn.author: place for place, turn in enumerate(turns, 1)} | {request.author.id: len(turns) + 1}
    characters.sort(key=lambda one: (spoke.get(one.account, 0), fold(one.name) in said, one.at), reverse=True)
    names = {turn.author: turn.name for turn in turns if turn.character}  # an account may have been renamed since
    chosen = [replace(one, player=names.get(one.account, one.player)) for one in characters[:MOST_CHARACTERS]]
    return await players.described(redis, space, chosen)
