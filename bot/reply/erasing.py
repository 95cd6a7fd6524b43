"""Erasing turns, with whatever any feature made from them."""

from collections.abc import Sequence
from typing import Any

from greenroom.bot.memory.erase import erase
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply.feature import all_personal_data
from greenroom.bot.reply.personal_data import PersonalData
from greenroom.bot.reply.services import Services
from greenroom.bot.store import Transaction


def in_erasing_order() -> list[PersonalData[Any]]:
    return sorted(all_personal_data(), key=lambda data: not data.first)


async def erase_turns(services: Services, tx: Transaction, turns: Sequence[Turn]) -> None:
    await erase(services.transcript, tx, turns)
    for data in all_personal_data():
        data.turns_erased(tx, turns)
