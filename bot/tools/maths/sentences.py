"""The grammar of the sentences around expressions, such as `integrate … from … to …` and `… in miles`."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from greenroom.bot.base.language import tr
from greenroom.bot.tools.maths.expressions import Expressions, by_percent
from greenroom.bot.tools.maths.tree import Node, NotMaths, bare, call, group, name, number

Said = dict[str, Any]
HUNDRED = number(100)
# Pairs in which people give one amount, as in 5 ft 11 in.
PAIRS = {"feet inches", "ft in", "stone pounds", "st lb", "pounds ounces", "lb oz", "hours minutes", "h min"}
PAIRS |= {"minutes seconds", "min s", "years months", "weeks days", "days hours"}


def _calculus(function: str) -> Callable[[Said], Node]:
    def build(said: Said) -> Node:
        body = (
            said["values"] if "values" in said else said["a"].parts if said["a"].kind == "list" else [bare(said["a"])]
        )
        if function == "plot":
            body = [part.parts[1] if part.kind == "relation" and part.parts[0].text == "y" else part for part in body]
            if "high" in said and body[1:] and body[-1].kind == "name" and "by" not in said:
                said, body = said | {"by": body[-1]}, body[:-1]
        rest = [said[slot] for slot in ("by", "dx", "slope", "low", "high") if slot in said]
        if "by" in said and "dx" in said:
            rest.remove(said["by"])
        if "high" in said:
            rest = [Node("list", tuple(rest))]
        if "nth" in said:
            rest.append(said["nth"])
        return call(function, *body, *rest, *said.get("unknowns", ()))

    return build


def _binary(kind: str, first: str = "a", second: str = "b") -> Callable[[Said], Node]:
    return lambda said: Node(kind, (group(said[first]), group(said[second])))


def _changed(sign: int, amount: str = "a", change: str = "b") -> Callable[[Said], Node]:
    def build(said: Said) -> Node:
        signed = Node("minus", (group(said[change]),)) if sign < 0 else said[change]
        if said[change].kind == "percent" and said[amount].kind != "percent":
            return by_percent(said[amount], signed if sign > 0 else Node("minus", (said[change],)))
        return Node("sum", (said[amount], signed))

    return build


def _percentage(part: Node, whole: Node) -> Node:
    return Node("over", (Node("times", (HUNDRED, group(part))), group(whole)))


def _rounded(said: Said) -> Node:
    return call("round", bare(said["a"]), said["b"])


def _span(said: Said) -> Node:
    span = Node("until", (said["a"], said["b"]))
    if not any(node.kind in ("date", "clock") for node in span.walk()):
        raise NotMaths(tr("I see no dates or times in that."))
    return Node("convert", (span, said["unit"])) if "unit" in said else span


def _until(said: Said) -> Node:
    return _span({"a": Node("date", text="today"), "b": Node("date", text="today")} | said)


def _converted(said: Said) -> Node:
    return Node("convert", (said.get("a") or Node("beside", (number(1), said["one"]), " "), said["unit"]))


RANGE = "from|between [ {by} = ] {low} to|and {high}"
# Words are matched as tokens, `[ ]` is optional, and `{ }` is read by `slot`: a whole sum, or with `*` a product,
# with `%` a percentage, with `.` one number or bracket, and with `~` a bound.
SENTENCES: list[tuple[str, Callable[[Said], Node]]] = [
    ("[ {nth} ] diff {open} {a} [ [ , ] wrt {by} ]", _calculus("diff")),
    ("{slope} [ of ] {a}", _calculus("diff")),
    ("integrate _ {low.} ^ {high.} {a} [ {dx} ]", _calculus("integrate")),
    ("integrate [ of ] from|between [ {by} = ] {low} to|and {high~} [ of ] {a} [ {dx} ]", _calculus("integrate")),
    (f"integrate {{open}} {{a}} [ {{dx}} ] [ wrt {{dx.}} ] [ [ , ] [ for {{by}} ] {RANGE} ]", _calculus("integrate")),
    ("limit _ { {by} ->|to {low} } {a}", _calculus("limit")),
    ("limit [ as ] {by} ->|to {low~} [ of ] {a}", _calculus("limit")),
    ("limit [ of ] {a} [ , ] [ as|at ] {by} ->|to {low}", _calculus("limit")),
    ("series {open} {a} [ at {by} = {low} ]", _calculus("series")),
    *(
        (f"{function} {shape}", _calculus(function))
        for function in ("sum", "product")
        for shape in (
            "_ { {by} = {low} } ^ {high.} {a}",
            f"[ of ] {{a}} [ , ] [ for {{by}} ] {RANGE}",
            "[ of ] {a} [ , ] for {by} = {low} to {high}",
        )
    ),
    ("sum [ of ] [ from ] {low} to {high}", lambda said: _calculus("sum")(said | {"a": name("k"), "by": name("k")})),
    (f"plot {{open}} {{values}} [ [ for ] [ {{by}} ] {RANGE} ]", _calculus("plot")),
    ("solve [ : ] for {unknowns} [ :|, ] {values}", _calculus("solve")),
    ("solve [ : ] {open} {values} [ for {unknowns} ]", _calculus("solve")),
    *((f"{function} [ of ] {{a}}", _calculus(function)) for function in ("simplify", "expand", "factor")),
    ("is {a} prime", _calculus("isprime")),
    ("{a} is what % of {b}", lambda said: _percentage(said["a"], said["b"])),
    ("what % of {b} is {a}", lambda said: _percentage(said["a"], said["b"])),
    ("what % is {a.} of|÷ {b}", lambda said: _percentage(said["a"], said["b"])),
    ("{a} as [ a ] % of {b}", lambda said: _percentage(said["a"], said["b"])),
    ("{a} is {b%} of what [ number ]", _binary("over")),
    ("{b%} of what [ number ] is {a}", _binary("over")),
    ("% change|increase from {a} to {b}", lambda said: _percentage(_changed(-1, "b", "a")(said), said["a"])),
    ("% decrease from {a} to {b}", lambda said: _percentage(_changed(-1)(said), said["a"])),
    ("{b%} off [ of ] {a*}", _changed(-1)),
    ("increase {a} by {b}", _changed(1)),
    ("decrease {a} by {b}", _changed(-1)),
    ("add {b} to {a}", _changed(1)),
    ("add {values}", lambda said: call("sum", *said["values"])),
    ("subtract {b} from {a}", _changed(-1)),
    ("multiply {a} by|and {b}", _binary("times")),
    ("divide {a} by {b}", _binary("over")),
    ("halve {a}", lambda said: Node("over", (group(said["a"]), number(2)))),
    ("square {b.}", lambda said: Node("power", (group(said["b"]), number(2)))),
    ("round {a} to {b.} places", _rounded),
    ("{a} [ round ] to {b.} places", _rounded),
    ("[ how many ] [ {unit} ] [ are ] [ there ] between|from {a} and|to|until {b}", _span),
    ("[ how many ] {unit} until {b}", _until),
    ("[ how many ] {unit} since {a}", _until),
    ("{a} to|until {b} [ in {unit} ]", _span),
    ("{b} after|from {a}", lambda said: _span(said) and _changed(1)(said)),
    ("{b} before {a}", lambda said: _span(said) and _changed(-1)(said)),
    ("how many {unit} [ are|is ] [ there ] in a {one}", _converted),
    ("how many {unit} [ are|is ] [ there ] [ in ] {a}", _converted),
]


def _compiled(pattern: str) -> list[Any]:
    stack: list[list[Any]] = [[]]
    for item in pattern.split():
        if item == "[":
            stack.append([])
        elif item == "]":
            optional = stack.pop()
            stack[-1].append(optional)
        else:
            stack[-1].append(item[1:-1] if re.fullmatch(r"\{.+\}", item) else frozenset(item.split("|")))
    return stack[0]


GRAMMAR = [(_compiled(pattern), build) for pattern, build in SENTENCES]


class Sentences(Expressions):
    form = ""  # how the result was asked to be written: as a percentage, in binary…

    def whole(self) -> tuple[Node, ...]:
        statements = self.sentence() or self.several()
        if self.peek().text in ("at", "for") and self.peek(2).text == "=":
            self.at += 1
            statements += self.several()
        if self.take("to", "in", "as", "->"):
            statements = self.in_other_terms(statements)
        if self.peek().kind != "end":
            raise self.stuck()
        return statements

    def sentence(self) -> tuple[Node, ...]:
        for pattern, build in GRAMMAR:
            if all(item & self.said for item in pattern if isinstance(item, frozenset)):
                start, doubts = self.at, len(self.doubts)
                try:
                    if (said := self.match(pattern, {})) is not None:
                        return (build(said),)
                except NotMaths:
                    pass
                self.at, self.doubts = start, self.doubts[:doubts]
        return ()

    def match(self, pattern: Sequence[Any], said: Said) -> Said | None:
        if not pattern:
            return said if self.peek().text in ("", "at", "for", "to", "in", "as") else None
        item, rest = pattern[0], pattern[1:]
        start, doubts = self.at, len(self.doubts)
        if isinstance(item, list):
            if (found := self.match([*item, *rest], said)) is not None:
                return found
            self.at, self.doubts, self.bars = start, self.doubts[:doubts], 0
            return self.match(rest, said)
        if isinstance(item, frozenset):
            return self.match(rest, said) if self.next().text in item else None
        try:
            value = self.slot(item)
        except NotMaths:
            return None
        return None if value is None else self.match(rest, said | {item.rstrip(".%*~"): value})

    def slot(self, kind: str) -> Any:
        token = self.peek()
        match kind:
            case "open":  # `diff(…)` is a call, and may be part of something larger
                return None if token.text == "(" and not token.spaced else self.take("of")
            case "by" | "dx.":
                return name(self.next().text) if token.kind == "name" else None
            case "one" | "unit":
                return (
                    self.product()
                    if self.units and (token.kind == "name" or token.text in ("square", "cubic"))
                    else None
                )
            case "dx":
                return name(self.next().text[1]) if self.is_differential() else None
            case "slope":
                return name(self.next().text) if token.kind == "slope" else None
            case "nth":
                order = {"second": "2", "third": "3", "fourth": "4"}.get(self.next().text)
                return number(order or token.text) if order or token.kind == "ordinal" else None
            case "values":
                return self.several()
            case "unknowns":
                unknowns = [self.slot("by")]
                while (
                    self.peek(1).kind == "name" and self.peek(2).text in ("", ",", ":", "and") and self.take(",", "and")
                ):
                    unknowns.append(self.slot("by"))
                return unknowns if unknowns[0] else None
            case "low~" | "high~":
                return self.bound()
            case "a*":
                return self.product()
            case "b%":
                return rate if (rate := self.postfix()).kind == "percent" else None
        return bare(self.script()) if kind.endswith(".") else self.sum()

    def bound(self) -> Node:
        """A bound that the expression follows: it ends at `of`, or else at the first space."""
        tokens, places = self.tokens, range(self.at + 1, len(self.tokens))
        ends = [at for at in places if tokens[at].text == "of"] or [at for at in places if tokens[at].spaced]
        self.tokens = tokens[: ends[0]] if ends else tokens
        try:
            return self.sum()
        finally:
            self.tokens = tokens

    def in_other_terms(self, statements: tuple[Node, ...]) -> tuple[Node, ...]:
        self.at += self.peek().text == "a"
        if form := self.take("%", "decimal", "fraction", "binary", "octal", "hex"):
            self.form = form
            return statements
        if not self.units:
            if self.peek().text not in ("deg", "rad"):
                raise self.stuck()
            self.form = self.next().text
            return statements
        targets = self.several()
        if " ".join(map(str, targets)) in PAIRS:
            targets = (Node("pair", targets),)
        steps = [step for step in statements if step.kind == "relation"]
        amounts = [amount for amount in statements if amount.kind != "relation"] or steps[-1].parts[:1]
        return (*steps, *(Node("convert", (amount, target)) for amount in amounts for target in targets))
