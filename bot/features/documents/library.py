"""The stored documents. Redis holds their text; the index only points at it."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from greenroom.bot.features.documents.chunks import SIZE, Chunk
from greenroom.bot.features.documents.limits import MEGABYTE
from greenroom.bot.index import reindex_document
from greenroom.bot.store import DAY, HOUR, Key, Store, Transaction, atomically, pack, unpack

ALL = Key("documents")  # id -> the time of upload
IN_LIBRARY = Key("library")
IN_CHAT = Key("chat:{chat}:documents")
OF_PERSON = Key("person:{account}:documents")
RECORD = Key("document:{id}", holds_words=True)
CHUNKS = Key("document:{id}:chunks", holds_words=True)
NOTES = Key("document:{id}:notes", seconds=DAY, holds_words=True)  # taken for /summarize
TABLES = Key("document:{id}:tables", holds_words=True)  # an SQLite database, in pieces
SCHEMAS = Key("document:{id}:schemas", holds_words=True)
MEMBERS = Key("document:{id}:members", seconds=DAY)  # of a zip, which is itself not kept
# These are gone once the document is ready.
UPLOAD = Key("document:{id}:upload", holds_words=True)
SENT_IN = Key("document:{id}:message", holds_words=True)
SCANS = Key("document:{id}:scans", holds_words=True)
STAGED = Key("document:{id}:staged", seconds=600, holds_words=True)
LIBRARY = ""  # the chat of the operator's library
PAGE = 500
PIECE = 2 * MEGABYTE  # small enough not to hold up Redis or the event loop


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    name: str  # for display only: never a path
    chat: str
    owner: str  # an account id; empty for the operator's command line
    owner_name: str
    digest: str
    at: float
    anonymous: bool = False  # others share the owner's id
    origin: str = ""  # a digest of the path that the command line read it from
    state: Literal["waiting", "read", "ready"] = "waiting"  # only a ready document is ever searched
    kind: str = ""
    extent: str = ""
    chunks: int = 0
    pages: int = 0
    blank: tuple[int, ...] = ()
    recognised: tuple[int, ...] = ()
    note: str = ""  # for the receipt
    message: str = ""  # the id of the platform's message that it came in
    replaces: tuple[str, ...] = ()  # the ids of all its earlier versions
    size: int = 0  # of its bytes or its text, whichever is larger
    characters: int = 0
    tables: int = 0
    pasted: bool = False  # the sender's app chose its name
    quoted: bool = False  # it was forwarded or replied to, and so may be older than it seems

    @property
    def ready(self) -> bool:
        return self.state == "ready"

    @property
    def ticket(self) -> str:
        """What requests that wait for it are parked under, and the name of its status line."""
        return f"ingest {self.id}"

    @property
    def tabular(self) -> bool:
        return self.kind in ("table", "spreadsheet")

    @property
    def weight(self) -> int:
        """What it counts for in a quota."""
        return self.size or self.chunks * SIZE

    def is_namesake_of(self, other: "Document") -> bool:
        """Whether one person sent both here under one name, or the command line read them from one path."""
        same_name = self.name.casefold() == other.name.casefold() or (self.origin != "" and self.origin == other.origin)
        return same_name and not self.anonymous and (self.chat, self.owner) == (other.chat, other.owner)


def listing_key(chat: str) -> str:
    return IN_CHAT(chat) if chat else IN_LIBRARY


def _listings(document: Document) -> list[str]:
    return [ALL, listing_key(document.chat), *([OF_PERSON(document.owner)] if document.owner else [])]


def put(tx: Transaction, document: Document) -> None:
    tx.set(RECORD(document.id), pack(document))
    for listing in _listings(document):
        tx.zadd(listing, {document.id: document.at})


def remove(tx: Transaction, document: Document) -> None:
    tx.delete(*(key(document.id) for key in (RECORD, CHUNKS, TABLES, SCHEMAS, NOTES, UPLOAD, SENT_IN, SCANS, STAGED)))
    for listing in _listings(document):
        tx.zrem(listing, document.id)
    reindex_document(tx, document.id)


async def change(redis: Store, document: str, write: Callable[[Transaction], object]) -> bool:
    """Commit what `write` queues, unless the document has been deleted: a job must never bring one back."""

    async def attempt(redis: Store, tx: Transaction) -> bool:
        if present := bool(await redis.exists(RECORD(document))):
            write(tx)
        return present

    return await atomically(redis, [RECORD(document)], attempt)


async def get(redis: Store, ids: Iterable[str | bytes]) -> list[Document]:
    keys = [RECORD(found.decode() if isinstance(found, bytes) else found) for found in ids]
    return [unpack(Document, raw) for raw in await redis.mget(keys) if raw] if keys else []


async def unpacked(redis: Store, ids: Iterable[str | bytes]) -> dict[str, list[Document]]:
    """What each upload has come to: itself, the files in it if it was a zip, or nothing."""
    found = {}
    for upload in (one.decode() if isinstance(one, bytes) else one for one in ids):
        found[upload] = await get(redis, [upload]) or await get(redis, await redis.lrange(MEMBERS(upload), 0, -1))
    return found


async def in_chats(redis: Store, chats: Iterable[str]) -> list[Document]:
    """Oldest first."""
    return await get(redis, await redis.zunion([listing_key(chat) for chat in chats]))


async def sent_in(redis: Store, chat: str, message: str) -> list[Document]:
    """The chat's documents that came in this message."""
    return [document for document in await in_chats(redis, [chat]) if message and document.message == message]


async def owned_by(redis: Store, account: str) -> list[Document]:
    return await get(redis, await redis.zrange(OF_PERSON(account), 0, -1))


async def older_than(redis: Store, at: float) -> list[Document]:
    return await get(redis, await redis.zrangebyscore(ALL, "-inf", f"({at}"))


def pieces(data: bytes) -> Iterator[bytes]:
    return (data[start : start + PIECE] for start in range(0, len(data), PIECE))


async def stage_bytes(redis: Store, key: str, data: bytes) -> None:
    """They expire unless the key is made to persist, so that work that fails leaves nothing."""
    await redis.delete(key)
    for piece in pieces(data):
        await redis.pipeline().rpush(key, piece).expire(key, HOUR).execute()


async def read_bytes(redis: Store, key: str) -> bytes:
    return b"".join([await redis.lindex(key, index) or b"" for index in range(await redis.llen(key))])


async def stage_chunks(redis: Store, document: str, chunks: Sequence[Chunk]) -> str:
    """Write the chunks, a page at a time, to a key that expires unless `adopt_chunks` takes it."""
    staged, rest = STAGED(document), iter(chunks)
    await redis.delete(staged)
    while page := list(islice(rest, PAGE)):
        await redis.pipeline().rpush(staged, *map(pack, page)).expire(staged, STAGED.seconds).execute()
    return staged


def adopt_chunks(tx: Transaction, document: str, staged: str) -> None:
    tx.rename(staged, CHUNKS(document)).persist(CHUNKS(document))


async def chunks_of(redis: Store, document: str) -> AsyncIterator[Chunk]:
    start = 0
    while page := await redis.lrange(CHUNKS(document), start, start + PAGE - 1):
        for raw in page:
            yield unpack(Chunk, raw)
        start += PAGE


async def chunks_at(redis: Store, wanted: Sequence[tuple[str, int]]) -> list[Chunk | None]:
    """The chunks with these document ids and numbers; None for one that is gone."""
    reads = redis.pipeline(transaction=False)
    for document, number in wanted:
        reads.lindex(CHUNKS(document), number)
    return [unpack(Chunk, raw) if raw else None for raw in await reads.execute()]
