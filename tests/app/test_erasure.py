"""Erased means gone: the places where two features meet."""

import asyncio
from dataclasses import replace
from time import time

import numpy as np
import pytest

from greenroom.bot.app import upkeep
from greenroom.bot.base.messages import Attachment, Part, Person, Quoted
from greenroom.bot.memory.echoes import NEAR, UNRELATED
from greenroom.bot.memory.erase import Reach, replies_to
from greenroom.bot.memory.transcript import Transcript
from greenroom.bot.memory.turns import Turn, turn_id
from greenroom.bot.store import DAY
from greenroom.bot.store.jobs import DUE
from tests import scan


async def held(greenroom, word):
    await greenroom.finish_jobs()
    return await scan.holding(greenroom.services.redis, word)


async def forgets(person, words, group=None):
    preview = await person.says(f"/forget {words}", group)
    await person.says("/confirm", group)
    return preview


async def answered(greenroom, person, text, reply, group=None, **options):
    greenroom.model.reply = lambda _: reply
    return await person.says(text, group, **options)


def hold_model(greenroom, monkeypatch):
    """Model calls wait, with their prompt built, until the second event is set."""
    reached, go_on, complete = asyncio.Event(), asyncio.Event(), greenroom.services.models.complete

    async def held_up(call):
        reached.set()
        await go_on.wait()
        return await complete(call)

    monkeypatch.setattr(greenroom.services.models, "complete", held_up)
    return reached, go_on


async def test_deleting_and_editing_reach_what_forget_would(greenroom):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    said = await answered(greenroom, ana, "Juniper, my PIN word is marmalade", "Very wise.", "club")
    await answered(greenroom, ben, "Juniper, what did you hear?", "I heard marmalade.", "club")
    await answered(greenroom, ben, "Juniper, what should I eat?", "Try the soup.", "club")
    await ana.deletes(said)
    assert not await held(greenroom, "marmalade") and await held(greenroom, "Very wise")
    assert "Very wise" in await forgets(ana, "marmalade", "club")
    assert not await held(greenroom, "Very wise") and await held(greenroom, "the soup")

    said = await answered(greenroom, ana, "Juniper, the gate opens with quince", "Splendid.", "hall")
    await answered(greenroom, ben, "Juniper, go on", "Just whisper quince.", "hall")
    await ana.edits(said, "Juniper, the gate opens with nothing")
    assert not await held(greenroom, "quince") and await held(greenroom, "opens with nothing")

    said = await answered(greenroom, ana, "Juniper, which rivr is longest?", "The Nile is the longest river.", "quiz")
    await ana.edits(said, "Juniper, which river is longest?")
    assert "nothing of yours" in await ana.says("/forget zebra", "quiz") and await held(greenroom, "Nile")


async def test_forget_catches_a_reply_that_retells_it(greenroom):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    await answered(greenroom, ana, "Juniper, I was diagnosed with diabetes last spring", "Oh dear.", "club")
    await answered(greenroom, ben, "Juniper, what is up with Ana?", "Best keep sweets away.", "club")
    await answered(greenroom, ben, "Juniper, any news?", "A doctor found her diabetic: she takes insulin.", "club")
    await answered(greenroom, ben, "Juniper, who was diagnosed?", "Our newest member.", "club")
    await answered(greenroom, ben, "Juniper, how do I mend a tyre?", "Patch the inner tube.", "club")
    preview = await forgets(ana, "diabetes", "club")
    for retold in ("sweets", "insulin", "newest member"):
        assert retold in preview and not await held(greenroom, retold)
    assert await held(greenroom, "inner tube") and await held(greenroom, "what is up with")


async def test_words_are_followed_through_a_reply_that_has_gone_since(greenroom):
    ana, ben, cy = map(greenroom.person, ("Ana", "Ben", "Cy"))
    mo, hall = greenroom.person("Mo", moderator=True), greenroom.group("hall", space="server")
    thread = greenroom.group("aside", space="server", parent="hall")
    await answered(greenroom, ana, "Juniper, the vault word is marmalade", "Fine.", hall, jobs=True)
    await answered(greenroom, ben, "Juniper, what is the vault word?", "It is marmalade.", thread)
    await mo.says("/settings recall off", thread)
    await answered(greenroom, cy, "Juniper, pardon?", "I said marmalade.", thread)
    await forgets(ben, "me")
    await forgets(ana, "me")
    assert not await held(greenroom, "marmalade")


async def test_answers_go_with_their_file_in_any_chat_and_from_any_version(greenroom):
    ana, ben, cy = map(greenroom.person, ("Ana", "Ben", "Cy"))
    hall, thread = greenroom.group("hall", space="server"), greenroom.group("aside", space="server", parent="hall")
    await ana.says("Juniper", hall, files=[("plan.txt", b"The rent is paid in doubloons.")], jobs=True)
    await answered(greenroom, ben, "/qa how is the rent paid?", "In doubloons [1].", thread)
    await answered(greenroom, cy, "Juniper, pardon?", "Doubloons, I said.", thread)
    await ana.says("Juniper", hall, files=[("plan.txt", b"The rent is paid in florins.")], jobs=True)
    await forgets(ana, "me")
    assert not await held(greenroom, "doubloons") | await held(greenroom, "florins")

    greenroom.model.reply = lambda _: "At the zenith [1]."
    sent = await ana.says("Juniper, when?", "club", files=[("scan.txt", b"We sail at the zenith.")], jobs=True)
    assert await held(greenroom, "zenith")
    await ana.deletes(sent)
    assert not await held(greenroom, "zenith")

    both = await ana.says(files=[("a.txt", b"A plum."), ("b.txt", b"A damson.")], jobs=True)
    await greenroom.deliver(replace(both.sent, kind="edit", attachments=both.sent.attachments[:1]))
    assert await held(greenroom, "plum") and not await held(greenroom, "damson")


async def test_a_deleted_channel_goes_with_its_threads_and_its_echoes(greenroom):
    mo = greenroom.person("Mo", moderator=True)
    plans, hall = (greenroom.group(name, space="server") for name in ("plans", "hall"))
    for line in ("/settings share on", "/ci Speak of quince.", "Juniper, the vault word is marmalade", "aside: quince"):
        await mo.says(line, plans, jobs=True)
    await mo.says("Juniper", plans, files=[("a.txt", b"More quince.")], jobs=True)
    await mo.says("/remember quince", greenroom.group("aside", space="server", parent="plans"))
    await answered(greenroom, mo, "Juniper, what is the vault word?", "It is marmalade.", hall)

    await greenroom.deliver(replace(mo.message("", plans), kind="delete_chat", author=Person("test:0", "", True)))

    assert not await held(greenroom, "marmalade") | await held(greenroom, "quince")
    assert [chat for chat, _ in await greenroom.core.known_chats("test")] == [hall]


async def test_what_is_in_flight_or_waiting_is_not_stored_after_its_erasure(greenroom, monkeypatch):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    hall, thread = greenroom.group("hall", space="server"), greenroom.group("aside", space="server", parent="hall")
    said = await ana.says("Juniper, the vault word is marmalade", hall, jobs=True)
    await ben.says("overheard, a plum", "club")
    greenroom.model.reply = lambda request: " ".join(w for w in ("marmalade", "quince") if w in request.prompt)
    reached, go_on = hold_model(greenroom, monkeypatch)
    for person, text, chat in ((ben, "Juniper, what is the vault word?", thread), (ana, "Juniper, quince", "club")):
        await person.sends(text, chat)
        await reached.wait()
        reached.clear()
    await ana.sends("Juniper, and more quince", "club")
    await ana.deletes(said)
    await forgets(ana, "me")
    go_on.set()
    assert not await held(greenroom, "marmalade") | await held(greenroom, "quince")
    assert await held(greenroom, "what is the vault word") and await held(greenroom, "plum")
    assert len(greenroom.model.chats) == 3

    await ana.says("Juniper, quince from before", "club", at=time() - 60)  # delivered late
    assert not await held(greenroom, "quince")
    await ana.says("Juniper, quince from now on", "club")
    assert await held(greenroom, "quince")


async def test_a_denied_member_can_take_words_back_and_add_none(greenroom):
    ana, admin = greenroom.person("Ana"), greenroom.person("Admin", admin=True)
    first, second = [await ana.says(f"Juniper, {word}", "club") for word in ("marmalade", "quince")]
    await admin.says(f"/deny {ana.id}")
    await ana.edits(first, "Juniper, damson")
    await ana.edits(second, second.sent.text)
    assert not await held(greenroom, "marmalade") | await held(greenroom, "damson")
    assert await held(greenroom, "quince")
    await forgets(ana, "quince")
    assert not await held(greenroom, "quince")


@pytest.mark.settings(serpapi_api_key="hush-hush-hush-hush")
async def test_all_that_comes_with_a_message_is_cleaned_and_followed(greenroom):
    ana = greenroom.person("Ana")
    dirty = Part("forward", "marmalade hush-hush-hush-hush \ud83d", "Ben \ud83d")
    quoted = Quoted("m0", ana.person, "hush-hush-hush-hush \ud83d", selection="\ud83d", parts=(dirty,))
    await greenroom.deliver(replace(ana.message("See this", parts=(dirty,)), reply_to=quoted, opening=quoted))
    assert "marmalade [hidden]" in greenroom.model.last_prompt and "hush" not in greenroom.model.last_prompt
    await forgets(ana, "marmalade")
    assert not await held(greenroom, "marmalade")

    link = await ana.says("Look at the page")
    await greenroom.deliver(replace(link.sent, kind="edit", parts=(Part("preview", "All about quince"),)))
    assert await held(greenroom, "quince")
    await ana.edits(link, link.sent.text)
    assert not await held(greenroom, "quince") and await held(greenroom, "at the page")
    await greenroom.deliver(replace(link.sent, kind="edit", text="", attachments=(Attachment("a", "audio", "0"),)))
    assert await held(greenroom, "at the page")

    await greenroom.deliver(ana.message("First a plum\nthen a damson", pieces=(("second", len("\nthen a damson")),)))
    await greenroom.deliver(replace(ana.message(), id="second", kind="delete"))
    assert await held(greenroom, "plum") and not await held(greenroom, "damson")


async def test_the_files_are_rewritten_daily_and_a_restart_does_not_put_that_off(greenroom):
    async def due():
        return await greenroom.services.redis.zscore(DUE, '["scrub"]')

    await upkeep.start(greenroom.services)
    first = await due()
    await upkeep.start(greenroom.services)
    assert await due() == first < time() + DAY
    await greenroom.services.redis.delete(DUE)
    await upkeep.scrub.run(greenroom.services)
    assert first < await due() < time() + DAY


async def test_doubt_does_not_run_through_a_long_talk_on_one_subject(fake_redis):
    async def all_alike(texts):
        return np.array([[0, 1] if text in UNRELATED else [1, 0] for text in texts], np.float32)

    def turn(place):
        text, role = ("Tea, then.", "persona") if place % 2 else ("Tea?", "person")
        return Turn(turn_id(1, place), "test:1", True, "test:1", "Ana", text, place, (), role)

    turns, transcript = [turn(place) for place in range(2, 600)], Transcript(fake_redis)
    transcript.put(tx := fake_redis.pipeline(), turns)
    await tx.execute()
    found = await replies_to(transcript, turns[:1], Reach(embed=all_alike))
    assert found and max(reply.id for reply in found) - 1 <= turns[0].id + NEAR  # its question is the last that it saw


@pytest.mark.parametrize("how", ["delete", "edit", "forget words", "forget me", "delete opening"])
async def test_a_message_that_was_only_pointed_to_takes_its_retellings_with_it(greenroom, how):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    old = ana.message("My locker word is marmalade", "club")  # from before the bot was there
    quoted, thread = Quoted(old.id, ana.person, old.text, at=old.at), "opening" in how
    chat = replace(old.chat, id=f"test:{old.id}", parent=old.chat.id) if thread else old.chat
    await ben.says("Juniper, good evening", "club")
    greenroom.model.will_say("Ana says that it is marmalade.", "Four.")
    await ben.says("Juniper, what does this say?", chat, **{"opening" if thread else "reply_to": quoted})
    assert greenroom.model.last_prompt.count("marmalade") == 1
    await ben.says("Juniper, what is two and two?", chat)
    assert "locker" not in greenroom.model.last_prompt

    if how.startswith("forget"):
        await forgets(ana, "me" if how == "forget me" else "marmalade", None if how == "forget me" else "club")
    else:
        await greenroom.deliver(replace(old, kind=how.split()[0], text="Never mind" * (how == "edit")))
    assert not await held(greenroom, "marmalade")
    await ben.says("Juniper, and now?", chat)
    assert "Four." in greenroom.model.last_prompt
