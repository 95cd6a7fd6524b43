"""OpenDocument texts and presentations. `office` says why raised text is made italic, and so on."""

from functools import partial
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from lxml import etree

from greenroom.bot.base.language import translatable
from greenroom.bot.features.documents.chunks import Contents
from greenroom.bot.features.documents.limits import check_pages
from greenroom.bot.features.documents.outline import Block
from greenroom.bot.features.documents.readers.deck import Slide, deck
from greenroom.bot.features.documents.readers.marks import Look, box, text_look
from greenroom.bot.features.documents.readers.office import office_blocks, text_document
from greenroom.bot.features.documents.readers.package import attribute, local, parse_xml, rewritten

STYLE, TEXT, DRAW, FORMAT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("style", "text", "drawing", "xsl-fo-compatible")
)
NEW_SLIDE, HIDDEN_SLIDE = "\ue000new slide", "\ue000hidden slide"  # anydoc does not say where a slide begins


def read_odt(data: bytes) -> Contents:
    package = ZipFile(BytesIO(data))
    styles = [parse_xml(package.read(name)) for name in package.namelist() if name == "styles.xml"]
    margins = ["".join(line.itertext()) for root in styles for line in root.iterfind(".//{*}master-page//{*}p")]
    return text_document(translatable("OpenDocument text"), office_blocks(_prepared(package), "odt"), margins)


def read_odp(data: bytes) -> Contents:
    slides: list[Slide] = []
    for block in office_blocks(_prepared(ZipFile(BytesIO(data))), "odp"):
        if block.text in (NEW_SLIDE, HIDDEN_SLIDE):
            slides.append(Slide(hidden=block.text == HIDDEN_SLIDE))
        elif block.level and not slides[-1].title:
            slides[-1].title = block.text
        else:
            slides[-1].blocks.append(Block(block.text, rows=block.rows))
    return deck(slides)


def _prepared(package: ZipFile) -> bytes:
    return rewritten(package, {"content.xml", "styles.xml"}.__contains__, partial(_prepare, package))


def _prepare(package: ZipFile, root: Any) -> None:
    etree.strip_attributes(root, FORMAT + "font-style", FORMAT + "font-weight")
    for properties in root.iter(STYLE + "text-properties"):
        hidden, look = properties.get(TEXT + "display") == "none", text_look(properties)
        if hidden or properties.get(STYLE + "text-position"):
            properties.set(FORMAT + "font-style", "italic" if hidden or Look.RAISED in look else "normal")
            properties.set(FORMAT + "font-weight", "bold" if hidden or Look.LOWERED in look else "normal")
    controls = {attribute(control, "id"): control for control in root.iterfind(".//{*}forms//*")}
    for element in list(root.iter("{*}annotation", "{*}fieldmark", DRAW + "control")):
        text, tail, is_comment = _shown(element, controls), element.tail, local(element.tag) == "annotation"
        element.clear()
        element.tag, element.tail = TEXT + "span", tail
        paragraph = next(element.iterancestors(TEXT + "p", TEXT + "h"), None) if is_comment else None
        (element if paragraph is None else etree.SubElement(paragraph, TEXT + "span")).text = text
    _show_charts(package, root)
    _mark_slides(root)


def _show_charts(package: ZipFile, root: Any) -> None:
    """A chart is a document of its own, with its figures in a table."""
    for embedded in list(root.iter(DRAW + "object")):
        path = f"{attribute(embedded, 'href').removeprefix('./').rstrip('/')}/content.xml"
        chart = parse_xml(package.read(path)).find(".//{*}chart/{*}chart") if path in package.NameToInfo else None
        if chart is not None:
            frame = embedded.getparent()
            frame[:] = [etree.Element(DRAW + "text-box")]
            frame[0].extend([*chart.iterfind("{*}title/{*}p"), *chart.iterfind("{*}table")])
            etree.strip_elements(frame, DRAW + "g")


def _shown(element: Any, controls: dict[str, Any]) -> str:
    """A comment or a form's field, as text."""
    if local(element.tag) == "annotation":
        words = " ".join("".join(line.itertext()) for line in element.iter(TEXT + "p"))
        return f" [Comment by {element.findtext('{*}creator') or 'someone'}: {words}] "
    if local(element.tag) == "control":
        control = controls.get(attribute(element, "control"), element)
        if local(control.tag) in ("checkbox", "radio"):
            ticked = (
                attribute(control, "current-state") == "checked" or attribute(control, "current-selected") == "true"
            )
            return f" {box(ticked)} {attribute(control, 'label')} "
        chosen = [attribute(option, "label") for option in control if attribute(option, "current-selected") == "true"]
        return f" {attribute(control, 'current-value') or ', '.join(chosen)} "
    settings = [(attribute(setting, "name"), attribute(setting, "value")) for setting in element]
    if attribute(element, "type").endswith("FORMCHECKBOX"):
        return box(("Checkbox_Checked", "true") in settings)
    entries = [value for name, value in settings if name == "Dropdown_ListEntry"]
    return "".join(entries[int(dict(settings).get("Dropdown_Selected", 0)) :][:1])


def _mark_slides(root: Any) -> None:
    pages = root.findall(f".//{DRAW}page")
    check_pages(len(pages), "slide")
    looks = root.iter(STYLE + "drawing-page-properties")
    hidden = {attribute(look.getparent(), "name") for look in looks if attribute(look, "visibility") == "hidden"}
    for page in pages:
        page.addprevious(inner := etree.Element(DRAW + "page"))
        for tag in (DRAW + "frame", DRAW + "text-box", TEXT + "p"):
            inner = etree.SubElement(inner, tag)
        inner.text = HIDDEN_SLIDE if attribute(page, "style-name") in hidden else NEW_SLIDE
