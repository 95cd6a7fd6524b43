"""How keys are declared, and how values are written."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Self, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")

# Every key of ours starts with this, so that a backup can tell them from a shared server's other keys.
PREFIX = "gr:"
HOUR, DAY = 3600, 86400
_BLANK = re.compile(r"\{[\w.]+\}")
_ONE_ID = r"[^:]+(?::[-\d][^:]*)*"  # a word, or an id such as `telegram:-100:7`

_codec: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Key(str):
    """The one declaration of a key. Call it to fill in its blanks: `{id}`, or `{name...}` for any text.

    `seconds` is how long it lives after its last write; 0 is for good. Whoever declares one that `holds_words` of
    people answers for them, through `PersonalData`.
    """

    declared: ClassVar[list["Key"]] = []
    seconds: int
    holds_words: bool
    _template: str

    def __new__(cls, pattern: str, *, seconds: int = 0, holds_words: bool = False) -> Self:
        key = super().__new__(cls, PREFIX + pattern)
        key.seconds, key.holds_words, key._template = seconds, holds_words, _BLANK.sub("{}", key)
        cls.declared.append(key)
        return key

    def __call__(self, *parts: object) -> str:
        return self._template.format(*parts)

    def pattern(self, **parts: str) -> str:
        """With `*` for the blanks that are not given, as SCAN takes it."""
        return _BLANK.sub(lambda blank: parts.get(blank[0][1:-1], "*"), self)

    def matches(self, name: str) -> bool:
        return bool(re.fullmatch(_BLANK.sub(lambda blank: ".+" if "..." in blank[0] else _ONE_ID, self), name))


def pack(value: Any) -> bytes:
    """A dataclass or a model as JSON. Defaults are left out, so a stored default must never change its meaning."""
    return _codec(type(value)).dump_json(value, exclude_defaults=True)


def unpack(kind: type[T], raw: bytes | str) -> T:
    value: T = _codec(kind).validate_json(raw)
    return value
