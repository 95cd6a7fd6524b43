"""Who may use the console: one browser for each one-time link, under our own host name, from our own pages."""

from dataclasses import dataclass, field
from hashlib import sha256
from secrets import token_urlsafe

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

ENTER = "/enter"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
EVERY_ADDRESS = ("0.0.0.0", "::")
SESSION_SECONDS = 30 * 86400
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# A stranger is not given even the stylesheet.
LOCKED = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark"><link rel="icon" href="data:,"><title>Greenroom is locked</title>
<main><h1>This console opens by a one-time link</h1>
<p>Greenroom prints the link when it starts, and each link lets one browser in. For a new one, start Greenroom again, or
use the Status page of a browser that is already in.</p>
<p>If you have just followed the link from another site, <a href="/">go on to the console</a>.</p></main></html>"""


def _digest(secret: str) -> bytes:
    return sha256(secret.encode(errors="replace")).digest()


@dataclass
class Guard:
    """Links and sessions last as long as the process."""

    host: str = LOOPBACK[0]
    port: int = 0
    _keys: set[bytes] = field(default_factory=set)
    _sessions: set[bytes] = field(default_factory=set)

    @property
    def own_name(self) -> str:
        return LOOPBACK[0] if self.host in EVERY_ADDRESS else self.host.lower()

    @property
    def cookie(self) -> str:
        # Browsers share cookies between ports, so two consoles need two names.
        return f"greenroom-{self.port}"

    def new_link(self) -> URL:
        self._keys.add(_digest(key := token_urlsafe(24)))
        return URL.build(scheme="http", host=self.own_name, port=self.port, path=ENTER, query={"key": key})

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self._is_our_host(request.headers.get("Host", "")):
            return web.Response(status=403, text=f"This console answers only as {self.own_name} or localhost.")
        if request.method not in ("GET", "HEAD") and not _from_our_page(request):
            return web.Response(status=403, text="This console takes requests only from its own pages.")
        known = _digest(request.cookies.get(self.cookie, "")) in self._sessions
        if request.path == ENTER and request.method == "GET":
            return self._enter(_digest(request.query.get("key", "")), known)
        return await handler(request) if known else _locked()

    def _is_our_host(self, header: str) -> bool:
        """With any port, since a tunnel or a container may publish the console on another."""
        name, colon, port = header.lower().rpartition(":")
        if not (colon and port.isdecimal()):
            name = header.lower()
        return name in [f"[{ours}]" if ":" in ours else ours for ours in (*LOOPBACK, self.own_name)]

    def _enter(self, key: bytes, known: bool) -> web.Response:
        response = web.Response(status=303, headers={"Location": "/"})
        if key not in self._keys:
            return response if known else _locked()
        self._keys.remove(key)
        self._sessions.add(_digest(session := token_urlsafe(32)))
        response.set_cookie(self.cookie, session, max_age=SESSION_SECONDS, httponly=True, samesite="Strict")
        return response


def _from_our_page(request: web.Request) -> bool:
    """A page on another local port is `same-site`, and its requests carry our cookie."""
    if request.headers.get("Sec-Fetch-Site", "same-origin") not in ("same-origin", "none"):
        return False
    origin = request.headers.get("Origin")
    return origin is None or origin.lower().partition("://")[2] == request.headers["Host"].lower()


def _locked() -> web.Response:
    return web.Response(status=403, text=LOCKED, content_type="text/html")


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
