import pytest
from playwright.async_api import expect

from tests.features.voice.sounds import sound
from tests.web.support import PHONE, accessible

REPLY = "**Half** is $\\frac{1}{2}$, " + "and so on " * 400


async def say(page, words):
    await page.get_by_label("Message").fill(words)
    await page.keyboard.press("Enter")


async def test_talking_by_keyboard_with_a_reload_in_mid_reply(greenroom, page):
    greenroom.model.will_say(REPLY)
    greenroom.model.rate = 10
    await page.goto("/")
    await say(page, "What is half?")
    await expect(page.locator("[data-draft] mfrac")).to_be_visible()
    await page.keyboard.type("not sent yet")
    await page.reload()
    await expect(page.locator("[data-draft] strong")).to_have_text("Half")
    await expect(page.locator(".own")).to_contain_text("What is half?")
    await expect(page.get_by_label("Message")).to_have_value("not sent yet")
    await page.get_by_role("button", name="Stop").click()
    await expect(page.locator(".persona")).to_contain_text("stopped before its end")
    await page.get_by_role("button", name="Why").click()
    await expect(page.locator("#why")).to_contain_text("came from rig-model")

    await page.get_by_label("Message").fill("/crea")
    await expect(page.get_by_role("listbox")).to_contain_text("/create")
    await accessible(page)
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    dialog = page.get_by_role("dialog")
    await dialog.locator("input:visible").first.fill("Mirelle")
    await dialog.locator("textarea").first.fill("You keep a lighthouse.")
    await dialog.get_by_role("button", name="Save").click()
    await expect(page.locator("#part-personas")).to_contain_text("Mirelle")

    await say(page, "/forget half")
    await page.get_by_role("log").get_by_role("button", name="Confirm").press("Enter")
    await expect(page.get_by_role("log")).to_contain_text("Forgotten")
    await expect(page.get_by_role("log")).not_to_contain_text("What is half?")
    await expect(page.locator("#why")).to_be_empty()


@pytest.mark.settings(elevenlabs_api_key="rig-vendor-key")
async def test_a_voice_note_a_file_and_the_panel_on_a_phone(greenroom, page):
    greenroom.vendors.transcript, greenroom.vendors.audio = "Can you hear me?", sound()
    await page.set_viewport_size(PHONE)
    await page.emulate_media(color_scheme="dark")
    await page.goto("/chat")
    await (record := page.get_by_label("Record a voice note")).click()
    await expect(record).to_have_attribute("aria-pressed", "true")
    await page.wait_for_timeout(1500)  # the length of the recording; the stand-in microphone beeps twice a second
    await record.click()
    await expect(page.locator(".own")).to_contain_text("Can you hear me?")
    await expect(page.locator(".persona audio")).to_have_count(1)
    speech = await page.request.get(await page.locator("audio").get_attribute("src"))
    assert (await speech.body()).startswith(b"OggS") and speech.headers["content-type"] == "audio/ogg"

    await page.locator("#files").set_input_files({"name": "jar.txt", "mimeType": "text/plain", "buffer": b"Jam."})
    await page.route("**/chat/send", lambda route: route.abort(), times=1)
    await say(page, "What is in it?")
    await expect(page.locator("#toasts")).to_contain_text("does not answer")
    await expect(page.get_by_label("Message")).to_have_value("What is in it?")
    await page.keyboard.press("Enter")
    await expect(page.locator(".persona")).to_have_count(2)
    assert "Jam." in greenroom.model.last_prompt
    await accessible(page)

    await page.get_by_role("button", name="Chat settings").click()
    await page.get_by_role("button", name="Corvane").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("Corvane")
