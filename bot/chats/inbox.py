"""The durable queues of messages that wait for an answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from secrets import token_hex
from typing import Literal

import orjson

from greenroom.bot.base.language import language_of
from greenroom.bot.base.messages import Message
from greenroom.bot.chats.locales import LAST_LANGUAGE
from greenroom.bot.chats.state import KNOWN, LAST_SEEN
from greenroom.bot.store import DAY, Key, Store, Transaction, pack, retry_redis, unpack

ENTRIES = Key("inbox:{queue}", holds_words=True)
WORK = Key("inbox:{queue}:work", holds_words=True)  # the attempts at its front, and their posts' journals
WAITING = Key("inboxes")  # the queues that hold something, as `lane chat`
WAKE = Key("inboxes:wake")  # the channel on which any process announces one of those
PARKED_FOR = Key("parked:{ticket...}", holds_words=True)  # the messages that wait for a job
PARKED = Key("inboxes:parked")  # all of those lists
RELEASED = Key("parked:{ticket...}:released", seconds=DAY)
STATUS_JOURNAL = Key("status:{name...}", seconds=DAY)
SEEN = Key("seen:{platform}:{message...}", seconds=2 * DAY)  # longer than any platform redelivers
LOOK_AHEAD = 50

# A chat has three queues. Replies keep their order in `main`, reads skip it in `quick`, and audio lags in `slow`.
Lane = Literal["main", "quick", "slow"]

APPEND = """
if ARGV[3] ~= '' then
  if not redis.call('SET', KEYS[3], 1, 'NX', 'EX', ARGV[6]) then return 0 end
  redis.call('HSET', KEYS[4], ARGV[4], ARGV[5])
  redis.call('HSET', KEYS[5], ARGV[4], ARGV[3])
  if ARGV[7] == 'en' then redis.call('DEL', KEYS[6]) elseif ARGV[7] ~= '' then redis.call('SET', KEYS[6], ARGV[7]) end
end
redis.call('RPUSH', KEYS[1], ARGV[1])
return redis.call('SADD', KEYS[2], ARGV[2]) + 1
"""
PEEK = """
local entries = redis.call('LRANGE', KEYS[1], 0, ARGV[2])
if #entries == 0 then redis.call('SREM', KEYS[2], ARGV[1]) end
return {entries, redis.call('HGETALL', KEYS[3])}
"""
# Each parked item is a JSON list: the queue's name, its key, and the entry.
RELEASE = """
for _, item in ipairs(redis.call('LRANGE', KEYS[1], 0, -1)) do
  local parked = cjson.decode(item)
  redis.call('RPUSH', parked[2], parked[3])
  redis.call('SADD', KEYS[3], parked[1])
  redis.call('PUBLISH', ARGV[1], parked[1])
end
redis.call('DEL', KEYS[1])
redis.call('SREM', KEYS[4], KEYS[1])
"""
ADD = """
if redis.call('EXISTS', KEYS[1]) == 0 then return end
for at = 1, #ARGV, 2 do
  redis.call('HSET', KEYS[1], ARGV[at], math.max(0, (redis.call('HGET', KEYS[1], ARGV[at]) or 0) + ARGV[at + 1]))
end
"""
UNPARK = """
redis.call('LREM', KEYS[1], 1, ARGV[1])
if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('SREM', KEYS[2], KEYS[1]) end
"""


def queue_name(chat: str, lane: Lane) -> str:
    return f"{lane} {chat}"


def cue_from(message: Message, text: str, fields: dict[str, str] | None = None) -> Message:
    """A message from Greenroom to itself, answered where `message` was and on its author's behalf."""
    cue = Message(f"cue:{token_hex(8)}", message.chat, message.author, text, "cue", mentioned=True)
    return replace(cue, locale=message.locale, fields=fields or {}, route=message.route)


@dataclass
class StoredJournal:
    """A post's journal, as one field of a hash."""

    redis: Store
    hash: str
    name: str
    ids: list[str] = field(default_factory=list)
    intent: str = ""

    async def intend(self, note: str) -> None:
        self.intent = note
        await self._save()

    async def record(self, ids: Sequence[str]) -> None:
        self.ids, self.intent = list(ids), ""
        await self._save()

    async def _save(self) -> None:
        # This waits for Redis to come back: giving up would forget a message that is on screen, and repeat it.
        post = orjson.dumps([self.ids, self.intent])
        await retry_redis(lambda: self.redis.hset(self.hash, f"post {self.name}", post))


@dataclass
class QueueFront:
    """The front of a queue, and what earlier attempts at it left behind."""

    redis: Store
    queue: str
    entries: list[bytes]
    messages: list[Message]
    work: dict[str, bytes]

    def count(self, name: Literal["attempts", "starts", "faults", "farewells"]) -> int:
        """`starts` counts every try, `attempts` those since one got well under way, and `faults` those that raised."""
        return int(self.work.get(name, 0))

    @property
    def taken(self) -> int:
        """How many entries the first attempt answered together, or 0. A replay must take the same ones."""
        return int(self.work.get("taken", 0))

    @property
    def posts(self) -> list[str]:
        return [name.removeprefix("post ") for name in self.work if name.startswith("post ")]

    def journal(self, name: str) -> StoredJournal:
        return StoredJournal(self.redis, WORK(self.queue), name, *orjson.loads(self.work.get(f"post {name}", b"[]")))

    async def start(self, taken: int) -> None:
        counts = {"attempts": self.count("attempts") + 1, "starts": self.count("starts") + 1, "taken": taken}
        self.work |= {name: b"%d" % number for name, number in counts.items()}
        await self.redis.hset(WORK(self.queue), mapping=counts)

    async def add(self, **counts: int) -> None:
        """Change the counts, unless the entry has been committed meanwhile."""
        await self.redis.eval(ADD, 1, WORK(self.queue), *(item for pair in counts.items() for item in pair))

    async def excuse(self, **counts: int) -> None:
        """An attempt that a shutdown or an outage ended does not count against the message."""
        await self.add(attempts=-1, starts=-1, **counts)

    async def commit(self, tx: Transaction) -> None:
        """Apply the effects and remove the entries, together."""
        self.finish(tx)
        await tx.execute()

    def finish(self, tx: Transaction) -> None:
        for entry in self.entries[: self.taken or 1]:
            tx.lrem(ENTRIES(self.queue), 1, entry)
        tx.delete(WORK(self.queue))


class Inbox:
    def __init__(self, redis: Store) -> None:
        self._redis = redis
        self._append, self._peek = redis.register_script(APPEND), redis.register_script(PEEK)

    async def append(self, message: Message, lane: Lane) -> str | None:
        """Store a platform's message. Return its queue, or None if it was seen before."""
        chat, author, queue = message.chat, message.author, queue_name(message.chat.id, lane)
        keys = [ENTRIES(queue), WAITING, SEEN(chat.platform, message.id), KNOWN, LAST_SEEN, LAST_LANGUAGE(author.id)]
        new = message.id if message.kind == "say" else ""
        language = language_of(message.locale) if message.locale and not author.anonymous else ""
        arguments: list[str | bytes | int] = [pack(message), queue, new, chat.id, pack(chat), SEEN.seconds, language]
        return queue if await self._append(keys, arguments) else None

    async def peek(self, queue: str) -> QueueFront | None:
        entries, work = await self._peek([ENTRIES(queue), WAITING, WORK(queue)], [queue, LOOK_AHEAD - 1])
        fields = {name.decode(): value for name, value in zip(work[::2], work[1::2], strict=True)}
        return (
            QueueFront(self._redis, queue, entries, [unpack(Message, e) for e in entries], fields) if entries else None
        )

    async def waiting(self) -> list[str]:
        return [queue.decode() for queue in await self._redis.smembers(WAITING)]

    def put(self, tx: Transaction, message: Message, lane: Lane = "main") -> None:
        """Queue a message from any process."""
        queue = queue_name(message.chat.id, lane)
        tx.rpush(ENTRIES(queue), pack(message)).sadd(WAITING, queue).publish(WAKE, queue)

    def status(self, tx: Transaction, message: Message, name: str, text: str) -> None:
        """Show a notice where `message` was sent, in place of the last one with this name."""
        self.put(tx, cue_from(message, "/status-line", {"name": name, "text": text}), "quick")

    async def status_journal(self, name: str) -> StoredJournal:
        slot = StoredJournal(self._redis, STATUS_JOURNAL(name), "")
        slot.ids, slot.intent = orjson.loads(await self._redis.hget(slot.hash, "post ") or b'[[],""]')
        return slot

    def park(self, tx: Transaction, message: Message, waiting_for: str) -> None:
        """Hold a message outside the queue until `release`. The name must be new for each job."""
        queue, parked = queue_name(message.chat.id, "main"), PARKED_FOR(waiting_for)
        item = orjson.dumps([queue, ENTRIES(queue), pack(replace(message, album="")).decode()])
        tx.rpush(parked, item).sadd(PARKED, parked)
        # The job may have ended since the caller looked.
        self._release(tx, waiting_for, f"if redis.call('EXISTS', KEYS[2]) == 0 then return end {RELEASE}")

    async def parked(self, waiting_for: str) -> list[Message]:
        items = await self._redis.lrange(PARKED_FOR(waiting_for), 0, -1)
        return [unpack(Message, orjson.loads(item)[2]) for item in items]

    async def first_parked(self, waiting_for: str) -> Message | None:
        item = await self._redis.lindex(PARKED_FOR(waiting_for), 0)
        return unpack(Message, orjson.loads(item)[2]) if item else None

    async def unpark(self, tx: Transaction, chosen: Callable[[Message], bool]) -> list[Message]:
        """Take the chosen messages out of those that wait for a job, and return them."""
        taken = []
        for parked in await self._redis.smembers(PARKED):
            for item in await self._redis.lrange(parked, 0, -1):
                if chosen(message := unpack(Message, orjson.loads(item)[2])):
                    tx.eval(UNPARK, 2, parked, PARKED, item)
                    taken.append(message)
        return taken

    def release(self, tx: Transaction, waiting_for: str, for_good: bool = True) -> None:
        """Unless it is `for_good`, messages may wait under this name again."""
        if for_good:
            tx.set(RELEASED(waiting_for), 1, ex=RELEASED.seconds)
        self._release(tx, waiting_for, RELEASE)

    def _release(self, tx: Transaction, name: str, script: str) -> None:
        tx.eval(script, 4, PARKED_FOR(name), RELEASED(name), WAITING, PARKED, WAKE)
