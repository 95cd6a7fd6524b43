"""A number as a spreadsheet's format code shows it: `0.0%`, `"€" #,##0.00`, `00000`, `# ?/?`."""

import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

# The codes that a workbook uses by number alone. The currency of 5 to 8 depends on who opens it.
BUILT_IN = {1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?"}
BUILT_IN |= {13: "# ??/??", 48: "0.0E+0"} | dict.fromkeys((5, 6, 37, 38, 41, 42), "#,##0;(#,##0)")
BUILT_IN |= dict.fromkeys((7, 8, 39, 40, 43, 44), "#,##0.00;(#,##0.00)")
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
COMPARISONS["<>"] = operator.ne
_TOKEN = re.compile(r'(?i)"[^"]*"|\[[^\]]*\]|[\\_*].|general|e[-+]0+|/[1-9]\d*|.')
_CONDITION = re.compile(r"\[(<[=>]?|>=?|=)(-?\d+(?:\.\d+)?)\]")
_PLACES = ("0", "#", "?")
_ROUNDING = Context(prec=800, rounding=ROUND_HALF_UP)


def general(value: float) -> str:
    return str(int(value)) if value == int(value) and abs(value) < 1e16 else f"{value:.15g}"


def formatted(value: float, code: str) -> str:
    sections = _sections(code)
    if conditions := [_CONDITION.search("".join(tokens)) for tokens in sections if "[" in code]:
        fits = [not found or COMPARISONS[found[1]](value, float(found[2])) for found in conditions]
        if any(conditions):
            return "-" * (value < 0) + _section(abs(value), sections[fits.index(True)] if any(fits) else ["General"])
    if value < 0 and len(sections) > 1:
        text = _section(-value, sections[1])
        # A format may tell a loss by its colour alone.
        return "-" + text if text and text == _section(-value, sections[0]) else text
    return "-" * (value < 0) + _section(abs(value), sections[2 if value == 0 and len(sections) > 2 else 0])


@lru_cache(1024)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code or "General"):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _literal(tokens: list[str]) -> str:
    text = ""
    for token in tokens:
        if token.startswith("["):
            text += token[2:-1].partition("-")[0] if token.startswith("[$") else ""
        elif token[0] in "_*":
            text += " "
        elif token != ",":
            text += token.strip('"').removeprefix("\\")
    return text


def _section(value: float, tokens: list[str]) -> str:
    places = [at for at, token in enumerate(tokens) if token in _PLACES]
    if not places:
        return "".join(
            general(value) if token.lower() in ("general", "@") else _literal([token]) for token in tokens
        ).strip()
    first, end = places[0] - (tokens[places[0] - 1 : places[0]] == ["."]), places[-1] + 1
    while end < len(tokens) and re.match(r"(?i),|e[-+]|/\d", tokens[end]):
        end += 1
    number = Decimal(f"{value:.15g}").scaleb(2 * tokens.count("%"))
    return " ".join(f"{_literal(tokens[:first])}{_digits(number, tokens[first:end])}{_literal(tokens[end:])}".split())


def _digits(number: Decimal, tokens: list[str]) -> str:
    if any(token[0] == "/" for token in tokens):
        return _fraction(number, "".join(tokens))
    while tokens[-1] == ",":  # each counts in thousands
        number, tokens = number.scaleb(-3), tokens[:-1]
    point = tokens.index(".") if "." in tokens else len(tokens)
    decimals = [token for token in tokens[point:] if token in _PLACES]
    if tokens[-1][0] in "eE":
        return f"{float(number):.{len(decimals)}E}"
    whole, _, part = f"{number.quantize(Decimal(1).scaleb(-len(decimals)), context=_ROUNDING):f}".partition(".")
    part = part.rstrip("0").ljust(decimals.count("0"), "0")
    whole = whole.lstrip("0").zfill(tokens[:point].count("0"))
    if "," in tokens[:point]:
        whole = re.sub(r"\B(?=(\d{3})+$)", ",", whole)
    else:  # a pattern such as `000-0000` is filled from the right
        filled = ""
        for token in reversed(tokens[1:point]):
            filled, whole = (
                (whole[-1:] + filled, whole[:-1]) if token in _PLACES else (_literal([token]) + filled, whole)
            )
        whole += filled
    return f"{whole}.{part}" if part else whole


def _fraction(number: Decimal, pattern: str) -> str:
    above, _, below = pattern.partition("/")
    if below.isdecimal() and int(below):
        numerator, denominator = round(number * int(below)), int(below)
    else:
        numerator, denominator = Fraction(number).limit_denominator(max(10 ** len(below) - 1, 1)).as_integer_ratio()
    whole, rest = divmod(numerator, denominator) if " " in above else (0, numerator)
    return f"{whole or ''} {rest}/{denominator}" if rest else str(whole)
