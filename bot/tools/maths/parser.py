"""Reads people's notation into trees. Where two readings are common it asks instead of choosing."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from greenroom.bot.base.messages import UserError
from greenroom.bot.tools.maths.phrases import rewrite
from greenroom.bot.tools.maths.tokens import Token, tokenise
from greenroom.bot.tools.maths.tree import Node, NotMaths
from greenroom.bot.tools.maths.vocabulary import CALCULUS, CONSTANTS, FUNCTIONS, NUMERIC, TRIGONOMETRY, is_variable

MAX_CHARACTERS = 2000
MAX_DEPTH = 100
MAX_STATEMENTS = 20
TOO_DEEP = "That expression is nested too deeply. Work it out in parts."
RELATIONS = ("=", "<", ">", "<=", ">=", "!=")
UNIT_LETTERS = set("msghlLNJWVAK")
ONE = Node("number", text="1")


@dataclass(frozen=True)
class Problem:
    statements: tuple[Node, ...]
    units: bool = False  # its names are units, not variables


def parse(text: str) -> Problem:
    """Raises NotMaths for prose, and UserError for maths that is ambiguous or past a limit."""
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"That is too long to work out: the limit is {MAX_CHARACTERS:,} characters.")
    text = rewrite(text)
    try:
        if change := re.fullmatch(r"(.+) (?:to|in|into|as|->) ((?:[^\W\d]|\^-?\d|[ /*()])+)", text):
            amounts, targets = (_Parser(tokenise(side), units=True).whole() for side in change.groups())
            steps = [step for step in amounts if step.kind == "relation"]
            amounts = tuple(amount for amount in amounts if amount not in steps) or steps[-1].parts[:1]
            changes = [Node("convert", (amount, target)) for amount in amounts for target in targets]
            problem = Problem((*steps, *changes), units=True)
        else:
            tokens = tokenise(text)
            units = _has_units(tokens)
            if units and not any(token.kind == "number" for token in tokens):
                raise NotMaths("I see no numbers in that.")
            problem = Problem(_Parser(tokens, units).whole(), units)
        if len(problem.statements) > MAX_STATEMENTS:
            raise UserError(f"I work out up to {MAX_STATEMENTS} expressions at a time.")
        if max(map(_depth, problem.statements)) > MAX_DEPTH:
            raise UserError(TOO_DEEP)
    except RecursionError:
        raise UserError(TOO_DEEP) from None
    return problem


def _depth(node: Node) -> int:
    return 1 + max(map(_depth, node.parts), default=0)


def _is_word(token: Token) -> bool:
    return token.kind == "name" and token.text not in CONSTANTS and not is_variable(token.text)


def _has_units(tokens: list[Token]) -> bool:
    # Steps such as `speed = 120 km / 2 h` may have units; equations may not.
    starts = [0, *(place + 1 for place, token in enumerate(tokens) if token.text in (";", ","))]
    steps = [tokens[at].text for at in starts if tokens[at].kind == "name" and tokens[at + 1].text == "="]
    if sum(token.text in RELATIONS for token in tokens) > len(steps):
        return False
    if any(token.kind == "function" and token.text not in NUMERIC for token in tokens):
        return False
    tokens = [token for token in tokens if token.text not in steps]
    letters = {token.text for token in tokens if token.kind == "name" and token.text not in CONSTANTS}
    measured = [after for before, after in pairwise(tokens) if before.kind == "number"]
    if any(token.text == "min" for token in measured) or any(map(_is_word, measured if steps else tokens)):
        return True
    return letters <= UNIT_LETTERS and any(token.spaced and token.text in letters for token in measured)


def _group(node: Node) -> Node:
    return node if node.kind in ("number", "name", "group", "call") else Node("group", (node,))


def _bare(node: Node) -> Node:
    return _bare(node.parts[0]) if node.kind == "group" else node


def _factors(node: Node) -> list[Node]:
    return [*_factors(node.parts[0]), node.parts[1]] if node.kind == "beside" else [node]


class _Parser:
    """Recursive descent, from the loosest binding to the tightest."""

    def __init__(self, tokens: list[Token], units: bool) -> None:
        if units:  # there `min` and `sec` are times, not functions
            tokens = [replace(token, kind="name") if token.text in ("min", "sec") else token for token in tokens]
        self.tokens, self.units, self.at, self.bars = tokens, units, 0, 0
        self.words_allowed = units or any(token.text in RELATIONS for token in tokens)
        self.natural_log = any(token.text in (*CALCULUS, "e", "exp") for token in tokens)

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.at + ahead, len(self.tokens) - 1)]

    def take(self, *signs: str) -> str:
        token = self.peek()
        self.at += token.text in signs
        return token.text if token.text in signs else ""

    def stuck(self) -> NotMaths:
        token = self.peek()
        if token.kind == "end":
            return NotMaths("The expression ends too early: a number or a closing bracket is missing.")
        return NotMaths(f"I did not expect “{token.text[:20]}” there.")

    def whole(self) -> tuple[Node, ...]:
        statements = self.several("")
        if doubts := [token.doubt for token in self.tokens if token.doubt]:
            raise UserError(doubts[0])
        return statements

    def several(self, closing: str) -> tuple[Node, ...]:
        items = [self.relation()]
        while self.take(",", ";", "and") and self.peek().text != closing:
            self.take("and")
            items.append(self.relation())
        if self.peek().text != closing:
            raise self.stuck()
        self.at += 1
        return tuple(items)

    def relation(self) -> Node:
        left = self.sum()
        return Node("relation", (left, self.sum()), f" {sign} ") if (sign := self.take(*RELATIONS)) else left

    def sum(self) -> Node:
        terms = [self.product()]
        while sign := self.take("+", "-"):
            term = self.product()
            signed = Node("minus", (term,)) if sign == "-" else term
            if term.kind == "percent" and _bare(terms[0]).kind != "percent":
                # As on a calculator, 80 + 15% is 92.
                so_far = Node("sum", tuple(terms)) if terms[1:] else terms[0]
                terms = [Node("times", (_group(so_far), _group(Node("sum", (ONE, signed)))))]
            else:
                terms.append(signed)
        return Node("sum", tuple(terms)) if terms[1:] else terms[0]

    def product(self) -> Node:
        left = self.signed()
        while sign := self.take("*", "@", "/", "//", "%", "mod", "of", "choose"):
            tight = not self.peek().spaced
            right = self.signed()
            if sign == "/":
                left = self.quotient(left, right, tight)
            elif sign == "//":
                left = Node("call", (Node("over", (left, right)),), "floor")
            elif sign in ("%", "mod", "choose"):
                left = Node("call", (left, right), "binomial" if sign == "choose" else "mod")
            else:
                left = Node("of" if sign == "of" else "times", (left, right))
        return left

    def quotient(self, top: Node, bottom: Node, tight: bool) -> Node:
        if bottom.kind != "beside":
            return Node("over", (top, bottom))
        first, *rest = _factors(bottom)
        fraction = Node("group", (Node("over", (top, first)),))
        if not self.units:
            others = "".join(map(str, rest))
            raise UserError(f"Do you mean {fraction}*{others} or {top}/({bottom})? Send the one that you want.")
        if not (tight and top.kind == first.kind == "number"):
            return Node("over", (top, _group(bottom)))
        for unit in rest:  # 1/2 cup
            fraction = Node("beside", (fraction, unit), " ")
        return fraction

    def signed(self) -> Node:
        if sign := self.take("-", "+"):
            return Node("minus", (self.signed(),)) if sign == "-" else self.signed()
        left = self.beside()
        if self.units and left.kind == "beside" and self.peek().kind == "number":  # 5 ft 3 in
            return Node("group", (Node("sum", (left, _bare(self.signed()))),))
        return left

    def starts_factor(self) -> bool:
        token = self.peek()
        opens = token.text in ("(", "[", "√") or (token.text == "|" and not self.bars)
        return opens or token.kind == "name" or (token.kind == "function" and token.text != "mod")

    def beside(self, through_functions: bool = True) -> Node:
        """Multiplication with no sign, as in `2x`."""
        left = self.power()
        while self.starts_factor() or (self.peek().kind == "number" and self.peek(-1).text == ")"):
            if self.peek().kind == "function" and not through_functions:
                break
            before, after = self.peek(-1), self.peek()
            if not self.units and (_is_word(before) or (_is_word(after) and before.kind == "name")):
                raise self.stuck()
            if before.text in ("f", "g") and after.text == "(":
                raise NotMaths(f"I can't define {before.text}(…). Write the expression itself, as in x^2 at x = 3.")
            right = self.power()
            close = not after.spaced and after.kind != "function" and str(right)[0] not in "0123456789s"
            left = Node("beside", (left, right), "" if close and not self.units else " ")
        return left

    def power(self) -> Node:
        base = self.postfix()
        if not self.take("^"):
            return base
        exponent, after = self.exponent(), self.peek()
        runs_on = after.kind == "name" and not after.spaced and exponent.kind != "group"
        if runs_on and not self.units and (base.kind == "number" or base.text == "e"):
            one, other = f"{base}^({exponent}{after.text})", f"({base}^{exponent})*{after.text}"
            raise UserError(f"Do you mean {one} or {other}? Send the one that you want.")
        return Node("power", (base, exponent))

    def exponent(self) -> Node:
        if sign := self.take("-", "+"):
            return Node("minus", (self.exponent(),)) if sign == "-" else self.exponent()
        return self.power()

    def postfix(self) -> Node:
        node = self.atom()
        while True:
            if sign := self.take("!", "!!"):
                node = Node("call", (node,), sign)
            elif self.peek().text == "%" and not (self.peek(1).kind in ("number", "name") or self.peek(1).text == "("):
                self.at += 1
                node = Node("percent", (node,))
            elif self.peek().text == "%" and not self.peek().spaced and self.peek(1).spaced:
                raise UserError(f"Is that {node}% of a number, or a remainder? Write “{node}% of” or “{node} mod”.")
            else:
                return node

    def atom(self) -> Node:
        token = self.peek()
        if bracket := self.take("(", "["):
            bars, self.bars = self.bars, 0
            items = self.several(")" if bracket == "(" else "]")
            self.bars = bars
            alone = len(items) == 1 and items[0].kind != "list"
            return Node("group" if alone else "list", items)
        if self.take("|"):
            self.bars += 1
            inside = self.sum()
            self.bars -= 1
            if not self.take("|"):
                raise self.stuck()
            return Node("call", (inside,), "abs")
        if self.take("√"):
            return Node("call", (_bare(self.postfix()),), "sqrt")
        if token.kind in ("sign", "end") or (_is_word(token) and not self.words_allowed):
            raise self.stuck()
        self.at += 1
        if token.kind == "function":
            return self.call(token.text)
        return self.number(token.text) if token.kind == "number" else Node("name", text=token.text)

    def number(self, digits: str) -> Node:
        whole = Node("number", text=digits)
        top, bar, bottom = self.peek(), self.peek(1), self.peek(2)
        if top.spaced and bar.text == "/" and (digits + top.text + bottom.text).isdigit() and bottom.kind == "number":
            self.at += 3  # 1 1/2
            fraction = Node("over", (Node("number", text=top.text), Node("number", text=bottom.text)))
            return Node("group", (Node("sum", (whole, fraction)),))
        return whole

    def call(self, name: str) -> Node:
        exponent = self.exponent() if self.take("^") else None
        if exponent and name in TRIGONOMETRY[:3] and str(_bare(exponent)) == "-1":
            name, exponent = f"a{name}", None
        self.take("of")
        if self.take("("):
            arguments = self.several(")")
        else:
            negative = self.take("-")
            argument = self.beside(through_functions=False)
            arguments = (Node("minus", (argument,)) if negative else argument,)
        fewest, most = FUNCTIONS[name]
        if not fewest <= len(arguments) <= most:
            wanted = f"{fewest} to {most} values" if fewest < most else "one value" if most == 1 else f"{most} values"
            raise NotMaths(f"{name} takes {wanted}.")
        if name in TRIGONOMETRY and (angle := str(arguments[0])).isdigit() and int(angle) and not int(angle) % 15:
            raise UserError(f"Is {angle} in degrees or radians? Write {name}({angle}°) or {name}({angle} rad).")
        if name == "log" and len(arguments) == 1:
            name = "ln" if self.natural_log else "log10"
        call = Node("call", arguments, name)
        return Node("power", (call, exponent)) if exponent else call
