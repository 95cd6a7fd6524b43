"""The console in this process, reached over plain HTTP or through Chromium."""

import asyncio
import shutil
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import ClientSession, CookieJar, FormData
from aiohttp.test_utils import TestServer
from axe_playwright_python.async_playwright import Axe
from bs4 import BeautifulSoup
from playwright.async_api import async_playwright

from greenroom.bot.features.console import board
from greenroom.web.app import make_app
from greenroom.web.server import showing
from greenroom.web.state import Console

QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
    *("--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"),
)
PATIENCE_MS = 60_000
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}


@dataclass
class Seen:
    """A response, after redirects."""

    status: int
    path: str
    headers: dict
    body: bytes

    @property
    def html(self):
        return BeautifulSoup(self.body, "lxml")

    @property
    def text(self):
        return " ".join(self.html.get_text(" ").split())


@dataclass
class Visitor:
    """Someone who has followed the one-time link."""

    console: Console
    url: str
    http: ClientSession

    async def request(self, method, path, **options):
        async with self.http.request(method, self.url + path, **options) as response:
            return Seen(response.status, response.url.path_qs, response.headers, await response.read())

    async def get(self, path, **query):
        return await self.request("GET", path, params=query or None)

    async def post(self, path, /, **fields):
        """A file is (name, bytes), and several are a list of those."""
        form = FormData(quote_fields=False)
        for name, value in fields.items():
            for one in value if isinstance(value, list) else [value]:
                if isinstance(one, tuple):
                    form.add_field(name, one[1], filename=one[0])
                else:
                    form.add_field(name, str(one))
        return await self.request("POST", path, data=form, headers={"Origin": self.url})


async def submitted(visitor, text="", **fields):
    """The Chat page, once the message has been dealt with."""
    assert (sent := await visitor.post("/chat/send", text=text, **fields)).status == 200, sent.text
    return await answered(visitor)


async def answered(visitor):
    chat = visitor.console.chat
    async with asyncio.timeout(60):
        while await board.waiting(chat.services.redis):
            await asyncio.sleep(0.01)
        await chat.core.settled()
    return await visitor.get("/chat")


@asynccontextmanager
async def visiting(stage):
    console = Console(stage.settings)
    async with (
        TestServer(make_app(console)) as server,
        showing(console, stage.services, {}),
        ClientSession(cookie_jar=CookieJar(unsafe=True)) as http,
    ):
        console.guard.port = server.port
        (await http.get(console.guard.new_link(), allow_redirects=False)).release()
        yield Visitor(console, f"http://127.0.0.1:{server.port}", http)


def chromium_program():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "The console's tests need Chromium on the PATH."
    return program


@asynccontextmanager
async def tab(chromium, link):
    """A tab that has been let in. A script error, a breach of the policy or a request elsewhere fails the test."""
    ours = str(link.origin())
    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium)
        context = await browser.new_context(base_url=ours, viewport=DESKTOP)
        context.set_default_timeout(PATIENCE_MS)
        await context.request.get(str(link), max_redirects=0)
        page, faults = await context.new_page(), []
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith((ours, "data:")) or faults.append(sent.url))
        yield page
        await context.close()
    assert not faults


async def accessible(page):
    """Fail on whatever axe finds, and on a page that is wider than its window."""
    results = await Axe().run(page)
    assert not results.violations_count, results.generate_report()
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
