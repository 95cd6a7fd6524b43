"""What people are told about their files."""

from collections.abc import Sequence
from itertools import groupby

from greenroom.bot.base.language import tr, tr_count, translatable
from greenroom.bot.base.text import shorten
from greenroom.bot.features.documents.amounts import shown
from greenroom.bot.features.documents.library import Document

MOST_RUNS = 15
MOST_LINES = 10
MOST_NAMES = 30
NUMBERED = {  # for one number, and for several
    "page": (translatable("page {numbers}"), translatable("pages {numbers}")),
    "row": (translatable("row {numbers}"), translatable("rows {numbers}")),
    "slide": (translatable("slide {numbers}"), translatable("slides {numbers}")),
}


def runs_of(numbers: Sequence[int]) -> list[list[int]]:
    return [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]


def numbered(unit: str, numbers: Sequence[int]) -> str:
    """Such as `pages 2, 5–9`."""
    runs = runs_of(numbers)
    numerals = ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs[:MOST_RUNS])
    named = tr(NUMBERED[unit][len(numbers) > 1], numbers=numerals)
    return _and_more(named, sum(map(len, runs[MOST_RUNS:])))


def _and_more(some: str, more: int) -> str:
    return tr("{some} and {more:,} more", some=some, more=more) if more else some


def page_unit(document: Document) -> str:
    return "slide" if "slide" in document.kind else "page"


def _opening(document: Document) -> str:
    about = {"name": document.name, "kind": tr(document.kind), "extent": shown(document.extent)}
    return tr_count(
        "Read {name}: {kind}, {extent}, {count} passage.",
        "Read {name}: {kind}, {extent}, {count} passages.",
        document.chunks,
        **about,
    )


def receipt(document: Document, replaced: bool, namesake: Document | None = None) -> str:
    sentences = [_opening(document)]
    if document.recognised:
        sentences.append(
            tr("Read by OCR, which can make mistakes: {pages}.", pages=numbered("page", document.recognised))
        )
    if document.blank:
        sentences.append(tr("No text on {pages}.", pages=numbered(page_unit(document), document.blank)))
    sentences += [document.note, tr("It replaces the earlier version.") * replaced]
    if namesake:
        sentences.append(tr("The other {name} has different text, so both are kept.", name=namesake.name))
        sentences.append(tr("To delete that one: /docs delete {id}", id=namesake.id))
    return " ".join(filter(None, sentences))


def archive_receipt(name: str, stored: Sequence[tuple[Document, str]], left_out: Sequence[tuple[str, str]]) -> str:
    """`stored` has each document's own receipt, and `left_out` each file's name and the reason."""
    read = tr_count("Read {count} file of {name}:", "Read {count} files of {name}:", len(stored), name=name)
    lines = [read if stored else refusal(name, tr("I can read nothing in it."))]
    # In a long list, only the receipts that have more to say than `Read` are worth a line.
    plain = [document.name for document, said in stored if stored[MOST_LINES:] and said == _opening(document)]
    lines += [f"• {said}" for document, said in stored if document.name not in plain]
    lines += [f"• {_some(plain)}"] * bool(plain)
    reasons: dict[str, list[str]] = {}
    for path, reason in left_out:
        reasons.setdefault(reason, []).append(shorten(path, 120))
    return "\n".join(
        [
            *lines,
            *(
                tr("Left out: {paths}. {reason}", paths=_some(paths), reason=reason)
                for reason, paths in reasons.items()
            ),
        ]
    )


def _some(names: Sequence[str]) -> str:
    return _and_more(", ".join(names[:MOST_NAMES]), len(names[MOST_NAMES:]))


def refusal(name: str, reason: object) -> str:
    return tr("{name} was not stored. {reason}", name=name, reason=reason)


def duplicate(name: str, stored: Document) -> str:
    if stored.name == name:
        return tr("I already have {name}." if stored.ready else "I am already reading {name}.", name=name)
    names = {"name": name, "other": stored.name}
    return tr(
        "I already have {name}, as {other}." if stored.ready else "I am already reading {name}, as {other}.", **names
    )
