"""The little of CSS that changes what text means: raised, lowered, struck out, hidden, and how a list counts."""

import re
from collections import defaultdict
from typing import Any

from greenroom.bot.features.documents.readers.marks import Look

TAGS = {"sup": Look.RAISED, "sub": Look.LOWERED, "s": Look.STRUCK, "strike": Look.STRUCK, "del": Look.STRUCK}
NUMERALS = {"decimal": "1", "lower-roman": "i", "upper-roman": "I"}
NUMERALS |= {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
Style = dict[str, str]


class Styles:
    """Rules for one class, which is how word processors export. Other selectors are passed over."""

    def __init__(self, sheet: str = "") -> None:
        self._rules: defaultdict[str, Style] = defaultdict(dict)
        depth = 0
        for piece in re.split(r"(?<=\})", re.sub(r"(?s)/\*.*?(\*/|\Z)|<!--|-->", "", sheet)):
            selectors, *inner = piece.split("{")
            if not depth and len(inner) == 1:  # not inside `@media`
                for selector in selectors.rpartition(";")[2].split(","):
                    self._rules[selector.strip()] |= _declared(inner[0].rstrip("}"))
            depth = max(depth + len(inner) - 1, 0)

    def of(self, element: Any) -> Style:
        style: Style = {}
        for name in element.get("class", "").split():
            style |= self._rules.get(f".{name}", {}) | self._rules.get(f"{element.tag}.{name}", {})
        style.pop("display", None)  # tabs and folded answers are hidden by class, and a click shows them
        return style | _declared(element.get("style", ""))


def _declared(text: str) -> Style:
    pairs = (declaration.lower().replace("!important", "").partition(":") for declaration in text.split(";"))
    return {name.strip(): value.strip() for name, _, value in pairs if value}


def look_of(tag: str, style: Style) -> Look:
    look = TAGS.get(tag, Look.PLAIN)
    if "line-through" in style.get("text-decoration", "") + style.get("text-decoration-line", ""):
        look |= Look.STRUCK
    if tag in ("span", "a", "font", "small", "i", "b", "em") and not look & ~Look.STRUCK:
        moved = style.get("position") == "relative" and "font-size" in style
        top = re.match(r"(-?)[\d.]*[1-9]", style.get("top", "")) if moved else None
        align = style.get("vertical-align") if not top else "super" if top[1] else "sub"
        look |= {"super": Look.RAISED, "sub": Look.LOWERED}.get(align or "", Look.PLAIN)
    return look


def numerals_of(element: Any, style: Style) -> str:
    """How the list writes its first number, or nothing if it has bullets."""
    named = f"{style.get('list-style-type', '')} {style.get('list-style', '')}".split()
    usual = element.get("type", "1") if element.tag == "ol" else ""
    return next((NUMERALS[name] for name in named if name in NUMERALS), usual)
