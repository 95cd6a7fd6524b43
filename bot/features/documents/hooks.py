"""What the core asks of documents."""

import re
from collections.abc import Sequence

from greenroom.bot.base.messages import Attachment
from greenroom.bot.features.documents import asking, uploads
from greenroom.bot.features.documents.naming import mentioned
from greenroom.bot.features.documents.search import PASSAGES, search_files, worth_showing
from greenroom.bot.reply import Ask, Request

FRESH_SECONDS = 300  # for this long, "what do you think?" is taken to be about the file
_ABOUT_A_FILE = re.compile(
    r"\b(?:file|doc|document|pdf|paper|attachment|upload|spreadsheet|sheet|slide|deck|page|summar[iy]\w*)s?\b"
    r"|\b(?:archivo|documento|datei|dokument|fichier|файл|документ)|文件|文档|ファイル|文書|파일|문서",
    re.IGNORECASE,
)


async def receive_uploads(request: Request, files: Sequence[Attachment]) -> Sequence[Attachment]:
    """Pictures that came with documents wait with the caption."""
    if all(file.kind != "file" for file in files):
        return files
    if notice := await uploads.take_files(request, [file for file in files if file.kind != "audio"]):
        await request.screen.notify(notice)
    return []


async def sources_for_talk(request: Request, text: str) -> Ask | None:
    """A caption is answered from its files, and talk soon after an upload is shown them. It may park the request."""
    question = uploads.without_address(request, text)
    if own := await uploads.sent_with(request):
        if uploads.wait_for(request, own):
            return None
        worded = any(map(str.isalnum, uploads.without_address(request, request.intent.text)))
        if not worded and all(document.pasted for document in own):
            return await asking.about_paste(request, text, own)
        if not worded or request.pictures or any(part.kind != "unseen" for part in request.message.parts):
            return await asking.in_talk(request, text, question, own, pointed=True)  # there is more to it than files
        return await asking.about_files(request, text, question, own, own)
    if uploads.came_with_files(request) or not (recent := await uploads.recent(request, uploads.RECENT.seconds)):
        return None
    named = mentioned(text, recent)
    pointed = bool(named or _ABOUT_A_FILE.search(text))
    if pointed and uploads.wait_for(request, named or recent):
        return None
    meant = [document for document in named or recent if document.ready][::-1]
    if not pointed:
        found = worth_showing((await search_files(request.services.index, question, meant)).passages)
        fresh = [document for document in await uploads.recent(request, FRESH_SECONDS) if document.ready]
        meant = list(dict.fromkeys(passage.document for passage in found)) or fresh[::-1]
    return await asking.in_talk(request, text, question, meant[:PASSAGES], pointed) if meant else None
