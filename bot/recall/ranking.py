"""Ordering candidate turns. Every weight is in standard deviations of the chat's own scores."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from math import log

from greenroom.bot.index.scores import Candidate, Candidates
from greenroom.bot.index.vectors import Search

DENSE_WEIGHT, SPARSE_WEIGHT = 0.63, 0.37
# An answer rarely repeats the words of its question, so a turn gains a share of the scores at these distances.
NEIGHBOURS = {-2: 0.35, -1: 0.3, 1: 0.4, 2: 0.35}
SAME_SITTING = 3 * 3600
SPEAKER_BONUS, DATE_BONUS = 3.0, 4.0
LENGTH_COST = 0.42  # for each e-fold, since a long turn keeps several short ones out
DAY = 86_400
# People tell of things a little before they happen, and for some days after.
TOLD_BEFORE, TOLD_AFTER = DAY, 7 * DAY
# For each candidate by one score: the best turns whose neighbours are fetched, and the turns fetched for a hint.
ANCHORS, HINTED = 0.4, 1.3


@dataclass(frozen=True, slots=True)
class Hints:
    """What a question says about the turns that it wants, besides their subject."""

    speakers: Set[str] = frozenset()  # tags
    period: tuple[float, float] | None = None

    @property
    def told(self) -> tuple[float, float] | None:
        return self.period and (self.period[0] - TOLD_BEFORE, self.period[1] + TOLD_AFTER)

    def is_by_speaker(self, turn: Candidate) -> bool:
        return not self.speakers.isdisjoint(turn.tags)

    def bonus(self, turn: Candidate) -> float:
        bonus = 0.0 if self.speakers.isdisjoint(turn.tags) else SPEAKER_BONUS
        if self.period and self.period[0] - TOLD_BEFORE <= turn.position < self.period[1] + TOLD_AFTER:
            # The day itself goes first, or "yesterday" would mean today just as much.
            bonus += DATE_BONUS + (self.period[0] <= turn.position < self.period[1])
        return bonus


@dataclass(slots=True)
class Ranked:
    turn: Candidate
    relevance: float  # its own score with its neighbours' shares; 0 is an ordinary turn of this chat
    bonus: float  # for its speaker and its date


async def rank(pool: Candidates, hints: Hints, limit: int) -> list[Ranked]:
    """The candidates with their scores, in no order."""
    await _add_hinted(pool, hints, int(HINTED * limit))
    ranked = _scored(pool, pool.candidates, hints)
    anchors = sorted(ranked.values(), key=lambda entry: entry.relevance + entry.bonus)[-int(ANCHORS * limit) :]
    unscored = [point for point, turn in pool.candidates.items() if turn.dense is None]
    await pool.complete(near for entry in anchors for step in NEIGHBOURS if (near := entry.turn.id + step) > 0)
    ranked |= _scored(pool, [*unscored, *(pool.candidates.keys() - ranked.keys())], hints)
    for giver, own in [(entry.turn, entry.relevance) for entry in ranked.values() if entry.relevance > 0]:
        for step, share in NEIGHBOURS.items():
            if (taker := ranked.get(giver.id - step)) and abs(taker.turn.position - giver.position) <= SAME_SITTING:
                taker.relevance += share * own
    return list(ranked.values())


def best_first(ranked: Iterable[Ranked], longest: int, hinted: bool = True) -> list[Candidate]:
    """By their worth for the room that they take, up to `longest` characters. The later of two equal turns first."""

    def worth(entry: Ranked) -> tuple[float, float]:
        turn, score = entry.turn, entry.relevance + hinted * entry.bonus
        return score + turn.substance - LENGTH_COST * log(min(turn.size, longest) + 1), turn.position

    return [entry.turn for entry in sorted(ranked, key=worth, reverse=True)]


async def _add_hinted(pool: Candidates, hints: Hints, limit: int) -> None:
    """In a large chat, the speaker or the days that a question names may be missing from the best matches."""
    parts = []
    if hints.speakers and sum(map(hints.is_by_speaker, pool.candidates.values())) < limit:
        parts.append(pool.scope.tagged(*hints.speakers))
    if hints.period:
        parts += [replace(pool.scope, between=days) for days in (hints.period, hints.told)]
    await pool.add([Search(part, limit, pool.query) for part in parts])


def _scored(pool: Candidates, ids: Iterable[int], hints: Hints) -> dict[int, Ranked]:
    found = {}
    for turn in map(pool.candidates.__getitem__, ids):
        sparse = pool.sparse.z(turn.sparse)
        # A turn that is not embedded yet is taken to be about as near in meaning as it is in words.
        dense = min(sparse, 4.0) if turn.dense is None else pool.dense.z(turn.dense)
        found[turn.id] = Ranked(turn, DENSE_WEIGHT * dense + SPARSE_WEIGHT * sparse, hints.bonus(turn))
    return found
