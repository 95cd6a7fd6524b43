"""Where the tables on a sheet are: one below or beside another, each with its titles and header."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, zip_longest

from greenroom.bot.features.documents.tidy import one_line
from greenroom.bot.features.documents.values import Shown, is_figure, is_missing

Row = tuple[int, list[str]]  # its number as a spreadsheet shows it, and its cells
HEADER_SEARCH = 30
NEAR = 5  # rows that are looked at to tell what a column holds
_PERIOD = re.compile(r"(19|20)\d\d(-\d\d){0,2}")


@dataclass(frozen=True)
class Region:
    titles: list[Row]
    heads: list[Row]
    body: list[Row]

    @property
    def header(self) -> list[str]:
        """A name that was merged across columns belongs to each name under it."""
        header, group = [], ""
        for top, *lower in zip_longest(*(row for _, row in self.heads), fillvalue=""):
            name = "".join(lower)
            group = top or (group if name else "")
            header.append(name if name.startswith(group) and name else f"{group} {name}".strip())
            group = group if name and name != top else ""
        return header

    def records(self) -> list[Row]:
        """The body, without a header that is repeated on each page, or the notes below a gap."""
        heads = [row for _, row in self.heads]
        if not heads and len(self.body) == 1:  # a header with nothing under it, or a lone line
            return []
        rows = [(number, row) for number, row in self.body if row not in heads]
        end, wide = len(rows), len(self.header) > 1
        while end and wide and _width(row := rows[end - 1][1]) == 1 and not any(map(is_figure, row)):
            end -= 1
        gaps = (at for at in range(max(end, 1), len(rows)) if rows[at][0] > rows[at - 1][0] + 1)
        return rows[: next(gaps, len(rows))]


def regions(cells: Sequence[Sequence[str]]) -> Iterator[Region]:
    cleaned = ([cell if isinstance(cell, Shown) else cell and _cleaned(cell) for cell in row] for row in cells)
    rows = [(number, row) for number, row in enumerate(cleaned, 1) if any(row)]
    for strip in _side_by_side(rows):
        for stacked in _one_below_another(strip):
            for part in _side_by_side(stacked):
                yield _divide(_narrowed(part, _used(part)))


def _cleaned(cell: str) -> str:
    text = one_line(cell)
    return cell if text == cell else text  # a copy of each cell would double a large table


def _width(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _used(rows: Sequence[Row]) -> list[int]:
    width = max((len(row) for _, row in rows), default=0)
    return [at for at in range(width) if any(at < len(row) and row[at] for _, row in rows)]


def _narrowed(rows: list[Row], columns: Sequence[int]) -> list[Row]:
    if max(len(row) for _, row in rows) == len(columns):
        return rows
    narrow = ((number, [row[at] for at in columns if at < len(row)]) for number, row in rows)
    return [(number, row) for number, row in narrow if any(row)]


def _side_by_side(rows: list[Row]) -> list[list[Row]]:
    """An empty column parts two tables if each stands alone. Otherwise it is a spacer within one."""
    runs = [[at for _, at in run] for _, run in groupby(enumerate(_used(rows)), lambda pair: pair[1] - pair[0])]
    if len(runs) < 2 or min(map(len, runs)) < 2:
        return [rows] if rows else []
    parts = [_narrowed(rows, run) for run in runs]
    for left, right in pairwise(map(_divide, parts)):
        if not (left.heads and right.heads):
            return [rows]
        labelled = all(row[0] for _, row in right.body) and not is_figure(right.body[0][1][0])
        level = (left.heads[-1][0], left.body[-1][0]) == (right.heads[-1][0], right.body[-1][0])
        if not (left.header[0] == right.header[0] != "" or (labelled and not level)):
            return [rows]
    return parts


def _one_below_another(rows: list[Row]) -> Iterator[list[Row]]:
    start = 0
    for index in range(2, len(rows) - 1):
        row = rows[index][1]
        if index < start + 2 or any(map(_is_datum, row)) or _width(row) < 2:
            continue
        top = index  # titles go with the table under them
        while top > max(start, index - NEAR) and _is_title(rows[top - 1][1]):
            top -= 1
        gap = next((at for at in range(top, index + 1) if at and rows[at][0] > rows[at - 1][0] + 1), None)
        above = rows[max(start, top - NEAR) : top]
        if len(above) > 1 and _begins_table(row, above, rows[index + 1 : index + 1 + NEAR], gap is not None):
            if any(row == earlier for _, earlier in rows[start : min(start + NEAR, index)]) and top == index:
                continue  # the same header again
            yield rows[start : gap or top]
            start = gap or top
    yield rows[start:]


def _is_title(row: Sequence[str]) -> bool:
    return _width(row) == 1 and not any(map(_is_datum, row))


def _is_datum(cell: str) -> bool:
    return is_figure(cell) and not _PERIOD.fullmatch(cell)


def _begins_table(row: list[str], above: list[Row], below: list[Row], after_gap: bool) -> bool:
    if after_gap:
        columns = [at for at, cell in enumerate(row) if cell]
        moved = columns[-1] > _used(above)[-1] or (columns == _used(below) != _used(above) and len(below) > 1)
        return _names_figures(row, below) > 0 or moved
    # With no gap, it takes words in the midst of figures, and more of them than an `absent` among marks.
    if row[0][:1].isupper() and row[-1][:1].islower():  # `Ana | sick | away`
        return False
    named = _names_figures(row, below)
    other_width = _width(row) == _width(below[0][1]) and all(_width(row) != _width(cells) for _, cells in above)
    has_figures = any(map(_is_datum, above[-1][1]))
    return has_figures and (min(named, _names_figures(row, above[::-1])) > 1 or (named > 0 and other_width))


def _names_figures(row: list[str], below: Sequence[Row]) -> int:
    """How many columns of figures the row could be naming."""
    names = [cell for cell in row if cell]
    years = [int(name) for name in names if len(name) == 4 and _PERIOD.fullmatch(name)]
    amounts = years and {abs(one - other) for one, other in pairwise(years)} != {1}  # as in `Rent | 2000`
    if not below or amounts or len(set(names)) < len(names) or any(map(is_missing, names)):
        return 0
    pairs = [(name, cell) for name, cell in zip(row, below[0][1], strict=False) if name and not _is_datum(name)]
    return sum(_is_datum(cell) if _PERIOD.fullmatch(name) else is_figure(cell) for name, cell in pairs)


def _divide(rows: list[Row]) -> Region:
    top = _header_index(rows)
    if top is None or top + 1 == len(rows):
        return Region([], [], rows)
    first, second, *rest = (row for _, row in rows[top : top + 3])
    # Names under merged group names, or units under names, make a second row of header.
    spanning = not all(first[1:]) or len(first) < len(second) or not second[0] or len(set(first)) < len(first)
    stacked = spanning and not any(map(is_figure, second)) and rest and any(map(is_figure, rest[0]))
    end = top + (2 if stacked else 1)
    return Region(rows[:top], rows[top:end], rows[end:])


def _header_index(rows: Sequence[Row]) -> int | None:
    """The first row about as wide as the table, which skips titles; None if that row is already data."""
    widths = [_width(row) for _, row in rows[:HEADER_SEARCH]]
    usual = sorted(widths)[len(widths) * 3 // 4]
    for index, width in enumerate(widths):
        row = rows[index][1]
        # A table's corner is often empty; a line such as `Exported | 3 May` above it is not a header.
        cornered = width == usual - 1 and (not row[0] or _names_figures(row, rows[index + 1 : index + 2]) > 1)
        if (width > usual * 0.7 or cornered) and not _is_above_header(rows, index):
            numbers = sum(map(_is_datum, row))
            return None if (numbers >= width / 2 and width <= 3) or numbers == width else index
    return None


def _is_above_header(rows: Sequence[Row], index: int) -> bool:
    """Whether a row as wide as the table, such as `Budget | 2026`, has a better header soon after it."""
    number, row = rows[index]
    for at in range(index + 1, min(index + NEAR, len(rows) - 1)):
        names = rows[at][1]
        apart = rows[at][0] - number > at - index
        if (
            _width(names) >= max(_width(row), 1)
            and not any(map(is_figure, names))
            and _names_figures(names, rows[at + 1 : at + 2])
        ):
            return apart or (at == index + 1 and any(map(is_figure, row))) or row[0].endswith(":")
    return False
