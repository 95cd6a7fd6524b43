"""Fetching what a link leads to, within limits, and only from addresses that the guard admits."""

import asyncio
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.web_proxy import proxy_for
from greenroom.bot.features.links.guard import Guard

MOST_BYTES = 8 << 20  # after decompression
MOST_REDIRECTS = 10
SECONDS = 20
HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Greenroom; reads a link when a person asks)",
    "Accept": "text/html, application/xhtml+xml, application/pdf, text/plain, */*;q=0.5",
}
PRIVATE = translatable(
    "That link leads to a private or local address, which I do not fetch. "
    "The bot's operator can allow it with GREENROOM_FETCH_ALLOW."
)
NOT_TEXT = translatable("That link is not a web page, a PDF or text, so I cannot read it.")
_session = partial(aiohttp.ClientSession, headers=HEADERS)


@dataclass(frozen=True)
class Download:
    url: str  # after redirects
    data: bytes
    content_type: str
    charset: str


async def fetch(link: str, allowed: Sequence[str]) -> Download:
    """Raises UserError. Its words never quote the site, whose errors and redirects could carry orders."""
    cookies = aiohttp.CookieJar()  # some sites redirect until they see their own; these last for this link alone
    try:
        async with asyncio.timeout(SECONDS):
            url = URL(link)
            for _ in range(MOST_REDIRECTS + 1):
                got = await _get(Guard(_checked(url), allowed), cookies)
                if isinstance(got, Download):
                    return got
                url = url.join(got)
    except TimeoutError:
        raise UserError(tr("That site took more than {seconds} seconds, so I gave up.", seconds=SECONDS)) from None
    except aiohttp.ClientSSLError:
        raise UserError(tr("That site's secure connection cannot be trusted, so I did not read it.")) from None
    except ValueError:
        raise UserError(tr("That link, or where it leads, is not a valid web address.")) from None
    except (aiohttp.ClientError, OSError):
        raise UserError(
            tr("I could not reach that site, or it broke off. Check the link, or try again later.")
        ) from None
    raise UserError(tr("That link redirects more than {most} times, so I gave up.", most=MOST_REDIRECTS))


def _checked(url: URL) -> URL:
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise UserError(tr("I read only http and https links."))
    if url.user or url.password:
        raise UserError(tr("I do not open links that hold a user name or a password."))
    return url


async def _get(guard: Guard, cookies: aiohttp.CookieJar) -> Download | URL:
    """The content, or where it redirects to. Each request has a session of its own, and so a new socket."""
    url, proxy = guard.url, proxy_for(str(guard.url))
    if proxy and url.scheme == "http" and url.is_default_port() and guard.has_name and not guard.is_listed:
        return url.with_scheme("https")  # in plain HTTP, a proxy that is given only an IP address loses the name
    if proxy:
        target, http = await _through_proxy(guard, proxy)
    else:
        target, http = url, _session(connector=aiohttp.TCPConnector(socket_factory=guard.socket))
    name = url.raw_host if proxy and url.scheme == "https" else None
    try:
        async with (
            http,
            http.get(target, allow_redirects=False, cookies=cookies.filter_cookies(url), server_hostname=name) as got,
        ):
            cookies.update_cookies(got.cookies, url)
            if got.status in (301, 302, 303, 307, 308) and "Location" in got.headers:
                return URL(got.headers["Location"])
            return Download(str(url), await _body(got), got.content_type, got.charset or "")
    except aiohttp.ClientConnectorError:
        if guard.refused:
            raise UserError(tr(PRIVATE)) from None
        raise


async def _through_proxy(guard: Guard, proxy: str) -> tuple[URL, aiohttp.ClientSession]:
    """The socket is the proxy's, so it is told only the checked IP address: a name could resolve otherwise there."""
    url = guard.url
    if guard.is_listed:
        return url, _session(proxy=proxy)
    try:
        found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
    except socket.gaierror:
        raise UserError(tr("I could not find that site. Behind a proxy, I must be able to look its name up.")) from None
    # IPv4 first, since there is no telling whether the proxy has IPv6.
    addresses = sorted((str(entry[4][0]) for entry in found), key=lambda address: ":" in address)
    if not (address := next(filter(guard.admits, addresses), None)):
        raise UserError(tr(PRIVATE))

    class NamedInTunnel(aiohttp.ClientRequest):
        async def send(self, conn: Connection) -> aiohttp.ClientResponse:
            """Not sooner, since aiohttp copies `Host` into its CONNECT, and some proxies go by that."""
            if self.is_ssl():
                self.headers["Host"] = url.host_port_subcomponent or ""
            return await super().send(conn)

    return url.with_host(address), _session(proxy=proxy, request_class=NamedInTunnel)


async def _body(response: aiohttp.ClientResponse) -> bytes:
    if (status := response.status) >= 300:
        reasons = dict.fromkeys(
            (401, 402, 403, 429, 451), translatable("That site would not let me read the page (HTTP {status}).")
        )
        reasons |= dict.fromkeys((404, 410), translatable("There is no page at that link (HTTP {status})."))
        reason = reasons.get(status, translatable("That site answered with an error (HTTP {status})."))
        raise UserError(tr(reason, status=status))
    if response.content_type.startswith(("image/", "audio/", "video/")):
        raise UserError(tr(NOT_TEXT))
    data = bytearray()
    async for piece in response.content.iter_chunked(1 << 16):
        data += piece
        if max(len(data), response.content_length or 0) > MOST_BYTES:
            raise UserError(
                tr(
                    "That is over {most} MB, the most that I read from a link. Send it as a file.",
                    most=MOST_BYTES >> 20,
                )
            )
    return bytes(data)
