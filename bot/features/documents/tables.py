"""Tables, as passages that repeat their header and as values to compute on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from greenroom.bot.features.documents.chunks import SIZE, Chunk, Table, span, split
from greenroom.bot.features.documents.layout import Region, Row, regions
from greenroom.bot.features.documents.values import plain_columns, total_rows


@dataclass
class Found:
    """What has been read so far."""

    chunks: list[Chunk] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)

    def add(self, other: "Found") -> None:
        self.chunks += other.chunks
        self.tables += other.tables


def table(
    cells: Sequence[Sequence[str]], where: str = "", page: int = 0, heading: str = "", decimal: str = "."
) -> Found:
    """Placed by `where` and their rows. Empty rows count, so that the numbers match the sheet's.

    `decimal` is the decimal mark to assume if no number in the table settles it.
    """

    def place(first: int, last: int) -> str:
        return ", ".join(filter(None, [where, span("row", first, last)]))

    found = Found()
    for region in regions(cells):
        header, body = region.header, region.body
        title = " ".join(cell for _, row in region.titles for cell in row if cell)
        context = " › ".join(filter(None, [heading, title[:200]]))
        crowded = body and len(row_line(header)) + len(row_line(body[0][1])) >= SIZE  # it may fit beside no row
        above = region.titles + region.heads if crowded else region.titles
        pieces = [*_packed([], above), *_packed(header, body)]
        found.chunks += [Chunk(text, place(first, last), page, context) for text, first, last in pieces]
        if rows := region.records():
            found.tables.append(_values(region, rows, context, place(rows[0][0], rows[-1][0]), decimal))
    return found


def _values(region: Region, rows: list[Row], name: str, place: str, decimal: str) -> Table:
    width = max(len(region.header), *(len(row) for _, row in rows))
    columns, units = plain_columns(
        [[row[at] if at < len(row) else "" for _, row in rows] for at in range(width)], decimal
    )
    values = list(zip(*columns, strict=True))
    totals = total_rows(values)
    kept = [row for index, row in enumerate(values) if index not in totals]
    return Table(name, place, _names(region.header, width), units, kept, tuple(rows[at][0] for at in sorted(totals)))


def _names(header: list[str], width: int) -> tuple[str, ...]:
    names: dict[str, str] = {}
    for number, name in enumerate([*header, *[""] * (width - len(header))], 1):
        name = str(name) or f"column {number}"
        while name.casefold() in names:
            name = f"{name} {number}"
        names[name.casefold()] = name
    return tuple(names.values())


def row_line(row: Sequence[str]) -> str:
    return " | ".join(cell.replace("|", "\\|") for cell in row).rstrip(" |")


def _packed(header: list[str], rows: Sequence[Row]) -> Iterator[tuple[str, int, int]]:
    top = [row_line(header)] if header else []
    room = SIZE - sum(map(len, top))
    batch: list[tuple[int, str]] = []
    used = 0
    for number, row in rows:
        line = row_line(row)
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
