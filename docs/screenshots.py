"""Take the manual's pictures of the console: python -m docs.screenshots [FOLDER]

The real process runs against the stand-ins, so the personas' replies are the script below, and the month's
usage is made up from theirs. With a folder, every page goes there at both widths, in light and dark, and the
manual's pictures stay as they are.
"""

import asyncio
import re
import shutil
import sys
from datetime import datetime, timedelta
from io import BytesIO
from itertools import product
from pathlib import Path
from random import Random

from PIL import Image
from playwright.async_api import Page, async_playwright, expect

from greenroom.bot.base.settings import load_settings
from greenroom.bot.chats.usage import DAYS_KEPT, SPENT
from greenroom.wiring import open_redis
from rig.base import eventually
from rig.launch import Rig, launch
from rig.model import Request
from tests.web.support import DESKTOP, PHONE, QUIET, chromium_program

PICTURES = Path(__file__).with_name("pictures")
RECIPE = b"""# Seville marmalade

Simmer 1 kg of oranges whole for two hours, then shred the peel.

Add 2 kg of sugar, and boil until it reaches 105 degrees. It makes six jars.
"""
REPLIES = {
    "Marzipan": "Marzipan is a fine name for a cat who objects to weather. Does she supervise the cooking, too?",
    "nine jars": (
        "Your recipe makes six jars [1], so scale everything by $\\frac{9}{6} = 1.5$:\n\n"
        "| Ingredient | Six jars | Nine jars |\n|---|--:|--:|\n"
        "| Oranges | 1 kg | **1.5 kg** |\n| Sugar | 2 kg | **3 kg** |\n\n"
        "It still sets at 105 degrees, however large the pan."
    ),
    "lighthouse": "*Corvane lowers his lantern.* Nobody has kept that light for years. So who, pray, lit it?",
    "picnic": "Saturday, then. I shall bring opinions and a blanket.",
}
GROUP_TALK = (
    "Corvane, what is that lighthouse?",
    "Juniper, shall we have a picnic?",
    "Ottoline, a picnic on Saturday?",
)
PAGES = {
    "chat": "/chat",
    "personas": "/personas",
    "editor": "/personas/corvane.yaml",
    "memory": "/memory",
    "search": "/memory/search?q=picnic",
    "library": "/memory/library",
    "index": "/memory/index",
    "usage": "/usage",
    "budgets": "/usage/budgets",
    "access": "/usage/access",
    "status": "/status",
    "setup": "/status/setup",
    "bot": "/status/setup/bot",
    "invite": "/status/setup/invite",
}
IN_THE_MANUAL = [
    ("chat", DESKTOP, "light"),
    ("personas", DESKTOP, "light"),
    ("editor", DESKTOP, "light"),
    ("memory", DESKTOP, "light"),
    ("usage", DESKTOP, "dark"),
    ("status", DESKTOP, "dark"),
    ("setup", PHONE, "light"),
    ("chat", PHONE, "dark"),
]


def scripted(request: Request) -> str:
    return next((reply for cue, reply in reversed(REPLIES.items()) if cue in request.texts[-1][-80:]), "Noted.")


async def seed(rig: Rig, page: Page) -> None:
    group = rig.telegram.group("The Lantern Club")
    rig.telegram.names |= {2001: "Ben", 2002: "Chiara"}
    for user, words in zip(rig.telegram.names, GROUP_TALK, strict=True):
        await rig.telegram.reply(rig.telegram.say(words, user, group), timeout=60)
    await page.goto("/chat")
    await say(page, "Any plans for a picnic?", "blanket")
    await say(page, "/new", "new conv")
    await say(page, "My cat is called Marzipan, and she hates the rain.", "supervise")
    await page.locator("#files").set_input_files({"name": "marmalade.md", "mimeType": "text/plain", "buffer": RECIPE})
    await say(page, "She does. How much do I need for nine jars?", "Sources")
    await page.get_by_role("button", name="Retry").last.click()
    await expect(page.locator(".take")).to_have_text("2/2", timeout=120_000)
    await spread_over_a_month(rig)


async def spread_over_a_month(rig: Rig) -> None:
    async with open_redis(settings := load_settings(rig.env)) as redis:
        today, chance = datetime.now(settings.zone).date(), Random(1)
        spent = await redis.hgetall(SPENT(today))
        for ago in range(DAYS_KEPT):
            times = chance.randint(40, 100) * (2 if (day := today - timedelta(ago)).weekday() > 4 else 1)
            await redis.hset(SPENT(day), mapping={name: int(amount) * times for name, amount in spent.items()})


async def say(page: Page, words: str, shown: str) -> None:
    await page.get_by_label("Message").fill(words)
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("log")).to_contain_text(shown, timeout=120_000)


async def take(page: Page, name: str, size: dict[str, int], scheme: str, folder: Path) -> None:
    await page.set_viewport_size(size)
    await page.emulate_media(color_scheme=scheme)
    await page.mouse.move(0, 0)
    await page.goto(PAGES[name])
    if name == "editor" and size == DESKTOP:
        await page.get_by_placeholder("Say something").fill("I row toward the lighthouse.")
        await page.keyboard.press("Enter")
        await expect(page.get_by_text("who, pray, lit it?")).to_be_visible(timeout=120_000)
    await expect(page.get_by_text("Checking…")).to_have_count(0, timeout=120_000)
    picture = Image.open(BytesIO(await page.screenshot(full_page=folder != PICTURES, animations="disabled"))).convert(
        "RGB"
    )
    path = folder / f"{name}{'-phone' * (size == PHONE)}{'-dark' * (scheme == 'dark')}.png"
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(path, optimize=True)


async def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    wanted = IN_THE_MANUAL if folder == PICTURES else list(product(PAGES, (DESKTOP, PHONE), ("light", "dark")))
    command = [shutil.which("greenroom") or "greenroom", "web", "--port", "0", "--no-open"]
    env = {"GREENROOM_MODEL": "gpt-6-luna", "GREENROOM_CONTACT": "keeper@example.org", "GREENROOM_SPEAKING": "off"}
    async with launch(command, ["telegram"], env, start=False) as rig, async_playwright() as playwright:
        rig.env["GREENROOM_PERSONAS_DIR"] = str(
            shutil.copytree(PICTURES.parents[1] / "personas", rig.root / "personas")
        )
        await rig.start()
        rig.model.reply = scripted
        link = await eventually(lambda: re.search(r"(http://\S+)/enter\S+", rig.log.read_text()))
        browser = await playwright.chromium.launch(executable_path=chromium_program(), args=QUIET)
        page = await browser.new_page(base_url=link[1], viewport=DESKTOP)
        await page.goto(link[0])
        await seed(rig, page)
        for picture in wanted:
            await take(page, *picture, folder)
        await browser.close()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]) if sys.argv[1:] else PICTURES))
