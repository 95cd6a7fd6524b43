"""The connection to the Bot API."""

import re
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import aiohttp
import orjson
from cachetools import LRUCache
from telegram import Bot, User
from telegram.error import BadRequest, ChatMigrated, Conflict, Forbidden, InvalidToken, NetworkError, TelegramError
from telegram.request import BaseRequest, RequestData

from greenroom.adapters.streaming.failures import NotAllowed, RateLimited, Refused, Unreachable, retry_briefly
from greenroom.adapters.streaming.pace import Limit, Pace, Window
from greenroom.adapters.telegram.numbering import Numbering
from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Undeliverable, UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.web_proxy import proxy_for

T = TypeVar("T")

WRONG_TOKEN = "Telegram does not accept TELEGRAM_TOKEN: copy the bot's token again from @BotFather."
OVERALL = Limit(30, 1, left_by_first=5, left_by_later=12)
# About one call a second, in short bursts; and twenty a minute in a group.
PRIVATE_LIMIT = Limit(3, 3.1, left_by_first=1, left_by_later=1)
DRAFT_LIMIT = Limit(3, 3.1)
GROUP_LIMIT = Limit(20, 60, left_by_first=4, left_by_later=7)
PRIVATE_GAP, GROUP_GAP = 1.1, 4.0
# Longer than a poll. A send that times out may be repeated, so slow answers are waited for.
TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=40)
UPLOAD_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, total=600)
CLOSED_CHAT = ("chat not found", "thread not found", "topic_closed", "topic_deleted", "rights to send text")
# A missing right comes as 400 or 403, in the Bot API's words or in those of the protocol behind it.
NO_RIGHT = re.compile(r"rights to send (?!text)(\w+)|chat_send_(?!plain)(\w+)_forbidden|(voice)_messages_forbidden")
RIGHTS = {
    "pho": translatable("this chat's permissions do not let me send photos"),
    "voi": translatable("this chat's permissions do not let me send voice messages"),
}
NO_FILES = translatable("this chat's permissions do not let me send files")


class _Flood(TelegramError):
    """In place of the SDK's RetryAfter, which raises a deprecation warning when it is made."""

    def __init__(self, seconds: float) -> None:
        super().__init__("Flood control")
        self.seconds = seconds


class Transport(BaseRequest):
    """The SDK's requests over aiohttp, which costs a fraction of the CPU of its own httpx."""

    def __init__(self, session: aiohttp.ClientSession, overall: Window) -> None:
        self._session, self._overall = session, overall

    @property
    def read_timeout(self) -> float | None:
        return TIMEOUT.sock_read

    async def initialize(self) -> None:
        """The session is opened and closed by `connect`."""

    shutdown = initialize

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *_: Any, **__: Any
    ) -> tuple[int, bytes]:
        if not url.endswith("/getUpdates"):
            self._overall.count()
        try:
            async with self._session.request(method, url, **_body(request_data or RequestData())) as response:
                status, payload = response.status, await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            # The error's own text can quote the address, and with it the token.
            raise NetworkError(type(error).__name__) from None
        if status == 413:
            raise BadRequest("Request entity too large")
        if status >= 500 or not payload.lstrip().startswith(b"{"):
            raise NetworkError(f"status {status}")
        if status == 429:
            raise _Flood(orjson.loads(payload).get("parameters", {}).get("retry_after", 1))
        return status, payload


def _body(data: RequestData) -> dict[str, Any]:
    if not data.contains_files:
        return {"data": orjson.dumps(data.parameters), "headers": {"Content-Type": "application/json"}}
    form = aiohttp.FormData(data.json_parameters, quote_fields=False)
    for field, (name, content, media_type) in data.multipart_data.items():
        form.add_field(field, content, filename=name, content_type=media_type)
    return {"data": form, "timeout": UPLOAD_TIMEOUT}


async def translated(call: Awaitable[T]) -> T:
    """Turn the SDK's errors into the streamer's, except those that a caller must deal with itself."""
    try:
        return await call
    except _Flood as limit:
        raise RateLimited(limit.seconds) from None
    except (Forbidden, BadRequest) as error:
        if right := NO_RIGHT.search(why := error.message.lower()):
            raise NotAllowed(tr(RIGHTS.get("".join(right.groups(""))[:3], NO_FILES))) from None
        closed = isinstance(error, Forbidden) or any(reason in why for reason in CLOSED_CHAT)
        raise (Undeliverable if closed else Refused)(error.message) from None
    except (ChatMigrated, Conflict, InvalidToken):
        raise
    except TelegramError as error:
        raise Unreachable(tr("Telegram cannot be reached ({message})", message=error.message)) from None


class Api:
    def __init__(self, bot: Bot, me: User, session: aiohttp.ClientSession, overall: Window) -> None:
        self.bot, self.me, self.session, self._overall = bot, me, session, overall
        self.has_drafts, self.numbering = True, Numbering()
        self._paces: LRUCache[int, tuple[Pace, Pace]] = LRUCache(5000)

    def paces(self, chat: int) -> tuple[Pace, Pace | None]:
        """For a chat's messages, and for its drafts if it can have any. Topics share their group's."""
        if not (paces := self._paces.get(chat)):
            gap, limit = (PRIVATE_GAP, PRIVATE_LIMIT) if chat > 0 else (GROUP_GAP, GROUP_LIMIT)
            paces = self._paces[chat] = Pace(gap, self._overall, limit), Pace(gap, self._overall, DRAFT_LIMIT)
        return paces[0], paces[1] if chat > 0 and self.has_drafts else None


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Api]:
    """Raises UserError if the token is wrong or Telegram is out of reach."""
    url, overall = settings.telegram_api_url or "https://api.telegram.org", Window(OVERALL)
    token = settings.telegram_token.get_secret_value()
    if not token.partition(":")[0].isdecimal():
        raise UserError(WRONG_TOKEN)  # for the operator
    proxy = proxy_for(url)
    async with aiohttp.ClientSession(timeout=TIMEOUT, connector=aiohttp.TCPConnector(limit=0), proxy=proxy) as session:
        transport = Transport(session, overall)
        bot = Bot(token, f"{url}/bot", f"{url}/file/bot", request=transport, get_updates_request=transport)
        try:
            me = await retry_briefly(lambda: translated(bot.get_me()))
        except (InvalidToken, Refused, Undeliverable):
            raise UserError(WRONG_TOKEN) from None  # for the operator
        yield Api(bot, me, session, overall)
