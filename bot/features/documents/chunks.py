"""Cutting text into passages that each know their place."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from greenroom.bot.features.documents.tidy import tidy, unwrap, word_mender

SIZE = 1000  # characters
OVERLAP = 150
WINDOW = 50_000  # the splitter slows down on long text that has no breaks


@dataclass(frozen=True, slots=True)
class Chunk:
    text: str
    place: str
    page: int = 0  # or slide
    heading: str = ""  # the headings above it, which help to find it


Value = int | float | str | None


@dataclass(frozen=True)
class Table:
    """A table's plain values, to compute on. Dates are ISO 8601 text, and 7.5% is 0.075."""

    name: str  # its sheet, title or heading; may be empty
    place: str
    header: tuple[str, ...]  # none is empty, and no two are the same in any case
    units: tuple[str, ...]  # for each column: `%`, `€`, `hours`, or nothing
    rows: Sequence[tuple[Value, ...]]  # each as wide as the header
    totals: tuple[int, ...] = ()  # the numbers of the rows that were left out, because they sum up others


@dataclass(frozen=True)
class Contents:
    """All that a reader got from a file."""

    kind: str  # such as `PDF`
    extent: str  # such as `117 pages`
    chunks: Sequence[Chunk]
    pages: int = 0  # or slides
    blank: tuple[int, ...] = ()  # pages with no text
    scans: tuple[tuple[int, str], ...] = ()  # pages that are pictures, with their places
    recognised: tuple[int, ...] = ()  # pages read by OCR
    tables: Sequence[Table] = ()


def span(unit: str, first: int, last: int) -> str:
    return f"{unit} {first}" if first == last else f"{unit}s {first}–{last}"


def split(text: str, size: int = SIZE, overlap: int = OVERLAP) -> Iterator[tuple[int, str]]:
    """Pieces with their offsets, cut at the largest break that fits: paragraph, line, sentence, word."""
    from semantic_text_splitter import TextSplitter

    splitter = TextSplitter(size, overlap=overlap, trim=False)
    start = 0
    while start < len(text):
        pieces = splitter.chunk_indices(text[start : start + WINDOW])
        more = start + WINDOW < len(text) and len(pieces) > 1
        for offset, piece in pieces[:-1] if more else pieces:
            if piece.strip():
                yield start + offset, piece
        start += pieces[-1][0] if more else WINDOW


def passages(text: str) -> Iterator[tuple[int, str]]:
    """Like `split`, but a scrap such as a heading stays with the text that follows it."""
    held: tuple[int, str] | None = None
    for offset, piece in split(text):
        if held:
            offset, piece = held[0], text[held[0] : offset + len(piece)]
        held = (offset, piece) if len(piece.strip()) < SIZE // 10 and not held else None
        if not held:
            yield offset, piece
    if held:
        yield held


def prose(text: str, place: str, page: int = 0, heading: str = "") -> list[Chunk]:
    return [Chunk(piece.strip(), place, page, heading) for _, piece in passages(text)]


def _placed(text: str, pieces: Iterable[tuple[int, str]], first: int) -> Iterator[Chunk]:
    line, counted = first, 0
    for offset, piece in pieces:
        start = offset + len(piece) - len(piece.lstrip())
        line += text.count("\n", counted, start) - text.count("\n", start, counted)
        counted = start
        yield Chunk(piece.strip("\n").rstrip(), span("line", line, line + piece.strip().count("\n")))


def code_lines(text: str, first: int = 1) -> list[Chunk]:
    """Source code, with its layout kept."""
    return [replace(chunk, text=tidy(chunk.text)) for chunk in _placed(text, split(text, overlap=0), first)]


def prose_lines(text: str) -> list[Chunk]:
    """Plain text, placed by the lines of the file as it was saved."""
    mend = word_mender(tidy(text))
    return [replace(chunk, text=tidy(mend(chunk.text)).strip()) for chunk in _placed(text, passages(text), 1)]


def page_prose(text: str, place: str, page: int) -> list[Chunk]:
    return prose(unwrap(tidy(text)), place, page)
