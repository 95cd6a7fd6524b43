"""The letters on a PDF page, with what only their places tell: which are raised, lowered or struck out."""

import math
import re
import unicodedata
from bisect import bisect
from collections.abc import Callable
from ctypes import byref, c_double, c_float
from dataclasses import dataclass, field
from itertools import groupby, product
from operator import attrgetter
from typing import Any

import pypdfium2.raw as raw

from greenroom.bot.features.documents.readers.marks import Look

Box = tuple[float, float, float, float]  # left, bottom, right, top
_CORNERS = attrgetter("left", "bottom", "right", "top")
THIN = 2.5  # points
MAX_OBJECTS = 20_000  # on a page; more make a drawing


@dataclass(slots=True)
class Glyph:
    text: str
    gap: str  # the spaces and line ends before it
    left: float
    right: float
    y: float  # of its baseline, or of the line that it is raised from
    size: float
    look: Look = Look.PLAIN


@dataclass
class Rules:
    """Straight lines: each level one as its height and ends, each upright one as its place and ends."""

    level: list[tuple[float, float, float]] = field(default_factory=list)
    upright: list[tuple[float, float, float]] = field(default_factory=list)

    def parts(self, left: float, right: float, y: float) -> bool:
        between = self.upright[bisect(self.upright, (left,)) : bisect(self.upright, (right,))]
        return any(bottom < y < top for _, bottom, top in between)

    def between(self, low: float, high: float) -> list[tuple[float, float, float]]:
        return self.level[bisect(self.level, (low,)) : bisect(self.level, (high,))]


def upright(layer: Any) -> Callable[[Box], Box]:
    """A function that turns a place on the page so that its text runs level, for tables that are set sideways."""
    count = layer.count_chars()
    drawn = [at for at in range(0, count, count // 30 + 1) if not raw.FPDFText_IsGenerated(layer, at)]
    angles = [raw.FPDFText_GetCharAngle(layer, at) for at in drawn]
    quarters = [round(angle / (math.pi / 2)) % 4 for angle in angles]
    match max(range(4), key=quarters.count):
        case 1:
            return lambda box: (-box[3], box[0], -box[1], box[2])
        case 2:
            return lambda box: (-box[2], -box[3], -box[0], -box[1])
        case 3:
            return lambda box: (box[1], -box[2], box[3], -box[0])
    return lambda box: box


def glyphs_of(layer: Any, turn: Callable[[Box], Box]) -> list[Glyph]:
    handle, box, matrix, x, y = layer.raw, raw.FS_RECTF(), raw.FS_MATRIX(), c_double(), c_double()
    text, count = layer.get_text_range(), layer.count_chars()
    if len(text) != count:  # PDFium leaves some codes out of the text, and counts some letters in halves
        text = "".join(chr(min(raw.FPDFText_GetUnicode(handle, index), 0x10FFFF)) for index in range(count))
    glyphs, gap, extent, baseline, size = [], "", None, 0.0, 1.0
    for index, letter in enumerate(text):
        if letter in " \r\n\t":
            gap += letter
            continue
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        left, bottom, right, top = turn(_CORNERS(box))
        if (bottom, top) != extent:  # each call costs, and letters as high as the last are on its line
            raw.FPDFText_GetCharOrigin(handle, index, x, y)
            raw.FPDFText_GetMatrix(handle, index, matrix)
            size = abs(raw.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d) or 1
            extent, baseline = (bottom, top), turn((x.value, y.value, x.value, y.value))[1]
        glyphs.append(Glyph(letter, gap, left, right, baseline, size))
        gap = ""
    return _with_ligatures_in_order(glyphs) if re.search("[\u0590-\u08ff]", text) else glyphs


def _with_ligatures_in_order(glyphs: list[Glyph]) -> list[Glyph]:
    """PDFium turns right-to-left text round letter by letter, also the letters of one glyph such as lam-alef."""
    for _, group in groupby(glyphs, lambda glyph: (glyph.left, glyph.right, glyph.y)):
        letters = list(group)
        if all(unicodedata.bidirectional(glyph.text) in ("R", "AL", "NSM") for glyph in letters):
            for glyph, text in zip(letters, [glyph.text for glyph in reversed(letters)], strict=True):
                glyph.text = text
    return glyphs


def rules_of(page: Any, turn: Callable[[Box], Box]) -> Rules:
    handle, rules, edges = page.raw, Rules(), [c_float() for _ in range(4)]
    for index in range(min(raw.FPDFPage_CountObjects(handle), MAX_OBJECTS)):
        drawn = raw.FPDFPage_GetObject(handle, index)
        if raw.FPDFPageObj_GetType(drawn) != raw.FPDF_PAGEOBJ_PATH:
            continue
        raw.FPDFPageObj_GetBounds(drawn, *map(byref, edges))
        left, bottom, right, top = turn((edges[0].value, edges[1].value, edges[2].value, edges[3].value))
        if top - bottom <= THIN:
            rules.level.append(((bottom + top) / 2, left, right))
        elif right - left <= THIN:
            rules.upright.append(((left + right) / 2, bottom, top))
    rules.level.sort()
    rules.upright.sort()
    return rules


def mark_scripts(glyphs: list[Glyph], rules: Rules) -> None:
    """PDFium often starts a new line at a raised letter, so the gaps around one are mended too."""
    base, edge, inside = None, 0.0, False
    for glyph in glyphs:
        if base is None:
            base, edge = glyph, glyph.right
            continue
        rise, distance = (glyph.y - base.y) / base.size, (glyph.left - edge) / base.size
        if abs(rise) > 0.07 and _is_script(glyph, base, rise, distance, inside, rules):
            glyph.look, glyph.y, glyph.size = Look.RAISED if rise > 0 else Look.LOWERED, base.y, base.size
            glyph.gap = " " * (distance > 0.15 and " " in glyph.gap)
            edge, inside = max(edge, glyph.right), True
            continue
        if inside and abs(rise) < 0.1 and distance > -0.5:
            glyph.gap = " " * (distance > 0.15)
        base, edge, inside = glyph, glyph.right, False


def _is_script(glyph: Glyph, base: Glyph, rise: float, distance: float, inside: bool, rules: Rules) -> bool:
    scale = glyph.size / base.size
    beside = glyph.left > base.right - 0.35 * base.size and distance < (0.4 if inside else 0.18)
    small = 0.45 < scale < 0.9 and -0.55 < rise < 0.7
    lifted = 0.9 <= scale < 1.05 and 0.25 < abs(rise) < 0.55 and glyph.text.isdecimal() and base.text.isalnum()
    if not (beside and (small or lifted)):
        return False
    # The halves of a small fraction lie on either side of a bar that is no wider than they are.
    bars = rules.between(base.y + 0.2 * base.size, base.y + 0.3 * base.size)
    return not any(base.right - 0.5 < left < (glyph.left + glyph.right) / 2 < right for _, left, right in bars)


def mark_struck(glyphs: list[Glyph], rules: Rules) -> None:
    """A line strikes out the letters that it crosses if they fill it, which a line in a drawing seldom does."""
    crossed: dict[tuple[float, float, float], list[Glyph]] = {}
    for (y, size), line in groupby(glyphs, attrgetter("y", "size")):
        if across := rules.between(y + 0.17 * size, y + 0.48 * size):
            for glyph, rule in product(line, across):
                if rule[1] < (glyph.left + glyph.right) / 2 < rule[2]:
                    crossed.setdefault(rule, []).append(glyph)
    for (_, left, right), letters in crossed.items():
        inked = sum(glyph.right - glyph.left for glyph in letters)
        if inked > 0.6 * (right - left - THIN) and any(glyph.text.isalnum() for glyph in letters):
            for glyph in letters:
                glyph.look |= Look.STRUCK
