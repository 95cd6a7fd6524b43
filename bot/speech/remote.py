"""Calls to a speech service. Each maker's SDK is over 15 MB, for three routes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
import orjson
from tenacity import RetryCallState

from greenroom.bot.base.retries import outcome, with_retries
from greenroom.bot.base.web_proxy import proxy_for
from greenroom.bot.speech.engine import Recording

TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=120)
PASSING = (408, 409, 429, 500, 502, 503, 504)
TRIES, LONGEST_PAUSE = 3, 10


@dataclass
class Failed(Exception):
    """`status` is 0 if the service could not be reached."""

    status: int
    body: bytes = b""
    retry_after: str = ""


class _Passing(Failed):
    """Another try may succeed."""


class Remote:
    def __init__(self, url: str, headers: Mapping[str, str], redirects: bool = True) -> None:
        """A redirect to another host drops `Authorization`, but would carry a key in any other header there."""
        self._url, self._headers, self._redirects = url.rstrip("/"), dict(headers), redirects
        self._session: aiohttp.ClientSession | None = None

    async def get(self, path: str, tries: int = TRIES, **query: str) -> Any:
        """The answer's JSON, or None if it is something else."""
        return parsed(await self._call("GET", path, tries, lambda: {"params": query}))

    async def post(self, path: str, body: Mapping[str, Any], **query: str) -> bytes:
        return await self._call("POST", path, TRIES, lambda: {"json": body, "params": query})

    async def upload(self, path: str, recording: Recording, fields: Sequence[tuple[str, str]]) -> bytes:
        def form() -> dict[str, Any]:
            data = aiohttp.FormData(fields)
            data.add_field("file", recording.data, filename=f"voice.{recording.extension}")
            return {"data": data}

        return await self._call("POST", path, TRIES, form)

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def _call(self, method: str, path: str, tries: int, content: Callable[[], dict[str, Any]]) -> bytes:
        session = self._session = self._session or aiohttp.ClientSession(proxy=proxy_for(self._url), timeout=TIMEOUT)

        async def once() -> bytes:
            try:
                async with session.request(
                    method, self._url + path, headers=self._headers, allow_redirects=self._redirects, **content()
                ) as response:
                    body = await response.read()
            except aiohttp.SocketTimeoutError:
                raise Failed(0) from None  # it has had its two minutes
            except (aiohttp.ClientError, OSError):
                raise _Passing(0) from None
            if response.status >= 300:
                kind = _Passing if response.status in PASSING else Failed
                raise kind(response.status, body, response.headers.get("Retry-After", ""))
            return body

        return await with_retries(once, _Passing, _pause, tries)


def _pause(state: RetryCallState) -> float:
    asked = outcome(state).retry_after
    return min(int(asked), LONGEST_PAUSE) if asked.isdecimal() else state.attempt_number / 2


def parsed(body: bytes) -> Any:
    """None if it is not JSON."""
    with suppress(ValueError):
        return orjson.loads(body)
    return None
