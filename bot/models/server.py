"""Requests to a model's server. The SDK takes a second to import, so `Models` imports this in a thread."""

from email.utils import parsedate_to_datetime
from time import time
from typing import Any

import aiohttp
import httpx2
import openai

from greenroom.bot.models import responses
from greenroom.bot.models.answer import Answer
from greenroom.bot.models.quirks import Failure


class Server:
    def __init__(self, base_url: str, api_key: str, keep_alive: bool, advice: str = "") -> None:
        self._advice = advice
        self._sdk = openai.AsyncOpenAI(
            api_key=api_key or "none",
            base_url=base_url,
            max_retries=0,
            default_headers=None if keep_alive else {"Connection": "close"},
            http_client=openai.DefaultAioHttpClient(),
        )

    async def models(self) -> list[str]:
        """None at all if it cannot be asked."""
        try:
            return [model.id async for model in self._sdk.models.list(timeout=15)]
        except (openai.OpenAIError, AttributeError, TypeError):
            return []

    async def picture(self, model: str, prompt: str, timeout: float) -> Any:
        """The images route's JSON, or Failure."""
        body = {"model": model, "prompt": prompt}
        try:
            return await self._sdk.post("/images/generations", cast_to=object, body=body, options={"timeout": timeout})
        except openai.APIStatusError as error:
            raise Failure(error.status_code, str(error.body or error.message)) from None
        except (openai.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError, OSError, ValueError) as error:
            raise Failure(0, stalled=isinstance(error, openai.APITimeoutError), advice=self._advice) from None

    async def capabilities(self, model: str, is_ollama: bool) -> list[str] | None:
        """What Ollama says that a model can do. None from any other server."""
        try:
            if not (is_ollama or any([one.owned_by == "library" async for one in self._sdk.models.list(timeout=5)])):
                return None
            url = f"{str(self._sdk.base_url).rstrip('/').removesuffix('/v1')}/api/show"
            shown = await self._sdk.post(url, cast_to=httpx2.Response, body={"model": model}, options={"timeout": 10})
            return list(shown.json()["capabilities"])
        except (openai.OpenAIError, AttributeError, TypeError, KeyError, ValueError):
            return None

    async def close(self) -> None:
        await self._sdk.close()

    async def fetch(self, body: dict[str, Any], stream: bool, timeout: float, answer: Answer) -> None:
        """Fill in `answer`, or raise Failure."""
        # Raw lines, not the SDK's objects for each token, which cost more CPU than the rest of a reply.
        limits = httpx2.Timeout(timeout if stream else timeout * 5, connect=10, pool=None)
        try:
            response = await self._sdk.post(
                "/responses" if answer.responses_api else "/chat/completions",
                cast_to=httpx2.Response,
                body=(responses.request_body(body) if answer.responses_api else body) | {"stream": stream},
                options={"timeout": limits},
                stream=True,
            )
            try:
                await _read(response, answer)
            finally:
                await response.aclose()
        except openai.APIStatusError as error:
            wait = _retry_after(error.response.headers.get("retry-after", ""))
            raise Failure(error.status_code, str(error.body or error.message), wait) from None
        except (openai.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
            stalled = isinstance(error, httpx2.ReadTimeout) or isinstance(error.__cause__, httpx2.ReadTimeout)
            raise Failure(0, stalled=stalled, advice="" if answer.raw else self._advice) from None
        except (ValueError, AttributeError, TypeError, KeyError):
            raise Failure(502) from None  # not the protocol at all, such as a proxy's page
        if not answer.finish_reason:
            raise Failure(0)


def _retry_after(header: str) -> float:
    """The header holds seconds or a date."""
    try:
        seconds = float(header) if header[:1].isdigit() else parsedate_to_datetime(header).timestamp() - time()
    except ValueError:
        return 0
    return max(seconds, 0)


async def _read(response: httpx2.Response, answer: Answer) -> None:
    if "json" in response.headers.get("content-type", "").replace("ndjson", ""):
        answer.add(await response.aread())
        answer.finish_reason = answer.finish_reason or "stop"
        return
    rest = b""
    async for data in response.aiter_bytes():
        *lines, rest = (rest + data).split(b"\n")
        for line in lines:
            if not line.startswith(b"data:") or not (payload := line[5:].strip()):
                continue
            if payload == b"[DONE]":
                answer.finish_reason = answer.finish_reason or "stop"
            else:
                answer.add(payload)
            if answer.enough:
                return
