"""What a calculation gives, and how exact numbers are written."""

from dataclasses import dataclass
from decimal import Context, Decimal, Inexact
from fractions import Fraction

from greenroom.bot.base.messages import File
from greenroom.bot.tools.maths.tree import Node, check_digits, digits_in

SIGNIFICANT = 12
SHOWN_DIGITS = 1000


@dataclass(frozen=True)
class Worked:
    lines: tuple[str, ...]  # each an expression with its result
    value: str  # the last result alone, in a form that another expression can use
    files: tuple[File, ...] = ()
    caveat: str = ""

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def decimal(value: Fraction, digits: int = SIGNIFICANT) -> tuple[str, bool]:
    """The value to so many significant digits, and whether that is all of it."""
    context = Context(prec=digits)
    rounded = context.normalize(context.divide(Decimal(value.numerator), Decimal(value.denominator)))
    return f"{rounded:f}" if -10 < rounded.adjusted() < digits else f"{rounded:e}", not context.flags[Inexact]


def rational(expression: Node, value: Fraction) -> Worked:
    """An exact result in full, with a decimal form where that is easier to read."""
    check_digits(digits_in(value))
    # Decimal, because str() refuses an int of more than 4,300 digits.
    exact = f"{Decimal(value.numerator):f}" + (f"/{Decimal(value.denominator):f}" if value.denominator > 1 else "")
    rounded, complete = decimal(value)
    near = f"{'=' if complete else '≈'} {rounded}"
    if len(exact) > SHOWN_DIGITS:
        line = f"{expression} {near} (result.txt has all {len(exact.lstrip('-')):,} digits)"
        return Worked((line,), rounded, (File("result.txt", exact.encode()),))
    if value.denominator == 1:
        return Worked((f"{expression} = {exact}" + (f" {near}" if len(exact) > 15 else ""),), exact)
    in_full, ends = decimal(value, 40)
    if ends and ("/" not in str(expression) or "." in str(expression)):
        return Worked((f"{expression} = {in_full}",), in_full)
    forms = f"{expression}" if str(expression) == exact else f"{expression} = {exact}"
    return Worked((f"{forms} = {in_full}" if ends else f"{forms} {near}",), in_full if ends else exact)


def together(results: list[Worked]) -> Worked:
    lines = tuple(line for result in results for line in result.lines)
    return Worked(lines, results[-1].value, tuple(file for result in results for file in result.files)[:4])
