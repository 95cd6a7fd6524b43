"""Undoing what typesetting did to words, so that they can be found and quoted."""

import re
import unicodedata
from collections.abc import Callable
from itertools import pairwise

UNSPACED = "\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff01-\uff60"  # scripts that put no space between words
SOFT_BREAK = "\ufffe"  # stands for a hyphen at the end of a line

# Only forms of the same letters. Full NFKC would also turn 10² into 102.
_SHAPES = re.compile("[\u0132\u0133\u2f00-\u2fd5\ufb00-\ufdff\ufe70-\ufefc\uff66-\uff9f\U0001d400-\U0001d7ff]+")
_COLOURS = r"\x1b\[[0-9;]*[A-Za-z]"  # in saved terminal output
_INVISIBLE = re.compile(
    f"{_COLOURS}|[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff\ufffe\uffff]"
)
_SPACES = re.compile("[\xa0\u2000-\u200a\u202f\u2061]")
_BREAKS = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_HYPHENATED = re.compile(rf"\b([^\W\d_]+)(?:[-\u2010\xad][ \t]*\n[ \t]*|{SOFT_BREAK})([^\W\d_]+)")
_CONJUNCTIONS = frozenset({"and", "or", "und", "oder", "bzw", "och", "og"})  # as in `pre- and post-war`


def tidy(text: str) -> str:
    text = _SHAPES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return unicodedata.normalize("NFC", _SPACES.sub(" ", _INVISIBLE.sub("", _BREAKS.sub("\n", text))))


def one_line(text: str) -> str:
    return " ".join((text if text.isascii() and text.isprintable() else tidy(text)).split())


def word_mender(whole: str) -> Callable[[str], str]:
    """A function that joins words hyphenated across lines. A compound that `whole` has elsewhere keeps its hyphen."""
    compounds = set(re.findall(r"\b(?=([^\W\d_]+-[^\W\d_]+))", whole.lower()))

    def join(found: re.Match[str]) -> str:
        left, right = found.groups()
        if right in _CONJUNCTIONS:
            return f"{left}- {right}"
        compound = len(left) == 1 or left[-1].isupper() != right[0].isupper() or f"{left}-{right}".lower() in compounds
        return f"{left}-{right}" if compound else left + right

    return lambda text: _HYPHENATED.sub(join, text).replace(SOFT_BREAK, "-")


def unwrap(text: str) -> str:
    """Join the lines that a margin broke, so that passages end at sentences. Lists and table rows stay apart."""
    lines = [line.strip() for line in text.split("\n")]
    full = 0.7 * sorted(map(len, lines))[len(lines) * 3 // 4]
    joined = lines[:1]
    for above, line in pairwise(lines):
        joined += [_joint(above, line) if len(above) >= full and above and line else "\n", line]
    return "".join(joined)


def _joint(above: str, line: str) -> str:
    if " | " in above or " | " in line or re.match(r"[-•*–▪●☒☐]\s|\(?\w{1,2}[.)]\s", line):
        return "\n"
    if re.search(f"[{UNSPACED}]", above[-1] + line[0]) and above[-1] not in "。！？":
        return ""
    mid_sentence = above[-1] == "," or (above[-1].isalpha() and not above.split()[-1][0].isupper())
    return " " if mid_sentence or line[0].islower() else "\n"
