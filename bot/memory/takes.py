"""A reply's takes. The transcript holds the one on screen, and nothing else reads these.

A reply has a record only if there is something to keep beside its turn: another take, what code wrote under it, or the
instruction that it was given.
"""

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from hashlib import sha256
from time import time

from greenroom.bot.base.messages import File, Notice, Source
from greenroom.bot.memory.lineage import drew_on
from greenroom.bot.memory.traces import Trace
from greenroom.bot.memory.turns import Turn
from greenroom.bot.memory.words import pieces, telling
from greenroom.bot.store import DAY, Key, Store, Transaction, pack, unpack

DAYS, MOST_TAKES = 30, 100
TAKES = Key("reply:{turn}:takes", seconds=DAYS * DAY, holds_words=True)  # number -> Take; and the Instruction
BULK = Key("reply:{turn}:bulk", seconds=DAY, holds_words=True)  # the takes' sources and files
TAKES_IN = Key("chat:{chat}:takes", seconds=DAYS * DAY)  # the replies that have a record, by its last change
INSTRUCTION = "instruction"


@dataclass(frozen=True)
class Done:
    """A tool call that stands, whichever take is on screen."""

    call: str  # its signature
    text: str = ""
    receipt: Notice | None = None
    turns: tuple[int, ...] = ()
    documents: tuple[str, ...] = ()


@dataclass(frozen=True)
class Take:
    turn: Turn  # in the record of the one on screen, without its words
    cut: str = ""  # why it ended early
    under: Notice | None = None  # its citations, or what its command adds
    done: tuple[Done, ...] = ()
    remarks: tuple[str, ...] = ()
    edited_by: str = ""  # the name of a player who wrote these words
    sources: tuple[Source, ...] = ()
    trace: Trace | None = None

    @property
    def added_text(self) -> str:
        """All that was written by code and tools, which may repeat people's words."""
        notices = filter(None, [self.under, *(done.receipt for done in self.done)])
        said = [*self.remarks, *(f"{done.call}\n{done.text}" for done in self.done)]
        return "\n".join([*said, *(f"{notice.text}\n{notice.block}" for notice in notices)]).strip()


@dataclass(frozen=True)
class Instruction:
    text: str
    at: float
    author: str = ""  # the account that gave it, unless code did


@dataclass(frozen=True)
class Takes:
    reply: Turn
    by_number: Mapping[int, Take] = field(default_factory=dict)  # in order, with the one on screen
    instruction: str = ""

    @property
    def shown(self) -> Take:
        return self.by_number[self.reply.take]

    @property
    def done(self) -> tuple[Done, ...]:
        """By the tools of any take: swiping away from one undoes nothing."""
        return tuple({one.call: one for take in self.by_number.values() for one in take.done}.values())


@dataclass(frozen=True)
class Kept:
    """One entry of a record, as erasure sees it."""

    reply: int
    name: str
    entry: Take | Instruction

    @property
    def is_off_screen(self) -> bool:
        return isinstance(self.entry, Take) and bool(self.entry.turn.text)


@dataclass(frozen=True)
class _Sources:
    sources: tuple[Source, ...]


async def read(redis: Store, reply: Turn) -> Takes:
    stored, bulk = await redis.pipeline(transaction=False).hgetall(TAKES(reply.id)).hgetall(BULK(reply.id)).execute()
    instruction = unpack(Instruction, raw).text if (raw := stored.pop(INSTRUCTION.encode(), None)) else ""
    takes = {int(number): _with_bulk(unpack(Take, raw), bulk) for number, raw in stored.items()}
    takes[reply.take] = replace(takes.get(reply.take, Take(reply)), turn=reply)
    return Takes(reply, dict(sorted(takes.items())), instruction)


async def glance(redis: Store, reply: Turn) -> tuple[list[int], Take]:
    """The numbers of a reply's takes, and the one on screen without its bulk. It is cheap enough to ask of a page."""
    key = TAKES(reply.id)
    names, raw = await redis.pipeline(transaction=False).hkeys(key).hget(key, str(reply.take)).execute()
    numbers = {reply.take, *(int(name) for name in names if name != INSTRUCTION.encode())}
    return sorted(numbers), replace(unpack(Take, raw), turn=reply) if raw else Take(reply)


def put(tx: Transaction, take: Take, *, on_screen: bool) -> None:
    turn, bulk = replace(take.turn, messages=()), dict[str, bytes]()
    if on_screen:
        if replace(take, trace=None) == Take(take.turn):
            return
        turn, take = replace(turn, text=""), replace(take, trace=None)
    if take.sources:
        bulk[f"sources {turn.take}"] = pack(_Sources(take.sources))
    done = tuple(replace(one, receipt=_without_files(one.receipt, bulk)) for one in take.done)
    light = replace(take, turn=turn, under=_without_files(take.under, bulk), done=done, sources=())
    _write(tx, turn, str(turn.take), pack(light))
    if bulk:
        tx.hset(BULK(turn.id), mapping=bulk).expire(BULK(turn.id), BULK.seconds)


def put_instruction(tx: Transaction, reply: Turn, instruction: Instruction) -> None:
    _write(tx, reply, INSTRUCTION, pack(instruction))


def remove(tx: Transaction, reply: int, number: int) -> None:
    tx.hdel(TAKES(reply), number).hdel(BULK(reply), f"sources {number}")


def _write(tx: Transaction, reply: Turn, name: str, value: bytes) -> None:
    listing, now = TAKES_IN(reply.chat), time()
    tx.hset(TAKES(reply.id), name, value).expire(TAKES(reply.id), TAKES.seconds)
    tx.zadd(listing, {reply.id: now}).zremrangebyscore(listing, "-inf", now - TAKES.seconds)
    tx.expire(listing, TAKES_IN.seconds)


def _without_files(notice: Notice | None, bulk: dict[str, bytes]) -> Notice | None:
    """Each file's data moves to `bulk`, and its name there takes its place."""
    if not notice:
        return None
    names = [sha256(file.data).hexdigest() for file in notice.files]
    bulk |= {name: b64encode(file.data) for name, file in zip(names, notice.files, strict=True)}
    return replace(
        notice, files=[File(file.name, name.encode()) for name, file in zip(names, notice.files, strict=True)]
    )


def _with_bulk(take: Take, bulk: Mapping[bytes, bytes]) -> Take:
    def whole(notice: Notice | None) -> Notice | None:
        if not notice:
            return None
        files = [File(file.name, b64decode(bulk[file.data])) for file in notice.files if file.data in bulk]
        return replace(notice, files=files)

    raw = bulk.get(f"sources {take.turn.take}".encode())
    done = tuple(replace(one, receipt=whole(one.receipt)) for one in take.done)
    return replace(take, under=whole(take.under), done=done, sources=unpack(_Sources, raw).sources if raw else ())


# What follows is for erasing.


async def kept_in(redis: Store, chats: Iterable[str]) -> list[Kept]:
    listings, load = [TAKES_IN(chat) for chat in chats], redis.pipeline(transaction=False)
    if not (replies := [int(reply) for reply in await redis.zunion(listings)] if listings else []):
        return []
    for reply in replies:
        load.hgetall(TAKES(reply))
    records = zip(replies, await load.execute(), strict=True)
    stored = [(reply, name.decode(), raw) for reply, record in records for name, raw in record.items()]
    return await asyncio.to_thread(lambda: [Kept(reply, name, _entry(name, raw)) for reply, name, raw in stored])


def _entry(name: str, raw: bytes) -> Take | Instruction:
    return unpack(Instruction, raw) if name == INSTRUCTION else unpack(Take, raw)


async def chats_with_takes(redis: Store) -> list[str]:
    before, _, after = TAKES_IN.pattern().partition("*")
    return [
        name.decode().removeprefix(before).removesuffix(after)
        async for name in redis.scan_iter(f"{before}*{after}", 5000)
    ]


def drop(tx: Transaction, entries: Iterable[Kept]) -> None:
    for kept in entries:
        tx.hdel(TAKES(kept.reply), kept.name).delete(BULK(kept.reply))


def drop_all(tx: Transaction, turns: Iterable[Turn]) -> None:
    for reply in turns:
        if reply.role == "persona":
            tx.delete(TAKES(reply.id), BULK(reply.id)).zrem(TAKES_IN(reply.chat), reply.id)


def drew_on_any(take: Take, ids: Sequence[int]) -> bool:
    """`ids` are in order. A greeting drew on nothing."""
    return bool(take.turn.drew_on) and drew_on(take.turn, ids)


async def drop_drawn_from(redis: Store, tx: Transaction, chats: Iterable[str], erased: Sequence[Turn]) -> None:
    """Nobody sees a take that is off screen, so it goes without a look at whether it repeats anything."""
    ids = sorted(turn.id for turn in erased)
    words = cache(lambda: {word for turn in erased for word in telling(pieces(turn.whole_text))})
    for kept in await kept_in(redis, chats):
        if not (isinstance(take := kept.entry, Take) and drew_on_any(take, ids)):
            continue
        if kept.is_off_screen or not (await asyncio.to_thread(words)).isdisjoint(pieces(take.added_text)):
            drop(tx, [kept])
        else:
            tx.delete(BULK(kept.reply))
