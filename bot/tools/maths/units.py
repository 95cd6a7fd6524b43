"""Quantities with units, by pint. It is only ever given single names, never text to parse."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any

import pint

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.tools.maths.arithmetic import small_value
from greenroom.bot.tools.maths.results import Worked, decimal, together
from greenroom.bot.tools.maths.tree import Node, NotMaths, Rules, bare, check_digits, power_digits

EXACT_DIGITS = 15
# What people mean, where pint would read something else (a millibarn for `mb`, a grain for `gr`) or nothing.
MEANT = {"kb": "kB", "mb": "MB", "gb": "GB", "tb": "TB", "KB": "kB", "mbps": "Mbps", "kwh": "kWh", "kw": "kW"}
MEANT |= {"nm": "nanometer", "ML": "ml", "KM": "km", "Km": "km", "CM": "cm", "KG": "kg", "st": "stone", "k": "K"}
MEANT |= {"Kb": "kilobit", "Mb": "megabit", "Gb": "gigabit", "Tb": "terabit", "gbps": "Gbps", "Ml": "ml", "MM": "mm"}
MEANT |= {"MG": "mg", "gr": "g", "gm": "g", "gms": "g", "hz": "Hz", "khz": "kHz", "mhz": "MHz", "ghz": "GHz"}
MEANT |= {"kj": "kJ", "KJ": "kJ", "KW": "kW", "Kw": "kW", "kpa": "kPa", "mah": "mAh", "w": "W", "v": "V", "mo": "month"}
MEANT |= {
    "Cal": "kcal",
    "Cals": "kcal",
    "Calorie": "kcal",
    "Calories": "kcal",
    "kcals": "kcal",
    "tbs": "tbsp",
    "amps": "A",
}
MEANT |= {
    "FT": "ft",
    "PT": "pint",
    "M": "m",
    "G": "g",
    "wk": "week",
    "cbm": "stere",
    "secs": "s",
    "mins": "min",
    "amps": "A",
}
MEANT |= {f"{unit}s": unit for unit in ("km", "kg", "cm", "mm", "ml", "mg")}
COMPOUNDS = {"mph": ("mi", "h"), "kph": ("km", "h"), "kmh": ("km", "h"), "kmph": ("km", "h"), "mpg": ("mi", "gal")}
# Words of ordinary prose that happen to be units.
PROSE = ("a", "at", "as", "am", "are", "us", "has", "was", "pm", "e", "i", "mil", "mils", "pinch")
SCALES = {"c": "degC", "f": "degF", "k": "kelvin", "degc": "degC", "degf": "degF", "kelvin": "kelvin"}
SPELT = {"year": "yr", "day": "days", "cup": "cup", "week": "weeks", "month": "months"}
DEGREES = ("degree_Celsius", "degree_Fahrenheit")
# What is assumed of a unit that has several sizes.
ASSUMED = {
    **dict.fromkeys(
        ("gallon", "quart", "pint", "cup", "fluid_ounce"), translatable("Cups, pints and gallons are US ones.")
    ),
    "ton": translatable("A ton is the US one of 2,000 lb. Write tonne for 1,000 kg."),
    "calorie": translatable("That is the small calorie. For food, write kcal or Calories."),
    **dict.fromkeys(("year", "month"), translatable("A year is 365.25 days, and a month a twelfth of that.")),
}


@cache
def registry() -> Any:
    return pint.UnitRegistry(non_int_type=Fraction)


class _Quantities(Rules):
    """Degrees of temperature are differences here, as in J/(g °C). `converted` knows where their scales begin."""

    def __init__(self, statements: Sequence[Node]) -> None:
        self.exact = True
        self.steps: dict[str, Node] = {}
        self.assumed: list[str] = []
        self.names = {node.text.lower() for each in statements for node in each.walk() if node.kind == "name"}
        self.is_thermal = len(self.names & set(SCALES)) > 1 and all(
            name in SCALES or name == "deg"
            for name in self.names - {str(each.parts[0]) for each in statements if each.parts}
        )

    def name(self, name: str) -> Any:
        if name in self.steps:
            return self.value(self.steps[name])
        if name == "pi":
            self.exact = False
            return Fraction(math.pi)
        if name.lower() in COMPOUNDS:
            above, below = COMPOUNDS[name.lower()]
            return self.name(above) / self.name(below)
        if name == "Nm":
            return self.name("N") * self.name("m")
        unit = self.unit(name)
        if unit in ASSUMED:
            self.assumed.append(tr(ASSUMED[unit]))
        return registry().Quantity(Fraction(1), f"delta_{unit}" if unit in DEGREES else unit)

    def unit(self, name: str) -> str:
        if self.is_thermal:
            name = SCALES.get(name.lower(), name)
        if name in ("oz", "ounce", "ounces") and self.names & {"ml", "l", "cup", "cups", "liters", "litres", "tbsp"}:
            name = "floz"
        if name == "nm" and self.names & {"km", "mi", "miles"}:
            raise UserError(tr("Is nm nanometres or nautical miles? Write nanometers or nmi."))
        # Lower case is tried only for a word: the case of a symbol is its meaning.
        spellings = (MEANT.get(name, name), *([MEANT.get(name.lower(), name.lower())] if name[1:] else []))
        for spelling in () if name in PROSE else spellings:
            readings = registry().parse_unit_name(spelling)
            is_accident = (
                readings and readings[0][0] and len(spelling) in (4, 5) and spelling.islower() and spelling[-1] == "s"
            )
            if readings and (not is_accident or spelling.endswith("bps")):  # `pins` are no pico-inches
                return str(registry().get_name(spelling))
        raise NotMaths(tr("I know no unit or function called “{name}”.", name=shorten(name, 20)))

    def power(self, base: Any, exponent: Any) -> Any:
        if not isinstance(exponent, Fraction):
            raise UserError(tr("An exponent can't have a unit."))
        check_digits(power_digits(Fraction(getattr(base, "magnitude", base)), exponent))
        if exponent.denominator == 1:
            return base**exponent.numerator
        self.exact = False
        root = registry().Quantity(base) ** exponent
        return registry().Quantity(Fraction(root.magnitude), root.units)

    def value(self, node: Node) -> Any:
        if node.kind == "convert":
            return self.converted(*node.parts)
        if node.kind == "sum" and len({self.scale(term) for term in node.parts} - {""}) > 1:
            raise UserError(tr("Write the temperatures of a sum on one scale."))
        if (
            node.kind == "times"
            and any(self.scale(part) in DEGREES for part in node.parts)
            and self.names & {"k", "kelvin"}
        ):
            raise UserError(tr("Is that a temperature or a change in one? Write it in kelvin, as the rest is."))
        return super().value(node)

    def scale(self, node: Node) -> str:
        """The scale, if this is one temperature as a thermometer shows it."""
        if node.kind == "name" and node.text in self.steps:
            return self.scale(self.steps[node.text])
        if node.kind in ("group", "minus"):
            return self.scale(node.parts[0])
        if node.kind == "beside" and small_value(node.parts[0]) is not None:
            return self.scale(node.parts[1])
        if node.kind != "name" or node.text.lower() in (*COMPOUNDS, "pi") or node.text == "Nm":
            return ""
        unit = self.unit(node.text)
        return unit if unit.startswith("degree_") or unit == "kelvin" else ""

    def converted(self, source: Node, target: Node) -> Any:
        amount, unit = registry().Quantity(self.value(source)), self.value(target)
        if getattr(unit, "magnitude", None) != 1:
            raise NotMaths(tr("Name a unit to convert to, as in: 5 km in miles."))
        if (scale := self.scale(target)) and amount.check("[temperature]"):
            if self.scale(source):
                return registry().Quantity(amount.magnitude, self.scale(source)).to(scale)
            terms = bare(source).parts
            if not (bare(source).kind == "sum" and [term.kind == "minus" for term in terms[1:]] == [True]):
                raise UserError(tr("Is that a temperature or a change in one? Work it out first, and then convert it."))
            self.assumed.append(tr("That is a difference between two temperatures."))
        # pint takes a hertz for one radian a second, and people for one turn.
        turn, turns = registry().Quantity(Fraction(1), "turn"), _angles(amount) - _angles(unit)
        is_rate = set(unit.dimensionality) == {"[time]"}
        if is_rate and re.search("hertz|revolutions_per", f"{amount.units} {unit.units}"):
            amount = amount / turn**turns if turns else amount
        return amount.to(unit.units)

    def call(self, name: str, arguments: Sequence[Any]) -> Any:
        if name == "sqrt":
            return self.power(arguments[0], Fraction(1, 2))
        if name == "abs":
            return abs(arguments[0])
        if name in ("sum", "mean"):
            return sum(arguments[1:], arguments[0]) / (len(arguments) if name == "mean" else 1)
        raise NotMaths(
            tr("An equation does not work with units.")
            if name == "relation"
            else tr("{name} does not work with units.", name=name)
        )


def work_out(statements: Sequence[Node], form: str = "") -> Worked:
    rules = _Quantities(statements)
    try:
        worked = together([_work_out(statement, rules, form) for statement in statements])
    except pint.DimensionalityError as error:
        one, other = (_written(units) or tr("a plain number") for units in (error.units1, error.units2))
        raise UserError(
            tr("Those units do not fit together: {one} and {other} measure different things.", one=one, other=other)
        ) from None
    return replace(worked, caveat=" ".join(dict.fromkeys(rules.assumed)))


def _work_out(statement: Node, rules: _Quantities, form: str) -> Worked:
    is_step = statement.text == " = " and statement.parts[0].kind == "name"
    whole, expression = "", statement.parts[1] if is_step else statement
    if statement.kind == "convert" and statement.parts[1].kind == "pair":
        larger, smaller = statement.parts[1].parts
        total = rules.converted(statement.parts[0], larger)
        count = int(total.magnitude)
        quantity = (total - count * rules.value(larger)).to(rules.value(smaller).units)
        whole, quantity = (f"{count} {_written(total.units)} ", abs(quantity)) if count else ("", quantity)
    else:
        quantity = registry().Quantity(rules.value(expression))
        quantity = quantity if statement.kind == "convert" else _reduced(quantity)
    if is_step:
        rules.steps[statement.parts[0].text] = _filled(expression, rules.steps)
    if form == "%":
        quantity = quantity.to("percent")
    number, complete = decimal(Fraction(quantity.magnitude), EXACT_DIGITS)
    if not (complete and rules.exact):
        number = decimal(Fraction(quantity.magnitude))[0]
    value = f"{whole}{number} {_written(quantity.units)}".strip()
    return Worked((f"{statement} {'=' if complete and rules.exact else '≈'} {value}",), value)


def _filled(node: Node, steps: dict[str, Node]) -> Node:
    """The node with earlier steps put in, so that a step may reuse its own name."""
    if node.kind == "name":
        return steps.get(node.text, node)
    return replace(node, parts=tuple(_filled(part, steps) for part in node.parts))


def _angles(quantity: Any) -> int:
    return int(dict(quantity.to_root_units().unit_items()).get("radian", 0))


def _reduced(quantity: Any) -> Any:
    """Like units cancel. pint would also cancel a lone degree or byte, which it counts as a plain number."""
    if len(quantity.unit_items()) < 2:
        return quantity
    if "revolutions_per" in str(quantity.units) and quantity.to_root_units().units == registry().radian:
        return quantity.to("turn")
    for plain in ("", "second"):
        if quantity.to_root_units().units == registry().Unit(plain) and any(
            registry().Unit(unit).dimensionless for unit, _ in quantity.unit_items()
        ):
            return quantity.to(plain)
    return quantity.to_reduced_units()


def _written(units: Any) -> str:
    if isinstance(units, str):
        return "" if units == "dimensionless" else units
    container: Any = pint.util.to_units_container(units)
    powers = {
        SPELT.get(name) or registry().get_symbol(name).removeprefix("Δ"): power for name, power in container.items()
    }
    parts = {name: name if abs(power) == 1 else f"{name}^{float(abs(power)):g}" for name, power in powers.items()}
    above = "*".join(parts[name] for name in powers if powers[name] > 0)
    below = "".join(f"/{parts[name]}" for name in powers if powers[name] < 0)
    return above + below
