"""Fitting whole turns, statements and their corrections into one budget, with no sentence shown twice."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from heapq import merge
from itertools import accumulate
from typing import TypeAlias

from greenroom.bot.memory.turns import Turn
from greenroom.bot.recall.corrections import Correction
from greenroom.bot.recall.stated import Statement

Item: TypeAlias = Turn | Statement

DOUBTFUL_SHARE = 0.12  # of the budget, for corrections that may well be none
SHORT_TURN = 160  # a correction comes with the rest of such a turn, which often says what holds now
MOST_IN_A_ROW = 3  # corrections of corrections


def size(item: Item) -> int:
    return len(item.line) if isinstance(item, Turn) else len(item.turn.name) + 2 + item.end - item.start


def in_proportion(*rankings: tuple[Sequence[Item], float]) -> list[Item]:
    """One order, whose every beginning gives each ranking its share of the characters."""
    places = [
        zip((used / share for used in accumulate(map(size, items), initial=0)), items, strict=False)
        for items, share in rankings
        if share
    ]
    return [item for _, item in merge(*places, key=lambda placed: placed[0])]


def select(items: Sequence[Item], corrections: Mapping[Statement, list[Correction]], chars: int) -> list[Turn]:
    """Best first, except that a sure correction precedes what it corrects: no cut leaves that alone."""
    by_turn: dict[int, list[tuple[str, Correction]]] = defaultdict(list)
    for old, found in corrections.items():
        by_turn[old.turn.id] += [(old.text, correction) for correction in found]

    def later(item: Item, sure: bool) -> list[Statement]:
        found = by_turn[item.id if isinstance(item, Turn) else item.turn.id]
        return [_with_its_turn(one.later) for old, one in found if one.sure == sure and old in item.text]

    def with_corrections(item: Item, depth: int = MOST_IN_A_ROW) -> Iterator[Item]:
        for correction in later(item, sure=True) if depth else ():
            if not chosen.has(correction):
                yield from with_corrections(correction, depth - 1)
        yield item

    chosen, spare = _Chosen(), DOUBTFUL_SHARE * chars
    for item in items:
        if chosen.add_all(list(with_corrections(item)), chars):
            for doubtful in later(item, sure=False):
                if size(doubtful) <= spare:
                    before = chosen.used
                    chosen.add_all(list(with_corrections(doubtful)), min(chars, before + spare))
                    spare -= chosen.used - before
    return list(chosen.shown.values())


def _with_its_turn(statement: Statement) -> Statement:
    text = statement.turn.text
    return (
        replace(statement, start=0, end=len(text))
        if len(text) <= SHORT_TURN and "\n>" not in f"\n{text}"
        else statement
    )


class _Chosen:
    def __init__(self) -> None:
        self.shown: dict[int, Turn] = {}
        self.used = 0
        self._spans: dict[int, tuple[tuple[int, int], ...]] = {}
        self._turns: dict[int, Turn] = {}  # those that were chosen as turns, which may be cut to an excerpt

    def has(self, statement: Statement) -> bool:
        return statement.turn.id in self.shown and statement.text in self.shown[statement.turn.id].text

    def add_all(self, items: Sequence[Item], chars: float) -> bool:
        """All of them, or none if that would take the total past `chars`."""
        before = dict(self.shown), dict(self._spans), dict(self._turns), self.used
        for item in items:
            if isinstance(item, Turn) or not self.has(item):
                self._add(item)
            if self.used > chars:
                self.shown, self._spans, self._turns, self.used = before
                return False
        return True

    def _add(self, item: Item) -> None:
        after = self._with(item)
        self.used += len(after.line) - (len(self.shown[after.id].line) if after.id in self.shown else 0)
        self.shown[after.id] = after
        if isinstance(item, Turn) or after.id in self._turns:
            self._turns[after.id] = after
        else:
            self._spans[after.id] = (*self._spans.get(after.id, ()), (item.start, item.end))

    def _with(self, item: Item) -> Turn:
        """How its turn would be shown once the item was added."""
        if isinstance(item, Turn):
            if item.id in self._turns:
                return self._turns[item.id]
            return _joined(item, self.shown[item.id].text.split(" … ")) if item.id in self.shown else item
        if item.turn.id in self._turns:
            return _joined(self._turns[item.turn.id], [item.text])
        return _cut(item.turn, [*self._spans.get(item.turn.id, ()), (item.start, item.end)])


def _joined(turn: Turn, sentences: Sequence[str]) -> Turn:
    """The turn, with those of the sentences that its excerpt lacks."""
    lacking = [sentence for sentence in sentences if sentence not in turn.text]
    return replace(turn, text=" … ".join([turn.text, *lacking])) if lacking else turn


def _cut(turn: Turn, spans: Sequence[tuple[int, int]]) -> Turn:
    """Only these parts of the author's own words."""
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if joined and not turn.text[joined[-1][1] : start].strip():
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    text = " … ".join(turn.text[start:end] for start, end in joined)
    return turn if text == turn.text and not turn.parts else replace(turn, text=text, parts=())
