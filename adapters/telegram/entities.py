"""Formatting as Telegram's entities. With no parse mode, no text can be mistaken for markup."""

import re
from dataclasses import replace
from itertools import accumulate

from telegram import MessageEntity

from greenroom.adapters.streaming.markdown import URL
from greenroom.adapters.streaming.rich import Rich, Span, units

MOST_ENTITIES = 100
_MENTION = re.compile(rf"{URL}|(?<!\w)(?P<name>@[A-Za-z0-9_]{{2,}})")
WORD_JOINER = "\u2060"


def render(body: Rich, plain: bool, group: bool) -> tuple[str, list[MessageEntity]]:
    """The text and its entities. In a group, `@name` is set as code, where Telegram notifies nobody."""
    if plain:
        return _MENTION.sub(_defuse, body.text) if group else body.text, []
    spans = _merge_quotes(body) + (_mentions(body) if group else [])
    offsets = range(len(body.text) + 1) if body.text.isascii() or not spans else _offsets(body.text)
    return body.text, [
        MessageEntity(
            span.style,
            offsets[span.start],
            offsets[span.end] - offsets[span.start],
            url=span.detail if span.style == "text_link" else None,
            language=span.detail if span.style == "pre" and span.detail else None,
        )
        for span in spans
    ]


def size(body: Rich, plain: bool, group: bool, limit: int) -> int:
    """How much of a message of `limit` units it takes. Entities past the hundredth would be dropped."""
    if plain:
        return units(render(body, plain, group)[0])
    entities = len(body.spans) + (len(_mentions(body)) if group else 0)
    return max(units(body.text), -(-entities * limit // MOST_ENTITIES))


def _offsets(text: str) -> list[int]:
    return list(accumulate((2 if character > "\uffff" else 1 for character in text), initial=0))


def _defuse(found: re.Match[str]) -> str:
    return found[0].replace("@", "@" + WORD_JOINER) if found["name"] else found[0]


def _mentions(body: Rich) -> list[Span]:
    quiet = [span for span in body.spans if span.style in ("code", "pre", "text_link")]
    # Telegram looks for mentions in the text as it is shown, whatever the marks around them were.
    return [
        Span("code", found.start(), found.end())
        for found in _MENTION.finditer(body.text)
        if found["name"] and not any(span.start < found.end() and found.start() < span.end for span in quiet)
    ]


def _merge_quotes(body: Rich) -> list[Span]:
    """Quoted lines that follow each other are one quotation."""
    quotes: list[Span] = []
    for span in body.spans:
        if span.style == "blockquote":
            follows = quotes and quotes[-1].end + 1 == span.start
            quotes.append(replace(quotes.pop(), end=span.end) if follows else span)
    return quotes + [span for span in body.spans if span.style != "blockquote"]
