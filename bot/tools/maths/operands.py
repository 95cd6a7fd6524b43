"""The grammar of what operators stand between: brackets, names, roots, LaTeX fractions and calls."""

import math
from abc import ABC, abstractmethod
from itertools import pairwise

from greenroom.bot.base.language import tr, tr_count
from greenroom.bot.tools.maths.context import is_word, lost_power
from greenroom.bot.tools.maths.literals import CHOICES, Numbers
from greenroom.bot.tools.maths.tokens import Token
from greenroom.bot.tools.maths.tree import Node, NotMaths, bare, call, group, name, number
from greenroom.bot.tools.maths.vocabulary import CALCULUS, FUNCTIONS, MANY, RELATIONS, TRIGONOMETRY, is_variable

CLOSING = {"(": ")", "[": "]", "{": "}"}
MARKS = {"'": "ft", '"': "in"}
LENGTHS = ("mm", "cm", "dm", "m", "km", "in", "ft", "yd", "mi", "s")


class Operands(Numbers, ABC):
    def __init__(self, tokens: list[Token], units: bool) -> None:
        super().__init__(tokens, units)
        self.bars = 0
        self.words_allowed = units or not self.said.isdisjoint(RELATIONS)
        is_calculus = any(token.kind == "slope" for token in tokens)
        self.natural_log = is_calculus or not self.said.isdisjoint((*CALCULUS, "e", "exp"))

    @abstractmethod
    def several(self, is_list: bool = False) -> tuple[Node, ...]: ...

    @abstractmethod
    def sum(self) -> Node: ...

    @abstractmethod
    def beside(self, through_functions: bool = True) -> Node: ...

    @abstractmethod
    def exponent(self) -> Node: ...

    @abstractmethod
    def postfix(self) -> Node: ...

    def enclosed(self, closing: str, is_list: bool) -> tuple[Node, ...]:
        bars, self.bars = self.bars, 0
        items = self.several(is_list)
        self.bars = bars
        self.expect(closing)
        return items

    def atom(self) -> Node:
        token = self.peek()
        if bracket := self.take(*CLOSING):
            items = self.enclosed(CLOSING[bracket], is_list=bracket == "[")
            if len(items) > 1 or items[0].kind == "list":
                return Node("list", items)
            return group(items[0]) if bracket == "{" else Node("group", items)
        if self.take("|"):
            self.bars += 1
            inside = self.sum()
            self.bars -= 1
            self.expect("|")
            return call("abs", inside)
        if self.take("√"):
            return call("sqrt", bare(Node("minus", (self.postfix(),)) if self.take("-") else self.postfix()))
        if self.take("^"):
            return self.after_raised(bare(self.script()))
        if self.take("frac"):
            return group(Node("over", (self.script(), self.script())))
        if token.kind in ("number", "fraction"):
            return self.number()
        if token.kind in ("date", "clock"):
            moment = Node(token.kind, text=self.next().text)
            has_hour = token.kind == "date" and self.peek().kind == "clock"
            return group(Node("sum", (moment, self.atom()))) if has_hour else moment
        if token.kind == "function":
            return self.call(self.next().text)
        if token.kind == "ordinal" and self.peek(1).text == "root":
            self.at += 2
            self.take("of")
            return call("root", bare(self.exponent()), number(token.text))
        if self.units and (mark := self.take(*MARKS)):
            return name(MARKS[mark])
        if self.units and (shape := self.take("square", "cubic")) and self.peek().kind == "name":
            return Node("power", (self.name(), number(2 if shape == "square" else 3)))
        if token.kind != "name" or (is_word(token) and not self.words_allowed):
            raise self.stuck()
        return self.name()

    def after_raised(self, raised: Node) -> Node:
        """`³√27` and `⁵C₂`."""
        if self.take("√"):
            return call("root", bare(self.postfix()), raised)
        if self.peek().text not in CHOICES or self.peek(1).text != "_":
            raise NotMaths(tr("A power needs a number before it."))
        self.at += 2
        return call(CHOICES[self.peek(-2).text], raised, bare(self.script()))

    def script(self) -> Node:
        """One argument of a LaTeX command, or what is raised or lowered."""
        if self.take("-"):
            return group(Node("minus", (self.script(),)))
        if self.peek().kind in ("number", "name"):
            return Node(self.peek().kind, text=self.next().text)
        if self.peek().text not in ("{", "("):
            raise self.stuck()
        return self.atom()

    def name(self) -> Node:
        text = self.next().text
        if text in ("f", "g") and "plot" in self.said and [self.peek(at).text for at in range(4)] == [*"(x)="]:
            self.at += 3
            return name("y")
        if self.take("_"):
            return name(f"{text}_{self.index()}")
        if text in ("C", "P") and self.peek().text == "(" and self.peek(2).text == ",":
            return self.call(CHOICES[text])
        if not (self.is_whole() and self.is_tight(0)):
            return name(text)
        digits = self.peek().text
        if self.units and text in LENGTHS and digits in ("2", "3") and not (text == "ft" and self.peek(1).text == "in"):
            return Node("power", (name(text), number(self.next().text)))
        if self.units or not is_variable(text):
            return name(text)
        self.at += 1
        if digits in ("2", "3") and not any(
            after.text == "1" and token.kind == "name" for token, after in pairwise(self.tokens)
        ):
            self.doubts.append(lost_power(text, digits))
        return name(text + digits)

    def call(self, function: str) -> Node:
        extra = self.qualifier(function)
        exponent = self.exponent() if self.take("^") else None
        if exponent and function in TRIGONOMETRY and str(bare(exponent)) == "-1":
            function, exponent = f"a{function}", None
        self.take("of")
        arguments = self.arguments(function)
        if extra:
            function, arguments = "root" if function == "sqrt" else function, (*arguments, extra)
        fewest, most = FUNCTIONS[function]
        if not fewest <= len(arguments) <= most:
            between = tr("{name} takes {fewest} to {most} values.", name=function, fewest=fewest, most=most)
            exactly = tr_count("{name} takes one value.", "{name} takes {count} values.", most, name=function)
            raise NotMaths(between if fewest < most else exactly)
        if function == "log" and len(arguments) == 1:
            function = "ln" if self.natural_log else "log10"
        elif function == "log" and arguments[1].text in ("2", "10"):
            function, arguments = f"log{arguments[1]}", arguments[:1]
        return Node("power", (call(function, *arguments), exponent)) if exponent else call(function, *arguments)

    def qualifier(self, function: str) -> Node | None:
        """The base of a logarithm or the degree of a root."""
        if function == "sqrt" and self.peek(-1).typed[0] == "\\" and self.take("["):
            return self.enclosed("]", is_list=False)[0]
        if function == "log" and self.take("_", "base"):
            return bare(self.script())
        goes_on = self.peek(1).text in ("(", "of") or self.peek(1).kind in ("number", "name")
        is_apart = self.peek(1).text == "(" or self.peek(1).spaced
        if function == "log" and self.is_whole() and self.is_tight(0) and goes_on and is_apart:
            return number(self.next().text)
        return None

    def arguments(self, function: str) -> tuple[Node, ...]:
        fewest, most = FUNCTIONS[function]
        if function == "binomial" and self.peek().text == "{":
            return bare(self.script()), bare(self.script())
        if bracket := self.take("(", "{"):
            return self.enclosed(CLOSING[bracket], is_list=most == MANY and function not in ("solve", "plot"))
        if most == MANY or fewest > 1:
            return self.several(is_list=True)
        negative = self.take("-")
        argument = self.beside(through_functions=False)
        if self.peek().text == "/" and self.is_tight(0, 1) and self.peek(1).kind == "number":
            share = Node("over", (argument, number(self.peek(1).text)))
            if (function in TRIGONOMETRY and name("pi") in argument.walk()) or argument == number(1):
                self.at += 2  # nobody wants a sixth of sin(pi), or half of ln(1)
                argument = share
            elif argument.kind == "number" or function in TRIGONOMETRY:
                is_surd = function == "sqrt" and not math.sqrt(float(argument.text)).is_integer()
                if not is_surd and name("deg") not in argument.walk():
                    self.either(f"{function}({share})", f"{function}({argument})/{share.parts[1]}")
        if argument.kind == "beside" and argument.parts[0].kind == "number" and argument.parts[1].kind == "group":
            self.either(f"{function}({argument})", f"{function}({argument.parts[0]})*{argument.parts[1]}")
        argument = Node("minus", (argument,)) if negative else argument
        return (argument, bare(self.script())) if function == "log" and self.take("base") else (argument,)
