"""Erasing turns, with everything that was made from them."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace

from greenroom.bot.memory import photos, summaries, traces
from greenroom.bot.memory.echoes import echoes
from greenroom.bot.memory.transcript import CONVERSATIONS, Transcript
from greenroom.bot.memory.turns import Conversation, Turn
from greenroom.bot.store import Key, Transaction, defer, pack, unpack

# The conversations whose replies drew on this chat's turns from outside their window.
READERS = Key("chat:{chat}:readers")


def note_readers(tx: Transaction, reply: Turn, borrowed: Iterable[Turn]) -> None:
    for chat in {turn.chat for turn in borrowed if turn.conversation != reply.conversation}:
        tx.sadd(READERS(chat), reply.conversation)


async def erase(transcript: Transcript, tx: Transaction, turns: Sequence[Turn]) -> None:
    """The transcript, summaries, traces and pictures follow at once, and the index by a job."""
    transcript.remove(tx, turns)
    traces.forget(tx, turns)
    photos.forget(tx, [picture for turn in turns for picture in turn.pictures])
    earliest = {turn.conversation: turn.id for turn in sorted(turns, key=lambda turn: -turn.id)}
    for number, turn in earliest.items():
        await summaries.outdate(transcript.redis, tx, number, turn)
        # An imported title is made of the conversation's words.
        if (raw := await transcript.redis.hget(CONVERSATIONS, number)) and (found := unpack(Conversation, raw)).title:
            tx.hset(CONVERSATIONS, number, pack(replace(found, title="")))


def scrub_disk(tx: Transaction, delay: float = 0) -> None:
    """Have what was erased taken out of the stores' files too."""
    defer(tx, "scrub", delay=delay)
    defer(tx, "compact_index", delay=delay + 60)


async def with_replies(transcript: Transcript, turns: Sequence[Turn], words: str = "") -> list[Turn]:
    """The turns, the replies to them, and later replies anywhere that drew on them and repeat them."""
    found = {turn.id: turn for turn in turns}
    nearby: dict[int, list[Turn]] = {}
    fresh = list(turns)
    while fresh:
        numbers = {turn.conversation for turn in fresh}
        numbers |= set(map(int, await transcript.redis.sunion([READERS(chat) for chat in {t.chat for t in fresh}])))
        for number in numbers - nearby.keys():
            nearby[number] = [turn async for turn in transcript.whole(number)]
        others = [turn for listed in nearby.values() for turn in listed if turn.id not in found]
        fresh = await asyncio.to_thread(echoes, list(found.values()), others, words)
        found |= {turn.id: turn for turn in fresh}
    return list(found.values())
