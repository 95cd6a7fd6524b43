"""The characters that people play, one for each account and space. Rights, memory and erasure go by the account."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from greenroom.bot.base.messages import Message
from greenroom.bot.store import Key, Store, Transaction, pack, unpack

CHARACTERS = Key("players:{space}", holds_words=True)  # account -> Character, without its description
DESCRIPTIONS = Key("players:{space}:about", holds_words=True)  # apart, since a prompt needs few of them
SPACES_OF = Key("person:{account}:characters")


@dataclass(frozen=True, slots=True)
class Character:
    account: str
    player: str  # the account's own name
    name: str
    at: float = 0
    description: str = ""


def save(tx: Transaction, space: str, character: Character) -> None:
    tx.hset(CHARACTERS(space), character.account, pack(replace(character, description="")))
    tx.hset(DESCRIPTIONS(space), character.account, character.description).sadd(SPACES_OF(character.account), space)


def remove(tx: Transaction, space: str, account: str) -> None:
    tx.hdel(CHARACTERS(space), account).hdel(DESCRIPTIONS(space), account).srem(SPACES_OF(account), space)


async def played_in(redis: Store, message: Message) -> str:
    return name_for(message, await redis.hget(CHARACTERS(message.chat.space), message.author.id))


def name_for(message: Message, stored: bytes | None) -> str:
    """The name of the character that the message is from. A proxied post has one of its own."""
    return unpack(Character, stored).name if stored and not message.proxied else ""


async def of_account(redis: Store, space: str, account: str) -> Character | None:
    raw = await redis.hget(CHARACTERS(space), account)
    return (await described(redis, space, [unpack(Character, raw)]))[0] if raw else None


async def of_space(redis: Store, space: str) -> list[Character]:
    """Without their descriptions."""
    return [unpack(Character, raw) for raw in await redis.hvals(CHARACTERS(space))]


async def described(redis: Store, space: str, characters: Sequence[Character]) -> list[Character]:
    texts = await redis.hmget(DESCRIPTIONS(space), [one.account for one in characters]) if characters else []
    return [replace(one, description=(text or b"").decode()) for one, text in zip(characters, texts, strict=True)]
