"""Lets a sum go on from the last result: `ans * 2`, `now divide that by 8`, `in miles`."""

import re
from dataclasses import replace

from greenroom.bot.base.language import tr
from greenroom.bot.tools.maths.numerals import read_numerals
from greenroom.bot.tools.maths.tokens import END, Token, tokenise
from greenroom.bot.tools.maths.tree import NotMaths

PREFIX = "Calculator: "
THAT = Token("word", "that", spaced=True, typed="that")
REMARK = r" \((?:[A-Z]\w+day|the |on a |[-+]\d+ days|result\.txt).*"


def previous_result(earlier: str) -> str:
    """The calculator's last result in the earlier exchanges, exact where it can be. Empty unless there is just one."""
    if not (runs := re.findall(rf"(?:^{PREFIX}.*\n?)+", earlier, re.MULTILINE)):
        return ""
    lines = [line.removeprefix(PREFIX) for line in runs[-1].splitlines()]
    lines = [line for line in lines if line == "or" or re.search(" [=≈] ", line)]
    solved = [line for line in lines if re.fullmatch(r"[^\W\d]\w* [=≈] [^=]+", line)]
    is_system = len(solved) > 1 and lines[-1] in solved
    if not lines or "or" in lines or is_system or re.search(r" is (?:true|false)$|There is no|That holds", runs[-1]):
        return ""
    exact, _, rounded = re.sub(REMARK, "", lines[-1]).partition(" ≈ ")
    # Where only a rounded value was shown, the expression itself is the exact one, if it names nothing.
    value = exact.rpartition(" = ")[2]
    has_names = re.search(r"[^\W\d]", re.sub(r"\w+\(|\b(?:pi|e)\b|(?<=\d)e", "", value))
    return rounded if rounded and (has_names or rounded.endswith("%")) else value


def with_previous(tokens: list[Token], previous: str, goes_on: bool) -> list[Token]:
    """The tokens with the last result where they refer to it. `goes_on` if they began with a word such as `now`."""
    if previous:
        tokens = _completed(tokens, goes_on)
    if not any(map(_refers, tokens)):
        return tokens
    if not previous:
        raise NotMaths(tr("I have no single earlier result to go on from."))
    value = read_numerals(tokenise(previous))
    first, *rest = [Token("sign", "("), *value, Token("sign", ")")] if value[1:] else value
    filled = []
    for token in tokens:
        filled += [replace(first, spaced=token.spaced), *rest] if _refers(token) else [token]
    return filled


def _refers(token: Token) -> bool:
    return token.kind == "word" and token.text == "that"


def _completed(tokens: list[Token], goes_on: bool) -> list[Token]:
    """`times 3` and `divide by 8` leave the last result unsaid. A bare `-3` is a number of its own."""
    first, second = [*tokens, END, END][:2]
    said = {token.text for token in tokens}
    is_sign = first.text in ("*", "/", "÷", "in", "to", "as") or (first.text == "^" and said.isdisjoint("CP√"))
    is_step = second.spaced and said - {"%"} == {first.text, second.text} and second.kind == "number"
    if is_sign or (first.text in ("+", "-", "x") and is_step) or (first.text in ("+", "-") and goes_on):
        return [THAT, replace(first, spaced=True), *tokens[1:]]
    if first.text in ("multiply", "divide", "increase", "decrease", "round") and second.text in ("by", "to"):
        return [first, THAT, *tokens[1:]]
    if first.text in ("add", "subtract") and {"to", "from", "and", ","}.isdisjoint(token.text for token in tokens):
        return [*tokens, Token("word", "to" if first.text == "add" else "from", spaced=True), THAT]
    return tokens
