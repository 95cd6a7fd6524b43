"""Fetching a message's files, whose addresses expire."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from greenroom.adapters.discord.channels import Channel
from greenroom.adapters.discord.session import Session
from greenroom.adapters.files import check_size, fetch, no_longer_there
from greenroom.adapters.streaming.failures import Gone, retry_briefly
from greenroom.bot.base.messages import Attachment


async def download(session: Session, channel: Channel, source: str, attachment: Attachment, limit: int) -> bytes:
    """`source` is the id of the message that it came in, if there is one."""
    check_size(attachment, attachment.size, limit)
    get = partial(fetch, session.rest.session, attachment=attachment, limit=limit)
    with suppress(Gone):
        return await retry_briefly(partial(get, attachment.ref))
    # An address expires after about a day, and fetching its message gives a new one.
    for home in dict.fromkeys([channel.id, channel.home]) if source else ():  # a thread's opening is in its parent
        message = await retry_briefly(partial(session.get, f"channels/{home}/messages/{source}"))
        for url in _addresses(message):
            if url.partition("?")[0] == attachment.ref.partition("?")[0]:
                with suppress(Gone):
                    return await retry_briefly(partial(get, url))
    raise no_longer_there(attachment)


def _addresses(found: Any) -> Iterator[str]:
    """Those of a message's files, also in what it forwards and embeds."""
    if isinstance(found, dict):
        yield from (found[key] for key in ("url", "proxy_url") if found.get(key))
    for inner in found.values() if isinstance(found, dict) else found if isinstance(found, list) else ():
        yield from _addresses(inner)
