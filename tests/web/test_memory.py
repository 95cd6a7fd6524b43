import asyncio
import json
import re

from playwright.async_api import expect

from greenroom.bot.chats.access import OPERATOR
from greenroom.bot.features.documents import library
from greenroom.bot.index.state import read_state
from greenroom.bot.memory.audiences import LINKS
from tests.scan import holding
from tests.web.forms import crawl, put
from tests.web.support import PHONE, accessible

SECRETS = ("zqwords", "zqreply", "zqnote", "zqfile", "zqtext", "zqpersona", "zqtitle", "zqimported", "zqadmin")


async def test_other_peoples_private_chats_are_counted_and_erased_but_never_read(greenroom, visitor):
    ana, admin, redis = greenroom.person("Ana"), greenroom.person("Root", admin=True), greenroom.services.redis
    greenroom.model.will_say("A plum zqreply.")
    await ana.says("My plum is zqwords")
    await ana.says("/remember plum zqnote")
    await ana.says("", files=[("plum-zqfile.txt", b"The plum zqtext is ripe.")], jobs=True)
    await ana.says("/create Zqpersona: You love a plum.")
    await ana.says("Hello")
    await admin.says("A plum zqadmin")
    await ana.says("Juniper, my plum is openword", "Orchard")
    await ana.says("Juniper, read this", "Orchard", files=[("openfile.txt", b"A plum for everyone.")], jobs=True)
    await put(greenroom, "telegram:5", True, ["plum zqimported"], "plum zqtitle")
    await greenroom.finish_jobs()

    # Besides what is linked, the addresses that someone could work out from the ids.
    chats = [f"/memory/chats/{chat}" for chat in (ana.id, admin.id, "telegram:5")]
    talks = [f"/memory/conversations/{one.number}" for one in await greenroom.services.transcript.all_conversations()]
    guessed = [place + end for place in chats + talks for end in ("", "/export", "/export?format=md", "/erase")]
    guessed += [f"/memory/files/{one.id}/erase" for one in await library.older_than(redis, float("inf"))]
    guessed += [f"/memory/search?q=plum&chat={ana.id}", "/memory/search?q=fruit", "/usage?by=persona", "/personas"]
    pages = await crawl(visitor, ["/memory", *guessed])
    assert {seen.status for seen in pages.values()} == {200, 404}
    for address, seen in pages.items():
        assert not re.search(rb"zq[a-z]{4}", seen.body.lower() if "format=png" not in address else b""), address
    for address in ("/memory/search?q=plum", "/memory/export?format=json"):
        assert b"openword" in pages[address].body
    assert "openfile.txt" in pages["/memory/search?q=plum"].text
    assert re.search(rf"Ana {ana.id} · \d+ turns in 2 conversations · 1 file", pages["/memory"].text)
    hit, miss = [(await visitor.get("/memory/search", q=word)).body.replace(word.encode(), b"") for word in SECRETS[:2]]
    assert b"With these words" not in hit + miss
    assert all([await holding(redis, secret) for secret in SECRETS])  # and looking at the previews erased nothing

    await redis.hset(LINKS, mapping={OPERATOR: admin.id, admin.id: OPERATOR})
    assert "zqadmin" in (await visitor.get(chats[1])).text

    assert "1 note and 1 file" in pages[f"{chats[0]}/erase"].text
    for chat in chats[1:]:
        assert "Erased 1 message" in (await visitor.post(f"{chat}/erase")).text
    assert "zq" not in (await visitor.post(f"{chats[0]}/erase-person")).text.lower()
    await greenroom.finish_jobs()
    assert not any([await holding(redis, word) for word in (*SECRETS, "openword")])
    assert await ana.says("Hello again") == "Noted."


async def test_a_long_conversation_is_paged_searched_exported_and_erased(greenroom, visitor):
    texts = [f"Line {number} <b>{'kumquat' * (number % 3 == 0)}</b>" for number in range(140)]
    address = f"/memory/conversations/{await put(greenroom, 'telegram:-5', False, texts)}"
    await put(greenroom, "telegram:-5", False, ["Another talk"])
    seen = await visitor.get(address, page=3)
    assert "101–140 of 140" in seen.text and "Line 139 <b></b>" in seen.text and "Line 99 " not in seen.text

    found, following = [], "/memory/search?q=Kumquat"
    while following:
        seen = await visitor.request("GET", following)
        found += seen.html.select("[aria-labelledby=exact] li")
        following = (link := seen.html.find("a", string="Next")) and link["href"]
    assert [int(hit.p.text.split()[1]) for hit in found] == list(range(138, -1, -3))
    opened = await visitor.request("GET", found[20].a["href"])
    assert "Line 78 " in opened.html.select_one(".marked").text and "51–100 of 140" in opened.text

    [saved] = json.loads((await visitor.get(f"{address}/export")).body)["conversations"]
    assert [turn["text"] for turn in saved["turns"]] == texts
    assert b"Another talk" in (await visitor.get("/memory/chats/telegram:-5/export", format="markdown")).body
    assert "This would erase 140 messages" in (await visitor.get(f"{address}/erase")).text
    left = await visitor.post(f"{address}/erase")
    assert "Erased 140 messages" in left.text and "Another talk" in left.text
    assert not await holding(greenroom.services.redis, "kumquat") and (await visitor.get(address)).status == 404


async def test_the_library_takes_files_and_gives_them_up_and_the_index_is_rebuilt(greenroom, visitor):
    ana, redis = greenroom.person("Ana"), greenroom.services.redis
    rules = ("rules.txt", b"The boathouse closes at nine.")
    await visitor.post(
        "/memory/library", files=[rules, ("film.mp4", b"\0\0\0\x18ftypmp42" + bytes(99)), ("0.txt", b"")]
    )
    await greenroom.finish_jobs()
    seen = await visitor.get("/memory/library")
    assert "Read rules.txt" in seen.text and "film.mp4 was not stored" in seen.text and "It is empty" in seen.text
    assert not seen.html.select("[hx-trigger]")
    assert "rules.txt is unchanged" in (await visitor.post("/memory/library", files=rules)).text
    greenroom.model.will_say("It closes at nine [1].")
    await ana.says("/qa when does the boathouse close?", jobs=True)
    assert "closes at nine" in greenroom.model.last_prompt

    before = (await read_state(redis)).generation
    await visitor.post("/memory/index")
    await greenroom.finish_jobs()
    assert (await read_state(redis)).generation != before
    assert "2 indexed, of 2 stored" in (await visitor.get("/memory/index")).text

    remove = seen.html.select_one("a[href^='/memory/files']")["href"]
    assert "This would erase 1 reply and 1 file" in (await visitor.get(remove)).text
    assert "rules.txt" not in (await visitor.post(remove)).text
    assert not await holding(redis, "closes at nine")


async def test_in_a_browser_an_upload_shows_its_progress_and_a_conversation_is_found_and_erased(
    greenroom, page, monkeypatch
):
    monkeypatch.setattr("greenroom.bot.features.documents.ingest.PROGRESS_SECONDS", 0)
    index, go_on = greenroom.services.index, asyncio.Event()
    store = index.store_chunks

    async def slowly(*arguments):
        await arguments[-1](1)
        await go_on.wait()
        await store(*arguments)

    monkeypatch.setattr(index, "store_chunks", slowly)
    await page.goto("/memory/library")
    await page.locator("[type=file]").set_input_files({"name": "a.txt", "mimeType": "", "buffer": b"Tides turn."})
    await expect(page.get_by_role("progressbar", name="Reading a.txt")).to_have_attribute("value", "100")
    await accessible(page)
    go_on.set()
    await expect(page.get_by_text("Read a.txt")).to_be_visible()

    await greenroom.person("Ana").says("Juniper, the heron is back", "Orchard")
    await page.set_viewport_size(PHONE)
    await page.goto("/memory")
    await accessible(page)
    await page.get_by_role("searchbox").fill("heron")
    await page.keyboard.press("Enter")
    await page.get_by_role("link", name="Ana in").press("Enter")
    await expect(page.locator(".marked")).to_contain_text("the heron is back")
    await accessible(page)
    await page.get_by_role("link", name="Erase this conversation").press("Enter")
    await page.get_by_role("button", name="Erase for good").press("Enter")
    await expect(page.get_by_text("Erased 1 message and 1 reply.")).to_be_visible()
