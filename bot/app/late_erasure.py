"""Committing a request without what was erased while it ran."""

from collections.abc import Sequence

from redis.exceptions import ConnectionError as RedisUnreachable

from greenroom.bot.app.waiting import as_turn
from greenroom.bot.chats.inbox import WORK, QueueFront
from greenroom.bot.chats.members import MEMBER
from greenroom.bot.chats.usage import NAMES
from greenroom.bot.memory import photos
from greenroom.bot.memory.erase import scrub_disk
from greenroom.bot.memory.erasures import ERASURES, FORGOTTEN, Erasure
from greenroom.bot.memory.transcript import ERASED
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply import Request, erase_turns
from greenroom.bot.store import Store, Transaction, atomically, commit_unless, unpack

# KEYS: the attempt's record, the erasures, the chat's erased messages, then each author's mark.
LOOK = """
return {redis.call('EXISTS', KEYS[1]), redis.call('ZRANGEBYSCORE', KEYS[2], '(' .. ARGV[1], '+inf'),
  redis.call('SMISMEMBER', KEYS[3], unpack(ARGV, 2)), redis.call('MGET', unpack(KEYS, 4))}
"""
# With the same keys and arguments.
OBJECT_IF_ANY = f"""
local _, erasures, erased, forgotten = unpack((function() {LOOK} end)())
local found = #erasures > 0
for _, mark in ipairs(erased) do found = found or mark == 1 end
for _, moment in ipairs(forgotten) do found = found or moment end
if found then redis.call('HSET', KEYS[1], 'erasure', 1) end
"""
SCRUB_DELAY = 2


async def erased_before_replay(request: Request, front: QueueFront) -> bool:
    """An erasure leaves an entry in its queue once an attempt has taken it. It must not be answered again."""
    return front.count("starts") > 1 and await request.services.transcript.was_erased(
        request.chat.id, request.message.id
    )


async def commit_unless_erased(request: Request, front: QueueFront) -> None:
    """Commit the request's effects and finish its entries."""
    message, stored, began = request.message, request.effects.turns, request.began
    said = [as_turn(message), *(turn for turn in stored if turn.role != "persona")]
    ids = [id for turn in said for id in turn.messages]
    watched = [ERASURES, ERASED(request.chat.id), *(FORGOTTEN(turn.author) for turn in said)]
    front.finish(whole := request.services.redis.pipeline())
    whole.command_stack[:0] = request.tx.command_stack
    tried = False
    try:
        if await commit_unless(
            request.services.redis, whole, [WORK(front.queue), *watched], OBJECT_IF_ANY, began, *ids
        ):
            return
    except RedisUnreachable:
        tried = True

    async def decide(redis: Store, tx: Transaction) -> None:
        nonlocal tried
        unfinished, noted, marked, forgotten = await redis.eval(
            LOOK, len(watched) + 1, WORK(front.queue), *watched, began, *ids
        )
        if tried and not unfinished:
            return  # it did commit, and only Redis's answer was lost
        tried = True
        erasures = [unpack(Erasure, raw) for raw in noted]
        erased_ids = {id for id, mark in zip(ids, marked, strict=True) if mark}
        chat_gone = any(request.chat.id in erasure.chats for erasure in erasures)
        erased = [
            turn
            for turn, before in zip(said, forgotten, strict=True)
            if chat_gone or turn.at < float(before or 0) or not erased_ids.isdisjoint(turn.messages)
        ]
        if message.kind in ("say", "cue") or (message.kind == "edit" and erased):
            await _queue_what_stays(request, tx, said, erased, erasures)
        else:
            tx.command_stack += request.tx.command_stack
        front.finish(tx)

    await atomically(request.services.redis, watched, decide)


async def _queue_what_stays(
    request: Request, tx: Transaction, said: Sequence[Turn], erased: Sequence[Turn], erasures: Sequence[Erasure]
) -> None:
    if len(erased) == len(said):
        photos.forget(tx, request.pictures)
        scrub_disk(tx, SCRUB_DELAY)
        return
    tx.command_stack += request.tx.command_stack
    replies = [turn for turn in request.effects.turns if turn.role == "persona"]
    if erased or any(_drew_on(reply, erasure) for reply in replies for erasure in erasures):
        # The words are gone, so there is no telling whether a reply repeats them.
        await erase_turns(request.services, tx, [*(turn for turn in erased if turn.id), *replies])
        scrub_disk(tx, SCRUB_DELAY)
    if said[0] in erased:
        tx.hdel(NAMES, request.author.id).delete(MEMBER(request.chat.space, request.author.id))


def _drew_on(reply: Turn, erasure: Erasure) -> bool:
    if reply.id in erasure.turns:  # it is a further take of a reply that has been erased
        return True
    return not set(reply.documents).isdisjoint(erasure.documents) or any(
        first <= turn <= last for first, last in reply.drew_on for turn in erasure.turns
    )
