"""Attachments: telling their kind, and fetching them within a limit."""

from pathlib import PurePosixPath
from typing import Literal

import aiohttp

from greenroom.adapters.streaming.failures import Gone, Unreachable
from greenroom.bot.base.language import file_size, tr
from greenroom.bot.base.messages import Attachment, UserError

PICTURES = {"png": "image/png", "jpg": "image/jpeg", "jpeg": "image/jpeg", "webp": "image/webp", "gif": "image/gif"}
SOUNDS = {"ogg", "oga", "opus", "mp3", "m4a", "wav", "flac", "aac"}
DOWNLOAD_TIMEOUT = aiohttp.ClientTimeout(total=300, sock_connect=10, sock_read=30)


def extension(name: str) -> str:
    return PurePosixPath(name).suffix[1:].lower()


def kind_of(name: str, media_type: str | None) -> Literal["file", "audio", "picture"]:
    media_type = (media_type or "").partition(";")[0].lower()
    if media_type in PICTURES.values() or extension(name) in PICTURES:
        return "picture"
    return "audio" if media_type.startswith("audio/") or extension(name) in SOUNDS else "file"


def check_size(attachment: Attachment, size: int, limit: int) -> None:
    if size > limit:
        raise UserError(
            tr("{name} is too large: the limit here is {size}.", name=attachment.name, size=file_size(limit))
        )


def no_longer_there(attachment: Attachment) -> UserError:
    return UserError(tr("{name} is no longer there. Please send it again.", name=attachment.name))


async def fetch(session: aiohttp.ClientSession, url: str, attachment: Attachment, limit: int) -> bytes:
    """Raises Gone if the address no longer leads to the file."""
    data = bytearray()
    try:
        async with session.get(url, timeout=DOWNLOAD_TIMEOUT) as response:
            if response.status >= 500 or response.status == 429:
                raise Unreachable(tr("The download failed with status {status}", status=response.status))
            if response.status != 200:
                raise Gone
            async for chunk in response.content.iter_any():
                data += chunk
                check_size(attachment, len(data), limit)
    except (aiohttp.ClientError, TimeoutError) as error:
        # The error's own text can quote the address, and with it a token.
        raise Unreachable(tr("The download failed ({kind})", kind=type(error).__name__)) from None
    return bytes(data)
