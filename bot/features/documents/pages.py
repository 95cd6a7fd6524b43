"""Which pages a request for a summary means. A number among its other words, as in `top 3`, is not a page."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.amounts import shown
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.receipts import numbered, page_unit, runs_of
from greenroom.bot.features.documents.search import FOREIGN
from greenroom.bot.index.keywords import STOP_WORDS
from greenroom.bot.store import Store

_UNIT = r"(?:pages?|slides?|pp?|pgs?|seiten?|folien?|p[aá]gin(?:as?|e)|diapositivas?|страниц[аыу]?|стр)\b\.?"
_TO = r"\s*(?:[-‐‑–—−~]|\.\.+|\b(?:to|through|thru|until|bis|a|à|al)\b)\s*"
_AND = r"\s*(?:,\s*and\b|[,;&+、]|\b(?:and|und|y|et|e|и)\b)\s*"
# What makes the number before it a length.
_LENGTH = (
    r"[\s-]*(?:(?:short|key|main|brief) )?(?:%|(?:bullet|point|sentence|word|line|paragraph|item|thing|"
    r"idea|takeaway|fact|question|minute|"
    r"year|sätze|wört|stichp|punkt|frase|phrase|palabra|punto|mots|предложени|слов|пункт))"
)
_ROMAN = r"(?=[ivxl])(?:xl|l?x{0,3})(?:ix|iv|v?i{0,3})\b"


def _list_of(number: str) -> str:
    run = rf"(?>(?:{number})(?:{_TO}(?:{_UNIT}\s*)?(?:{number}|(?:the )?end\b))?)"
    return rf"{run}(?:(?:{_AND}|\s+)(?:{_UNIT}\s*)?{run}(?!{_LENGTH}))*"


_DIGITS = r"\d{1,6}(?!\w)"
_LABEL = rf"{_DIGITS}|{_ROMAN}"
_NAMED = re.compile(rf"(?i)(?<![\w'’])(?:{_UNIT}|pp?(?=\d))\s*(?P<list>{_list_of(_DIGITS)})")
_PRINTED = re.compile(rf"(?i)\bprinted\s+(?:{_UNIT}\s*)?(?P<list>{_list_of(_LABEL)})")
_BARE = re.compile(rf"(?i)(?:^|(?<=[,;:(]))\s*(?:(?:from|only|just) )?(?P<list>{_list_of(_DIGITS)})")
_ENDS = re.compile(rf"(?i)\b(?P<end>first|last) (?:(?P<count>\d{{1,4}}) )?{_UNIT}")
_RUN = re.compile(rf"(?i)\b({_LABEL})(?:{_TO}(?:{_UNIT}\s*)?(?:the )?({_LABEL}|end))?")
_SMALL = STOP_WORDS | FOREIGN | {"please", "briefly", "auf", "bitte", "на", "по"}


@dataclass(frozen=True)
class Pages:
    runs: Sequence[tuple[str, str]] = ()  # as written; none for the whole file
    printed: bool = False
    last: int = 0  # this many from the end


def pages_and_wish(text: str) -> tuple[Pages, str]:
    """From what is left of a request without the file's name."""
    if ends := _ENDS.search(text):
        count, wish = max(int(ends["count"] or 1), 1), text.replace(ends[0], "").strip()
        return Pages([("1", str(count))]) if ends["end"].lower() == "first" else Pages(last=count), wish
    printed = list(_PRINTED.finditer(text))
    found = printed or list(_NAMED.finditer(text)) or [one for one in _BARE.finditer(text) if _stands_alone(one)][:1]
    runs = [(first, last or first) for one in found for first, last in _RUN.findall(one["list"].lower())]
    for one in found:
        text = text.replace(one[0], " ", 1)
    is_printed = bool(printed or (found and re.search(r"(?i)\bprinted\b", text)))
    return Pages(runs, is_printed), text.strip(" ,:;")


def _stands_alone(found: re.Match[str]) -> bool:
    """`3-5 in German` and `3, briefly` are pages. `3 bullets` and `3-5 sentences` are not."""
    rest = found.string[found.end() :]
    following = re.match(r"[\s-]*([^\W\d_]+|%)", rest)
    if not following or following[1].lower() in _SMALL:
        return True
    return not found["list"].isdecimal() and not re.match(_LENGTH, rest.lower())


async def resolve(redis: Store, document: Document, wanted: Pages) -> tuple[list[int], str]:
    """The pages by the file's own count, or none for all of it, and what to call them. Raises UserError."""
    if not (wanted.runs or wanted.last):
        return [], tr("all of it ({extent})", extent=shown(document.extent))
    if not document.pages:
        raise UserError(tr("{name} has no pages. Leave the range out to summarise all of it.", name=document.name))
    labels = await _labels(redis, document)
    chosen = set(range(max(document.pages - wanted.last, 0) + 1, document.pages + 1))
    for run in wanted.runs:
        first, last = sorted(_page(document, labels if wanted.printed else {}, end, end == run[0]) for end in run)
        if first > document.pages:
            raise UserError(tr("{name} has only {extent}.", name=document.name, extent=shown(document.extent)))
        chosen.update(range(max(first, 1), min(max(last, 1), document.pages) + 1))
    pages = sorted(chosen)
    covered = numbered(page_unit(document), pages)
    if any(page in labels for page in pages):
        ends = [dict.fromkeys(labels.get(page, str(page)) for page in (run[0], run[-1])) for run in runs_of(pages)]
        covered = tr("{pages} (printed {labels})", pages=covered, labels=", ".join(map("–".join, ends)))
    return pages, covered


async def _labels(redis: Store, document: Document) -> dict[int, str]:
    """The number printed on each page, where it is not the file's own count."""
    chunks = library.chunks_of(redis, document.id)
    labels = {chunk.page: found[1] async for chunk in chunks if (found := re.search(r"printed (.+)\)$", chunk.place))}
    for page in document.blank:  # it has no passage to tell
        if (before := labels.get(page - 1, "")).isdecimal():
            labels[page] = str(int(before) + 1)
    return labels


def _page(document: Document, labels: dict[int, str], written: str, opens: bool) -> int:
    if written == "end":
        return document.pages
    for page, label in sorted(labels.items()):
        if label.lower() == written:
            return page
    numbers = [int(label) for label in labels.values() if label.isdecimal()]
    if written.isdecimal() and int(written) not in labels and (not numbers or int(written) <= document.pages):
        return int(written)
    if not opens and written.isdecimal() and int(written) > max(numbers, default=0):
        return document.pages
    raise UserError(tr("No page of {name} is printed {written}.", name=document.name, written=written))
