"""One GET for JSON from a look-up service, with the sentences for the ways that it fails."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp
import orjson

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError

SECONDS = 12
MAX_BYTES = 8 << 20


class Unreachable(UserError):
    """The service is not at that address, or no connection could be made."""


@dataclass(frozen=True)
class Reply:
    status: int
    body: dict[str, Any] | None  # None if it was not a JSON object
    retry_after: float | None


async def get(
    http: aiohttp.ClientSession, service: str, url: str, query: Mapping[str, Any], agent: str = "Greenroom"
) -> Reply:
    """Redirects are not followed, so nothing but the operator's own address is ever fetched."""
    try:
        async with (
            asyncio.timeout(SECONDS),
            http.get(url, params=query, headers={"User-Agent": agent}, allow_redirects=False) as response,
        ):
            data = bytearray()
            async for piece in response.content.iter_any():
                data += piece
                if len(data) > MAX_BYTES:
                    raise UserError(tr("{service} sent an answer too large to read.", service=service))
    # `from None`: these errors quote the address, which holds the key and the question.
    except TimeoutError:
        raise UserError(
            tr("{service} is too slow to answer just now. Try again in a moment.", service=service)
        ) from None
    except aiohttp.ClientError:
        raise Unreachable(tr("{service} can't be reached just now. Try again later.", service=service)) from None
    try:
        body = orjson.loads(data)
    except ValueError:
        body = None
    return Reply(response.status, body if isinstance(body, dict) else None, _wait(response.headers.get("Retry-After")))


def _wait(header: str | None) -> float | None:
    if header and header.isdecimal():
        return float(header)
    try:
        return max(0.0, (parsedate_to_datetime(header or "") - datetime.now(UTC)).total_seconds())
    except (TypeError, ValueError):
        return None


def failure(service: str, reply: Reply) -> UserError:
    if reply.status >= 500:
        return UserError(
            tr("{service} is down just now (HTTP {status}). Try again later.", service=service, status=reply.status)
        )
    if 300 <= reply.status < 400:
        return Unreachable(
            tr(
                "{service} has moved from the address that I was given. The operator needs to update it.",
                service=service,
            )
        )
    if reply.status >= 400:
        return UserError(
            tr(
                "{service} refused the request (HTTP {status}). The operator should check its settings.",
                service=service,
                status=reply.status,
            )
        )
    return UserError(
        tr("{service} sent an answer that I can't read. The operator should check its address.", service=service)
    )


def web_address(value: object) -> str:
    """The value if it is a link that is fit to show, else nothing."""
    fit = isinstance(value, str) and value.startswith(("http://", "https://")) and value.isprintable()
    return str(value).replace(" ", "%20") if fit and len(str(value)) <= 800 else ""
