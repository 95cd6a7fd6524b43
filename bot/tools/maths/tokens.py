"""Cuts an expression into numbers, names and signs, and asks when a comma could mean two things."""

import re
from dataclasses import dataclass

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.tools.maths.tree import NotMaths
from greenroom.bot.tools.maths.vocabulary import CONSTANTS, FUNCTIONS, SYNONYMS

KEYWORDS = ("of", "and", "choose")
NUMBER = r"(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
GROUPED = r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?|[1-9]\d?(?:,\d\d)+,\d{3}(?:\.\d+)?"  # the second is India's
SPACED = r"[1-9]\d{0,2}(?:[ ']\d{3})+(?:\.\d+)?(?![\d/])"
DOTTED = r"[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})(?![\d.])"
TOKEN = re.compile(
    rf"(?P<based>0x[\da-fA-F]+\b|0b[01]+\b)|(?P<commas>\d+(?:,\d+)+(?:\.\d+)?)|(?P<dotted>{DOTTED})"
    rf"|(?P<spaced>{SPACED})|(?P<number>{NUMBER})|(?P<name>[^\W\d_]\w*)"
    r"|(?P<sign><=|>=|(?<![\d)])!=|!!|//|[-+*/^%!=<>()\[\],;|√@])"
)


@dataclass(frozen=True, slots=True)
class Token:
    kind: str  # number, name, function, sign or end
    text: str
    spaced: bool = False  # a space comes before it
    doubt: str = ""  # a question to ask, unless the text turns out to be prose


def tokenise(text: str) -> list[Token]:
    tokens: list[Token] = []
    # For each open bracket: where it starts, and the fewest values that its commas part (0 if it holds one value).
    brackets: list[tuple[int, int]] = []
    at = 0
    while at < len(text):
        spaced = text[at] == " "
        at += spaced
        listing = bool(brackets) and brackets[-1][1] > 0
        if not (found := TOKEN.match(text, at)):
            raise NotMaths(f"I can't read “{shorten(text[at:], 20)}” as maths.")
        kind, word = str(found.lastgroup), found[0]
        if kind in ("commas", "dotted") and listing and _is_list(word, text, *brackets[-1]):
            kind, word = "number", word.partition(",")[0]
        if kind == "name":
            tokens += _names(word, spaced)
        elif kind == "sign":
            if word in ("(", "["):
                brackets.append((at, _values_in(word, tokens, inside_list=listing)))
            elif word in (")", "]") and brackets:
                brackets.pop()
            tokens.append(Token("sign", word, spaced))
        else:
            tokens.append(_number(kind, word, spaced))
        at += len(word)
    return [*tokens, Token("end", "")]


def _values_in(bracket: str, before: list[Token], inside_list: bool) -> int:
    if before and before[-1].kind == "function" and bracket == "(":
        most = FUNCTIONS[before[-1].text][1]
        return 0 if most == 1 else 1 if before[-1].text in ("log", "round", "solve") else 2
    return 2 if bracket == "[" or (inside_list and before[-1].text == ",") else 0


def _is_list(word: str, text: str, start: int, fewest: int) -> bool:
    """Whether the commas in `12,180` part values, inside a bracket that may hold several."""
    if "," not in word or not re.fullmatch(GROUPED, word):
        return "," in word
    if fewest == 1:
        return False
    others = re.split(r"[()\[\]]", text[start + 1 :])[0]
    if ", " in others or ",0" in word:
        one, several = word.replace(",", ""), word.replace(",", ", ")
        raise UserError(f"Is {word} one number or several? Write {one} or {several}.")
    return True


def _number(kind: str, word: str, spaced: bool) -> Token:
    if kind == "based":
        word = str(int(word, 0))
    elif kind == "dotted":
        word = word.replace(".", "").replace(",", ".")
    elif kind == "commas" and not re.fullmatch(GROUPED, word):
        decimal, several = word.replace(",", "."), word.replace(",", ", ")
        if decimal.count(".") > 1:
            return Token("number", "1", spaced, f"Which number is {word}? Write it without commas, or {several}.")
        return Token(
            "number", decimal, spaced, f"Does {word} mean {decimal}, or two numbers? Write {decimal} or {several}."
        )
    return Token("number", re.sub(r"[ ,'_]", "", word), spaced)


def _names(word: str, spaced: bool) -> list[Token]:
    known = SYNONYMS.get(word.lower(), word.lower())
    if known in FUNCTIONS:
        return [Token("function", known, spaced)]
    if known in KEYWORDS:
        return [Token("sign", known, spaced)]
    if known in CONSTANTS and len(word) > 1:
        return [Token("name", known, spaced)]
    if joined := re.fullmatch(r"(sin|cos|tan|ln|log|sqrt)([xyz]|\d+)", word):
        return [Token("function", joined[1], spaced), Token("number" if joined[2].isdigit() else "name", joined[2])]
    if re.fullmatch("a?b?c?x?y?z?", word):
        return [Token("name", letter, spaced and not place) for place, letter in enumerate(word)]
    return [Token("name", word, spaced)]
