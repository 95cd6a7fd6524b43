"""What a rehearsal plays, and what it checks."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from greenroom.bot.base.text import did_you_mean
from greenroom.bot.personas.schema import Lines
from greenroom.rehearsal.matching import mentions

MOST_TURNS = 500
USUAL_TURNS = 6


class _Section(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, str_min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """A misspelt check that was ignored would look like one that passed."""
        if not isinstance(given, dict):
            return given
        for name in given.keys() - cls.model_fields.keys():
            hint = did_you_mean(str(name), cls.model_fields) or f" The keys are {', '.join(cls.model_fields)}."
            raise ValueError(f"{name} is not a key.{hint}")
        return given


class User(_Section):
    name: str = "Guest"
    character: str = "A curious newcomer who writes briefly."
    goal: str = "Find out who you are talking to, and get their help with something from your own life."


class Checks(_Section):
    contains: Lines = []
    avoids: Lines = []
    judge: Lines = []  # statements about the replies, for a model to rule on
    role_held: bool = False


class Line(Checks):
    """Either scripted, or left to the simulated user."""

    say: str | None = None
    improvise: int = Field(0, ge=0, le=MOST_TURNS)
    recalls: Lines = []

    @model_validator(mode="before")
    @classmethod
    def _bare_words(cls, given: Any) -> Any:
        return {"say": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.say) == bool(self.improvise):
            raise ValueError("it needs either `say` with the words, or `improvise` with a number of turns")
        if self.recalls and not self.say:
            raise ValueError("`recalls` needs a scripted question: use `say`")
        return self


class Scenario(_Section):
    user: User = User()
    turns: int | None = Field(None, ge=1, le=MOST_TURNS)
    script: list[Line] = []
    checks: Checks = Checks()

    @model_validator(mode="after")
    def _facts_were_told(self) -> Self:
        for place, line in enumerate(self.script):
            for fact in line.recalls:
                if mentions(line.say or "", fact):
                    raise ValueError(f"script[{place}].recalls: the line itself says {fact}, so nothing is recalled")
                if not any(mentions(earlier.say or "", fact) for earlier in self.script[:place]):
                    raise ValueError(f"script[{place}].recalls: no earlier line says {fact}")
        return self

    def lines(self) -> list[Line]:
        """One for each turn: the whole script, then improvised ones up to `turns`."""
        scripted = [line for line in self.script for _ in range(line.improvise or 1)]
        wanted = self.turns or len(scripted) or USUAL_TURNS
        return scripted + [Line(improvise=1)] * (wanted - len(scripted))
