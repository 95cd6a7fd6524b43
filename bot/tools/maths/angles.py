"""Decides whether angles are in degrees or radians, and says so."""

import math
from dataclasses import replace

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.tools.maths.arithmetic import small_value
from greenroom.bot.tools.maths.tree import Node, Problem, group, name
from greenroom.bot.tools.maths.vocabulary import CALCULUS, TRIGONOMETRY

INVERSES = (*(f"a{function}" for function in TRIGONOMETRY), "atan2")
RADIANS = translatable("Angles are in radians. For degrees write sin(30°), or asin(0.5) in degrees.")


def with_angles(problem: Problem) -> Problem:
    for node in (node for statement in problem.statements for node in statement.walk() if node.kind == "sum"):
        terms = [term.parts[0] if term.kind == "minus" else term for term in node.parts]
        in_degrees = any(term.kind == "beside" and term.parts[1] == name("deg") for term in terms)
        if in_degrees and any(small_value(term) for term in terms):
            raise UserError(tr("Is all of {node} in degrees? Give each angle its ° or rad.", node=node))
    calls = [node for statement in problem.statements for node in statement.walk() if node.kind == "call"]
    if not any(node.text in (*TRIGONOMETRY, *INVERSES) for node in calls):
        if problem.form in ("deg", "rad"):
            return replace(problem, statements=tuple(_in(each, problem.form) for each in problem.statements))
        return problem
    statements = tuple(_marked(statement, problem.form) for statement in problem.statements)
    if problem.form == "deg":
        statements = tuple(_in(each, "deg") if _gives_angle(each) else each for each in statements)
    nodes = [node for statement in statements for node in statement.walk() if node.kind == "call"]
    is_open = any(node.text in TRIGONOMETRY and not _has_unit(node) for node in nodes)
    is_open = is_open or (not problem.form and any(node.text in INVERSES for node in nodes))
    is_numeric = any(each.kind == "relation" or not _has_unknown(each) or each.text == "solve" for each in statements)
    is_calculus = any(node.text in CALCULUS for node in nodes)
    return replace(
        problem, statements=statements, note=tr(RADIANS) if is_open and is_numeric and not is_calculus else ""
    )


def _in(statement: Node, unit: str) -> Node:
    if statement.kind == "relation" or statement.text == "solve":
        raise UserError(tr("I solve for angles in radians. For degrees, mark the unknown, as in sin(x°) = 0.5."))
    return Node("convert", (statement, name(unit)))


def _gives_angle(node: Node) -> bool:
    if node.kind == "relation" or node.text == "solve":
        return _has_unknown(node.parts[-1]) or node.parts[0].kind != "name"
    return node.text in INVERSES or (node.text not in TRIGONOMETRY and any(map(_gives_angle, node.parts)))


def _has_unit(node: Node) -> bool:
    return any(part.text in ("deg", "rad", "pi", *INVERSES) for part in node.walk()) or str(node.parts[0]) == "0"


def _has_unknown(node: Node) -> bool:
    return any(part.kind == "name" and part.text not in ("deg", "rad", "pi", "e") for part in node.walk())


def _marked(node: Node, form: str) -> Node:
    """A bare number of up to one turn in radians is read as radians. A larger one may well be degrees."""
    node = replace(node, parts=tuple(_marked(part, form) for part in node.parts))
    if node.kind != "call" or node.text not in TRIGONOMETRY or _has_unit(node):
        return node
    angle, size = node.parts[0], small_value(node.parts[0])
    if size is None and form != "deg":
        return node
    if size and abs(size) > 2 * math.pi and form not in ("deg", "rad"):
        shown = angle if angle.kind == "minus" else group(angle)
        raise UserError(
            tr(
                "Is {angle} in degrees or radians? Write {text}({shown}°) or {text}({shown} rad).",
                angle=angle,
                text=node.text,
                shown=shown,
            )
        )
    return replace(node, parts=(Node("beside", (group(angle), name("deg" if form == "deg" else "rad")), " "),))
