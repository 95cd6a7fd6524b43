"""RTF and Word 97–2003. `office` says why raised text is made italic, and so on."""

import re
import struct
from io import BytesIO
from itertools import accumulate, pairwise

from olefile import OleFileIO

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.features.documents.chunks import Contents
from greenroom.bot.features.documents.limits import ENCRYPTED, Unreadable, Unsupported
from greenroom.bot.features.documents.outline import Block
from greenroom.bot.features.documents.readers.marks import box
from greenroom.bot.features.documents.readers.office import office_blocks, text_document
from greenroom.bot.features.documents.tidy import one_line

RAISED, LOWERED, HIDDEN, LEVEL, NOTHING = rb"\i\b0 ", rb"\b\i0 ", rb"\b\i ", rb"\b0\i0 ", rb"\cf0 "
SWITCHES = {b"super": RAISED, b"sub": LOWERED, b"v": HIDDEN, b"deleted": rb"\strike" + HIDDEN, b"nosupersub": LEVEL}
CONTROL = re.compile(rb"\\\\|\\(b|i|v|deleted|super|sub|nosupersub|up|dn|(?:head|foot)er[lrf]?)(?![a-zA-Z])(\d*) ?")

# A DOC's character properties, as [MS-DOC] 2.6.1 numbers them. Each takes one byte, so they can be swapped in place.
BOLD, ITALIC, STRIKE, SCRIPT, OUTLINE = 0x0835, 0x0836, 0x0837, 0x2A48, 0x0838
AS_STRIKE = (0x0800, 0x083C, 0x2A53)  # deleted with changes tracked, hidden, struck twice
OPERAND_SIZES = (1, 1, 2, 4, 2, 2, 0, 3)
FIELD = re.compile("\x13 ?FORM(CHECKBOX|DROPDOWN) *\x01\x14?\x15")
FIELD_DATA = re.compile(rb"(?s)\x03\x6a(....)")  # the property that says where a field's state is
UNSET = 25  # a field that has its default, in RTF too
WORD_97, PAGE = 0xC0, 512
NARROW = 1 << 30  # marks a piece of text that has one byte to a letter
LENGTHS_AT, STYLES_AT, LOOKS_AT, PIECES_AT = 0x4C, 0xA2, 0xFA, 0x1A2  # in the file's header


def read_rtf(data: bytes) -> Contents:
    data = _without_binary(data.lstrip(b"\xef\xbb\xbf \t\r\n"))
    shifts = re.search(rb"\\(up|dn)[1-9]", data)

    def swap(found: re.Match[bytes]) -> bytes:
        word, number = found.groups()
        if word in (b"up", b"dn") and shifts:
            return LEVEL if int(number or 6) < 4 else RAISED if word == b"up" else LOWERED
        if word in SWITCHES:
            return SWITCHES[word] if number != b"0" else LEVEL + rb"\strike0 " * (word == b"deleted")
        return NOTHING if word else found[0]

    data = CONTROL.sub(swap, data)
    # LibreOffice gives a heading its level only by the style's name.
    data = re.sub(rb"(?i) heading ([1-9]);", lambda found: rb"\outlinelevel%d%s" % (int(found[1]) - 1, found[0]), data)
    data = re.sub(
        rb"(?s)\{\\field(?=((?:(?!\\field|\\fldrslt).){0,4000}))", lambda field: _chosen(field[1]) + field[0], data
    )
    return text_document(translatable("RTF document"), office_blocks(data, "rtf"))


def _without_binary(data: bytes) -> bytes:
    """A picture's raw bytes could pass for control words."""
    pieces, start = [], 0
    for found in re.finditer(rb"\\\\|\\bin(\d+) ?", data):
        if found[1] and found.start() >= start:
            pieces.append(data[start : found.start()])
            start = found.end() + int(found[1])
    return b"".join([*pieces, data[start:]])


def _chosen(field: bytes) -> bytes:
    """The state of a check box or drop-down list, which is not in the text."""
    results = dict(re.findall(rb"\\ff(res|defres)(\d+)", field))
    unset = int(results.get(b"res", UNSET)) == UNSET
    chosen = int(results.get(b"defres", 0) if unset else results[b"res"])
    if b"FORMCHECKBOX" in field and b"\\formfield" in field:
        return rb"{\uc0\u%d }" % ord(box(bool(chosen)))
    entries = re.findall(rb"\\ffl ([^{}]*)", field)
    return b"{%s}" % entries[chosen] if chosen < len(entries) else b""


def read_doc(data: bytes) -> Contents:
    file = OleFileIO(buffer := BytesIO(data), write_mode=True)
    text = bytearray(file.openstream("WordDocument").read())
    version, flags = struct.unpack_from("<2xH6xH", text)
    if flags & 0x100:
        raise Unreadable(tr(ENCRYPTED))
    if version < WORD_97:
        raise Unsupported(
            tr("It is from Word 95 or earlier, which I cannot read. Save it as DOCX or PDF and send that.")
        )
    name = "1Table" if flags & 0x200 else "0Table"
    index = bytearray(file.openstream(name).read())
    _swap_in_styles(index, *struct.unpack_from("<II", text, STYLES_AT))
    start, size = struct.unpack_from("<II", text, LOOKS_AT)
    fields = file.openstream("Data").read() if file.exists("Data") else b""
    values: list[str] = []
    count = max(size - 4, 0) // 8
    for page in set(struct.unpack_from(f"<{count}I", index, start + 4 * (count + 1))):
        top = (page & 0x3FFFFF) * PAGE
        runs = text[top + PAGE - 1]
        offsets = text[top + 4 * runs + 4 : top + 5 * runs + 4]
        for offset in set(offsets) - {0}:
            _swap(text, top + 2 * offset + 1, text[top + 2 * offset])
        for offset, run in zip(offsets, pairwise(struct.unpack_from(f"<{runs + 1}I", text, top)), strict=True):
            place = FIELD_DATA.search(text, top + 2 * offset + 1, top + 2 * offset + 1 + text[top + 2 * offset])
            if offset and place:
                _fill_field(text, run[0], fields, int.from_bytes(place[1], "little"), values)
    file.write_stream("WordDocument", bytes(text))
    file.write_stream(name, bytes(index))

    def filled(words: str) -> str:
        return re.sub(r"¤(\d+)¤+", lambda found: "".join(values[int(found[1]) :][:1]), words) if values else words

    blocks = [
        Block(filled(block.text), block.level, block.rows and [list(map(filled, row)) for row in block.rows])
        for block in office_blocks(buffer.getvalue(), "doc")
    ]
    margins, comments, boxes = _side_stories(text, index)
    return text_document(
        translatable("Word document"),
        [*blocks, *map(Block, boxes), *(Block(f"[Comment: {line}]") for line in comments)],
        margins,
    )


def _side_stories(text: bytearray, index: bytearray) -> list[list[str]]:
    """The lines of the headers and footers, the comments and the text boxes, which anydoc leaves out."""
    (at,) = struct.unpack_from("<I", text, PIECES_AT)
    while index[at] == 1:  # properties that come before the list of pieces
        at += 3 + _short(index, at + 1)
    count = struct.unpack_from("<I", index, at + 1)[0] // 12
    whole = ""
    for piece, (first, end) in enumerate(pairwise(struct.unpack_from(f"<{count + 1}I", index, at + 5))):
        (place,) = struct.unpack_from("<I", index, at + 11 + 4 * count + 8 * piece)
        if place & NARROW:
            whole += text[(start := (place ^ NARROW) // 2) : start + end - first].decode("cp1252", "replace")
        else:  # the file counts halves of a letter, so they stay apart; `tidy` drops them
            whole += "".join(map(chr, struct.unpack_from(f"<{end - first}H", text, place)))
    edges = [0, *accumulate(struct.unpack_from("<7I", text, LENGTHS_AT))]
    stories = (re.sub("\x13[^\x13-\x15]*", "", whole[edges[story] : edges[story + 1]]) for story in (2, 4, 6))
    return [list(filter(None, map(one_line, re.split("[\r\x07]", story)))) for story in stories]


def _fill_field(text: bytearray, anchor: int, fields: bytes, at: int, values: list[str]) -> None:
    """A check box or drop-down list keeps its state apart from the text. A numbered mark takes the field's place."""
    for encoding in ("utf-16-le", "cp1252"):
        size = len(" ".encode(encoding))
        start = max(anchor - 20 * size, 0)
        if field := FIELD.search(text[start : anchor + 3 * size].decode(encoding, "replace")):
            values.append(_field_value(BytesIO(fields[at + 68 : at + 4000])))  # past a header that pictures use
            mark = f"¤{len(values) - 1}".ljust(len(field[0]), "¤")
            text[start + field.start() * size : start + field.end() * size] = mark.encode(encoding)


def _field_value(record: BytesIO) -> str:
    """From an FFData, [MS-DOC] 2.9.78."""

    def short() -> int:
        return int.from_bytes(record.read(2), "little")

    def string(ending: int = 1) -> str:
        return record.read(2 * (short() + ending)).decode("utf-16-le", "replace")

    record.seek(4)
    bits = short()
    record.seek(10)
    string()
    default, result = short(), bits >> 2 & 0x1F
    chosen = default if result == UNSET else result
    if bits & 3 == 1:
        return box(bool(chosen))
    for _ in range(5):  # its format, two help texts and two macros
        string()
    record.read(2)
    count, _ = short(), short()
    return "".join([string(0) for _ in range(min(count, UNSET))][chosen:][:1])


def _swap_in_styles(index: bytearray, start: int, size: int) -> None:
    if not size:
        return
    header, count, base = struct.unpack_from("<3H", index, start)
    at = start + 2 + header
    for _ in range(count):
        length = _short(index, at)
        kind = _short(index, at + 4) & 0xF
        if length and kind in (1, 2):
            part = at + 2 + base
            part += 4 + 2 * _short(index, part)  # past the name
            if kind == 1:  # a paragraph's style has the paragraph's own properties first
                part += 2 + (_short(index, part) + 1) // 2 * 2
            if part < at + length:
                _swap(index, part + 2, _short(index, part))
        at += 2 + length


def _short(stream: bytearray, at: int) -> int:
    return int.from_bytes(stream[at : at + 2], "little")


def _swap(stream: bytearray, at: int, size: int) -> None:
    end = min(at + size, len(stream))
    while at + 3 <= end:
        code, value = _short(stream, at), stream[at + 2]
        if code in (BOLD, ITALIC):
            struct.pack_into("<H", stream, at, OUTLINE)
        elif code == SCRIPT:
            struct.pack_into("<HB", stream, at, BOLD if value == 2 else ITALIC, value > 0)
        elif code in AS_STRIKE and value in (1, 0x81):
            struct.pack_into("<HB", stream, at, STRIKE, 1)
        at += 2 + (OPERAND_SIZES[code >> 13] or 1 + value)
