"""Decides what the commas, points and spaces among digits mean, from where they stand and from the other numbers."""

import re
from dataclasses import dataclass, field, replace

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.tools.maths.tokens import END, Token
from greenroom.bot.tools.maths.vocabulary import CALCULUS, FUNCTIONS, RELATIONS

PLAIN = r"\d*\.?\d*"
GROUPED = r"(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"  # the second is India's
DOTTED = r"[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})"
DECIMAL_COMMA = r"\d+,\d+"
EITHER = r"[1-9]\d{0,2}[.,]\d{3}"  # a thousand in one country, and about one in the next
ADVICE = translatable("Write it with one decimal point, or put a space after each comma of a list.")


@dataclass
class _Scope:
    """The inside of a bracket, or what follows a word such as `mean`."""

    function: str = ""
    fewest: int = 0  # the fewest values that make sense here, or 0 if it is no list
    numerals: list[str] = field(default_factory=list)
    separators: set[str] = field(default_factory=set)
    has_operators: bool = False
    is_cramped: bool = False  # some comma that parts values has no space after it


def read_numerals(tokens: list[Token]) -> list[Token]:
    """Turn each numeral into a number, or into several with commas between them."""
    pieces = [piece for token, scope in _joined(tokens, _scopes(tokens)) for piece in _parted(token, scope, tokens)]
    numerals = [_digits(token)[0] for token in pieces if token.kind == "numeral"]
    marks = {_decimal_mark(numeral) for numeral in numerals} - {""}
    euros = any(token.kind == "money" and token.text == "€" for token in tokens)
    return [_number(token, marks, euros) if token.kind == "numeral" else token for token in pieces]


def _opened(function: str) -> _Scope:
    if function not in FUNCTIONS or FUNCTIONS[function][1] == 1:
        return _Scope()
    return _Scope(function, 1 if function in ("log", "round", "solve") else 2)


def _scopes(tokens: list[Token]) -> list[_Scope]:
    stack, scopes = [_Scope()], []
    for before, token, after in zip([END, *tokens], tokens, [*tokens[1:], END], strict=False):
        scope = stack[-1]
        if token.text == "[" or (token.text == "(" and before.text in ("C", "P")):
            stack.append(_Scope("list", 2))
        elif token.text in ("(", "{"):
            is_range = before.text == "," and scope.fewest and token.text == "("
            stack.append(_Scope("list", 2) if is_range else _opened(before.text if before.kind == "function" else ""))
        elif token.text in (")", "]", "}") and stack[1:]:
            stack.pop()
        elif token.kind == "function" and after.text != "(" and before.kind != "numeral" and _takes_list(token.text):
            stack[-1] = _opened(token.text)
        elif token.kind == "numeral":
            scope.numerals.append(token.text)
            scope.separators |= {" "} if before.kind == "numeral" else set()
        elif token.text in (",", ";", "and"):
            scope.separators.add(token.text)
            scope.is_cramped |= token.text == "," and not after.spaced
        elif token.text in ("+", "*", "÷") or (token.text in ("-", "/") and after.spaced):
            scope.has_operators = True
        scopes.append(stack[-1])
    return scopes


def _takes_list(function: str) -> bool:
    return FUNCTIONS[function][1] > 4 and function not in ("solve", "plot")


def _joined(tokens: list[Token], scopes: list[_Scope]) -> list[tuple[Token, _Scope]]:
    """`1 200` is one number, except in a list that has nothing else to part its values."""
    joined: list[tuple[Token, _Scope]] = []
    for at, (token, scope) in enumerate(zip(tokens, scopes, strict=True)):
        last = joined[-1][0] if joined else END
        follows = last.kind == token.kind == "numeral" and re.fullmatch(r"[1-9]\d{0,2}( \d{3})*", last.text)
        if follows and re.match(r"\d{3}(?!\d)", token.text):
            whole = replace(last, text=f"{last.text} {token.text}", typed=f"{last.typed} {token.typed}")
            bar, bottom = [*tokens[at + 1 : at + 3], END, END][:2]
            is_proper = bottom.text.isdigit() and token.text.isdigit() and 100 <= int(token.text) < int(bottom.text)
            if bar.text == "/" and not bar.spaced and is_proper and " " not in last.text:
                one, mixed = last.text + token.text, f"{last.text} + {token.text}"
                whole = replace(
                    whole,
                    doubt=tr("Do you mean {one}/{text} or {mixed}/{text}?", one=one, text=bottom.text, mixed=mixed),
                )
            is_one = _is_one(last.text, token.text, scope)
            if is_one:
                joined[-1] = whole, scope
                continue
            token = replace(token, doubt=_one_or_several(whole.text)) if is_one is None else token
        joined.append((token, scope))
    return joined


def _is_one(head: str, tail: str, scope: _Scope) -> bool | None:
    """Whether a space groups thousands. None if people would differ."""
    if scope.fewest < 2 or scope.separators & {",", ";"} or tail[0] == "0":
        return True
    all_thousands = bool(re.fullmatch(r"(\d\d? (\d{3}(,\d+)? )+){2,}", " ".join(scope.numerals) + " "))
    if scope.has_operators:
        return all_thousands or None
    if "and" not in scope.separators:
        return None if all_thousands else False
    if all_thousands or (len(scope.numerals) == 3 and len(head) < 3):
        return True
    return False if [*map(len, scope.numerals)] == [3, 3, 3] else None


def _one_or_several(numeral: str) -> str:
    one = re.sub("[ ,]", "", numeral) if re.fullmatch(GROUPED, numeral.replace(" ", ",")) else numeral.replace(",", ".")
    several = re.sub("[ ,]", ", ", numeral)
    if one.count(".") > 1:
        return tr(
            "Is {numeral} one number or several? Put a space after each comma that parts two numbers.", numeral=numeral
        )
    return tr(
        "Is {numeral} one number or several? Write {one} or {several}.", numeral=numeral, one=one, several=several
    )


def _parted(token: Token, scope: _Scope, tokens: list[Token]) -> list[Token]:
    if token.kind != "numeral" or "," not in token.text or re.search(r"[ {]", token.text):
        return [token]
    is_list = _is_list(token.text, scope) if scope.fewest else _parts_equations(token, tokens)
    if is_list is None:
        return [replace(token, kind="number", text="1", doubt=_one_or_several(token.text))]
    if not is_list:
        return [token]
    first, *rest = token.text.split(",")
    others = [piece for part in rest for piece in (Token("sign", ",", typed=","), Token("numeral", part, typed=part))]
    return [replace(token, text=first), *others]


def _parts_equations(token: Token, tokens: list[Token]) -> bool:
    """As the comma does in `x+y=10,2x-y=2`."""
    marks = [each for each in tokens if each is token or each.text in ("=", ",", ";", "and", "at", "for")]
    threes = zip(marks, marks[1:], marks[2:], strict=False)
    return any(each is token and before.text == after.text in RELATIONS for before, each, after in threes)


def _is_list(numeral: str, scope: _Scope) -> bool | None:
    """Whether the commas in a numeral part values, where a list may stand. None if people would differ."""
    grouped, decimal = re.fullmatch(GROUPED, numeral), re.fullmatch(f"{DECIMAL_COMMA}|{DOTTED}", numeral)
    padded = re.search(r",0\d" if decimal else r",0\d\d", numeral)
    if not grouped and not decimal:
        # 1,200,1,400 may be two amounts, but 85,100,90,100 are four marks.
        are_amounts = re.fullmatch(r"(\d\d?,(\d{3},)+){2,}", numeral + ",") and re.search(r"\b\d,|,[2-9]\d\d", numeral)
        return None if padded or are_amounts else True
    if scope.fewest == 1:
        is_decimal = scope.separators or scope.function == "solve" or re.match("0,|1,(?!10$)", numeral)
        return not (grouped or is_decimal or (scope.function == "round" and "." not in numeral))
    is_formal = scope.function in CALCULUS and not grouped
    if not scope.separators or scope.is_cramped or is_formal:
        return None if padded else True
    others = [other for other in scope.numerals if other is not numeral]
    if padded or "." in numeral or scope.separators & {";", " "} or (others and all("," in other for other in others)):
        return False
    if not grouped:
        return False if sum("," in other for other in others) else None
    if any(len(other.partition(".")[0]) > 3 for other in others):
        return False
    is_small = scope.separators == {","} and all(len(other) < 3 for other in others) and others
    return None if is_small or numeral.index(",") == 3 else False


def _digits(token: Token) -> tuple[str, str]:
    """The digits with their commas and points, and the exponent."""
    digits, e, exponent = token.text.lower().partition("e")
    return re.sub(r"\\,|[ '_{}]", "", digits).removesuffix("."), e + exponent


def _decimal_mark(numeral: str) -> str:
    """The decimal mark that this numeral shows its writer to use, if it shows one."""
    if re.fullmatch(EITHER, numeral) or numeral.isdigit():
        return ""
    return "." if re.fullmatch(f"{PLAIN}|{GROUPED}", numeral) else ","


def _number(token: Token, marks: set[str], euros: bool) -> Token:
    digits, exponent = _digits(token)
    mark, doubt = _decimal_mark(digits), token.doubt
    if re.fullmatch(EITHER, digits):
        mark = "," if marks == {","} else "."
        # Beside `2,5`, a round `1,200` leaves the writer's habit open, and so does a price such as €1.200.
        is_round = re.search(r",\d00", digits) if mark == "," else euros and not marks and re.search(r"\.\d\d0", digits)
        if len(marks) > 1 or is_round:
            whole, decimal = re.sub("[.,]", "", digits), digits.replace(",", ".").rstrip("0").rstrip(".")
            doubt = tr(
                "Does {digits} mean {whole} or {decimal}? Write the one that you want.",
                digits=digits,
                whole=whole,
                decimal=decimal,
            )
    if not re.fullmatch(f"{PLAIN}|{GROUPED}|{DOTTED}|{DECIMAL_COMMA}", digits):
        return replace(
            token, kind="number", text="1", doubt=tr("Which number is {digits}?", digits=digits) + " " + tr(ADVICE)
        )
    digits = digits.replace(".", "").replace(",", ".") if mark == "," else digits.replace(",", "")
    return replace(token, kind="number", text=digits + exponent, doubt=doubt)
