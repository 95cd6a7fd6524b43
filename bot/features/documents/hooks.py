"""What the core asks of documents."""

import re
from collections.abc import Sequence
from contextlib import suppress
from time import time

from greenroom.bot.base.messages import Attachment
from greenroom.bot.features.documents import asking, library, uploads
from greenroom.bot.features.documents.naming import mentioned
from greenroom.bot.features.documents.search import PASSAGES
from greenroom.bot.index import IndexDown
from greenroom.bot.reply import Ask, Request

FRESH_SECONDS = 300  # for this long, "what do you think?" is taken to be about the file
_ABOUT_A_FILE = re.compile(
    r"\b(?:file|doc|document|pdf|paper|attachment|upload|spreadsheet|sheet|slide|deck|page|summar[iy]\w*)s?\b"
    r"|\b(?:archivo|documento|datei|dokument|fichier|файл|документ)|文件|文档|ファイル|文書|파일|문서",
    re.IGNORECASE,
)


async def receive_uploads(request: Request, files: Sequence[Attachment]) -> Sequence[Attachment]:
    if not (documents := [file for file in files if file.kind == "file"]):
        return files
    if notice := await uploads.take_files(request, documents):
        await request.screen.notify(notice)
    return []


async def sources_for_talk(request: Request, text: str) -> Ask | None:
    """A caption is answered from its files, and talk soon after an upload is shown them. It may park the request."""
    question = uploads.without_address(request, text)
    if own := await uploads.sent_with(request):
        if uploads.wait_for(request, own):
            return None
        return asking.ask(request, text, await asking.within(request, question, own))
    redis, since = request.services.redis, time() - uploads.RECENT.seconds
    lately = await redis.zrangebyscore(sent := uploads.RECENT(request.chat.id), since, "+inf")
    if not (recent := await library.get(redis, lately)):
        return None
    named = mentioned(text, recent)
    pointed = bool(named or _ABOUT_A_FILE.search(text))
    if pointed and uploads.wait_for(request, named or recent):
        return None
    ready = [document for document in named or recent if document.ready]
    fresh = {document.decode() for document in await redis.zrangebyscore(sent, time() - FRESH_SECONDS, "+inf")}
    with suppress(IndexDown):  # talk goes on without it
        sources = [] if pointed else await asking.passages(request, question, ready)
        if not sources and (meant := [document for document in ready if pointed or document.id in fresh]):
            sources = await asking.within(request, question, meant[::-1][:PASSAGES])
        return asking.talk_about(request, text, sources) if sources else None
    return None
