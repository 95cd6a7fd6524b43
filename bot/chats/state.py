"""Each chat's settings, and the list of chats that the bot knows."""

from dataclasses import replace
from typing import Any, Literal

import orjson
from pydantic import BaseModel

from greenroom.bot.base.messages import Chat
from greenroom.bot.chats.inheriting import Layers
from greenroom.bot.personas.schema import Strategy
from greenroom.bot.store import Key, Store, Transaction, unpack

CHAT_STATE = Key("chat:{chat}", holds_words=True)
KNOWN = Key("chats")  # id -> Chat
LAST_SEEN = Key("chats:last")  # id -> the id of the last message received there
RESTORED_AT = Key("chats:restored")  # when a backup last took the place of the record, and set those ids back
MOVED = Key("chats:moved")  # a group's new id -> its first one, under which its data stays


class ChatState(BaseModel):
    """Stored as a hash, a field each, so that two changes at once cannot undo each other.

    A thread has its channel's value of each field that it does not hold, but for `inheriting.NOT_INHERITED`.
    """

    conversation: int = 0  # 0 until the first turn after /new
    persona: str = ""
    cast: list[str] | None = None  # None is the default cast
    invited: list[str] | Literal["all"] = []  # the bundled personas that stay in that, beside the space's own
    cast_since: float = 0
    instructions: dict[str, str] = {}  # by persona id
    presets: dict[str, dict[str, str]] = {}  # by persona id, then by name
    note: str = ""  # the author's note
    memory: Strategy | None = None
    model: str = ""
    timezone: str = ""
    asked_where: bool = False  # so the next message may be the name of a place
    language: str = ""  # of notices; if empty, each person's own
    streaming: bool | None = None
    recall: bool = True
    tools: bool = True
    record: bool = False
    proxies: bool = False
    listen: bool = True
    answer: Literal["named", "always", "sometimes"] = "named"
    unanswered: int = 0  # lines that addressed nobody, since a persona last had the chance to chime in
    voice: Literal["on", "off", "auto"] = "auto"
    chain: str = ""  # the chain that waits for a person's answer

    @property
    def narrowed(self) -> bool:
        """Whether a moderator has chosen who is present, so that one of them may have been away before."""
        return self.cast is not None or self.invited not in ([], "all")

    @classmethod
    def of(cls, layers: Layers) -> "ChatState":
        return cls.model_validate(layers.merged())


class Chats:
    def __init__(self, redis: Store) -> None:
        self._redis = redis
        self._moved: dict[str, str] | None = None

    async def state(self, chat: Chat | str) -> ChatState:
        """With what a thread inherits. An id costs a look-up, and knows no channel until a message has come."""
        if isinstance(chat, str):
            chat = await self.find(chat) or Chat(chat, chat, private=False)
        load = self._redis.pipeline(transaction=False).hgetall(CHAT_STATE(chat.id)).hgetall(CHAT_STATE(chat.channel))
        return ChatState.of(Layers.from_hashes(*await load.execute()))

    async def threads(self, channel: str) -> list[Chat]:
        return [chat for chat, _ in await self.known(channel.partition(":")[0]) if chat.channel == channel]

    def change(self, tx: Transaction, chat: str, **fields: Any) -> None:
        tx.hset(CHAT_STATE(chat), mapping={name: orjson.dumps(value) for name, value in fields.items()})

    async def find(self, chat: str) -> Chat | None:
        """The chat with this id, if a message ever came from it. A moved group is found by either id."""
        raw = await self._redis.hget(KNOWN, await self.first_id(chat))
        return unpack(Chat, raw) if raw else None

    async def known(self, platform: str) -> list[tuple[Chat, str]]:
        last = {chat: seen async for chat, seen in self._redis.hscan_iter(LAST_SEEN, f"{platform}:*", count=1000)}
        chats = await self._redis.hmget(KNOWN, list(last)) if last else []
        return [(unpack(Chat, raw), seen.decode()) for raw, seen in zip(chats, last.values(), strict=True) if raw]

    async def first_id(self, name: str) -> str:
        """The id under which the data of a chat or a space is kept."""
        if self._moved is None:  # read once: only the process that receives a group's messages can move it
            self._moved = {new.decode(): old.decode() for new, old in (await self._redis.hgetall(MOVED)).items()}
        space = ":".join(name.split(":")[:2])
        return self._moved.get(space, space) + name[len(space) :]

    async def settled(self, chat: Chat) -> Chat:
        """The chat under its first id."""
        space = await self.first_id(chat.space)
        return chat if space == chat.space else replace(chat, id=await self.first_id(chat.id), space=space)

    async def move(self, old: str, new: str) -> None:
        await self._redis.hset(MOVED, new, await self.first_id(old))
        self._moved = None
