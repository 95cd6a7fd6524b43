"""A line chart, as a PNG. matplotlib would add 60 MB to every install, for this one picture."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from importlib.resources import files
from io import BytesIO
from itertools import cycle
from math import ceil, floor

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Values = NDArray[np.float64]
Span = tuple[float, float]

COLOURS = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b")
GRID, ZERO, INK = "#e6e6e6", "#aaaaaa", "#000000"
# Pillow draws lines with hard edges, so the chart is drawn this many times too large. Sizes are of the large one.
SMOOTHING = 3
WIDTH, HEIGHT = 960 * SMOOTHING, 600 * SMOOTHING
LETTERS, ROW, GAP, THIN, THICK, SWATCH = 48, 72, 24, 3, 8, 90
MOST_TICKS = 10


def line_chart(name: str, xs: Values, curves: Sequence[tuple[str, Values]], shown: Span | None = None) -> bytes:
    """A curve is broken where it is NaN. `shown` is the range of the values that are in view; by default all."""
    font = ImageFont.truetype(BytesIO((files("ziafont") / "fonts" / "DejaVuSans.ttf").read_bytes()), LETTERS)
    picture = Image.new("RGB", (WIDTH, HEIGHT), "white")
    pen = ImageDraw.Draw(picture)
    across, up = _around(xs, 0), shown or _around(np.concatenate([ys for _, ys in curves]), 0.05)

    y_ticks = ticks(up, MOST_TICKS)
    left = round(max(map(font.getlength, y_ticks.values()), default=0)) + 2 * GAP
    for most in range(MOST_TICKS, 2, -1):  # long numbers get fewer ticks
        x_ticks = ticks(across, most)
        widest = max(map(font.getlength, x_ticks.values()), default=0)
        if (widest + 2 * GAP) * (len(x_ticks) + 1) < WIDTH - left:
            break
    left, right = max(left, round(widest / 2) + GAP), WIDTH - round(widest / 2) - GAP
    top, bottom = _legend(pen, font, [label for label, _ in curves], left), HEIGHT - 2 * ROW - GAP

    area = Image.new("RGB", (right - left, bottom - top), "white")  # of its own, so that it clips the curves
    inside = ImageDraw.Draw(area)
    for value, label in x_ticks.items():
        x = float(_share(np.array(value), across)) * area.width
        inside.line([(x, 0), (x, area.height)], GRID if value else ZERO, THIN)
        pen.text((left + x, bottom + GAP), label, INK, font, anchor="mt")
    for value, label in y_ticks.items():
        y = (1 - float(_share(np.array(value), up))) * area.height
        inside.line([(0, y), (area.width, y)], GRID if value else ZERO, THIN)
        pen.text((left - GAP, top + y), label, INK, font, anchor="rm")
    for (_, ys), colour in zip(curves, cycle(COLOURS), strict=False):
        for run in _runs(_share(xs, across) * area.width, (1 - _share(ys, up)) * area.height):
            inside.line(run, colour, THICK)
            for x, y in run:  # rounds the joints, and shows a point that stands alone
                inside.circle((x, y), THICK / 2 - 0.5, colour)
    picture.paste(area, (left, top))
    pen.rectangle((left, top, right, bottom), outline=INK, width=THIN)
    pen.text(((left + right) / 2, HEIGHT - GAP), name, INK, font, anchor="md")

    picture.reduce(SMOOTHING).save(file := BytesIO(), "PNG")
    return file.getvalue()


def ticks(span: Span, most: int) -> dict[float, str]:
    """Round values within the span, each with a label that tells it from its neighbours."""
    low, high = map(Decimal, map(repr, span))
    unit = Decimal(1).scaleb(((high - low) / most).adjusted())
    step = next(unit * size for size in (1, 2, 5, 10, 20) if (high - low) / (unit * size) <= most)
    values = [step * count for count in range(ceil(low / step), floor(high / step) + 1)]
    plain = max(abs(low), abs(high)) < 10**9 and step > Decimal("1e-7")
    return {float(value): _label(value, plain) for value in values}


def _label(value: Decimal, plain: bool) -> str:
    return format(value.normalize(), "f" if plain or not value else "e").replace("e+", "e").replace("-", "−")


def _around(values: Values, margin: float) -> Span:
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    size = max(abs(low), abs(high))
    if high - low <= max(size * 1e-13, 1e-300):  # constant, but for rounding
        return (low - size / 20, high + size / 20) if size > 1e-290 else (-1, 1)
    return low - (high - low) * margin, high + (high - low) * margin


def _share(values: Values, span: Span) -> Values:
    """From 0 to 1 within the span. What is far outside is brought nearer, since Pillow counts pixels in 32 bits."""
    with np.errstate(over="ignore"):
        return np.clip((values - span[0]) / (span[1] - span[0]), -10, 11)


def _runs(xs: Values, ys: Values) -> Iterator[list[tuple[float, float]]]:
    known = np.flatnonzero(np.isfinite(ys))
    for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
        yield list(zip(xs[run].tolist(), ys[run].tolist(), strict=True))


def _legend(pen: ImageDraw.ImageDraw, font: ImageFont.FreeTypeFont, labels: list[str], left: int) -> int:
    """Above the chart, where it hides no curve. Returns where the chart may begin."""
    x, y = float(left), GAP + ROW // 2
    for label, colour in zip(labels, cycle(COLOURS), strict=False):
        width = SWATCH + GAP + font.getlength(label)
        if x > left and x + width > WIDTH - GAP:
            x, y = left, y + ROW
        pen.line([(x, y), (x + SWATCH, y)], colour, THICK)
        pen.text((x + SWATCH + GAP, y), label, INK, font, anchor="lm")
        x += width + 3 * GAP
    return y + ROW // 2 + GAP
