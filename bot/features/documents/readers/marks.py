"""How plain text shows what a page shows by its look: `2^8`, `H₂O`, `~~struck~~`, `☒`, `iv.`."""

import re
from collections.abc import Iterable
from enum import Flag, auto
from itertools import groupby
from typing import Any

from greenroom.bot.features.documents.readers.package import attribute


class Look(Flag):
    PLAIN = 0
    RAISED = auto()
    LOWERED = auto()
    STRUCK = auto()


Run = tuple[str, Look]
_LOW_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_ORDINAL = re.compile(r"\d(st|nd|rd|th|er|[eè]?re|[eè]me|º|ª)|[IVX]e|M(me|lle)")
_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl"}
_ROMAN |= {10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}
# Symbol fonts keep their signs where other fonts have letters, and files store them at U+F000 and up.
_WINGDINGS = {0xFE: "☒", 0xFD: "☒", 0x78: "☒", 0xA8: "☐", 0x6F: "☐", 0x71: "☐", 0x72: "☐", 0xFC: "✓", 0xFB: "✗"}
_WINGDINGS_2 = {0x50: "✓", 0x4F: "✗", 0x51: "☒", 0x52: "☒", 0x53: "☒", 0x54: "☒", 0xA3: "☐", 0x2A: "☐"}
_SYMBOL = {code: chr(code) for code in range(0x20, 0x40)}
_SYMBOL |= dict(enumerate("ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", 0x41)) | dict(enumerate("αβχδεφγηιϕκλμνοπθρστυϖωξψζ", 0x61))
_SYMBOL |= dict(enumerate("≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈", 0xA3)) | {0x22: "∀", 0x24: "∃", 0xD6: "√", 0xE5: "∑"}


def written(runs: Iterable[Run]) -> str:
    joined = [("".join(text for text, _ in same), look) for look, same in groupby(filter(_has_text, runs), _look)]
    if len(joined) == 1:  # with nothing beside it, text is not raised but merely small
        joined = [(joined[0][0], joined[0][1] & Look.STRUCK)]
    line = ""
    for struck, group in groupby(enumerate(joined), lambda entry: Look.STRUCK in entry[1][1]):
        piece = ""
        for index, (text, look) in group:
            after = joined[index + 1][0][0] if index + 1 < len(joined) else ""
            piece += _script(text, look, (piece or line)[-1:], after) if look & ~Look.STRUCK else text
        line += re.sub(r"\S(.*\S)?", r"~~\g<0>~~", piece) if struck else piece
    return line


def _has_text(run: Run) -> bool:
    return bool(run[0])


def _look(run: Run) -> Look:
    return run[1]


def _script(text: str, look: Look, before: str, after: str) -> str:
    core, raised = text.strip(), Look.RAISED in look
    if not re.search(r"[\w+−-]", core) or (raised and (core == "TM" or _ORDINAL.fullmatch(before + core))):
        return text
    if not raised and core.isascii() and core.isdecimal():
        return text.translate(_LOW_DIGITS)  # which a search for H2O finds
    runs_on = text.endswith(core) and after.isalnum() and (after.isdecimal() or not core[-1].isdecimal())
    whole = re.fullmatch(r"[-−+]?\d+(\.\d+)?|\w|\([^()]*\)|\[[^\[\]]*\]", core) and not runs_on
    return text.replace(core, ("^" if raised else "_") + (core if whole else f"({core})"))


def text_look(properties: Any) -> Look:
    """What an OpenDocument style's `text-properties` ask for."""
    position = attribute(properties, "text-position", "0")
    lowered, level = position.startswith(("sub", "-")), re.match(r"-?0(\.0*)?(%|\s|$)", position)
    script = Look.PLAIN if level else Look.LOWERED if lowered else Look.RAISED
    lines = {attribute(properties, f"text-line-through-{name}") for name in ("style", "type")} - {""}
    return script | (Look.STRUCK if lines and "none" not in lines else Look.PLAIN)


def box(ticked: bool) -> str:
    return "☒" if ticked else "☐"


def symbol(code: int, font: str = "") -> str:
    """A sign from a symbol font. If the font is not known, the likelier one is taken."""
    font, code = font.lower(), code & 0xFF
    if "wingdings" in font:
        return (_WINGDINGS_2 if "2" in font else _WINGDINGS).get(code, "")
    return _WINGDINGS[code] if not font and code in (0xA8, *range(0xFB, 0xFF)) else _SYMBOL.get(code, "")


def with_symbols(text: str) -> str:
    return re.sub("[\uf020-\uf0ff]", lambda found: symbol(ord(found[0])) or found[0], text)


def numeral(number: int, kind: str) -> str:
    """`kind` is how the list writes its first number: `1`, `a`, `A`, `i` or `I`."""
    if kind not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return str(number)
    text = ""
    if kind in "iI":
        for value, letters in _ROMAN.items():
            count, number = divmod(number, value)
            text += letters * count
    while number:
        number, letter = divmod(number - 1, 26)
        text = chr(ord("a") + letter) + text
    return text.upper() if kind.isupper() else text
