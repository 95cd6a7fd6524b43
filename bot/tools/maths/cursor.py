"""A place in the tokens, and the questions that reading them so far has raised."""

from greenroom.bot.base.language import tr
from greenroom.bot.tools.maths.tokens import END, Token
from greenroom.bot.tools.maths.tree import NotMaths


class Cursor:
    def __init__(self, tokens: list[Token], units: bool) -> None:
        self.tokens, self.units, self.at = tokens, units, 0
        self.said = {token.text for token in tokens}
        # Asked only once everything has been read, since prose goes to the model instead.
        self.doubts = [token.doubt for token in tokens if token.doubt]

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[self.at + ahead] if 0 <= self.at + ahead < len(self.tokens) else END

    def next(self) -> Token:
        self.at += 1
        return self.peek(-1)

    def take(self, *signs: str) -> str:
        token = self.peek()
        if token.text not in signs or token.kind == "name":
            return ""
        self.at += 1
        return token.text

    def expect(self, sign: str) -> None:
        if not self.take(sign):
            raise self.stuck()

    def is_tight(self, *places: int) -> bool:
        """Whether no space comes before any of the tokens so far ahead."""
        return not any(self.peek(ahead).spaced for ahead in places)

    def is_whole(self, ahead: int = 0) -> bool:
        return self.peek(ahead).kind == "number" and self.peek(ahead).text.isdigit()

    def either(self, one: object, other: object) -> None:
        self.doubts.append(tr("Do you mean {one} or {other}? Send the one that you want.", one=one, other=other))

    def stuck(self) -> NotMaths:
        if self.peek().kind == "end":
            return NotMaths(tr("The expression ends too early: a number or a closing bracket is missing."))
        return NotMaths(tr("I did not expect “{typed}” there.", typed=self.peek().typed[:20]))
