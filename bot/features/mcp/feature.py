import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from greenroom.bot.features.mcp.health import TRIAL_SECONDS, check
from greenroom.bot.features.mcp.servers import Servers, may_use, open_servers
from greenroom.bot.reply import Feature, Request, Services, Tool

log = logging.getLogger(__name__)

GRACE_SECONDS = 10


def _servers(services: Services) -> Servers | None:
    return services.running.get("mcp")


@asynccontextmanager
async def running(services: Services) -> AsyncIterator[None]:
    if not services.settings.mcp_config:
        yield
        return
    async with open_servers(services.settings) as servers:
        for problem in servers.config.problems:
            log.warning("%s", problem)
        services.running["mcp"] = servers
        yield


async def wait_for_first_start(request: Request) -> bool:
    """What waited through a restart is answered at once, and would find its tools missing."""
    intent, servers = request.intent, _servers(request.services)
    if servers and intent.speakers and (not intent.command or intent.command.name == "confirm"):
        await servers.started((server for server in servers.all if may_use(request, server)), GRACE_SECONDS)
    return True


def more_tools(services: Services) -> Sequence[Tool]:
    return list(servers.tools.values()) if (servers := _servers(services)) else ()


async def tool_status(services: Services) -> Sequence[str]:
    if servers := _servers(services):
        await servers.started(servers.all, TRIAL_SECONDS)
        return [line for _, line in servers.findings()]
    return [line for _, line in await check(services.settings)] if services.settings.mcp_config else ()


feature = Feature(running=running, prepare=wait_for_first_start, more_tools=more_tools, tool_status=tool_status)
