"""The operator's erasures. Each goes the way of its chat command, and tells only counts."""

from collections import Counter
from collections.abc import Iterable
from time import time

from greenroom.bot.app.personal_data import erase_chat, with_echoes, with_threads
from greenroom.bot.base.messages import Chat
from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.erasing import Files, replies_from
from greenroom.bot.features.documents.library import Document
from greenroom.bot.memory.erase import scrub_disk
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.reply import Services, Wanted, accounts_and_chats, erase_turns, find_or_erase
from greenroom.bot.store import Transaction

Tally = Counter[str]  # by a turn's role, or `file`


async def conversation(services: Services, number: int, confirmed: bool) -> Tally:
    """Like the others here, it says what would go, and erases that if it is `confirmed`."""
    tx = services.redis.pipeline()
    turns = [turn async for turn in services.transcript.whole(number)]
    turns = await with_echoes(services, turns, tx if confirmed else None)
    if confirmed:
        await erase_turns(services, tx, turns)
        await _commit(tx)
    return _tally(turns)


async def chat(services: Services, gone: Chat, confirmed: bool) -> Tally:
    """As when the platform deletes it: with its threads, files and settings."""
    transcript, ids = services.transcript, [one.id for one in await with_threads(services, gone)]
    numbers = [found.number for id in ids for found in await transcript.conversations(id)]
    turns = [turn for number in numbers async for turn in transcript.whole(number)]
    files = await library.in_chats(services.redis, ids)
    tally = _tally([*await with_echoes(services, turns), *files, *await replies_from(services, files)])
    if confirmed:
        await erase_chat(services, tx := services.redis.pipeline(), gone)
        await _commit(tx)
    return tally


async def person(services: Services, account: str, confirmed: bool) -> Tally:
    """What their own `/forget me` erases."""
    tx, (accounts, chats) = services.redis.pipeline(), await accounts_and_chats(services, account)
    wanted = Wanted(accounts, chats, Audience(frozenset()), "", time(), erasing=tx if confirmed else None)
    found = await find_or_erase(services, wanted)
    if confirmed:
        await _commit(tx)
    return _tally(one.item for one in found)


async def document(services: Services, gone: Document, confirmed: bool) -> Tally:
    """As `/docs delete` does: with the replies that drew on it."""
    tally = _tally([gone, *await replies_from(services, [gone])])
    if confirmed:
        await Files().erase(services, tx := services.redis.pipeline(), [gone])
        await _commit(tx)
    return tally


async def _commit(tx: Transaction) -> None:
    scrub_disk(tx)
    await tx.execute()


def _tally(items: Iterable[object]) -> Tally:
    kinds: dict[object, str] = {}
    for item in items:
        if isinstance(item, Turn) and item.id:  # one with no id was only overheard
            kinds[item.id] = item.role
        elif isinstance(item, Document):
            kinds[item.id] = "file"
    return Counter(kinds.values())
