"""Telling a new version of a file from another file of the same name."""

import asyncio
from collections import Counter
from itertools import pairwise

from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.library import Document
from greenroom.bot.index import words
from greenroom.bot.store import Store

KEPT = 0.5  # the share of the old text that a new version still holds
COMPARED = 200  # passages, from the beginning
FEW_WORDS = 40


async def is_new_version(redis: Store, new: Document, old: Document) -> bool:
    """For two namesakes. In doubt it is not: keeping both loses nothing."""
    if new.pasted or old.pasted or new.quoted:
        return False
    if new.origin and new.origin == old.origin:
        return True
    before, after = await _text(redis, old, COMPARED), await _text(redis, new, 2 * COMPARED)
    return await asyncio.to_thread(_share_kept, before, after) >= KEPT


async def _text(redis: Store, document: Document, most: int) -> str:
    chunks = await library.chunks_at(redis, [(document.id, number) for number in range(min(document.chunks, most))])
    return "\n".join(chunk.text for chunk in chunks if chunk)


def _share_kept(before: str, after: str) -> float:
    """Longer texts are compared by pairs of words, since any two on one subject share most single ones."""
    old, new = words(before), words(after)
    if len(old) <= FEW_WORDS:
        # A long text holds the few words of a note by chance.
        return (Counter(old) & Counter(new)).total() / max(len(old), len(new) / 4, 1)
    pairs = set(pairwise(old))
    return len(pairs.intersection(pairwise(new))) / len(pairs)
