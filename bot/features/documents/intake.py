"""Taking a file in. Workers share no disk with the bot, so its bytes wait in Redis until one has read them."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from secrets import token_hex
from time import time

from greenroom.bot.base.messages import Message
from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.limits import MEGABYTE
from greenroom.bot.features.documents.tidy import one_line
from greenroom.bot.store import Store, Transaction, defer, pack

PIECE = 2 * MEGABYTE  # small enough not to hold up Redis or the event loop
UNCLAIMED_SECONDS = 3600
NAME_LIMIT = 120


async def describe(name: str, data: bytes, chat: str, owner: str = "", owner_name: str = "") -> Document:
    digest = await asyncio.to_thread(lambda: sha256(data).hexdigest())
    return Document(token_hex(6), display_name(name), chat, owner, owner_name, digest, time())


def display_name(name: str) -> str:
    line = one_line(name) or "unnamed file"
    return line if len(line) <= NAME_LIMIT else f"{line[: NAME_LIMIT // 2]}…{line[-NAME_LIMIT // 2 + 1 :]}"


def already_stored(new: Document, present: Sequence[Document]) -> Document | None:
    """The same bytes in the same chat. If its sender has a file of this name, only the latest version counts."""
    versions = [document for document in present if document.is_version_of(new)]
    return next((document for document in versions[-1:] or present if document.digest == new.digest), None)


async def enqueue(redis: Store, tx: Transaction, document: Document, data: bytes, sent_in: Message | None) -> None:
    """Have the file read once `tx` commits. Until then its bytes expire, so a request that fails leaves nothing."""
    upload = library.UPLOAD(document.id)
    for start in range(0, len(data), PIECE):
        await redis.pipeline().rpush(upload, data[start : start + PIECE]).expire(upload, UNCLAIMED_SECONDS).execute()
    tx.persist(upload)
    library.put(tx, document)
    if sent_in:
        tx.set(library.SENT_IN(document.id), pack(replace(sent_in, text="", attachments=(), reply_to=None)))
    defer(tx, "ingest", document.id)


async def uploaded_bytes(redis: Store, document: str) -> bytes:
    upload = library.UPLOAD(document)
    return b"".join([await redis.lindex(upload, index) or b"" for index in range(await redis.llen(upload))])
