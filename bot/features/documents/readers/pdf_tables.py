"""A PDF page's text, in which words that line up in columns become rows of cells."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import attrgetter
from statistics import median

from greenroom.bot.features.documents.readers.marks import Look, Run, written
from greenroom.bot.features.documents.readers.pdf_glyphs import Glyph, Rules
from greenroom.bot.features.documents.values import is_figure

# In sizes of the font:
COLUMN_GAP = 0.9
LINE_STEP = 1.5
ROW_STEP = 3.5
_LIST_LABEL = re.compile(r"\W|\(?\w{1,3}[.)]|[\d.]+\.\d*|\[\w+\]")
_FORMULA = re.compile(r"[=^_{}|←-⋿]|^[()\[\]]$")
Span = tuple[float, float]


@dataclass(slots=True)
class Cell:
    """Words with no wide gap between them."""

    glyphs: list[Glyph]
    left: float
    right: float
    top: float  # the baselines of its first and last lines
    bottom: float
    size: float

    @property
    def text(self) -> str:
        return " ".join(text_of(self.glyphs).split())

    def shares(self, left: float, right: float) -> float:
        return min(self.right, right) - max(self.left, left)

    def take(self, below: "Cell") -> None:
        self.glyphs += below.glyphs
        self.left, self.right, self.bottom = min(self.left, below.left), max(self.right, below.right), below.bottom


def text_of(glyphs: Sequence[Glyph]) -> str:
    runs: list[Run] = []
    before = Look.PLAIN
    for look, group in groupby(glyphs, attrgetter("look")):
        first, *rest = group
        runs += [(first.gap, before & look), (first.text + "".join([one.gap + one.text for one in rest]), look)]
        before = look
    return written(runs).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")  # joins letters in halves


def page_parts(glyphs: list[Glyph], rules: Rules) -> Iterator[str | list[list[str]]]:
    """Text and tables, in the order of the page."""
    prose: list[Glyph] = []
    for rows in _blocks(_rows(_cells(glyphs, rules))):
        if grid := _grid(rows):
            yield text_of(prose)
            yield grid
            prose = []
        else:
            prose += [glyph for row in rows for cell in row for glyph in cell.glyphs]
    yield text_of(prose)


def _cells(glyphs: list[Glyph], rules: Rules) -> list[Cell]:
    cells: list[Cell] = []
    for word in _words(glyphs):
        cells.append(word)
        # More than once where the line runs both ways, and a later word closes a gap.
        while len(cells) > 1 and _is_beside(cells[-2], cells[-1], rules):
            cells[-2].take(cells.pop())
    return cells


def _words(glyphs: list[Glyph]) -> Iterator[Cell]:
    starts = [
        at
        for at, (one, other) in enumerate(pairwise(glyphs), 1)
        if other.gap or other.y != one.y or other.left > one.right + one.size / 2
    ]
    return (_cell(glyphs[start:end]) for start, end in pairwise([0, *starts, len(glyphs)]) if glyphs)


def _cell(glyphs: list[Glyph]) -> Cell:
    first, last = glyphs[0], glyphs[-1]
    return Cell(glyphs, min(first.left, last.left), max(first.right, last.right), first.y, first.y, first.size)


def _is_beside(one: Cell, other: Cell, rules: Rules) -> bool:
    start, end = (one.right, other.left) if other.left >= one.left else (other.right, one.left)
    near = abs(one.top - other.top) < one.size / 2 and end - start < COLUMN_GAP * one.size
    return near and not (rules.upright and rules.parts(start, end, one.top))


def _rows(cells: list[Cell]) -> list[list[Cell]]:
    """A file draws all the lines of one cell before the next cell."""
    rows: list[list[Cell]] = []
    for cell in cells:
        row = rows[-1] if rows else []
        over = [other for other in row if cell.shares(other.left, other.right) > 0]
        if (
            row
            and not over
            and min(one.bottom for one in row) - cell.size / 2 < cell.top < row[0].top + ROW_STEP * cell.size
        ):
            while len(row) == 1 < len(rows) and len(rows[-2]) == 1 and _is_under(row[0], first := rows[-2][0]):
                if (
                    first.top > cell.top + cell.size
                    or cell.shares(first.left, first.right) > 0
                    or cell.top < row[0].top + 1
                ):
                    break
                first.take(rows.pop()[0])
                row = rows[-1]
            row.append(cell)
        elif len(row) > 1 and len(over) == 1 and over[0] is row[-1] and _is_under(cell, row[-1]) and _runs_on(row[-1]):
            row[-1].take(cell)
        else:
            rows.append([cell])
    return rows


def _is_under(cell: Cell, above: Cell) -> bool:
    return 0 < above.bottom - cell.top < LINE_STEP * cell.size and cell.shares(above.left, above.right) > 0


def _runs_on(cell: Cell) -> bool:
    return len(cell.glyphs) > 6 and not is_figure(cell.text)


def _blocks(rows: list[list[Cell]]) -> Iterator[list[list[Cell]]]:
    """Runs of rows that may be a table. A row of one narrow cell may be inside it, with its other cells empty."""
    start = 0
    while start < len(rows):
        end = at = start + 1
        while len(rows[start]) > 1 and at < min(len(rows), end + 3):
            row = rows[at]
            step = min(cell.bottom for cell in rows[at - 1]) - max(cell.top for cell in row)
            spanned = sum(row[0].shares(cell.left, cell.right) > 0 for cell in rows[start])
            if not 0 < step < ROW_STEP * row[0].size or (len(row) == 1 and (spanned > 1 or len(row[0].glyphs) > 25)):
                break
            at += 1
            if len(row) > 1 or (at == end + 1 and is_figure(row[0].text)):
                end = at
        yield rows[start:end]
        start = end


def _grid(rows: list[list[Cell]]) -> list[list[str]]:
    """The cells under their columns, or nothing if they do not line up."""
    if len(rows) < 2:
        return []
    edges = sorted({round(cell.left, 1) for row in rows for cell in row})
    rows = [[part for cell in row for part in _parted(cell, edges)] for row in rows]
    columns = _columns(rows)
    grid = [[""] * len(columns) for _ in rows]
    for line, row in zip(grid, rows, strict=True):
        for cell in row:
            at = max(range(len(columns)), key=lambda at: cell.shares(*columns[at]))
            line[at] = f"{line[at]} {cell.text}".lstrip()
    # A name that is set to one side may not reach the figures that are set to the other.
    for at in range(len(columns) - 1, 0, -1):
        unnamed = not grid[0][at] or (at > 1 and not grid[0][at - 1])
        if unnamed and not any(line[at - 1] and line[at] for line in grid):
            for line in grid:
                line[at - 1] += line.pop(at)
    if not _is_table(grid, sum(map(len, rows))):
        return []
    width = len(grid[0])
    leftwards = sum(unicodedata.bidirectional(cell[0]) in ("R", "AL") for cell in grid[0] if cell) * 2 > width
    return [line[::-1] for line in grid] if leftwards else grid


def _parted(cell: Cell, edges: list[float]) -> list[Cell]:
    """A figure set to the right may almost touch the next column, which starts where it does in other rows."""
    if cell.top != cell.bottom:
        return [cell]
    inner = edges[bisect(edges, cell.left + cell.size) : bisect(edges, cell.right)]
    starts = [
        at for at, one in enumerate(cell.glyphs) if at and one.gap and any(abs(one.left - edge) < 0.3 for edge in inner)
    ]
    return (
        [_cell(cell.glyphs[start:end]) for start, end in pairwise([0, *starts, len(cell.glyphs)])] if starts else [cell]
    )


def _is_table(grid: list[list[str]], pieces: int) -> bool:
    """Lists, formulas, two columns of prose and the labels of a drawing line up too."""
    width, cells = len(grid[0]), [cell for line in grid for cell in line if cell]
    if width == 2:
        is_list = all(not line[0] or _LIST_LABEL.fullmatch(line[0]) for line in grid)
        if is_list or len(grid) < 3 or median(map(len, cells)) > 30:
            return False
    headed = sum(map(bool, grid[0])) >= max(width - 1, 2) and any(
        re.search(r"\w\w|[^\0-\u2e7f]", cell) for cell in grid[0]
    )
    formulas = sum(bool(_FORMULA.search(cell)) for cell in cells)
    return (
        headed
        and len(cells) >= 0.9 * pieces
        and formulas < len(cells) / (2 if all(map(all, grid)) and len(grid) > 2 else 5)
    )


def _columns(rows: list[list[Cell]]) -> list[Span]:
    """The fullest rows go first, so that a cell across two columns does not join them."""
    columns: list[Span] = []
    for row in sorted(rows, key=len, reverse=True):
        for cell in row:
            under = [at for at, column in enumerate(columns) if cell.shares(*column) > 0]
            if not under:
                columns.append((cell.left, cell.right))
            elif len(under) == 1:
                left, right = columns[under[0]]
                columns[under[0]] = min(left, cell.left), max(right, cell.right)
    return sorted(columns)
