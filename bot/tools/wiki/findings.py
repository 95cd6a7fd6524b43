"""The tree of questions and what was found for each."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Source
from greenroom.bot.base.text import shorten
from greenroom.bot.tools.wiki.passages import Passage

MAX_PASSAGES = 6
LIMITED = translatable("Wikipedia is limiting my requests, so this is from what I had read until then.")


@dataclass
class Finding:
    question: str
    answer: str = ""  # empty if nothing was found, or if no model read the passages
    missing: str = ""  # why there is no answer to be had
    reasoning: str = ""
    how: str = ""  # how the parts combine
    calculation: str = ""
    quotation: str = ""  # from the first passage
    passages: list[Passage] = field(default_factory=list)  # best first
    parts: list["Finding"] = field(default_factory=list)

    def leaves(self) -> Iterator["Finding"]:
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.leaves()

    @property
    def outcome(self) -> str:
        if self.missing:
            return self.missing
        return self.calculation or self.answer or tr("Left to be read from the passages.")

    def lines(self, number: str = "") -> Iterator[str]:
        indent = "  " * number.count(".")
        yield indent[2:] + (
            f"{number} {self.question}" if number else tr("Question: {question}", question=self.question)
        )
        if self.how:
            yield indent + tr("How the parts combine: {how}", how=self.how)
        for place, part in enumerate(self.parts, 1):
            yield from part.lines(f"{number}{place}.")
        if self.reasoning:
            yield indent + tr("Reasoning: {reasoning}", reasoning=self.reasoning)
        found = tr("Calculated: {outcome}" if self.calculation else "Answer: {outcome}", outcome=self.outcome)
        yield indent + (self.outcome if self.missing else found)
        if self.quotation:
            yield f"{indent}“{shorten(self.quotation, 600)}”"
            yield f"{indent}{self.passages[0].title}: {self.passages[0].url}"


@dataclass(frozen=True)
class Research:
    tree: Finding
    passages: list[Passage]  # MAX_PASSAGES at most, the most needed first
    limited: bool = False  # Wikipedia stopped answering before all was read

    @property
    def work(self) -> str:
        return "\n".join([*self.tree.lines(), *self.caveats])

    @property
    def caveats(self) -> list[str]:
        return [tr(LIMITED)] if self.limited else []

    @property
    def gaps(self) -> list[str]:
        """The questions that found nothing."""
        return [leaf.question for leaf in self.tree.leaves() if leaf.missing]

    @property
    def quoted_links(self) -> set[str]:
        return {leaf.passages[0].url for leaf in self.tree.leaves() if leaf.quotation}

    @property
    def calculations(self) -> list[str]:
        return [leaf.calculation for leaf in self.tree.leaves() if leaf.calculation]

    @property
    def sources(self) -> list[Source]:
        """The passages, after a note of how the parts came out: a small window cuts from the end."""
        sources = [passage.source for passage in self.passages]
        if not self.tree.parts:
            return sources
        notes = [f"{leaf.question} → {leaf.outcome}" for leaf in self.tree.leaves()]
        notes += filter(None, [self.tree.how, self.tree.reasoning, self.tree.answer and f"So: {self.tree.answer}"])
        return [Source("Research notes", "\n".join(notes)), *sources]
