"""The pictures that turns point to, kept for a while so that the next few turns can see them."""

from base64 import b64encode
from collections.abc import Sequence

from greenroom.bot.store import HOUR, Key, Store, Transaction

PHOTO = Key("photo:{id}", seconds=6 * HOUR, holds_words=True)


async def data_urls(redis: Store, ids: Sequence[str]) -> list[str]:
    """Those that have not expired, as a model takes them."""
    found = await redis.mget([PHOTO(picture) for picture in ids]) if ids else []
    return [data_url(jpeg) for jpeg in found if jpeg]


def data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"


def forget(tx: Transaction, ids: Sequence[str]) -> None:
    if ids:
        tx.delete(*map(PHOTO, ids))
