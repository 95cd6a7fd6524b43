"""What the index should hold, for when it rebuilds."""

import re

from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.chunks import Chunk
from greenroom.bot.features.documents.library import Document
from greenroom.bot.store import Store


def searchable_text(document: Document, chunk: Chunk) -> str:
    """A passage seldom repeats its subject, so the file's name and its headings are searched with it."""
    title = re.sub(r"[_/-]+", " ", re.sub(r"\.\w{1,8}$", "", document.name))
    return f"{' › '.join(filter(None, [title, chunk.heading]))}\n{chunk.text}"


async def document_ids(redis: Store) -> list[str]:
    return [found.id for found in await library.older_than(redis, float("inf")) if found.chunks]


async def indexed_chunks(redis: Store, document: str) -> tuple[str, list[str]] | None:
    """The document's chat and the text of each chunk; None if it is gone."""
    for found in await library.get(redis, [document]):
        return found.chat, [searchable_text(found, chunk) async for chunk in library.chunks_of(redis, document)]
    return None
