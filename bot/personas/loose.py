"""Values as real cards write them: nulls, numbers in quotes, lists where text belongs."""

import re
from typing import Any

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import well_formed

MAX_DEPTH = 40
MAX_VALUES = 300_000
MAX_CHARS = 30_000_000


def plain(document: Any) -> Any:
    """A copy that JSON can hold. YAML's anchors let a tiny file stand for a huge one, so the copy is counted."""
    values = chars = 0

    def copy(value: Any, depth: int) -> Any:
        nonlocal values, chars
        values += 1
        if depth > MAX_DEPTH or values > MAX_VALUES or chars > MAX_CHARS:
            raise UserError(tr("That file is too large or too deeply nested to be a persona."))
        if isinstance(value, dict):
            return {copy(str(name), depth): copy(item, depth + 1) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [copy(item, depth + 1) for item in value]
        if value is None or isinstance(value, bool | int | float):
            return value
        chars += len(str(value))
        return well_formed(str(value))

    return copy(document, 0)


def as_text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(filter(None, map(as_text, value)))
    if isinstance(value, dict):
        return "\n".join(f"{name}: {as_text(item)}" for name, item in value.items())
    return "" if value is None else str(value).replace("\r\n", "\n").replace("\r", "\n").strip()


def as_flag(value: Any, default: bool = False) -> bool:
    if value is None or value == "":
        return default
    return value.strip().lower() not in ("false", "no", "off", "0") if isinstance(value, str) else bool(value)


def as_number(value: Any) -> int | None:
    try:
        return max(-(10**9), min(int(float(value)), 10**9))
    except (TypeError, ValueError, OverflowError):
        return None


def as_count(value: Any) -> int | None:
    number = as_number(value)
    return None if number is None or number < 0 else number


def as_mapping(value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value, dict) else {}


def filled(mapping: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in mapping.items() if value not in (None, "", [], {})}


def is_address(text: str) -> bool:
    return bool(re.fullmatch(r"https?://[^/\s]\S{0,2000}", text))
