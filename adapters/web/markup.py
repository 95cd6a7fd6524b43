"""A persona's Markdown as HTML in which nothing runs, nothing loads and no character goes missing."""

import re
from collections.abc import Sequence
from functools import cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup

from greenroom.adapters.streaming.formulas import finished_formulas, without_half_formula
from greenroom.adapters.web.mathml import mathml

SLOT = "\ufdef"  # a noncharacter on each side of a formula's number, while the Markdown is read
SLOTS = re.compile(f"{SLOT}(\\d+){SLOT}")
ADDRESS = re.compile(rf"https?://(?:[^\s<>\"`(){SLOT}]|\([^\s<>\"`(){SLOT}]*\))+(?<![.,;:!?'*_\]])")
# Chinese, Japanese and Korean put marks right against their letters; in other scripts that is arithmetic or code.
LETTER = re.compile(r"[^\W\u2e80-\ud7ff]|[)\]]")
ELSEWHERE = 'target="_blank" rel="noopener noreferrer"'


def with_links(text: str) -> Markup:
    """Plain text, with its web addresses as links."""
    pieces, at = [], 0
    for found in ADDRESS.finditer(text):
        pieces += [escape(text[at : found.start()]), f'<a href="{escape(found[0])}" {ELSEWHERE}>{escape(found[0])}</a>']
        at = found.end()
    return Markup("".join(pieces) + escape(text[at:]))


def from_markdown(words: str, finished: bool = True) -> Markup:
    words = (words if finished else without_half_formula(words)).replace(SLOT, "")
    pieces, sources, formulas, at = [], [], [], 0
    for number, found in enumerate(finished_formulas(words)):
        assert found.formula
        pieces += [words[at : found.start], f"{SLOT}{number}{SLOT}"]
        sources.append(source := words[found.start : found.end])
        formulas.append(mathml(source, found.margin is not None) or escape(found.formula.inline))
        at = found.end
    html = _parser().render("".join(pieces) + words[at:], {"formulas": formulas, "in_link": False})
    # Those that the parser took for code or for part of a link stay as they were written.
    return Markup(_filled(html, [escape(source) for source in sources]))


def _filled(html: str, values: Sequence[str]) -> str:
    return SLOTS.sub(lambda slot: values[int(slot[1])], html)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    # A reference would swallow a line such as `[1]: address`, and models indent what is no code.
    parser.disable(["image", "reference", "code", "entity"])
    parser.validateLink = lambda url: bool(re.match(r"https?://|mailto:", url, re.I))  # type: ignore[method-assign]
    parser.core.ruler.push("literal_marks", _literal_marks)
    for kind in ("text", "link_open", "link_close", "heading_open", "heading_close", "th_open", "td_open"):
        parser.add_render_rule(kind, _render)
    return parser


def _literal_marks(state: StateCore) -> None:
    """CommonMark would take `2*3*4` for emphasis and `__init__` for bold."""
    for children in (token.children for token in state.tokens if token.children):
        opened: list[int] = []
        for place, token in enumerate(children):
            if token.type in ("em_open", "strong_open"):
                opened.append(place)
            elif token.type in ("em_close", "strong_close"):
                start = opened.pop()
                if token.markup == "__" or (start and LETTER.fullmatch(_last_character(children[start - 1]))):
                    for mark in (children[start], token):
                        mark.type, mark.content = "text", mark.markup


def _last_character(token: Token) -> str:
    return token.content[-1:] if token.type == "text" else ""


def _render(_: object, tokens: Sequence[Token], place: int, __: object, page: dict[str, Any]) -> str:
    token = tokens[place]
    match token.type:
        case "text":
            return _filled(
                escape(token.content) if page["in_link"] else str(with_links(token.content)), page["formulas"]
            )
        case "link_open":
            page["in_link"], address = True, escape(str(token.attrs["href"]))
            return f'<a href="{address}" title="{address}" {ELSEWHERE}>'
        case "link_close":
            page["in_link"] = False
            return "</a>"
        # A reply's headings are no part of the page's outline.
        case "heading_open":
            return f'<p class="title {token.tag}">'
        case "heading_close":
            return "</p>"
    # A cell's alignment comes as a style, which the page's policy forbids.
    return f'<{token.tag} class="{str(token.attrs.get("style", "")).removeprefix("text-align:")}">'
