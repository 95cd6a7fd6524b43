"""PowerPoint decks, with their tables, charts, diagrams and notes."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from pptx.package import Package

from greenroom.bot.features.documents.chunks import Contents
from greenroom.bot.features.documents.limits import check_pages
from greenroom.bot.features.documents.outline import Block
from greenroom.bot.features.documents.readers.deck import Slide, deck
from greenroom.bot.features.documents.readers.equations import MATH, linear
from greenroom.bot.features.documents.readers.marks import Look, Run, numeral, symbol, with_symbols, written
from greenroom.bot.features.documents.readers.package import local, parse_xml
from greenroom.bot.features.documents.tidy import one_line

DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


def read_pptx(data: bytes) -> Contents:
    # Through the package, because `Presentation` refuses slide shows and templates, which hold the same slides.
    package: Any = Package.open(BytesIO(data))
    slides = package.main_document_part.presentation.slides
    check_pages(len(slides), "slide")
    return deck([_slide(slide) for slide in slides])


def _slide(slide: Any) -> Slide:
    root = parse_xml(slide.part.blob)
    title = " ".join(_paragraphs(slide.shapes.title.element)) if slide.shapes.title is not None else ""
    grids = [_cells(grid) for grid in root.iter(DRAWING + "tbl")]
    for unwanted in list(root.iter(DRAWING + "tbl", "{*}Fallback")):
        unwanted.clear()
    lines = [line for line in _paragraphs(root, slide) if line != title]
    for link in slide.part.rels.values():
        if link.reltype.endswith(("/chart", "/diagramData")) and not link.is_external:
            linked = parse_xml(link.target_part.blob)
            lines += [*_paragraphs(linked), *_series(linked)]
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None and notes.text.strip():
        lines.append(f"Notes: {' '.join(_paragraphs(notes.element))}")
    return Slide(title, [*map(Block, lines), *(Block(rows=grid) for grid in grids)], root.get("show") in ("0", "false"))


def _paragraphs(element: Any, slide: Any = None) -> Iterator[str]:
    for body in dict.fromkeys(paragraph.getparent() for paragraph in element.iter(DRAWING + "p")):
        styles = [*body.findall(DRAWING + "lstStyle"), *_inherited_styles(body.getparent(), slide)]
        counts: dict[int, tuple[tuple[str, str], int]] = {}  # for each level: how it is numbered, and how far it is
        for paragraph in body.iterfind(DRAWING + "p"):
            if line := one_line(with_symbols(written(_runs(paragraph)))):
                yield f"{_label(paragraph, styles, counts)} {line}".lstrip()


def _runs(paragraph: Any) -> Iterator[Run]:
    for piece in paragraph.iter(DRAWING + "t", DRAWING + "br", MATH + "oMath"):
        found = piece.getparent().find(DRAWING + "rPr") if piece.tag == DRAWING + "t" else None
        style = {} if found is None else found.attrib
        shift = float(style.get("baseline", "0").rstrip("%"))
        look = Look.RAISED if shift > 0 else Look.LOWERED if shift < 0 else Look.PLAIN
        struck = Look.PLAIN if style.get("strike", "noStrike") == "noStrike" else Look.STRUCK
        yield " " if piece.tag == DRAWING + "br" else linear(piece), look | struck


def _inherited_styles(shape: Any, slide: Any) -> list[Any]:
    """A placeholder's lists may be numbered by its layout, or by the master."""
    if slide is None or (holder := shape.find(".//{*}ph")) is None:
        return []
    layout = slide.slide_layout
    same = layout.placeholders.get(int(holder.get("idx", 0)))
    styles = [] if same is None else same.element.findall(f".//{DRAWING}lstStyle")
    is_body = holder.get("type", "body") in ("body", "obj")
    return [*styles, *(layout.slide_master.element.findall(".//{*}bodyStyle") if is_body else [])]


def _label(paragraph: Any, styles: list[Any], counts: dict[int, tuple[tuple[str, str], int]]) -> str:
    """The number or check box before a paragraph."""
    own = paragraph.findall(DRAWING + "pPr")
    level = int(own[0].get("lvl", 0)) if own else 0
    sources = [*own, *(found for style in styles for found in style.findall(f"{DRAWING}lvl{level + 1}pPr"))]
    bullets = (one for source in sources for one in source.iter("{*}buNone", "{*}buChar", "{*}buBlip", "{*}buAutoNum"))
    bullet = next(bullets, paragraph)
    before = counts.get(level)
    for ended in [deeper for deeper in counts if deeper >= level]:
        del counts[ended]
    if local(bullet.tag) == "buChar":
        font, sign = bullet.getparent().find(DRAWING + "buFont"), bullet.get("char", " ")[:1] or " "
        sign = (
            symbol(ord(sign), font.get("typeface"))
            if font is not None and "Wingd" in font.get("typeface", "")
            else sign
        )
        return sign if sign in "☐☑☒✓✔✗✘" else ""
    if local(bullet.tag) != "buAutoNum":
        return ""
    scheme, start = bullet.get("type", ""), bullet.get("startAt", "1")
    number = before[1] + 1 if before and before[0] == (scheme, start) else int(start)
    counts[level] = (scheme, start), number
    form = PUNCTUATION.get(re.sub("^[a-z]+([LU]c)?", "", scheme), "{}.")
    return form.format(numeral(number, NUMERALS.get(scheme[:7], "1")))


def _cells(grid: Any) -> list[list[str]]:
    rows: list[list[str]] = []
    for row in grid.iter(DRAWING + "tr"):
        above = dict(enumerate(rows[-1])) if rows else {}
        cells = enumerate(row.iter(DRAWING + "tc"))
        rows.append(
            [
                above.get(at, "") if cell.get("vMerge") in ("1", "true") else " ".join(_paragraphs(cell))
                for at, cell in cells
            ]
        )
    return rows


def _series(chart: Any) -> Iterator[str]:
    for series in chart.iter("{*}ser"):
        labels, values = _points(series, "cat", "xVal"), _points(series, "val", "yVal")
        pairs = ", ".join(f"{labels.get(index, '')} = {value}" for index, value in values.items())
        yield one_line(f"Chart, {series.findtext('{*}tx//{*}v', 'values')}: {pairs}")


def _points(series: Any, *names: str) -> dict[str, str]:
    points = [point for name in names for point in series.iterfind(f"{{*}}{name}//{{*}}pt")]
    return {point.get("idx"): point.findtext("{*}v", "") for point in points}
