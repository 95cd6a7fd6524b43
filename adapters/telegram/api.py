"""The connection to the Bot API."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
import orjson
from telegram import Bot, User
from telegram.error import BadRequest, ChatMigrated, Conflict, Forbidden, InvalidToken, NetworkError, TelegramError
from telegram.request import BaseRequest, RequestData

from greenroom.adapters.streaming.failures import Flooded, Refused, Unreachable, insist
from greenroom.adapters.streaming.pace import Limit, Window
from greenroom.bot.base.messages import Undeliverable, UserError
from greenroom.bot.base.settings import Settings

WRONG_TOKEN = "Telegram does not accept TELEGRAM_TOKEN: copy the bot's token again from @BotFather."
OVERALL = Limit(30, 1, left_by_first=5, left_by_later=12)
# Longer than a poll. A send that times out may be repeated, so slow answers are waited for.
TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=40)
UPLOAD_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, total=600)
CLOSED_CHAT = ("chat not found", "thread not found", "topic_closed", "topic_deleted", "rights to send text")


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


@contextmanager
def translated() -> Iterator[None]:
    """Turn the SDK's errors into the streamer's, except those that a caller must deal with itself."""
    try:
        yield
    except _Flood as flood:
        raise Flooded(flood.seconds) from None
    except Forbidden as error:
        raise Undeliverable(error.message) from None
    except BadRequest as error:
        closed = any(reason in error.message.lower() for reason in CLOSED_CHAT)
        raise (Undeliverable if closed else Refused)(error.message) from None
    except (ChatMigrated, Conflict, InvalidToken):
        raise
    except TelegramError as error:
        raise Unreachable(f"Telegram cannot be reached ({error.message})") from None


@dataclass(frozen=True)
class Api:
    bot: Bot
    me: User
    session: aiohttp.ClientSession
    overall: Window


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Api]:
    """Raises UserError if the token is wrong or Telegram is out of reach."""
    url, overall = settings.telegram_api_url or "https://api.telegram.org", Window(OVERALL)
    token = settings.telegram_token.get_secret_value()
    if not token.partition(":")[0].isdecimal():
        raise UserError(WRONG_TOKEN)
    async with aiohttp.ClientSession(timeout=TIMEOUT, connector=aiohttp.TCPConnector(limit=0)) as session:
        transport = Transport(session, overall)
        bot = Bot(token, f"{url}/bot", f"{url}/file/bot", request=transport, get_updates_request=transport)

        async def introduce() -> User:
            try:
                with translated():
                    return await bot.get_me()
            except (InvalidToken, Refused, Undeliverable):
                raise UserError(WRONG_TOKEN) from None

        yield Api(bot, await insist(introduce), session, overall)
