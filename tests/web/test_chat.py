"""The Chat page over plain HTTP."""

import re
from dataclasses import replace
from time import time

import pytest

from greenroom.adapters.web.lines import Line, Snapshot
from greenroom.adapters.web.sharing import take_missed
from greenroom.bot.features.console.board import CHAT, WITH_TURNS, Posted
from greenroom.bot.memory.turns import Conversation, Turn
from tests import scan
from tests.features.voice.test_pictures import picture
from tests.web.support import answered, submitted

HOSTILE = '<img src=x onerror="alert(1)">'


def lines(page):
    return [line.select_one(".written, .prose").text.strip() for line in page.html.select(".line")]


async def press(visitor, page, label):
    return await submitted(visitor, command=command_of(page, label))


def command_of(page, label, place=-1):
    buttons = page.html.select("#lines button")
    return [one for one in buttons if one.get("aria-label", one.text) == label][place]["data-command"]


@pytest.mark.settings(model="gpt-4o", models="other-model")
async def test_talk_commands_and_the_panel(greenroom, visitor):
    greenroom.model.will_say(f"**Hello** {HOSTILE}")
    page = await submitted(visitor, f"Hi {HOSTILE}", id="ab" * 8)
    assert lines(page) == [f"Hi {HOSTILE}", f"Hello {HOSTILE}"] and not page.html.select("#lines img[onerror]")
    assert re.search(r"\d tokens · \$0\.\d{4}", page.text)
    assert lines(await submitted(visitor, f"Hi {HOSTILE}", id="ab" * 8)) == lines(page)
    assert "came from gpt-4o" in (await visitor.get(page.html.find("button", string="Why")["hx-get"])).text

    page = await submitted(visitor, "/math 6*7")
    assert "/math 6*7" in lines(page) and "42" in page.text
    await submitted(visitor, "other-model", command="/model")
    await submitted(visitor, "window", command="/memory")
    await submitted(visitor, command="/persona corvane")
    await submitted(visitor, command="/ci", **{"field:instructions": "Speak in rhyme."})
    page = await submitted(visitor, "And now?")
    assert greenroom.model.chats[-1].body["model"] == "other-model" and "Speak in rhyme." in greenroom.model.last_prompt
    assert [option.text for option in page.html.select("option[selected]")][:2] == ["other-model", "window"]
    assert page.html.h1.text == "Corvane" and "/persona corvane" not in lines(page)

    page = await submitted(visitor, command="/new")
    assert "And now?" not in lines(page) and len(lines(page)) == 1
    page = await submitted(visitor, command=page.html.select_one("#part-conversations .choices button")["data-command"])
    assert "And now?" in lines(page) and "This is a new conversation" not in page.text

    assert (await visitor.get("/chat/complete", text="/pers")).body.startswith(b'[["/persona ", "/persona [name]"')
    assert b"/persona Corvane" in (await visitor.get("/chat/complete", text="/persona cor")).body
    assert (await visitor.post("/chat/send", text=" ")).status == 400
    assert "as a file" in (await visitor.post("/chat/send", text="a" * 200_001)).text


async def test_an_earlier_reply_changes_where_it_stands(greenroom, visitor):
    greenroom.model.will_say("First.", "Second.", "Another.", "And more.")
    await submitted(visitor, "One?")
    page = await submitted(visitor, "Two?")
    page = await submitted(visitor, command=command_of(page, "Retry", 0))
    assert lines(page) == ["One?", "Another.", "Two?", "Second."] and page.html.select_one(".take").text == "2/2"
    page = await press(visitor, page, "Previous take")
    assert lines(page)[1] == "First." and page.html.select_one(".take").text == "1/2"
    page = await submitted(visitor, command=command_of(page, "Continue", 0))
    assert lines(page)[1].split() == ["First.", "And", "more."]

    dialog = (await visitor.post("/chat/send", command=(edit := command_of(page, "Edit", 0)))).html
    assert "And more." in dialog.textarea.text
    page = await submitted(visitor, command=edit, **{dialog.textarea["name"]: "Mine."})
    assert lines(page) == ["One?", "Mine.", "Two?", "Second."]
    page = await submitted(visitor, command=edit, **{dialog.textarea["name"]: (too_long := "a" * 30_000)})
    assert lines(page)[1] == "Mine." and too_long in lines(page)[-2]


def test_a_notice_stays_in_its_place_after_a_changed_reply():
    turns = [Line("changed", "persona", 50), Line("asked", "own", 20), Line("answered", "persona", 21)]
    shown = Snapshot(turns, [Posted("notice", "command", 30, text="Done.")]).lines({})
    assert [line.id for line in shown] == ["changed", "asked", "answered", "notice"]


async def test_a_reply_in_the_terminal_has_its_sources_on_the_page(greenroom, visitor):
    greenroom.model.reply = lambda _: "It is in the jar [1]."
    await submitted(visitor, files=("jar.txt", b"The marmalade is in the jar."))
    await greenroom.finish_jobs()
    await submitted(visitor, "/qa where is the marmalade?")
    await greenroom.services.redis.delete(WITH_TURNS)  # a terminal keeps nothing there
    assert "jar.txt" in (await visitor.get("/chat")).html.select(".persona")[-1].select_one(".extras").text


async def test_files_in_and_out_and_forgetting(greenroom, visitor):
    redis = greenroom.services.redis
    greenroom.model.reply = lambda _: "The marmalade is in the jar [1]."
    await submitted(visitor, "/qa where is it?", files=("../jar.txt", b"The marmalade is in the jar."))
    await greenroom.finish_jobs()
    page = await answered(visitor)
    assert "jar.txt" in page.html.select(".persona .extras")[-1].text
    page = await submitted(visitor, "Is this marmalade?", files=("jar.jpg", picture()))
    assert (await visitor.get(page.html.select_one(".own img")["src"])).headers["Content-Type"] == "image/jpeg"
    page = await submitted(visitor, "And this?", files=("%22odd%22.bin", bytes(range(256))))
    assert page.html.select(".own")[-1].text.split() == ["You:", "And", "this?", '"odd".bin']
    assert not list((greenroom.settings.data_dir / "uploads").iterdir())

    address = (await submitted(visitor, "/export")).html.select("a.chip")[-1]["href"]
    assert (await visitor.get(address)).headers["Content-Disposition"].startswith("attachment")
    await scan.check_declared(redis, "marmalade")

    page = await press(visitor, await submitted(visitor, "/forget marmalade"), "Confirm")
    assert "Forgotten" in page.text and not re.search("(this|forget) marmalade", page.text)
    assert (await visitor.get(address)).status == 400
    await submitted(visitor, "/math marmalade")
    await press(visitor, await submitted(visitor, "/forget me"), "Confirm")
    await greenroom.finish_jobs()
    assert not await scan.holding(redis, "marmalade")


async def test_history_is_paged_and_notices_come_in_the_browsers_language(greenroom, visitor):
    services, tx = greenroom.services, greenroom.services.redis.pipeline()
    number = await services.transcript.begin(tx, Conversation(0, CHAT.id, time()))
    said = Turn(0, CHAT.id, True, CHAT.space, "Guest", "", time() - 60, ("juniper",))
    ids = await services.transcript.reserve(number, 130)
    services.transcript.put(tx, [replace(said, id=id, text=f"line {n}") for n, id in enumerate(ids)])
    services.chats.change(tx, CHAT.id, conversation=number)
    await tx.execute()

    seen, page = [], await visitor.get("/chat")
    while earlier := page.html.find("a", string="Earlier messages"):
        seen, page = lines(page) + seen, await visitor.get(earlier["href"])
    assert lines(page) + seen == [f"line {n}" for n in range(130)]

    received, send = [], visitor.console.chat.send
    visitor.console.chat.send = lambda message: received.append(message) or send(message)
    await visitor.request("POST", "/chat/send", data={"text": "/stop"}, headers={"Accept-Language": "es-MX,es;q=0.9"})
    assert received[0].locale == "es-MX"


async def test_what_comes_for_a_closed_terminal_is_kept_for_it(greenroom, visitor):
    greenroom.model.will_say("Time for tea.")
    from_terminal = replace(visitor.console.chat.message("Tea?"), route={})
    await visitor.console.chat.send(from_terminal)
    await submitted(visitor, "/math 1+1")
    assert [(who.name, words) async for who, words, _ in take_missed(greenroom.services)] == [
        ("Juniper", "Time for tea.")
    ]
    assert not [post async for post in take_missed(greenroom.services)]
