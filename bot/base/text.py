"""Small helpers for words that people type and read."""

import codecs
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache
from unicodedata import normalize
from zoneinfo import ZoneInfo, available_timezones

import regex
from tzlocal import get_localzone_name

# For a `regex` character class. These scripts have no spaces or join particles to words, so pairs stand in for words.
PAIRED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED = regex.compile(rf"[{PAIRED}]+")


def fold(text: str) -> str:
    """The form in which two spellings are compared."""
    return normalize("NFKC", text).casefold()


def well_formed(text: str) -> str:
    """Half a surrogate pair is valid in JSON, but cannot be stored or sent."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def listed(items: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A suggestion with a leading space, or nothing."""
    spelled = {fold(name): name for name in known}
    near = get_close_matches(fold(word), spelled, 1, cutoff)
    return f" Did you mean {spelled[near[0]]}?" if near else ""


def decode_config(data: bytes) -> str:
    """The text of a settings or persona file, however Windows saved it."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@cache
def _zone_names() -> dict[str, str]:
    names = sorted(available_timezones(), key=len, reverse=True)
    return {fold(name.rpartition("/")[2]): name for name in names} | {fold(name): name for name in names}


@cache
def time_zone(name: str) -> ZoneInfo:
    """The zone with this name or city, in any case; the host's for an empty name. Raises ValueError."""
    if not name:
        try:
            return ZoneInfo(get_localzone_name() or "UTC")
        except (LookupError, ValueError):
            return ZoneInfo("UTC")
    if key := _zone_names().get(fold(name.strip().replace(" ", "_"))):
        return ZoneInfo(key)
    hint = did_you_mean(name, _zone_names().values()) or " Use a name such as Europe/Paris."
    raise ValueError(f"There is no time zone called {shorten(name, 40)}.{hint}")
