"""Tables as passages that repeat their header."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from greenroom.bot.features.documents.chunks import SIZE, Chunk, span, split
from greenroom.bot.features.documents.tidy import one_line

Row = tuple[int, list[str]]  # its number as a spreadsheet shows it, and its cells
HEADER_SEARCH = 30
_NUMBER = re.compile(r"[-+−(]?[$€£¥]?\s?\d[\d\s.,:/'-]*[%)€]?")
_PERIOD = re.compile(r"(19|20)\d\d(-\d\d){0,2}")


def table(cells: Sequence[Sequence[str]], where: str = "", page: int = 0, heading: str = "") -> list[Chunk]:
    """Chunks placed by `where` and their rows. Empty rows count, so that the numbers match the sheet's."""
    titles, heads, body = _divide(_filled(cells))
    header = [" ".join(filter(None, names)) for names in zip_longest(*(row for _, row in heads), fillvalue="")]
    title = " ".join(cell for _, row in titles for cell in row if cell)
    context = " › ".join(filter(None, [heading, title[:200]]))
    if body and len(_line(header)) + len(_line(body[0][1])) >= SIZE:  # it may fit beside no row
        titles += heads
    return [
        Chunk(text, ", ".join(filter(None, [where, span("row", first, last)])), page, context)
        for text, first, last in [*_packed([], titles), *_packed(header, body)]
    ]


def _filled(cells: Sequence[Sequence[str]]) -> list[Row]:
    """The rows and columns that hold anything."""
    rows = [
        (number, row) for number, raw in enumerate(cells, 1) if any(row := [cell and one_line(cell) for cell in raw])
    ]
    used = sorted({column for _, row in rows for column, cell in enumerate(row) if cell})
    return [(number, [row[column] for column in used if column < len(row)]) for number, row in rows]


def _divide(rows: list[Row]) -> tuple[list[Row], list[Row], list[Row]]:
    """The titles, the header and the data."""
    top = _header_index(rows)
    if top is None or top + 1 == len(rows):
        return [], [], rows
    first, second, *rest = (row for _, row in rows[top : top + 3])
    # Names under merged group names, or units under names, make a second row of header.
    stacked = (not all(first[1:]) or not second[0]) and not any(map(_NUMBER.fullmatch, second))
    end = top + (2 if stacked and rest and any(map(_NUMBER.fullmatch, rest[0])) else 1)
    return rows[:top], rows[top:end], rows[end:]


def _header_index(rows: Sequence[Row]) -> int | None:
    """The first row about as wide as the table, which skips titles; None if that row is already data."""
    widths = [sum(map(bool, row)) for _, row in rows[:HEADER_SEARCH]]
    if not widths:
        return None
    usual = sorted(widths)[len(widths) * 3 // 4]
    for index, width in enumerate(widths):
        # A table's corner is often empty; a line such as `Exported | 3 May` above it is not a header.
        cornered = width == usual - 1 and not rows[index][1][0]
        if width > usual * 0.7 or cornered:
            numbers = [cell for cell in rows[index][1] if _NUMBER.fullmatch(cell) and not _PERIOD.fullmatch(cell)]
            return None if (len(numbers) >= width / 2 and width <= 3) or len(numbers) == width else index
    return None


def _line(row: Sequence[str]) -> str:
    return " | ".join(cell.replace("|", "\\|") for cell in row).rstrip(" |")


def _packed(header: list[str], rows: Sequence[Row]) -> Iterator[tuple[str, int, int]]:
    top = [_line(header)] if header else []
    room = SIZE - sum(map(len, top))
    batch: list[tuple[int, str]] = []
    used = 0
    for number, row in rows:
        line = _line(row)
        if batch and used + len(line) >= room:
            yield "\n".join(top + [text for _, text in batch]), batch[0][0], batch[-1][0]
            batch, used = [], 0
        if len(line) >= room:
            yield from ((text, number, number) for text in _long_row(header, row))
        else:
            batch.append((number, line))
            used += len(line) + 1
    if batch:
        yield "\n".join(top + [text for _, text in batch]), batch[0][0], batch[-1][0]


def _long_row(header: list[str], row: list[str]) -> Iterator[str]:
    """A row that no chunk can hold: each cell beside its column's name, and each piece under the row's first cell."""
    names = [*header, *[""] * (len(row) - len(header))]
    lines = [f"{name}: {cell}" if name else cell for name, cell in zip(names, row, strict=False) if cell]
    lead = lines[:1] if len(lines) > 1 and len(lines[0]) < SIZE // 10 else []
    for _, piece in split("\n".join(lines[len(lead) :]), SIZE - SIZE // 10, 0):
        yield "\n".join([*lead, piece.strip()])
