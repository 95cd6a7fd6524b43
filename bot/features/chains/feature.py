from collections.abc import Sequence

from greenroom.bot.features.chains.commands import chain, stop, take_answer
from greenroom.bot.features.chains.playing import PLAY, Play, end
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply import Feature, Found, Services, Wanted, WholeKeys
from greenroom.bot.store import Transaction, unpack


class WaitingChains(WholeKeys):
    """A chain's values come from its starter's words, and from the chat's turns."""

    async def find(self, services: Services, wanted: Wanted) -> list[Found[bytes]]:
        plays = [(found, await services.redis.get(found.item)) for found in await super().find(services, wanted)]
        return [found for found, raw in plays if raw and unpack(Play, raw).starter in wanted.accounts]

    def turns_erased(self, tx: Transaction, turns: Sequence[Turn]) -> None:
        for chat in {turn.chat for turn in turns}:
            tx.delete(PLAY(chat))


feature = Feature(
    commands=[chain],
    data=[WaitingChains(lambda _: [PLAY("*")])],
    answer_talk=take_answer,
    stop=stop,
    leave_conversation=end,
)
