from collections.abc import Sequence

from greenroom.bot.features.cast import scene
from greenroom.bot.features.cast.characters import card, create
from greenroom.bot.features.cast.choosing import cast, persona
from greenroom.bot.features.cast.instructing import ci, system
from greenroom.bot.features.cast.lore import Worlds, lore
from greenroom.bot.features.cast.offers import OFFER, offer_cards
from greenroom.bot.personas import made
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply import Feature, Found, PersonalData, Services, Wanted, WholeKeys
from greenroom.bot.store import Transaction, unpack


class PrivatePersonas(PersonalData[tuple[str, Persona]]):
    """Those made in a private chat. A group's belong to the group."""

    async def find(self, services: Services, wanted: Wanted) -> list[Found[tuple[str, Persona]]]:
        stored = [(who, await services.redis.hvals(made.MADE(who))) for who in wanted.accounts if not wanted.words]
        return [Found((space, unpack(Persona, raw))) for space, personas in stored for raw in personas]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[tuple[str, Persona]]) -> None:
        for item in items:
            made.remove(tx, *item)


feature = Feature(
    commands=[create, card, lore, persona, ci, system, cast, scene.scene, scene.scene_turn],
    data=[PrivatePersonas(), Worlds(), WholeKeys(lambda wanted: [OFFER(chat, "*") for chat in wanted.private_chats])],
    take_files=offer_cards,
    stop=scene.stop,
    leave_conversation=scene.leave,
)
