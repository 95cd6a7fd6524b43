"""Reading the turns that one recall needs, in as few trips to Redis as can be."""

from collections.abc import Iterable

from greenroom.bot.memory.transcript import Transcript
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.store import Store


class Reader:
    """The text comes from Redis and is checked again, so a stale point shows nothing that it should not."""

    def __init__(self, redis: Store, audience: Audience) -> None:
        self._transcript, self._audience = Transcript(redis), audience
        self._read: dict[int, Turn | None] = {}
        self._expected: set[int] = set()

    def expect(self, ids: Iterable[int]) -> None:
        """Have the next trip bring these too."""
        self._expected.update(ids)

    async def get(self, ids: Iterable[int]) -> dict[int, Turn]:
        """Those that still exist and that the audience may read, in the order given."""
        wanted = list(ids)
        if missing := self._expected.union(wanted).difference(self._read):
            found = await self._transcript.get(self._audience, missing)
            self._read |= dict.fromkeys(missing) | {turn.id: turn for turn in found}
        return {turn.id: turn for turn in map(self._read.get, wanted) if turn}
