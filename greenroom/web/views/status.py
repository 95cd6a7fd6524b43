"""The Status page: `doctor`'s checks, the queues, the tools and recent errors."""

import asyncio
from collections.abc import Iterable

from aiohttp import web

from greenroom import doctor
from greenroom.bot.base.settings import read_environment
from greenroom.bot.reply import plugins
from greenroom.bot.reply.feature import all_tools
from greenroom.bot.reply.offering import why_off
from greenroom.health import Probe
from greenroom.init import nothing_configured
from greenroom.logs import redactor
from greenroom.troubles import recent_troubles
from greenroom.web.forms import Paging
from greenroom.web.rendering import redirect, render
from greenroom.web.state import CONSOLE, Console

routes = web.RouteTableDef()

# The other checks call outside services, and the model's costs a few tokens, so they wait for a POST.
FREE_CHECKS = ("Settings", "Personas", "Storage", "MCP")
TROUBLES_A_PAGE = 10


@routes.get("/")
async def home(request: web.Request) -> web.Response:
    console = request.app[CONSOLE]
    if nothing_configured(console.settings) and not (console.services and console.services.models.ready):
        return redirect(request, "/status/setup")
    return redirect(request, "/chat" if console.services and not console.problem else "/status")


@routes.get("/status")
async def status(request: web.Request) -> web.Response:
    return await _page(request)


@routes.post("/status/check")
async def check(request: web.Request) -> web.Response:
    console = request.app[CONSOLE]
    console.findings = await _findings(console, [title for title in _checks(console) if title not in _free(console)])
    return await _page(request) if "HX-Request" in request.headers else redirect(request, "/status")


@routes.post("/status/restart")
async def restart(request: web.Request) -> web.Response:
    request.app[CONSOLE].start_anew()
    return redirect(request, "/status")


@routes.post("/status/link")
async def link(request: web.Request) -> web.Response:
    """Under the name and port that this browser uses, which may be a tunnel's."""
    new = request.url.join(request.app[CONSOLE].guard.new_link().relative())
    return render(request, "status/link.html", link=new)


def _checks(console: Console) -> dict[str, doctor.Check]:
    return doctor.checks(console.settings, read_environment(), console.services)


def _free(console: Console) -> tuple[str, ...]:
    """What does not run here would have to be started."""
    if not console.services:
        return FREE_CHECKS[:2]
    return FREE_CHECKS if "mcp" in console.services.running else FREE_CHECKS[:3]


async def _findings(console: Console, titles: Iterable[str]) -> dict[str, list[doctor.Finding]]:
    checks, redact = _checks(console), redactor(console.settings.secrets)
    chosen = [title for title in titles if title in checks]
    found = await asyncio.gather(*(doctor.findings_of(checks[title], console.settings) for title in chosen))
    return {title: [(well, redact(words)) for well, words in some] for title, some in zip(chosen, found, strict=True)}


async def _page(request: web.Request) -> web.Response:
    console = request.app[CONSOLE]
    services, redact = console.services, redactor(console.settings.secrets)
    findings = console.findings | await _findings(console, _free(console))
    troubles = await recent_troubles(services.redis if services else None)
    paging = Paging.of(request, len(troubles), TROUBLES_A_PAGE)
    tools = sorted(all_tools(services).values(), key=lambda tool: tool.name) if services else []
    return render(
        request,
        "status/page.html",
        console=console,
        problem=redact(console.problem),
        checks={title: findings.get(title) for title in _checks(console)},
        to_mend=sum(not well for some in findings.values() for well, _ in some),
        gauges={name: value for name, _, value in await Probe(services, console.roles).measure()} if services else {},
        tools=[(tool, why_off(console.settings, tool)) for tool in tools],
        plugins={name: redact(state) for name, state in plugins.report.items()},
        troubles=paging.slice(troubles),
        paging=paging,
    )
