"""Evaluates and solves statements with sympy, and words the results."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy

from greenroom.bot.base.language import tr, tr_count
from greenroom.bot.base.messages import File, UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.tools.maths.results import SHORT_DIGITS, SIGNIFICANT, Worked, rational
from greenroom.bot.tools.maths.symbolic import RELATIONS, Symbolic, fraction, is_matrix
from greenroom.bot.tools.maths.tree import Node

LONGEST_LINE = 1500
SHAPED = ("factor", "expand", "apart", "series", "simplify")  # their results keep the form that was asked for


@dataclass
class Page:
    """The results so far, and the LaTeX of those that are hard to read as text."""

    form: str = ""
    results: list[Worked] = field(default_factory=list)
    formulas: list[str] = field(default_factory=list)

    def say(self, line: str, value: str = "") -> None:
        if len(line) <= LONGEST_LINE:
            return self.results.append(Worked((line,), value or line))
        start = tr("{line} (result.txt has all of it)", line=shorten(line, 300))
        self.results.append(Worked((start,), start, (File("result.txt", line.encode()),)))

    def add(self, label: Node, value: Any, suffix: str = "") -> None:
        if value in (sympy.true, sympy.false):
            return self.say(
                tr("{claim} is true" if value == sympy.true else "{claim} is false", claim=label), str(value).lower()
            )
        if value.has(sympy.zoo, sympy.nan):
            raise UserError(tr("{label} is undefined: it has no value.", label=shorten(str(label), 80)))
        if not is_matrix(value) and value.is_Rational and not suffix:
            return self.results.append(rational(label, fraction(value), self.form))
        text = written(value)
        if label.text == "factor" and value.is_number:
            return self.say(f"{label} = " + re.sub(r"\^1\b", "", text).replace("*", " * "), text)
        near = _approximately(value)
        # Neither a page of digits nor `sin(1/2)` for sin(0.5) tells more than the rounded value.
        is_idle = near and re.search(rf"\d{{{SHORT_DIGITS}}}|\b(?:sin|cos|tan|cot|sec|csc)\(", text)
        exact = "" if value.has(sympy.Float, sympy.CRootOf) or text == str(label) or is_idle else f" = {text}"
        self.say(f"{label}{exact}{suffix}{near}" if exact or near else f"{label} = {text}{suffix}", text + suffix)
        if exact and _hard_to_read(text):
            start = f"{sympy.latex(sympy.Symbol(label.text))} = " if label.kind == "name" else ""
            self.formulas.append(start + sympy.latex(value, ln_notation=True) + suffix)


def written(value: Any) -> str:
    """A value in the notation that the parser reads."""
    text = str(value.tolist() if value.cols > 1 and value.rows > 1 else list(value)) if is_matrix(value) else str(value)
    names = {"E": "e", "I": "i", "log": "ln", "Abs": "abs", "oo": "∞"}
    return re.sub(r"\b(E|I|log|Abs|oo)\b", lambda found: names[found[0]], text.replace("**", "^"))


def _hard_to_read(text: str) -> bool:
    return text.startswith("[[") or len(re.findall(r"[/^]|sqrt", text)) > 2 or ("sqrt" in text and "/" in text)


def _approximately(value: Any) -> str:
    if is_matrix(value) or not value.is_number or value.has(sympy.oo, -sympy.oo):
        return ""
    if all(part.is_Integer for part in value.as_real_imag()):
        return ""
    return " ≈ " + re.sub(r"(\.\d*?[1-9])0+\b|\.0+\b", r"\1", written(value.evalf(SIGNIFICANT)))


def work_out(statements: Sequence[Node], form: str = "") -> Page:
    """Definitions are applied, equations are solved together, and the other statements get their values."""
    page, solving = Page(form), statements[0].text == "solve" and statements[0].kind == "call"
    wanted: list[Node] = []
    if solving:
        statements, wanted = _equations_and_unknowns([*statements[0].parts, *statements[1:]])
    rules = Symbolic([name.text for name in wanted] + _counters(statements))
    relations = [statement for statement in statements if statement.kind == "relation"]
    unsolved = [relation for relation in relations if solving or not _define(relation, rules, page)]
    # Put in afterwards, so that `diff(x^2) at x = 3` differentiates first.
    given = {sympy.Symbol(name): value for name, value in rules.known.items() if name in _defined(relations)}
    solutions = _solve(unsolved, [rules.name(name.text) for name in wanted], rules, page) if unsolved else [{}]
    for statement in statements:
        if statement.kind != "relation":
            for solution in solutions:
                _evaluate(statement, rules, given | solution, page)
    return page


def _equations_and_unknowns(parts: Sequence[Node]) -> tuple[list[Node], list[Node]]:
    flat = [item for part in parts for item in (part.parts if part.kind in ("list", "group") else [part])]
    unknowns = [item for item in flat[1:] if item.kind == "name"]
    rest = [item for item in flat if not any(item is unknown for unknown in unknowns)]
    if len(rest) == 1 and not any(node.kind in ("name", "relation") for node in rest[0].walk()):
        return rest, []
    zero = Node("number", text="0")
    return [item if item.kind == "relation" else Node("relation", (item, zero), " = ") for item in rest], unknowns


def _counters(statements: Sequence[Node]) -> list[str]:
    """`i` counts the terms of a sum, and is the imaginary unit elsewhere."""
    sums = [node for statement in statements for node in statement.walk() if node.text in ("sum", "product")]
    return ["i"] if any(node.text == "i" for total in sums for part in total.parts[1:] for node in part.walk()) else []


def _defined(relations: Sequence[Node]) -> set[str]:
    return {relation.parts[0].text for relation in relations if relation.parts[0].kind == "name"}


def _define(relation: Node, rules: Symbolic, page: Page) -> bool:
    name, expression = relation.parts
    if relation.text != " = " or name.kind != "name" or name.text in rules.known:
        return False
    value = rules.value(expression)
    if value.free_symbols:
        return False
    rules.known[name.text] = value
    if written(value) == str(expression) or expression.kind == "number":
        page.say(str(relation), str(expression))
    else:
        page.add(relation, value)
    return True


def _evaluate(statement: Node, rules: Symbolic, values: dict[Any, Any], page: Page) -> None:
    if any(node.text in ("diff", "integrate") for node in statement.walk()):
        rules = Symbolic()
    value = rules.value(statement).subs(values)
    if statement.text not in SHAPED and value not in (sympy.true, sympy.false):
        forms = [value] if value.is_Rational or sympy.count_ops(value) > 40 else [value, sympy.simplify(value)]
        if not is_matrix(value) and value.is_number and value.has(sympy.I):
            forms.insert(0, sympy.expand(forms[-1]))
        value = min(forms, key=lambda form: len(str(form)))
    open_ended = statement.text == "integrate" and len(statement.parts) < 3 and statement.parts[-1].kind != "list"
    page.add(statement, value, " + C" if open_ended else "")


def _solve(relations: Sequence[Node], unknowns: list[Any], rules: Symbolic, page: Page) -> list[dict[Any, Any]]:
    sides = [[rules.value(side) for side in relation.parts] for relation in relations]
    signs = [relation.text.strip() for relation in relations]
    differences = [left - right for left, right in sides]
    if any(difference.has(sympy.zoo, sympy.nan) for difference in differences):
        raise UserError(tr("One side of that is undefined: it has no value."))
    symbols = sorted({symbol for pair in sides for side in pair for symbol in side.free_symbols}, key=_usual_unknown)
    if not symbols:
        for relation, sign, difference in zip(relations, signs, differences, strict=True):
            gap = difference.norm() if is_matrix(difference) else difference
            page.add(relation, RELATIONS[sign](sympy.simplify(gap), 0))
        return [{}]
    for relation in relations:
        page.say(str(relation))
    if set(signs) != {"="}:
        _inequalities([RELATIONS[sign](gap, 0) for sign, gap in zip(signs, differences, strict=True)], symbols, page)
        return []
    equations = [item for gap in differences for item in (gap if is_matrix(gap) else [gap])]
    unknowns = unknowns or symbols[: len(equations)]
    if len(equations) == len(symbols) == 1:
        return _one_unknown(equations[0], symbols[0], page)
    solutions: list[dict[Any, Any]] = sympy.solve(equations, unknowns, dict=True)
    if not solutions and len(unknowns) < len(symbols):
        solutions = sympy.solve(equations, symbols, dict=True)
    _report(solutions, page, all(sympy.simplify(equation) == 0 for equation in equations))
    return solutions


def _usual_unknown(symbol: Any) -> tuple[bool, str]:
    return symbol.name not in ("x", "y", "z"), symbol.name


def _one_unknown(equation: Any, unknown: Any, page: Page) -> list[dict[Any, Any]]:
    if equation.is_rational_function(unknown):
        solutions: list[dict[Any, Any]] = sympy.solve(equation, unknown, dict=True)
        _report(solutions, page, sympy.simplify(equation) == 0)
        return solutions
    real = sympy.Symbol(unknown.name, real=True)
    equation = equation.subs(unknown, real)
    try:
        roots = sympy.solve(equation, real)
    except NotImplementedError:
        roots = _numeric_roots(equation, real)
        page.say(tr("I found no exact solution. A numeric search from -20 to 20 gave these, and may have missed some:"))
    solutions = [{unknown: root} for root in roots]
    _report(solutions, page, sympy.simplify(equation) == 0, real=True)
    if roots and (period := sympy.periodicity(equation, real)):
        page.say(tr("Each solution repeats every {period}.", period=written(period)), page.results[-1].value)
    return solutions


def _numeric_roots(equation: Any, unknown: Any) -> list[Any]:
    roots = {}
    for start in range(-20, 21, 2):
        try:
            root = sympy.nsolve(equation, unknown, start + 0.5, maxsteps=30)
        except (ValueError, ZeroDivisionError, TypeError):
            continue
        # A curve that only nears zero also passes for a root, so the sign must change there.
        beside = equation.subs(unknown, root - 1e-6) * equation.subs(unknown, root + 1e-6)
        if root.is_real and beside.evalf().is_negative:
            roots[round(float(root), 8)] = root
    if not roots:
        raise UserError(tr("I could not solve that equation, exactly or by a numeric search from -20 to 20."))
    return [roots[place] for place in sorted(roots)]


def _report(solutions: Sequence[dict[Any, Any]], page: Page, always: bool, real: bool = False) -> None:
    if not solutions:
        none = tr("There is no real solution." if real else "There is no solution.")
        page.say(tr("That holds for every value at which it is defined.") if always else none)
    for place, solution in enumerate(solutions[:20]):
        if place:
            page.say("or")
        for unknown in sorted(solution, key=_usual_unknown):
            page.add(Node("name", text=unknown.name), solution[unknown])
    if len(solutions) > 20:
        page.say(tr_count("There is {count} more solution.", "There are {count} more solutions.", len(solutions) - 20))


def _inequalities(relations: Sequence[Any], symbols: Sequence[Any], page: Page) -> None:
    if len(symbols) > 1:
        raise UserError(tr("I solve inequalities in one unknown only."))
    unknown = symbols[0]
    found = sympy.Intersection(*(sympy.solveset(relation, unknown, sympy.S.Reals) for relation in relations))
    pieces = found.args if found.is_Union else [found]
    if found.is_empty:
        return page.say(tr("There is no solution."))
    if not all(piece.is_Interval or piece.is_FiniteSet for piece in pieces):
        raise UserError(tr("I could not solve that inequality."))
    page.say(" or ".join(_stretch(piece, unknown.name) for piece in pieces))
    for relation in relations:
        if relation not in (sympy.true, sympy.false) and (period := sympy.periodicity(relation.lhs, unknown)):
            page.say(tr("This repeats every {period}.", period=written(period)))


def _stretch(piece: Any, name: str) -> str:
    if piece.is_FiniteSet:
        return " or ".join(f"{name} = {written(point)}" for point in piece)
    low, high = written(piece.start), written(piece.end)
    if piece.end == sympy.oo:
        return (
            f"{name} {'>' if piece.left_open else '>='} {low}"
            if piece.start.is_finite
            else tr("any real {name}", name=name)
        )
    below = f"{name} {'<' if piece.right_open else '<='} {high}"
    return f"{low} {'<' if piece.left_open else '<='} {below}" if piece.start.is_finite else below
