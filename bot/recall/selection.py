"""Fitting whole turns, statements and their corrections into one budget, with no sentence shown twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import merge
from itertools import accumulate

from greenroom.bot.memory.turns import Turn
from greenroom.bot.recall.corrections import Corrections
from greenroom.bot.recall.stated import Item, Statement

DOUBTFUL_SHARE = 0.12  # of the budget, for corrections that may well be none
SHORT_TURN = 160  # a correction comes with the rest of such a turn, which often says what holds now
MOST_IN_A_ROW = 3  # corrections of corrections


def size(item: Item) -> int:
    return len(item.line) if isinstance(item, Turn) else len(item.turn.speaker) + 2 + item.end - item.start


def in_proportion(*rankings: tuple[Sequence[Item], float]) -> list[Item]:
    """One order, whose every beginning gives each ranking its share of the characters."""
    places = [
        zip((used / share for used in accumulate(map(size, items), initial=0)), items, strict=False)
        for items, share in rankings
        if share
    ]
    return [item for _, item in merge(*places, key=lambda placed: placed[0])]


def select(items: Sequence[Item], corrections: Corrections, chars: int) -> list[Turn]:
    """Best first, except that a sure correction precedes what it corrects: no cut leaves that alone."""
    chosen, spare = _Chosen(), DOUBTFUL_SHARE * chars
    for item in items:
        if _turn_id(item) not in corrections:
            chosen.add_all([item], chars)
        elif chosen.add_all(list(_corrected(item, corrections, chosen)), chars):
            for doubtful in _later(item, corrections, sure=False):
                if size(doubtful) <= spare:
                    before = chosen.used
                    chosen.add_all(list(_corrected(doubtful, corrections, chosen)), min(chars, before + spare))
                    spare -= chosen.used - before
    return [shown.as_turn() for shown in chosen.shown.values()]


def _later(item: Item, corrections: Corrections, sure: bool) -> list[Statement]:
    found = corrections.get(_turn_id(item), ())
    return [_with_its_turn(one.later) for one in found if one.sure == sure and one.older.text in item.text]


def _corrected(item: Item, corrections: Corrections, chosen: "_Chosen", depth: int = MOST_IN_A_ROW) -> Iterator[Item]:
    """The item, after those of its sure corrections that are not yet chosen."""
    for correction in _later(item, corrections, sure=True) if depth else ():
        if not chosen.has(correction):
            yield from _corrected(correction, corrections, chosen, depth - 1)
    yield item


def _turn_id(item: Item) -> int:
    return item.id if isinstance(item, Turn) else item.turn.id


def _with_its_turn(statement: Statement) -> Statement:
    text = statement.turn.text
    whole = len(text) <= SHORT_TURN and "\n>" not in f"\n{text}"
    return Statement(statement.id, statement.turn, 0, len(text)) if whole else statement


@dataclass(slots=True)
class _Shown:
    turn: Turn
    text: str
    spans: tuple[tuple[int, int], ...] = ()  # of its author's own words; none if it was chosen as a turn

    @property
    def size(self) -> int:
        if self.spans:
            return len(self.turn.speaker) + 2 + len(self.text)
        return len(self.turn.line) - len(self.turn.text) + len(self.text)

    def as_turn(self) -> Turn:
        parts = () if self.spans else self.turn.parts
        unchanged = self.text == self.turn.text and parts == self.turn.parts
        return self.turn if unchanged else replace(self.turn, text=self.text, parts=parts)


class _Chosen:
    def __init__(self) -> None:
        self.shown: dict[int, _Shown] = {}
        self.used = 0

    def has(self, statement: Statement) -> bool:
        return statement.turn.id in self.shown and statement.text in self.shown[statement.turn.id].text

    def add_all(self, items: Sequence[Item], chars: float) -> bool:
        """All of them, or none if that would take the total past `chars`."""
        changed: dict[int, _Shown] = {}
        used = self.used
        for item in items:
            turn = _turn_id(item)
            before = changed.get(turn) or self.shown.get(turn)
            changed[turn] = _with(before, item)
            used += changed[turn].size - (before.size if before else 0)
            if used > chars:
                return False
        self.shown |= changed
        self.used = used
        return True


def _with(shown: _Shown | None, item: Item) -> _Shown:
    """How a turn would be shown once the item was added."""
    if isinstance(item, Turn):
        if shown and not shown.spans:
            return shown
        return _joined(_Shown(item, item.text), shown.text.split(" … ") if shown else ())
    if shown and (not shown.spans or item.text in shown.text):
        return _joined(shown, [item.text])
    return _cut(item.turn, [*(shown.spans if shown else ()), (item.start, item.end)])


def _joined(shown: _Shown, sentences: Sequence[str]) -> _Shown:
    """With those of the sentences that it lacks, as an excerpt may."""
    lacking = [sentence for sentence in sentences if sentence not in shown.text]
    return _Shown(shown.turn, " … ".join([shown.text, *lacking])) if lacking else shown


def _cut(turn: Turn, spans: Sequence[tuple[int, int]]) -> _Shown:
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if joined and not turn.text[joined[-1][1] : start].strip():
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return _Shown(turn, " … ".join(turn.text[start:end] for start, end in joined), tuple(joined))
