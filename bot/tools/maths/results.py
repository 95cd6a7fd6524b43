"""What a calculation gives, and how exact numbers are written."""

from dataclasses import dataclass
from decimal import Context, Decimal, Inexact
from fractions import Fraction

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import File, UserError
from greenroom.bot.tools.maths.tree import Node, bare, check_digits, digits_in

SIGNIFICANT = 12
SHORT_DIGITS = 20
REUSED_DIGITS = 100
SHOWN_DIGITS = 1000
BASES = {"binary": "b", "octal": "o", "hex": "x"}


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


def rational(expression: Node, value: Fraction, form: str = "") -> Worked:
    """A result as a person would write it: exact where that is short, and rounded where it is not."""
    check_digits(digits_in(value))
    if form in BASES and value.denominator == 1 and digits_in(value) < 100:
        return Worked((f"{expression} = {value.numerator:#{BASES[form]}}",), str(value))
    if form in BASES:
        raise UserError(tr("I write only whole numbers of up to 100 digits in {form}.", form=form))
    rounded, complete = decimal(value * 100 if form == "%" else value)
    near = f"{'=' if complete else '≈'} {rounded}"
    if form == "%":
        return Worked((f"{expression} {near}%",), f"{rounded}%")
    if value.denominator == 1:
        exact = f"{Decimal(value.numerator):f}"  # str() refuses an int of more than 4,300 digits
        if len(exact) > SHOWN_DIGITS:
            line = tr(
                "{expression} {near} (result.txt has all {number:,} digits)",
                expression=expression,
                near=near,
                number=len(exact.lstrip("-")),
            )
            return Worked((line,), rounded, (File("result.txt", exact.encode()),))
        if complete and len(exact) > SHORT_DIGITS:
            return Worked((f"{expression} {near}",), rounded)
        return Worked((f"{expression} = {exact}" + (f" {near}" if len(exact) > 15 else ""),), exact)
    in_full, ends = decimal(value, SHORT_DIGITS)
    is_short = digits_in(value) < SHORT_DIGITS and len(str(value)) <= SHORT_DIGITS + 1
    if form == "fraction" and digits_in(value) < REUSED_DIGITS:
        return Worked((f"{expression} = {value}",), str(value))
    in_fractions = "/" in str(expression) and "." not in str(expression) and expression.text != "round"
    if ends and not (is_short and in_fractions):
        return Worked((f"{expression} = {in_full}",), in_full)
    if not is_short:
        return Worked((f"{expression} {near}",), str(value) if digits_in(value) < REUSED_DIGITS else rounded)
    # Who types decimals wants no fraction back.
    is_idle = str(bare(expression)) == str(value) or "." in str(expression)
    forms = f"{expression}" if is_idle else f"{expression} = {value}"
    return Worked((f"{forms} = {in_full}" if ends else f"{forms} {near}",), in_full if ends else str(value))


def together(results: list[Worked]) -> Worked:
    lines = tuple(line for result in results for line in result.lines)
    files = tuple(file for result in results for file in result.files)[:4]
    return Worked(lines, results[-1].value, files, " ".join(dict.fromkeys(result.caveat for result in results)).strip())
