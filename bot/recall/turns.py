"""Finding the whole turns that bear on a question."""

from bisect import bisect
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import accumulate
from zoneinfo import ZoneInfo

from greenroom.bot.base.messages import Person
from greenroom.bot.index import Index, points, words
from greenroom.bot.index.scores import Candidate, gather
from greenroom.bot.index.vectors import Dense, Scope, Search
from greenroom.bot.index.wording import is_small_talk, says_i
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.recall import question as reading
from greenroom.bot.recall.dates import named_days
from greenroom.bot.recall.excerpts import excerpt
from greenroom.bot.recall.ranking import Hints, Ranked, best_first, rank
from greenroom.bot.recall.reader import Reader
from greenroom.bot.recall.stated import owner_tags

POOL, CHARS_A_CANDIDATE = 36, 100  # candidates by each score: at least that many, and more with more room
SPARE = 1.15  # more is read than fits, since some turns prove to be repeats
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
    meaning: Dense | None = None  # the subject's vector, where that is known without embedding it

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


@dataclass(frozen=True)
class Turns:
    """Those that an audience may read, outside `exclude`, for a budget of `chars`."""

    index: Index
    audience: Audience
    reader: Reader
    exclude: Collection[int]
    chars: int
    strict: bool  # only one of two equal lines is kept

    async def bearing_on(self, question: Question, room: float) -> list[Turn]:
        """Best first, and no more than fill `room`, or the share of the budget that the question earns."""
        scope, subject = replace(points.turns_for(self.audience), without=tuple(self.exclude)), question.subject
        hints = Hints(question.named | _speakers_meant(question.text, self.audience, question.asker), question.period)
        limit = max(POOL, int(room) // CHARS_A_CANDIDATE)
        ranked = await rank(await gather(self.index, scope, subject, limit, question.meaning), hints, limit)
        wants_all = _is_open_question(question.text, subject, bool(question.named), bool(question.period))
        wanted = [entry for entry in ranked if entry.relevance > 0 or (wants_all and entry.bonus)]
        if not (share := 1.0 if wants_all else await self._share(subject, ranked)):
            return []
        if share < 1:
            wanted = _near_matches(self.index, wanted)
        return await self._fill(best_first(wanted, self._longest, share == 1), subject, min(share * self.chars, room))

    @property
    def _longest(self) -> int:
        return max(self.chars // 4, SHORTEST_EXCERPT)

    async def _share(self, subject: str, ranked: list[Ranked]) -> float:
        """How much of the budget the question has earned, by its best match in meaning or in words."""
        likeness = max((entry.turn.dense or 0.0 for entry in ranked), default=0.0)
        unrelated, related = UNRELATED_AND_RELATED[self.index.embedder.multilingual]
        by_meaning = min(max((likeness - unrelated) / (related - unrelated), 0.0), 1.0)
        if by_meaning == 1:
            return 1.0
        matches = sorted((entry.turn for entry in ranked if entry.turn.sparse), key=lambda turn: -turn.sparse)[:3]
        asked, turns = set(words(subject)), (await self.reader.get(turn.id for turn in matches)).values()
        covered = max((len(asked.intersection(words(turn.whole_text))) / len(asked) for turn in turns), default=0.0)
        return max(by_meaning, min(2 * covered, 1.0) ** 2)

    async def _fill(self, ranked: list[Candidate], subject: str, room: float) -> list[Turn]:
        chosen: list[Turn] = []
        lines: set[str] = set()
        used = 0
        while ranked and used < 0.9 * room:
            ends = list(accumulate(min(turn.size, self._longest) for turn in ranked))
            count = bisect(ends, SPARE * room) + 1
            pieces, ranked = {turn.id: turn.piece for turn in ranked[:count]}, ranked[count:]
            for turn in (await self.reader.get(pieces)).values():
                turn = excerpt(turn, subject, pieces[turn.id], min(self._longest, self.chars - len(turn.speaker) - 2))
                # The best turn needs only to fit the whole budget.
                if used + len(line := turn.line) <= (room if chosen else self.chars) and line not in lines:
                    chosen.append(turn)
                    used += len(line)
                    if self.strict:
                        lines.add(line)
        return chosen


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


def _near_matches(index: Index, ranked: list[Ranked]) -> list[Ranked]:
    """When even the best match is doubtful: only the matches themselves and the turns next to them."""
    unrelated, _ = UNRELATED_AND_RELATED[index.embedder.multilingual]
    matches = {entry.turn.id for entry in ranked if entry.turn.sparse or (entry.turn.dense or 0) > unrelated}
    return [entry for entry in ranked if not matches.isdisjoint(range(entry.turn.id - 1, entry.turn.id + 2))]
