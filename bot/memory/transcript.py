"""The one record of what was said. History, summaries and the index are all views of it."""

from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from itertools import count
from time import time

import orjson

from greenroom.bot.memory import sieves
from greenroom.bot.memory.turns import Audience, Conversation, Turn, turn_id
from greenroom.bot.store import Key, Store, Transaction, defer, pack, unpack

TURNS = Key("turns", holds_words=True)  # turn id -> Turn
CONVERSATIONS = Key("conversations", holds_words=True)  # number -> Conversation
LAST_NUMBER = Key("conversations:last")
LAST_PLACES = Key("conversations:places")
CONVERSATIONS_IN = Key("chat:{chat}:conversations")
TURNS_IN = Key("conversation:{number}")
CASTS_IN = Key("conversation:{number}:casts")  # each set of witnesses that its turns have
TURNS_BEFORE = Key("conversation:{number}:cast:{cast}")  # the turns that just those witnessed
TURNS_OF = Key("person:{account}:turns")
CHATS_OF = Key("person:{account}:chats")  # where those are, or once were
REPLIES_FROM = Key("document:{id}:replies")  # it outlives the document
NOTES_IN = Key("chat:{chat}:notes")
SHOWN_BY = Key("chat:{chat}:messages")  # a platform's message id -> turn id
ERASED = Key("chat:{chat}:erased")  # the ids of people's messages whose words were erased
UNINDEXED = Key("index:turns")  # turns that were added, changed or erased since the index last saw them
INDEX_DELAY = 1.0  # lets one job take a batch; until then a new turn is in the window anyway
PAGE = 500


class Transcript:
    """Reads take an audience. Writes join the caller's transaction."""

    def __init__(self, redis: Store) -> None:
        self.redis = redis

    async def begin(self, tx: Transaction, conversation: Conversation) -> int:
        """Give a new conversation its number."""
        number: int = await self.redis.incr(LAST_NUMBER)
        tx.hset(CONVERSATIONS, number, pack(replace(conversation, number=number)))
        tx.zadd(CONVERSATIONS_IN(conversation.chat), {number: conversation.started})
        return number

    async def reserve(self, conversation: int, size: int = 1) -> range:
        """Ids for the conversation's next turns. One that goes unused leaves a harmless gap."""
        last = turn_id(conversation, await self.redis.hincrby(LAST_PLACES, conversation, size))
        return range(last - size + 1, last + 1)

    def put(self, tx: Transaction, turns: Sequence[Turn]) -> None:
        """Store new turns, or new versions of old ones."""
        if not turns:
            return
        tx.hset(TURNS, mapping={turn.id: pack(turn) for turn in turns})
        list_turns(tx, turns)
        for turn in turns:
            if turn.messages:
                tx.hset(SHOWN_BY(turn.chat), mapping=dict.fromkeys(turn.messages, turn.id))
        _reindex(tx, turns)

    def remove(self, tx: Transaction, turns: Sequence[Turn]) -> None:
        """Only the turns themselves: `bot.memory.erase` also reaches what was made from them."""
        if not turns:
            return
        tx.hdel(TURNS, *(turn.id for turn in turns))
        for listing, listed in _listings(turns).items():
            tx.zrem(listing, *listed)
        sieves.outdate(tx, turns)
        for turn in turns:
            if turn.messages:
                tx.hdel(SHOWN_BY(turn.chat), *turn.messages)
        _reindex(tx, turns)

    async def get(self, audience: Audience, ids: Iterable[int | bytes]) -> list[Turn]:
        """Those of the turns that still exist and that the audience may read, in the order given."""
        return [turn for turn in await self.for_upkeep(ids) if audience.admits(turn)]

    async def latest(
        self, audience: Audience, conversation: int, limit: int, after: int = 0, before: int = 0
    ) -> list[Turn]:
        """The conversation's last `limit` turns with ids above `after`, and below any `before`, oldest first."""
        found: list[Turn] = []
        top, listings = f"({before}" if before else "+inf", await self._witnessed(conversation, audience.persona)
        while listings and len(found) < limit:
            read = self.redis.pipeline(transaction=False)
            for listing in listings:
                read.zrevrangebyscore(listing, top, f"({after}", 0, limit)
            ids = sorted((int(turn) for listed in await read.execute() for turn in listed), reverse=True)[:limit]
            found += await self.get(audience, ids)
            if len(ids) < limit:
                break
            top = f"({ids[-1]}"
        return found[:limit][::-1]

    async def _witnessed(self, conversation: int, persona: str | None) -> list[str]:
        """The listings that together hold what the persona witnessed of the conversation, and no more."""
        casts = await self.redis.smembers(CASTS_IN(conversation)) if persona else ()
        present = [cast for cast in casts if persona in orjson.loads(cast)]
        if len(present) == len(casts):
            return [TURNS_IN(conversation)]
        return [_turns_before(conversation, cast) for cast in present]

    async def earliest(self, audience: Audience, conversation: int, limit: int) -> list[Turn]:
        return await self.get(audience, await self.redis.zrange(TURNS_IN(conversation), 0, limit - 1))

    async def latest_by(self, audience: Audience, account: str, limit: int) -> list[Turn]:
        """What the account itself said last, newest first."""
        found: list[Turn] = []
        for start in count(0, PAGE):
            ids = await self.redis.zrevrange(TURNS_OF(account), start, start + PAGE - 1)
            found += [turn for turn in await self.get(audience, ids) if turn.role == "person"]
            if len(found) >= limit or len(ids) < PAGE:
                break
        return found[:limit]

    async def read(self, audience: Audience, conversation: int) -> AsyncIterator[Turn]:
        """The whole conversation, in order."""
        async for turn in self.whole(conversation):
            if audience.admits(turn):
                yield turn

    async def shown_by(self, audience: Audience, chat: str, message: str) -> Turn | None:
        """The turn that a platform message shows."""
        found = await self.redis.hget(SHOWN_BY(chat), message)
        return next(iter(await self.get(audience, [found] if found else [])), None)

    async def was_erased(self, chat: str, message: str) -> bool:
        """Whether a person's message was erased, so that its words must not be shown or stored again."""
        return bool(await self.redis.sismember(ERASED(chat), message))

    async def notes(self, audience: Audience) -> list[Turn]:
        """The notes pinned in the audience's chats, oldest first."""
        ids = await self.redis.zunion([NOTES_IN(chat) for chat in audience.chats])
        return sorted(await self.get(audience, ids), key=lambda note: note.at)

    async def notebook(self, tx: Transaction, chat: str) -> int:
        """The number of the conversation that holds the chat's notes, begun if there is none."""
        found = [conversation.number for conversation in await self.conversations(chat) if conversation.notes]
        return found[0] if found else await self.begin(tx, Conversation(0, chat, time(), notes=True))

    async def loadable(self, chat: str) -> list[Conversation]:
        """The chat's conversations that hold turns, oldest first. People know them by their place here, from 1."""
        found = [conversation for conversation in await self.conversations(chat) if not conversation.notes]
        read = self.redis.pipeline(transaction=False)
        for conversation in found:
            read.exists(TURNS_IN(conversation.number))
        return [conversation for conversation, held in zip(found, await read.execute(), strict=True) if held]

    async def length(self, conversation: int) -> int:
        return int(await self.redis.zcard(TURNS_IN(conversation)))

    async def conversations(self, chat: str) -> list[Conversation]:
        """The chat's conversations and its notes, oldest first."""
        numbers = await self.redis.zrange(CONVERSATIONS_IN(chat), 0, -1)
        found = await self.redis.hmget(CONVERSATIONS, numbers) if numbers else []
        return [unpack(Conversation, raw) for raw in found if raw]

    # What follows is for indexing, erasing and the operator's own commands. None of it may reach a prompt or a chat.

    async def for_upkeep(self, ids: Iterable[int | bytes]) -> list[Turn]:
        wanted = list(ids)
        return [unpack(Turn, raw) for raw in await self.redis.hmget(TURNS, wanted) if raw] if wanted else []

    def owned_by(self, account: str) -> AsyncIterator[Turn]:
        """What the account said, noted, imported or was answered, in every chat."""
        return self._listed(TURNS_OF(account))

    def whole(self, conversation: int) -> AsyncIterator[Turn]:
        return self._listed(TURNS_IN(conversation))

    async def replies_from(self, documents: Iterable[str]) -> list[Turn]:
        """The replies, in every chat, that were given passages of the documents."""
        found = {turn.id: turn for document in documents async for turn in self._listed(REPLIES_FROM(document))}
        return list(found.values())

    async def drop_conversations(self, tx: Transaction, chat: str) -> None:
        """The records of a chat's conversations, once their turns are erased."""
        for conversation in await self.conversations(chat):
            tx.hdel(CONVERSATIONS, conversation.number).delete(CASTS_IN(conversation.number))
        tx.delete(CONVERSATIONS_IN(chat))

    async def all_conversations(self) -> list[Conversation]:
        found = [unpack(Conversation, raw) async for _, raw in self.redis.hscan_iter(CONVERSATIONS, count=PAGE)]
        return sorted(set(found), key=lambda conversation: conversation.number)

    async def _listed(self, listing: str, after: int = 0) -> AsyncIterator[Turn]:
        while ids := await self.redis.zrangebyscore(listing, f"({after}", "+inf", 0, PAGE):
            for turn in await self.for_upkeep(ids):
                yield turn
            after = int(ids[-1])


def owners(turn: Turn) -> set[str]:
    """The accounts whose `/forget me` erases the turn."""
    return {turn.asker if turn.role == "persona" else turn.author, turn.importer, *turn.editors} - {""}


def list_turns(tx: Transaction, turns: Sequence[Turn]) -> None:
    """Enter stored turns in all the listings that lead to them."""
    for listing, listed in _listings(turns).items():
        tx.zadd(listing, {turn: turn for turn in listed})
    for number, witnesses in {(turn.conversation, turn.witnesses) for turn in turns}:
        tx.sadd(CASTS_IN(number), _cast(witnesses))
    for account, chat in {(account, turn.chat) for turn in turns for account in owners(turn)}:
        tx.sadd(CHATS_OF(account), chat)
    sieves.outdate(tx, turns)


def _listings(turns: Sequence[Turn]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for turn in turns:
        names = [TURNS_IN(turn.conversation), _turns_before(turn.conversation, _cast(turn.witnesses))]
        names += [*map(TURNS_OF, owners(turn)), *map(REPLIES_FROM, turn.documents)]
        for name in [*names, NOTES_IN(turn.chat)] if turn.role == "note" else names:
            found.setdefault(name, []).append(turn.id)
    return found


def _cast(witnesses: Iterable[str]) -> bytes:
    return orjson.dumps(sorted(witnesses))


@lru_cache(maxsize=1024)
def _turns_before(conversation: int, cast: bytes) -> str:
    return TURNS_BEFORE(conversation, sha256(cast).hexdigest()[:16])


def _reindex(tx: Transaction, turns: Sequence[Turn]) -> None:
    tx.sadd(UNINDEXED, *(turn.id for turn in turns))
    defer(tx, "index", delay=INDEX_DELAY)
