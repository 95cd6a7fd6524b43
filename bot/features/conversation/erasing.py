"""Takes as personal data. Those of an erased reply, or that drew on an erased turn, go with that turn."""

from collections.abc import Sequence

from greenroom.bot.base.language import countable
from greenroom.bot.memory import takes
from greenroom.bot.memory.lineage import GONE, gone
from greenroom.bot.memory.takes import Instruction, Kept, Take
from greenroom.bot.memory.transcript import CHATS_OF, owners
from greenroom.bot.memory.words import mentions
from greenroom.bot.reply import Found, PersonalData, Services, Wanted
from greenroom.bot.store import Transaction

TAKES = countable("{count} take", "{count} takes")
INSTRUCTIONS = countable("{count} instruction", "{count} instructions")


class OtherTakes(PersonalData[Kept]):
    async def find(self, services: Services, wanted: Wanted) -> list[Found[Kept]]:
        redis = services.redis
        chats = {chat.decode() for chat in await redis.sunion([CHATS_OF(account) for account in wanted.accounts])}
        if wanted.words and not wanted.reach.authors:
            chats &= wanted.reach.chats
        # A take may have left the screen after a turn that it drew on was erased.
        earlier = sorted(turn.id for turn in await gone(redis, map(GONE, wanted.accounts)))
        return [_found(kept, wanted) for kept in await takes.kept_in(redis, chats) if _is_wanted(kept, wanted, earlier)]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[Kept]) -> None:
        takes.drop(tx, items)

    async def expired(self, services: Services, before: float) -> list[Kept]:
        everything = await takes.kept_in(services.redis, await takes.chats_with_takes(services.redis))
        return [kept for kept in everything if _time_of(kept.entry) < before]


def _is_wanted(kept: Kept, wanted: Wanted, earlier: Sequence[int]) -> bool:
    if isinstance(entry := kept.entry, Instruction):
        theirs, text = entry.author in wanted.accounts, entry.text
    else:
        theirs = not owners(entry.turn).isdisjoint(wanted.accounts)
        theirs |= kept.is_off_screen and takes.drew_on_any(entry, earlier)
        text = f"{entry.turn.text}\n{entry.added_text}"
    return theirs and (not wanted.words or mentions(text, wanted.words))


def _found(kept: Kept, wanted: Wanted) -> Found[Kept]:
    """An instruction is not listed: the preview may be read by players."""
    if isinstance(entry := kept.entry, Instruction):
        return Found(kept, INSTRUCTIONS)
    if not kept.is_off_screen:  # only what was under the take on screen
        return Found(kept, TAKES if wanted.words else None)
    return Found(kept, TAKES, entry.turn.line * wanted.reach.admits(entry.turn), entry.turn.at, follows=True)


def _time_of(entry: Take | Instruction) -> float:
    return entry.at if isinstance(entry, Instruction) else entry.turn.at
