"""The links under an answer from the web, which only code writes."""

import re
from collections.abc import Collection, Sequence

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, Source
from greenroom.bot.reply.citations import conclude
from greenroom.bot.reply.invented import SEAL

LINK = re.compile(
    r"\[([^\]\n]*)\]\(((?:[^()\s]|\([^()\s]*\))+)\)| ?<?((?:https?://|www\.)[^\s<>]*[^\s<>.,;:!?])>?", re.I
)


def cite(words: str, sources: Sequence[Source], question: str) -> tuple[str, Notice | None]:
    """For sources of any kind: a link for each page, and a quotation for each passage of a file or a conversation."""
    pages = [source for source in sources if source.url]
    asked = any(source.document for source in sources)
    words, quoted = conclude(without_other_links(words, sources) if pages else words, sources, question, asked)
    if not (links := link_lines(words, sources)):
        return words, quoted
    linked = tuple(f"[{number}] " for number, source in enumerate(sources, 1) if source.url)
    passages = [line for line in quoted.text.split("\n")[1:] if not line.startswith(linked)] if quoted else []
    return words, Notice("\n".join([*links, *passages]))


def link_lines(words: str, sources: Sequence[Source], also: Collection[str] = ()) -> list[str]:
    """The links of what was cited; of everything, if nothing was."""
    linked = {number: source for number, source in enumerate(sources, 1) if source.url}
    cited = {number: source for number, source in linked.items() if f"[{number}]" in words}
    wanted = {source.url for source in (cited or linked).values()} | set(also)
    lines = []
    for url, title in {source.url: source.title for source in linked.values() if source.url in wanted}.items():
        marks = "".join(f"[{number}]" for number, source in linked.items() if source.url == url)
        lines.append(f"{marks} {title}: {url}")
    return [f"{SEAL} {tr('Sources:')}", *lines] if lines else []


def without_other_links(words: str, sources: Sequence[Source]) -> str:
    def checked(link: re.Match[str]) -> str:
        label, address = link[1], link[2] or link[3]
        closing = ")" * max(0, address.count(")") - address.count("("))
        address = address.removesuffix(closing)
        if any(address == source.url or address in source.text.split() for source in sources):
            return link[0]
        return closing if label is None else f"[{label}]" if label.isdigit() else label

    return LINK.sub(checked, words)
