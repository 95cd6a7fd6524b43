"""Spreadsheets and delimited text."""

import csv
import re
from collections import Counter
from datetime import datetime, time
from io import BytesIO, StringIO
from itertools import islice

from greenroom.bot.base.text import decode_text, plural
from greenroom.bot.features.documents.chunks import Contents
from greenroom.bot.features.documents.limits import ENCRYPTED, MAX_BYTES, Unreadable, check_characters
from greenroom.bot.features.documents.tables import Found, table
from greenroom.bot.features.documents.tidy import one_line

DELIMITERS = "\t;,|"  # the first wins a tie: decimal commas are as regular as the semicolons between them
SAMPLE_ROWS = 200


def read_workbook(data: bytes) -> Contents:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum

    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
    except PasswordError:
        raise Unreadable(ENCRYPTED) from None
    whole = Found()
    sheets = rows = size = 0
    for name in [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]:
        try:
            sheet = book.get_sheet_by_name(name)
        except CalamineError as error:
            if "limit exceeded" in str(error):
                raise Unreadable(
                    "A sheet of it spans too many cells. Clear any stray cell far from the data."
                ) from None
            raise
        cells = [[_shown(value) for value in row] for row in sheet.to_python()]
        check_characters(size := size + sum(len(cell) for row in cells for cell in row))
        above: list[list[str]] = [[]] * (sheet.start or (0, 0))[0]  # the reader leaves out empty rows at the top
        found = table(above + cells, f"sheet {one_line(name)}", heading=one_line(name))
        whole.add(found)
        sheets += bool(found.chunks)
        rows += sum(map(any, cells))
    return Contents(
        "spreadsheet", f"{plural(sheets, 'sheet')}, {plural(rows, 'row')}", whole.chunks, tables=whole.tables
    )


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)


def read_csv(data: bytes) -> Contents:
    text = decode_text(data)
    declared = re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE)  # Excel's hint, which it does not count as a row
    text = text[declared.end() :] if declared else text
    delimiter = declared[1] if declared else max(DELIMITERS, key=lambda mark: _regularity(text, mark)[0])
    rows = _rows(text, delimiter)
    found = table(rows, decimal="," if delimiter == ";" else ".")
    extent = plural(sum(any(map(str.strip, row)) for row in rows), "row")
    return Contents("table", extent, found.chunks, tables=found.tables)


def looks_tabular(text: str) -> bool:
    """Whether text with no telling name is a table. Prose and code have commas too, but never so evenly."""
    lines = [line for line in text.split("\n")[:SAMPLE_ROWS] if line.strip()]
    if len(lines) < 3 or sum(line.endswith((".", ";", ",")) or line[0].isspace() for line in lines) > len(lines) / 2:
        return False
    fits = {mark: _regularity(text, mark) for mark in "\t;,"}
    return any(share >= 0.8 and (width > 2 or mark != "," or ", " not in text) for mark, (share, width) in fits.items())


def _regularity(text: str, delimiter: str) -> tuple[float, int]:
    """The share of rows that have the most usual number of cells, and that number."""
    csv.field_size_limit(MAX_BYTES)
    reader = csv.reader(StringIO(text[:200_000]), delimiter=delimiter, skipinitialspace=True)
    widths = [len(row) for row in islice(reader, SAMPLE_ROWS) if row]
    ((width, count),) = Counter(width for width in widths if width > 1).most_common(1) or [(1, 0)]
    return count / max(len(widths), 1), width


def _rows(text: str, delimiter: str) -> list[list[str]]:
    csv.field_size_limit(MAX_BYTES)
    try:
        return list(csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        # A stray quote would swallow every row after it, so each line is read by itself.
        return [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in text.split("\n")]
