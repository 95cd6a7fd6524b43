"""LaTeX as MathML. The converter copies text, links and styles from its input, so its tree is written out anew."""

from functools import lru_cache
from html import escape, unescape
from xml.etree.ElementTree import Element

import regex
from latex2mathml.converter import convert_to_element

TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mpadded", "mphantom", "menclose", "mfrac"),
    *("msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
}
ATTRIBUTES = {
    *("display", "displaystyle", "mathvariant", "stretchy", "fence", "form", "accent", "accentunder", "largeop"),
    *("movablelimits", "columnalign", "notation", "linethickness", "width", "minsize", "maxsize", "lspace", "rspace"),
}
# A word, or a length too small to cover the page.
VALUE = regex.compile(r"[a-z ]+|\d(?:\.\d+)?(?:em|ex|pt|px)?")
DELIMITED = regex.compile(r"(?:\$\$?|\\[(\[])(.*?)(?:\$\$?|\\[)\]])", regex.S)
# The converter knows neither these wrappers nor `aligned`, and would number the lines of `align`.
WRAPPERS = regex.compile(r"\\(?:begin|end)\{(?:equation|displaymath|math)\*?\}|\\label\{[^{}]*\}")


@lru_cache(512)  # every preview of a reply has its formulas again
def mathml(written: str, alone: bool) -> str:
    """For a formula with its delimiters. Empty if it cannot be converted."""
    latex = found[1] if (found := DELIMITED.fullmatch(written)) else written
    latex = regex.sub(r"\{align(?:ed)?\}", "{align*}", WRAPPERS.sub("", latex))
    latex = regex.sub(r"(?<!\\)%", r"\\%", latex)  # models write `50%`, and mean no comment
    try:
        return _written(convert_to_element(latex.strip(), display="block" if alone else "inline"))
    except Exception:  # the converter's errors share no class
        return ""


def _written(element: Element) -> str:
    tag = element.tag if element.tag in TAGS else "mrow"
    kept = [(name, value) for name, value in element.items() if name in ATTRIBUTES and VALUE.fullmatch(value)]
    attributes = "".join(f' {name}="{value}"' for name, value in kept)
    inside = escape(unescape(element.text or "")) + "".join(map(_written, element))
    return f"<{tag}{attributes}>{inside}</{tag}>"
