"""Counting tokens for a remote model."""

from array import array
from collections.abc import Callable

import toktok

SLOTS = 1 << 18  # each is the top of a hash, over a count that is below this number too


def count_openai(text: str) -> int:
    return int(toktok.batch_count([text], "o200k_base", 1)[0])


def count_unknown(text: str) -> int:
    """For a server whose tokenizer we lack. It errs high: cl100k splits most scripts finely, but English coarsely."""
    return max(int(toktok.batch_count([text], "cl100k_base", 1)[0]), len(text) // 4)


def remembering(count: Callable[[str], int]) -> Callable[[str], int]:
    """A turn is counted for each reply while it is in view. Only its hash is kept, since its words may be erased."""
    slots = array("q", [0]) * SLOTS

    def counted(text: str) -> int:
        mark, slot = divmod(hash(text), SLOTS)
        known_mark, tokens = divmod(slots[slot], SLOTS)
        if (known_mark != mark or not tokens) and (tokens := count(text)) < SLOTS:
            slots[slot] = mark * SLOTS + tokens
        return tokens

    return counted
