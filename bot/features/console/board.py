"""The console's screen. It is in Redis, because the process that answers need not be the one that serves the page.

The words of turns are in the transcript alone. Here is what goes with them, such as sources, buttons and speech, and
what is no turn at all, such as a command and its notice.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from secrets import token_hex
from time import time
from typing import get_args

from greenroom.bot.base.messages import Button, Chat, File, Message
from greenroom.bot.chats.access import OPERATOR
from greenroom.bot.chats.inbox import ENTRIES, LOOK_AHEAD, Lane, queue_name
from greenroom.bot.memory.transcript import ERASED, SHOWN_BY
from greenroom.bot.store import DAY, Key, Store, Transaction, atomically, pack, unpack

CHAT = Chat("terminal", OPERATOR, private=True)
WEEK = 7 * DAY
MOST_LOOSE = 100

# Each is a hash of posts by id.
UNDER_WAY = Key("console:posts:new", seconds=WEEK, holds_words=True)  # their message is still in the inbox
WITH_TURNS = Key("console:posts:turns", holds_words=True)  # each goes when its turn does
LOOSE = Key("console:posts:loose", seconds=WEEK, holds_words=True)
PLACES = (UNDER_WAY, WITH_TURNS, LOOSE)
FILES = Key("console:files:{folder}", seconds=WEEK, holds_words=True)  # a post's files, by their place in it

# ARGV: what the keys of files begin with, then the ids to remove; with none, all.
REMOVE = """
local ids = #ARGV > 1 and {unpack(ARGV, 2)} or redis.call('HKEYS', KEYS[1])
for _, id in ipairs(ids) do
  local raw = redis.call('HGET', KEYS[1], id)
  local folder = raw and cjson.decode(raw).folder
  if folder then redis.call('DEL', ARGV[1] .. folder) end
  redis.call('HDEL', KEYS[1], id)
end
"""


@dataclass(frozen=True, slots=True)
class Posted:
    """One of the bot's posts or, if its id is that of the message that it `answers`, the message itself."""

    id: str
    answers: str
    at: float
    name: str = ""  # of the persona that speaks
    picture: str = ""
    words: str = ""
    text: str = ""  # this, `block` and `buttons` are a notice's
    block: str = ""
    buttons: tuple[Button, ...] = ()
    files: tuple[str, ...] = ()  # their names
    folder: str = ""  # where their bytes are, if they were kept

    @property
    def own(self) -> bool:
        return self.id == self.answers

    @property
    def has_extras(self) -> bool:
        return bool(self.text or self.block or self.buttons or self.files)

    @property
    def whole_text(self) -> str:
        return "\n".join([self.words, self.text, self.block, *self.files, *(one.command for one in self.buttons)])


def put(tx: Transaction, post: Posted, files: Sequence[File] = ()) -> None:
    """In place of an earlier post with its id."""
    remove(tx, [post.id], [UNDER_WAY])
    if files:
        post = replace(post, files=tuple(file.name for file in files), folder=token_hex(8))
        tx.hset(FILES(post.folder), mapping=dict(enumerate(file.data for file in files)))
        tx.expire(FILES(post.folder), FILES.seconds)
    tx.hset(UNDER_WAY, post.id, pack(post)).expire(UNDER_WAY, UNDER_WAY.seconds)


def remove(tx: Transaction, ids: Sequence[str], places: Sequence[Key] = PLACES) -> None:
    for place in places:
        for start in range(0, len(ids), 1000):  # Lua unpacks only so many
            tx.eval(REMOVE, 1, place, FILES(""), *ids[start : start + 1000])


def clear_loose(tx: Transaction) -> None:
    tx.eval(REMOVE, 1, LOOSE, FILES(""))


async def posts(redis: Store, place: Key) -> list[Posted]:
    return sorted((unpack(Posted, raw) for raw in await redis.hvals(place)), key=lambda post: post.at)


async def with_turns(redis: Store, ids: Sequence[str]) -> list[Posted]:
    return [unpack(Posted, raw) for raw in await redis.hmget(WITH_TURNS, ids) if raw] if ids else []


async def file(redis: Store, folder: str, place: int) -> bytes | None:
    return await redis.hget(FILES(folder), place)


async def waiting(redis: Store) -> list[Message]:
    """The chat's messages that are not yet dealt with, oldest first."""
    queues = [await redis.lrange(ENTRIES(queue_name(CHAT.id, lane)), 0, LOOK_AHEAD) for lane in get_args(Lane)]
    return sorted((unpack(Message, raw) for queue in queues for raw in queue), key=lambda message: message.at)


async def settle(store: Store) -> None:
    """File the posts whose message has been dealt with. Only then is it known which of them show a turn."""

    async def decide(redis: Store, tx: Transaction) -> None:
        new = await posts(redis, UNDER_WAY)
        unanswered = {message.id for message in await waiting(redis)}
        loose = {post.id: post for post in await posts(redis, LOOSE)}
        for post in (post for post in new if post.answers not in unanswered):
            remove(tx, [post.id], [WITH_TURNS, LOOSE])
            loose.pop(post.id, None)
            if await redis.hexists(SHOWN_BY(CHAT.id), post.id):
                if post.has_extras:
                    tx.hset(WITH_TURNS, post.id, pack(replace(post, words="")))
            elif await redis.sismember(ERASED(CHAT.id), post.answers):
                remove(tx, [post.id])
            else:
                loose[post.id] = post
                tx.hset(LOOSE, post.id, pack(post)).expire(LOOSE, LOOSE.seconds)
            tx.hdel(UNDER_WAY, post.id)
        newest = sorted(loose.values(), key=lambda post: -post.at)
        old = [post.id for place, post in enumerate(newest) if place >= MOST_LOOSE or post.at < time() - WEEK]
        remove(tx, old, [LOOSE])

    await atomically(store, [UNDER_WAY, SHOWN_BY(CHAT.id)], decide)
