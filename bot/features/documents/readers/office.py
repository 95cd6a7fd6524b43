"""Word processors' files, through anydoc.

anydoc works out styles and list numbers, but of a letter's look it reports only bold, italic and struck out. Bold and
italic mean nothing here, so each reader first puts them to other use: italic is raised, bold is lowered, and both
together are hidden.
"""

from collections.abc import Iterable, Iterator, Sequence

import anydoc

from greenroom.bot.base.language import tr
from greenroom.bot.features.documents.chunks import Contents, prose
from greenroom.bot.features.documents.limits import ENCRYPTED, Unreadable
from greenroom.bot.features.documents.outline import Block, flat, outline, sections
from greenroom.bot.features.documents.readers.marks import Look, Run, box, numeral, with_symbols, written
from greenroom.bot.features.documents.tidy import one_line, tidy

NUMERALS = {"decimal": "1", "lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


def text_document(kind: str, blocks: Iterable[Block], margins: Iterable[str] = ()) -> Contents:
    """`margins` are the lines of its headers and footers, where letters keep their sender and reference number."""
    found = outline(blocks)
    lines = "\n".join(line for line in dict.fromkeys(map(one_line, margins)) if not line.isdecimal())
    return Contents(kind, sections(found.chunks), found.chunks + prose(lines, "header and footer"), tables=found.tables)


def office_blocks(data: bytes, kind: anydoc.Format) -> list[Block]:
    try:
        document = anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise Unreadable(tr(ENCRYPTED)) from None
    except anydoc.ResourceLimitError:
        raise Unreadable(tr("It is too large or too deeply nested to read. Split it into smaller files.")) from None
    walker = _Walker({note.id: number for number, note in enumerate(document.notes, 1)})
    notes = [f"[^{walker.notes[note.id]}]: {flat(walker.blocks(note.blocks))}" for note in document.notes]
    return [*walker.blocks(document.blocks), *map(Block, notes)]


class _Walker:
    def __init__(self, notes: dict[str, int]) -> None:
        self.notes = notes

    def blocks(self, blocks: Sequence[anydoc.Block]) -> Iterator[Block]:
        for block in blocks:
            if block.content is not None:
                lines = map(one_line, with_symbols(written(self._runs(block.content))).split("\n"))
                yield Block((" " if block.level else "\n").join(filter(None, lines)), block.level or 0)
            elif block.list:
                yield from self._list(block.list)
            elif block.table:
                yield from self._table(block.table)
            elif block.text:
                yield Block(tidy(block.text).strip("\n"))
            else:
                yield from self.blocks(block.blocks or [])

    def _runs(self, inlines: Sequence[anydoc.Inline]) -> Iterator[Run]:
        for inline in inlines:
            if style := inline.style:
                script = Look.RAISED if style.italic else Look.LOWERED if style.bold else Look.PLAIN
                if not (style.bold and style.italic):
                    yield inline.text or "", script | (Look.STRUCK if style.strike else Look.PLAIN)
            elif inline.kind == "link":
                yield from self._runs(inline.content or [])
            elif inline.kind == "checkbox":
                yield f"{box(bool(inline.checked))} ", Look.PLAIN
            elif inline.note_id in self.notes:
                yield f"[^{self.notes[inline.note_id]}]", Look.PLAIN
            else:
                yield (
                    "\n" if inline.kind == "line_break" else inline.text or (inline.alt and f" {inline.alt} ") or "",
                    Look.PLAIN,
                )

    def _list(self, items: anydoc.List) -> Iterator[Block]:
        for number, item in enumerate(items.items, items.start):
            counted = f"{numeral(number, NUMERALS[items.marker])}." if items.marker in NUMERALS else "-"
            label = one_line(with_symbols(item.marker_label or counted))
            if item.blocks and item.blocks[0].list:  # it only indents the list inside it
                label = ""
            for block in self.blocks(item.blocks):
                yield Block(f"{label} {block.text}".lstrip(), block.level) if block.text else block
                label = "" if block.text else label

    def _table(self, table: anydoc.Table) -> Iterator[Block]:
        grid = table.grid
        cells = [[list(self.blocks(slot.cell.blocks)) if slot.cell else [] for slot in row] for row in grid]
        inner = [block for row in cells for cell in row for block in cell]
        if table.kind == "layout" or max(map(len, grid), default=0) < 2 or any(block.rows for block in inner):
            yield from inner
            return
        # A cell that is merged downwards belongs to each of its rows.
        yield Block(
            rows=[
                [
                    flat(cells[slot.origin_row or 0][at] if slot.origin_col == at else own[at])
                    for at, slot in enumerate(row)
                ]
                for row, own in zip(grid, cells, strict=True)
            ]
        )
