"""Finding the whole turns that bear on a question."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from math import log
from zoneinfo import ZoneInfo

from greenroom.bot.base.messages import Person
from greenroom.bot.index import Index, points, words
from greenroom.bot.index.scores import gather
from greenroom.bot.index.vectors import Scope, Search
from greenroom.bot.index.wording import is_small_talk, says_i
from greenroom.bot.memory.transcript import Transcript
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.recall import question as reading
from greenroom.bot.recall.dates import named_days
from greenroom.bot.recall.ranking import Hints, Ranked, rank
from greenroom.bot.recall.stated import owner_tags

POOL = 100  # candidates by each score
PAGE = 80
LENGTH_COST = 0.3  # in standard deviations for each e-fold, since a long turn keeps several short ones out
QUESTION_CHARS = 2000
MOST_NAMES = 4
# The budget opens gradually, as the best turn's likeness to the question rises from the first to the second.
# A model that keeps all languages in one space finds unrelated texts more alike.
UNRELATED_AND_RELATED = {False: (0.22, 0.36), True: (0.29, 0.42)}
SHORTEST_EXCERPT = 600


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    asker: Person
    subject: str  # the text without speakers' names
    named: frozenset[str]  # the tags of the speakers that it asks about
    period: tuple[float, float] | None

    @property
    def is_idle(self) -> bool:
        if self.period or (self.named and reading.is_question(self.text)):
            return False
        return is_small_talk(self.subject) and not reading.is_about_self(self.subject)


async def read_question(index: Index, audience: Audience, text: str, asker: Person, zone: ZoneInfo) -> Question:
    text = _ends(text)
    names = await _speakers_named(index, points.turns_for(audience), text)
    named = frozenset(name.tag for name in names if not name.calling)
    return Question(text, asker, reading.without(text, names), named, period_in(text, zone))


async def turns_on(
    index: Index, audience: Audience, question: Question, chars: int, exclude: Collection[int], strict: bool
) -> list[Turn]:
    """Best first. With `strict`, only one of two equal lines is kept."""
    scope, subject = replace(points.turns_for(audience), without=tuple(exclude)), question.subject
    hints = Hints(question.named | _speakers_meant(question.text, audience, question.asker), question.period)
    ranked = await rank(await gather(index, scope, subject, POOL), hints)
    wants_all = _is_open_question(question.text, subject, bool(question.named), bool(question.period))
    wanted = [entry for entry in ranked if entry.relevance > 0 or (wants_all and hints.bonus(entry.turn))]
    share = 1.0 if wants_all else await _share(index, audience, subject, ranked)
    if share < 1:
        wanted = _near_matches(index, wanted)
    return await _fill(index, audience, wanted, subject, chars, share, strict) if share else []


def _ends(question: str) -> str:
    """Of a long paste, the start and the end, where people put their question."""
    half = QUESTION_CHARS // 2
    return question if len(question) <= QUESTION_CHARS else f"{question[:half]} {question[-half:]}"


def _is_open_question(question: str, subject: str, named: bool, dated: bool) -> bool:
    """What is Ben like? What did we talk about yesterday? Such questions resemble no turn, yet call for many."""
    if named and (reading.is_question(question) or not words(subject)):
        return True
    return reading.is_about_self(question) or (dated and reading.asks_about_the_past(question))


def period_in(question: str, zone: ZoneInfo) -> tuple[float, float] | None:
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
    if (says_i(question) or reading.is_about_self(question)) and not asker.anonymous:
        tags |= {*owner_tags(asker, audience), points.DM_PERSON}
    if reading.speaks_of_listener(question) and tags:
        # "What did you suggest for my trip?" is about both.
        tags.add(points.PERSONA)
    return tags


async def _share(index: Index, audience: Audience, subject: str, ranked: list[Ranked]) -> float:
    """How much of the budget the question has earned, by its best match in meaning or in words."""
    likeness = max((entry.turn.dense or 0.0 for entry in ranked), default=0.0)
    unrelated, related = UNRELATED_AND_RELATED[index.embedder.multilingual]
    by_meaning = min(max((likeness - unrelated) / (related - unrelated), 0.0), 1.0)
    matches = sorted((entry.turn for entry in ranked if entry.turn.sparse), key=lambda turn: -turn.sparse)[:3]
    if by_meaning == 1 or not matches:
        return by_meaning
    asked = set(words(subject))
    turns = await Transcript(index.redis).get(audience, [turn.id for turn in matches])
    covered = max((len(asked.intersection(words(turn.whole_text))) / len(asked) for turn in turns), default=0.0)
    return max(by_meaning, min(2 * covered, 1.0) ** 2)


def _near_matches(index: Index, ranked: list[Ranked]) -> list[Ranked]:
    """When even the best match is doubtful: only the matches themselves and the turns next to them."""
    unrelated, _ = UNRELATED_AND_RELATED[index.embedder.multilingual]
    matches = {entry.turn.id for entry in ranked if entry.turn.sparse or (entry.turn.dense or 0) > unrelated}
    near = [entry for entry in ranked if not matches.isdisjoint(range(entry.turn.id - 1, entry.turn.id + 2))]
    return sorted((replace(entry, score=entry.relevance) for entry in near), key=lambda entry: -entry.score)


async def _fill(
    index: Index, audience: Audience, ranked: list[Ranked], subject: str, chars: int, share: float, strict: bool
) -> list[Turn]:
    """The text comes from Redis and is checked again, so a stale point shows nothing that it should not."""
    chosen: list[Turn] = []
    lines: set[str] = set()
    used = 0
    for start in range(0, len(ranked), PAGE):
        scores = {entry.turn.id: entry.score for entry in ranked[start : start + PAGE]}
        page = await Transcript(index.redis).get(audience, scores)
        worth = {turn.id: scores[turn.id] - LENGTH_COST * log(min(len(turn.line), chars // 4 + 1)) for turn in page}
        for turn in sorted(page, key=lambda turn: -worth[turn.id]):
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
    """A long turn's parts that share the most words with the question. Outside text stays under its heading."""
    if len(turn.whole_text) <= limit or limit < 40:
        return turn
    asked = set(words(subject))
    if not turn.parts:
        return replace(turn, text=_best_window(turn.text, asked, limit))
    text = _best_window(turn.text, asked, limit // 2)
    part = max(turn.parts, key=lambda part: len(asked.intersection(words(part.text[: 50 * limit]))))
    room = limit - len(replace(turn, text=text, parts=(replace(part, text="…"),)).whole_text)
    parts = (replace(part, text=_best_window(part.text, asked, room)),) if room >= 20 else ()
    return replace(turn, text=text, parts=parts)


def _best_window(text: str, asked: set[str], limit: int) -> str:
    if len(text) <= limit:
        return text
    size = limit - 2
    last = min(len(text) - size, 50 * size)
    starts = [*range(0, last, size // 2), last]
    start = max(starts, key=lambda start: len(asked.intersection(words(text[start : start + size]))))
    end = start + size
    return f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}"
