"""Files that arrive in a chat, and the requests that have to wait for them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, repeat
from mimetypes import guess_type
from time import time

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Attachment, Message, Notice, Part, UserError
from greenroom.bot.features.documents import intake, library, quotas
from greenroom.bot.features.documents.library import LIBRARY, Document
from greenroom.bot.features.documents.limits import EMPTY, MAX_BYTES, Unreadable, check_size, unsupported
from greenroom.bot.features.documents.receipts import duplicate, refusal
from greenroom.bot.personas.names import opening
from greenroom.bot.reply import Request
from greenroom.bot.store import Key

# The fields in which a waiting message keeps the ids of its own files, and their names, one a line.
SENT_WITH, NAMES = "documents", "document names"
RECENT = Key("chat:{chat}:uploads", seconds=1800)  # the files that were sent lately, scored by time


async def take_files(request: Request, attachments: Sequence[Attachment]) -> Notice | None:
    """Queue the files. Whatever else the message holds is handled again, without them, once they are read."""
    present = await library.in_chats(request.services.redis, [request.chat.id])
    taken: list[Document] = []
    remarks, refused = [], []
    for attachment in (one for one in attachments if one.kind != "picture"):
        name = _distinct(intake.display_name(attachment.name), [document.name for document in taken])
        try:
            document, new = await _take(request, attachment, name, present, taken)
        except UserError as error:
            remarks.append(refusal(name, error))
            refused.append(_unseen(name))
            continue
        taken.append(document)
        remarks += [] if new or attachment.origin or attachment.pasted else [duplicate(name, document)]
    if taken:
        recent, at = RECENT(request.chat.id), request.message.at
        request.tx.zadd(recent, {document.id: at for document in taken}).expire(recent, RECENT.seconds)
        request.tx.zremrangebyscore(recent, "-inf", at - RECENT.seconds)
    silent = not remarks and all(document.ready for document in taken)
    if silent or _says_more(request, attachments):
        _answer_later(request, taken, refused, [one for one in attachments if one.kind == "picture"])
    return Notice("\n".join(remarks)) if remarks else None


def _distinct(name: str, others: Sequence[str]) -> str:
    """Two files of one name in one message are both wanted."""
    stem, dot, extension = name.rpartition(".") if "." in name else (name, "", "")
    names = (name, *(f"{stem} ({number}){dot}{extension}" for number in range(2, len(others) + 2)))
    return next(found for found in names if found not in others)


async def _take(
    request: Request, attachment: Attachment, name: str, present: list[Document], taken: list[Document]
) -> tuple[Document, bool]:
    """The document, and whether it is new."""
    services, author = request.services, attachment.sender or request.author
    if attachment.size > MAX_BYTES and _is_video(name):
        raise unsupported(translatable("a video"))
    check_size(attachment.size)
    if not (data := await request.screen.download(attachment, MAX_BYTES)):
        raise Unreadable(tr(EMPTY))
    document = replace(
        await intake.describe(name, data, request.chat.id, author.id, author.name),
        anonymous=author.anonymous,
        message=attachment.message or request.message.id,
        pasted=attachment.pasted,
        quoted=bool(attachment.origin),
    )
    if stored := intake.already_stored(document, [*present, *taken]):
        return stored, False
    await quotas.admit(services, document, beside=taken)
    services.inbox.status(request.tx, request.message, document.ticket, tr("Reading {name}…", name=name))
    await intake.enqueue(services.redis, request.tx, document, data, request.message)
    return document, True


def _is_video(name: str) -> bool:
    return (guess_type(f"file.{name.rpartition('.')[2]}")[0] or "").startswith("video/")


def _unseen(name: str) -> Part:
    return Part("unseen", f"a {'video' if _is_video(name) else 'file'} called {name}")


def _says_more(request: Request, attachments: Sequence[Attachment]) -> bool:
    """Whether there is something to answer, and not only files to store."""
    worded = any(map(str.isalnum, without_address(request, request.intent.text)))
    shown = any(one.pasted or one.kind == "picture" for one in attachments)
    return bool(request.intent.command or worded or shown or request.message.parts)


def _answer_later(
    request: Request, documents: Sequence[Document], refused: Sequence[Part], pictures: Sequence[Attachment]
) -> None:
    command, message = request.intent.command, request.message
    own = _own_files(message) | {document.id: document.name for document in documents}
    fields = {SENT_WITH: " ".join(own), NAMES: "\n".join(own.values())}
    message = replace(
        _with_parts(message, refused),
        attachments=tuple(pictures),
        album="",
        mentioned=True,  # it may have no words, and without its files would address nobody
        fields=fields if not command or command.takes_file else {},
    )
    if unread := [document for document in documents if not document.ready]:
        request.effects.park(message, unread[-1].ticket)
    else:
        request.services.inbox.put(request.tx, message)


def _own_files(message: Message) -> dict[str, str]:
    """Each id, with the file's name if that was kept."""
    ids, names = message.fields.get(SENT_WITH, "").split(), message.fields.get(NAMES, "").split("\n")
    return dict(zip(ids, chain(names, repeat("")), strict=False))


def _with_parts(message: Message, parts: Sequence[Part]) -> Message:
    added = [replace(part, message=message.id) for part in parts]
    return replace(message, parts=(*message.parts, *(part for part in added if part not in message.parts)))


def without_address(request: Request, text: str) -> str:
    """The text without the persona's name that opens it."""
    return opening(text, request.roster)[1]


async def sent_with(request: Request) -> list[Document]:
    """The files that came with this message. The model is told of those that could not be stored."""

    async def resolved(message: Message) -> Message:
        names = _own_files(message)
        uploads = await library.unpacked(request.services.redis, names)
        documents.extend(one for found in uploads.values() for one in found if one.chat == request.chat.id)
        lost = [names[upload] for upload, found in uploads.items() if not found]
        return _with_parts(message, [_unseen(name) if name else Part("unseen", "a file") for name in lost])

    documents: list[Document] = []
    request.earlier = [(await resolved(message), intent) for message, intent in request.earlier]
    request.message = await resolved(request.message)
    return list(dict.fromkeys(documents))


def came_with_files(request: Request) -> bool:
    return SENT_WITH in request.message.fields


async def recent(request: Request, seconds: float) -> list[Document]:
    """The files that were sent here that lately, oldest first."""
    redis = request.services.redis
    ids = await redis.zrangebyscore(RECENT(request.chat.id), time() - seconds, "+inf")
    return list(dict.fromkeys(one for found in (await library.unpacked(redis, ids)).values() for one in found))


async def visible(request: Request) -> list[Document]:
    """What this chat may see, whichever persona is present. Oldest first."""
    return await library.in_chats(request.services.redis, {*request.reach.chats, LIBRARY})


def wait_for(request: Request, documents: Sequence[Document]) -> bool:
    """Set the request aside if any of the documents is still being read. Return whether it was."""
    unread = [document for document in documents if not document.ready]
    if unread:
        request.effects.park(request.message, unread[-1].ticket)
    return bool(unread)
