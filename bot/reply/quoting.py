"""The tags that give a text its standing in a prompt. Only code can write them."""

import re

TAGS = "context|guidance|own-notes"
_TAG = re.compile(rf"<(\s*/?\s*(?:{TAGS}))", re.I)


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
    return _TAG.sub(r"(\1", text)
