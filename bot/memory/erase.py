"""Erasing turns, with everything that was made from them."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from greenroom.bot.memory import erasures, photos, sieves, summaries, takes, traces
from greenroom.bot.memory.echoes import NEAR, Echoes, Embed
from greenroom.bot.memory.erasures import Erasure
from greenroom.bot.memory.lineage import GONE_ANSWERS, GONE_REPLIES, gone, note_gone, passing_on
from greenroom.bot.memory.search import Search
from greenroom.bot.memory.transcript import CONVERSATIONS, ERASED, Transcript
from greenroom.bot.memory.turns import Conversation, Turn
from greenroom.bot.store import HOUR, Key, Store, Transaction, defer, pack, unpack

# The conversations whose replies drew on this chat's turns from outside their window.
READERS = Key("chat:{chat}:readers")
LAZY_SCRUB = HOUR  # for edits and deletions: they are frequent, and each rewrite of Redis's files takes all of them
MOST_SIFTED = 300  # terms; with more, nearly every block would get through


def note_readers(tx: Transaction, reply: Turn, borrowed: Iterable[Turn]) -> None:
    for chat in {turn.chat for turn in borrowed if turn.conversation != reply.conversation}:
        tx.sadd(READERS(chat), reply.conversation)


async def erase(transcript: Transcript, tx: Transaction, turns: Sequence[Turn]) -> None:
    """The transcript, summaries, traces, takes and pictures follow at once, and the index by a job."""
    transcript.remove(tx, turns)
    photos.forget(tx, [picture for turn in turns for picture in turn.pictures])
    for turn in turns:
        if turn.role != "persona" and turn.messages:
            tx.sadd(ERASED(turn.chat), *turn.messages)
    note_gone(tx, turns)
    takes.drop_all(tx, turns)
    await outdate(transcript.redis, tx, turns)


async def outdate(redis: Store, tx: Transaction, turns: Sequence[Turn]) -> None:
    """Drop what was made from these turns' words."""
    if not turns:
        return
    erasures.record(tx, Erasure(tuple(turn.id for turn in turns)))
    traces.forget(tx, turns)
    await drop_takes(redis, tx, turns)
    earliest = {turn.conversation: turn.id for turn in sorted(turns, key=lambda turn: -turn.id)}
    for number, turn in earliest.items():
        await summaries.outdate(redis, tx, number, turn)
        # An imported title is made of the conversation's words.
        if (raw := await redis.hget(CONVERSATIONS, number)) and (found := unpack(Conversation, raw)).title:
            tx.hset(CONVERSATIONS, number, pack(replace(found, title="")))


async def drop_takes(redis: Store, tx: Transaction, turns: Sequence[Turn]) -> None:
    """Those that drew on the turns, or on a reply that did and has gone or changed since."""
    chats, between = await _scope(redis, turns)
    await takes.drop_drawn_from(redis, tx, chats, [*turns, *between])


async def drop_takes_from_documents(redis: Store, tx: Transaction, documents: Iterable[str]) -> None:
    """A take that left the screen counts among its documents' gone answers."""
    if answers := await gone(redis, map(GONE_ANSWERS, documents)):
        replies = {answer.id for answer in answers}
        kept = await takes.kept_in(redis, {answer.chat for answer in answers})
        takes.drop(tx, [one for one in kept if one.reply in replies and one.is_off_screen])
        await drop_takes(redis, tx, answers)


def scrub_disk(tx: Transaction, delay: float = 0) -> None:
    """Have what was erased taken out of the stores' files too."""
    defer(tx, "scrub", delay=delay)
    defer(tx, "compact_index", delay=delay + 60)


@dataclass(frozen=True)
class Reach:
    """Which replies go with a turn, besides those that drew on it and repeat it."""

    words: str = ""  # those that drew on it and mention these
    answers: bool = False  # those that answer it
    embed: Embed | None = None  # those that may tell of it in other words
    staying: Sequence[Turn] = ()  # new versions of the turns: what these still say is not being erased


async def replies_to(
    transcript: Transcript, sources: Sequence[Turn], reach: Reach, tx: Transaction | None = None
) -> list[Turn]:
    """The replies, in any chat, that would keep the sources' words alive.

    Pass the transaction that will erase them, and replies that are being written meanwhile are not stored.
    """
    search, found, fresh = Search(transcript), {turn.id: turn for turn in sources}, list(sources)
    echoes = await asyncio.to_thread(Echoes, sources, reach.words)
    while fresh:
        if tx is not None:
            await erasures.announce(transcript.redis, tx, Erasure(tuple(turn.id for turn in fresh)))
        chats, between = await _scope(transcript.redis, list(found.values()))
        await search.look_in(chats)
        await _read_around(search, echoes, found, reach.words)
        others = [*reach.staying, *(turn for turn in search.turns if turn.id not in found)]
        fresh = await asyncio.to_thread(echoes.repeating, [*found.values(), *between], others)
        if reach.answers:
            fresh += [turn for turn in others if not found.keys().isdisjoint(turn.answers)]
        if reach.embed:
            suspects = await asyncio.to_thread(echoes.suspects, others)
            # Only a repetition hands the doubt on. If a likeness did, it would run through all talk on one subject.
            for reply in fresh:
                echoes.passed_on(reply, suspects.get(reply, ()))
            fresh += await asyncio.to_thread(echoes.asked_about, suspects, others)
            clear = suspects.keys() - fresh
            fresh += await echoes.alike({reply: suspects[reply] for reply in clear}, reach.embed)
        found |= {turn.id: turn for turn in fresh}
    given = {turn.id for turn in sources}
    return [turn for turn in found.values() if turn.id not in given]


async def replies_after_gone_answers(transcript: Transcript, documents: Iterable[str]) -> list[Turn]:
    """The replies that had before them an answer from the documents which has been erased since."""
    if not (answers := await gone(transcript.redis, map(GONE_ANSWERS, documents))):
        return []
    search = Search(transcript)
    await search.look_in(await _readers(transcript.redis, {answer.chat for answer in answers}))
    await _read_after(search, [answer.id for answer in answers])
    await search.gather(sieves.borrowing(answer.id for answer in answers))
    return [
        reply
        for reply in search.turns
        for first, last in reply.drew_on
        if any(max(first, last - NEAR) <= answer.id <= last and reply.at < answer.at for answer in answers)
    ]


async def _scope(redis: Store, erased: Sequence[Turn]) -> tuple[set[str], list[Turn]]:
    """The chats that the turns' words may have reached, and the replies, gone since, that may have passed them on."""
    chats, between = set[str](), list[Turn]()
    while (wider := await _readers(redis, {turn.chat for turn in (*erased, *between)})) != chats:
        chats = wider
        between = await asyncio.to_thread(passing_on, erased, await gone(redis, map(GONE_REPLIES, chats)))
    return chats, between


async def _read_after(search: Search, turns: Iterable[int]) -> None:
    for block in {sieves.block_of(turn + ahead) for turn in turns for ahead in (0, NEAR)}:
        await search.read(block)


async def _readers(redis: Store, chats: set[str]) -> set[str]:
    """The chats, and those whose replies drew on them."""
    numbers = list(await redis.sunion([READERS(chat) for chat in chats]))
    records = await redis.hmget(CONVERSATIONS, numbers) if numbers else []
    return chats | {unpack(Conversation, raw).chat for raw in records if raw}


async def _read_around(search: Search, echoes: Echoes, erased: dict[int, Turn], words: str) -> None:
    """Read every block that could hold a reply to be erased, and enough others to tell which words are ordinary."""
    telling = [mark for mark in echoes.first_said if " " not in mark]
    if len(echoes.subjects) + len(telling) > MOST_SIFTED:
        await search.gather([])
        return
    await _read_after(search, erased)
    await search.gather(sieves.borrowing(echoes.subjects))
    if words:
        await search.gather(sieves.mentioning(words))

    async def ordinary_in(turns: Sequence[Turn]) -> set[str]:
        return await asyncio.to_thread(echoes.said_anyway, [turn for turn in turns if turn.id not in erased])

    ordinary = await ordinary_in(search.turns)
    for word in telling:
        blocks = search.blocks(sieves.saying(word))
        while word not in ordinary and (turns := await anext(blocks, None)) is not None:
            ordinary |= await ordinary_in(turns)
