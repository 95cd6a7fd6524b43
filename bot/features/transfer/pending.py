"""Uploads that wait in Redis for a worker, which may share no disk with the bot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from secrets import token_hex

from greenroom.bot.base.messages import File, Message
from greenroom.bot.features.transfer.order import ImportOrder
from greenroom.bot.store import Key, Store, Transaction, atomically, defer, pack, unpack

IMPORT = Key("import:{id}", holds_words=True)
FILES = Key("import:{id}:files", holds_words=True)
IMPORTS_OF = Key("person:{account}:imports")
SCRUB_DELAY = 60  # an upload, account details and all, stays in Redis's files until they are written anew


class Cancelled(Exception):
    """The importer has had everything of theirs erased, or the chat was deleted."""


@dataclass(frozen=True)
class Pending:
    id: str
    order: ImportOrder
    message: Message  # where progress and the receipt go
    names: tuple[str, ...]
    # Once the turns are stored, these take the place of the files:
    receipt: str = ""
    turns: tuple[int, ...] = ()


def queue_import(tx: Transaction, order: ImportOrder, message: Message, files: Sequence[File]) -> None:
    message = replace(message, text="", attachments=(), reply_to=None)
    pending = Pending(token_hex(8), order, message, tuple(file.name for file in files))
    tx.set(IMPORT(pending.id), pack(pending)).rpush(FILES(pending.id), *(file.data for file in files))
    tx.sadd(IMPORTS_OF(order.importer), pending.id)
    defer(tx, "import_upload", pending.id)


async def count_imports(redis: Store, account: str) -> int:
    return int(await redis.scard(IMPORTS_OF(account)))


async def cancel_imports(redis: Store, account: str) -> None:
    """Delete the account's waiting uploads. Once this returns, none of its imports stores another turn."""
    for import_id in map(bytes.decode, await redis.smembers(IMPORTS_OF(account))):
        await drop(redis.pipeline(), import_id, account).execute()


async def cancel_imports_into(redis: Store, chat: str) -> None:
    async for key in redis.scan_iter(IMPORT.pattern(), 5000):
        pending = await find(redis, key.decode().rpartition(":")[2]) if IMPORT.matches(key.decode()) else None
        if pending and pending.order.chat.id == chat:
            await drop(redis.pipeline(), pending.id, pending.order.importer).execute()


async def find(redis: Store, import_id: str) -> Pending | None:
    raw = await redis.get(IMPORT(import_id))
    return unpack(Pending, raw) if raw else None


async def files_of(redis: Store, pending: Pending) -> list[File]:
    if not (contents := await redis.lrange(FILES(pending.id), 0, -1)):
        raise Cancelled
    return [File(name, data) for name, data in zip(pending.names, contents, strict=True)]


def mark_stored(tx: Transaction, pending: Pending) -> None:
    tx.set(IMPORT(pending.id), pack(pending)).delete(FILES(pending.id))


def drop(tx: Transaction, import_id: str, account: str) -> Transaction:
    defer(tx, "scrub", delay=SCRUB_DELAY)
    return tx.delete(IMPORT(import_id), FILES(import_id)).srem(IMPORTS_OF(account), import_id)


async def commit_unless_cancelled(redis: Store, pending: Pending, tx: Transaction) -> None:
    async def commit(redis: Store, guarded: Transaction) -> None:
        if not await redis.exists(IMPORT(pending.id)):
            raise Cancelled
        guarded.command_stack += tx.command_stack

    await atomically(redis, [IMPORT(pending.id)], commit)
