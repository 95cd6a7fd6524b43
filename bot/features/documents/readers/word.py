"""Word documents."""

import re
from io import BytesIO
from zipfile import ZipFile

import mammoth
from lxml import etree

from greenroom.bot.features.documents.chunks import Chunk, Contents, prose
from greenroom.bot.features.documents.outline import outline
from greenroom.bot.features.documents.readers.equations import MATH, linear
from greenroom.bot.features.documents.readers.web import html_blocks, parse_xml, sections
from greenroom.bot.features.documents.tidy import one_line

WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
STYLES = "p[style-name='Title'] => h1:fresh\ncomment-reference => sup"


def read_docx(data: bytes) -> Contents:
    package = ZipFile(BytesIO(data))
    converted = mammoth.convert_to_html(
        _with_equations_as_text(package),
        style_map=STYLES,
        include_embedded_style_map=False,
        convert_image=mammoth.images.img_element(lambda _: {}),
    )
    chunks = outline(html_blocks(converted.value)).chunks
    return Contents("Word document", sections(chunks), chunks + _margins(package))


def _with_equations_as_text(package: ZipFile) -> BytesIO:
    """The converter drops equations, so each becomes an ordinary run first."""
    rewritten = BytesIO()
    with ZipFile(rewritten, "w") as copy:
        for name in dict.fromkeys(package.namelist()):
            content = package.read(name) if name.endswith((".xml", ".rels")) else b""
            copy.writestr(name, _flatten(content) if name.startswith("word/") and b"oMath" in content else content)
    return rewritten


def _flatten(content: bytes) -> bytes:
    root = parse_xml(content)
    for tag in ("oMathPara", "oMath"):
        for equation in list(root.iter(MATH + tag)):
            run = etree.Element(WORD + "r")
            etree.SubElement(run, WORD + "t").text = " ".join(map(linear, equation.iter(MATH + "oMath")))
            equation.getparent().replace(equation, run)
    return bytes(etree.tostring(root))


def _margins(package: ZipFile) -> list[Chunk]:
    """Letters keep their sender and reference number in the header or footer."""
    lines = [
        one_line("".join(text.text or " " for text in paragraph.iter(WORD + "t", WORD + "tab")))
        for name in package.namelist()
        if re.fullmatch(r"word/(header|footer)\d*\.xml", name)
        for paragraph in parse_xml(package.read(name)).iter(WORD + "p")
    ]
    return prose("\n".join(line for line in dict.fromkeys(lines) if not line.isdecimal()), "header and footer")
