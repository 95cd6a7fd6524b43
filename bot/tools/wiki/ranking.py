"""Scores texts against a question, by meaning and by shared words."""

from collections import Counter
from collections.abc import Sequence
from math import log
from typing import Any

import numpy
import regex

from greenroom.bot.base.text import fold
from greenroom.bot.index import words as terms
from greenroom.bot.tools.allowance import Embed
from greenroom.bot.tools.wiki.languages import SMALL_WORDS

WORD = regex.compile(r"\w+")
# Capitalised words in a row, with the particles that join them: `Carl Philipp`, `Bank of England`.
NAME = regex.compile(r"\p{Lu}[\w'’-]*(?: (?:(?:of|the|de|da|del|van|von|der|la) )*\p{Lu}[\w'’-]*)*")
EMBEDDED_CHARACTERS = 800


def keywords(text: str, language: str) -> list[str]:
    small = SMALL_WORDS.get(language, "").split()
    words = WORD.findall(text)
    return [word for word in words if fold(word) not in small] or words


def names(text: str, language: str) -> list[str]:
    """What looks like the names in a text, in order."""
    small = SMALL_WORDS.get(language, "").split()
    found = []
    for name in NAME.findall(text):
        words = regex.sub(r"['’]s?$", "", name).split()
        while words and fold(words[0]) in small:
            words.pop(0)
        found.append(" ".join(words))
    return [name for name in dict.fromkeys(found) if len(name) > 2]


def by_words(question: str, texts: Sequence[str]) -> Any:
    """BM25, with the texts as the whole collection."""
    counts = [Counter(terms(text)) for text in texts]
    lengths = numpy.array([count.total() for count in counts])
    damping = 1.2 * (0.5 + 0.5 * lengths / max(lengths.mean(), 1))
    scores = numpy.zeros(len(texts))
    for term in set(terms(question)):
        found = numpy.array([count[term] for count in counts])
        scores += log(1 + (len(texts) + 0.5) / (numpy.count_nonzero(found) + 0.5)) * found / (found + damping)
    return scores


def _standardised(scores: Any) -> Any:
    return (scores - scores.mean()) / (scores.std() or 1)


class Ranker:
    """Embeds each text once, however many questions it is held against."""

    def __init__(self, embed: Embed) -> None:
        self._embed = embed
        self._vectors: dict[str, Any] = {}

    async def scores(self, question: str, texts: Sequence[str], language: str) -> list[float]:
        """In standard deviations from the mean of these texts."""
        if not texts:
            return []
        scores = _standardised(by_words(" ".join(keywords(question, language)), texts))
        if (rows := await self._rows([question, *texts])) is not None:
            # An embedder knows English best, if not only, so elsewhere words count for more.
            weight = 0.5 if language in ("en", "simple") else 0.3
            scores = weight * _standardised(rows[1:] @ rows[0]) + (1 - weight) * scores
        return [float(score) for score in scores]

    async def _rows(self, texts: Sequence[str]) -> Any:
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            if (rows := await self._embed([text[:EMBEDDED_CHARACTERS] for text in new])) is None:
                return None
            self._vectors.update(zip(new, rows, strict=True))
        return numpy.array([self._vectors[text] for text in texts])
