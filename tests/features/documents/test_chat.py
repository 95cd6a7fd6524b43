"""Uploads, /qa, /docs and /summarize, as conversations."""

import asyncio
import re

import pytest

from greenroom.bot.features.documents import ingest
from greenroom.bot.features.documents.condense import CALLS_AT_ONCE
from greenroom.bot.features.documents.limits import MAX_BYTES
from greenroom.bot.features.documents.readers import ocr
from greenroom.bot.models.helper import Helper
from tests.features.documents import files

FERRY = "The ferry to Skarvik leaves at 07:40 from berth nine."
TRIP = ("trip.pdf", files.pdf("Pack warm socks and a torch.", "", f"{FERRY}\nA ticket costs 85 kroner."))
BEES = ("bees.txt", b"Marta Quill keeps the hives behind the chapel.\nShe was born in Tartu.")
NOTHING = "I found nothing about that"


async def stored(greenroom):
    return [key.decode() for key in await greenroom.services.redis.keys("gr:document*")]


def sources(greenroom):
    return (
        greenroom.model.last_prompt.rpartition("Sources:\n")[2] if "Sources:\n" in greenroom.model.last_prompt else ""
    )


@pytest.fixture
def held(monkeypatch):
    """Keeps every ingest from finishing until it is set."""
    go, publish = asyncio.Event(), ingest._publish

    async def later(*arguments):
        await go.wait()
        await publish(*arguments)

    monkeypatch.setattr(ingest, "_publish", later)
    return go


@pytest.mark.settings(qa_model="careful-model")
async def test_an_answer_cites_the_page_and_the_words(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    receipt = await ana.says(files=[TRIP], jobs=True)
    assert receipt == "Read trip.pdf: PDF, 3 pages, 2 passages. No text on page 2."
    assert not [key for key in await stored(greenroom) if key.endswith((":upload", ":message"))]

    model.will_say("At 07:40 [1], or so I dream [9].")
    answer = await ana.says("qa: when does the ferry leave?")
    assert answer == f"At 07:40 [1], or so I dream.\n\n📎 Sources:\n[1] trip.pdf, p. 3: “{FERRY}”"
    assert answer.speakers and model.chats[-1].body["model"] == "careful-model"
    system, *_, user = model.chats[-1].body["messages"]
    assert FERRY not in system["content"] and re.search(f"(?s)<context>.*{FERRY}.*</context>", user["content"])

    model.will_say("The files do not cover it. [none]")
    assert await ana.says("/qa who is the captain of the ferry to Skarvik?") == "The files do not cover it."

    await ana.says("/qa what does page 1 say?")
    assert sources(greenroom).startswith("[1] trip.pdf, p. 1\nPack warm socks")


async def test_a_question_can_be_limited_to_a_file_and_followed_up(greenroom):
    ana = greenroom.person("Ana")
    other = ("buses.txt", b"The bus to Skarvik leaves at 09:15. Ivo Rask was born in Riga and drives the bus.")
    await ana.says(files=[TRIP, BEES, other], jobs=True)

    await ana.says("/qa who keeps the hives?")
    await ana.says("/qa where was she born?")
    assert sources(greenroom).startswith("[1] bees.txt")

    for question in ("trip: what leaves for Skarvik?", "and when?", "in TRIP.pdf, what leaves for Skarvik?"):
        await ana.says(f"/qa {question}")
        assert FERRY in sources(greenroom) and "buses.txt" not in sources(greenroom)
    assert await ana.says("/qa tripp.pdf: when?") == "There is no file called tripp.pdf here. Did you mean trip.pdf?"


async def test_asking_what_a_term_is_finds_its_definition_among_its_many_uses(greenroom):
    ana = greenroom.person("Ana")
    uses = [f"Exercise {n}. Take a ring lattice and show that this ring lattice has {n} ideals." for n in range(12)]
    book = files.pdf("We need sets, maps and some patience first.\nA ring lattice is a set with two joins.", *uses)
    await ana.says(files=[("algebra.pdf", book)], jobs=True)
    await ana.says("/qa What is a ring lattice?")
    assert sources(greenroom).startswith("[1] algebra.pdf, p. 1\n")


async def test_korean_is_found_whatever_its_particles_and_encoding(greenroom):
    ana = greenroom.person("Ana")
    facts = [
        "도서관은 평일 오전 아홉 시에 문을 열고 일요일에는 쉽니다.",
        "기숙사의 세탁실은 지하 일층에 있으며 동전으로 요금을 냅니다.",
        "장학금을 신청하려면 삼월까지 성적표를 학생처에 제출해야 합니다.",
    ]
    text = "\n\n".join(f"# {number}장\n\n{fact}" for number, fact in enumerate(facts, 1))
    await ana.says(files=[("안내.md", text.encode("euc_kr"))], jobs=True)
    greenroom.model.will_say("삼월까지입니다 [1].")
    assert (await ana.says("/qa 장학금 신청은 언제까지인가요?")).endswith(f"[1] 안내.md, § 3장: “{facts[2]}”")
    await ana.says("/qa 세탁실이 어디에 있나요?")
    assert sources(greenroom).startswith("[1] 안내.md, § 2장")


async def test_documents_follow_the_chat_and_not_the_persona(greenroom):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    await ana.says(files=[TRIP], jobs=True)
    assert not await ana.says(group="club", files=[("unasked.txt", b"Not for the bot.")], jobs=True)
    await ana.says(group="club", files=[BEES], mentioned=True, jobs=True)

    assert (await ben.says("/qa when does the ferry leave?")).startswith(NOTHING)
    await ana.says("/qa when does the ferry leave?", "club")
    assert "bees.txt" in sources(greenroom) and "07:40" not in greenroom.model.last_prompt
    for group in ("elsewhere", None):
        assert (await ben.says("/qa who keeps the hives?", group)).startswith(NOTHING)
    for group in ("club", greenroom.group("thread", space="club", parent="club")):
        assert "bees.txt" in await ben.says("/qa who keeps the hives?", group)
    await ana.says(f"/persona {greenroom.services.personas.roster([])[-1].name}")
    assert "trip.pdf" in await ana.says("/qa when does the ferry leave?")


async def test_qa_answers_from_past_conversations_that_the_chat_may_see(greenroom):
    ana = greenroom.person("Ana")
    await ana.says("My locker code is 4417.")
    await ana.says("/new", jobs=True)
    greenroom.model.will_say("It is 4417 [1].")
    answer = await ana.says("/qa what is my locker code?")
    assert re.search(r"\[1\] Ana, in conversation, [\d :-]+: “My locker code is 4417.”$", answer)
    assert (await greenroom.person("Ben").says("/qa what is the locker code?")).startswith(NOTHING)
    assert (await ana.says("/qa how tall is Mount Kenya?")).startswith(NOTHING)


async def test_an_albums_caption_is_answered_once_against_all_its_files(greenroom):
    ana = greenroom.person("Ana")
    await ana.sends(files=[TRIP], album="a")
    await ana.sends("what are these about?", files=[BEES], album="a")
    await ana.sends(files=[("empty.txt", b" ")], album="a")
    await greenroom.finish_jobs()
    assert len(greenroom.model.chats) == 1
    assert "warm socks" in sources(greenroom) and "Marta Quill" in sources(greenroom)
    notices = sorted(post.text.split(":")[0] for post in greenroom.screen(ana.dm) if not post.speaker)
    assert notices == ["Read bees.txt", "Read trip.pdf", "empty.txt was not stored. It is empty."]

    answer = await ana.says("/qa who is this about?", files=[("copy.txt", BEES[1])], jobs=True)
    assert "I already have copy.txt, as bees.txt." in answer
    assert "Marta Quill" in sources(greenroom) and "trip.pdf" not in sources(greenroom)


async def test_talk_sees_a_file_that_was_just_sent(greenroom):
    ana = greenroom.person("Ana")
    await ana.says(files=[TRIP], jobs=True)
    assert await ana.says("what do you think?") == "Noted."
    assert FERRY in sources(greenroom)
    greenroom.model.will_say("Bring 85 kroner.")
    assert "trip.pdf, p. 3: “A ticket costs 85 kroner.”" in await ana.says("how much is a ticket?")


async def test_chat_goes_on_during_an_ingest_and_qa_waits_for_it(greenroom, held):
    ana = greenroom.person("Ana")
    assert await ana.says(files=[TRIP]) == "Reading trip.pdf…"
    assert not await ana.says("/qa when does the ferry leave?")
    assert await ana.says("is the ferry fun?") == "Noted."
    assert FERRY not in greenroom.model.last_prompt
    assert "still being read" in await ana.says("/docs")
    held.set()
    await greenroom.finish_jobs()
    assert FERRY in sources(greenroom)


async def test_an_edit_or_a_deletion_reaches_a_question_that_waits(greenroom, held):
    ana = greenroom.person("Ana")
    await ana.says(files=[TRIP])
    await ana.deletes(await ana.says("/qa is my florbix on the ferry?"))
    await ana.edits(await ana.says("/qa when does the fairy leave?"), "/qa when does the ferry leave?")
    held.set()
    await greenroom.finish_jobs()
    (asked,) = greenroom.model.chats
    assert asked.prompt.endswith("Ana: when does the ferry leave?") and "florbix" not in asked.prompt


async def test_a_file_deleted_while_it_is_read_stays_deleted(greenroom, held):
    ana = greenroom.person("Ana")
    await ana.says(files=[TRIP])
    await ana.says("/qa when does the ferry leave?")
    assert NOTHING in await ana.presses(await ana.says("/docs delete trip"), "Confirm")
    held.set()
    await greenroom.finish_jobs()
    assert not await stored(greenroom) and not (await greenroom.services.index.status()).chunks


async def test_a_changed_file_replaces_only_its_senders_own(greenroom):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")

    async def send(person, hour):
        plan = ("plan.txt", f"The meeting starts at {hour}.".encode())
        return await person.says(group="club", files=[plan], mentioned=True, jobs=True)

    await send(ana, "five")
    assert await send(ben, "five") == "I already have plan.txt."
    assert "replaces" not in await send(ben, "nine")
    assert "It replaces the earlier version." in await send(ana, "six")
    await ana.says("/qa when does the meeting start?", "club")
    assert sorted(re.findall(r"starts at (\w+)", sources(greenroom))) == ["nine", "six"]


async def test_deleting_asks_first_and_needs_a_moderator_for_others_files(greenroom):
    ana, ben, mod = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.person("Mo", moderator=True)
    await ana.says(group="club", files=[TRIP, ("../../bees.txt", BEES[1])], mentioned=True, jobs=True)
    greenroom.model.will_say("At 07:40 [1].")
    await ben.says("/qa trip.pdf: when does the ferry leave?", "club")
    assert "• trip.pdf (3 pages, from Ana, " in await ben.says("/docs", "club")
    assert await ben.says("/docs delete trip.pdf", "club") == "Only a moderator can delete other people's files here."

    preview = await ana.says("/docs delete trip.pdf", "club")
    assert "1 file: trip.pdf. I would also forget 1 reply" in preview and "trip.pdf" in await ana.says("/docs", "club")
    assert await ana.presses(preview, "Confirm") == "Deleted trip.pdf."
    await ben.says("when was it again?", "club", mentioned=True)
    assert "07:40" not in greenroom.model.last_prompt

    await mod.presses(await mod.says("/docs delete all", "club"), "Confirm")
    await greenroom.finish_jobs()
    assert not await stored(greenroom) and not (await greenroom.services.index.status()).chunks


async def test_a_file_that_cannot_be_read_is_explained_and_leaves_nothing(greenroom, monkeypatch):
    monkeypatch.setattr(ocr, "available", lambda: False)
    ana = greenroom.person("Ana")
    far_corner = [["a"], *[[]] * 900_000, {"XFD": 1}]
    bad = {
        "locked.pdf": (files.pdf("Hi", password="secret"), "It is encrypted."),
        "scan.pdf": (files.pdf(files.scan("Hello")), "No text was found in it: its pages are pictures. To read"),
        "cut.pdf": (TRIP[1][:400], "It is damaged"),
        "big.txt": (bytes(MAX_BYTES + 1), "It is too large"),
        "none.txt": (b"", "It is empty."),
        "wide.xlsx": (files.xlsx(S=far_corner), "A sheet of it spans too many cells."),
        "tall.xlsx": (files.xlsx(S=[*far_corner[:-1], {"DA": 1}]), "It is damaged, or needs more memory"),
    }
    answer = await ana.says("what is in these?", files=[(name, data) for name, (data, _) in bad.items()], jobs=True)
    for name, (_, reason) in bad.items():
        assert f"{name} was not stored. {reason}" in answer
    assert not await stored(greenroom) and all(f"called {name}" in greenroom.model.last_prompt for name in bad)


@pytest.mark.skipif(not ocr.available(), reason="needs the ocr extra")
async def test_a_scanned_page_is_read_by_ocr(greenroom):
    ana = greenroom.person("Ana")
    scanned = files.pdf("A typed cover.", files.scan("The safe opens with code 7291."))
    assert "Read by OCR, which can make mistakes: page 2." in await ana.says(files=[("a.pdf", scanned)], jobs=True)
    assert "a.pdf, p. 2: “The safe opens with code 7291.”" in await ana.says("/qa which code opens the safe?")


@pytest.mark.settings(context_tokens=2000)
async def test_a_summary_covers_every_page_of_a_long_file_or_just_a_range(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    model.context_limit = 2000
    model.reply = lambda call: " ".join(dict.fromkeys(re.findall(r"fact\d+", call.prompt))) or "Nothing."
    pages = [f"This is fact{page}.\n" + "The tide came in over the flats again.\n" * 20 for page in range(1, 25)]
    await ana.says(files=[("tides.pdf", files.pdf(*pages))], jobs=True)

    answer = await ana.says("/summarize tides.pdf pages 3-4")
    assert answer == "fact3 fact4\n\n📎 Summarised: tides.pdf, pages 3–4."
    assert await ana.says("/summarize tides 30-40") == "tides.pdf has only 24 pages."

    await ana.says("/new")
    answer = await ana.says("/summarize", jobs=True)
    assert set(re.findall(r"fact\d+", sources(greenroom))) == {f"fact{page}" for page in range(1, 25)}
    assert answer.endswith("Summarised: tides.pdf, all of it (24 pages).") and len(model.chats) > 4


@pytest.mark.settings(context_tokens=2000)
@pytest.mark.parametrize("ending", ["the asker stops it", "a moderator stops it", "the request is deleted"])
async def test_a_summary_that_is_called_off_costs_no_more_calls(greenroom, monkeypatch, ending):
    ana, ben, mod = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.person("Mo", moderator=True)
    pages = [f"This is fact{page}.\n" + "The tide came in over the flats again.\n" * 20 for page in range(1, 61)]
    await ana.says("Juniper", "club", files=[("tides.pdf", files.pdf(*pages))], jobs=True)
    go, begun, write = asyncio.Event(), [], Helper.text

    async def slowly(*arguments):
        begun.append(arguments)
        await go.wait()
        return await write(*arguments)

    monkeypatch.setattr(Helper, "text", slowly)
    asked = await ana.says("/summarize", "club")
    await greenroom.until(lambda: len(begun) == CALLS_AT_ONCE)
    assert "Only the person who asked" in await ben.says("/stop", "club")

    if ending == "the request is deleted":
        await ana.deletes(asked)
    else:
        assert await (ana if ending == "the asker stops it" else mod).says("/stop", "club") == "Stopped."
    await greenroom.finish_jobs()  # it returns only if the calls under way are dropped
    go.set()

    assert len(begun) == CALLS_AT_ONCE and not any(post.speaker for post in greenroom.screen(asked.sent.chat))
    assert await ana.says("/stop", "club") == "There is nothing to stop."
    assert "Summarised: tides.pdf" in await ana.says("/summarize", "club", jobs=True)
    assert len(begun) > CALLS_AT_ONCE


async def test_stop_drops_a_question_that_waits_for_a_file_and_keeps_the_file(greenroom, held):
    ana = greenroom.person("Ana")
    await ana.says(files=[TRIP])
    await ana.says("/qa when does the ferry leave?")

    assert await ana.says("/stop") == "Stopped."
    held.set()
    await greenroom.finish_jobs()

    assert not greenroom.model.chats and "trip.pdf" in await ana.says("/docs")


@pytest.mark.settings(context_tokens=2000)
async def test_editing_a_summary_that_waits_changes_its_pages(greenroom, monkeypatch):
    ana, go, begun, write = greenroom.person("Ana"), asyncio.Event(), asyncio.Event(), Helper.text
    greenroom.model.reply = lambda call: " ".join(dict.fromkeys(re.findall(r"fact\d+", call.prompt))) or "Nothing."
    pages = [f"This is fact{page}.\n" + "The tide came in over the flats again.\n" * 20 for page in range(1, 25)]
    await ana.says(files=[("tides.pdf", files.pdf(*pages))], jobs=True)

    async def slowly(*arguments):
        begun.set()
        await go.wait()
        return await write(*arguments)

    monkeypatch.setattr(Helper, "text", slowly)
    asked = await ana.says("/summarize tides.pdf 1-12")
    await begun.wait()
    await ana.edits(asked, "/summarize tides.pdf 13-24")
    go.set()
    await greenroom.finish_jobs()

    (reply,) = [post for post in greenroom.screen(ana.dm) if post.speaker]
    assert set(re.findall(r"fact\d+", reply.words)) == {f"fact{page}" for page in range(13, 25)}
