"""Settles the tokens whose meaning depends on the rest of the text: `x`, `k`, `in`, `min`, money and units."""

import re
from collections.abc import Iterator
from dataclasses import replace

from greenroom.bot.base.language import tr
from greenroom.bot.tools.maths.tokens import END, Token
from greenroom.bot.tools.maths.tree import NotMaths
from greenroom.bot.tools.maths.vocabulary import CONSTANTS, NUMERIC, RELATIONS, SCALES, is_variable

UNIT_LETTERS = set("msghlLNJWVAK")
VALUES = ("number", "fraction", "clock")
MONEY_SCALES = {"k": "thousand", "m": "million", "mn": "million", "b": "billion"}
NOT_UNITS = ("percent", "decimal", "fraction", "binary", "hex", "octal")


def _threes(tokens: list[Token]) -> Iterator[tuple[Token, Token, Token]]:
    return zip([END, *tokens], tokens, [*tokens[1:], END], strict=False)


def is_word(token: Token) -> bool:
    return token.kind == "name" and token.text not in CONSTANTS and not is_variable(token.text)


def _is_algebra(tokens: list[Token]) -> bool:
    return any(token.kind == "slope" or (token.kind == "function" and token.text not in NUMERIC) for token in tokens)


def settle(tokens: list[Token]) -> list[Token]:
    for step in (_money, _times, _thousands, _measures):
        tokens = step(tokens)
    return tokens


def _money(tokens: list[Token]) -> list[Token]:
    """One currency changes no value, but it makes `5m` five million."""
    currencies = {token.text for token in tokens if token.kind == "money"}
    if len(currencies) > 1:
        raise NotMaths(tr("I have no exchange rates: give the rate as a number."))
    kept: list[Token] = []
    is_latex = bool(currencies) and tokens[0].typed == tokens[-1].typed == "$"
    for at, (before, token, _) in enumerate(_threes(tokens)):
        is_price = at > 1 and tokens[at - 2].kind == "money" and before.kind == "number" and not token.spaced
        if is_price and token.text.lower() in MONEY_SCALES and not is_latex:
            token = replace(token, kind="word", text=MONEY_SCALES[token.text.lower()])
        if currencies and token.text in ("p", "c", "cents", "pence") and before.kind == "number" and not is_latex:
            raise NotMaths(tr("Write all the amounts in the larger unit, as in 0.50."))
        if token.kind != "money":
            kept.append(replace(token, spaced=token.spaced or before.spaced) if before.kind == "money" else token)
    return kept


def _times(tokens: list[Token]) -> list[Token]:
    """`x` between two values multiplies, but `2x2` beside an unknown may be a square that lost its raising."""
    plain = not _is_algebra(tokens) and not any(token.text in RELATIONS for token in tokens)
    letters = [token for token in tokens if token.kind == "name" and is_variable(token.text)]
    crosses, doubtful = [], []
    for at, (before, token, after) in enumerate(_threes(tokens)):
        ends = before.kind in VALUES or before.text in (")", "%", "}", "!", "'", '"', "in", *SCALES)
        if token.text in ("x", "X") and (ends or (before.kind == "name" and (token.spaced or before.text == "pi"))):
            is_apart = token.spaced and after.spaced
            is_negative = after.text == "-" and is_apart and not [*tokens, END, END][at + 2].spaced
            is_call = after.kind == "function" or after.text in ("C", "P", "frac", "e", "|", "^")
            opens = after.text in ("(", "√", "pi", "sqrt") or (is_apart and is_call)
            if after.kind in VALUES or (after.text == "(" and is_apart):
                crosses.append(token)
            elif plain and (opens or is_negative):
                doubtful.append(token)
    unknowns = [letter for letter in letters if not any(letter is cross for cross in crosses + doubtful)]
    is_algebra = _is_algebra(tokens) or any(letter.text not in UNIT_LETTERS | {"k", "C", "P"} for letter in unknowns)
    settled = []
    for _, token, after in _threes(tokens):
        if any(token is cross for cross in crosses + ([] if is_algebra else doubtful)):
            is_square = is_algebra and not token.spaced and not after.spaced and re.fullmatch("[2-9]", after.text)
            token = replace(token, kind="sign", text="*", doubt=lost_power("x", after.text) if is_square else "")
        settled.append(token)
    return settled


def lost_power(letter: str, digit: str) -> str:
    return tr(
        "Does {letter}{digit} mean {letter}^{digit}? Write that, or * to multiply, or {letter}_{digit} for an unknown.",
        letter=letter,
        digit=digit,
    )


def _thousands(tokens: list[Token]) -> list[Token]:
    """`50k / 12` has no unknown."""
    names = [(before, token, after) for before, token, after in _threes(tokens) if token.kind == "name"]
    is_short = all(
        token.text in ("k", "K", "M") and before.kind == "number" and not token.spaced and after.text not in ("^", "(")
        for before, token, after in names
    )
    if not is_short or _is_algebra(tokens) or any(token.text in RELATIONS for token in tokens):
        return tokens
    return [
        replace(token, kind="word", text=MONEY_SCALES[token.text.lower()]) if token.kind == "name" else token
        for token in tokens
    ]


def _measures(tokens: list[Token]) -> list[Token]:
    """`in`, `min` and `sec` are units where no preposition or function could stand."""
    settled = []
    for before, token, after in _threes(tokens):
        goes_on = after.kind in ("name", "function") or after.text in (*NOT_UNITS, "%", "a", "square", "cubic")
        if token.text == "in" and (before.kind in VALUES or before.text in ("in", "to", "square", "cubic", "and", "/")):
            is_unit = not goes_on
        elif token.text in ("min", "sec"):
            takes = after.text in ("(", "of", "^") or (after.kind == "name" and is_variable(after.text))
            is_unit = not takes and (before.kind in VALUES or after.kind not in VALUES)
        else:
            is_unit = False
        settled.append(replace(token, kind="name") if is_unit else token)
    return settled


def has_units(tokens: list[Token]) -> bool:
    """Whether the names are units, not unknowns. Steps such as `speed = 120 km / 2 h` may have units; equations not."""
    functions = [token.text for token in tokens if token.kind == "function"]
    if any(token.kind == "slope" for token in tokens) or set(functions) - {*NUMERIC, "sum", "product"}:
        return False
    if any(token.kind in ("date", "clock") for token in tokens):
        return True
    starts = [(token, after) for before, token, after in _threes(tokens) if before.text in ("", ";", ",")]
    steps = [token.text for token, after in starts if token.kind == "name" and after.text == "="]
    if sum(token.text in RELATIONS for token in tokens) > len(steps):
        return False
    if any(token.text in ("from", "between", "for") for token in tokens) and {"sum", "product"} & set(functions):
        return False
    is_angle = any(
        name.startswith(("sin", "cos", "tan", "cot", "sec", "csc", "asin", "acos", "atan")) for name in functions
    )
    for _, token, after in _threes(tokens):
        is_target = after.kind == "name" or after.text in ("square", "cubic")
        if token.kind != "name" and token.text in ("to", "in", "as", "->", "many") and is_target and not is_angle:
            return True
    names = [
        (before, token) for before, token, _ in _threes(tokens) if token.kind == "name" and token.text not in steps
    ]
    measured = [token for before, token in names if before.kind in VALUES]
    if any(map(is_word, measured if steps else [token for _, token in names])):
        return True
    letters = {token.text for _, token in names} - {"pi", "e"}
    if any(token.text in ("'", '"') for token in tokens) or letters == {"deg"}:
        return not is_angle
    is_compound = any(token.text in ("h", "m") and after.kind == "number" for _, token, after in _threes(tokens))
    is_apart = any(token.spaced and token.text in letters for token in measured)
    return letters <= UNIT_LETTERS and bool(measured) and (is_apart or is_compound)
