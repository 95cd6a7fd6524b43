"""What people added to a PDF page, which is not in its text: a form's values, notes, and strokes through words."""

from collections.abc import Callable, Iterator
from ctypes import POINTER, c_ushort, cast, create_string_buffer
from typing import Any

import pypdfium2.raw as raw

from greenroom.bot.features.documents.readers.marks import Look, box
from greenroom.bot.features.documents.readers.pdf_glyphs import Box, Glyph
from greenroom.bot.features.documents.tidy import one_line

BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
NOTES = (raw.FPDF_ANNOT_TEXT, raw.FPDF_ANNOT_HIGHLIGHT, raw.FPDF_ANNOT_UNDERLINE, raw.FPDF_ANNOT_STRIKEOUT)


def annotate(page: Any, form: Any, glyphs: list[Glyph], turn: Callable[[Box], Box]) -> list[str]:
    """Puts each value beside its printed label. Returns the lines for those that have none, and for notes."""
    lines, fields = [], []
    for note in _annotations(page):
        kind, rectangle = raw.FPDFAnnot_GetSubtype(note), raw.FS_RECTF()
        if kind == raw.FPDF_ANNOT_LINK or raw.FPDFAnnot_GetFlags(note) & UNSEEN:
            continue
        raw.FPDFAnnot_GetRect(note, rectangle)
        (left, right), (bottom, top) = (
            sorted((rectangle.left, rectangle.right)),
            sorted((rectangle.bottom, rectangle.top)),
        )
        place, words = turn((left, bottom, right, top)), _text(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        if kind == raw.FPDF_ANNOT_WIDGET and form and (value := _value(form, note)):
            name = _text(raw.FPDFAnnot_GetFormFieldAlternateName, form, note)
            fields.append((place, name or _text(raw.FPDFAnnot_GetFormFieldName, form, note), value))
        elif kind == raw.FPDF_ANNOT_FREETEXT and words:
            fields.append((place, "", words))
        elif kind in NOTES and words:
            lines.append(f"[Comment: {words}]")
        if kind == raw.FPDF_ANNOT_STRIKEOUT:
            for left, bottom, right, top in [turn(part) for part in _parts(note)] or [place]:
                for glyph in glyphs:
                    if left < (glyph.left + glyph.right) / 2 < right and bottom < glyph.y + glyph.size / 3 < top:
                        glyph.look |= Look.STRUCK
    fields.sort(key=lambda field: field[0][0])
    return [
        f"{name}: {value}".lstrip(": ") for place, name, value in fields if not _placed(glyphs, place, value)
    ] + lines


def _annotations(page: Any) -> Iterator[Any]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        if note := raw.FPDFPage_GetAnnot(page, index):
            yield note
            raw.FPDFPage_CloseAnnot(note)


def _text(getter: Callable[..., int], *arguments: Any) -> str:
    buffer = create_string_buffer(size := getter(*arguments, None, 0))
    getter(*arguments, cast(buffer, POINTER(c_ushort)), size)
    return one_line(buffer.raw.decode("utf-16-le", "replace"))


def _value(form: Any, widget: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in BOXES:
        return box(bool(raw.FPDFAnnot_IsChecked(form, widget)))
    if kind in CHOICES:  # the stored value may be a code for the label that is shown
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        chosen = [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, widget, at)]
        if chosen:
            return ", ".join(_text(raw.FPDFAnnot_GetOptionLabel, form, widget, at) for at in chosen)
    is_secret = raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    return "" if is_secret else _text(raw.FPDFAnnot_GetFormFieldValue, form, widget)


def _parts(note: Any) -> Iterator[Box]:
    points = raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
        raw.FPDFAnnot_GetAttachmentPoints(note, index, points)
        xs, ys = (points.x1, points.x2, points.x3, points.x4), (points.y1, points.y2, points.y3, points.y4)
        yield min(xs), min(ys), max(xs), max(ys)


def _placed(glyphs: list[Glyph], place: Box, value: str) -> bool:
    """A box goes before the words close after it. Any value goes after the words before it, or else above it."""
    left, bottom, right, top = place
    level = [(at, glyph) for at, glyph in enumerate(glyphs) if bottom - 2 < glyph.y + glyph.size / 3 < top + 2]
    before = [(left - glyph.right, -at) for at, glyph in level if glyph.left < left]
    after = [(glyph.left - right, at) for at, glyph in level if glyph.left > left]
    if value in "☒☐" and after and min(after)[0] < min([30, *(distance for distance, _ in before)]):
        label = glyphs[min(after)[1]]
        glyphs.insert(min(after)[1], Glyph(value, label.gap or " ", left, label.left, label.y, label.size))
        label.gap = " "
        return True
    above = [at for at, one in enumerate(glyphs) if -2 < one.y - top < one.size and left - 5 < one.left < right]
    if before:  # with its own place, so that in a table it is under its column
        label = glyphs[index := -min(before)[1]]
        glyphs.insert(index + 1, Glyph(value, " ", left, right, label.y, label.size))
    elif above:
        label = glyphs[above[-1]]
        glyphs.insert(
            above[-1] + 1,
            Glyph(value, " " if label.text == ":" else ": ", label.right, label.right, label.y, label.size),
        )
    return bool(before or above)
