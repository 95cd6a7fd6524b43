"""Summaries: one for each conversation and persona, since each persona witnessed its own share."""

from dataclasses import dataclass

from greenroom.bot.memory.turns import Audience
from greenroom.bot.store import Key, Store, Transaction, atomically, defer, pack, unpack

SUMMARIES = Key("conversation:{number}:summaries", holds_words=True)
REVISION = Key("conversation:{number}:revision")

# A script, since a job may store a summary between our look and our transaction.
DROP = """
local stored = redis.call('HGETALL', KEYS[1])
for at = 1, #stored, 2 do
  if cjson.decode(stored[at + 1]).through >= tonumber(ARGV[1]) then redis.call('HDEL', KEYS[1], stored[at]) end
end
redis.call('INCR', KEYS[2])
"""


@dataclass(frozen=True)
class Summary:
    text: str
    through: int  # it drew on the conversation's turns up to this one
    chat: str


async def read(redis: Store, audience: Audience, conversation: int) -> Summary | None:
    raw = await redis.hget(SUMMARIES(conversation), audience.persona or "")
    summary = unpack(Summary, raw) if raw else None
    return summary if summary and summary.chat in audience.chats else None


async def revision(redis: Store, conversation: int) -> int:
    """It changes whenever a turn of the conversation is edited or erased."""
    return int(await redis.get(REVISION(conversation)) or 0)


async def write(redis: Store, conversation: int, persona: str, summary: Summary, made_at_revision: int) -> bool:
    """Store the summary, unless what it was made from has changed meanwhile."""

    async def store(redis: Store, tx: Transaction) -> bool:
        if current := await revision(redis, conversation) == made_at_revision:
            tx.hset(SUMMARIES(conversation), persona, pack(summary))
        return current

    return await atomically(redis, [REVISION(conversation)], store)


def ask_for(tx: Transaction, conversation: int, persona: str, payer: str = "") -> None:
    defer(tx, "summarise", conversation, persona, payer)


async def outdate(redis: Store, tx: Transaction, conversation: int, changed_turn: int) -> None:
    """Drop the summaries that drew on a turn, and have them written anew."""
    tx.eval(DROP, 2, SUMMARIES(conversation), REVISION(conversation), changed_turn)
    for persona in await redis.hkeys(SUMMARIES(conversation)):
        ask_for(tx, conversation, persona.decode())
