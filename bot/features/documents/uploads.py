"""Files that arrive in a chat, and the requests that have to wait for them."""

from collections.abc import Sequence
from dataclasses import replace

from greenroom.bot.base.messages import Attachment, Notice, UserError
from greenroom.bot.features.documents import intake, library
from greenroom.bot.features.documents.library import LIBRARY, Document
from greenroom.bot.features.documents.limits import EMPTY, MAX_BYTES, Unreadable, check_size
from greenroom.bot.features.documents.receipts import duplicate, refusal
from greenroom.bot.personas.names import opening
from greenroom.bot.reply import Request
from greenroom.bot.store import Key

SENT_WITH = "documents"  # the field in which a waiting message keeps the ids of its own files
RECENT = Key("chat:{chat}:uploads", seconds=1800)  # the files that were sent lately, scored by time


async def take_files(request: Request, files: Sequence[Attachment]) -> Notice | None:
    """Queue the files. A caption or a command is handled again, without them, once they are read."""
    present = await library.in_chats(request.services.redis, [request.chat.id])
    taken: list[Document] = []
    remarks = []
    for attachment in files:
        name = _distinct(intake.display_name(attachment.name), [document.name for document in taken])
        try:
            document, new = await _take(request, attachment, name, [*present, *taken])
        except UserError as error:
            remarks.append(refusal(name, error))
            continue
        taken.append(document)
        remarks += [] if new else [duplicate(name, document)]
    if taken:
        recent, at = RECENT(request.chat.id), request.message.at
        request.tx.zadd(recent, {document.id: at for document in taken}).expire(recent, RECENT.seconds)
        request.tx.zremrangebyscore(recent, "-inf", at - RECENT.seconds)
        _answer_later(request, taken)
    return Notice("\n".join(remarks)) if remarks else None


def _distinct(name: str, others: Sequence[str]) -> str:
    """Two files of one name in one message are both wanted."""
    stem, dot, extension = name.rpartition(".") if "." in name else (name, "", "")
    names = (name, *(f"{stem} ({number}){dot}{extension}" for number in range(2, len(others) + 2)))
    return next(found for found in names if found not in others)


async def _take(request: Request, attachment: Attachment, name: str, present: list[Document]) -> tuple[Document, bool]:
    """The document, and whether it is new."""
    services, author = request.services, attachment.sender or request.author
    check_size(attachment.size)
    if not (data := await request.screen.download(attachment, MAX_BYTES)):
        raise Unreadable(EMPTY)
    document = await intake.describe(name, data, request.chat.id, author.id, author.name)
    document = replace(document, anonymous=author.anonymous, message=attachment.message or request.message.id)
    if stored := intake.already_stored(document, present):
        return stored, False
    services.inbox.status(request.tx, request.message, document.ticket, f"Reading {name}…")
    await intake.enqueue(services.redis, request.tx, document, data, request.message)
    return document, True


def _answer_later(request: Request, documents: Sequence[Document]) -> None:
    command = request.intent.command
    if not command and not any(map(str.isalnum, without_address(request, request.intent.text))):
        return
    about_them = not command or command.takes_file
    fields = {SENT_WITH: " ".join(document.id for document in documents)} if about_them else {}
    message = replace(request.message, attachments=(), album="", fields=fields)
    if unread := [document for document in documents if not document.ready]:
        request.effects.park(message, unread[-1].ticket)
    else:
        request.services.inbox.put(request.tx, message)


def without_address(request: Request, text: str) -> str:
    """The text without the persona's name that opens it."""
    return opening(text, request.roster)[1]


async def sent_with(request: Request) -> list[Document]:
    """The files that came with this message. Raises UserError if none of them could be stored."""
    messages = [*(message for message, _ in request.earlier), request.message]
    ids = [found for message in messages for found in message.fields.get(SENT_WITH, "").split()]
    stored = await library.get(request.services.redis, dict.fromkeys(ids))
    documents = [document for document in stored if document.chat == request.chat.id]
    if ids and not documents and not request.earlier:
        raise UserError("That file was not stored, so I have not answered what you wrote with it.")
    return documents


async def visible(request: Request) -> list[Document]:
    """What this chat may see, whichever persona is present. Oldest first."""
    return await library.in_chats(request.services.redis, {*request.reach.chats, LIBRARY})


def wait_for(request: Request, documents: Sequence[Document]) -> bool:
    """Set the request aside if any of the documents is still being read. Return whether it was."""
    unread = [document for document in documents if not document.ready]
    if unread:
        request.effects.park(request.message, unread[-1].ticket)
    return bool(unread)
