"""What people are told about their files."""

from collections.abc import Sequence
from itertools import groupby

from greenroom.bot.base.text import plural, shorten
from greenroom.bot.features.documents.library import Document

MOST_RUNS = 15
MOST_LINES = 10
MOST_NAMES = 30


def runs_of(numbers: Sequence[int]) -> list[list[int]]:
    return [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]


def numbered(unit: str, numbers: Sequence[int]) -> str:
    """Such as `pages 2, 5–9`."""
    runs = runs_of(numbers)
    shown = ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs[:MOST_RUNS])
    more = sum(map(len, runs[MOST_RUNS:]))
    return f"{unit}{'s' if numbers[1:] else ''} {shown}{f' and {more} more' if more else ''}"


def page_unit(document: Document) -> str:
    return "slide" if "slide" in document.kind else "page"


def _opening(document: Document) -> str:
    return f"Read {document.name}: {document.kind}, {document.extent}, {plural(document.chunks, 'passage')}."


def receipt(document: Document, replaced: bool, namesake: Document | None = None) -> str:
    sentences = [_opening(document)]
    if document.recognised:
        sentences.append(f"Read by OCR, which can make mistakes: {numbered('page', document.recognised)}.")
    if document.blank:
        sentences.append(f"No text on {numbered(page_unit(document), document.blank)}.")
    sentences += [document.note, "It replaces the earlier version." * replaced]
    if namesake:
        sentences.append(f"The other {namesake.name} has different text, so both are kept.")
        sentences.append(f"To delete that one: /docs delete {namesake.id}")
    return " ".join(filter(None, sentences))


def archive_receipt(name: str, stored: Sequence[tuple[Document, str]], left_out: Sequence[tuple[str, str]]) -> str:
    """`stored` has each document's own receipt, and `left_out` each file's name and the reason."""
    lines = [f"Read {plural(len(stored), 'file')} of {name}:" if stored else refusal(name, "I can read nothing in it.")]
    # In a long list, only the receipts that have more to say than `Read` are worth a line.
    plain = [document.name for document, said in stored if stored[MOST_LINES:] and said == _opening(document)]
    lines += [f"• {said}" for document, said in stored if document.name not in plain]
    lines += [f"• {_some(plain)}"] * bool(plain)
    reasons: dict[str, list[str]] = {}
    for path, reason in left_out:
        reasons.setdefault(reason, []).append(shorten(path, 120))
    return "\n".join([*lines, *(f"Left out: {_some(paths)}. {reason}" for reason, paths in reasons.items())])


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMES]) + f" and {len(names) - MOST_NAMES:,} more" * (len(names) > MOST_NAMES)


def refusal(name: str, reason: object) -> str:
    return f"{name} was not stored. {reason}"


def duplicate(name: str, stored: Document) -> str:
    other_name = "" if stored.name == name else f", as {stored.name}"
    return f"I {'already have' if stored.ready else 'am already reading'} {name}{other_name}."
