"""An expression as a tree, and the one walk that gives it a value. No text is ever executed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import UserError

MAX_DIGITS = 100_000
TOO_LARGE = translatable("That number is too large to work out: the limit is {most:,} digits.")
BY_ZERO = translatable("That has no value: it needs a division by zero.")


class NotMaths(UserError):
    """The text is not in any notation that can be read, so it may be a word problem."""


@dataclass(frozen=True, slots=True)
class Node:
    kind: str  # number, name, date, clock, call, sum, list, relation, or a key of SHAPES
    parts: tuple["Node", ...] = ()
    text: str = ""  # the digits, the name or the sign

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def __str__(self) -> str:
        """The expression as it was understood."""
        parts = [str(part) for part in self.parts]
        match self.kind:
            case "number" | "name" | "date" | "clock":
                return self.text
            case "call" if self.text not in SHAPES:
                return f"{self.text}({', '.join(parts)})"
            case "list":
                return f"[{', '.join(parts)}]"
            case "sum":
                return parts[0] + "".join(f" - {part[1:]}" if part[0] == "-" else f" + {part}" for part in parts[1:])
            case "relation" | "beside":
                return self.text.join(parts)
        return SHAPES[self.text if self.kind == "call" else self.kind].format(*parts)


@dataclass(frozen=True)
class Problem:
    statements: tuple[Node, ...]
    units: bool = False  # its names are units, not variables
    form: str = ""  # how the result was asked to be written, such as `%` or `binary`
    note: str = ""  # what was assumed, where the reading does not show it


def number(digits: object) -> Node:
    return Node("number", text=str(digits))


def name(text: str) -> Node:
    return Node("name", text=text)


def call(function: str, *arguments: Node) -> Node:
    return Node("call", arguments, function)


def group(node: Node) -> Node:
    """The node in brackets, if it needs them to be read as one."""
    return node if node.kind in ("number", "name", "group", "call", "list", "date", "clock") else Node("group", (node,))


def bare(node: Node) -> Node:
    return bare(node.parts[0]) if node.kind == "group" else node


SHAPES = {
    "until": "{} to {}",
    "pair": "{} and {}",
    "group": "({})",
    "minus": "-{}",
    "percent": "{}%",
    "times": "{} * {}",
    "of": "{} of {}",
    "over": "{}/{}",
    "power": "{}^{}",
    "convert": "{} in {}",
    "!": "{}!",
    "!!": "{}!!",
}


def check_digits(digits: float) -> None:
    if digits > MAX_DIGITS:
        raise UserError(tr(TOO_LARGE, most=MAX_DIGITS))


def digits_in(value: Fraction) -> float:
    return math.log10(max(abs(value.numerator), value.denominator))


def power_digits(base: Fraction, exponent: Fraction) -> float:
    """How long a power would be, found without working it out."""
    return digits_in(base) * float(min(abs(exponent), Fraction(10**18)))


class Rules:
    """What the leaves of a tree mean. Values only need Python's arithmetic operators."""

    def number(self, value: Fraction) -> Any:
        return value

    def name(self, name: str) -> Any:
        raise NotImplementedError

    def call(self, name: str, arguments: Sequence[Any]) -> Any:
        raise NotImplementedError

    def power(self, base: Any, exponent: Any) -> Any:
        raise NotImplementedError

    def divide(self, top: Any, bottom: Any) -> Any:
        return top / bottom

    def value(self, node: Node) -> Any:
        parts = [self.value(part) for part in node.parts]
        match node.kind:
            case "number":
                exponent = node.text.lower().partition("e")[2]
                check_digits(abs(float(exponent or 0)))
                return self.number(Fraction(Decimal(node.text)))
            case "name":
                return self.name(node.text)
            case "group":
                return parts[0]
            case "minus":
                return -parts[0]
            case "percent":
                return parts[0] / 100
            case "sum":
                return sum(parts[1:], parts[0])
            case "times" | "of" | "beside":
                return parts[0] * parts[1]
            case "over":
                return self.divide(*parts)
            case "power":
                return self.power(*parts)
        return self.call(node.text if node.kind == "call" else node.kind, parts)
