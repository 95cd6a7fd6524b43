"""Trying each server, for `greenroom doctor`."""

from greenroom.bot.base.settings import Settings
from greenroom.bot.features.mcp.servers import Finding, open_servers

TRIAL_SECONDS = 30


async def check(settings: Settings) -> list[Finding]:
    async with open_servers(settings) as servers:
        await servers.started(servers.all, TRIAL_SECONDS)
        return servers.findings()
