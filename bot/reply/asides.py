"""Finding what is marked ((out of character)), and telling it from the brackets of formulas and code."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import regex

from greenroom.bot.base.messages import Part

TOKENS = regex.compile(r"```.*?```|``.+?``|`[^`\n]*`|(?P<open>[(（]+)|(?P<close>[)）]+)", regex.S)
DOUBLE = regex.compile(r"[(（]{2}")
EYES = regex.compile(r"(?<=[:;=：][-'^]?)")
SAD_RUN = regex.compile(r"(?<=[\w:;='-])[(（]+(?=\s|$)")
OPERATOR = r"[-+*/^%=<>&|×÷−]"
OPERAND = r"[(\s-]*[\w.]+(?:[(,][(\s-]*[\w.]+)*[\s)!]*"
EXPRESSION = regex.compile(rf"(?>{OPERAND})(?>{OPERATOR}{{1,2}}{OPERAND})*", regex.A)
LONG_NAME = regex.compile(r"\p{L}\w++(?!\()")
SENTENCE = regex.compile(r"(?!.* for \w+ in )(?=.*(?:\p{L} \p{L}{2}|[^\x00-\x7f]))[^\"=_\[\]{}]*", regex.S)
AFTER_CALL = regex.compile(r"(?<=[A-Za-z0-9_$\]]|(?<![)）])\)|= ?)")
WORD_AFTER_WORD = regex.compile(r"(?<=\p{L})\(\(\p{L}{3,}[.!?]*\)\)")  # no call needs two pairs for one name
KEYWORD = r"\b(?:if|elif|for|while|until|return) +"
AFTER_KEYWORD = regex.compile(rf"(?<={KEYWORD}|(?:&&|\|\|) *)")
# These words end a sentence too: "I wait a while".
IN_PROSE = regex.compile(rf"(?<=\p{{L}} (?<!\b(?:else|do|then) ){KEYWORD})")
CODE_SIGNS = regex.compile(r";|&&|\|\||[=!]=")
LISP_FORM = regex.compile(r"\((?:let(?:\*|rec)?|cond|define|defun|lambda(?= \())\s(?=\s*(?:\S+ )?\()")
DICE = regex.compile(r"\b\d*d\d+\b", regex.I)
EMPHASIS = regex.compile(r"(?<=(?<!\S)([*_~|]{1,3}))")
IN_SENTENCE = regex.compile(rf"(?<=(?:[\w:：]|[\w)] {OPERATOR}) *)")
IN_FORMULA = regex.compile(rf"(?<=[\d)]{OPERATOR})|{OPERATOR} ?[\d(]")
LINK = regex.compile(r"https?://|www\.|\w\.\w{2,}/")
# The search is quadratic in these. Both are far beyond what people write.
MOST_OPENINGS, MOST_BRACKETS_INSIDE = 500, 200


class Run(NamedTuple):
    """Brackets of one kind in a row."""

    kind: Literal["open", "close"]
    start: int
    end: int
    mouth: bool  # the first may belong to an emoticon

    @property
    def size(self) -> int:
        return self.end - self.start


def in_character(text: str) -> str:
    """The text without its asides."""
    kept, end = "", 0
    for start, stop in _asides(text) if DOUBLE.search(text) else ():
        kept, end = _joined(kept, text[end:start]), stop
    return _joined(kept, text[end:]).strip() if end else text


def parts_in_character(text: str, parts: Sequence[Part]) -> list[Part]:
    """Without the previews of links, if every link is in an aside. A forward loses its asides, unless they are all."""
    aside = any(part.kind == "preview" for part in parts) and LINK.search(text) and not LINK.search(in_character(text))
    kept = [part for part in parts if not (aside and part.kind == "preview")]
    return [replace(one, text=in_character(one.text) or one.text) if one.kind == "forward" else one for one in kept]


def _joined(before: str, after: str) -> str:
    """Leave no gap, and no empty line, where an aside was."""
    if not before or before.endswith("\n"):
        return before + after.lstrip(" ").removeprefix("\n")
    if before.endswith(" ") and regex.match(r"[\s,.;:!?]", after):
        return before.rstrip(" ") + after
    return before + after


def _asides(text: str) -> Iterator[tuple[int, int]]:
    runs, reached = list(_runs(text)), 0
    openings = [place for place, run in enumerate(runs) if run.kind == "open" and run.size > 1]
    for place in openings[:MOST_OPENINGS]:
        opening, later = runs[place], runs[place + 1 : place + MOST_BRACKETS_INSIDE]
        if opening.start < reached or not (closing := _closing(text, opening, later)):
            continue
        if not _is_notation(text, opening.start, closing.end, leads=not text[reached : opening.start].strip()):
            reached = closing.end
            marks = around[1] if (around := EMPHASIS.match(text, opening.start)) else ""
            size = len(marks) * text.startswith(marks, closing.end)  # italics or a spoiler around nothing else
            yield opening.start - size, closing.end + size


def _runs(text: str) -> Iterator[Run]:
    """Those outside backticks, less the ones that can only be a sad face."""
    for token in TOKENS.finditer(text):
        start, end = token.span()
        mouth = bool(EYES.match(text, start))
        if token["close"]:
            yield Run("close", start, end, mouth)
        elif token["open"] and not SAD_RUN.match(text, start):
            yield Run("open", start + (mouth and end - start > 2), end, mouth)


def _closing(text: str, opening: Run, later: Sequence[Run]) -> Run | None:
    """The double bracket that is left over once the brackets inside have paired off.

    If the two opening ones are closed one at a time, as in `((a+b)*(c+d))`, there is none. If they are not closed at
    all, one inside was left open, and the first double bracket ends the aside.
    """
    inside, closed_singly = [1] * (opening.size - 2), 0  # for each bracket still open, the size of its run
    first = smiling = None
    for run in later:
        if run.kind == "open":
            inside += [run.size] * run.size
            continue
        paired, inside = inside[-run.size :], inside[: -run.size]
        spare = run.size - len(paired)
        if spare == 2 and run.mouth:  # `:))` is a broad smile if the aside goes on
            smiling = smiling or run
        elif spare > 1:
            return run
        elif run.size > 1 and not closed_singly and paired[-1] == 1:
            first = first or run
        if spare == 1 and not run.mouth:
            if not (first or smiling) and _is_formula(text[opening.end : run.start]):
                return None
            closed_singly += 1
    return smiling or (first if closed_singly < 2 else None)


def _is_formula(text: str) -> bool:
    return bool(regex.search(OPERATOR, text) and EXPRESSION.fullmatch(text))


def _is_notation(text: str, start: int, end: int, leads: bool) -> bool:
    """Whether the brackets are part of a call, a condition or a formula. Both what they hold and their place tell."""
    inside = text[start + 2 : end - 2]
    if AFTER_CALL.match(text, start):
        return not (SENTENCE.fullmatch(inside) or WORD_AFTER_WORD.match(text, start))
    if (form := LISP_FORM.search(text)) and text.count("(", form.start(), start) > text.count(")", form.start(), start):
        return True
    in_code = AFTER_KEYWORD.match(text, start) and (CODE_SIGNS.search(inside) or not IN_PROSE.match(text, start))
    if in_code and regex.search(rf"[\w)] ?{OPERATOR}{{1,2}} ?[\w(]", inside):
        return not regex.search(r"\p{L} \p{L}", inside)
    if not EXPRESSION.fullmatch(inside) or DICE.search(inside):
        return False
    symbols = not LONG_NAME.search(inside)
    if leads:
        return (symbols and _is_formula(inside)) or bool(IN_FORMULA.match(text, end))
    if _is_formula(inside) and (IN_FORMULA.match(text, start) or IN_FORMULA.match(text, end)):
        return True
    # Words with a sign between them, as in `dex+2`, are more often a player's than a sum.
    arithmetic = bool(regex.search(r"[+*^]", inside)) and ("(" in inside or text.startswith("?", end))
    return bool(IN_SENTENCE.match(text, start)) and (symbols or arithmetic) and not regex.search(r"= ?\d+$", inside)
