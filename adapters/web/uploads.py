"""Files from the browser. They lie in the data folder until their message has been dealt with."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from time import time

from greenroom.adapters.files import check_size, kind_of, no_longer_there
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Attachment, File, Message, UserError
from greenroom.bot.features.console import board
from greenroom.bot.reply import Services
from greenroom.bot.store.redis_server import private_folder

FOLDER = "uploads"
ARRIVING_SECONDS = 60  # a file is written just before its message joins the inbox


async def save(services: Services, file: File, spoken: bool = False) -> Attachment:
    kind = "audio" if spoken else kind_of(file.name, None)
    attachment = Attachment(file.name, kind, token_hex(12), len(file.data))
    try:
        path = private_folder(services.settings.data_dir, FOLDER) / attachment.ref
        await asyncio.to_thread(path.write_bytes, file.data)
    except OSError as error:
        raise UserError(tr("{name} could not be saved: {cause}.", name=file.name, cause=error.strerror)) from None
    return attachment


async def read(services: Services, attachment: Attachment, limit: int) -> bytes:
    check_size(attachment, attachment.size, limit)
    try:
        return await asyncio.to_thread((services.settings.data_dir / FOLDER / attachment.ref).read_bytes)
    except OSError:
        raise no_longer_there(attachment) from None


async def sweep(services: Services, done_with: Sequence[Attachment] = ()) -> None:
    """Delete the files that no message waits with."""
    if not (paths := list(Path(services.settings.data_dir, FOLDER).glob("*"))):
        return
    # Parked ones first, since they move to the queues. The transaction that would take them out is dropped.
    messages: list[Message] = await services.inbox.unpark(services.redis.pipeline(), lambda one: one.chat == board.CHAT)
    wanted = {file.ref for message in (*messages, *await board.waiting(services.redis)) for file in message.attachments}
    done = {file.ref for file in done_with}
    for path in paths:
        with suppress(OSError):
            if path.name not in wanted and (path.name in done or path.stat().st_mtime < time() - ARRIVING_SECONDS):
                path.unlink()
