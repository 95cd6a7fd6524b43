"""Long-term memory: a dense and a sparse vector for each turn and chunk. It holds no text, and can be rebuilt."""

from greenroom.bot.index.index import Index, Status, open_index
from greenroom.bot.index.keywords import words
from greenroom.bot.index.state import INDEX_KEYS, mark_stale, reindex_document
from greenroom.bot.index.vectors import IndexDown

__all__ = ["INDEX_KEYS", "Index", "IndexDown", "Status", "mark_stale", "open_index", "reindex_document", "words"]
