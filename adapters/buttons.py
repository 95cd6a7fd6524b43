"""Commands as button data, of which a platform carries only a few dozen bytes."""

from hashlib import blake2s

from greenroom.bot.base.language import translatable
from greenroom.bot.store import DAY, Key, Store

BUTTON = Key("button:{reference}", seconds=30 * DAY)
EXPIRED = translatable("That button has expired. Run its command again.")


async def pack_command(redis: Store, command: str, limit: int) -> str:
    """The command itself if it fits in `limit` bytes, else a reference to it."""
    if len(raw := command.encode()) <= limit and not command.startswith("#"):
        return command
    reference = "#" + blake2s(raw, digest_size=16).hexdigest()
    await redis.set(BUTTON(reference), raw, ex=BUTTON.seconds)
    return reference


async def unpack_command(redis: Store, data: str) -> str:
    """Empty if the reference has expired."""
    if not data.startswith("#"):
        return data
    raw: bytes = await redis.get(BUTTON(data)) or b""
    return raw.decode()
