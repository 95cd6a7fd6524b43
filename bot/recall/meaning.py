"""Telling kinds of message and kinds of fact apart by meaning, so in any wording and any language."""

from dataclasses import dataclass
from itertools import accumulate, chain, pairwise

import numpy as np

from greenroom.bot.index.embedder import Embedder, Rows, likeness
from greenroom.bot.recall import examples

MESSAGES = (
    *(examples.ABOUT_ME, examples.FOLLOW_UP, examples.GREETING),
    *(examples.ADVICE, examples.MEMORY, examples.KNOWLEDGE),
)
GROUPS = (examples.LIMITS + examples.LIFE, examples.PASSING, *MESSAGES, *examples.KINDS)
TEXTS = tuple(chain(*GROUPS))


@dataclass(frozen=True, slots=True)
class Purpose:
    """How like each kind a message is, as `Embedder.likeness`."""

    about_me: float = 0
    follow_up: float = 0
    greeting: float = 0
    advice: float = 0
    memory: float = 0
    knowledge: float = 0

    def lead(self, score: float) -> float:
        """How far one of the scores lies above all the others."""
        scores = sorted((self.about_me, self.follow_up, self.greeting, self.advice, self.memory, self.knowledge))
        return score - (scores[-2] if score == scores[-1] else scores[-1])


class Meanings:
    def __init__(self, rows: Rows, floor: float) -> None:
        self._floor = floor
        facts, passing, *rest = (rows[start:end] for start, end in pairwise([0, *accumulate(map(len, GROUPS))]))
        self._messages = rest[: len(MESSAGES)]
        self._usual: Rows = np.vstack([facts, passing]).mean(axis=0)
        # Added to a query, this draws lasting facts ahead of passing remarks.
        self.lasting: Rows = facts.mean(axis=0) - passing.mean(axis=0)
        self.kinds: Rows = np.array([kind.mean(axis=0) for kind in rest[len(MESSAGES) :]])
        self.subjects_of_kinds = self.subjects(self.kinds)

    def purpose(self, message: Rows) -> Purpose:
        nearest = [sorted((kind @ message).tolist())[-3:] for kind in self._messages]
        return Purpose(*(likeness((three[-1] + sum(three) / 3) / 2, self._floor) for three in nearest))

    def subjects(self, statements: Rows) -> Rows:
        """Without what all statements have in common, so that what is left is their subject."""
        return unit(statements - self._usual)


async def meanings_of(embedder: Embedder) -> Meanings | None:
    return await embedder.made_from(TEXTS, Meanings)


def unit(vectors: Rows) -> Rows:
    scaled: Rows = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled
