"""What people are called in each server or group, so that its moderators can use names in place of ids."""

from collections.abc import Sequence

from greenroom.bot.base.messages import Person
from greenroom.bot.chats.usage import DAYS_KEPT, NAMES
from greenroom.bot.store import DAY, Key, Store, Transaction, pack, unpack

# It lasts as long as the usage figures that it labels.
MEMBER = Key("member:{space}:is:{account}", seconds=(DAYS_KEPT + 1) * DAY, holds_words=True)


def note(tx: Transaction, space: str, person: Person, *, unless_known: bool = False) -> None:
    tx.set(MEMBER(space, person.id), pack(person), ex=MEMBER.seconds, nx=unless_known)


async def of_space(redis: Store, space: str) -> list[Person]:
    """Those who have written there lately."""
    keys = {key async for key in redis.scan_iter(MEMBER(space, "*"), 5000)}
    return [unpack(Person, raw) for raw in await redis.mget([*keys]) if raw] if keys else []


async def names_of(redis: Store, accounts: Sequence[str], space: str = "") -> dict[str, str]:
    """The names that are known: those used in the space or, with none given, those last used anywhere."""
    if not accounts:
        return {}
    if space:
        found = await redis.mget([MEMBER(space, account) for account in accounts])
        return {account: unpack(Person, raw).name for account, raw in zip(accounts, found, strict=True) if raw}
    found = await redis.hmget(NAMES, accounts)
    return {account: name.decode() for account, name in zip(accounts, found, strict=True) if name}
