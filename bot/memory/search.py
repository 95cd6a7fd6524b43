"""Finding turns by their exact words, for erasure. It needs no index, which may lag or be down."""

import asyncio
from collections.abc import AsyncIterator, Iterable

from greenroom.bot.memory import sieves
from greenroom.bot.memory.sieves import BLANKS, BLOCK, SIEVES, Needs
from greenroom.bot.memory.transcript import Transcript
from greenroom.bot.memory.turns import Turn

# Only if the block has not changed meanwhile. An empty sieve means that no turn is left in it.
STORE = """
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return end
if ARGV[3] == '' then redis.call('HDEL', KEYS[1], ARGV[1]) else redis.call('HSET', KEYS[1], ARGV[1], ARGV[3]) end
redis.call('SREM', KEYS[2], ARGV[4])
"""
SIEVES_AT_ONCE = 200


class Search:
    """One search through some chats. It reads each block once, unless the block changes."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._sieves: dict[int, bytes] = {}
        self._read: dict[int, list[Turn]] = {}

    @property
    def turns(self) -> list[Turn]:
        """All that were read so far."""
        return [turn for turns in self._read.values() for turn in turns]

    async def look_in(self, chats: Iterable[str]) -> None:
        """Set the chats to search, and take up what was stored there since the last call."""
        redis, before = self._transcript.redis, self._sieves
        found = {
            int(block): sieve
            for chat in chats
            async for block, sieve in redis.hscan_iter(SIEVES(chat), count=SIEVES_AT_ONCE)
        }
        self._sieves = dict(sorted(found.items()))
        self._read = {block: turns for block, turns in self._read.items() if found.get(block) == before[block]}

    async def read(self, block: int) -> list[Turn]:
        if block in self._sieves and block not in self._read:
            self._read[block] = await _turns_of(self._transcript, block)
        return self._read.get(block, [])

    async def blocks(self, needs: Needs, back_from: int = 0) -> AsyncIterator[list[Turn]]:
        """The turns of each block that may meet the needs, oldest first. With no needs, of every block."""
        found = list(self._sieves.items())
        if back_from:  # newest first, from this turn's block
            found = [pair for pair in reversed(found) if pair[0] <= sieves.block_of(back_from)]
        for place, (block, sieve) in enumerate(found):
            if sieves.lets_through(sieve, needs):
                yield await self.read(block)
            elif not place % SIEVES_AT_ONCE:
                await asyncio.sleep(0)  # other chats go on

    async def gather(self, needs: Needs) -> list[Turn]:
        return [turn async for turns in self.blocks(needs) for turn in turns]


async def make_sieves(transcript: Transcript) -> None:
    redis = transcript.redis
    for blank in await redis.smembers(BLANKS):
        block, _, chat = blank.decode().partition(" ")
        before = await redis.hget(SIEVES(chat), block) or b""
        turns = await _turns_of(transcript, int(block))
        sieve = await asyncio.to_thread(sieves.make, turns) if turns else b""
        await redis.eval(STORE, 2, SIEVES(chat), BLANKS, block, before, sieve, blank)


async def _turns_of(transcript: Transcript, block: int) -> list[Turn]:
    return await transcript.for_upkeep(range(block * BLOCK, (block + 1) * BLOCK))
