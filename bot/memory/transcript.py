"""The one record of what was said. History, summaries and the index are all views of it."""

from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import replace
from itertools import count
from time import time

from greenroom.bot.memory.turns import Audience, Conversation, Turn, turn_id
from greenroom.bot.store import Key, Store, Transaction, defer, pack, unpack

TURNS = Key("turns", holds_words=True)  # turn id -> Turn
CONVERSATIONS = Key("conversations", holds_words=True)  # number -> Conversation
LAST_NUMBER = Key("conversations:last")
LAST_PLACES = Key("conversations:places")
CONVERSATIONS_IN = Key("chat:{chat}:conversations")
TURNS_IN = Key("conversation:{number}")
TURNS_OF = Key("person:{account}:turns")
NOTES_IN = Key("chat:{chat}:notes")
SHOWN_BY = Key("chat:{chat}:messages")  # a platform's message id -> turn id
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
        for turn in turns:
            for listing in _listings(turn):
                tx.zadd(listing, {turn.id: turn.id})
            if turn.messages:
                tx.hset(SHOWN_BY(turn.chat), mapping=dict.fromkeys(turn.messages, turn.id))
        _reindex(tx, turns)

    def remove(self, tx: Transaction, turns: Sequence[Turn]) -> None:
        """Only the turns themselves: `bot.memory.erase` also reaches what was made from them."""
        if not turns:
            return
        tx.hdel(TURNS, *(turn.id for turn in turns))
        for turn in turns:
            for listing in _listings(turn):
                tx.zrem(listing, turn.id)
            if turn.messages:
                tx.hdel(SHOWN_BY(turn.chat), *turn.messages)
        _reindex(tx, turns)

    async def get(self, audience: Audience, ids: Iterable[int | bytes]) -> list[Turn]:
        """Those of the turns that still exist and that the audience may read, in the order given."""
        return [turn for turn in await self.for_upkeep(ids) if audience.admits(turn)]

    async def latest(self, audience: Audience, conversation: int, limit: int, after: int = 0) -> list[Turn]:
        """The conversation's last `limit` turns with ids above `after`, oldest first."""
        found: list[Turn] = []
        before = "+inf"
        while len(found) < limit:
            ids = await self.redis.zrevrangebyscore(TURNS_IN(conversation), before, f"({after}", 0, limit)
            found += await self.get(audience, ids)
            if len(ids) < limit:
                break
            before = f"({int(ids[-1])}"
        return found[:limit][::-1]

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

    async def drop_conversations(self, tx: Transaction, chat: str) -> None:
        """The records of a chat's conversations, once their turns are erased."""
        for conversation in await self.conversations(chat):
            tx.hdel(CONVERSATIONS, conversation.number)
        tx.delete(CONVERSATIONS_IN(chat))

    async def all_conversations(self) -> list[Conversation]:
        found = [unpack(Conversation, raw) async for _, raw in self.redis.hscan_iter(CONVERSATIONS, count=PAGE)]
        return sorted(set(found), key=lambda conversation: conversation.number)

    async def _listed(self, listing: str, after: int = 0) -> AsyncIterator[Turn]:
        while ids := await self.redis.zrangebyscore(listing, f"({after}", "+inf", 0, PAGE):
            for turn in await self.for_upkeep(ids):
                yield turn
            after = int(ids[-1])


def _listings(turn: Turn) -> list[str]:
    owners = {turn.asker if turn.role == "persona" else turn.author, turn.importer} - {""}
    notes = [NOTES_IN(turn.chat)] if turn.role == "note" else []
    return [TURNS_IN(turn.conversation), *notes, *(TURNS_OF(owner) for owner in owners)]


def _reindex(tx: Transaction, turns: Sequence[Turn]) -> None:
    tx.sadd(UNINDEXED, *(turn.id for turn in turns))
    defer(tx, "index", delay=INDEX_DELAY)
