"""The console's screen as personal data."""

from collections.abc import Sequence

from greenroom.bot.chats.access import OPERATOR
from greenroom.bot.features.console import board
from greenroom.bot.features.console.board import CHAT, FILES, LOOSE, PLACES, REMOVE, UNDER_WAY, WITH_TURNS
from greenroom.bot.memory.audiences import LINKS
from greenroom.bot.memory.turns import Turn
from greenroom.bot.memory.words import mentions
from greenroom.bot.reply import Feature, Found, PersonalData, Request, Services, Wanted
from greenroom.bot.store import Transaction

# KEYS: the loose posts, then the links. ARGV: as for REMOVE.
CLEAR_IF_LINKED = f"""
if redis.call('HGET', KEYS[2], '{OPERATOR}') ~= table.remove(ARGV) then return end
{REMOVE}
"""


class Screen(PersonalData[str]):
    """Nothing records what a notice quotes, so any erasure that may bear on one clears them all."""

    async def find(self, services: Services, wanted: Wanted) -> list[Found[str]]:
        if wanted.erasing is None:  # or a /forget would find its own words
            return []
        redis = services.redis
        if OPERATOR not in wanted.accounts:  # a report may give their name
            return [] if wanted.words else [Found(id.decode()) for id in await redis.hkeys(LOOSE)]
        others = [post for place in (UNDER_WAY, WITH_TURNS) for post in await board.posts(redis, place)]
        matching = [post for post in others if not wanted.words or mentions(post.whole_text, wanted.words)]
        return [Found(post.id) for post in (*await board.posts(redis, LOOSE), *matching)]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[str]) -> None:
        board.remove(tx, items)

    async def expired(self, services: Services, before: float) -> list[str]:
        return [post.id for place in PLACES for post in await board.posts(services.redis, place) if post.at < before]

    def turns_erased(self, tx: Transaction, turns: Sequence[Turn]) -> None:
        if here := [turn for turn in turns if turn.chat == CHAT.id]:
            board.remove(tx, [message for turn in here for message in turn.messages], [WITH_TURNS])
            board.clear_loose(tx)
        for account in {turn.asker or turn.author for turn in turns if turn.chat != CHAT.id}:
            tx.eval(CLEAR_IF_LINKED, 2, LOOSE, LINKS, FILES(""), account)


def leave_conversation(request: Request) -> None:
    if request.chat.id == CHAT.id:
        board.clear_loose(request.tx)


feature = Feature(data=[Screen()], leave_conversation=leave_conversation)
