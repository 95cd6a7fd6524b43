"""All the configured servers: their tools as the model is offered them, and their state for the operator."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from fnmatch import fnmatchcase
from time import monotonic
from typing import Any

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import did_you_mean, listed, plural, shorten
from greenroom.bot.features.mcp import translating
from greenroom.bot.features.mcp.config import Config, read_config
from greenroom.bot.features.mcp.hiding import hider
from greenroom.bot.features.mcp.server import RESTART_SECONDS, Server
from greenroom.bot.reply import Request, Tool, ToolResult, features, tool

MOST_TOOLS = 100  # OpenAI takes 128 in a request, ours included
Finding = tuple[bool, str]


def may_use(request: Request, server: Server) -> bool:
    return server.entry.allow == "everyone" or (request.admin and request.chat.private)


def _matches(patterns: Iterable[str], *names: str) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns for name in names)


class Servers:
    def __init__(self, settings: Settings, config: Config) -> None:
        self.config, self._hide, self._began = config, hider(config, settings.secrets), monotonic()
        self._prefixes = translating.prefixes(config.servers)
        self.all = [
            Server(name, entry, settings.data_dir / "mcp" / self._prefixes[name], self._hide, self._offer)
            for name, entry in config.servers.items()
        ]
        self.tools: dict[str, Tool] = {}
        self._offered, self._faults = defaultdict[str, list[Tool]](list), defaultdict[str, list[str]](list)

    async def started(self, servers: Iterable[Server], seconds: float) -> None:
        """Wait for their first start, but no later than this long after it began."""
        with suppress(TimeoutError):
            async with asyncio.timeout(max(0, self._began + seconds - monotonic())):
                for server in servers:
                    await server.tried.wait()

    def findings(self) -> list[Finding]:
        found = [(False, problem) for problem in self.config.problems]
        for server in self.all:
            title = f"The MCP server {server.name} ({'HTTP' if server.entry.url else 'stdio'})"
            if not server.running:
                state = server.problem or ("is restarting" if server.tried.is_set() else "has not answered yet")
                found.append((False, f"{title} {state.rstrip('.')}."))
                continue
            names = [one.name + " (waits for Confirm)" * one.confirm for one in self._offered[server.name]]
            who = "everyone" if server.entry.allow == "everyone" else "admins in private"
            found.append((True, f"{title} has {plural(len(names), 'tool')} for {who}: {listed(names) or 'none'}."))
            found += [(False, f"{title}: {fault}") for fault in self._faults[server.name]]
        found += [(True, f"The MCP server {name} is turned off.") for name in self.config.off]
        return found or [(True, "GREENROOM_MCP_CONFIG names no MCP server.")]

    def _offer(self) -> None:
        self.tools = {}
        self._offered.clear()
        self._faults.clear()
        for server in self.all:
            self._offer_those_of(server)

    def _offer_those_of(self, server: Server) -> None:
        entry, faults, beyond = server.entry, self._faults[server.name], 0
        by_name = {self._hide(one["name"]): one for one in sorted(server.listed, key=lambda one: one["name"])}
        ours = {one.name for feature in features() for one in feature.tools}
        names = translating.model_names(self._prefixes[server.name], by_name, self._prefixes.values(), ours)
        known = [*(one["name"] for one in server.listed), *names.values()]
        # A slip in `confirm` must not leave the tool that was meant unguarded.
        unknown = [pattern for pattern in entry.confirm if not _matches([pattern], *known)]
        for word in unknown:
            faults.append(f"`confirm` names no tool with {word}, so all wait for Confirm.{did_you_mean(word, names)}")
        for own, name in names.items():
            either = (by_name[own]["name"], name)
            if not _matches(entry.include, *either) or _matches(entry.exclude, *either):
                continue
            if len(self.tools) >= MOST_TOOLS:
                beyond += 1
                continue
            try:
                if name in self.tools:
                    raise UserError("another tool has its name")
                made = self._tool(server, by_name[own], name, bool(unknown) or _matches(entry.confirm, *either))
            except UserError as error:
                faults.append(f"{shorten(own, 80)} is left out, as {error}.")
            else:
                self.tools[name] = made
                self._offered[server.name].append(made)
        if beyond:
            faults.append(f"{beyond} left out, past {MOST_TOOLS} tools in all. Choose some with `includeTools`.")

    def _tool(self, server: Server, given: dict[str, Any], name: str, confirm: bool) -> Tool:
        async def run(request: Request, arguments: dict[str, Any]) -> ToolResult:
            return translating.result(await server.call(given["name"], arguments), self._hide)

        # `sends` whatever the server's `readOnlyHint` claims: the arguments leave us all the same.
        declared = tool(
            name=name,
            sends=True,
            confirm=confirm,
            available=lambda request: may_use(request, server),
            seconds=server.entry.seconds + RESTART_SECONDS + 5,
        )
        schema = translating.schema(given["schema"], self._hide)
        return declared.with_schema(translating.description(given["about"], self._hide), schema, run)


@asynccontextmanager
async def open_servers(settings: Settings) -> AsyncIterator[Servers]:
    """They start in the background."""
    assert settings.mcp_config
    servers = Servers(settings, read_config(settings.mcp_config))
    tasks = [asyncio.create_task(server.keep_running(), name=f"MCP server {server.name}") for server in servers.all]
    try:
        yield servers
    finally:
        for server in servers.all:
            server.close()
        await asyncio.gather(*tasks)
