"""Ordering candidate turns. Every weight is in standard deviations of the chat's own scores."""

from collections.abc import Set
from dataclasses import dataclass, replace
from heapq import nlargest

from greenroom.bot.index.scores import Candidate, Candidates
from greenroom.bot.index.vectors import Search

DENSE_WEIGHT, SPARSE_WEIGHT = 0.65, 0.35
# An answer rarely repeats the words of its question, so a turn gains a share of the scores at these distances.
NEIGHBOURS = {-2: 0.3, -1: 0.2, 1: 0.3, 2: 0.3}
SAME_SITTING = 3 * 3600
SPEAKER_BONUS, DATE_BONUS = 3.0, 4.0
DAY = 86_400
# People tell of things a little before they happen, and for some days after.
TOLD_BEFORE, TOLD_AFTER = DAY, 7 * DAY
# The best turns whose neighbours are fetched, even if those are no hits themselves.
ANCHORS = 40
HINTED = 100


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
        bonus = SPEAKER_BONUS * self.is_by_speaker(turn)
        if self.period and self.told and self.told[0] <= turn.position < self.told[1]:
            # The day itself goes first, or "yesterday" would mean today just as much.
            bonus += DATE_BONUS + (self.period[0] <= turn.position < self.period[1])
        return bonus


@dataclass(slots=True)
class Ranked:
    turn: Candidate
    relevance: float  # its own score with its neighbours' shares; 0 is an ordinary turn of this chat
    score: float


async def rank(pool: Candidates, hints: Hints) -> list[Ranked]:
    """Best first, and the later of two equal turns first."""
    await _add_hinted(pool, hints)
    bonuses = {turn.id: hints.bonus(turn) for turn in pool.candidates.values()}
    anchors = nlargest(ANCHORS, pool.candidates.values(), lambda turn: _fused(pool, turn) + bonuses[turn.id])
    await pool.complete(turn.id + step for turn in anchors for step in NEIGHBOURS if turn.id + step > 0)
    turns = pool.candidates
    relevance = {turn.id: _fused(pool, turn) for turn in turns.values()}
    for giver, own in [(turns[point], score) for point, score in relevance.items() if score > 0]:
        for step, share in NEIGHBOURS.items():
            if (near := giver.id - step) in turns and abs(turns[near].position - giver.position) <= SAME_SITTING:
                relevance[near] += share * own
    bonuses |= {point: hints.bonus(turns[point]) for point in turns.keys() - bonuses.keys()}
    ranked = [Ranked(turns[point], score, score + bonuses[point]) for point, score in relevance.items()]
    return sorted(ranked, key=lambda entry: (entry.score, entry.turn.position), reverse=True)


async def _add_hinted(pool: Candidates, hints: Hints) -> None:
    """In a large chat, the speaker or the days that a question names may be missing from the best matches."""
    parts = []
    if hints.speakers and sum(map(hints.is_by_speaker, pool.candidates.values())) < HINTED:
        parts.append(pool.scope.tagged(*hints.speakers))
    if hints.period:
        parts += [replace(pool.scope, between=days) for days in (hints.period, hints.told)]
    await pool.add([Search(part, HINTED, pool.query) for part in parts])


def _fused(pool: Candidates, turn: Candidate) -> float:
    sparse = pool.sparse.z(turn.sparse)
    # A turn that is not embedded yet is taken to be about as near in meaning as it is in words.
    dense = min(sparse, 4.0) if turn.dense is None else pool.dense.z(turn.dense)
    return DENSE_WEIGHT * dense + SPARSE_WEIGHT * sparse
