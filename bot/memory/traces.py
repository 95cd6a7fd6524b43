"""What went into each reply, for /why. Turns are kept by id, so that a trace never outlives their words."""

from collections.abc import Iterable
from dataclasses import dataclass

from greenroom.bot.memory.turns import Turn
from greenroom.bot.store import DAY, Key, Store, Transaction, pack, unpack

DAYS = 7
TRACE = Key("why:{turn}", seconds=DAYS * DAY, holds_words=True)


@dataclass(frozen=True)
class Trace:
    model: str
    strategy: str
    instructions: str
    history: int = 0
    summary: bool = False
    one_off: bool = False  # /system or a tool added an instruction, which is not kept
    notes: tuple[int, ...] = ()
    recalled: tuple[int, ...] = ()
    lore: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    work: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    estimated: bool = False


def record(tx: Transaction, reply: Turn, trace: Trace) -> None:
    tx.set(TRACE(reply.id), pack(trace), ex=TRACE.seconds)


async def read(redis: Store, reply: Turn) -> Trace | None:
    raw = await redis.get(TRACE(reply.id))
    return unpack(Trace, raw) if raw else None


def forget(tx: Transaction, turns: Iterable[Turn]) -> None:
    if keys := [TRACE(turn.id) for turn in turns if turn.role == "persona"]:
        tx.delete(*keys)
