"""Everyday sums, done on the spot: every number stays small, so they need no process and wait for nobody."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.tools.maths.results import Worked, rational, together
from greenroom.bot.tools.maths.tree import BY_ZERO, Node, Problem, Rules, check_digits, digits_in, power_digits

SMALL_DIGITS = 1000


class _Beyond(Exception):
    """This needs the full engine."""


class _Fractions(Rules):
    def value(self, node: Node) -> Any:
        if node.kind == "number" and len(node.text.lower().partition("e")[2].lstrip("+-")) in range(4, 7):
            raise _Beyond
        if node.kind in ("date", "clock", "convert", "list", "relation", "until", "pair"):
            raise _Beyond
        if node.kind == "call" and node.text not in ("!", "mod"):
            raise _Beyond
        value = super().value(node)
        if digits_in(value) > SMALL_DIGITS:
            raise _Beyond
        return value

    def name(self, name: str) -> Any:
        raise _Beyond

    def power(self, base: Fraction, exponent: Fraction) -> Fraction:
        check_digits(power_digits(base, exponent))
        if exponent.denominator > 1 or power_digits(base, exponent) > SMALL_DIGITS:
            raise _Beyond
        return base**exponent.numerator

    def call(self, name: str, arguments: Sequence[Fraction]) -> Fraction:
        if name == "mod":
            return arguments[0] % arguments[1]
        if name == "!" and arguments[0].denominator == 1 and 0 <= arguments[0] < 400:
            return Fraction(math.factorial(arguments[0].numerator))
        raise _Beyond


def small_value(node: Node) -> Fraction | None:
    """The value, if this is arithmetic on small numbers."""
    try:
        return Fraction(_Fractions().value(node))
    except _Beyond:
        return None
    except ZeroDivisionError:
        raise UserError(tr(BY_ZERO)) from None


def work_out(problem: Problem) -> Worked | None:
    """The result, or None if this is more than arithmetic on small numbers."""
    results = []
    for statement in problem.statements:
        if (value := small_value(statement)) is None:
            return None
        results.append(rational(statement, value, problem.form))
    return together(results)
