"""Telling which replies would keep an erased turn alive."""

from bisect import bisect_left, bisect_right
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from greenroom.bot.memory.lineage import drew_on, runs
from greenroom.bot.memory.sieves import BLOCK
from greenroom.bot.memory.turns import Turn
from greenroom.bot.memory.words import marks, mentions, pieces, telling

Embed = Callable[[Sequence[str]], Awaitable[NDArray[np.float32] | None]]

NEAR = BLOCK  # turns; within this many, a reply may have had the erased one before it word for word
MOST_SUBJECTS = 20
# Embedding is slow, so of those only the nearest are compared in meaning: more than a default window holds.
NEAREST, MOST_EMBEDDED, EMBEDDED_CHARACTERS = 48, 200, 1000
# Embedders differ in how alike they find unrelated texts, so a likeness is measured against that of these.
UNRELATED = (
    "Noted, thank you.",
    "The committee meets again after the vote.",
    "Copper conducts heat better than glass.",
    "He tuned the violin and began to play.",
)
ALIKE = 0.17  # of the way from the likeness of those to that of the same text


class Echoes:
    """One erasure's view of the turns around it. `sources` hold the words that are to go."""

    def __init__(self, sources: Sequence[Turn], words: str) -> None:
        self._words = words
        self._marks = cache(marks)
        self._telling = cache(lambda text: telling(pieces(text)))
        self.first_said: dict[str, float] = {}
        for source in sorted(sources, key=lambda turn: -turn.at):
            self.first_said |= dict.fromkeys(marks(source.whole_text), source.at)
        self._sources = {source.id for source in sources}
        # By erased turn, the sources that it may tell of.
        self.subjects = {source.id: [source] for source in sources if source.whole_text}
        self._weighed: set[tuple[int, int]] = set()

    def said_anyway(self, turns: Sequence[Turn]) -> set[str]:
        """The marks that show nothing: people say them in these turns, which stay, or a persona said them first."""
        return {
            mark
            for turn in turns
            for mark in self.first_said.keys() & self._marks(turn.whole_text)
            if turn.role != "persona" or (turn.at < self.first_said[mark] and turn.id not in self._sources)
        }

    def repeating(self, erased: Sequence[Turn], others: Sequence[Turn]) -> list[Turn]:
        """The replies among `others` that drew on an erased turn, and say its words again."""
        ids = sorted(turn.id for turn in erased)
        own = self.first_said.keys() - self.said_anyway(others) - _names([*erased, *others])
        return [
            reply
            for reply in others
            if reply.role == "persona"
            and drew_on(reply, ids)
            and ((self._words and mentions(reply.text, self._words)) or not own.isdisjoint(self._marks(reply.text)))
        ]

    def suspects(self, others: Sequence[Turn]) -> dict[Turn, list[Turn]]:
        """The replies that had a source before them, or an erased reply that tells of one; each with those sources."""
        ids, found = sorted(self.subjects), {}
        for reply in others:
            seen = [
                turn
                for first, last in (runs(reply) if reply.role == "persona" else ())
                for turn in ids[bisect_left(ids, max(first, last - NEAR)) : bisect_right(ids, last)]
            ]
            if subjects := {source.id: source for turn in seen for source in self.subjects[turn]}:
                found[reply] = list(subjects.values())[-MOST_SUBJECTS:]
        return found

    def asked_about(self, suspects: Mapping[Turn, Sequence[Turn]], others: Sequence[Turn]) -> list[Turn]:
        """Those that were asked about what a source says, or that speak to someone else of its author."""
        questions = {turn.id: turn for turn in others if turn.id not in self._sources}
        names = _names([*others, *(source for sources in suspects.values() for source in sources)])

        def is_about(reply: Turn, source: Turn) -> bool:
            asked = " ".join(questions[turn].whole_text for turn in reply.answers if turn in questions)
            topic = self._telling(asked) - names
            if topic and 2 * len(topic & self._telling(source.whole_text)) >= len(topic):
                return True
            someone_else = source.role != "persona" and reply.asker not in ("", source.author)
            return someone_else and any(mentions(f"{asked} {reply.text}", name) for name in source.name.split()[:1])

        return [reply for reply, sources in suspects.items() if any(is_about(reply, source) for source in sources)]

    async def alike(self, suspects: Mapping[Turn, Sequence[Turn]], embed: Embed) -> list[Turn]:
        """Those that mean much the same as a source."""
        pairs = [
            (reply, source)
            for reply in sorted(suspects, key=lambda turn: turn.at)[-MOST_EMBEDDED:]
            for source in suspects[reply]
            if (reply.id, source.id) not in self._weighed
            and (not NEAREST < reply.id - source.id <= NEAR or (source.id, source.id) in reply.drew_on)
        ]
        self._weighed.update((reply.id, source.id) for reply, source in pairs)
        texts = list({turn.whole_text for pair in pairs for turn in pair})
        rows = await embed([*UNRELATED, *(text[:EMBEDDED_CHARACTERS] for text in texts)]) if pairs else None
        if rows is None:
            return []
        unrelated, meaning = rows[: len(UNRELATED)], dict(zip(texts, rows[len(UNRELATED) :], strict=True))

        def is_alike(reply: Turn, source: Turn) -> bool:
            floor = float((unrelated @ meaning[source.whole_text]).max())
            return float(meaning[reply.whole_text] @ meaning[source.whole_text]) > floor + ALIKE * (1 - floor)

        return [reply for reply, source in pairs if is_alike(reply, source)]

    def passed_on(self, reply: Turn, sources: Sequence[Turn]) -> None:
        """The reply is erased, and whatever drew on it may tell of these."""
        self.subjects[reply.id] = list(sources)


def _names(turns: Sequence[Turn]) -> set[str]:
    return {piece for name in {turn.name for turn in turns} for piece in pieces(name)}
