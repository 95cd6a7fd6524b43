"""How a page answers: a template, a redirect that says what was done, or a download."""

import re
from datetime import datetime
from functools import cache
from typing import Any
from urllib.parse import quote
from zlib import crc32

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from greenroom.adapters.web.markup import from_markdown, with_links
from greenroom.bot.base.text import plural, shorten
from greenroom.web.state import CONSOLE

# The address, the name, its short form for a phone, and the icon.
SECTIONS = (
    ("/chat", "Chat", "Chat", "chat"),
    ("/personas", "Personas", "Personas", "mask"),
    ("/memory", "Memory and files", "Memory", "archive"),
    ("/usage", "Usage and access", "Usage", "chart"),
    ("/status", "Status", "Status", "pulse"),
)
TINTS, TINT_SEED = 8, 13  # with this seed, the bundled personas all differ


@pass_context
def _when(context: Context, at: float, form: str = "%-d %b %Y, %H:%M") -> str:
    return datetime.fromtimestamp(at, context["request"].app[CONSOLE].settings.zone).strftime(form)


def _dollars(amount: float) -> str:
    return "under $0.0001" if 0 < amount < 0.00005 else f"${amount:,.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def _code(text: str) -> Markup:
    """Our sentences put what is to be typed in backticks."""
    return Markup(re.sub(r"`([^`<>]+)`", r"<code>\1</code>", str(escape(text))))


def _commands(text: str) -> Markup:
    """The commands that a notice names stand out."""
    return Markup(re.sub(r"(?<![^\s(])/[a-z]+(?![\w/-])", r'<b class="command">\g<0></b>', str(escape(text))))


@cache
def templates() -> Environment:
    """Every value is escaped, so what people and models wrote stays text."""
    environment = Environment(
        loader=PackageLoader("greenroom.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(sections=SECTIONS, plural=plural)
    environment.filters.update(
        markdown=from_markdown,
        links=with_links,
        code=_code,
        commands=_commands,
        when=_when,
        dollars=_dollars,
        shorten=shorten,
        number="{:,}".format,
        segment=lambda text: quote(str(text), safe=""),
        tint=lambda name: crc32(name.casefold().encode(errors="replace"), TINT_SEED) % TINTS,
    )
    return environment


def html(request: web.Request, template: str, /, **values: Any) -> str:
    return templates().get_template(template).render(request=request, flash=lambda: _take_flash(request), **values)


def render(request: web.Request, template: str, /, *, status: int = 200, **values: Any) -> web.Response:
    body = html(request, template, **values).encode(errors="replace")
    return web.Response(body=body, status=status, content_type="text/html", charset="utf-8")


def redirect(request: web.Request, to: str, done: str = "") -> web.Response:
    """The answer to a POST that worked. The next page shows `done`, once."""
    if done:
        request.app[CONSOLE].flashes[_session(request)] = done
    if "HX-Request" in request.headers:
        return web.Response(status=204, headers={"HX-Redirect": to})
    return web.Response(status=303, headers={"Location": to})


def download(name: str, data: bytes) -> web.Response:
    """A file that the browser saves, and never opens as a page."""
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"
    return web.Response(body=data, headers={"Content-Disposition": disposition})


def _session(request: web.Request) -> str:
    return request.cookies.get(request.app[CONSOLE].guard.cookie, "")


def _take_flash(request: web.Request) -> str:
    return request.app[CONSOLE].flashes.pop(_session(request), "")
