"""Small helpers for words that people type and read."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from difflib import get_close_matches
from functools import cache
from unicodedata import normalize
from zoneinfo import ZoneInfo, available_timezones

import regex
from tzlocal import get_localzone_name

from greenroom.bot.base.language import ENGLISH, current_language, tr
from greenroom.bot.base.messages import UserError

HIDDEN = "[hidden]"  # in place of a secret
# For a `regex` character class. These scripts have no spaces or join particles to words, so pairs stand in for words.
PAIRED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
OFFSET = regex.compile(r"(?i)(?:(?:utc|gmt) ?)?(?P<sign>[-+−–]) ?(?P<hours>[0-9][0-9]?)(?::?(?P<minutes>[0-5][0-9]))?")
UNSPACED = regex.compile(rf"[{PAIRED}]+")


def fold(text: str) -> str:
    """The form in which two spellings are compared."""
    return normalize("NFKC", text).casefold()


def well_formed(text: str) -> str:
    """Half a surrogate pair is valid in JSON, but cannot be stored or sent."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def hiding(secrets: Iterable[str], text: str) -> str:
    """The longest go first, since one may hold another."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def plural(count: int, noun: str, many: str = "") -> str:
    """English only: for the command line, the console and prompts. A chat gets `tr_count`."""
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def listed(items: Sequence[str], last: str = "and") -> str:
    """`a, b and c` in the current language. For a prompt, call it under `speaking(ENGLISH)`."""
    if (language := current_language.get()) == ENGLISH:
        return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)
    from babel.lists import format_list

    return format_list(items, "or" if last == "or" else "standard", language)


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A suggestion with a leading space, or nothing."""
    return " " + tr("Did you mean {name}?", name=name) if (name := nearest(word, known, cutoff)) else ""


def nearest(word: str, known: Iterable[str], cutoff: float) -> str:
    spelled = {fold(name): name for name in known}
    return "".join(spelled[near] for near in get_close_matches(fold(word), spelled, 1, cutoff))


_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


class NotText(UserError):
    """The bytes are binary data."""


def decode_text(data: bytes) -> str:
    """The text, with `\\n` line ends and no byte-order mark. Raises NotText for binary data."""
    text = data.decode(_encoding(data), "replace").lstrip("\ufeff").rstrip("\x00\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    # Plain UTF-8, as most personas and settings are, is spared chardet, which takes 37 MiB for good.
    if not (data.startswith(b"%PDF-") or _CONTROL.search(data)):
        with suppress(UnicodeDecodeError):
            data.decode()
            return "utf-8"
    import chardet

    plain = data.replace(b"\x1b[", b"[")  # a terminal's colour codes would count as binary
    # HZ and UTF-7 are spelt in ASCII, so program code can pass for them.
    found = chardet.detect(plain, max_bytes=len(data) + 1, prefer_superset=True, exclude_encodings=("hz", "utf-7"))
    if not found["encoding"]:
        raise NotText(tr("That file does not hold text."))
    return found["encoding"]


def mime_type(data: bytes) -> str:
    """What a file's first bytes say that it is. Text that opens like a signature, such as `BMW`, stays text."""
    import chardet

    # With UTF-16 among the choices, a binary file that is full of zeros can pass for text.
    return (
        chardet.detect(data, max_bytes=4096, include_encodings=["utf-8"], no_match_encoding="utf-8")["mime_type"] or ""
    )


@cache
def _zone_names() -> dict[str, str]:
    names = sorted(available_timezones(), key=len, reverse=True)
    return {fold(name.rpartition("/")[2]): name for name in names} | {fold(name): name for name in names}


class _Offset(ZoneInfo):
    """The zone database calls UTC+9 `Etc/GMT-9`, which people and models both misread."""

    def __str__(self) -> str:
        return f"UTC{-int(self.key.removeprefix('Etc/GMT')):+}"


def _zone_at(sign: str, hours: int, minutes: int) -> str | None:
    """The database has a fixed zone for each whole hour. For the rest, a place whose clocks never change serves."""
    east = 1 if sign == "+" else -1
    if not minutes:
        return _zone_names().get(f"etc/gmt{-east * hours:+}") if hours else "UTC"
    offset, year = east * timedelta(hours=hours, minutes=minutes), date.today().year + 1

    def months_at_it(zone: str) -> int:
        return sum(ZoneInfo(zone).utcoffset(datetime(year, month, 15)) == offset for month in (1, 7))

    places = sorted(zone for zone in available_timezones() if "/" in zone)
    best = max(places, key=lambda zone: (months_at_it(zone), not zone.startswith("Indian"), zone))
    return best if months_at_it(best) else None


@cache
def time_zone(name: str) -> ZoneInfo:
    """The zone with this name, last part or offset, in any case; the host's for an empty name. Raises ValueError."""
    if not name:
        try:
            return ZoneInfo(get_localzone_name() or "UTC")
        except (LookupError, ValueError):
            return ZoneInfo("UTC")
    if offset := OFFSET.fullmatch(name.strip()):
        key = _zone_at(offset["sign"], int(offset["hours"]), int(offset["minutes"] or 0))
    else:
        key = _zone_names().get(fold(name.strip().replace(" ", "_")))
    if key:
        return _Offset(key) if regex.fullmatch(r"Etc/GMT[+-][1-9]\d?", key) else ZoneInfo(key)
    spelled = {zone if "/" in name else zone.rpartition("/")[2] for zone in _zone_names().values()}
    hint = "" if offset else did_you_mean(name, spelled, 0.85)
    advice = hint or " " + tr("Use a name such as Europe/Paris.")
    raise ValueError(tr("There is no time zone called {name}.", name=shorten(name, 40)) + advice)
