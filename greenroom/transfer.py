"""The operator's import and export."""

import re
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from time import monotonic
from typing import IO
from zoneinfo import ZoneInfo

from greenroom.bot.base.messages import Chat, Message, Person, UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import shorten, time_zone
from greenroom.bot.chats.access import OPERATOR
from greenroom.bot.features.transfer.archive import Archive
from greenroom.bot.features.transfer.bundle import ENDINGS, Format, Tally, in_pages, render
from greenroom.bot.features.transfer.formats.native import Exported
from greenroom.bot.features.transfer.limits import FROM_OPERATOR
from greenroom.bot.features.transfer.order import ImportOrder
from greenroom.bot.features.transfer.parse import parse, share_of
from greenroom.bot.features.transfer.searchable import until_searchable
from greenroom.bot.features.transfer.store import Progress, store_archives
from greenroom.bot.memory.audiences import DMS
from greenroom.bot.memory.turns import Audience, Conversation
from greenroom.bot.personas.made import MADE
from greenroom.bot.reply.reading import present
from greenroom.bot.reply.services import Services
from greenroom.console import console, errors
from greenroom.wiring import open_services

HOW_TO_CHOOSE = "If one is the persona, run this again with --persona-is and their name."
NAME_SEARCH = 50  # how many of a conversation's last turns are searched for the name of a DM's person
LINE_EVERY = 5.0  # seconds between progress lines, where there is no terminal to redraw


async def import_showing_progress(
    services: Services, files: Sequence[Path], chat: str, persona_is: str, dates: str
) -> None:
    shown = monotonic()
    with errors.status("Reading…") as status:

        async def progress(stage: str, done: int, total: int) -> None:
            nonlocal shown
            status.update(line := f"{done:,} of {total:,} turns {stage}…")
            if not errors.is_terminal and monotonic() - shown >= LINE_EVERY:
                shown = monotonic()
                errors.print(line)

        async for receipt in import_files(services, files, chat, persona_is, progress, dates):
            status.stop()
            console.print(receipt)
            status.start()


async def import_files(
    services: Services, paths: Sequence[Path], chat: str, persona_is: str, progress: Progress, dates: str = ""
) -> AsyncIterator[str]:
    """Yield a receipt for each chat, once its turns are searchable."""
    chat = await chat_id(services, chat) if chat else ""
    archive = await parse(services.pool, paths, await zone_of(services, chat), FROM_OPERATOR, dates)
    parts = {chat: await _share(services, archive, chat)} if chat else _by_chat(archive)
    if persona_is and len(parts) > 1:
        raise UserError("--persona-is is for one chat. Name it with --chat.")
    described = {name: await _described(services, name, part) for name, part in parts.items()}
    orders = [
        (part, await _order(services, described[name] or Chat(name, name, private=True), persona_is))
        for name, part in parts.items()
    ]
    for (part, order), receipt in zip(orders, await store_archives(services, orders, progress), strict=True):
        text = receipt.text(part, time_zone(order.zone), HOW_TO_CHOOSE)
        if receipt.added and not described[order.chat.id]:
            persona = order.roster[order.persona][0]
            text += f" No message has come from this chat yet, so it counts as a DM with {persona}."
        yield f"{order.chat.id}: {text}{await until_searchable(services.index, receipt.turns, progress)}"


async def write_export(settings: Settings, chat: str, kind: Format, stream: IO[bytes]) -> str:
    """Return what was written, in words."""
    tally = Tally()
    async with open_services(settings, False) as services:  # with no jobs running, neither index nor embedder loads
        zone = await zone_of(services, chat and await chat_id(services, chat))
        async for piece in as_file(pages_in(services, chat), kind, zone, tally):
            stream.write(piece)
    if not (tally.turns or tally.notes):
        raise UserError(f"There is nothing to export{f' from {chat}' if chat else ''}.")
    return str(tally)


async def as_file(pages: AsyncIterator[Exported], kind: Format, zone: ZoneInfo, tally: Tally) -> AsyncIterator[bytes]:
    """An export's bytes, a piece at a time. There are none without pages."""
    last = None
    async for page in pages:
        yield render(page, last, kind, zone)
        tally.add(last := page)
    if last:
        yield ENDINGS[kind]


async def pages_in(services: Services, chat: str) -> AsyncIterator[Exported]:
    """The conversations of one chat, or of all, by chat and then oldest first."""
    transcript = services.transcript
    names = [await chat_id(services, chat)] if chat else {found.chat for found in await transcript.all_conversations()}
    for name in sorted(names):
        async for page in pages_of(services, name, await transcript.conversations(name)):
            yield page


async def pages_of(services: Services, chat: str, conversations: Sequence[Conversation]) -> AsyncIterator[Exported]:
    known = await services.chats.find(chat)
    for conversation in conversations:
        async for turns in in_pages(services.transcript.whole(conversation.number)):
            yield Exported(known or Chat(chat, chat, turns[0].private), conversation, turns)


async def zone_of(services: Services, chat: str) -> ZoneInfo:
    own = (await services.chats.state(chat)).timezone if chat else ""
    return time_zone(own or services.settings.timezone)


async def chat_id(services: Services, written: str) -> str:
    name = await services.chats.first_id(written.strip().lower())
    if await services.chats.find(name):
        return name
    if not re.fullmatch(r"terminal|telegram:-?\d+(:\d+)?|discord:\d+", name):
        raise UserError(f"{shorten(written, 60)} is not a chat. Write telegram:ID, discord:ID or terminal.")
    # A Discord DM has an id of its own, which few people know.
    dms = await services.redis.smembers(DMS(name))
    return next(iter(dms)).decode() if len(dms) == 1 else name


async def _share(services: Services, archive: Archive, name: str) -> Archive:
    if chat := await _described(services, name, archive):
        return share_of(archive, chat)
    try:
        return share_of(archive, Chat(name, name, private=False))
    except UserError as error:
        raise UserError(f"{error} {name} may be a group. If it is a DM, talk to the bot there first.") from None


def _by_chat(archive: Archive) -> dict[str, Archive]:
    parts: dict[str, Archive] = {}
    for thread in archive.threads:
        if not (thread.native and thread.chat):
            raise UserError("Say where this export goes, with --chat telegram:ID, discord:ID or terminal.")
        parts.setdefault(thread.chat.id, Archive(archive.program)).threads.append(thread)
    return parts


async def _described(services: Services, name: str, archive: Archive) -> Chat | None:
    """The chat, if the store, its id or an export of that very chat shows what kind it is."""
    if known := await services.chats.find(name):
        return known
    if name == "terminal":
        return Chat(name, OPERATOR, private=True)
    if match := re.match(r"telegram:(-?)\d+", name):
        return Chat(name, match[0], private=not match[1])
    return next((thread.chat for thread in archive.threads if thread.chat and thread.chat.id == name), None)


async def _order(services: Services, chat: Chat, persona_is: str) -> ImportOrder:
    roster = services.personas.roster(await services.redis.hvals(MADE(chat.space)))
    if not roster:
        services.personas.require_some()
    persona, cast = present(Message("", chat, Person(OPERATOR, "")), roster, await services.chats.state(chat.id))
    return ImportOrder(
        chat=chat,
        zone=(await zone_of(services, chat.id)).key,
        witnesses=tuple(member.id for member in cast),
        persona=persona.id,
        roster={member.id: member.names for member in roster},
        importer=chat.space if chat.private else "",  # what lands in a DM is its person's to erase
        owner=await _name_of_person(services, chat) or "User",
        persona_is=persona_is,
        trusted=True,
    )


async def _name_of_person(services: Services, chat: Chat) -> str:
    spoken_here = [found for found in await services.transcript.conversations(chat.id) if not found.origin]
    for conversation in reversed(spoken_here if chat.private else []):
        for turn in await services.transcript.latest(Audience(frozenset([chat.id])), conversation.number, NAME_SEARCH):
            if turn.author == chat.space:
                return turn.name
    return ""
