"""Documents made of headings, paragraphs and tables, as passages placed by their heading."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

from greenroom.bot.base.text import shorten
from greenroom.bot.features.documents.amounts import amount
from greenroom.bot.features.documents.chunks import Chunk, passages, span
from greenroom.bot.features.documents.tables import Found, table
from greenroom.bot.features.documents.tidy import one_line


@dataclass(frozen=True, slots=True)
class Block:
    text: str = ""
    level: int = 0  # above 0 for a heading
    rows: list[list[str]] | None = None


def outline(blocks: Iterable[Block], untitled: str = "") -> Found:
    """Text under no heading is placed by `untitled`, or else by its paragraphs."""
    found = Found()
    tables = paragraphs = 0
    for titles, section in _sections(blocks):
        place = f"§ {shorten(titles[-1], 60)}" if titles else untitled
        heading = shorten(" › ".join(titles), 200)
        for tabular, run in groupby(section, lambda block: block.rows is not None):
            if tabular:
                for block in run:
                    tables += 1
                    found.add(table(block.rows or [], f"{place}, table {tables}".lstrip(", "), heading=heading))
            else:
                texts = [block.text for block in run]
                pieces = _paragraphs(texts, paragraphs)
                found.chunks += [replace(chunk, place=place or chunk.place, heading=heading) for chunk in pieces]
                paragraphs += len(texts)
    return found


def flat(blocks: Iterable[Block]) -> str:
    return one_line(" ".join(block.text or " ".join(map(" ".join, block.rows or [])) for block in blocks))


def sections(chunks: list[Chunk]) -> str:
    """A document's extent."""
    headed = len({chunk.heading for chunk in chunks} - {""})
    return amount(headed, "section") if headed else amount(sum(len(chunk.text.split()) for chunk in chunks), "word")


def _sections(blocks: Iterable[Block]) -> Iterator[tuple[list[str], list[Block]]]:
    """Each section with the headings above it. A heading with nothing under it joins the next section."""
    path: list[Block] = []
    section: list[Block] = []
    for block in blocks:
        if not (block.text or block.rows):
            continue
        if block.level:
            if section and not section[-1].level:
                yield [title.text for title in path], section
                section = []
            path = [*(title for title in path if title.level < block.level), block]
        elif block.rows and all(earlier.level for earlier in section):
            section = [title for title in section if title not in path]  # the table's chunks carry these
        section.append(block)
    yield [title.text for title in path], section


def _paragraphs(texts: list[str], before: int) -> Iterator[Chunk]:
    starts = [0, *accumulate(len(text) + 2 for text in texts)]
    for offset, piece in passages("\n\n".join(texts)):
        first = bisect_right(starts, offset + len(piece) - len(piece.lstrip()))
        last = bisect_right(starts, offset + len(piece.rstrip()) - 1)
        yield Chunk(piece.strip(), span("paragraph", before + first, before + last))
