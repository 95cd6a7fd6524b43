"""The stored chats as the operator may see them: groups and their own in full, other people's private chats as counts.

Every turn, title and file name that reaches a page comes through here.
"""

from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, field

from greenroom.bot.base.messages import Chat
from greenroom.bot.base.text import shorten
from greenroom.bot.chats.access import OPERATOR
from greenroom.bot.chats.state import KNOWN
from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.library import IN_CHAT, LIBRARY, Document
from greenroom.bot.features.transfer.formats.native import Exported
from greenroom.bot.memory import sieves
from greenroom.bot.memory.search import Search
from greenroom.bot.memory.transcript import CONVERSATIONS, TURNS_IN
from greenroom.bot.memory.turns import Audience, Conversation, Turn
from greenroom.bot.memory.words import mentions
from greenroom.bot.reply import Services, accounts_and_chats
from greenroom.bot.store import unpack
from greenroom.records.names import chat_label, people_named
from greenroom.transfer import pages_of

OWN_CHAT = "terminal"
TITLE = 80
# For each listing, its size and its last turn: a pipeline of as many commands would take several times as long.
ENDS = """
local found = {}
for _, key in ipairs(KEYS) do
  found[#found + 1] = redis.call('ZCARD', key)
  found[#found + 1] = redis.call('ZRANGE', key, -1, -1)[1] or ''
end
return found
"""
KEYS_AT_ONCE = 2000


@dataclass(frozen=True)
class Talk:
    """A conversation that holds turns."""

    conversation: Conversation
    size: int
    last_at: float


@dataclass
class StoredChat:
    chat: Chat
    readable: bool
    label: str = ""
    talks: list[Talk] = field(default_factory=list)  # the latest first
    files: int = 0

    @property
    def turns(self) -> int:
        return sum(talk.size for talk in self.talks)

    @property
    def last_at(self) -> float:
        return self.talks[0].last_at if self.talks else 0

    @property
    def audience(self) -> Audience:
        return audience_of([self])


def audience_of(chats: Iterable[StoredChat]) -> Audience:
    return Audience(frozenset(stored.chat.id for stored in chats if stored.readable))


async def all_chats(services: Services) -> list[StoredChat]:
    """Those that hold a turn or a file."""
    known = [unpack(Chat, raw) for raw in await services.redis.hvals(KNOWN)]
    return await _gather(services, known, await services.transcript.all_conversations())


async def find_chat(services: Services, id: str) -> StoredChat | None:
    known = await services.chats.find(id)
    id = known.id if known else id
    found = await _gather(services, [known] if known else [], await services.transcript.conversations(id))
    return next(iter(found), None)


async def find_talk(services: Services, number: int) -> tuple[StoredChat, Talk] | None:
    """None also for one that may not be read."""
    raw = await services.redis.hget(CONVERSATIONS, number)
    if not raw or not (stored := await find_chat(services, unpack(Conversation, raw).chat)) or not stored.readable:
        return None
    return next(((stored, talk) for talk in stored.talks if talk.conversation.number == number), None)


async def find_document(services: Services, id: str) -> Document | None:
    """One of the library, or of a chat that may be read."""
    for document in await library.get(services.redis, [id] if id.isalnum() else []):
        if document.chat == LIBRARY or ((stored := await find_chat(services, document.chat)) and stored.readable):
            return document
    return None


async def _gather(services: Services, known: Sequence[Chat], conversations: Sequence[Conversation]) -> list[StoredChat]:
    own = {OWN_CHAT, *(await accounts_and_chats(services, OPERATOR))[1]}  # another admin is still another person
    chats = {chat.id: StoredChat(chat, chat.id in own or not chat.private) for chat in known}
    ends = await _ends(services, [TURNS_IN(conversation.number) for conversation in conversations])
    last_turns = {turn.conversation: turn for turn in await services.transcript.for_upkeep(id for _, id in ends if id)}
    for conversation, (size, _) in zip(conversations, ends, strict=True):
        if last := last_turns.get(conversation.number):
            id = conversation.chat  # no message has come from a chat that was only imported into
            stored = chats.get(id) or chats.setdefault(id, StoredChat(Chat(id, id, last.private), True))
            stored.readable &= id in own or not last.private
            stored.talks.append(Talk(conversation, size, last.at))
    names = await people_named(services, [stored.chat.space for stored in chats.values() if stored.chat.private])
    for stored, (files, _) in zip(chats.values(), await _ends(services, list(map(IN_CHAT, chats))), strict=True):
        stored.files, stored.label = files, chat_label(stored.chat, names, stored.chat.id in own)
        stored.talks.sort(key=lambda talk: -talk.last_at)
    return [stored for stored in chats.values() if stored.talks or stored.files]


async def _ends(services: Services, keys: Sequence[str]) -> list[tuple[int, bytes]]:
    found = []
    for start in range(0, len(keys), KEYS_AT_ONCE):
        some = keys[start : start + KEYS_AT_ONCE]
        found += await services.redis.eval(ENDS, len(some), *some)
    return list(zip(found[::2], found[1::2], strict=True))


async def title_of(services: Services, stored: StoredChat, talk: Talk) -> str:
    if talk.conversation.notes:
        return "Pinned notes"
    if not (first := await services.transcript.earliest(stored.audience, talk.conversation.number, 3)):
        return "Conversation"
    words = next((turn.whole_text for turn in first if turn.role == "person"), first[0].whole_text)
    return shorten(talk.conversation.title or words, TITLE) or "Conversation"


async def turns_of(services: Services, stored: StoredChat, talk: Talk, start: int, stop: int) -> list[Turn]:
    ids = await services.redis.zrange(TURNS_IN(talk.conversation.number), start, stop - 1)
    return await services.transcript.get(stored.audience, ids)


async def turns_before(services: Services, talk: Talk, turn: int) -> int:
    return await services.redis.zcount(TURNS_IN(talk.conversation.number), "-inf", f"({turn}")


async def files_of(services: Services, chat: str, start: int, stop: int) -> list[Document]:
    """The newest first."""
    ids = await services.redis.zrevrange(library.listing_key(chat), start, stop - 1) if stop else []
    return await library.get(services.redis, ids)


async def saying(services: Services, audience: Audience, words: str, limit: int, before: int = 0) -> list[Turn]:
    """Turns that hold all the words, from the newest conversation back, and from the turn `before` on if given."""
    search, found = Search(services.transcript), []
    await search.look_in(audience.chats)
    async for turns in search.blocks(sieves.mentioning(words), back_from=before or 1 << 62):
        earlier = (turn for turn in reversed(turns) if not before or turn.id < before)
        found += [turn for turn in earlier if audience.admits(turn) and mentions(turn.whole_text, words)]
        if len(found) >= limit:
            break
    return found[:limit]


async def exportable(
    services: Services, chats: Iterable[StoredChat], only: Talk | None = None
) -> AsyncIterator[Exported]:
    for stored in sorted((stored for stored in chats if stored.readable), key=lambda stored: stored.chat.id):
        conversations = [talk.conversation for talk in ([only] if only else stored.talks)]
        async for page in pages_of(services, stored.chat.id, sorted(conversations, key=lambda one: one.started)):
            yield page
