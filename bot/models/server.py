"""Requests to a model's server. OpenAI's SDK would add a second to the start, and a tenth to each reply's CPU."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from math import ceil
from time import time
from typing import Any

import aiohttp
import orjson

from greenroom.bot.base.web_proxy import proxy_for
from greenroom.bot.models import responses
from greenroom.bot.models.answer import Answer
from greenroom.bot.models.headers import headers_for
from greenroom.bot.models.quirks import Failure

# What reading an answer raises if it is not the protocol at all, such as a proxy's page.
MALFORMED = (ValueError, AttributeError, TypeError, KeyError)
# No screen shows every token, so after the first words they are taken several at a time. The end never waits.
FIRST_WORDS = 20  # characters
FEW_BYTES = 16_000
GATHER_SECONDS, MOST_STREAMS = 0.1, 100  # longer for each ten answers at once, since previews are rarer then


class Server:
    def __init__(self, base_url: str, api_key: str, own: bool, advice: str = "") -> None:
        """`own` is for a server that this process started."""
        self._url, self._advice = base_url.rstrip("/"), advice
        self._fetching = 0
        self._session = aiohttp.ClientSession(
            headers=headers_for(base_url, api_key),
            proxy=None if own else proxy_for(base_url),
            # llama.cpp closes a connection after a stream without saying so, and the next call would fail on it.
            connector=aiohttp.TCPConnector(limit=0, force_close=own),
        )

    async def models(self) -> list[str]:
        """None at all if it cannot be asked."""
        with suppress(Failure, *MALFORMED):
            return [model["id"] for model in (await self._json(f"{self._url}/models", None, 15))["data"]]
        return []

    async def picture(self, model: str, prompt: str, timeout: float) -> Any:
        """The images route's JSON, or Failure."""
        return await self._json(f"{self._url}/images/generations", {"model": model, "prompt": prompt}, timeout)

    async def capabilities(self, model: str, is_ollama: bool) -> list[str] | None:
        """What Ollama says that a model can do. None from any other server."""
        with suppress(Failure, *MALFORMED):
            listed = [] if is_ollama else (await self._json(f"{self._url}/models", None, 5))["data"]
            if is_ollama or any(one.get("owned_by") == "library" for one in listed):
                shown = await self._json(f"{self._url.removesuffix('/v1')}/api/show", {"model": model}, 10)
                return list(shown["capabilities"])
        return None

    async def close(self) -> None:
        await self._session.close()

    async def fetch(self, body: dict[str, Any], stream: bool, timeout: float, answer: Answer) -> None:
        """Fill in `answer`, or raise Failure."""
        url = self._url + ("/responses" if answer.responses_api else "/chat/completions")
        body = (responses.request_body(body) if answer.responses_api else body) | {"stream": stream}
        self._fetching += 1
        try:
            async with self._call(url, body, timeout if stream else timeout * 5) as response:
                await _read(response, answer, GATHER_SECONDS * ceil(min(self._fetching, MOST_STREAMS) / 10))
        except Failure as failure:
            failure.advice = "" if answer.raw else failure.advice
            raise
        finally:
            self._fetching -= 1
        if not answer.finish_reason:
            raise Failure(0)

    async def _json(self, url: str, body: dict[str, Any] | None, timeout: float) -> Any:
        async with self._call(url, body, timeout) as response:
            return orjson.loads(await response.read())

    @asynccontextmanager
    async def _call(self, url: str, body: Any, silence: float) -> AsyncIterator[aiohttp.ClientResponse]:
        """A GET, or a POST of `body`, which may be silent for so many seconds. Whatever goes wrong is a Failure."""
        limits = aiohttp.ClientTimeout(sock_connect=10, sock_read=silence)
        try:
            data = aiohttp.BytesPayload(orjson.dumps(body), content_type="application/json") if body else None
            async with self._session.request("POST" if body else "GET", url, data=data, timeout=limits) as response:
                if response.status >= 300:
                    wait = _retry_after(response.headers.get("retry-after", ""))
                    raise Failure(response.status, _complaint(await response.read()), wait)
                yield response
        except (aiohttp.ClientError, OSError) as error:
            raise Failure(0, stalled=isinstance(error, aiohttp.SocketTimeoutError), advice=self._advice) from None
        except MALFORMED:
            raise Failure(502) from None


def _complaint(body: bytes) -> str:
    with suppress(*MALFORMED):
        said = orjson.loads(body)
        return str(said.get("error", said))
    return body.decode(errors="replace")


def _retry_after(header: str) -> float:
    """The header holds seconds or a date."""
    try:
        seconds = float(header) if header[:1].isdigit() else parsedate_to_datetime(header).timestamp() - time()
    except ValueError:
        return 0
    return max(seconds, 0)


async def _read(response: aiohttp.ClientResponse, answer: Answer, gather_seconds: float) -> None:
    if "json" in response.headers.get("content-type", "").replace("ndjson", ""):
        answer.add(await response.read())
        answer.finish_reason = answer.finish_reason or "stop"
        answer.pass_on()
        return
    rest = b""
    while data := await response.content.readany():
        *lines, rest = (rest + data).split(b"\n")
        _add_events(lines, answer)
        answer.pass_on()
        if answer.enough:
            return
        if answer.visible > FIRST_WORDS and len(data) < FEW_BYTES:
            with suppress(TimeoutError):
                async with asyncio.timeout(gather_seconds):
                    await response.content.wait_eof()


def _add_events(lines: list[bytes], answer: Answer) -> None:
    for line in lines:
        if answer.enough or not line.startswith(b"data:") or not (payload := line[5:].strip()):
            continue
        if payload == b"[DONE]":
            answer.finish_reason = answer.finish_reason or "stop"
        else:
            answer.add(payload)
        if answer.visible <= FIRST_WORDS:
            answer.pass_on()
