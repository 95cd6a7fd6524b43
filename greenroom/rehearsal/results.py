"""What happened in a rehearsal."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from greenroom.bot.chats.usage import Spent
from greenroom.bot.personas.schema import Persona


@dataclass(frozen=True)
class Verdict:
    check: str
    passed: bool
    reason: str = ""
    judged: bool = False  # by a model

    @property
    def label(self) -> str:
        return f"{self.check} (model-judged)" if self.judged else self.check


@dataclass(frozen=True)
class Shown:
    """One thing that the user saw."""

    speaker: str  # empty for a notice
    text: str


@dataclass
class Round:
    """One line of the user's, and what came back."""

    said: str
    scripted: bool
    shown: list[Shown]
    seconds: float
    tokens: int
    verdicts: list[Verdict] = field(default_factory=list)

    @property
    def words(self) -> str:
        """The persona's own."""
        return "\n".join(shown.text for shown in self.shown if shown.speaker)

    @property
    def reply(self) -> str:
        """The persona's words or, if it had none, the notices."""
        return self.words or "\n".join(shown.text for shown in self.shown)


@dataclass
class Performance:
    label: str
    persona: Persona
    model: str = ""
    rounds: list[Round] = field(default_factory=list)
    closing: list[Verdict] = field(default_factory=list)  # on the whole conversation
    spent: Spent = field(default_factory=Spent)  # by the persona, with its summaries and tools
    overhead: Spent = field(default_factory=Spent)  # by the simulated user and the judge

    @property
    def verdicts(self) -> dict[tuple[str, str], Verdict]:
        """By where each applies, and its label."""
        places = [(f"Turn {number}", round.verdicts) for number, round in enumerate(self.rounds, 1)]
        return {(place, v.label): v for place, verdicts in [*places, ("Overall", self.closing)] for v in verdicts}

    @property
    def passed(self) -> bool:
        return all(verdict.passed for verdict in self.verdicts.values())

    @property
    def figures(self) -> dict[str, str]:
        seconds = [round.seconds for round in self.rounds if round.words]
        verdicts = self.verdicts.values()
        return {
            "Checks passed": f"{sum(verdict.passed for verdict in verdicts)} of {len(verdicts)}",
            "Model": self.model,
            "Turns": str(len(self.rounds)),
            "Latency, median": f"{median(seconds):.2f} s" if seconds else "no reply",
            "Latency, slowest": f"{max(seconds):.2f} s" if seconds else "no reply",
            "Tokens": _tokens(self.spent),
            "Cost": _cost(self.spent),
            "Simulated user and judge": f"{_tokens(self.overhead)} tokens, {_cost(self.overhead)}",
        }


def _tokens(spent: Spent) -> str:
    return f"{'about ' if spent.estimated else ''}{spent.tokens:,}"


def _cost(spent: Spent) -> str:
    if spent.unpriced and not spent.microdollars:
        return "price unknown"
    return f"{'over ' if spent.unpriced else ''}${spent.dollars:.4f}"


def check_rows(performances: Sequence[Performance]) -> list[tuple[str, str, list[Verdict | None]]]:
    """Each check's place and label, with its verdict in each performance that came so far."""
    found = [performance.verdicts for performance in performances]
    checks = dict.fromkeys(check for verdicts in found for check in verdicts)
    in_order = sorted(checks, key=lambda check: check[0] == "Overall")
    return [(*check, [verdicts.get(check) for verdicts in found]) for check in in_order]


def figure_rows(performances: Sequence[Performance]) -> list[tuple[str, list[str]]]:
    found = [performance.figures for performance in performances]
    return [(name, [figures[name] for figures in found]) for name in found[0]]
