"""CSV, and other tables saved as text."""

import csv
import re
from collections import Counter
from functools import lru_cache
from io import StringIO
from itertools import dropwhile, islice

from greenroom.bot.base.language import translatable
from greenroom.bot.base.text import decode_text
from greenroom.bot.features.documents.amounts import amount
from greenroom.bot.features.documents.chunks import Contents
from greenroom.bot.features.documents.limits import MAX_BYTES
from greenroom.bot.features.documents.tables import table
from greenroom.bot.features.documents.values import is_figure, is_missing

DELIMITERS = "\t;,|"  # the first wins a tie: decimal commas are as regular as the semicolons between them
SAMPLE_ROWS = 200


def read_csv(data: bytes) -> Contents:
    text = decode_text(data)
    if fenced := re.fullmatch(r"(?s)\s*```\w*\n(.*)\n```\s*", text):  # copied from a chat
        text = fenced[1]
    declared = re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE)  # Excel's hint, which it does not count as a row
    text = text[declared.end() :] if declared else text
    delimiter = declared[1] if declared else _delimiter(text)
    rows = _rows(text, delimiter)
    found = table(rows, decimal="," if delimiter == ";" else ".")
    extent = amount(sum(any(map(str.strip, row)) for row in rows), "row")
    return Contents(translatable("table"), extent, found.chunks, tables=found.tables)


def _delimiter(text: str) -> str:
    best = max(DELIMITERS, key=lambda mark: _regularity(text, mark)[0])
    return "\t" if best == "," and _is_one_column(text) else best


def _is_one_column(text: str) -> bool:
    """Whether the header has no comma, and those below it are inside the values: `12,5`, or `Smith, Jo`."""
    lines = _sample(text)
    body = list(dropwhile(lambda line: "," not in line, lines))
    if len(body) == len(lines):
        return False
    if all(
        is_missing(line) or (is_figure(line) and re.fullmatch(r"[^,]*(,\d+|(,\d{3})+[.\d]*)?[^,]*", line))
        for line in body
    ):
        return True
    spaced = not any(re.search(r',\S|"', line) for line in body)
    return (
        spaced
        and not any(is_figure(cell) for line in body for cell in line.split(", "))
        and len(lines) == len(body) + 1
    )


def _sample(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS] if line.strip()]


def looks_tabular(text: str) -> bool:
    """Whether text with no telling name is a table. Prose and code have commas too, but never so evenly."""
    lines = [line.rstrip(" ") for line in text.split("\n")[:SAMPLE_ROWS] if line.strip()]
    if len(lines) < 3 or sum(line.endswith((".", ";", ",")) or line[0].isspace() for line in lines) > len(lines) / 2:
        return False
    for mark in "\t;,":
        share, width = _regularity(text, mark)
        # Prose puts a space after each mark and has clauses between them, where a header has names.
        spaced = mark != "\t" and lines[0].count(f"{mark} ") == lines[0].count(mark) and f"{mark} " in text
        wordy = len(lines[0].split()) > 2 * width or lines[0].endswith((".", "!", "?"))
        if share >= 0.8 and not (spaced and wordy) and (width > 2 or mark != "," or ", " not in text):
            return True
    return False


def _regularity(text: str, delimiter: str) -> tuple[float, int]:
    """The share of rows that have the most usual number of cells, and that number."""
    csv.field_size_limit(MAX_BYTES)
    reader = csv.reader(StringIO(text[:200_000]), delimiter=delimiter, skipinitialspace=True)
    widths = [len(row) for row in islice(reader, SAMPLE_ROWS) if row]
    ((width, count),) = Counter(width for width in widths if width > 1).most_common(1) or [(1, 0)]
    return count / max(len(widths), 1), width


def _rows(text: str, delimiter: str) -> list[list[str]]:
    csv.field_size_limit(MAX_BYTES)
    shared = lru_cache(50_000)(str)  # equal cells become one string, to save memory
    try:
        rows = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        return [list(map(shared, row)) for row in rows]
    except csv.Error:
        # A stray quote would swallow every row after it, so each line is read by itself.
        return [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in text.split("\n")]
