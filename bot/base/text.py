"""Small helpers for words that people type and read."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache
from unicodedata import normalize
from zoneinfo import ZoneInfo, available_timezones

import regex
from tzlocal import get_localzone_name

from greenroom.bot.base.language import ENGLISH, current_language, tr
from greenroom.bot.base.messages import UserError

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
    spelled = {fold(name): name for name in known}
    near = get_close_matches(fold(word), spelled, 1, cutoff)
    return " " + tr("Did you mean {name}?", name=spelled[near[0]]) if near else ""


class NotText(UserError):
    """The bytes are binary data."""


def decode_text(data: bytes) -> str:
    """The text, with `\\n` line ends and no byte-order mark. Raises NotText for binary data."""
    import chardet  # slow to import

    plain = data.replace(b"\x1b[", b"[")  # a terminal's colour codes would count as binary
    # HZ and UTF-7 are spelt in ASCII, so program code can pass for them.
    found = chardet.detect(plain, max_bytes=len(data) + 1, prefer_superset=True, exclude_encodings=("hz", "utf-7"))
    if not found["encoding"]:
        raise NotText(tr("That file does not hold text."))
    text = data.decode(found["encoding"], "replace").lstrip("\ufeff").rstrip("\x00\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def mime_type(data: bytes) -> str:
    """What a file's first bytes say that it is. Text that opens like a signature, such as `BMW`, stays text."""
    import chardet

    return chardet.detect(data, max_bytes=4096)["mime_type"] or ""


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
