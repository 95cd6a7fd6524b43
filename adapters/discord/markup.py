"""Formatting as Discord's Markdown. Everything else is escaped, but only where Discord would really act on it."""

import re
from collections import defaultdict
from functools import lru_cache

from greenroom.adapters.streaming.rich import Rich, Span

ZERO_WIDTH = "\u200b"
URL = r"https?://[^\s<]+"  # as far as Discord takes an address to reach

_ALWAYS = (
    r"\\(?=[^\sA-Za-z0-9]|\Z)"  # would escape what follows
    r"|(?<![^\n]) *(?:#{1,3} |-# |> |>>> |\* )"  # would begin a heading, small print, a quotation or a list
    r"|\[(?=[^\]\n]*\]\(<?https?:)"  # would hide a link's address
    r"|<(?=[@#][!&]?\d+>|t:-?\d+[:>]|a?:\w+:\d+>|/[\w -]+:\d+>|https?:[^\s>]+>)"  # would become a mention or a date
)
# Marks that act only in pairs: how to tell that the message has one, and which characters to escape then.
_PAIRED = (
    (re.compile(r"\*[^\s*][^*]*\*|\*\*.+\*\*", re.S), r"(?<!\s)\*|\*(?!\s)"),
    (re.compile(r"_[^_]+_(?![A-Za-z0-9])"), "_"),
    (re.compile(r"`[^`]*`"), "`"),
    (re.compile(r"~~.+~~", re.S), r"~(?=~)|(?<=~)~"),
    (re.compile(r"\|\|.+\|\|", re.S), r"\|(?=\|)|(?<=\|)\|"),
)


@lru_cache(256)  # a part is measured, noted and sent
def render(body: Rich) -> str:
    pieces = _pieces(body)
    # Code is closed to other marks, and so is an address.
    exposed = "".join(re.sub(URL, "url", text) if kind != "code" else "code" for text, kind in pieces)
    risky = "|".join([_ALWAYS, *(characters for pair, characters in _PAIRED if pair.search(exposed))])
    pattern = re.compile(rf"(?P<url>{URL})|{risky}")
    whole, out, at = "".join(text for text, _ in pieces), [], 0
    for text, kind in pieces:
        end = at + len(text)
        for found in pattern.finditer(whole, at, end) if kind == "text" else ():
            if not found["url"]:
                mark = found.end() - len(found[0].lstrip(" "))
                out += [whole[at:mark], "\\"]
                at = mark
        out.append(whole[at:end])
        at = end
    return "".join(out)


def _pieces(body: Rich) -> list[tuple[str, str]]:
    """The message in order, as stretches of `text`, `code` and `mark`."""
    marks: defaultdict[int, str] = defaultdict(str)
    for span in reversed(body.spans):
        marks[span.end] += _marks(span)[1]
    for span in body.spans:
        marks[span.start] += _marks(span)[0]
    code = {span.start: span.style for span in body.spans if span.style in ("code", "pre")}
    edges = sorted({0, len(body.text), *marks})
    pieces = []
    for start, end in zip(edges, [*edges[1:], len(body.text)], strict=True):
        text = body.text[start:end]
        if code.get(start) == "pre":
            text = re.sub(r"(?<=``)`", ZERO_WIDTH + "`", text)  # three backticks would end the block
        pieces += [(marks[start], "mark"), (text, "code" if start in code else "text")]
    return pieces


def _marks(span: Span) -> tuple[str, str]:
    return (f"```{span.detail}\n", "\n```") if span.style == "pre" else span.marks
