"""Finding the old turns that bear on a question."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from greenroom.bot.base.messages import Person
from greenroom.bot.index import Index, IndexDown, points, words
from greenroom.bot.index.scores import gather
from greenroom.bot.index.vectors import Scope, Search
from greenroom.bot.memory.transcript import Transcript
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.recall import question as reading
from greenroom.bot.recall.dates import named_days
from greenroom.bot.recall.ranking import Hints, Ranked, rank

POOL = 100  # candidates by each score
PAGE = 64
QUESTION_CHARS = 2000
MOST_NAMES = 4
# The budget opens gradually, as the best turn's likeness to the question rises from the first to the second.
UNRELATED, RELATED = 0.22, 0.36
SHORTEST_EXCERPT = 600


async def recall(
    index: Index,
    audience: Audience,
    question: str,
    *,
    asker: Person,
    zone: ZoneInfo,
    chars: int,
    exclude: Collection[int] = (),
    strict: bool = True,
) -> list[Turn]:
    """Turns whose `Speaker: text` lines fit in `chars`, best first. Nothing while the index is down.

    `strict` is for a reply: small talk recalls nothing, and of two equal lines only one is kept.
    """
    question = _ends(question)
    period = _period(question, zone)
    if chars <= 0 or (strict and not period and _is_idle(question)):
        return []
    scope = replace(points.turns_for(audience), without=tuple(exclude))
    try:
        # Most chats fit their window, and then nothing is embedded or scored.
        if not (await index.search([Search(scope, 1)]))[0]:
            return []
        names = await _speakers_named(index, points.turns_for(audience), question)
        subject = reading.without(question, names)
        named = {name.tag for name in names if not name.calling}
        if strict and not period and not (named and reading.is_question(question)) and _is_idle(subject):
            return []
        hints = Hints(named | _speakers_meant(question, audience, asker), period)
        ranked = await rank(await gather(index, scope, subject, POOL), hints)
    except IndexDown:
        return []
    wants_all = _is_open_question(question, subject, bool(named), bool(period))
    wanted = [entry for entry in ranked if entry.relevance > 0 or (wants_all and hints.bonus(entry.turn))]
    share = 1.0 if wants_all else await _share(index, audience, subject, ranked)
    if share < 1:
        wanted = _near_matches(wanted)
    return await _fill(index, audience, wanted, subject, chars, share, strict) if share else []


def _ends(question: str) -> str:
    """Of a long paste, the start and the end, where people put their question."""
    half = QUESTION_CHARS // 2
    return question if len(question) <= QUESTION_CHARS else f"{question[:half]} {question[-half:]}"


def _is_idle(text: str) -> bool:
    return reading.is_small_talk(text) and not reading.is_about_self(text)


def _is_open_question(question: str, subject: str, named: bool, dated: bool) -> bool:
    """What is Ben like? What did we talk about yesterday? Such questions resemble no turn, yet call for many."""
    if named and (reading.is_question(question) or not words(subject)):
        return True
    return reading.is_about_self(question) or (dated and reading.asks_about_the_past(question))


def _period(question: str, zone: ZoneInfo) -> tuple[float, float] | None:
    if not (days := named_days(question, datetime.now(zone).date())):
        return None
    start, end = (datetime.combine(day, time(), zone).timestamp() for day in (days[0], days[1] + timedelta(1)))
    return start, end


async def _speakers_named(index: Index, scope: Scope, question: str) -> list[reading.Mention]:
    """Names are looked up in the index itself, so there is no list of them to keep private or to erase."""
    unknown, found = reading.possible_names(question), []
    for _ in range(MOST_NAMES):
        if not unknown or not (hits := (await index.search([Search(scope.tagged(*{n.tag for n in unknown}), 1)]))[0]):
            break
        for name in (name for name in unknown if name.tag in hits[0].tags):
            found.append(replace(name, calling=True) if name.leading and points.PERSONA in hits[0].tags else name)
        unknown = [name for name in unknown if name.tag not in hits[0].tags]
    return found


def _speakers_meant(question: str, audience: Audience, asker: Person) -> set[str]:
    tags = set()
    if reading.speaks_of_self(question) and not asker.anonymous:
        tags |= {*map(points.speaker_tag, {asker.id, *audience.authors}), points.DM_PERSON}
        tags.add(points.name_tag(asker.name, "imported"))
    if reading.speaks_of_listener(question) and tags:
        # "What did you suggest for my trip?" is about both.
        tags.add(points.PERSONA)
    return tags


async def _share(index: Index, audience: Audience, subject: str, ranked: list[Ranked]) -> float:
    """How much of the budget the question has earned, by its best match in meaning or in words."""
    likeness = max((entry.turn.dense or 0.0 for entry in ranked), default=0.0)
    by_meaning = min(max((likeness - UNRELATED) / (RELATED - UNRELATED), 0.0), 1.0)
    matches = sorted((entry.turn for entry in ranked if entry.turn.sparse), key=lambda turn: -turn.sparse)[:3]
    if by_meaning == 1 or not matches:
        return by_meaning
    asked = set(words(subject))
    turns = await Transcript(index.redis).get(audience, [turn.id for turn in matches])
    covered = max((len(asked.intersection(words(turn.text))) / len(asked) for turn in turns), default=0.0)
    return max(by_meaning, min(2 * covered, 1.0) ** 2)


def _near_matches(ranked: list[Ranked]) -> list[Ranked]:
    """When even the best match is doubtful: only the matches themselves and the turns next to them."""
    matches = {entry.turn.id for entry in ranked if entry.turn.sparse or (entry.turn.dense or 0) > UNRELATED}
    near = [entry for entry in ranked if not matches.isdisjoint(range(entry.turn.id - 1, entry.turn.id + 2))]
    return sorted(near, key=lambda entry: -entry.relevance)


async def _fill(
    index: Index, audience: Audience, ranked: list[Ranked], subject: str, chars: int, share: float, strict: bool
) -> list[Turn]:
    """The text comes from Redis and is checked again, so a stale point shows nothing that it should not."""
    chosen: list[Turn] = []
    lines: set[str] = set()
    used = 0
    for start in range(0, len(ranked), PAGE):
        for turn in await Transcript(index.redis).get(
            audience, [entry.turn.id for entry in ranked[start : start + PAGE]]
        ):
            turn = _excerpt(turn, subject, min(max(chars // 4, SHORTEST_EXCERPT), chars - len(turn.name) - 2))
            # The best turn needs only to fit the whole budget.
            if used + len(turn.line) <= (chars * share if chosen else chars) and not (strict and turn.line in lines):
                chosen.append(turn)
                lines.add(turn.line)
                used += len(turn.line)
        if used >= 0.9 * chars * share:
            break
    return chosen


def _excerpt(turn: Turn, subject: str, limit: int) -> Turn:
    """A long turn's part that shares the most words with the question."""
    if len(turn.text) <= limit or limit < 40:
        return turn
    asked, size = set(words(subject)), limit - 2
    last = min(len(turn.text) - size, 50 * size)
    starts = [*range(0, last, size // 2), last]
    start = max(starts, key=lambda start: len(asked.intersection(words(turn.text[start : start + size]))))
    end = start + size
    return replace(turn, text=f"{'…' * (start > 0)}{turn.text[start:end]}{'…' * (end < len(turn.text))}")
