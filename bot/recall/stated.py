"""Finding what a person has said about themselves."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from math import log
from typing import TypeAlias

from greenroom.bot.base.messages import Person
from greenroom.bot.base.text import fold
from greenroom.bot.index import Index, points
from greenroom.bot.index.embedder import Rows
from greenroom.bot.index.keywords import encode_question
from greenroom.bot.index.scores import interleave
from greenroom.bot.index.vectors import Dense, Hit, Scope, Search
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.recall.meaning import Meanings, unit
from greenroom.bot.recall.reader import Reader

POOL, POOL_OF_A_KIND, MOST_REPEATS = 120, 24, 1000
CHARS_A_CANDIDATE = 40
LASTING_WEIGHT, LASTING_WEIGHT_IN_A_KIND = 1.3, 0.7
# Two short statements are worth more than one long one that is hardly nearer: this much likeness for each e-fold.
LENGTH_COST = 0.04
USUAL_MOST = 6  # statements in a turn; filters name only so many of a turn's ids, since they cost by the id


@dataclass(frozen=True, slots=True)
class Statement:
    id: int
    turn: Turn
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.turn.text[self.start : self.end]


Item: TypeAlias = Turn | Statement


def owner_tags(person: Person, audience: Audience) -> frozenset[str]:
    """What marks the person's own turns: their accounts, and their name in what was imported."""
    if person.anonymous:
        return frozenset()
    return frozenset(
        [*map(points.speaker_tag, {person.id, *audience.authors}), points.name_tag(person.name, "imported")]
    )


@dataclass(frozen=True)
class Statements:
    """Those of one person that an audience may read, outside the turns in `exclude`."""

    index: Index
    audience: Audience
    owner: frozenset[str]
    exclude: Collection[int] = ()

    @cached_property
    def scope(self) -> Scope:
        scope = points.statements_for(self.audience, sorted(self.owner))
        return replace(scope, without=points.part_ids(self.exclude, USUAL_MOST))

    async def exist(self) -> bool:
        return bool(self.owner and (await self.index.search([Search(self.scope, 1, scores_only=True)]))[0])

    async def bearing_on(self, subject: Rows, meanings: Meanings, chars: int) -> Sequence[Hit]:
        [hits] = await self._nearest(
            [subject + LASTING_WEIGHT * meanings.lasting], chars // CHARS_A_CANDIDATE + POOL_OF_A_KIND // 2
        )
        return _within(hits, chars)

    async def spread(self, meanings: Meanings | None, chars: int) -> list[Statement]:
        return distinct(await self.read(await self.of_each_kind(meanings, chars)))

    async def of_each_kind(self, meanings: Meanings | None, chars: int) -> Sequence[Hit]:
        """The best of each kind of fact, then the second best of each. With no embedder, any, newest first."""
        hits: list[Hit] = []
        if meanings and self.index.keeper.space:
            kinds = await self._nearest(meanings.kinds + LASTING_WEIGHT_IN_A_KIND * meanings.lasting, POOL_OF_A_KIND)
            by_id = {hit.id: hit for kind in kinds for hit in kind}
            hits = [by_id[point] for point in interleave(*([hit.id for hit in kind] for kind in kinds))]
        if sum(map(length, hits)) < chars:
            rest = replace(self.scope, without=(*self.scope.without, *(hit.id for hit in hits)))
            hits += sorted((await self.index.search([Search(rest, 2 * POOL)]))[0], key=lambda hit: -hit.position)
        return _within(hits, chars)

    async def same_as(self, text: str) -> list[Statement]:
        sparse = points.as_stated(encode_question(text))
        [hits] = await self.index.search([Search(self.scope, MOST_REPEATS, sparse=sparse)])
        return [one for one in await self.read(hits) if _plain(one.text) == _plain(text)]

    async def read(self, hits: Sequence[Hit], reader: Reader | None = None) -> list[Statement]:
        wanted = {points.turn_of(hit.id) for hit in hits}.difference(self.exclude)
        turns = await (reader or Reader(self.index.redis, self.audience)).get(wanted)
        return [
            Statement(hit.id, turn, *hit.span[:2])
            for hit in hits
            if (turn := turns.get(points.turn_of(hit.id))) and hit.span and hit.span[2] == points.checksum(turn)
        ]

    async def _nearest(self, queries: Iterable[Rows], limit: int) -> list[list[Hit]]:
        scope, space, likeness = self.scope, self.index.keeper.space, self.index.embedder.likeness
        found = await self.index.search([Search(scope, limit, Dense(space, unit(query).tolist())) for query in queries])
        return [sorted(hits, key=lambda hit: LENGTH_COST * log(length(hit)) - likeness(hit.score)) for hits in found]


def length(hit: Hit) -> int:
    """With a short name in front."""
    return 5 + (hit.span[1] - hit.span[0] if hit.span else 0)


def _within(hits: Sequence[Hit], chars: int) -> Sequence[Hit]:
    """With some to spare for those that turn out to be repeats."""
    return hits[: bisect_left(list(accumulate(map(length, hits))), 1.2 * chars) + 1]


def _plain(text: str) -> str:
    return fold(text).rstrip(".!。")


def distinct(statements: Sequence[Statement]) -> list[Statement]:
    """Of what was said more than once, the last time."""
    latest: dict[str, Statement] = {}
    for statement in statements:
        said = _plain(statement.text)
        if said not in latest or latest[said].turn.at < statement.turn.at:
            latest[said] = statement
    return list(latest.values())
