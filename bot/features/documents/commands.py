"""Asking about files, summarising them, and listing and deleting them."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from greenroom.bot.base.language import tr, tr_count, translatable
from greenroom.bot.base.messages import Button, Notice, UserError
from greenroom.bot.base.text import fold, shorten
from greenroom.bot.chats.inbox import Lane
from greenroom.bot.features.documents import asking, naming, summary, uploads
from greenroom.bot.features.documents.amounts import shown
from greenroom.bot.features.documents.erasing import Files, replies_from
from greenroom.bot.features.documents.library import LIBRARY, Document
from greenroom.bot.features.documents.pages import pages_and_wish
from greenroom.bot.index.keywords import STOP_WORDS
from greenroom.bot.index.state import NO_KEYWORDS, STATE
from greenroom.bot.memory.erase import scrub_disk
from greenroom.bot.memory.transcript import TURNS
from greenroom.bot.reply import Ask, Request, Result, ask_first, command, pictures

LISTED = 25
USUAL_BACKLOG = 20  # turns that wait for the index
DELETE = ("delete", "remove", "rm", "del")
NO_FILES = translatable("There are no files here yet. Send me one, and I will read it.")


def _waiting_here(documents: Sequence[Document]) -> list[Document]:
    """A chat waits for its own uploads, but not while the operator fills the library."""
    return [document for document in documents if document.chat != LIBRARY]


@command("Tools", example="when is the exam?", prefix=True, takes_file=True)
async def qa(request: Request, question: str) -> Result:
    """Answer from this chat's files and past conversations, with sources.

    Put a file's name and a colon first to ask only that file: `/qa notes.pdf: what is a metric?`
    """
    if _brings_files(request):
        return await uploads.take_files(request, request.message.attachments)
    documents, own = await uploads.visible(request), await uploads.sent_with(request)
    named, wanted = naming.limited_to(question, documents) if own or not uploads.came_with_files(request) else ([], "")
    named, remark = naming.own_first(request, [one for one in named if one in own] or named)
    if uploads.wait_for(request, named or own or _waiting_here(documents)):
        return None
    if photos := request.message.attachments:
        request.pictures = await pictures.keep(request, photos)
    if uploads.came_with_files(request) and not own:
        return Ask(question)  # the refusal has been posted, and the message tells the model of the file
    if ask := await asking.about_files(request, question, wanted or question, named or own, documents, remark):
        return ask
    if request.pictures or request.message.parts:
        return Ask(question)
    redis = request.services.redis
    behind = await redis.hexists(STATE, "rebuilding") or await NO_KEYWORDS.size(redis) > USUAL_BACKLOG
    said = [tr("I found nothing about that in past conversations.")]
    if behind and await redis.exists(TURNS):
        said.append(tr("Their index is being rebuilt, so ask again in a minute."))
    return Notice(" ".join([*said, tr(NO_FILES)]))


def _brings_files(request: Request) -> bool:
    return any(attachment.kind != "picture" for attachment in request.message.attachments)


async def _names(request: Request) -> list[str]:
    return list(dict.fromkeys(document.name for document in reversed(await uploads.visible(request))))


@command("Tools", menu="help", example="notes.pdf 3-10 in three bullets", takes_file=True, suggest=_names)
async def summarize(request: Request, file: str = "") -> Result:
    """Summarise a file, or some of its pages.

    With no name it takes the latest file. Pages count from the file's first, unless you write `printed`. Any other
    words are a wish: `/summarize notes.pdf 2-3, 7 in German`.
    """
    if _brings_files(request):
        return await uploads.take_files(request, request.message.attachments)
    own = await uploads.sent_with(request)
    if uploads.came_with_files(request) and not own:
        return None  # the refusal has been posted
    if request.message.attachments and not own:
        raise UserError(tr("I summarise files, not pictures. Send the picture with a question instead."))
    if not (documents := await uploads.visible(request)):
        raise UserError(tr(NO_FILES))
    named, rest = naming.leading(file, own or documents)
    pages, wish = pages_and_wish(rest)
    if not (named or own) and wish and any(fold(wish) in fold(document.name) for document in documents):
        named = naming.choose(wish, documents) if len(wish) > 3 and wish.lower() not in STOP_WORDS else []
    chosen, remark = (named or own, "") if own else _one_of_each_name(request, named)
    chosen = chosen or (_waiting_here(documents) or documents)[-1:]
    if uploads.wait_for(request, chosen):
        return None
    said = file if named else " ".join([*(document.name for document in chosen), file]).strip()
    return await summary.summarise(request, said, chosen, pages, remark)


def _one_of_each_name(request: Request, named: Sequence[Document]) -> tuple[list[Document], str]:
    """The asker's own, and the latest of those. Raises UserError if they are all other people's."""
    kept, remark = naming.own_first(request, named)
    latest = {document.name: document for document in kept}
    for name, document in latest.items():
        if len({one.owner for one in kept if one.name == name}) > 1:
            ids = naming.by_id([one for one in kept if one.name == name])
            raise UserError(tr("Which {name}? Write its id in place of the name: {ids}.", name=document.name, ids=ids))
    older = [document for document in kept if document not in latest.values()]
    return list(latest.values()), remark or naming.others_remark(translatable("That is the latest {name}."), older)


def _docs_lane(argument: str) -> Lane:
    return "main" if argument.partition(" ")[0].lower() in DELETE else "quick"


async def _deletions(request: Request) -> list[str]:
    return [f"delete {name}" for name in await _names(request)]


@command("Tools", menu="help", lane=_docs_lane, example="delete notes.pdf", suggest=_deletions)
async def docs(request: Request, action: str = "") -> Notice:
    """List the files that this chat can ask about, or delete one.

    `/docs WORDS` lists those with the words in their name. `/docs delete NAME` and `/docs delete all` ask first.
    Only a moderator can delete other people's files, and only an admin those of the operator's library.
    """
    documents = await uploads.visible(request)
    verb, _, rest = action.partition(" ")
    if verb.lower() in DELETE:
        return await _delete(request, rest.strip(), documents)
    if not documents:
        return Notice(tr(NO_FILES))
    if verb.lower() == "page" and rest.isdecimal():
        return _listing(request, documents, int(rest))
    found = [document for document in documents if verb.lower() == "list" or fold(action) in fold(document.name)]
    if not found:
        raise naming.missing(action, documents)
    return _listing(request, found, 1, more=len(found) == len(documents))


def _listing(request: Request, documents: Sequence[Document], page: int, more: bool = True) -> Notice:
    ordered = sorted(documents, key=lambda document: (document.chat == LIBRARY, -document.at))
    start = max(min(page - 1, (len(ordered) - 1) // LISTED), 0) * LISTED
    shared = Counter(document.name for document in documents)
    lines = [_line(request, document, shared[document.name] > 1) for document in ordered[start : start + LISTED]]
    left = len(ordered[start + LISTED :])
    following = f"/docs page {start // LISTED + 2}"
    if left:
        by_name = tr("And {left:,} more: give more of the name.", left=left)
        lines.append(tr("And {left:,} more: {command}.", left=left, command=following) if more else by_name)
    text = "\n".join(
        [tr_count("{count} file:", "{count} files:", len(documents)), *lines, tr("To delete one: /docs delete NAME")]
    )
    return Notice(text, buttons=[Button(tr("More"), following)] if left and more else [])


def _line(request: Request, document: Document, with_id: bool) -> str:
    whose = (
        tr("from the operator's library")
        if document.chat == LIBRARY and not document.owner_name
        else naming.sender(document)
    )
    about = [
        shown(document.extent) if document.ready else tr("still being read"),
        whose,
        f"{datetime.fromtimestamp(document.at, request.setup.zone):%Y-%m-%d}",
        *([f"id {document.id}"] if with_id else []),
    ]
    return f"• {document.name} ({', '.join(about)})"


async def _delete(request: Request, name: str, documents: Sequence[Document]) -> Notice:
    if request.confirmed:
        doomed = [document for document in documents if document.id in name.split()]
    else:
        doomed = _to_delete(request, name, documents)
    if not doomed:
        raise UserError(tr("There is no such file here to delete."))
    if any(document.chat == LIBRARY for document in doomed) and not request.admin:
        raise UserError(tr("Only an admin can delete from the operator's library."))
    if not all(_is_own(request, document) for document in doomed):
        await request.require_moderator("delete other people's files")
    names = shorten(", ".join(document.name for document in doomed), 1000)
    if not request.confirmed:
        replies = await replies_from(request.services, doomed)
        preview = tr_count(
            "This would delete {count} file: {names}.",
            "This would delete {count} files: {names}.",
            len(doomed),
            names=names,
        )
        if replies:
            preview += " " + tr_count(
                "I would also forget {count} reply that drew on it.",
                "I would also forget {count} replies that drew on it.",
                len(replies),
            )
        ids = " ".join(document.id for document in doomed)
        return ask_first(request, preview, f"delete {ids}")
    await Files().erase(request.services, request.tx, doomed)
    scrub_disk(request.tx)
    return Notice(tr("Deleted {names}.", names=names))


def _to_delete(request: Request, name: str, documents: Sequence[Document]) -> list[Document]:
    if not name:
        raise UserError(tr("Say which file, as in /docs delete notes.pdf."))
    if name.lower() == "all":
        return [document for document in documents if document.chat == request.chat.id]
    found = naming.choose(name, documents)
    return [document for document in found if _is_own(request, document)] or _waiting_here(found) or found


def _is_own(request: Request, document: Document) -> bool:
    # A DM also sees the DMs of the accounts linked to it.
    return request.is_own(document.owner) or (request.chat.private and document.chat != LIBRARY)
