"""Wikipedia's Action API: searching, introductions and whole articles, within its rules of conduct."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from aiohttp import ClientSession

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.retries import outcome, with_retries
from greenroom.bot.base.settings import Settings
from greenroom.bot.store import DAY, Key, Store
from greenroom.bot.tools import fetching
from greenroom.bot.tools.wiki.pace import Limited, Pace

ADDRESS = "https://{language}.wikipedia.org/w/api.php"
WIKIMEDIA = re.compile(r"(^|\.)(wik(i(pedia|media|books|news|quote|source|versity|voyage)|tionary)|mediawiki)\.org$")
PARALLEL = 3  # Wikimedia's limit for one client
TRIES = 3
MAX_PAGES = 8
ARTICLE = Key("wiki:{digest}", seconds=DAY)
QUERY = {"action": "query", "format": "json", "formatversion": 2}
INTRODUCTIONS = {"prop": "extracts|pageprops|info", "exintro": 1, "explaintext": 1, "exlimit": "max"}
INTRODUCTIONS |= {"ppprop": "disambiguation", "inprop": "url", "redirects": 1}


@dataclass(frozen=True, slots=True)
class Hit:
    language: str
    title: str
    url: str
    introduction: str
    revision: int = 0
    disambiguation: bool = False


class Busy(UserError):
    def __init__(self, message: str, pause: float) -> None:
        super().__init__(message)
        self.pause = pause


class TooMany(Busy, Limited):
    """A 429, which is tried again if the wait is short."""


class Wikipedia:
    def __init__(self, settings: Settings, redis: Store, http: ClientSession) -> None:
        self._address, self._redis, self._http = settings.wikipedia_api_url or ADDRESS, redis, http
        self._contact = " ".join(settings.contact.encode("ascii", "ignore").decode().split())
        self._slots = asyncio.Semaphore(PARALLEL)
        self.anonymous = not self._contact
        self._pace = Pace(self.anonymous, bool(WIKIMEDIA.search(urlsplit(self._url("en")).hostname or "")))

    @property
    def multilingual(self) -> bool:
        return "{language}" in self._address

    async def search(self, language: str, words: str, limit: int) -> list[Hit]:
        """Best first. `words` is one of the `wordings` of a query."""
        search = {"generator": "search", "gsrsearch": words, "gsrlimit": limit, "gsrnamespace": 0}
        search["gsrwhat"] = "text"  # a wiki without CirrusSearch would search only titles
        return self._hits(language, await self._query(language, INTRODUCTIONS | search))

    async def look_up(self, language: str, titles: Sequence[str]) -> list[Hit]:
        """Those of the titles that exist, with redirects followed."""
        if not (valid := [title for title in titles if not re.search(r"[#<>\[\]|{}]", title)][:20]):
            return []
        return self._hits(language, await self._query(language, INTRODUCTIONS | {"titles": "|".join(valid)}))

    async def meanings(self, hit: Hit) -> list[str]:
        """The titles that a disambiguation page points to."""
        wanted = {"prop": "links", "titles": hit.title, "plnamespace": 0, "pllimit": "max"}
        return [link["title"] for page in await self._query(hit.language, wanted) for link in page.get("links", [])]

    async def cached(self, hit: Hit) -> str:
        return str((await self._redis.get(self._key(hit)) or b"").decode())

    async def article(self, hit: Hit) -> str:
        wanted = {"prop": "extracts", "explaintext": 1, "redirects": 1, "titles": hit.title}
        text = "".join(page.get("extract") or "" for page in await self._query(hit.language, wanted))
        if text:
            await self._redis.set(self._key(hit), text, ex=ARTICLE.seconds)
        return text or hit.introduction

    def _key(self, hit: Hit) -> str:
        # The revision is part of it, so that an edited article is read afresh.
        name = f"{self._url(hit.language)} {hit.title} {hit.revision or hit.introduction}"
        return ARTICLE(blake2b(name.encode(), digest_size=16).hexdigest())

    def _url(self, language: str) -> str:
        return self._address.replace("{language}", language)

    def _hits(self, language: str, pages: list[dict[str, Any]]) -> list[Hit]:
        def link(page: dict[str, Any]) -> str:
            made = urljoin(self._url(language), "/wiki/" + quote(page["title"].replace(" ", "_")))
            return fetching.web_address(page.get("fullurl")) or re.sub(r"//[^/]*@", "//", made, count=1)

        return [
            Hit(
                language,
                page["title"],
                link(page),
                page.get("extract") or "",
                page.get("lastrevid", 0),
                "disambiguation" in page.get("pageprops", {}),
            )
            for page in sorted(pages, key=lambda page: page.get("index", 0))
            if "pageid" in page and not page.get("ns")
        ]

    async def _query(self, language: str, wanted: dict[str, Any]) -> list[dict[str, Any]]:
        """The pages of a query, each merged from all the answers that it was spread over."""
        pages: dict[str, dict[str, Any]] = {}
        onward: dict[str, Any] = {}
        for _ in range(MAX_PAGES):
            get = partial(self._get, language, QUERY | wanted | onward)
            answer = await with_retries(get, Busy, wait=lambda state: outcome(state).pause, tries=TRIES)
            for page in answer.get("query", {}).get("pages", []):
                known = pages.setdefault(page.get("title", ""), {})
                known |= page | {"links": known.get("links", []) + page.get("links", [])}
            onward = answer.get("continue", {})
            # After `batchcomplete`, continuing would only bring more search results.
            if not onward or answer.get("batchcomplete"):
                break
        return list(pages.values())

    async def _get(self, language: str, query: dict[str, Any]) -> dict[str, Any]:
        agent = f"Greenroom/0.1 ({self._contact or 'a self-hosted chat bot; no contact is set'}) aiohttp"
        async with self._slots:
            await self._pace.turn()
            reply = await fetching.get(self._http, "Wikipedia", self._url(language), query, agent)
        error = (reply.body or {}).get("error")
        code = error.get("code", "") if isinstance(error, dict) else ""
        if reply.status == 429 or code == "ratelimited":
            self._pace.hold(5 if reply.retry_after is None else reply.retry_after)
            raise TooMany(str(self._pace.refusal()), pause=0)
        if reply.status >= 500 or "busy" in code:
            raise Busy(str(_problem(reply, code)), min(reply.retry_after or 0.5, 2))
        if reply.status != 200 or reply.body is None or error:
            raise _problem(reply, code)
        if re.search("Unrecognized value.*extracts", str(reply.body.get("warnings"))):
            raise UserError(tr("That wiki gives me no text. Its operator needs to turn on the TextExtracts extension."))
        return reply.body


def _problem(reply: fetching.Reply, code: str) -> UserError:
    if reply.status == 403:
        return UserError(tr("Wikipedia refuses my requests. It wants the operator's address in GREENROOM_CONTACT."))
    if code:
        return UserError(
            tr("Wikipedia could not do that search ({code}). Try again, or use other words.", code=code[:40])
        )
    return fetching.failure("Wikipedia", reply)


def wordings(query: str) -> list[str]:
    """Searches to try until one finds a page: with every word, with any, and with each of the longest.

    The last are for a wiki without CirrusSearch, which knows no OR.
    """
    # Only words: quotes, `-`, `*` and `insource:` are operators there.
    words = [word.lower() if word in ("AND", "OR", "NOT") else word for word in _words(query)]
    tries = [" ".join(words), " OR ".join(words), *sorted(words, key=len, reverse=True)[:2]]
    return list(dict.fromkeys(words[:300] for words in tries if words))


def _words(query: str) -> list[str]:
    return [
        word.strip("-'.,")
        for word in re.sub(r'["*?~!:/\\|()\[\]{}<>&^#？。，¿¡]', " ", query).split()
        if word.strip("-'.,")
    ]
