"""Erasing turns and people's data, with whatever any feature made from them."""

from collections.abc import Sequence
from typing import Any

from greenroom.bot.memory.audiences import DMS, LINKS
from greenroom.bot.memory.erase import erase
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply.feature import all_personal_data
from greenroom.bot.reply.personal_data import Found, PersonalData, Wanted
from greenroom.bot.reply.services import Services
from greenroom.bot.store import Transaction


def in_erasing_order() -> list[PersonalData[Any]]:
    return sorted(all_personal_data(), key=lambda data: not data.first)


async def accounts_and_chats(services: Services, account: str, linked: bool = True) -> tuple[list[str], list[str]]:
    """The account, with the one that is linked with it, and their private chats."""
    other = await services.redis.hget(LINKS, account) if linked else None
    accounts = [account, other.decode()] if other else [account]
    return accounts, [chat.decode() for chat in await services.redis.sunion([DMS(one) for one in accounts])]


async def find_or_erase(services: Services, wanted: Wanted) -> list[Found[Any]]:
    """All that any feature holds of what is wanted. Once that is confirmed, it is erased too."""
    found = []
    for data in in_erasing_order():
        found += (held := await data.find(services, wanted))
        if held and wanted.erasing is not None:
            await data.erase(services, wanted.erasing, [one.item for one in held])
    return found


async def erase_turns(services: Services, tx: Transaction, turns: Sequence[Turn]) -> None:
    await erase(services.transcript, tx, turns)
    for data in all_personal_data():
        data.turns_erased(tx, turns)
