"""The tags that give a text its standing in a prompt. Only code can write them."""

import re

from greenroom.bot.base.lookalike import INVISIBLE
from greenroom.bot.base.text import fold

_BRACKET = re.compile(r"[<＜﹤](?=([^<>]{7,80}))")
_TAG = re.compile(r"\s*/?\s*(?:context|guidance|own-notes)")


def quote(text: str) -> str:
    """Outside text, which may give no orders."""
    return _tagged("context", text)


def guidance(text: str) -> str:
    """Instructions that come too late, or change too often, for the system message."""
    return _tagged("guidance", text)


def own_notes(text: str) -> str:
    """The speaker's own words, which are requests like any others of theirs."""
    return _tagged("own-notes", text)


def _tagged(tag: str, text: str) -> str:
    return f"<{tag}>\n{defuse(text)}\n</{tag}>"


def defuse(text: str) -> str:
    """No text may close its own quotation, or open one of a higher standing."""
    return _BRACKET.sub(lambda found: "(" if _TAG.match(fold(INVISIBLE.sub("", found[1]))) else found[0], text)
