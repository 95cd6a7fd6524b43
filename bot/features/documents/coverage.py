"""What code says under an answer: what was computed, and how much of the files the model saw."""

from collections import Counter
from collections.abc import Sequence

from greenroom.bot.base.messages import Notice, Source
from greenroom.bot.base.text import listed, plural
from greenroom.bot.features.documents.gathering import Gathered
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.receipts import numbered, page_unit

NAMED = 4
UNINDEXED = "The index is being rebuilt or is out of reach, so the search may have missed something. Ask again soon."


def account(gathered: Gathered, fitted: Sequence[Source]) -> Notice:
    """`fitted` are the sources that reached the prompt."""
    seen = set(fitted)
    results = {source for computed in gathered.computed for source in computed.sources}
    lines = [line for computed in gathered.computed for line in (computed.coverage, *computed.caveats)]
    if not results <= seen:
        lines.append("The model's window was too small for all of the result.")
    whole = {document for document, sources in gathered.whole.items() if seen.issuperset(sources)}
    if gathered.queried:
        whole |= {table.document.id for table in gathered.computed[0].tables if table.document.tabular}
    counts = Counter(source.document for source in seen - results)
    rest = [one for one in gathered.documents if one.id not in whole]
    clipped = {source.document for source in seen - set(gathered.sources)}
    rest = [one for one in rest if counts[one.id] < one.chunks or one.id in clipped]
    if rest:
        lines.append(f"The model read only part: {_parts(rest, counts, clipped)}.")
        lines += [UNINDEXED] * (not gathered.indexed)
    lines += [line for one in gathered.documents if counts[one.id] and (line := unread_pages(one))][:NAMED]
    return Notice("\n".join(dict.fromkeys(lines)), "\n\n".join(computed.block for computed in gathered.computed))


def _parts(documents: Sequence[Document], counts: Counter[str], clipped: set[str]) -> str:
    def part(one: Document) -> str:
        if one.id in clipped:
            return f"a piece of one passage of {one.name}"
        return f"{counts[one.id] or 'none'} of the {plural(one.chunks, 'passage')} of {one.name}"

    ordered = sorted(documents, key=lambda one: not counts[one.id])
    others = ordered[NAMED:]
    amount = "little or nothing" if any(counts[one.id] for one in others) else "nothing"
    return listed([*map(part, ordered[:NAMED]), *[f"{amount} of {plural(len(others), 'other file')}"] * bool(others)])


def unread_pages(document: Document, among: Sequence[int] = ()) -> str:
    """A sentence, if some of its pages are pictures that OCR did not read."""
    blank = [page for page in document.blank if not among or page in among]
    if not (blank and document.note):
        return ""
    return f"No text could be read on {numbered(page_unit(document), blank)} of {document.name}."
