"""Pictures: plots, and formulas set in type."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy
import sympy

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.tools.maths.chart import line_chart
from greenroom.bot.tools.maths.symbolic import Symbolic, is_matrix, over
from greenroom.bot.tools.maths.tree import Node

POINTS = 801
MAX_CURVES = 6
NUMPY_NAMES = {"Abs": "abs", "ceiling": "ceil", "Mod": "mod", "Pow": "power", "Add": "add", "Mul": "multiply"}
NUMPY_NAMES |= {"Max": "maximum", "Min": "minimum"}
NUMPY_NAMES |= {name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "log", "floor", "sign")}
NUMPY_NAMES |= {f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}


@dataclass(frozen=True)
class Plot:
    variable: str
    xs: Any
    curves: dict[str, Any]

    @property
    def caption(self) -> str:
        return tr(
            "Plot of {names} for {variable} from {low} to {high}",
            names=", ".join(self.curves),
            variable=self.variable,
            low=f"{self.xs[0]:.6g}",
            high=f"{self.xs[-1]:.6g}",
        )


def sample(call: Node) -> Plot:
    """Work out the points of `plot(curves..., [variable, from, to])`."""
    rules, parts = Symbolic(), list(call.parts)
    if len(parts) > 3 and parts[-3].kind == "name":
        parts[-3:] = [Node("list", tuple(parts[-3:]))]
    elif len(parts) > 2 and not any(rules.value(part).free_symbols for part in parts[-2:]):
        parts[-2:] = [Node("list", tuple(parts[-2:]))]
    span = [rules.value(parts.pop())] if len(parts) > 1 and parts[-1].kind == "list" else []
    curves = {str(part): rules.value(part) for part in parts}
    if len(curves) > MAX_CURVES or any(map(is_matrix, curves.values())):
        raise UserError(
            tr("I plot up to {most} expressions, as in: plot sin(x), cos(x) from -pi to pi.", most=MAX_CURVES)
        )
    everything = sympy.Tuple(*curves.values())
    variable, bounds = over(everything, span)
    if everything.free_symbols - {variable}:
        raise UserError(tr("I can plot expressions in one variable only."))
    low, high = map(float, bounds or (-10, 10))
    if not (low < high and numpy.isfinite(high - low)):
        raise UserError(tr("A plot runs from a smaller number to a larger one, and both must be finite."))
    xs = numpy.linspace(low, high, POINTS)
    with numpy.errstate(all="ignore"):
        points = {label: _values(curve, variable, xs) * numpy.ones(POINTS) for label, curve in curves.items()}
    for label, ys in points.items():
        if not numpy.isfinite(ys).any():
            raise UserError(
                tr(
                    "{label} has no real values between {low} and {high}.",
                    label=shorten(label, 60),
                    low=f"{low:g}",
                    high=f"{high:g}",
                )
            )
    return Plot(variable.name, xs, points)


def _values(expression: Any, variable: Any, xs: Any) -> Any:
    # sympy's lambdify would do this by writing Python and executing it.
    if expression == variable:
        return xs
    if expression.is_number:
        return _real(expression)
    if name := NUMPY_NAMES.get(type(expression).__name__):
        function, (result, *rest) = getattr(numpy, name), [_values(part, variable, xs) for part in expression.args]
        if name == "power" and expression.exp.is_Rational and expression.exp.q % 2:
            return numpy.sign(result) ** (expression.exp.p % 2) * numpy.abs(result) ** rest[0]
        for value in rest:
            result = function(result, value)
        return result if rest else function(result)
    return numpy.array([_real(expression.xreplace({variable: sympy.Float(x)})) for x in xs])


def _real(number: Any) -> float:
    try:
        return float(number)
    except (TypeError, ValueError):
        return numpy.nan


def draw(plot: Plot) -> bytes:
    finite = numpy.concatenate([ys[numpy.abs(ys) < 1e300] for ys in plot.curves.values()] + [numpy.zeros(1)])
    low, high = numpy.percentile(finite, [4, 96])
    spread = high - low
    # Near a pole, a few huge values would flatten the rest and join the two branches with a line.
    has_poles = 0 < 6 * spread < numpy.ptp(finite)
    curves = []
    for label, ys in plot.curves.items():
        shown = numpy.where(numpy.abs(ys) < 1e300, ys, numpy.nan)
        if has_poles:
            shown[1:][(numpy.abs(numpy.diff(shown)) > spread) & (numpy.sign(shown[1:]) * shown[:-1] < 0)] = numpy.nan
        curves.append((shorten(label, 50), shown))
    cropped = has_poles and not _has_peak(plot, spread)
    view = (float(low - spread / 2), float(high + spread / 2)) if cropped else None
    return line_chart(plot.variable, plot.xs, curves, view)


def _has_peak(plot: Plot, spread: float) -> bool:
    """Whether the extreme values lie on smooth curves, like the top of a narrow bell, and so must stay in view."""
    for ys in plot.curves.values():
        known = numpy.nan_to_num(ys, nan=0, posinf=0, neginf=0)
        if numpy.abs(numpy.diff(known)).max() > max(spread, numpy.ptp(known) / 3):
            return False
    return True


def typeset(formulas: Sequence[str]) -> bytes:
    import resvg_py
    import ziamath

    rows = r" \\ ".join(formulas)
    svg = ziamath.Latex(rf"\begin{{array}}{{l}} {rows} \end{{array}}" if formulas[1:] else rows, margin=14).svg()
    return bytes(resvg_py.svg_to_bytes(svg_string=svg, background="white", zoom=2, skip_system_fonts=True))
