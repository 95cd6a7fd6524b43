"""Searching the chunks of documents."""

from collections.abc import Collection
from dataclasses import dataclass

from greenroom.bot.index import points
from greenroom.bot.index.index import Index
from greenroom.bot.index.scores import gather


@dataclass(frozen=True, slots=True)
class ChunkHit:
    document: str
    number: int
    dense: float | None  # about 0 for unrelated text with any embedder; None without one that reads the question
    sparse: float  # BM25 within the scope; 0 if no word is shared
    dense_z: float  # standard scores over the scope
    sparse_z: float


async def search_chunks(
    index: Index,
    question: str,
    chats: Collection[str],
    *,
    library: bool = True,
    documents: Collection[str] = (),
    limit: int = 40,
) -> list[ChunkHit]:
    """The best `limit` chunks by each score, unfused, from the chats' documents or only from those named."""
    pool = await gather(index, points.chunks_for(chats, library, documents), question, limit)
    await pool.complete()
    return [
        ChunkHit(
            document=points.document_of(chunk.tags),
            number=int(chunk.position),
            dense=chunk.dense,
            sparse=chunk.sparse,
            dense_z=0.0 if chunk.dense is None else pool.dense.z(chunk.dense),
            sparse_z=pool.sparse.z(chunk.sparse),
        )
        for chunk in pool.candidates.values()
    ]
