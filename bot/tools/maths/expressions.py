"""The grammar of expressions: recursive descent, from the loosest binding to the tightest."""

import math
from itertools import pairwise

from greenroom.bot.base.language import tr
from greenroom.bot.tools.maths.context import is_word
from greenroom.bot.tools.maths.operands import MARKS, Operands
from greenroom.bot.tools.maths.tokens import RAISED
from greenroom.bot.tools.maths.tree import Node, NotMaths, call, group, name, number
from greenroom.bot.tools.maths.vocabulary import RELATIONS, is_variable

# What a bare number means after a unit, as in `5 ft 3` and `1h30`.
SMALLER = {"ft": "in", "feet": "in", "foot": "in", "h": "min", "hr": "min", "min": "s", "st": "lb", "stone": "lb"}
HOURS = ("h", "hr", "hrs", "hour", "hours")


def by_percent(amount: Node, change: Node) -> Node:
    """As on a calculator, 80 + 15% is 92."""
    return Node("times", (group(amount), group(Node("sum", (number(1), change)))))


def _factors(node: Node) -> list[Node]:
    return [*_factors(node.parts[0]), node.parts[1]] if node.kind == "beside" else [node]


def _is_power_of_ten(node: Node) -> bool:
    first = _factors(node)[0]
    return first.kind == "power" and first.parts[0] == number(10)


def _is_rate(node: Node) -> bool:
    """Whether a term is made of percentages, so that another percentage is simply added to it."""
    if node.kind in ("group", "minus", "sum"):
        return all(map(_is_rate, node.parts))
    return node.kind == "percent" or (node.kind == "over" and _is_rate(node.parts[0]))


class Expressions(Operands):
    def several(self, is_list: bool = False) -> tuple[Node, ...]:
        """Values with commas between them. In a list, spaces will do."""
        outer, self.in_list = self.in_list, is_list
        try:
            items = self.relations()
            while (self.take(",", ";", "and") or self.is_next_value()) and self.peek().text not in ("", ")", "]"):
                self.take("and")
                items += self.relations()
        finally:
            self.in_list = outer
        return tuple(items)

    def is_next_value(self) -> bool:
        token = self.peek()
        if not (self.in_list and token.spaced):
            return False
        is_spaced_list = self.said.isdisjoint((",", ";", "and"))
        return token.kind in ("number", "clock") or (token.text == "-" and self.is_tight(1) and is_spaced_list)

    def relations(self) -> list[Node]:
        """One value, or each link of a chain such as `1 < x <= 3`."""
        sides, signs = [self.sum()], []
        while sign := self.take(*RELATIONS):
            signs.append(sign)
            sides.append(self.sum())
        return [Node("relation", pair, f" {sign} ") for pair, sign in zip(pairwise(sides), signs, strict=True)] or sides

    def sum(self) -> Node:
        terms = [self.product()]
        while not self.is_next_value() and (sign := self.take("+", "-")):
            if sign == "+" and self.peek().text == "-" and self.is_tight(0) and self.peek(1).spaced:
                raise NotMaths(tr("For plus or minus, send both sums."))
            term = self.product()
            signed = Node("minus", (term,)) if sign == "-" else term
            if term.kind == "percent" and not _is_rate(terms[0]) and terms != [number(1)]:
                if terms[0].kind == "times" and any(map(_is_rate, terms[0].parts)):
                    self.either(by_percent(terms[0], signed), f"{terms[0]} {sign} {term.parts[0]}/100")
                terms = [by_percent(Node("sum", tuple(terms)) if terms[1:] else terms[0], signed)]
            else:
                terms.append(signed)
        return Node("sum", tuple(terms)) if terms[1:] else terms[0]

    def product(self) -> Node:
        left = self.signed()
        while sign := self.take("*", "@", "/", "÷", ":", "//", "%", "mod", "of", "binomial", "permutations"):
            if sign in ("/", "÷", ":"):
                left = self.quotient(left, is_loose=sign != "/" or not (self.is_tight(-1) or self.is_tight(0)))
            elif sign == "//":
                left = call("floor", Node("over", (left, self.signed())))
            elif sign in ("*", "@", "of"):
                left = Node("of" if sign == "of" else "times", (left, self.signed()))
            else:
                left = call("mod" if sign == "%" else sign, left, self.signed())
        return left

    def quotient(self, top: Node, is_loose: bool) -> Node:
        """A loose sign, such as `÷` or a slash with spaces, divides by all that is written tightly after it."""
        sign, start = self.peek(-1), self.at
        bottom = self.signed()
        if sign.text == ":" and self.peek().text == ":" and not sign.spaced:
            raise NotMaths(tr("A ratio of three numbers has no single value."))
        if sign.text == ":" and self.tokens[start - 2].kind == "name" and not sign.spaced and self.tokens[start].spaced:
            raise NotMaths(tr("I did not expect “:” there."))  # it ends a label
        if bottom.kind == "beside" and not self.units:
            first, *rest = _factors(bottom)
            share = group(Node("over", (top, first)))
            after = self.tokens[start + 1]
            if not is_loose and first.kind == "number" and after.spaced and self.tokens[start - 2].kind == "number":
                return Node("times", (share, _product(rest)))  # 1/2 x
            if not is_loose or after.spaced or (first.kind == "number" and rest[0].kind == "group"):
                self.either(f"{share}*{_product(rest)}", f"{top}/({bottom})")
        while is_loose and self.peek().text == "/" and self.is_tight(0, 1):
            self.at += 1
            bottom = self.quotient(bottom, is_loose=False)
        if sign.text == "÷" and self.peek().text == "/" and bottom.kind == "number" and self.is_whole(1):
            share = Node("over", (bottom, number(self.peek(1).text)))
            if top.kind == "over" and "/" in [token.text for token in self.tokens[: start - 1]][-2:]:
                self.at, bottom = self.at + 2, share  # 1 / 2 ÷ 1 / 4
            elif float(bottom.text) < float(self.peek(1).text):
                self.either(f"{top}/({share})", f"({top}/{bottom})/{share.parts[1]}")
        if is_loose and self.take("of"):
            bottom = Node("of", (bottom, self.signed()))
        if bottom.kind == "number" and [self.peek(ahead).text for ahead in range(3)] == ["*", "10", "^"]:
            bottom = self.scientific(top, bottom, is_loose)
        if sign.text == "/":
            self.doubt_slashes(top, bottom)
        top = group(top) if top.kind == "over" and bottom.kind == "over" else top
        return Node("over", (top, bottom if bottom.kind in ("power", "percent", "minus") else group(bottom)))

    def scientific(self, top: Node, digits: Node, is_loose: bool) -> Node:
        """The divisor in `6×10⁸ ÷ 2×10⁴`."""
        is_coded, is_tight = self.peek().typed == "*", self.is_tight(0, 1)
        is_pair = top.kind == "times" and _is_power_of_ten(top.parts[1])
        is_one = (is_loose and is_tight) or (is_pair and not is_coded)
        if not (is_one or is_pair or "." in digits.text or (not is_coded and len(digits.text) == 1)):
            return digits
        self.at += 1
        scale = self.signed()
        if not is_one:
            self.either(f"{top}/({digits} * {scale})", f"({top}/{digits}) * {scale}")
        return Node("times", (digits, scale))

    def doubt_slashes(self, top: Node, bottom: Node) -> None:
        """Slashes that are all alike hide the fractions in `3/4/1/2` and `8^1/3`."""
        if not (bottom.kind == "number" and bottom.text.isdigit()):
            return
        parts = str(top).split("/")
        if len(parts) == 3 and all(map(str.isdigit, parts)):
            a, b, c, d = map(int, (*parts, bottom.text))
            if a < b and c < d:
                self.either(f"({a}/{b})/({c}/{d})", f"(({a}/{b})/{c})/{d}")
        while top.kind in ("times", "beside", "minus"):
            top = top.parts[-1]
        if top.kind == "power" and self.peek(-3).kind == "number" and self.is_tight(-2, -1):
            base, exponent = top.parts
            if _may_be_root(str(base), str(exponent).lstrip("-"), int(bottom.text)):
                self.either(f"{base}^({exponent}/{bottom})", f"({top})/{bottom}")

    def signed(self) -> Node:
        if sign := self.take("-", "+"):
            return Node("minus", (self.signed(),)) if sign == "-" else self.signed()
        if self.take("twice"):
            return group(Node("times", (number(2), self.signed())))
        parts = [self.beside()]
        while self.units and parts[-1].kind == "beside" and not self.in_list and self.has_smaller_part(parts[-1]):
            parts.append(self.beside())
        return self.compound(parts) if parts[1:] else parts[0]

    def has_smaller_part(self, amount: Node) -> bool:
        larger, smaller = (unit.lower()[:1] for unit in (amount.parts[1].text, self.peek(2).text))
        if (
            self.peek().text == "and"
            and self.peek(1).kind == "number"
            and larger + smaller in ("hm", "ms", "fi", "dh", "lo", "po")
        ):
            self.at += 1  # 2 hours and 30 minutes
        return self.peek().kind == "number"

    def compound(self, parts: list[Node]) -> Node:
        """`5 ft 3 in`, `1h 30m` or `5'11`."""
        units = [part.parts[1].text if part.kind == "beside" else "" for part in parts]
        for at, unit in enumerate(units):
            if unit == "m" and not {*HOURS, "s"}.isdisjoint(units):
                units[at] = "min"
                parts[at] = Node("beside", (parts[at].parts[0], name("min")), " ")
            elif parts[at].kind != "beside":
                is_height = units[at - 1] == "m" and len(str(parts[at])) == 2
                if not (smaller := "cm" if is_height else SMALLER.get(units[at - 1])):
                    raise NotMaths(tr("{number} needs a unit.", number=parts[at]))
                parts[at] = Node("beside", (parts[at], name(smaller)), " ")
        if len(set(units)) < len(units):
            raise NotMaths(tr("A sign is missing between those amounts."))
        return group(Node("sum", tuple(parts)))

    def starts_factor(self) -> bool:
        token = self.peek()
        if token.text in MARKS or token.text in ("square", "cubic"):
            return self.units
        if token.kind == "function":
            return token.text not in ("mod", "binomial", "permutations") or self.peek(1).text == "{"
        if token.kind == "number":
            return self.peek(-1).text in (")", "!") and not self.is_next_value()
        if token.kind == "name":
            return not self.is_differential()
        return token.text in ("(", "[", "{", "√", "frac") or (token.text == "|" and not self.bars)

    def is_differential(self) -> bool:
        text = self.peek().text
        return "integrate" in self.said and len(text) == 2 and text[0] == "d" and is_variable(text[1])

    def beside(self, through_functions: bool = True) -> Node:
        """Multiplication with no sign, as in `2x`."""
        left = self.power()
        while self.starts_factor() and (through_functions or self.peek().kind != "function"):
            before, after = self.peek(-1), self.peek()
            if not self.units and (is_word(before) or (is_word(after) and before.kind == "name")):
                raise self.stuck()
            if before.text in ("f", "g") and after.text == "(" and not self.units:
                raise NotMaths(
                    tr("I can't define {text}(…). Write the expression itself, as in x^2 at x = 3.", text=before.text)
                )
            right = self.power()
            while self.units and after.kind == "name" and self.is_per():  # the km/h of 50 km/h
                self.at += 1
                below = self.power()
                if self.peek().text in ("K", "degC", "degF"):  # J/kg K
                    below = group(Node("beside", (below, self.power()), " "))
                right = Node("over", (right, below))
            if str(right)[0] in "0123456789." or (right.kind == "group" and left.kind == "name" and self.units):
                right = group(right) if right.kind != "number" else Node("group", (right,))
            close = not after.spaced and after.kind != "function" and str(right)[0] != "s"
            close = close and not (before.text == "}" and _factors(left)[-1].kind == "power")
            is_word_pair = str(left)[-1].isalpha() and str(right)[0].isalpha() and len(before.text + after.text) > 2
            left = Node("beside", (left, right), "" if close and not self.units and not is_word_pair else " ")
        return left

    def is_per(self) -> bool:
        is_close = self.is_tight(0, 1) or self.peek().typed.lower() == "per"
        return self.peek().text == "/" and self.peek(1).kind == "name" and is_close

    def power(self) -> Node:
        base = self.postfix()
        if not self.take("^"):
            return base
        exponent, after = self.exponent(), self.peek()
        if after.text == "√" and not after.spaced and self.peek(-1).typed[0] in RAISED:
            self.either(f"{base} * root(…, {exponent})", f"{base}^{exponent} * sqrt(…)")
        runs_on = after.kind == "name" and not after.spaced and self.peek(-1).text not in (")", "}")
        if runs_on and not self.units and not self.is_differential() and (base.kind == "number" or base.text == "e"):
            self.either(f"{base}^({exponent}{after.text})", f"({base}^{exponent})*{after.text}")
        return Node("power", (base, exponent))

    def exponent(self) -> Node:
        if sign := self.take("-", "+"):
            return Node("minus", (self.exponent(),)) if sign == "-" else self.exponent()
        return self.power()

    def postfix(self) -> Node:
        node = self.atom()
        while True:
            after = self.peek(1)
            is_label = self.units and is_word(after) and self.is_tight(0)  # 20% VAT
            has_divisor = (after.kind in ("number", "name") and not is_label) or after.text == "("
            if sign := self.take("!", "!!"):
                node = call(sign, node)
            elif self.peek().text == "factorial" and after.kind not in ("number", "name") and after.text != "(":
                self.at += 1
                node = call("!", node)
            elif self.peek().text != "%":
                return node
            elif not has_divisor or (self.in_list and self.is_tight(0)):
                self.at += 1
                node = Node("percent", (node,))
            else:
                if self.peek().typed != "%" or (self.is_tight(0) and (after.spaced or self.peek(3).text == ")")):
                    self.doubts.append(
                        tr(
                            "Is that {node}% of a number, or a remainder? Write “{node}% of” or “{node} mod”.",
                            node=node,
                        )
                    )
                return node


def _product(factors: list[Node]) -> Node:
    return Node("beside", (_product(factors[:-1]), factors[-1]), " ") if factors[1:] else factors[0]


def _may_be_root(base: str, top: str, bottom: int) -> bool:
    """Nobody raises to the power of 1, and `27^2/3` comes out whole as a root."""
    if top == "1":
        return True
    if not (base.isdigit() and top.isdigit() and len(base) < 15 and bottom > 1) or math.gcd(int(top), bottom) > 1:
        return False
    return bottom < 50 and int(base) > 1 and round(int(base) ** (1 / bottom)) ** bottom == int(base)
