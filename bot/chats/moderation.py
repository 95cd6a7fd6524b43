"""What a server's or group's own moderators have ruled: who is muted, and which roles talk and moderate."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from time import time
from typing import Any, Literal

from greenroom.bot.base.messages import MANAGER
from greenroom.bot.store import Key, Store, Transaction

MUTED = Key("muted:{space}")  # accounts, scored by when their mute ends
ROLES = Key("roles:{space}")  # `talkers` and `moderators` -> the ids of roles, which outlast a rename

RoleList = Literal["talkers", "moderators"]


@dataclass(frozen=True)
class SpaceRules:
    muted: Mapping[str, float] = field(default_factory=dict)  # until when; infinite if until /unmute
    talkers: Sequence[str] = ()  # none is everyone
    moderators: Sequence[str] = ()

    def bars(self, account: str, roles: Collection[str] | None) -> bool | None:
        """Whether the person is kept from talking. None if that depends on roles that are not known."""
        if account in self.muted:
            return True
        if not self.talkers:
            return False
        return None if roles is None else {MANAGER, *self.talkers, *self.moderators}.isdisjoint(roles)


def queue_reads(load: Transaction, space: str) -> Transaction:
    """Add the two reads that `from_reads` needs to a pipeline, so that they cost no round trip of their own."""
    return load.zrangebyscore(MUTED(space), time(), inf, withscores=True).hgetall(ROLES(space))


def from_reads(muted: Sequence[tuple[bytes, float]], roles: Mapping[bytes, Any]) -> SpaceRules:
    lists = {name.decode(): ids.decode().split() for name, ids in roles.items()}
    return SpaceRules({account.decode(): until for account, until in muted}, **lists)


async def rules_of(redis: Store, space: str) -> SpaceRules:
    return from_reads(*await queue_reads(redis.pipeline(transaction=False), space).execute())


async def all_mutes(redis: Store) -> dict[str, Mapping[str, float]]:
    """By space, then by account."""
    spaces = [key.decode().removeprefix(MUTED("")) async for key in redis.scan_iter(MUTED("*"), 5000)]
    return {space: muted for space in spaces if (muted := (await rules_of(redis, space)).muted)}


def mute(tx: Transaction, space: str, account: str, until: float = inf) -> None:
    tx.zremrangebyscore(MUTED(space), 0, time()).zadd(MUTED(space), {account: until})


def unmute(tx: Transaction, space: str, account: str) -> None:
    tx.zrem(MUTED(space), account)


def set_roles(tx: Transaction, space: str, which: RoleList, ids: Sequence[str]) -> None:
    if ids:
        tx.hset(ROLES(space), which, " ".join(ids))
    else:
        tx.hdel(ROLES(space), which)
