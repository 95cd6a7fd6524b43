"""Gives a tree its value in sympy: functions, calculus and matrices."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import mpmath
import sympy

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import listed
from greenroom.bot.tools.maths.tree import BY_ZERO, MAX_DIGITS, TOO_LARGE, Rules, check_digits, power_digits
from greenroom.bot.tools.maths.vocabulary import MATRIX

CONSTANTS = {"pi": sympy.pi, "e": sympy.E, "i": sympy.I, "oo": sympy.oo, "deg": sympy.pi / 180, "rad": sympy.S.One}
RELATIONS = {"=": sympy.Eq, "<": sympy.Lt, ">": sympy.Gt, "<=": sympy.Le, ">=": sympy.Ge, "!=": sympy.Ne}
SYMPY_NAMES = {"ln": "log", "abs": "Abs", "ceil": "ceiling", "mod": "Mod", "!": "factorial", "!!": "factorial2"}
SYMPY_NAMES |= {"permutations": "ff"}
# The largest argument whose result stays within the limit on digits.
LARGEST = {"!": 25_000, "factorial": 25_000, "gamma": 25_000, "!!": 45_000, "fibonacci": 450_000}
LARGEST |= dict.fromkeys(("exp", "sinh", "cosh"), 230_000)


def fraction(value: Any) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def is_matrix(value: Any) -> bool:
    return isinstance(value, sympy.MatrixBase)


def variable_of(expression: Any) -> Any:
    """The variable that is meant when none is named."""
    found = sorted(expression.free_symbols, key=str)
    if len(found) > 1 and sympy.Symbol("x") not in found:
        raise UserError(
            tr(
                "Which variable do you mean: {choices}? Name it after a comma.",
                choices=listed(list(map(str, found)), "or"),
            )
        )
    return found[0] if len(found) == 1 else sympy.Symbol("x")


def over(expression: Any, rest: Sequence[Any]) -> tuple[Any, list[Any]]:
    """The variable and the numbers after it, from `x, 0, 1`, `[x, 0, 1]` or `0, 1`."""
    flat = [item for value in rest for item in (value if is_matrix(value) else [value])]
    return (flat[0], flat[1:]) if flat and flat[0].is_Symbol else (variable_of(expression), flat)


def _differentiate(expression: Any, *rest: Any) -> Any:
    variable, order = over(expression, rest)
    return sympy.diff(expression, variable, *order)


def _integrate(expression: Any, *rest: Any) -> Any:
    variable, bounds = over(expression, rest)
    if len(bounds) not in (0, 2):
        raise UserError(tr("An integral takes two bounds or none, as in: integrate x^2 from 0 to 1."))
    result = sympy.integrate(expression, (variable, *bounds))
    if result is sympy.nan:
        raise UserError(tr("That integral does not converge."))
    if not result.has(sympy.Integral):
        return result
    if not result.is_number:
        raise UserError(tr("I found no closed form for that integral. With two bounds I can give its value."))
    limits = [mpmath.mpmathify(bound.evalf()) for bound in bounds]
    value, error = mpmath.quad(lambda x: mpmath.mpmathify(expression.subs(variable, x).evalf()), limits, error=True)
    if not error < 1e-12 * max(1, abs(value)):
        raise UserError(tr("That integral has no closed form that I know, and its numeric value does not settle."))
    return sympy.S.One * value


def _limit(expression: Any, *rest: Any) -> Any:
    variable, (point,) = over(expression, rest)
    left, right = (sympy.limit(expression, variable, point, side) for side in "-+")
    if left != right:
        raise UserError(
            tr(
                "That limit does not exist: it is {left} from the left and {right} from the right.",
                left=left,
                right=right,
            )
        )
    if left.has(sympy.AccumBounds):
        raise UserError(tr("That limit does not exist: the expression keeps oscillating."))
    return left


def _series(expression: Any, *rest: Any) -> Any:
    variable, point_and_terms = over(expression, rest)
    return sympy.series(expression, variable, *point_and_terms)


def _accumulate(over_range: Any, over_values: Any) -> Callable[..., Any]:
    def accumulate(first: Any, *rest: Any) -> Any:
        if (first.free_symbols and len(rest) == 3 and rest[0].is_Symbol) or (len(rest) == 1 and is_matrix(rest[0])):
            variable, bounds = over(first, rest)
            return over_range(first, (variable, *bounds))
        return over_values(*_flat((first, *rest)))

    return accumulate


def _flat(values: Sequence[Any]) -> list[Any]:
    return list(values[0]) if len(values) == 1 and is_matrix(values[0]) else list(values)


def _median(*values: Any) -> Any:
    ordered = sorted(_flat(values))
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _round(value: Any, places: Any = 0) -> Any:
    """Halves go away from zero, as at school."""
    check_digits(abs(places))
    scale = sympy.Integer(10) ** int(places)
    return sympy.sign(value) * sympy.floor(abs(value) * scale + sympy.S.Half) / scale


def _factor(value: Any) -> Any:
    return sympy.factorint(value, visual=True) if value.is_Integer else sympy.factor(value)


def _eigenvalues(matrix: Any) -> Any:
    return sympy.ImmutableMatrix([matrix.eigenvals(multiple=True)])


def _list(*items: Any) -> Any:
    if not any(map(is_matrix, items)):
        return sympy.ImmutableMatrix(items)
    rows = [list(item) if is_matrix(item) else [item] for item in items]
    if len(set(map(len, rows))) > 1:
        raise UserError(tr("Every row of a matrix needs the same number of values."))
    return sympy.ImmutableMatrix(rows)


OWN: dict[str, Any] = {
    "diff": _differentiate,
    "integrate": _integrate,
    "limit": _limit,
    "series": _series,
    "sum": _accumulate(sympy.summation, sympy.Add),
    "product": _accumulate(sympy.product, sympy.Mul),
    "mean": lambda *values: sympy.Add(*_flat(values)) / len(_flat(values)),
    "median": _median,
    "min": lambda *values: sympy.Min(*_flat(values)),
    "max": lambda *values: sympy.Max(*_flat(values)),
    "gcd": lambda *values: sympy.gcd_list(_flat(values)),
    "lcm": lambda *values: sympy.lcm_list(_flat(values)),
    "round": _round,
    "factor": _factor,
    "isprime": lambda value: sympy.true if sympy.isprime(value) else sympy.false,
    "log2": lambda value: sympy.log(value, 2),
    "log10": lambda value: sympy.log(value, 10),
    "cbrt": lambda value: sympy.real_root(value, 3) if value.is_number else sympy.cbrt(value),
    "list": _list,
    "matrix": lambda matrix: matrix,
    "inverse": lambda matrix: matrix.inv(),
    "eigenvalues": _eigenvalues,
    "rref": lambda matrix: matrix.rref()[0],
    "rank": lambda matrix: sympy.Integer(matrix.rank()),
}


class Symbolic(Rules):
    def __init__(self, variables: Sequence[str] = ()) -> None:
        """`variables` are names such as `i` that would otherwise be constants."""
        self.known: dict[str, Any] = {name: value for name, value in CONSTANTS.items() if name not in variables}

    def number(self, value: Fraction) -> Any:
        return sympy.Rational(value.numerator, value.denominator)

    def name(self, name: str) -> Any:
        return self.known.get(name, sympy.Symbol(name))

    def divide(self, top: Any, bottom: Any) -> Any:
        if bottom == 0:
            raise UserError(tr(BY_ZERO))
        return top / bottom

    def power(self, base: Any, exponent: Any) -> Any:
        if is_matrix(base) and exponent == sympy.Symbol("T"):
            return base.T
        if is_matrix(base) and exponent.is_number:
            check_digits(abs(exponent))
        if not is_matrix(base) and base.is_number and exponent.is_number and exponent.is_finite and base != 0:
            if base.is_Rational and exponent.is_Rational:
                check_digits(power_digits(fraction(base), fraction(exponent)))
            elif base.is_finite:
                check_digits(abs(sympy.log(abs(base)).evalf() * exponent.evalf()) / math.log(10))
            if base.is_negative and exponent.is_Rational and exponent.q % 2:
                return sympy.real_root(base, exponent.q) ** exponent.p  # (-8)^(1/3) is -2 to most people
        if base == 0 and exponent.is_negative:
            raise UserError(tr(BY_ZERO))
        return base**exponent

    def call(self, name: str, arguments: Sequence[Any]) -> Any:
        first = arguments[0]
        if name in ("solve", "plot", "relation"):
            raise UserError(
                tr("An equation can't be part of another expression.")
                if name == "relation"
                else tr("{name} can't be part of another expression.", name=name)
            )
        if name in MATRIX and not all(map(is_matrix, arguments)):
            raise UserError(tr("{name} needs a matrix, such as [[1, 2], [3, 4]].", name=name))
        if name in LARGEST and first.is_number and first.is_finite and abs(first) > LARGEST[name]:
            raise UserError(tr(TOO_LARGE, most=MAX_DIGITS))
        if name == "convert":  # to degrees or radians
            return first / arguments[1]
        if name == "root":
            return self.power(first, self.divide(1, arguments[1]))
        if name in OWN:
            return OWN[name](*arguments)
        # The parser lets through only the names in the vocabulary.
        if name in MATRIX:
            return getattr(first, name)(*arguments[1:])
        return getattr(sympy, SYMPY_NAMES.get(name, name))(*arguments)
