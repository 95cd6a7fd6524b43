"""Dense and sparse scores for a pool of candidates, each also as a standard score over the whole scope."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from math import sqrt
from typing import TypeVar

from greenroom.bot.index.index import Index
from greenroom.bot.index.keywords import encode_question
from greenroom.bot.index.points import SAMPLES, turn_of
from greenroom.bot.index.vectors import Dense, Hit, Scope, Search

T = TypeVar("T")
SAMPLE_SIZE = 160
RARITY_SAMPLE = 5000  # counting words' rarity holds the event loop, so in a very long chat a sample stands for it
# A few imagined, unrelated points steady the statistics of a small scope: one turn alone is then not "average".
IMAGINED, USUAL_SPREAD = 8, 0.1


@dataclass(slots=True)
class Candidate:
    id: int
    tags: list[str]
    position: float
    size: int
    substance: float
    dense: float | None = None  # as `Embedder.likeness`; None if the point or the question has no dense vector
    sparse: float = 0.0
    piece: list[int] | None = None  # where a long turn is nearest in meaning, if not at its start


@dataclass(frozen=True, slots=True)
class Spread:
    mean: float = 0.0
    deviation: float = 1.0

    def z(self, score: float) -> float:
        return (score - self.mean) / self.deviation


@dataclass(slots=True)
class Candidates:
    index: Index
    scope: Scope
    query: Dense | None
    candidates: dict[int, Candidate] = field(default_factory=dict)
    dense: Spread = Spread()
    sparse: Spread = Spread()

    async def complete(self, more: Iterable[int] = ()) -> None:
        """Add those of the points that are in the scope, and give every candidate its dense score."""
        new = tuple(set(more) - self.candidates.keys())
        unscored = new + tuple(point for point, candidate in self.candidates.items() if candidate.dense is None)
        if self.query and unscored:
            await self.add([Search(replace(self.scope, only=unscored), len(unscored), self.query)])
        if unembedded := tuple(point for point in new if point not in self.candidates):
            await self.add([Search(replace(self.scope, only=unembedded), len(unembedded))])

    async def add(self, searches: list[Search]) -> list[list[Hit]]:
        found, known, likeness = await self.index.search(searches), self.candidates, self.index.embedder.likeness
        for search, hits in zip(searches, found, strict=True):
            for hit in hits:
                point = turn_of(hit.id) if hit.span else hit.id
                if hit.span and point in self.scope.without:
                    continue
                if (candidate := known.get(point)) is None:
                    candidate = known[point] = Candidate(point, hit.tags, hit.position, hit.size, hit.substance)
                if search.sparse:
                    candidate.sparse = hit.score
                elif search.dense and candidate.dense is None:  # hits come best first
                    candidate.dense, candidate.piece = likeness(hit.score), hit.span
        return found


async def gather(index: Index, scope: Scope, question: str, limit: int, meaning: Dense | None = None) -> Candidates:
    """The best `limit` points by each score. The question is embedded, unless its `meaning` is given."""
    pool, sparse = Candidates(index, scope, meaning or await index.query(question)), encode_question(question)
    # Words' rarity is counted over the places alone, which is much quicker and hardly differs.
    size = await index.count(places := Scope(scope.tags), exact=False)
    # One in four would save nothing: a second tag costs about that much.
    if one_in := max((one_in for one_in in SAMPLES if one_in > 4 and size >= one_in * RARITY_SAMPLE), default=0):
        places = places.tagged(SAMPLES[one_in])
    by_meaning = [Search(scope, limit, pool.query)] if pool.query else []
    matches, *near = await pool.add([Search(scope, limit, sparse=sparse, corpus=places), *by_meaning])
    ordinary = near[0] if near else []
    if 0 < len(ordinary) < limit:
        size = len(pool.candidates)
    if len(ordinary) == limit:
        ordinary = await _sample(pool, size)
    pool.dense = _spread([index.embedder.likeness(hit.score) for hit in ordinary], len(ordinary), USUAL_SPREAD)
    pool.sparse = _spread([hit.score for hit in matches], size, 0.0)
    return pool


async def _sample(pool: Candidates, size: int) -> list[Hit]:
    one_in = next((one_in for one_in in SAMPLES if size < one_in * SAMPLE_SIZE), max(SAMPLES))
    sample = Search(pool.scope.tagged(SAMPLES[one_in]), 2 * size // one_in + SAMPLE_SIZE, pool.query, scores_only=True)
    return (await pool.index.search([sample]))[0]


def _spread(scores: list[float], size: int, imagined_spread: float) -> Spread:
    """Of `size` points, where those without a score have 0."""
    size = max(size, len(scores)) + IMAGINED
    mean = sum(scores) / size
    squares = sum(score * score for score in scores) + IMAGINED * imagined_spread**2
    return Spread(mean, sqrt(max(squares / size - mean * mean, 0)) or 1.0)


def interleave(*rankings: Sequence[T]) -> list[T]:
    """The first of each ranking, then the second of each, without repeats."""
    return list(dict.fromkeys(item for rank in zip_longest(*rankings) for item in rank if item is not None))
