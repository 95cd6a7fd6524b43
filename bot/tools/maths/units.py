"""Quantities with units, by pint. It is only ever given single names, never text to parse."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import pint

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.tools.maths.results import SIGNIFICANT, Worked, decimal, together
from greenroom.bot.tools.maths.tree import Node, NotMaths, Rules, check_digits, power_digits

# What people mean, where pint would read something else (a millibarn for `mb`) or nothing.
MEANT = {"kb": "kB", "mb": "MB", "gb": "GB", "tb": "TB", "KB": "kB", "mbps": "Mbps", "kwh": "kWh", "kw": "kW"}
MEANT |= {"nm": "nanometer", "ML": "ml", "KM": "km", "Km": "km", "CM": "cm", "KG": "kg", "st": "stone", "k": "K"}
SPEEDS = {"mph": ("mi", "h"), "kph": ("km", "h"), "kmh": ("km", "h")}
# Words of ordinary prose that happen to be units.
PROSE = ("a", "at", "as", "am", "are", "us", "has", "was", "pm", "e", "i")


@cache
def registry() -> Any:
    return pint.UnitRegistry(non_int_type=Fraction, autoconvert_offset_to_baseunit=True)


class _Quantities(Rules):
    def __init__(self) -> None:
        self.exact = True
        self.steps: dict[str, Any] = {}

    def name(self, name: str) -> Any:
        if name in self.steps:
            return self.steps[name]
        if name == "pi":
            self.exact = False
            return Fraction(math.pi)
        if name.lower() in SPEEDS:
            distance, time = SPEEDS[name.lower()]
            return self.name(distance) / self.name(time)
        for spelling in () if name in PROSE else (MEANT.get(name, name), name.lower()):
            if registry().parse_unit_name(spelling):
                return registry().Quantity(Fraction(1), registry().get_name(spelling))
        raise NotMaths(f"I know no unit or function called “{shorten(name, 20)}”.")

    def power(self, base: Any, exponent: Any) -> Any:
        if not isinstance(exponent, Fraction):
            raise UserError("An exponent can't have a unit.")
        check_digits(power_digits(Fraction(getattr(base, "magnitude", base)), exponent))
        if exponent.denominator == 1:
            return base**exponent.numerator
        self.exact = False
        root = registry().Quantity(base) ** exponent
        return registry().Quantity(Fraction(root.magnitude), root.units)

    def call(self, name: str, arguments: Sequence[Any]) -> Any:
        if name == "convert":
            if getattr(arguments[1], "magnitude", None) != 1:
                raise NotMaths("Name a unit to convert to, as in: 5 km in miles.")
            return registry().Quantity(arguments[0]).to(arguments[1].units)
        if name == "sqrt":
            return self.power(arguments[0], Fraction(1, 2))
        if name == "abs":
            return abs(arguments[0])
        raise NotMaths(f"{'An equation' if name == 'relation' else name} does not work with units.")


def work_out(statements: Sequence[Node]) -> Worked:
    rules = _Quantities()
    return together([_work_out(statement, rules) for statement in statements])


def _work_out(statement: Node, rules: _Quantities) -> Worked:
    is_step = statement.text == " = " and statement.parts[0].kind == "name"
    try:
        found = rules.value(statement.parts[1] if is_step else statement)
        if is_step:
            rules.steps[statement.parts[0].text] = found
        quantity = registry().Quantity(found)
        if statement.kind != "convert":
            quantity = quantity.to_reduced_units()
    except pint.DimensionalityError as error:
        one, other = (_written(units) or "a plain number" for units in (error.units1, error.units2))
        raise UserError(f"Those units do not fit together: {one} and {other} measure different things.") from None
    except pint.OffsetUnitCalculusError:
        raise UserError("Temperatures can be converted, but for sums write them in kelvin (K).") from None
    number, complete = decimal(Fraction(quantity.magnitude), 2 * SIGNIFICANT)
    if not (complete and rules.exact):
        number = decimal(Fraction(quantity.magnitude))[0]
    value = f"{number} {_written(quantity.units)}".strip()
    return Worked((f"{statement} {'=' if complete and rules.exact else '≈'} {value}",), value)


def _written(units: Any) -> str:
    if isinstance(units, str):
        return "" if units == "dimensionless" else units
    container: Any = pint.util.to_units_container(units)
    powers = {registry().get_symbol(name): power for name, power in container.items()}
    parts = {name: name if abs(power) == 1 else f"{name}^{float(abs(power)):g}" for name, power in powers.items()}
    above = "*".join(parts[name] for name in powers if powers[name] > 0)
    below = "".join(f"/{parts[name]}" for name in powers if powers[name] < 0)
    return above + below
