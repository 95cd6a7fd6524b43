"""From a reply's Markdown to the words that are read aloud."""

from collections.abc import Iterator

import regex
from markdown_it import MarkdownIt
from markdown_it.token import Token

ADDRESS = r"""(?:\b[a-z][a-z0-9+]{1,9}://|\bwww\.)[^\s<>]*[^\s<>.,;:!?)\]"'”’。，]"""
# These go before Markdown is parsed, which would eat their backslashes. Code is matched only to be stepped over.
FORMULA = regex.compile(
    r"(?P<code>(?P<ticks>`++).*?(?P=ticks))|\$\$.+?\$\$|\\\[.+?\\\]|\\\(.+?\\\)|\$(?=[^\s\d])[^$\n]*?[\\^_][^$\n]*?\$",
    regex.S,
)
UNSPOKEN = regex.compile(
    "|".join(
        [
            ADDRESS,
            r"\[\^?\d{1,3}(?:\s*[,–-]\s*\d{1,3})*\]|【[^】]{0,40}†[^】]{0,40}】",  # citations
            r"\|\|.+?\|\|",  # a spoiler would be spoilt
            r"</?(?:b|i|u|s|em|strong|sub|sup|br|p|div|span|a|details|summary)\b[^<>]*>",
            r"<a?:\w+:\d+>|<[@#][!&]?\d+>|^-# |^\[[ xX]\] ",
            r"(?![©®™])[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\uFE0F\u20E3]\u200D?",
            r"(?<!\d ?)\*+|\*+(?! ?\d)|[`~]{2,}|`|_{2,}|[\x00-\x08\x0e-\x1f\p{Cs}]",  # markup left open
        ]
    ),
    regex.I,
)
SOURCES_HEADING = regex.compile(
    r"(?:sources|references|citations|bibliography)\s*(?::|$)|source:\s*(?:$|\[|\S+://)", regex.I
)
SOURCE_LINE = regex.compile(r"\[\^?\d{1,3}\]:?\s")
ENDED = regex.compile(r"[\p{Sentence_Terminal},;:…，—][\p{Pe}\p{Pf}\"']*$")
MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def spoken(markdown: str) -> str:
    """Plain sentences, without markup, code, formulas, addresses or sources. Empty if no word is left."""
    markdown = FORMULA.sub(lambda found: found["code"] or "", markdown)
    tokens = MARKDOWN.parse(regex.sub(r"(?<=\d)\*(?=\d)", r"\\*", markdown))  # 2*3*4 is not emphasis
    return "\n".join(filter(None, map(_sentence, _lines(tokens))))


def _lines(tokens: list[Token]) -> Iterator[str]:
    in_sources = False
    row: list[str] = []
    for before, token in zip([Token("", "", 0), *tokens], tokens, strict=False):
        if token.type == "tr_close":
            yield ", ".join(filter(None, row))
            row = []
        elif token.type == "inline" and before.type in ("th_open", "td_open"):
            row.append(_text(token))
        elif token.type == "inline":
            in_sources = in_sources and before.level > 0  # the list ends at the next paragraph of prose
            for line in _text(token).splitlines():
                in_sources = in_sources or bool(SOURCES_HEADING.match(line.strip()))
                if not in_sources and not SOURCE_LINE.match(line):
                    yield line


def _text(inline: Token) -> str:
    """A link keeps its label, unless that is only a citation's number."""
    parts: list[str] = []
    link = 0
    for token in inline.children or []:
        if token.type == "text":
            parts.append(token.content)
        elif token.type in ("softbreak", "hardbreak"):
            parts.append("\n")
        elif token.type == "link_open":
            link = len(parts)
        elif token.type == "link_close" and regex.fullmatch(r"\d{1,3}", "".join(parts[link:])):
            del parts[link:]
    return "".join(parts)


def _sentence(line: str) -> str:
    line = " ".join(regex.sub(r"\(\s*\)", "", UNSPOKEN.sub(" ", line)).split())
    line = regex.sub(r" (?=[.,;:!?](?:\s|$))", "", line)
    if not regex.search(r"[\p{L}\p{N}]", line):
        return ""
    return line if ENDED.search(line) else f"{line}."  # the full stop makes a pause after a heading or an item


def pieces(text: str, chars: int) -> list[str]:
    """Cut at paragraphs, else sentences, else words."""
    from semantic_text_splitter import TextSplitter

    return TextSplitter(chars).chunks(text)
