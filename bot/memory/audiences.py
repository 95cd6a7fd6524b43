"""What each chat may recall. It is worked out at every read, so that sharing and linking can be undone."""

from collections.abc import Sequence
from typing import Any

from greenroom.bot.base.messages import Chat
from greenroom.bot.memory.turns import Audience
from greenroom.bot.store import Key, Store, Transaction

LINKS = Key("links")  # account -> the account that it is linked with, both ways
DMS = Key("person:{account}:dms")
SHARED = Key("shared:{space}")  # the channels that a moderator has shared with their whole server


def queue_reads(load: Transaction, chat: Chat) -> Transaction:
    """Add what `from_reads` needs to a pipeline."""
    if chat.private:
        return load.sadd(DMS(chat.space), chat.id).smembers(DMS(chat.space)).hget(LINKS, chat.space)
    return load.smembers(SHARED(chat.space))


async def from_reads(redis: Store, chat: Chat, reads: Sequence[Any]) -> Audience:
    """What people in the chat may see. A persona's audience is this, with `persona` set."""
    if not chat.private:
        return Audience(frozenset([chat.id, chat.parent, *(shared.decode() for shared in reads[0])]) - {""})
    _, dms, linked = reads
    accounts = {chat.space}
    if linked:
        accounts.add(linked.decode())
        dms = {*dms, *await redis.smembers(DMS(linked.decode()))}
    return Audience(frozenset(dm.decode() for dm in dms), frozenset(accounts))
