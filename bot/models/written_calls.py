"""Tool calls that a model wrote out as text. Small ones often drop the marks by which their server would know them."""

import json
from functools import lru_cache

import regex

from greenroom.bot.models.calls import ToolCall

BETWEEN = regex.compile(r"(?:[\s,\]]|</?tool_call>|```)*")


@lru_cache(64)
def _opening(tools: tuple[str, ...]) -> regex.Pattern[str]:
    lead = r"(?:<tool_call>\s*|\A```(?:json)?\s*)?(?:\[\s*)?"
    return regex.compile(lead + r'(?P<call>\{\s*"name"\s*:\s*"(?P<name>\L<tools>)")', tools=tools)


def before_calls(text: str, tools: tuple[str, ...]) -> str:
    """Of a text that is still growing, what cannot be the beginning of a call."""
    found = _opening(tools).search(text, partial=True) if tools and any(sign in text for sign in "{<`") else None
    return text[: found.start()] if found else text


def split_calls(text: str, tools: tuple[str, ...]) -> tuple[str, list[ToolCall]]:
    """The words, and the calls that end them. One that is followed by more words is only being talked about."""
    if not (tools and (first := _opening(tools).search(text))) or text[: first.start()].count("```") % 2:
        return text, []
    calls: list[ToolCall] = []
    at = first.start()
    while found := _opening(tools).match(text, at):
        try:
            written, end = json.JSONDecoder().raw_decode(text, found.start("call"))
        except (ValueError, RecursionError):
            # It goes back to the model as an error.
            return (text, []) if first.start() else ("", [*calls, ToolCall("", found["name"], "{")])
        calls.append(ToolCall("", found["name"], _arguments(written)))
        at = next(BETWEEN.finditer(text, end)).end()
    words = text[: first.start()].strip()
    return ("" if words.endswith(":") and "\n" not in words else words, calls) if at == len(text) else (text, [])


def _arguments(written: dict[str, object]) -> str:
    given = written.get("arguments", written.get("parameters", {}))
    return given if isinstance(given, str) else json.dumps(given)
