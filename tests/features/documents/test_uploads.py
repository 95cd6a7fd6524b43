"""Zips, files that share a name, quotas, and the rest of a message that brings a file."""

from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile

import pytest
from PIL import Image

from greenroom.bot.base.messages import Part, Quoted
from greenroom.bot.features.documents import ingest, library
from tests.features.documents.test_chat import BEES, FERRY, TRIP, held, sources, stored  # noqa: F401

PROGRAM = b"MZ\x90\x00" + bytes(range(256)) * 4
DENTIST, RECIPE = b"The dentist is on Monday at nine, in Mill Lane.", b"Whisk two eggs with flour, and fry in butter."


def zipped(*members):
    with ZipFile(data := BytesIO(), "w") as archive:
        for name, content in members:
            archive.writestr(name, content)
    return "course.zip", data.getvalue()


async def sends(person, file, text="", group=None, **changes):
    message = person.message(text, group, [file], mentioned=bool(group))
    changed = replace(message, attachments=(replace(message.attachments[0], **changes),))
    return await person.stage.deliver(changed, jobs=True)


async def test_a_zips_files_are_stored_under_one_receipt_and_its_caption_is_answered(greenroom):
    ana = greenroom.person("Ana")
    await ana.says(files=[BEES], jobs=True)
    cut = ("cut.pdf", TRIP[1][:400])
    archive = zipped(("week 1/trip.pdf", TRIP[1]), BEES, ("setup.exe", PROGRAM), cut, ("__MACOSX/._trip.pdf", b"x"))
    answer = await ana.says("what is in here?", files=[archive], jobs=True)
    (receipt,) = [post.text for post in answer.posts if not post.speaker]
    assert receipt.startswith("Read 2 files of course.zip:\n• I already have bees.txt.\n• Read week 1/trip.pdf: PDF")
    assert "Left out: setup.exe." in receipt and "Left out: cut.pdf. It is damaged" in receipt and "MAC" not in receipt
    assert FERRY in sources(greenroom) and "Marta Quill" in sources(greenroom)
    assert (await ana.says("/docs")).startswith("2 files:")
    assert "I can read nothing in it" in await ana.says(files=[zipped(("setup.exe", PROGRAM))], jobs=True)


async def test_a_zip_that_is_deleted_while_it_is_read_leaves_nothing_waiting(greenroom, held, monkeypatch):  # noqa: F811
    ana, begun, index = greenroom.person("Ana"), [], ingest._index
    monkeypatch.setattr(ingest, "_index", lambda *arguments: begun.append(1) or index(*arguments))
    await ana.says(files=[zipped(BEES, TRIP)])
    await greenroom.until(lambda: begun)
    await ana.presses(await ana.says("/docs delete all"), "Confirm")
    held.set()
    await greenroom.finish_jobs()
    assert not [key for key in await stored(greenroom) if not key.endswith(":members")]


async def test_only_mostly_the_same_text_makes_a_new_version(greenroom):
    ana, redis = greenroom.person("Ana"), greenroom.services.redis
    await sends(ana, ("notes.txt", DENTIST))
    (first,) = await library.in_chats(redis, [ana.id])
    assert f"both are kept. To delete that one: /docs delete {first.id}" in await sends(ana, ("notes.txt", RECIPE))
    assert await sends(ana, ("notes.txt", DENTIST)) == "I already have notes.txt."
    for day in (b"Friday", b"Sunday"):
        assert (await sends(ana, ("notes.txt", DENTIST.replace(b"Monday", day)))).endswith("the earlier version.")
    recipe, dentist = await library.in_chats(redis, [ana.id])
    assert not recipe.replaces and dentist.replaces[0] == first.id and len(dentist.replaces) == 2
    # An old message that is replied to does not bring its version back in place of the new one.
    assert "replaces" not in await sends(ana, ("notes.txt", DENTIST), origin="Ana")
    await ana.says("/qa notes.txt: what is there to do?")
    assert "Sunday" in sources(greenroom) and "eggs" in sources(greenroom)


async def test_two_peoples_files_of_one_name_are_told_apart(greenroom):
    ana, ben, cy = map(greenroom.person, ("Ana", "Ben", "Cy"))
    await sends(ana, ("notes.txt", DENTIST), group="club")
    await sends(ben, ("notes.txt", RECIPE), group="club")
    bens = (await library.owned_by(greenroom.services.redis, ben.id))[0].id
    for request in ("/summarize notes.txt", "/qa notes.txt: what is it about?"):
        answer = await ana.says(request, "club")
        assert "dentist" in sources(greenroom) and "eggs" not in sources(greenroom)
        assert "That is your own notes.txt." in answer and f"{bens} (from Ben)" in answer
    assert (await cy.says("/summarize notes.txt", "club")).startswith("Which notes.txt?")
    await cy.says(f"/summarize {bens} briefly", "club")
    assert "eggs" in sources(greenroom)
    await cy.says("/qa notes.txt: what is it about?", "club")
    assert "notes.txt (from Ana)" in sources(greenroom) and "notes.txt (from Ben)" in sources(greenroom)


@pytest.mark.settings(person_files=2, chat_files=3, person_megabytes=1)
async def test_quotas_count_waiting_files_and_a_zips_and_leave_room_for_a_new_version(greenroom):
    ana, ben, cy = map(greenroom.person, ("Ana", "Ben", "Cy"))
    notes = [(f"{number}.txt", f"Note {number} is about the harbour wall.".encode()) for number in range(6)]
    answer = await ana.says(group="club", files=notes[:3], mentioned=True, jobs=True)
    assert "2.txt was not stored. One person may keep 2 files over all chats. To make room" in answer
    assert "One person may keep" in await sends(ana, notes[3])
    assert "replaces" in await sends(ana, ("0.txt", notes[0][1] + b" It is high."), group="club")
    assert "One person may keep" in await sends(ana, ("0.txt", RECIPE), group="club")
    assert "Left out: 5.txt. One chat may keep 3 files." in await sends(ben, zipped(*notes[4:]), group="club")
    assert "may keep 1 MB" in await sends(cy, ("big.txt", b"word " * 300_000))
    await ana.presses(await ana.says("/docs delete 1.txt", "club"), "Confirm")
    assert (await sends(ana, notes[3])).startswith("Read 3.txt")


async def test_the_caption_of_an_unreadable_file_is_answered_and_the_model_is_told(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    for caption, name, size in [
        ("is it safe?", "a.exe", 0),
        ("/qa is it safe?", "b.exe", 0),
        ("look!", "c.mp4", 1 << 30),
    ]:
        answer = await sends(ana, (name, PROGRAM), caption, size=size)
        (refusal,) = [post.text for post in answer.posts if not post.speaker]
        assert refusal.startswith(f"{name} was not stored.") and len(answer.speakers) == 1
        assert f"called {name}" in model.chats[-1].texts[-1]
    assert "It is a video" in refusal
    for caption in ("", "/summarize"):
        assert len((await sends(ana, ("d.exe", PROGRAM), caption)).posts) == 1


async def test_a_photo_beside_a_document_reaches_the_model(greenroom):
    ana = greenroom.person("Ana")
    Image.new("RGB", (8, 8)).save(photo := BytesIO(), "PNG")
    for number, caption in enumerate(("do these agree?", "/qa do these agree?", "")):
        await ana.says("/new")
        sent = [(f"{number}.txt", DENTIST + b"!" * number), ("a.png", photo.getvalue(), "picture")]
        answer = await ana.says(caption, files=sent, jobs=True)
        assert greenroom.model.chats[-1].body["messages"][-1]["content"][0]["type"] == "image_url"
        assert "dentist" in sources(greenroom) and "not stored" not in answer


async def test_a_file_that_is_pointed_to_belongs_to_its_sender_and_is_no_duplicate(greenroom):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    quoted = Quoted("m0", ben.person, attachments=ben.message(files=[BEES]).attachments)
    for text in ("who keeps them?", "/qa who keeps them?"):
        answer = await greenroom.deliver(replace(ana.message(text, "club", mentioned=True), reply_to=quoted), jobs=True)
        assert "Marta Quill" in sources(greenroom) and answer.speakers and "already" not in answer
    (document,) = await library.sent_in(greenroom.services.redis, answer.sent.chat.id, "m0")
    assert document.owner == ben.id
    forwarded = ana.message(files=[TRIP], parts=(Part("forward", "See page three.", "Pat"),))
    assert (await greenroom.deliver(forwarded, jobs=True)).speakers and FERRY in sources(greenroom)


@pytest.mark.settings(context_tokens=3000)
@pytest.mark.settings(context_tokens=4000)
async def test_a_long_paste_is_answered_to_its_end_and_is_never_a_version(greenroom):
    ana = greenroom.person("Ana")
    text = "".join(f"On day {day} the wind came round to the west.\n" for day in range(350))
    for end in ("Please sum this up.", "Is that usual?"):
        answer = await sends(ana, ("message.txt", f"{text}{end}".encode()), pasted=True)
        assert end in sources(greenroom) and "read only part" in answer and "replaces" not in answer
    assert (await ana.says("/docs")).startswith("2 files:")
