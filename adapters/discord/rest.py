"""Single calls to Discord's REST API.

discord.py's own client sleeps through rate limits and repeats failed sends by itself. A preview would then hold up the
final text, and a webhook post could appear twice, so whatever writes to a chat goes through here.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from time import monotonic
from typing import Any, TypeVar

import aiohttp
import discord
import orjson
import yarl
from cachetools import LRUCache

from greenroom.adapters.streaming.failures import RateLimited, Refused, RouteLimited, Unreachable, retry_until_answered
from greenroom.adapters.streaming.pace import Limit, Window
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import File
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.web_proxy import proxy_for

Json = dict[str, Any]
T = TypeVar("T")

API = "https://discord.com/api/v10"
OVERALL = Limit(50, 1, left_by_first=10, left_by_later=20)
TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=30)
UPLOAD_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, total=300)
USER_AGENT = "DiscordBot (https://pypi.org/project/greenroom-bot, 1)"
WRONG_TOKEN = (
    "Discord does not accept DISCORD_TOKEN: reset it on the developer portal's Bot page, and copy the new one."
)

UNKNOWN_CHANNEL, UNKNOWN_MESSAGE = 10003, 10008
MISSING_PERMISSIONS, NO_REPLY_WITHOUT_HISTORY = 50013, 160002
# What reading through discord.py can raise.
SDK_FAILURES = (discord.HTTPException, aiohttp.ClientError, OSError)


class Rejected(Refused):
    """Discord's answer to a call that it will not carry out."""

    def __init__(self, status: int, answer: Json) -> None:
        self.code = answer.get("code", 0)
        super().__init__(f"{answer.get('message', 'Error')} (status {status}, code {self.code})")


class Closed(Rejected):
    """The way is shut, so other content would fare no better."""


class WrongToken(Unreachable):
    """No refusal of the chat: its message stays in the inbox until there is a token that works."""


class Rest:
    def __init__(self, session: aiohttp.ClientSession, url: str, token: str) -> None:
        self.session, self.url, self.overall = session, url, Window(OVERALL)
        self._authorization = {"Authorization": f"Bot {token}"}
        self._buckets: LRUCache[tuple[str, ...], tuple[int, float]] = LRUCache(20_000)  # calls left, and until when
        self._held_until = 0.0

    async def call(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, str] | None = None,
        file: File | None = None,
        preview: bool = False,
    ) -> Any:
        """Raises RateLimited, without calling, if a limit is known to be used up."""
        kind, *rest = path.split("/")
        bucket = (method, kind, *rest[: 3 if kind == "webhooks" else 2])
        if kind != "interactions":  # acknowledgements are under no limit
            self._admit(bucket, preview)
        signed = kind not in ("webhooks", "interactions")  # those carry a token of their own in the path
        headers, options = dict(self._authorization) if signed else {}, _encode(body, file)
        if body is not None and not file:
            headers["Content-Type"] = "application/json"
        try:
            async with self.session.request(
                method, f"{self.url}/{path}", params=query, headers=headers, **options
            ) as r:
                answer = _decode(await r.read())
        except (aiohttp.ClientError, TimeoutError) as error:
            # The error's own text can quote the address, and with it a token.
            raise Unreachable(tr("Discord cannot be reached ({kind})", kind=type(error).__name__)) from None
        if "X-RateLimit-Remaining" in r.headers:
            reset = monotonic() + float(r.headers.get("X-RateLimit-Reset-After", 0))
            self._buckets[bucket] = int(r.headers["X-RateLimit-Remaining"]), reset
        if r.status >= 300:
            raise self._failure(r, answer if isinstance(answer, dict) else {}, signed)
        return answer

    def _admit(self, bucket: tuple[str, ...], preview: bool) -> None:
        now = monotonic()
        if self._held_until > now:
            raise RouteLimited(self._held_until - now)
        left, reset = self._buckets.get(bucket, (0, 0))
        if reset > now:
            if left <= preview:
                raise RouteLimited(reset - now)
            self._buckets[bucket] = left - 1, reset
        self.overall.count()

    def _failure(self, response: aiohttp.ClientResponse, answer: Json, signed: bool) -> Exception:
        if response.status == 429:
            seconds = float(answer.get("retry_after") or response.headers.get("Retry-After") or 1)
            if answer.get("global") or not answer:  # with no JSON it is Cloudflare's, and covers every call
                self._held_until = monotonic() + seconds
            return RateLimited(seconds)
        if response.status >= 500:
            return Unreachable(tr("Discord cannot be reached (status {status})", status=response.status))
        if response.status == 401 and signed:
            return WrongToken(WRONG_TOKEN.rstrip("."))
        return (Closed if response.status in (401, 403, 404) else Rejected)(response.status, answer)


def _encode(body: Any, file: File | None) -> Json:
    if not file:
        return {} if body is None else {"data": orjson.dumps(body)}
    form = aiohttp.FormData(quote_fields=False)
    form.add_field("payload_json", orjson.dumps(body | {"attachments": [{"id": 0, "filename": file.name}]}).decode())
    form.add_field("files[0]", file.data, filename=file.name)
    return {"data": form, "timeout": UPLOAD_TIMEOUT}


def _decode(raw: bytes) -> Any:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(raw)


def may_pass(error: Exception) -> bool:
    """Whether one of the SDK_FAILURES is no answer to the call itself."""
    return not isinstance(error, discord.HTTPException) or error.status >= 500 or error.status in (401, 429)


async def until_discord_answers(read: Callable[[], Awaitable[T]]) -> T | None:
    """Repeat a read through discord.py while it fails. None if Discord refuses it."""

    async def attempt() -> T | None:
        try:
            return await read()
        except SDK_FAILURES as error:
            if may_pass(error):
                raise Unreachable(tr("Discord cannot be reached ({kind})", kind=type(error).__name__)) from None
            return None

    return await retry_until_answered(attempt)


async def _through_proxy(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """The API, the files and PluralKit are on different hosts, of which NO_PROXY may name some."""
    if proxy := proxy_for(str(request.url)):
        request.update_proxy(yarl.URL(proxy), None, None)
    return await send(request)


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Rest]:
    headers, connector = {"User-Agent": USER_AGENT}, aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(
        timeout=TIMEOUT, headers=headers, connector=connector, middlewares=[_through_proxy]
    ) as session:
        yield Rest(session, settings.discord_api_url or API, bot_token(settings))


def bot_token(settings: Settings) -> str:
    return settings.discord_token.get_secret_value().removeprefix("Bot ").strip()
