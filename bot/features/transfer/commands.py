"""/export and /import."""

import asyncio
from datetime import datetime

from greenroom.bot.base.messages import File, Notice, UserError
from greenroom.bot.base.text import listed, shorten
from greenroom.bot.features.transfer import limits
from greenroom.bot.features.transfer.bundle import FORMATS, bundle, describe
from greenroom.bot.features.transfer.formats.native import Exported
from greenroom.bot.features.transfer.order import ImportOrder
from greenroom.bot.features.transfer.pending import count_imports, queue_import
from greenroom.bot.memory.turns import Audience, Conversation
from greenroom.bot.reply import Request, command

EXPORT_WORDS = ("json", "markdown", "current")


async def _export_words(_: Request) -> tuple[str, ...]:
    return EXPORT_WORDS


@command("Conversation", lane="slow", example="markdown current", suggest=_export_words)
async def export(request: Request, what: str = "") -> Notice:
    """Download this chat's conversations as JSON and Markdown.

    Add `json` or `markdown` for one of the two, and `current` or a number from /conversations for one conversation.
    """
    await request.require_moderator("export conversations")
    words = what.lower().replace(",", " ").split()
    kinds = list(dict.fromkeys([FORMATS[word] for word in words if word in FORMATS] or FORMATS.values()))
    # Not the chat's whole audience: what it may recall from other chats is theirs to export.
    own, transcript = Audience(frozenset([request.chat.id])), request.services.transcript
    held = [
        Exported(request.chat, conversation, turns)
        for conversation in await _chosen(request, [word for word in words if word not in FORMATS])
        if (turns := [turn async for turn in transcript.read(own, conversation.number)])
    ]
    if not held:
        raise UserError("There is nothing to export yet.")
    stem = f"greenroom-{datetime.now(request.setup.zone):%Y-%m-%d}"
    *earlier, last = await asyncio.to_thread(bundle, held, kinds, request.setup.zone, stem, limits.UPLOAD_LIMIT)
    for number, files in enumerate(earlier, 1):
        await request.screen.notify(Notice(f"Part {number} of {len(earlier) + 1}.", files=files))
    back = " /import takes the JSON back." if "json" in kinds else ""
    return Notice(f"Exported {describe(held)}{f', in {len(earlier) + 1} parts' if earlier else ''}.{back}", files=last)


async def _chosen(request: Request, words: list[str]) -> list[Conversation]:
    transcript = request.services.transcript
    if not words or words == ["all"]:
        return await transcript.conversations(request.chat.id)
    numbered = {str(place): found for place, found in enumerate(await transcript.loadable(request.chat.id), 1)}
    for word in words:
        if word.isdecimal() and word not in numbered:
            raise UserError(f"There is no conversation {shorten(word, 20)} here. /conversations lists them.")
        if word != "current" and word not in numbered:
            raise UserError("Write /export alone, or with json, markdown, current or a conversation's number.")
    current = request.state.conversation if "current" in words else 0
    return [found for place, found in numbered.items() if place in words or found.number == current]


@command("Conversation", name="import", takes_file=True)
async def import_(request: Request, persona_is: str = "") -> Notice:
    """Bring in an attached export as past conversations.

    It reads the JSON or zip that Greenroom, ChatGPT, Telegram Desktop, DiscordChatExporter, SillyTavern or PippaGPT
    exports. Add a sender's name to say who in it is the persona, or `nobody`.
    """
    await request.require_moderator("import conversations")
    if not request.message.attachments:
        raise UserError(
            "Attach an export to /import: the JSON or zip from Greenroom, ChatGPT, Telegram Desktop, "
            "DiscordChatExporter, SillyTavern or PippaGPT."
        )
    if await count_imports(request.services.redis, request.author.id) >= limits.MOST_WAITING:
        raise UserError(f"You have {limits.MOST_WAITING} imports under way. Send this one when one of them is done.")
    files = await _download(request)
    order = ImportOrder(
        chat=request.chat,
        zone=request.setup.zone.key,
        witnesses=request.witnesses,
        persona=request.persona.id,
        roster={persona.id: persona.names for persona in request.roster},
        importer=request.author.id,
        owner=request.author.name,
        persona_is=persona_is,
    )
    queue_import(request.tx, order, request.message, files)
    return Notice(f"Importing {listed([shorten(file.name, 60) for file in files])}. We can go on talking meanwhile.")


async def _download(request: Request) -> list[File]:
    files, room = [], limits.DOWNLOAD_LIMIT
    if sum(attachment.size for attachment in request.message.attachments) > room:
        raise UserError(f"/import takes up to {room // limits.MEGABYTE} MB. {limits.ASK_OPERATOR}")
    for attachment in request.message.attachments:
        try:
            files.append(File(attachment.name, await request.screen.download(attachment, room)))
        except UserError as error:
            raise UserError(f"{error} {limits.ASK_OPERATOR}") from None
        room -= len(files[-1].data)
    return files
