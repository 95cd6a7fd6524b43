"""From a link to the passages that a persona is shown."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from yarl import URL

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Source, UserError
from greenroom.bot.base.pool import Crashed
from greenroom.bot.base.text import shorten
from greenroom.bot.features.links.extracting import extract
from greenroom.bot.features.links.fetching import fetch
from greenroom.bot.reply import Request
from greenroom.bot.tools.fetching import web_address
from greenroom.bot.tools.wiki.ranking import by_words, keywords

EXTRACTING_SECONDS = 30
SHARE = 0.5  # of the prompt
HEADING_TOKENS = 40


@dataclass(frozen=True)
class Reading:
    sources: list[Source]
    whole: bool


async def read_page(request: Request, link: str, question: str) -> Reading:
    services = request.services
    got = await fetch(link, services.settings.fetch_allow)
    try:
        page = await services.pool.run(extract, got.data, got.content_type, got.charset, timeout=EXTRACTING_SECONDS)
    except (TimeoutError, Crashed):
        raise UserError(tr("That page is too large or too tangled for me to read.")) from None
    title, url = page.title or shorten(URL(got.url).name or URL(got.url).host or "", 120), web_address(got.url) or link
    sources = [Source(title, text, place, url) for place, text in page.passages]
    scores = await asyncio.to_thread(by_words, " ".join(keywords(question, "en")), [one.text for one in sources])
    chosen = _fitting(request, sources, scores)
    return Reading(chosen, page.whole and len(chosen) == len(sources))


def _fitting(request: Request, sources: list[Source], scores: Sequence[float]) -> list[Source]:
    """Of a long page, its beginning and the passages that bear most on the question, in the page's order."""
    models = request.services.models
    room = models.budget(request.setup.model(request.persona)) * SHARE
    best, *others = sorted(range(len(sources)), key=lambda place: -scores[place])
    kept: list[int] = []
    for place in dict.fromkeys([best, 0, *others]):
        room -= models.count(sources[place].text) + HEADING_TOKENS
        if room < 0 and kept:
            break
        kept.append(place)
    return [sources[place] for place in sorted(kept)]
