"""Cuts what was typed into tokens that keep their sign and spacing. A character that has no meaning is refused."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from unicodedata import decomposition, normalize

from greenroom.bot.base.language import tr
from greenroom.bot.base.text import shorten
from greenroom.bot.tools.maths.tree import NotMaths
from greenroom.bot.tools.maths.vocabulary import CONSTANTS, COUNTS, FUNCTIONS, KEYWORDS, MONEY, PHRASES, SYNONYMS

RAISED, LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹", "₀₁₂₃₄₅₆₇₈₉"
INVISIBLE = "\u200b\u200e\u200f\u2060\u2061\u202a\u202c\ufeff\ufe0f`"
# Other shapes of the same character. `÷` is not among them: it binds less tightly than `/`.
SHAPES = {**dict.fromkeys("−–—‐‑‒➖", "-"), **dict.fromkeys("✕✖⨯", "×"), **dict.fromkeys("’‘′´", "'")}
SHAPES |= {**dict.fromkeys("”“″", '"'), **dict.fromkeys("∕⁄", "/"), **dict.fromkeys("º˚", "°")}
SHAPES |= {"➗": "÷", "➕": "+", "٫": ".", "٬": "'", "٪": "%", "、": ";", "。": ".", "∶": ":", "؟": "?"}
SHAPES |= dict.fromkeys("\u00a0\u2009\u202f", " ")
MONTH = r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
MONTH += r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
DAY, YEAR = r"\d\d?(?:st|nd|rd|th|\.)?", r"(?:1[5-9]|2[01])\d\d"
DATED = r"\d{4}[-/]\d\d?[-/]\d|\d[-/]\d\d?[-/]\d\d"
LETTER = rf"[^\W\d_{RAISED}{LOWERED}ⁿˣⁱπ¼-¾⅐-⅞]"
LEXEMES = {
    "space": r"[^\S\n]+|\\[,;:! ]|\\(?:left|right|displaystyle|limits|q?quad|[bB]igg?[lr]?)(?![a-z])|\\[][()]",
    "line": r"\n",
    "date": rf"(?:{YEAR}(?P<a>[-/.])\d\d?(?P=a)\d\d?|\d\d?(?P<b>[-/.])\d\d?(?P=b)(?:{YEAR}|\d\d)"
    rf"|(?i:{DAY} ?(?:of )?{MONTH},? {YEAR}|{MONTH} {DAY},? {YEAR}|today))(?![\d^/!]|[.,]\d)",
    "clock": r"(?i:\d\d?(?:[:.][0-5]\d){0,2} ?[ap]\.?m\b\.?|noon\b|midnight\b)"
    r"|\d{1,3}(?::[0-5]\d){1,2}(?![\d:]|[.,]\d)",
    "based": r"0x[\da-fA-F]+\b|0b[01]+\b|0o[0-7]+\b",
    "ordinal": r"\d+(?:st|nd|rd|th)(?= (?:root|derivative))",
    "numeral": r"(?:\d+|(?<![\w.)])\.\d+)(?:(?:[.,]|\{,\})\d+|(?:['_]|\\,)\d{3}(?!\d))*"
    r"(?:\.(?![.\d]))?(?:[eE][-+]?\d+)?",
    "fraction": rf"[¼-¾⅐-⅞]|[{RAISED}]+/[{LOWERED}]+|\\[dt]?frac ?\d\d",
    "raised": rf"[{RAISED}⁺⁻⁽⁾ⁿˣⁱ]+(?:[.·˙][{RAISED}]+)?",
    "lowered": rf"[{LOWERED}]+",
    "slope": r"d/d[a-z]|\\frac\{d\}\{d[a-z]\}",
    "text": r"\\(?:text|mathrm|operatorname)\{[^{}]*\}",
    "matrix": r"\\(?:begin|end)\{[pb]?matrix\}|\\\\",
    "phrase": "(?i:"
    + "|".join(sorted(map(re.escape, PHRASES), key=len, reverse=True))
    + rf")(?!(?<=[a-zA-Z])(?:{LETTER}|_))",
    "word": rf"\\?{LETTER}+(?:_{LETTER}+)*",
    "sign": r"<=|>=|(?<![\d)])!=|!!|//|\.\.\.|[-+*/^%!=<>()\[\]{},;|√@:?._'\"\u0305\u0307]",
}
NAME = re.compile(rf"{LETTER}\w*")
# A word that the text gives a value, as in `half = 10 / 2`, is a name, whatever else it could mean.
STEP = re.compile(rf"(?:^|[;,\n]) ?(?!(?:log|ln|sin|cos|tan|sqrt)[\dx_])({LETTER}{{3}}\w*) ?= ?[^\s?=]")


@cache
def _lexemes() -> dict[str, re.Pattern[str]]:
    """They are slow to compile, so not at every start."""
    return {kind: re.compile(pattern) for kind, pattern in LEXEMES.items()}


@dataclass(frozen=True, slots=True)
class Token:
    kind: str  # number, name, function, sign, word, money, date, clock, fraction, ordinal, slope or end
    text: str  # what it means: `*` for `×` and for `times`
    spaced: bool = False  # a space comes before it
    typed: str = ""
    doubt: str = ""  # a question to ask, unless the text turns out to be prose


END = Token("end", "")


def _shape(character: str) -> str:
    """The usual form of a full-width, bold or foreign character. Raised and lowered ones mean something else."""
    if character in SHAPES or character in INVISIBLE:
        return SHAPES.get(character, "")
    if character.isdecimal():
        return str(int(character))
    is_style = decomposition(character).startswith(("<wide>", "<font>", "<small>", "<square>"))
    if is_style and character in "㎡㎥㎠㎤㎢":
        return normalize("NFKC", character)[:-1] + "^" + normalize("NFKC", character)[-1]
    return normalize("NFKC", character) if is_style else character


def tokenise(text: str) -> list[Token]:
    text = text if text.isascii() and "`" not in text else "".join(map(_shape, text))
    tokens: list[Token] = []
    at, spaced, steps = 0, False, set(STEP.findall(text))
    while at < len(text):
        word = NAME.match(text, at) if steps else None
        kind, typed = ("name", word[0]) if word and word[0] in steps else _lexeme(text, at)
        at += len(typed)
        if kind == "space":
            spaced = spaced or not typed.startswith(("\\l", "\\r"))
            continue
        for token in _tokens(kind, typed):
            tokens.append(replace(token, spaced=spaced or token.spaced, typed=token.typed or typed))
            spaced = False
    return _without_idle_lines(tokens)


def _lexeme(text: str, at: int) -> tuple[str, str]:
    for kind, pattern in _lexemes().items():
        if (found := pattern.match(text, at)) and (kind != "date" or _is_date(found[0], text)):
            return kind, found[0]
    if text[at] in MONEY:
        return "word", text[at]
    raise NotMaths(tr("I can't read “{typed}” as maths.", typed=shorten(text[at:], 20)))


def _is_date(typed: str, text: str) -> bool:
    """`24/12/10` and `1800/12/30` are sums, unless a padding zero or the rest of the text says otherwise."""
    parts = re.split(r"[-/.]", typed)
    if not all(map(str.isdigit, parts)) or "." in typed or any(part[0] == "0" and part[1:] for part in parts):
        return True
    small = sorted(map(int, parts[1:] if len(parts[0]) == 4 else parts[:2]))
    if not (0 < small[0] <= 12 and small[1] <= 31):
        return False
    if re.search(r"(?i)day|week|month|year| to ", text) or len(re.findall(DATED, text)) > 1:
        return max(map(len, parts)) == 4 or "/" in typed or " - " in text
    return len(parts[2]) == 4 or bool(re.fullmatch(r"\d{4}-\d\d-\d\d", typed))


def _signs(*signs: str) -> list[Token]:
    return [Token("sign", sign) for sign in signs]


def _tokens(kind: str, typed: str) -> Iterator[Token]:
    plain = normalize("NFKC", typed)
    match kind:
        case "based":
            yield Token("number", str(int(typed, 0)))
        case "fraction":
            yield Token(kind, "/".join(typed[-2:]) if typed[0] == "\\" else plain.replace("⁄", "/"))
        case "raised" | "lowered":
            inside = tokenise("".join(map(_flat, typed)))
            yield from (*_signs("^" if kind == "raised" else "_", "{"), *inside, *_signs("}"))
        case "text":
            yield from tokenise(" " + typed[typed.index("{") + 1 : -1])
        case "matrix":
            yield from _signs(*("],[" if typed == "\\\\" else "[[" if "begin" in typed else "]]"))
        case "slope":
            yield Token(kind, typed.rstrip("}")[-1])
        case "ordinal":
            yield Token(kind, typed[:-2])
        case "line":
            yield Token("sign", ";")
        case "phrase":
            for meaning in PHRASES[typed.lower()].split():
                yield from _word(meaning) if meaning[0].isalnum() or meaning[0] == "\\" else _signs(meaning)
        case "word":
            if any(map(str.isnumeric, typed)):  # ⓸ or Ⅳ
                raise NotMaths(tr("I can't read “{typed}” as maths.", typed=shorten(typed, 20)))
            yield from _word(typed)
        case _:
            yield Token(kind, typed)


def _flat(character: str) -> str:
    return "." if character in "·˙" else normalize("NFKC", character)


def _word(typed: str) -> list[Token]:
    word = typed.removeprefix("\\")
    known = SYNONYMS.get(word.lower(), word.lower())
    if known in MONEY:
        return [Token("money", MONEY[known])]
    if known in FUNCTIONS:
        return [Token("function", known)]
    if known in KEYWORDS:
        return [Token("word", known)]
    if known in COUNTS or known.isdigit():
        return [Token("number", str(COUNTS.get(known, known)))]
    if known in CONSTANTS and len(word) > 1:
        return [Token("name", known)]
    if joined := re.fullmatch(r"([xyz]?)(sin|cos|tan|ln|log|sqrt)([xyzθ]?)", word):
        parts = zip(("name", "function", "name"), joined.groups(), strict=True)
        return [Token(kind, part, typed=part) for kind, part in parts if part]
    if joined := re.fullmatch("(a?b?c?x?y?z?|xe)(d[xyz])?", word):
        return [Token("name", part, typed=part) for part in (*joined[1], joined[2]) if part]
    return [Token("name", word)]


def _without_idle_lines(tokens: list[Token]) -> list[Token]:
    """A line break parts two statements, unless an operator or a bracket runs over it."""
    kept: list[Token] = []
    for token, after in zip(tokens, [*tokens[1:], END], strict=False):
        runs_on = not kept or kept[-1].text in (*"-+*/÷^=,;:([{",) or after.text in (*"+*/÷^=)]};", "")
        if token.typed != "\n" or not runs_on:
            kept.append(token)
    return kept
