"""The files of a message, and of those that it points to."""

from collections.abc import Sequence
from dataclasses import replace

from greenroom.bot.base.messages import Attachment, UserError
from greenroom.bot.base.text import NotText, decode_text, hiding
from greenroom.bot.reply import Request, features, pictures
from greenroom.bot.reply.pointing import pointed_at
from greenroom.bot.reply.reading import read_message

MOST_PASTED_BYTES = 200_000
PASTE_SHARE = 0.6  # of the prompt


async def read_paste(request: Request) -> None:
    """A long message that the sender's app made a file becomes their words again, unless it is too long to show."""
    message, models = request.message, request.services.models
    paste = next((file for file in message.attachments if file.pasted and not file.origin), None)
    if not paste or paste.size > MOST_PASTED_BYTES or (request.intent.command and request.intent.command.takes_file):
        return
    try:
        text = decode_text(await request.screen.download(paste, MOST_PASTED_BYTES)).strip()
    except (NotText, UserError):
        return  # it is then explained like any file
    await models.server()
    if models.count(text) <= models.budget(request.setup.model(request.persona)) * PASTE_SHARE:
        text = hiding(request.services.settings.secrets, text)
        others = tuple(file for file in message.attachments if file is not paste)
        request.message = replace(message, text=f"{message.text}\n{text}".strip(), attachments=others)
        request.intent = await read_message(request.services, request.message, request.roster, request.state)


async def borrow_files(request: Request) -> None:
    """The files of the message replied to count as sent with this one, and its pictures are shown."""
    message, command = request.message, request.intent.command
    if command and not command.takes_file:
        return
    quoted = message.reply_to or (None if request.state.conversation else message.opening)
    if not (quoted and quoted.attachments and (pointed := await pointed_at(request, request.audience, quoted))):
        return
    photos = [file for file in pointed.attachments if file.kind == "picture"]
    files = [file for file in pointed.attachments if file.kind == "file" and (command or not quoted.ours)]
    if command and command.group != "Tools":
        files += photos  # an avatar, or a card
    else:
        request.glimpsed = await pictures.glimpse(request, photos)
    if files and not message.attachments:
        # Taken from the quotation, or a message that waits for its files would bring them in again.
        rest = replace(quoted, attachments=tuple(file for file in quoted.attachments if file.kind == "picture"))
        message = replace(message, reply_to=rest) if message.reply_to else replace(message, opening=rest)
        request.message = replace(message, attachments=tuple(files))


async def take_files(request: Request) -> bool:
    """Offer the files to the features, and keep pictures for the prompt. Return whether that settles the message."""
    left: Sequence[Attachment] = request.message.attachments
    for feature in features():
        if left and feature.take_files:
            left = await feature.take_files(request, left)
    if photos := [attachment for attachment in left if attachment.kind == "picture"]:
        request.pictures = await pictures.keep(request, photos)
    return not photos and len(left) < len(request.message.attachments)
