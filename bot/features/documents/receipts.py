"""What people are told about their files."""

from collections.abc import Sequence
from itertools import groupby

from greenroom.bot.base.text import plural
from greenroom.bot.features.documents.library import Document

MOST_RUNS = 15


def numbered(unit: str, numbers: Sequence[int]) -> str:
    """Such as `pages 2, 5–9`."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    shown = ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs[:MOST_RUNS])
    more = sum(map(len, runs[MOST_RUNS:]))
    return f"{unit}{'s' if numbers[1:] else ''} {shown}{f' and {more} more' if more else ''}"


def page_unit(document: Document) -> str:
    return "slide" if "slide" in document.kind else "page"


def receipt(document: Document, replaced: bool) -> str:
    sentences = [f"Read {document.name}: {document.kind}, {document.extent}, {plural(document.chunks, 'passage')}."]
    if document.recognised:
        sentences.append(f"Read by OCR, which can make mistakes: {numbered('page', document.recognised)}.")
    if document.blank:
        sentences.append(f"No text on {numbered(page_unit(document), document.blank)}.")
    return " ".join(filter(None, [*sentences, document.note, "It replaces the earlier version." if replaced else ""]))


def refusal(name: str, reason: object) -> str:
    return f"{name} was not stored. {reason}"


def duplicate(name: str, stored: Document) -> str:
    other_name = "" if stored.name == name else f", as {stored.name}"
    return f"I {'already have' if stored.ready else 'am already reading'} {name}{other_name}."
