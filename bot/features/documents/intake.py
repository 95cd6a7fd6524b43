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
from greenroom.bot.features.documents.tidy import one_line
from greenroom.bot.store import Store, Transaction, defer, pack

NAME_LIMIT = 120


async def describe(name: str, data: bytes, chat: str, owner: str = "", owner_name: str = "") -> Document:
    digest = await asyncio.to_thread(lambda: sha256(data).hexdigest())
    return Document(token_hex(6), display_name(name), chat, owner, owner_name, digest, time(), size=len(data))


def display_name(name: str) -> str:
    line = one_line(name) or "unnamed file"
    return line if len(line) <= NAME_LIMIT else f"{line[: NAME_LIMIT // 2]}…{line[-NAME_LIMIT // 2 + 1 :]}"


def already_stored(new: Document, present: Sequence[Document]) -> Document | None:
    """The same bytes in the same chat. A sender who has files of this name may be going back to an earlier version."""
    namesakes = [] if new.quoted else [document for document in present if document.is_namesake_of(new)]
    coming = [document for document in namesakes if not document.ready][-1:]
    return next((document for document in coming or namesakes or present if document.digest == new.digest), None)


async def enqueue(redis: Store, tx: Transaction, document: Document, data: bytes, sent_in: Message | None) -> None:
    """Have the file read once `tx` commits."""
    await library.stage_bytes(redis, upload := library.UPLOAD(document.id), data)
    tx.persist(upload)
    library.put(tx, document)
    if sent_in:
        bare = replace(sent_in, text="", attachments=(), parts=(), reply_to=None, opening=None)
        tx.set(library.SENT_IN(document.id), pack(bare))
    defer(tx, "ingest", document.id)
