"""Where the bars, lines and labels of a stacked chart go, in percent, so that its text keeps its size at any width."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, log10

BAR_SHARE = 0.72
MOST_LINES = 4


@dataclass(frozen=True)
class Bar:
    series: int
    column: int
    amount: float
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    lines: list[tuple[float, float]]  # an amount, and its distance from the top
    middles: list[float]  # of the columns


def stacked(series: Sequence[Sequence[float]]) -> Chart:
    """Each series has an amount for every column. The first lies at the bottom."""
    columns = list(zip(*series, strict=True))
    highest = max(map(sum, columns)) or 1
    scale = 10 ** floor(log10(highest / MOST_LINES))
    step = next(factor * scale for factor in (1, 2, 5, 10) if factor * scale * MOST_LINES >= highest)
    amounts = [step * line for line in range(MOST_LINES + 1) if step * (line - 1) < highest]
    top, slot, bars = amounts[-1], 100 / len(columns), []
    for column, parts in enumerate(columns):
        x, y = slot * (column + (1 - BAR_SHARE) / 2), 100.0
        for number, amount in enumerate(parts):
            if amount:
                y -= (height := 100 * amount / top)
                bars.append(Bar(number, column, amount, *(round(size, 2) for size in (x, y, slot * BAR_SHARE, height))))
    middles = [round(slot * (column + 0.5), 2) for column in range(len(columns))]
    return Chart(bars, [(amount, round(100 - 100 * amount / top, 2)) for amount in amounts], middles)
