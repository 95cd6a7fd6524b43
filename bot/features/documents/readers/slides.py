"""PowerPoint decks, with their tables, charts, diagrams and notes."""

from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from typing import Any

from pptx.package import Package

from greenroom.bot.base.text import plural, shorten
from greenroom.bot.features.documents.chunks import Chunk, Contents, prose
from greenroom.bot.features.documents.limits import check_pages
from greenroom.bot.features.documents.readers.equations import MATH, linear
from greenroom.bot.features.documents.readers.web import parse_xml
from greenroom.bot.features.documents.tables import table
from greenroom.bot.features.documents.tidy import one_line

DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


def read_pptx(data: bytes) -> Contents:
    # Through the package, because `Presentation` refuses slide shows and templates, which hold the same slides.
    package: Any = Package.open(BytesIO(data))
    slides = package.main_document_part.presentation.slides
    check_pages(len(slides), "slides")
    chunks = [chunk for number, slide in enumerate(slides, 1) for chunk in _slide(slide, number)]
    blank = sorted(set(range(1, len(slides) + 1)) - {chunk.page for chunk in chunks})
    return Contents("slide deck", plural(len(slides), "slide"), chunks, pages=len(slides), blank=tuple(blank))


def _slide(slide: Any, number: int) -> list[Chunk]:
    root, place = parse_xml(slide.part.blob), f"slide {number}"
    title = one_line(slide.shapes.title.text) if slide.shapes.title is not None else ""
    grids = [_cells(grid) for grid in root.iter(DRAWING + "tbl")]
    for unwanted in list(root.iter(DRAWING + "tbl", "{*}Fallback")):
        unwanted.clear()
    lines = [title, *(line for line in _paragraphs(root) if line != title)]
    for link in slide.part.rels.values():
        if link.reltype.endswith(("/chart", "/diagramData")) and not link.is_external:
            linked = parse_xml(link.target_part.blob)
            lines += [*_paragraphs(linked), *_series(linked)]
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text.strip():
        lines.append(f"Notes: {one_line(notes.text)}")
    heading = shorten(title, 200)
    tables = [
        replace(chunk, place=place) for grid in grids for chunk in table(grid, page=number, heading=heading).chunks
    ]
    return prose("\n".join(filter(None, lines)), place, number, heading) + tables


def _paragraphs(element: Any) -> Iterator[str]:
    for paragraph in element.iter(DRAWING + "p"):
        pieces = paragraph.iter(DRAWING + "t", DRAWING + "br", MATH + "oMath")
        if line := one_line("".join(" " if piece.tag == DRAWING + "br" else linear(piece) for piece in pieces)):
            yield line


def _cells(grid: Any) -> list[list[str]]:
    return [[" ".join(_paragraphs(cell)) for cell in row.iter(DRAWING + "tc")] for row in grid.iter(DRAWING + "tr")]


def _series(chart: Any) -> Iterator[str]:
    for series in chart.iter("{*}ser"):
        labels, values = _points(series, "cat", "xVal"), _points(series, "val", "yVal")
        pairs = ", ".join(f"{labels.get(index, '')} = {value}" for index, value in values.items())
        yield one_line(f"Chart, {series.findtext('{*}tx//{*}v', 'values')}: {pairs}")


def _points(series: Any, *names: str) -> dict[str, str]:
    points = [point for name in names for point in series.iterfind(f"{{*}}{name}//{{*}}pt")]
    return {point.get("idx"): point.findtext("{*}v", "") for point in points}
