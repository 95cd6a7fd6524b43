"""/export and /import."""

import asyncio
import re
from datetime import datetime

from greenroom.bot.base.language import tr, tr_count
from greenroom.bot.base.messages import File, Notice, UserError
from greenroom.bot.base.text import listed, shorten
from greenroom.bot.features.transfer import limits
from greenroom.bot.features.transfer.archive import PROGRAMS
from greenroom.bot.features.transfer.bundle import FORMATS, Bundle, Tally, in_pages
from greenroom.bot.features.transfer.formats.native import Exported
from greenroom.bot.features.transfer.order import ImportOrder
from greenroom.bot.features.transfer.pending import count_imports, queue_import
from greenroom.bot.memory.turns import Audience, Conversation
from greenroom.bot.reply import Request, command

EXPORT_WORDS = ("json", "markdown", "current")
DATE_ORDER = re.compile(r"\b(day|month|year)[- ]first\b,?", re.I)


async def _export_words(_: Request) -> tuple[str, ...]:
    return EXPORT_WORDS


@command("Conversation", menu="moderators", lane="slow", example="markdown current", suggest=_export_words)
async def export(request: Request, what: str = "") -> Notice:
    """Download this chat's conversations as JSON and Markdown.

    Add `json` or `markdown` for one of the two, and `current` or a number from /conversations for one conversation.
    """
    await request.require_moderator("export conversations")
    words = what.lower().replace(",", " ").split()
    kinds = list(dict.fromkeys([FORMATS[word] for word in words if word in FORMATS] or FORMATS.values()))
    # Not the chat's whole audience: what it may recall from other chats is theirs to export.
    own, transcript = Audience(frozenset([request.chat.id])), request.services.transcript
    chosen = await _chosen(request, [word for word in words if word not in FORMATS])
    stem, tally = f"greenroom-{datetime.now(request.setup.zone):%Y-%m-%d}", Tally()
    with Bundle(kinds, request.setup.zone, stem, limits.UPLOAD_LIMIT) as bundle:
        for conversation in chosen:
            async for turns in in_pages(transcript.read(own, conversation.number)):
                tally.add(page := Exported(request.chat, conversation, turns))
                await asyncio.to_thread(bundle.add, page)
        if not tally.turns + tally.notes:
            raise UserError(tr("There is nothing to export yet."))
        parts = await asyncio.to_thread(bundle.finish)
        for number in range(1, parts):
            files = await asyncio.to_thread(bundle.files, number)
            await request.screen.notify(
                Notice(tr("Part {number} of {parts}.", number=number, parts=parts), files=files)
            )
        files = await asyncio.to_thread(bundle.files, parts)
    back = " " + tr("/import takes the JSON back.") if "json" in kinds else ""
    in_parts = tr_count("Exported {tally}, in {count} part.", "Exported {tally}, in {count} parts.", parts, tally=tally)
    return Notice((in_parts if parts > 1 else tr("Exported {tally}.", tally=tally)) + back, files=files)


async def _chosen(request: Request, words: list[str]) -> list[Conversation]:
    transcript = request.services.transcript
    if not words or words == ["all"]:
        return await transcript.conversations(request.chat.id)
    numbered = {str(place): found for place, found in enumerate(await transcript.loadable(request.chat.id), 1)}
    for word in words:
        if word.isdecimal() and word not in numbered:
            raise UserError(
                tr("There is no conversation {word} here. /conversations lists them.", word=shorten(word, 20))
            )
        if word != "current" and word not in numbered:
            raise UserError(tr("Write /export alone, or with json, markdown, current or a conversation's number."))
    current = request.state.conversation if "current" in words else 0
    return [found for place, found in numbered.items() if place in words or found.number == current]


@command("Conversation", menu="moderators", name="import", takes_file=True)
async def import_(request: Request, persona_is: str = "") -> Notice:
    """Bring in an attached export as past conversations.

    It reads the exports of Greenroom, ChatGPT, Claude, WhatsApp, Telegram Desktop, DiscordChatExporter, SillyTavern
    and PippaGPT. Add a sender's name to say who in it is the persona, or `nobody`. Add `day-first` or `month-first` if
    WhatsApp's dates could be either.
    """
    await request.require_moderator("import conversations")
    if not request.message.attachments:
        raise UserError(
            tr("Attach an export to /import: the file or zip from {programs}.", programs=listed(PROGRAMS, "or"))
        )
    if await count_imports(request.services.redis, request.author.id) >= limits.MOST_WAITING:
        raise UserError(
            tr("You have {most} imports under way. Send this one when one of them is done.", most=limits.MOST_WAITING)
        )
    files = await _download(request)
    order = ImportOrder(
        chat=request.chat,
        zone=request.setup.zone.key,
        witnesses=request.witnesses,
        persona=request.persona.id,
        roster={persona.id: persona.names for persona in request.roster},
        importer=request.author.id,
        owner=request.author.name,
        persona_is=DATE_ORDER.sub("", persona_is).strip(" ,"),
        dates=f"{named[1].lower()}-first" if (named := DATE_ORDER.search(persona_is)) else "",
    )
    queue_import(request.tx, order, request.message, files)
    return Notice(
        tr(
            "Importing {names}. We can go on talking meanwhile.",
            names=listed([shorten(file.name, 60) for file in files]),
        )
    )


async def _download(request: Request) -> list[File]:
    files, room = [], limits.DOWNLOAD_LIMIT
    if sum(attachment.size for attachment in request.message.attachments) > room:
        raise UserError(
            tr("/import takes up to {room} MB.", room=room // limits.MEGABYTE) + " " + tr(limits.ASK_OPERATOR)
        )
    for attachment in request.message.attachments:
        try:
            files.append(File(attachment.name, await request.screen.download(attachment, room)))
        except UserError as error:
            raise UserError(f"{error} {tr(limits.ASK_OPERATOR)}") from None
        room -= len(files[-1].data)
    return files
