"""Take the manual's pictures of the console: python -m docs.screenshots [FOLDER]

The real process runs against the stand-ins, so the personas' replies are the script below. With a folder, every page
goes there at both widths, in light and dark, and the manual's pictures stay as they are.
"""

import asyncio
import re
import shutil
import sys
from io import BytesIO
from itertools import product
from pathlib import Path

from PIL import Image
from playwright.async_api import Page, async_playwright, expect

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
        "| | Six jars | Nine jars |\n|---|--:|--:|\n| Oranges | 1 kg | **1.5 kg** |\n| Sugar | 2 kg | **3 kg** |\n\n"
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
    "editor": "/personas/new",
    "memory": "/memory",
    "usage": "/usage",
    "status": "/status",
    "setup": "/status/setup",
    "bot": "/status/setup/bot",
    "invite": "/status/setup/invite",
}
IN_THE_MANUAL = [
    ("chat", DESKTOP, "light"),
    ("personas", DESKTOP, "light"),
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
    for words, shown in (("My cat is called Marzipan, and she hates the rain.", "supervise"), ("/new", "new conv")):
        await say(page, words, shown)
    await page.locator("#files").set_input_files({"name": "marmalade.md", "mimeType": "text/plain", "buffer": RECIPE})
    await say(page, "How much do I need for nine jars?", "tokens")


async def say(page: Page, words: str, shown: str) -> None:
    await page.get_by_label("Message").fill(words)
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("log")).to_contain_text(shown, timeout=120_000)


async def take(page: Page, name: str, size: dict[str, int], scheme: str, folder: Path) -> None:
    await page.set_viewport_size(size)
    await page.emulate_media(color_scheme=scheme)
    await page.goto(PAGES[name])
    await expect(page.get_by_text("Checking…")).to_have_count(0, timeout=120_000)
    picture = Image.open(BytesIO(await page.screenshot(full_page=folder != PICTURES))).convert("RGB")
    path = folder / f"{name}{'-phone' * (size == PHONE)}{'-dark' * (scheme == 'dark')}.png"
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(path, optimize=True)


async def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    wanted = IN_THE_MANUAL if folder == PICTURES else list(product(PAGES, (DESKTOP, PHONE), ("light", "dark")))
    command = [shutil.which("greenroom") or "greenroom", "web", "--port", "0", "--no-open"]
    env = {"GREENROOM_MODEL": "gpt-6-luna", "GREENROOM_CONTACT": "keeper@example.org", "GREENROOM_SPEAKING": "off"}
    async with launch(command, ["telegram"], env) as rig, async_playwright() as playwright:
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
