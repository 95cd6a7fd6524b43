"""What code says under an answer: what was computed, and how much of the files the model saw."""

from collections import Counter
from collections.abc import Sequence

from greenroom.bot.base.language import tr, tr_count, translatable
from greenroom.bot.base.messages import Notice, Source
from greenroom.bot.base.text import listed
from greenroom.bot.features.documents.gathering import Gathered
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.receipts import numbered, page_unit

NAMED = 4
UNINDEXED = translatable(
    "The index is being rebuilt or is out of reach, so the search may have missed something. Ask again soon."
)


def account(gathered: Gathered, fitted: Sequence[Source]) -> Notice:
    """`fitted` are the sources that reached the prompt."""
    seen = set(fitted)
    results = {source for computed in gathered.computed for source in computed.sources}
    lines = [line for computed in gathered.computed for line in (computed.coverage, *computed.caveats)]
    if not results <= seen:
        lines.append(tr("The model's window was too small for all of the result."))
    whole = {document for document, sources in gathered.whole.items() if seen.issuperset(sources)}
    if gathered.queried:
        whole |= {table.document.id for table in gathered.computed[0].tables if table.document.tabular}
    counts = Counter(source.document for source in seen - results)
    rest = [one for one in gathered.documents if one.id not in whole]
    clipped = {source.document for source in seen - set(gathered.sources)}
    rest = [one for one in rest if counts[one.id] < one.chunks or one.id in clipped]
    if rest:
        lines.append(tr("The model read only part: {parts}.", parts=_parts(rest, counts, clipped)))
        lines += [tr(UNINDEXED)] * (not gathered.indexed)
    lines += [line for one in gathered.documents if counts[one.id] and (line := unread_pages(one))][:NAMED]
    return Notice("\n".join(dict.fromkeys(lines)), "\n\n".join(computed.block for computed in gathered.computed))


def _parts(documents: Sequence[Document], counts: Counter[str], clipped: set[str]) -> str:
    def part(one: Document) -> str:
        if one.id in clipped:
            return tr("a piece of one passage of {name}", name=one.name)
        if not (read := counts[one.id]):
            return tr_count(
                "none of the {count} passage of {name}",
                "none of the {count} passages of {name}",
                one.chunks,
                name=one.name,
            )
        return tr_count(
            "{read} of the {count} passage of {name}",
            "{read} of the {count} passages of {name}",
            one.chunks,
            read=read,
            name=one.name,
        )

    ordered = sorted(documents, key=lambda one: not counts[one.id])
    others = ordered[NAMED:]
    if any(counts[one.id] for one in others):
        rest = tr_count(
            "little or nothing of {count} other file", "little or nothing of {count} other files", len(others)
        )
    else:
        rest = tr_count("nothing of {count} other file", "nothing of {count} other files", len(others))
    return listed([*map(part, ordered[:NAMED]), *[rest] * bool(others)])


def unread_pages(document: Document, among: Sequence[int] = ()) -> str:
    """A sentence, if some of its pages are pictures that OCR did not read."""
    blank = [page for page in document.blank if not among or page in among]
    if not (blank and document.note):
        return ""
    return tr(
        "No text could be read on {pages} of {name}.", pages=numbered(page_unit(document), blank), name=document.name
    )
