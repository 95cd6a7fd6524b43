"""Counting tokens for a remote model."""

from collections.abc import Callable
from threading import Lock

import toktok
from cachetools import FIFOCache, cached

REMEMBERED = 50_000


def count_openai(text: str) -> int:
    return int(toktok.batch_count([text], "o200k_base", 1)[0])


def count_unknown(text: str) -> int:
    """For a server whose tokenizer we lack. It errs high: cl100k splits most scripts finely, but English coarsely."""
    return max(int(toktok.batch_count([text], "cl100k_base", 1)[0]), len(text) // 4)


def remembering(count: Callable[[str], int]) -> Callable[[str], int]:
    """A turn is counted for each reply while it is in view. Only its hash is kept, since its words may be erased."""
    return cached(FIFOCache(REMEMBERED), key=hash, lock=Lock())(count)
