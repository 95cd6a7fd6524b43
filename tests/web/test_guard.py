"""Closed by default: each rule, on every route."""

import re
import sys

import pytest
from aiohttp import ClientSession, DummyCookieJar
from yarl import URL

from greenroom.web.app import make_app
from greenroom.web.guard import Guard
from greenroom.workers.runner import DOCKET_PREFIX
from tests import scan
from tests.web.support import Visitor, submitted, visiting

HOSTILE = "<i onclick=x>"
KEEP_THEMSELVES = (DOCKET_PREFIX, "gr:lease:", "gr:index", "gr:jobs")  # with no request


def every_route(visitor):
    found = set()
    for route in make_app(visitor.console).router.routes():
        path = re.sub(r"\{\w+\}", "1", route.resource.canonical)
        found.add((route.method, path + "/console.css" * (path == "/static")))
    assert {("POST", "/chat/send"), ("GET", "/status"), ("GET", "/static/console.css")} <= found
    return sorted(found)


async def stored(greenroom):
    contents = await scan.contents(greenroom.services.redis)
    files = {path: path.read_bytes() for path in greenroom.settings.data_dir.glob("personas/*")}
    return {name: value for name, value in contents.items() if not name.startswith(KEEP_THEMSELVES)}, files


@pytest.fixture
async def stranger(visitor):
    async with ClientSession(cookie_jar=DummyCookieJar()) as http:
        yield Visitor(visitor.console, visitor.url, http)


async def test_the_link_works_once_and_every_route_is_closed_to_others(greenroom, visitor, stranger):
    link, port = visitor.console.guard.new_link().path_qs, URL(visitor.url).port
    assert (await stranger.request("HEAD", link)).status == 403
    assert (await stranger.request("GET", link, headers={"Host": "evil.test"})).status == 403
    assert (await stranger.request("GET", link[:-1])).status == 403
    entered = await stranger.request("GET", link, allow_redirects=False)
    assert entered.status == 303 and entered.headers["Location"] == "/"
    assert "HttpOnly" in entered.headers["Set-Cookie"] and "SameSite=Strict" in entered.headers["Set-Cookie"]
    again = await stranger.request("GET", link, allow_redirects=False)
    assert again.status == 403 and "Set-Cookie" not in again.headers

    before = await stored(greenroom)
    hosts = ["evil.test", f"localhost.evil.test:{port}", f"127.0.0.1.evil.test:{port}", "evil.localhost", "localhost:x"]
    elsewhere = [{"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site", "Origin": visitor.url}]
    elsewhere += [{"Origin": f"http://127.0.0.1:{port + 1}"}, {"Origin": "null"}, {"Origin": "http://evil.test"}]
    for method, path in every_route(visitor):
        tries = [(stranger, {}), (stranger, {"Cookie": f"{visitor.console.guard.cookie}=guessed"})]
        tries += [(visitor, {"Host": host}) for host in hosts]
        tries += [(visitor, headers) for headers in elsewhere if method not in ("GET", "HEAD")]
        for who, headers in tries:
            body = {"text": "hello"} if method == "POST" else None
            refusal = await who.request(method, path, headers=headers, data=body)
            assert refusal.status == 403 and len(refusal.body) < 1000, (method, path, headers)
            assert "default-src 'self'" in refusal.headers["Content-Security-Policy"]
    assert await stored(greenroom) == before

    second = (await visitor.post("/status/link")).html.select_one(".copyable").text
    assert (await stranger.request("GET", URL(second).path_qs, allow_redirects=False)).status == 303


@pytest.mark.parametrize(
    ("listens", "host", "ours"),
    [
        *(("127.0.0.1", host, True) for host in ("LOCALHOST:9000", "127.0.0.1", "[::1]:80", "[::1]")),
        *(("0.0.0.0", host, False) for host in ("0.0.0.0:80", "bot.test", "", "evil.test@localhost")),
        ("bot.test", "bot.test:8470", True),
        ("bot.test", "a.bot.test:8470", False),
    ],
)
def test_a_host_is_compared_whole(listens, host, ours):
    assert Guard(listens)._is_our_host(host) == ours


@pytest.mark.logs_errors("MCP server")
async def test_no_get_changes_anything_and_no_page_shows_a_secret_or_a_strangers_markup(greenroom, tmp_path):
    server = f'{{"command": "{sys.executable}", "args": ["-Sc", "0"], "env": {{"TOKEN": "secret-of-mcp"}}}}'
    (config := tmp_path / "mcp.json").write_text(f'{{"mcpServers": {{"clock": {server}}}}}')
    searx = greenroom.vendors.url.replace("//", "//me:secret-in-url@")
    await greenroom.restart(mcp_config=config, searxng_url=searx, serpapi_api_key="secret-of-search")
    greenroom.model.reply = lambda _: HOSTILE
    await greenroom.person(HOSTILE).says(
        f"Juniper, {HOSTILE}", "kitchen", files=[(f"{HOSTILE}.txt", b"Jam.")], jobs=True
    )
    async with visiting(greenroom) as visitor:
        for text in (f"{HOSTILE} secret-of-search", "/export", f"/create {HOSTILE}: {HOSTILE}"):
            await submitted(visitor, text)
        await greenroom.finish_jobs()
        before, calls = await stored(greenroom), len(greenroom.model.requests)
        unseen = {path for method, path in every_route(visitor) if method == "GET"} - {"/chat/events"}
        seen = set()
        while unseen:
            seen.add(path := unseen.pop())
            page = await visitor.get(path)
            assert page.status < 500 and "frame-ancestors 'none'" in page.headers["Content-Security-Policy"], path
            assert not re.search(rb"secret-(of|in)-|rig-model-key", page.body), path
            if "html" in page.headers["Content-Type"]:
                html = page.html
                assert not html.select("[onclick], [style], style, script:not([src])"), path
                assert all(tag["src"].startswith(("/", "data:")) for tag in html.select("[src]")), path
                unseen |= {link["href"] for link in html.select("[href^='/']")} - seen
        assert (await stored(greenroom), len(greenroom.model.requests)) == (before, calls)
        assert "The MCP server clock" in (await visitor.get("/status")).text
