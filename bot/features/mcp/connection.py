"""One connection to a server through the SDK, and plain words for why it ended."""

import asyncio
import json
import logging
import math
import os
import shutil
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from greenroom.bot.base.text import shorten
from greenroom.bot.features.mcp import warden
from greenroom.bot.features.mcp.config import Entry
from greenroom.bot.features.mcp.hiding import Hide

START_SECONDS = 120  # `npx` and `uvx` may have to download the server first
RELIST_SECONDS = 300
MOST_PAGES = 50
Json = dict[str, Any]

# The SDK logs addresses and what servers say, either of which may hold a secret or people's words.
for _name in ("mcp", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class Connection:
    """`run` holds it open in one task, as the SDK demands. Any task may `call`, `end` or `retire` it."""

    def __init__(self, entry: Entry, home: Path, hide: Hide) -> None:
        self._entry, self._home, self._hide = entry, home, hide
        self.why = ""  # in our own words, such as "ended with status 1"
        self.said = ""  # the server's or the SDK's, if it never came up: later they may quote what people asked
        self.forgotten = False  # the server was restarted, and refused a call without running it
        self._client: Client | None = None
        self._scope = anyio.CancelScope()
        self._changed, self._ended = asyncio.Event(), asyncio.Event()
        self._calls, self._refusal = 0, ""

    @property
    def usable(self) -> bool:
        return bool(self._client) and not self.why

    def end(self, why: str) -> None:
        self.why = self.why or why
        self._scope.cancel()

    def retire(self, why: str) -> None:
        """End it once the other calls under way have had their chance."""
        self.why = self.why or why
        if not self._calls:
            self.end(why)

    async def run(self, listed: Callable[[list[Json]], None]) -> None:
        self._scope.deadline = anyio.current_time() + START_SECONDS
        about = types.Implementation(name="Greenroom", version=version("greenroom-bot"))
        options: Json = {"client_info": about, "cache": None, "validate_tool_results": False}
        try:
            with self._scope:
                transport = self._http() if self._entry.url else self._stdio()
                async with Client(transport, message_handler=self._notified, **options) as client:
                    tools = await _tools(client)
                    self._scope.deadline, self._client = math.inf, client
                    listed(tools)
                    async with anyio.create_task_group() as group:
                        group.start_soon(self._subscribe, client)
                        await self._follow_changes(client, listed)
            self.why = self.why or f"did not start in {START_SECONDS} seconds"
        except Exception as error:
            self._explain(error)
        finally:
            self._ended.set()

    async def call(self, name: str, arguments: Json) -> Json | None:
        """The result as it was sent. None if the connection is lost, and `why` then says how."""
        assert self._client
        self._calls += 1
        try:
            async with asyncio.timeout(self._entry.seconds):
                try:
                    result = await self._client.call_tool(name, arguments)
                except ConnectionClosedError:
                    await self._ended.wait()  # for the reason
                    return None
            return result.model_dump(by_alias=True, mode="json", exclude_none=True)
        except TimeoutError:
            self.retire(f"did not answer in {self._entry.seconds:g} seconds")
        except SessionNotFoundError:
            self.forgotten = True
            self.retire("forgot its session")
        except MCPError as error:
            if not self.why:
                return {"isError": True, "content": [{"type": "text", "text": self._refusal or error.message}]}
        except (ValueError, RuntimeError):
            self.retire("sent an answer that is not valid MCP")
        finally:
            self._calls -= 1
            if self.why:
                self.retire(self.why)
        return None

    async def _notified(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._changed.set()

    async def _subscribe(self, client: Client) -> None:
        """Since the protocol of 2026, a server tells of changes only when asked to."""
        if (tools := client.server_capabilities.tools) and tools.list_changed:
            with suppress(MCPError, RuntimeError, TimeoutError):  # an older protocol, or the subscription is lost
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._changed.set()

    async def _follow_changes(self, client: Client, listed: Callable[[list[Json]], None]) -> None:
        """Asking now and then also finds a server that hangs, or has gone, while nobody uses it."""
        while True:
            with anyio.move_on_after(RELIST_SECONDS):
                await self._changed.wait()
            self._changed.clear()
            with anyio.move_on_after(self._entry.seconds) as waited:
                listed(await _tools(client))
            if waited.cancelled_caught and not self._calls:
                self.end("stopped answering")
            await anyio.sleep(1)

    def _explain(self, error: BaseException) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        is_news = not self.why or (isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError))
        if is_news and not self._client and not self._refusal:
            self.said = shorten(self._hide(str(error) or type(error).__name__), 300)
        if isinstance(error, httpx2.RequestError):
            self.why = self.why or "cannot be reached"
        self.why = self.why or self._refusal or ("broke off" if self._client else "failed to start")

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        entry = self._entry
        path = entry.env.get("PATH") or os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
        if not (program := shutil.which(entry.command, path=path)):
            self.why = f"cannot be run: there is no program {self._hide(entry.command)}"
            raise FileNotFoundError
        if not entry.cwd:
            for folder in (self._home.parent.parent, self._home.parent, self._home):
                folder.mkdir(0o700, parents=True, exist_ok=True)
        words = ["-I", "-S", warden.__file__, str(os.getpid()), os.path.abspath(program), *entry.args]
        child = StdioServerParameters(command=sys.executable, args=words, env=entry.env, cwd=entry.cwd or self._home)
        loop, (reading, writing) = asyncio.get_running_loop(), os.pipe()

        def warden_reports() -> None:
            loop.remove_reader(reading)
            why, said = "was killed", ""
            with suppress(ValueError):
                why, said = json.loads(os.read(reading, warden.CHUNK))
            if not self._client and not self.said:
                self.said = _last_words(self._hide(said))
            if not self._scope.cancel_called:  # or else its end is our doing, and not the cause
                self.end(why)

        with open(reading, "rb"), open(writing, "w") as report:
            loop.add_reader(reading, warden_reports)
            try:
                async with stdio_client(child, report) as streams:
                    report.close()
                    yield streams
            finally:
                loop.remove_reader(reading)

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        meter = warden.Meter()

        async def inspect(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                advice = " (check its `headers`)" if response.status_code in (401, 403) else ""
                refused = response.status_code >= 300 and response.status_code != 400  # which has MCP's own error
                self._refusal = f"answered HTTP {response.status_code}{advice}" if refused else ""
            if response.headers.get("content-encoding", "identity") != "identity":
                self.end("compressed its answer unasked")  # its size could not be bounded
                raise httpx2.ReadError(self.why)
            response.stream = _Metered(response, meter, self.end)

        headers = httpx2.Headers(self._entry.headers)
        headers["accept-encoding"] = "identity"
        timeout, url = httpx2.Timeout(None, connect=10), self._entry.url
        async with (
            httpx2.AsyncClient(headers=headers, timeout=timeout, event_hooks={"response": [inspect]}) as http,
            streamable_http_client(url, http_client=http, max_sse_event_size=warden.MOST_BYTES) as streams,
        ):
            yield streams


class _Metered(httpx2.AsyncByteStream):
    """A response's body, within the limits that the warden sets for stdio."""

    def __init__(self, response: httpx2.Response, meter: warden.Meter, end: Callable[[str], None]) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        self._body, self._meter, self._end = response.stream, meter, end
        self._is_answer = response.request.method == "POST"  # a GET stays open for notifications

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._body:
            size += len(chunk) * self._is_answer
            if size > warden.MOST_BYTES or self._meter.floods(len(chunk), chunk.count(b"\ndata:")):
                self._end(warden.TOO_LARGE if size > warden.MOST_BYTES else warden.TOO_MANY)
                raise httpx2.ReadError("too much")
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()


async def _tools(client: Client) -> list[Json]:
    tools, cursor = list[Json](), None
    for _ in range(MOST_PAGES if client.server_capabilities.tools is not None else 0):
        page = await client.list_tools(cursor=cursor)
        tools += [{"name": one.name, "about": one.description or "", "schema": one.input_schema} for one in page.tools]
        if not (cursor := page.next_cursor):
            break
    return tools


def _last_words(said: str) -> str:
    """The last line that names an error, or else the last line."""
    lines = [line for line in said.splitlines() if line.strip()]
    return shorten("".join(([line for line in lines if "error" in line.lower()] or lines)[-1:]), 300)
