"""The grammar of one number that takes several tokens: `1 1/2`, `0.(3)`, `1011₂`, `52C5`, `2 million`, `30°15'`."""

import re
from fractions import Fraction

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.tools.maths.cursor import Cursor
from greenroom.bot.tools.maths.tree import Node, NotMaths, call, group, name, number
from greenroom.bot.tools.maths.vocabulary import SCALES

CHOICES = {"C": "binomial", "c": "binomial", "P": "permutations", "p": "permutations"}


def fraction(top: object, bottom: object) -> Node:
    return Node("over", (number(top), number(bottom)))


class Numbers(Cursor):
    in_list = False

    def number(self) -> Node:
        if self.peek().kind == "fraction":
            return self.scaled(group(fraction(*self.next().text.split("/"))))
        is_whole, before, digits = self.is_whole(), self.peek(-1), self.next().text
        self.doubt_date(digits)
        if repeating := self.repeating(digits):
            return repeating
        if not is_whole:
            return self.scaled(number(digits))
        if self.peek().text == "_" and before.text != "_":
            return self.in_base(digits)
        if (
            self.peek().text in CHOICES
            and not self.units
            and self.is_whole(1)
            and self.peek().spaced == self.peek(1).spaced
        ):
            letter, chosen = self.next().text, self.next().text
            if letter.islower() and float(chosen) > float(digits):
                raise NotMaths(tr("I can't read “{typed}” as maths.", typed=f"{digits}{letter}{chosen}"))
            return call(CHOICES[letter], number(digits), number(chosen))
        if before.text == "^":
            return number(digits)
        is_denominator = before.text == "/" and self.is_tight(-2, -1) and self.peek(-3).kind == "number"
        if is_denominator and self.peek().kind != "fraction":
            return self.scaled(number(digits))
        if part := self.mixed():
            return self.scaled(group(Node("sum", (number(digits), part))))
        is_measure = self.units and self.peek(2).kind == "name"
        is_share = self.is_whole(1) and float(digits) < float(self.peek(1).text) <= 8
        if self.peek(2).text == "%" and is_share:
            is_measure = True  # 1/2% is half of one per cent
        if (
            self.peek().text == "/"
            and self.is_tight(0, 1)
            and self.is_whole(1)
            and (is_measure or (self.peek(2).text in SCALES and is_share))
        ):
            self.at += 2  # 3/4 cup
            return self.scaled(group(fraction(digits, self.peek(-1).text)))
        return self.scaled(number(digits))

    def doubt_date(self, digits: str) -> None:
        """Nobody pads a number with a zero to divide by it: `15/03` and `2026-03` are parts of dates."""
        typed = self.peek(-1).typed
        if self.peek().text in ("/", "-") and self.is_tight(0, 1):
            typed = digits + self.peek().text + self.peek(1).text
        is_dotted = re.fullmatch(r"\d\d?\.\d\d?\.", typed) and self.peek().kind != "end"
        if is_dotted or re.fullmatch(r"\d\d?/0[1-9]|\d{4}[-/]0[1-9]|0[1-9][-/]\d+", typed):
            self.doubts.append(
                tr("Is {typed} a date? Write it whole, as in 2026-03-15, or put spaces around the sign.", typed=typed)
            )

    def mixed(self) -> Node | None:
        """The fraction after a whole number."""
        joins = self.peek().text == "and" and not self.in_list and "between" not in self.said
        hyphen = self.units and self.peek().text == "-" and self.is_tight(0, 1)  # a recipe's 1-1/2 cups
        skip = int(joins or hyphen)
        if self.peek(skip).kind == "fraction":
            self.at += skip
            return fraction(*self.next().text.split("/"))
        shape = [self.peek(skip + ahead).text for ahead in range(7)]
        if (
            self.is_whole(skip)
            and shape[1] == "/"
            and self.is_whole(skip + 2)
            and (self.is_tight(1) or not self.in_list)
        ):
            self.at += skip + 3
            return fraction(shape[0], shape[2])
        is_frac = shape[0:2] + shape[3:5] + shape[6:] == ["frac", "{", "}", "{", "}"]
        if is_frac and self.is_whole(skip + 2) and self.is_whole(skip + 5):
            self.at += skip + 7
            if int(shape[2]) >= int(shape[5]):
                self.either(
                    f"{self.peek(-8).text} + {shape[2]}/{shape[5]}", f"{self.peek(-8).text} * {shape[2]}/{shape[5]}"
                )
            return fraction(shape[2], shape[5])
        return None

    def scaled(self, node: Node) -> Node:
        while scale := self.take(*SCALES):
            node = group(Node("times", (node, number(SCALES[scale]))))
        if self.peek().text == "deg" and self.peek(1).kind == "number" and self.peek(2).text == "'":
            self.at += 3
            parts = [node, fraction(self.peek(-2).text, 60)]
            if self.peek().kind == "number" and self.peek(1).text == '"':
                self.at += 2
                parts.append(fraction(self.peek(-2).text, 3600))
            return group(Node("beside", (group(Node("sum", tuple(parts))), name("deg")), " "))
        return node

    def in_base(self, digits: str) -> Node:
        self.at += 1
        base = self.index()
        try:
            return number(int(digits, int(base) or 1))
        except ValueError:
            raise UserError(tr("{digits} is not a number in base {base}.", digits=digits, base=base)) from None

    def index(self) -> str:
        """What is lowered after `_`."""
        braced = self.take("{")
        if not self.is_whole() and self.peek().kind != "name":
            raise self.stuck()
        index = self.next().text
        if braced:
            self.expect("}")
        return index

    def repeating(self, digits: str) -> Node | None:
        has_point = self.peek(-1).typed.endswith(".") or "." in digits
        whole, _, fixed = digits.partition(".")
        shape = [self.peek(ahead).text for ahead in range(4)]
        if not has_point or "e" in digits:
            return None
        if shape[0] == "(" and self.is_tight(0) and self.is_whole(1) and shape[2] == ")":
            value = _repeated(whole, fixed, shape[1])
            if fixed:  # 2.5(4) is a product, but 0.1(6) is how half of Europe writes a sixth
                if value.denominator in (3, 6, 12) and len(shape[1]) == 1:
                    self.either(value, f"{digits} * {shape[1]}")
                return None
            self.at += 3
        elif shape[:2] == ["overline", "{"] and self.is_whole(2) and shape[3] == "}":
            self.at += 4
            value = _repeated(whole, fixed, shape[2])
        elif fixed and self.take("\u0305", "\u0307"):
            value = _repeated(whole, fixed[:-1], fixed[-1])
        elif fixed and self.take("...", "recurring"):
            if not (found := re.fullmatch(r"(\d{0,20}?)(\d{1,20}?)\2+", fixed) or re.fullmatch(r"()(\d)", fixed)):
                raise NotMaths(
                    tr(
                        "I can't tell which digits of {digits} repeat. Write them in brackets, as in 0.(27).",
                        digits=digits,
                    )
                )
            value = _repeated(whole, found[1], found[2])
        else:
            return None
        return group(fraction(*value.as_integer_ratio()))


def _repeated(whole: str, fixed: str, period: str) -> Fraction:
    return Fraction(int(whole + fixed or 0) + Fraction(int(period), 10 ** len(period) - 1), 10 ** len(fixed))
