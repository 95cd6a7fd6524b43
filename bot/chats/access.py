"""Who may talk to the bot, and how often."""

import secrets
from collections import deque
from collections.abc import Collection
from typing import Literal

from cachetools import TTLCache

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Message, UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.chats import moderation
from greenroom.bot.chats.moderation import SpaceRules
from greenroom.bot.store import DAY, Key, Store, Transaction

Standing = Literal["admin", "allowed", "stranger"]

OPERATOR = "terminal:0"  # whoever has a shell on the host
RULES = Key("access")  # person or space -> `allow` or `deny`
ADMINS = Key("access:admins")
CLAIM = Key("access:claim")
REFUSED = Key("refused:{who}", seconds=DAY)
ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # nothing that could be misread


def new_code(length: int = 10) -> str:
    return "".join(secrets.choice(ALPHABET) for _ in range(length))


class Access:
    def __init__(self, settings: Settings, redis: Store) -> None:
        self._settings, self._redis = settings, redis
        self._recent: TTLCache[str, deque[tuple[float, str]]] = TTLCache(100_000, 60)

    async def is_admin(self, account: str) -> bool:
        return account in (OPERATOR, *self._settings.admins) or bool(await self._redis.sismember(ADMINS, account))

    async def standing(self, account: str, *spaces: str) -> Standing:
        """`spaces` are the ids of the place where the person speaks. A DM's is the person's own."""
        return (await self.standing_and_rules(account, spaces))[0]

    async def standing_and_rules(
        self, account: str, spaces: Collection[str], moderated: str = ""
    ) -> tuple[Standing, SpaceRules]:
        """With the rules that bind the person in the `moderated` space, from the same round trip."""
        if account in (OPERATOR, *self._settings.admins):
            return "admin", SpaceRules()
        names = [account, *spaces]
        read = self._redis.pipeline(transaction=False).sismember(ADMINS, account).hmget(RULES, names)
        claimed, rules, *own = await (moderation.queue_reads(read, moderated) if moderated else read).execute()
        if claimed:
            return "admin", SpaceRules()
        listed = b"allow" in rules or not {"everyone", *names}.isdisjoint(self._settings.allow)
        standing: Standing = "allowed" if listed and b"deny" not in rules else "stranger"
        return standing, moderation.from_reads(*own) if own else SpaceRules()

    async def claim_code(self) -> str | None:
        """The code that makes the first admin, or None if there is one already."""
        if self._settings.admins or await self._redis.exists(ADMINS):
            return None
        code = new_code()
        return str((await self._redis.set(CLAIM, code, nx=True, get=True) or code.encode()).decode())

    async def claim(self, account: str, code: str) -> bool:
        """Outside the caller's transaction, so that of two people racing with the code only one wins."""
        script = """
        if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
        redis.call('DEL', KEYS[1])
        return redis.call('SADD', KEYS[2], ARGV[2])
        """
        return not self._settings.admins and bool(await self._redis.eval(script, 2, CLAIM, ADMINS, code, account))

    async def rules(self) -> dict[str, str]:
        """`allow` or `deny`, by the id of a person or a space."""
        return {name.decode(): rule.decode() for name, rule in (await self._redis.hgetall(RULES)).items()}

    async def rule(self, tx: Transaction, name: str, rule: Literal["allow", "deny"]) -> None:
        if rule == "deny" and await self.is_admin(name):
            raise UserError(tr("{name} is an admin, and cannot be denied.", name=name))
        tx.hset(RULES, name, rule)
        tx.delete(REFUSED(name))

    def drop_rule(self, tx: Transaction, name: str) -> None:
        tx.hdel(RULES, name)

    async def first_refusal(self, name: str) -> bool:
        """True once a day for a person or a space, so that strangers cannot make the bot talk."""
        return bool(await self._redis.set(REFUSED(name), 1, nx=True, ex=REFUSED.seconds))

    def too_fast(self, message: Message) -> bool:
        """Count the message against its author's limit. One that was counted before, and is replayed, passes."""
        limit = self._settings.messages_per_minute
        if not limit or message.author.id == OPERATOR or message.kind != "say":
            return False
        recent = self._recent.get(message.author.id) or deque(maxlen=limit)
        if (message.at, message.id) in recent:
            return False
        if len(recent) == limit and message.at - recent[0][0] < 60:
            return True
        recent.append((message.at, message.id))
        self._recent[message.author.id] = recent
        return False
