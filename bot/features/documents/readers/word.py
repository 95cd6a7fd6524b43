"""Word documents. `office` says why raised text is made italic, and so on."""

import re
from functools import partial
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from lxml import etree

from greenroom.bot.base.language import translatable
from greenroom.bot.features.documents.chunks import Contents
from greenroom.bot.features.documents.readers.equations import MATH, linear
from greenroom.bot.features.documents.readers.marks import box, symbol
from greenroom.bot.features.documents.readers.office import office_blocks, text_document
from greenroom.bot.features.documents.readers.package import attribute, is_on, local, parse_xml, rewritten

SHIFT = 4  # half points by which text must be moved to look raised or lowered


def read_docx(data: bytes) -> Contents:
    package = ZipFile(BytesIO(data))

    def parts(pattern: str) -> list[Any]:
        return [parse_xml(package.read(name)) for name in package.namelist() if re.fullmatch(pattern, name)]

    comments = {
        attribute(
            comment, "id"
        ): f" [Comment by {attribute(comment, 'author') or 'someone'}: {' '.join(_lines(comment))}] "
        for part in parts(r"word/comments\.xml")
        for comment in part.iter("{*}comment")
    }
    wanted = re.compile(r"word/(document|styles|footnotes|endnotes)\d*\.xml").fullmatch
    blocks = office_blocks(rewritten(package, wanted, partial(_prepare, comments)), "docx")
    margins = [line for part in parts(r"word/(header|footer)\d*\.xml") for line in _lines(part)]
    return text_document(translatable("Word document"), blocks, margins)


def _lines(element: Any) -> list[str]:
    return ["".join(text.text or " " for text in line.iter("{*}t", "{*}tab")) for line in element.iter("{*}p")]


def _prepare(comments: dict[str, str], root: Any) -> None:
    word = root.tag.removesuffix(local(root.tag))

    def run(text: str) -> Any:
        element = etree.Element(word + "r")
        etree.SubElement(element, word + "t", {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}).text = text
        return element

    etree.strip_elements(root, word + "b", word + "i", word + "bCs", word + "iCs")
    for properties in root.iter(word + "rPr"):
        for tag in _look(properties):
            etree.SubElement(properties, word + tag)
    for tag in ("oMathPara", "oMath"):
        for equation in list(root.iter(MATH + tag)):
            equation.getparent().replace(equation, run(" ".join(map(linear, equation.iter(MATH + "oMath")))))
    for sign in list(root.iter(word + "sym")):
        text = symbol(int(attribute(sign, "char", "0"), 16), attribute(sign, "font"))
        sign.getparent().replace(sign, run(text)[0])
    for reference in list(root.iter(word + "commentReference")):
        next(reference.iterancestors(word + "p"), root).append(run(comments.get(attribute(reference, "id"), "")))
    for field in list(root.iter(word + "ffData")):
        field.getparent().getparent().addprevious(run(_chosen(field)))
    for style in root.iter(word + "style"):
        if attribute(style.find(word + "name"), "val") == "Title":
            style.find(word + "name").set(word + "val", "heading 1")


def _look(properties: Any) -> str:
    if not len(properties):
        return ""
    if is_on(properties.find("{*}vanish")):
        return "bi"
    align, moved = (attribute(properties.find("{*}" + name), "val") for name in ("vertAlign", "position"))
    shift = int(moved) if re.fullmatch(r"-?\d+", moved) else 0
    return "i" if align == "superscript" or shift >= SHIFT else "b" if align == "subscript" or shift <= -SHIFT else ""


def _chosen(field: Any) -> str:
    """The state of a check box or drop-down list of Word's older forms, which is not in the text."""
    if (control := field.find("{*}checkBox")) is not None:
        state = control.find("{*}checked")
        return box(is_on(control.find("{*}default") if state is None else state))
    entries = [attribute(entry, "val") for entry in field.iterfind("{*}ddList/{*}listEntry")]
    chosen = int(attribute(field.find("{*}ddList/{*}result"), "val", "0"))
    return "".join(entries[chosen : chosen + 1])
