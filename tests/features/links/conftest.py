from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer


@dataclass
class Site:
    """A web server on loopback. `pages` holds, by path, what makes each response."""

    port: int = 0
    pages: dict = field(default_factory=dict)
    seen: list = field(default_factory=list)

    def serve(self, path, body=b"", kind="text/html", status=200, **headers):
        async def page(_):
            data = body.encode() if isinstance(body, str) else body
            return web.Response(body=data, status=status, headers={"Content-Type": kind, **headers})

        self.pages[path] = page
        return self.url(path)

    def url(self, path, host="127.0.0.1"):
        return f"http://{host}:{self.port}{path}"

    async def handle(self, request):
        self.seen.append(request)
        return await self.pages[request.path](request) if request.path in self.pages else web.Response(status=404)


@asynccontextmanager
async def _running():
    async with RawTestServer((site := Site()).handle) as server:
        site.port = server.port
        yield site


@pytest.fixture
async def site(greenroom, monkeypatch):
    """One that the operator allows."""
    monkeypatch.setenv("no_proxy", "*")
    async with _running() as site:
        greenroom.services.settings.fetch_allow = [f"127.0.0.1:{site.port}"]
        yield site


@pytest.fixture
async def other():
    async with _running() as site:
        yield site
