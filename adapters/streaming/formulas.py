"""Finding LaTeX in a persona's words. Whatever may be a price, a variable, a path or code stays as written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from greenroom.adapters.streaming import symbols
from greenroom.adapters.streaming.latex import Formula, read_formula

LONGEST = 4000  # characters of one formula
LONGEST_IN_DOLLARS = 500

_ENVIRONMENTS = "|".join(sorted({*symbols.MATRICES, *symbols.CASES, *symbols.LINES}))
_NEXT = re.compile(
    r"(?P<fence>`{3,}(?=[^`\n]*$)|~{3,}(?=[\w+#-]*$))(?s:.*?)(?:^[ \t>]*(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3})(?!`).{1,1000}?(?<!`)(?P=ticks)(?!`)"
    r"|https?://[^\s<>`]+|\\[\\$]|\${3,}"
    rf"|(?P<opener>\$\$?|\\[(\[]|\\begin\{{(?:{_ENVIRONMENTS})\*?\}})",
    re.M,
)
_CLOSERS = {"\\(": "\\)", "\\[": "\\]"}
_TEXT = re.compile(
    r"\\(?:text\w*|math\w+|operatorname|begin|end|mbox|label|ce)\*?\s*\{[^{}]*\}?|[_^]\{\w*\}?|\\[a-zA-Z]+"
)
_WORDS = re.compile(r"[^\W\d_]{2,}")
_UNFINISHED = re.compile(r"(?:[-+*/=<>,;:|&(\[{_^@#\"]|(?<!\\)\\)$")
_PARTIAL_OPENER = re.compile(r"\\(?:b|be|beg|begi|begin|begin\{[a-zA-Z*]*)?\Z")

# In a formula these are no Markdown. Noncharacters stand in for them while that is read.
_MARKS = "*_|~`>#+-["
_STAND_INS = "".join(chr(0xFDD0 + number) for number in range(len(_MARKS)))
_HIDE, UNHIDE = str.maketrans(_MARKS, _STAND_INS), str.maketrans(_STAND_INS, _MARKS)


@dataclass(frozen=True, slots=True)
class Found:
    start: int
    end: int
    formula: Formula | None  # None while its end is still to come
    margin: str | None = None  # what its lines begin with, if it has them to itself


def readable(words: str, for_markdown: bool = False) -> str:
    """With each formula as Unicode. What a parser then makes of the text `for_markdown` must go through UNHIDE."""
    pieces, at = [], 0
    for found in _formulas(words):
        if formula := found.formula:
            lines = [formula.inline] if found.margin is None else list(formula.lines)
            if for_markdown:
                lines = [line.translate(_HIDE) for line in lines]
            if found.margin is not None and formula.fixed_width:
                lines = ["```", *lines, "```"]
            pieces += [words[at : found.start], f"\n{found.margin}".join(lines)]
            at = found.end
    return "".join(pieces) + words[at:]


def without_half_formula(words: str) -> str:
    """For a preview: up to where a formula begins that is still being written."""
    unfinished = next((found.start for found in _formulas(words) if not found.formula), None)
    return _PARTIAL_OPENER.sub("", words) if unfinished is None else words[:unfinished]


def worth_a_picture(words: str) -> list[str]:
    """The sources of the formulas that text serves badly."""
    wanted = (found.formula.to_typeset for found in _formulas(words) if found.formula)
    return list(dict.fromkeys(filter(None, wanted)))


def finished_formulas(words: str) -> list[Found]:
    return [found for found in _formulas(words) if found.formula]


def _formulas(words: str) -> Iterator[Found]:
    if "$" not in words and "\\" not in words:
        return
    at = 0
    while mark := _NEXT.search(words, at):
        at = mark.end()
        if mark["opener"] and (found := _from_opener(words, mark.start(), mark["opener"])):
            yield found
            at = found.end if found.formula else at


def _from_opener(words: str, start: int, opener: str) -> Found | None:
    closer, inside = _CLOSERS.get(opener, opener.replace("begin", "end")), start + len(opener)
    ahead = words[inside : inside + (LONGEST_IN_DOLLARS if opener == "$" else LONGEST)]
    if opener != closer:
        ahead = ahead.partition(opener)[0]  # it cannot hold another of its kind
    if not (closing := re.search(rf"(?<!(?<!\\)\\){re.escape(closer)}", ahead)):
        pending = inside + len(ahead) == len(words) and opener not in ahead and _may_go_on(opener, ahead)
        return Found(start, len(words), None) if pending else None
    body, end = ahead[: closing.start()], inside + closing.end()
    before = words[max(0, start - 200) : start].rpartition("\n")[2]
    after = words[end : end + 200].partition("\n")[0]
    if before.lstrip().startswith(">"):
        body = re.sub(r"\n[ \t]*> ?", "\n", body)
    alone = not before.strip() and not after.strip()
    if "`" in body or not body.strip():
        return None
    if opener.startswith("\\begin"):
        body = opener + body + closer
    elif not _is_maths(opener, body, before, after, alone):
        return None
    formula = read_formula(body)
    if not formula or (0 < formula.commands <= 2 * formula.unknown and not _has_layout(body)):
        return None
    return Found(start, end, formula, before if alone else None)


def _has_layout(body: str) -> bool:
    """Whether it is written as only a formula would be. A path has backslashes too."""
    return bool(re.search(r"\\[a-zA-Z]+\{|\^|_\{| = ", body))


def _prose(body: str) -> list[str]:
    """The runs of letters that are no command, no command's text and no function."""
    return [word for word in _WORDS.findall(_TEXT.sub(" ", body)) if word not in symbols.FUNCTIONS]


def _reads_as_words(body: str) -> bool:
    words = _prose(body)
    spaced = re.search(r"[^\W\d_]{2} +[^\W\d_]{2}|\d +[^\W\d_]{2}", _TEXT.sub("#", body))
    return bool(words and spaced) or any(len(word) > (4 if word.isupper() else 3) for word in words)


def _may_go_on(opener: str, body: str) -> bool:
    if opener == "$" and "\n" in body:
        return False
    if opener == "$" and "\\" not in body:
        return not (_reads_as_words(body) or re.match(r"[\d.,]*\d[.,!?)] \D", body))
    return opener.startswith("\\begin") or "\\" in body or "=" in body or not _reads_as_words(body)


def _is_maths(opener: str, body: str, before: str, after: str, alone: bool) -> bool:
    has_command = bool(re.search(r"\\[a-zA-Z,;%]", body))
    has_signs = has_command or bool(re.search(r"[=^<>]|_[{\d]|\b[a-zA-Z]_", body))
    if opener == "$":
        return _is_maths_in_dollars(body, before, after, has_command, has_signs)
    if alone and opener != "\\(":
        return has_signs or not _reads_as_words(body)
    # A regular expression escapes its brackets, and so does a shell.
    touching = before.rpartition(" ")[2] + after.partition(" ")[0]
    in_pattern = re.search(r"\\\d|\.\*|^['\"]?s/|^['\"]?\^", touching) or re.search(r"\.[*+]|\][*+]|\\\d", body)
    quoted = before.endswith("'") and after.startswith("'")
    if "\n\n" in body or ((in_pattern or quoted) and not _has_layout(body)):
        return False
    if has_signs:
        return has_command or len(_prose(body)) < 5
    if opener == "\\(":
        return all(len(word) < 4 or word.isupper() for word in _prose(body))
    if _reads_as_words(body):
        return False
    if opener == "\\[":  # Markdown's way to write [1]
        return bool(re.search(r"\w *[-+*/] *\w", body)) and not re.fullmatch(r"\d+-\d+", body)
    return any(map(str.isalnum, body)) and not (body[0].isspace() and _prose(body))


def _is_maths_in_dollars(body: str, before: str, after: str, has_command: bool, has_signs: bool) -> bool:
    """A lone dollar sign is mostly money or a variable, so everything about the pair must speak for a formula."""
    formula, padded = body.strip(), body[0].isspace()
    if "\n" in body or padded != body[-1].isspace():
        return False
    if _UNFINISHED.search(formula) and not re.search(r"\^[-+*]$|\\[,;|]$|\|.*\|$|^[<>=+]$|\w[,;:]$", formula):
        return False
    if sum(map(formula.count, "([")) != sum(map(formula.count, ")]")) and not has_command:
        return False
    if has_command:
        return not re.search(r"(?:\b[^\W\d_]{2,} +){2}[^\W\d_]{2}", _TEXT.sub("#", body))
    if re.fullmatch(r"[_^](?:\w|\{[^{}]+\})", formula):  # H$_2$O
        return True
    if re.search(r"[.?] ", formula):  # the end of a sentence lies between two prices
        return False
    if re.search(r"[A-Za-z0-9]$", before) or re.match(r"(?!(?:st|nd|rd|th|s)\b)[A-Za-z0-9_{(@$]", after):
        return False
    if padded and (re.search(r"\d $", before) or not (has_signs or (len(formula) == 1 and formula.isalpha()))):
        return False
    if re.match(r"[_?#@!*]|\{(?!.*\}\^)", formula):  # a shell's own variables
        return False
    return not _reads_as_words(body) or (
        "=" in body and not formula[0].isdigit() and ";" not in body and len(_prose(body)) < 4
    )
