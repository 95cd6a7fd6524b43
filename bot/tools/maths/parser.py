"""Reads what was typed into trees. Every token is consumed or the text is refused; where people differ, it asks."""

import re

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.tools.maths.angles import with_angles
from greenroom.bot.tools.maths.arithmetic import small_value
from greenroom.bot.tools.maths.context import has_units, lost_power, settle
from greenroom.bot.tools.maths.follow_up import with_previous
from greenroom.bot.tools.maths.numerals import read_numerals
from greenroom.bot.tools.maths.sentences import Sentences
from greenroom.bot.tools.maths.tokens import Token, tokenise
from greenroom.bot.tools.maths.tree import Node, NotMaths, Problem

MAX_CHARACTERS = 2000
MAX_DEPTH = 100
MAX_STATEMENTS = 20
TOO_DEEP = translatable("That expression is nested too deeply. Work it out in parts.")


def parse(text: str, previous: str = "") -> Problem:
    """Raises NotMaths for prose, and UserError for maths that is ambiguous or past a limit.

    `previous` is the last result, for which `ans` and `that` stand.
    """
    if len(text) > MAX_CHARACTERS:
        raise UserError(tr("That is too long to work out: the limit is {most:,} characters.", most=MAX_CHARACTERS))
    try:
        tokens = settle(_request(read_numerals(tokenise(text)), previous))
        reader = Sentences(tokens, has_units(tokens))
        statements = reader.whole()
        if reader.units and not any(
            node.kind in ("number", "date", "clock") for each in statements for node in each.walk()
        ):
            raise NotMaths(tr("I see no numbers in that."))
        if len(statements) > MAX_STATEMENTS:
            raise UserError(tr("I work out up to {most} expressions at a time.", most=MAX_STATEMENTS))
        if max(map(_depth, statements)) > MAX_DEPTH:
            raise UserError(tr(TOO_DEEP))
        if doubts := reader.doubts or _lost_squares(tokens, statements):
            raise UserError(doubts[0])
        return with_angles(Problem(statements, reader.units, reader.form))
    except RecursionError:
        raise UserError(tr(TOO_DEEP)) from None


def _depth(node: Node) -> int:
    return 1 + max(map(_depth, node.parts), default=0)


def _request(tokens: list[Token], previous: str) -> list[Token]:
    """The tokens without the courtesies around them."""
    tokens, goes_on = [token for token in tokens if token.text != "the"], False
    while tokens and tokens[0].text in ("ask", "please", "then", "and", ":", ",", "="):
        goes_on = tokens.pop(0).text in ("then", "and") or goes_on
    while tokens and tokens[-1].text in ("?", "=", ".", "please", ","):
        tokens.pop()
    return with_previous(tokens, previous, goes_on)


def _lost_squares(tokens: list[Token], statements: tuple[Node, ...]) -> list[str]:
    """`2x2 = 4` is a true sum, but `2x2 - 8 = 0` is an equation whose square was lost in copying."""
    typed = "".join(" " * token.spaced + token.typed for token in tokens)
    if not (found := re.search(r"\dx([23])(?![\d.])", typed)):
        return []
    sides = [[small_value(side) for side in each.parts] for each in statements if each.kind == "relation"]
    return [lost_power("x", found[1]) for left, right in sides if left != right]
