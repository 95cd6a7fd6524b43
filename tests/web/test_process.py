"""`greenroom web` and GREENROOM_WEB_LISTEN, in the real process."""

import asyncio
import re
import subprocess
from contextlib import asynccontextmanager

from aiohttp import ClientSession, CookieJar
from playwright.async_api import expect
from yarl import URL

from tests.operating.processes import GREENROOM, PATIENCE, beside, free_port, logged, rigged
from tests.web.support import Visitor, accessible, tab

ANNOUNCED = "which works once"


def link_in(rig):
    return URL(re.search(r"http://127\.0\.0\.1:\d+/enter\S+", rig.log.read_text())[0])


@asynccontextmanager
async def entered(rig):
    async with ClientSession(cookie_jar=CookieJar(unsafe=True)) as http:
        visitor = Visitor(None, str(link_in(rig).origin()), http)
        assert (await visitor.get(link_in(rig).path_qs)).path == "/chat"
        yield visitor


async def shows(visitor, words):
    async with asyncio.timeout(PATIENCE):
        while words not in (page := await visitor.get("/chat")).text:
            await asyncio.sleep(0.1)
    return page


async def test_a_newcomer_goes_from_nothing_to_a_claimed_bot(chromium):
    async with rigged("telegram", start=False) as rig:
        for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "GREENROOM_MODEL", "TELEGRAM_TOKEN", "GREENROOM_ADMINS"):
            del rig.env[name]
        async with (
            beside(rig, "web", "--port", "0", "--no-open", says=ANNOUNCED, HF_HUB_OFFLINE="1") as web,
            tab(chromium, link_in(web)) as page,
        ):
            await page.goto("/")
            await page.get_by_label("Server's address").fill(f"{rig.model.url}/v1")
            await (key := page.get_by_label("Key", exact=True)).fill("not-the-key")
            await key.press("Enter")
            await expect(page.get_by_role("alert")).to_be_visible()
            await expect(key).to_have_value("not-the-key")
            await accessible(page)
            await key.fill(rig.model.key)
            await page.get_by_role("button", name="Test and save").click()
            await page.get_by_label("Telegram token").fill(rig.telegram.token)
            await page.keyboard.press("Enter")
            await expect(page.get_by_text("Telegram is connected")).to_be_visible()
            await expect(page.get_by_role("link", name="https://t.me/")).to_be_visible()
            rig.telegram.say(await page.locator(".copyable").inner_text())
            await expect(page.get_by_text("The bot has an admin")).to_be_visible()
            await rig.telegram.reply(rig.telegram.say("hello"), until="You said", quiet=0, timeout=PATIENCE)

            await page.goto("/status")
            await expect(page.get_by_text("rig-model answers")).to_be_visible()
            await accessible(page)
            assert await web.kill(grace=PATIENCE) == 0
        assert rig.telegram.token in (rig.root / "work" / ".env").read_text()


async def test_two_consoles_and_a_terminal_share_one_chat_beside_a_running_bot():
    async with rigged("telegram", env={"GREENROOM_WEB_LISTEN": str(free_port())}) as rig:
        rig.model.reply = lambda request: f"Reply {len(rig.model.chats)}."
        await logged(rig, ANNOUNCED)
        async with (
            beside(rig, "web", "--port", "0", "--no-open", says=ANNOUNCED) as web,
            entered(rig) as first,
            entered(web) as second,
        ):
            assert "Telegram is served by another process" in (await second.get("/status")).text
            await second.post("/chat/send", text="From the second console")
            assert "From the second console" in (await shows(first, "Reply 1.")).text

            terminal = await asyncio.create_subprocess_exec(
                GREENROOM, "chat", env=rig.env, cwd=rig.root / "work", stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            try:
                terminal.stdin.write(b"From the terminal\n")
                await shows(second, "Reply 2.")
                assert "From the second console" in rig.model.chats[-1].prompt
                await first.post("/chat/send", text="While the terminal is open")
                await shows(first, "Reply 3.")
            finally:
                printed, _ = await terminal.communicate(b"")
            assert b"Reply 2." in printed and b"Reply 3." not in printed and terminal.returncode == 0

            await first.post("/chat/send", text="After it")
            assert len((await shows(second, "Reply 4.")).html.select(".line")) == 8
