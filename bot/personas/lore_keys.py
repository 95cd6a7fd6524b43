"""Finding lore keys in text: words in any script, and patterns that are never allowed to take long."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from time import thread_time
from typing import Any
from unicodedata import category, name, normalize

import regex

from greenroom.bot.base.language import tr
from greenroom.bot.base.text import fold, shorten

MAX_PATTERN_CHARS = 1000
MAX_PATTERN_NODES = 10_000
KEPT_NODES = 200
SECONDS_A_PATTERN = 0.05
SECONDS_FOR_PATTERNS = 0.25
SECONDS_FOR_ALL = 1.0
SCANNED_CHARS = 20_000

_PATTERN = re.compile(r"/(.+)/([dgimsuvy]*)", re.S)
_KEY_IN_LIST = re.compile(r"\s*(/(?:\\.|[^/\\])+/[dgimsuvy]*(?=\s*(?:,|$))|[^,，、]+)")
_FLAGS = {"i": regex.I, "m": regex.M, "s": regex.S}
# These scripts have no spaces, or join particles to a word, so a word's edge cannot be seen.
_JOINING = (
    *("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN"),
    *("ARABIC", "HEBREW"),
)


def split_keys(value: Any) -> Any:
    """Keys may be one string with commas between them. A comma inside a pattern is part of it."""
    if isinstance(value, str):
        value = _KEY_IN_LIST.findall(value)
    elif not isinstance(value, list):
        value = [] if value is None else [value]
    return [key for key in value if not isinstance(key, str) or key.strip()]


def check_key(key: str) -> str:
    """Raises ValueError for a pattern that is broken or too large."""
    if _PATTERN.fullmatch(key):
        _compile(key)
    return key


def _compiled(key: str) -> regex.Pattern[str]:
    """Only small patterns are kept: a large one takes a megabyte."""
    return _compile_and_keep(key) if _nodes(key) <= KEPT_NODES else _compile(key)


def _compile(key: str) -> regex.Pattern[str]:
    source, _, letters = key[1:].rpartition("/")
    if len(source) > MAX_PATTERN_CHARS or _nodes(source) > MAX_PATTERN_NODES:
        raise ValueError(tr("the pattern {key} is too large", key=shorten(key, 40)))
    if re.search(r"\(\?(?![:=!<>]|P[<=]|[ims-]+[:)])", source):
        raise ValueError(tr("the pattern {key} uses a kind of group that lore does not support", key=shorten(key, 40)))
    flags = sum(flag for letter, flag in _FLAGS.items() if letter in letters)
    try:
        return regex.compile(source, flags, cache_pattern=False)
    except (regex.error, RecursionError) as error:
        raise ValueError(tr("the pattern {key} is broken ({error})", key=shorten(key, 40), error=error)) from None


_compile_and_keep = lru_cache(512)(_compile)


def _nodes(source: str) -> int:
    """An upper bound on a compiled pattern's size: compiling unrolls each repeat, and has no time-out."""
    groups = prod(int(least or 1) + 1 for least in re.findall(r"\)(?:\+|\{(\d+))", source))
    singles = sum(int(least) for least in re.findall(r"(?<!\))\{(\d+)", source))
    return groups * (len(source) + singles)


def _in_word(text: str, at: int) -> bool:
    """Whether there is a letter or digit here, of a script that puts spaces between words."""
    return 0 <= at < len(text) and category(text[at])[0] in "LMN" and not name(text[at], "").startswith(_JOINING)


def _ends_word(key: str, text: str, end: int) -> bool:
    """Whether the word stops at `end`, or goes on only with a plural or a short case ending."""
    extra = next((extra for extra in range(4) if not _in_word(text, end + extra)), None)
    if not extra:
        return extra == 0
    if name(key[-1], "").startswith("LATIN"):
        return len(key) > 2 and text[end : end + extra] == ("es" if key.endswith((*"sxzo", "ch", "sh")) else "s")
    return len(key) > 3 and not key[-1].isdigit()


def _has_word(key: str, text: str) -> bool:
    at = text.find(key)
    while at >= 0:
        starts = not (_in_word(key, 0) and _in_word(text, at - 1))
        if starts and (not _in_word(key, len(key) - 1) or _ends_word(key, text, at + len(key))):
            return True
        at = text.find(key, at + 1)
    return False


class Scanner:
    """The newest messages of one chat, searched for many keys under one time limit."""

    def __init__(self, texts: Sequence[str], expand: Callable[[str], str]) -> None:
        self._texts, self._expand = list(texts), expand
        self._added: list[str] = []
        self._windows: dict[tuple[int, bool], str] = {}
        self._seconds_left = SECONDS_FOR_PATTERNS
        self._deadline = thread_time() + SECONDS_FOR_ALL

    def add(self, texts: Sequence[str]) -> None:
        """Search these too, whatever the depth."""
        self._added += texts
        self._windows.clear()

    def finds(self, key: str, depth: int, case_sensitive: bool, whole_words: bool) -> bool:
        if thread_time() > self._deadline:
            return False
        if _PATTERN.fullmatch(key):
            return self._matches(key, self._window(depth, True))
        key = self._expand(key) if "{{" in key else key
        key = " ".join((normalize("NFKC", key) if case_sensitive else fold(key)).split())
        text = self._window(depth, case_sensitive)
        return bool(key) and (_has_word(key, text) if whole_words else key in text)

    def _window(self, depth: int, case_sensitive: bool) -> str:
        depth = min(depth, len(self._texts))
        if (depth, case_sensitive) not in self._windows:
            said = "\n".join(self._texts[len(self._texts) - depth :])[-SCANNED_CHARS:]
            text = "\n".join([said, *self._added])
            self._windows[depth, case_sensitive] = normalize("NFKC", text) if case_sensitive else fold(text)
        return self._windows[depth, case_sensitive]

    def _matches(self, key: str, text: str) -> bool:
        """A pattern that runs out of time has not matched."""
        if self._seconds_left <= 0:
            return False
        began = thread_time()
        try:
            return bool(_compiled(key).search(text, timeout=SECONDS_A_PATTERN, concurrent=True))
        except (TimeoutError, MemoryError, ValueError):
            return False
        finally:
            self._seconds_left -= thread_time() - began
