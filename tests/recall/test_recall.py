"""What is recalled, and in which order."""

from dataclasses import replace
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from greenroom.bot.index import scores
from greenroom.bot.index.chunks import search_chunks
from greenroom.workers.runner import finish_jobs
from tests.recall.support import ASKED, BOAT, FILLER, ask, store


@pytest.fixture
def services(greenroom):
    return greenroom.services


async def test_a_reply_recalls_across_new_and_small_talk_does_not(greenroom):
    ana = greenroom.person("Ana")
    await ana.says(BOAT)
    await ana.says("/new", jobs=True)
    for idle in ("hi", "thanks lol", "What is the boiling point of tungsten?"):
        await ana.says(idle)
        assert "Marigold" not in greenroom.model.last_prompt
    await ana.says("Which vessel do I own?")
    assert "Marigold" in greenroom.model.last_prompt


async def test_recall_follows_an_edit_and_then_a_deletion(greenroom):
    ana = greenroom.person("Ana")
    said = await ana.says("The door of my shed is green.")

    async def prompt():
        await ana.says("/new", jobs=True)
        await ana.says("What colour is the shed door?")
        return greenroom.model.last_prompt

    assert "green" in await prompt()
    await ana.edits(said, "The door of my shed is turquoise.")
    assert "turquoise" in (edited := await prompt()) and "green" not in edited
    await ana.deletes(said)
    assert "turquoise" not in await prompt()


async def test_a_stale_point_shows_nothing(services):
    [boat] = await store(services, BOAT)
    await finish_jobs(services)
    assert await ask(services) == [BOAT]
    for change in (
        lambda tx: services.transcript.put(tx, [replace(boat, witnesses=("other",))]),
        lambda tx: services.transcript.remove(tx, [boat]),
    ):
        change(tx := services.redis.pipeline())
        await tx.execute()
        assert await ask(services) == []


async def test_the_budget_and_the_window(services):
    turns = await store(services, *FILLER, BOAT, BOAT, apart=86400)
    await finish_jobs(services)
    found = await ask(services, chars=200)
    assert found[0] == BOAT and found.count(BOAT) == 1
    assert sum(len(f"Ana: {text}") for text in found) <= 200
    assert BOAT not in await ask(services, exclude={turns[-1].id, turns[-2].id})
    assert len(await ask(services, "Explain photosynthesis in ferns")) <= 2
    assert await ask(services, "thanks lol") == await ask(services, chat="test:-2") == []


async def test_an_answer_comes_with_its_question(services):
    await store(services, *FILLER, apart=86400)
    await store(services, ("Ben", "What did you call the new boat?"), "Marigold!")
    await finish_jobs(services)
    assert "Marigold!" in (await ask(services))[:2]


async def test_i_is_the_asker_and_a_name_is_its_speaker(services):
    pets = {"Ana": "My dog is a poodle.", "Ben": "My dog is a beagle.", "Will Smith": "My dog is a collie."}
    await store(services, *pets.items(), ("민수", "My dog is a jindo."), *FILLER, apart=86400)
    await store(services, ("Ana", "My dog is a husky."), author="test:Namesake")
    await store(services, ("Sage", "Every dog is a fine breed."), role="persona", author="sage")
    await finish_jobs(services)
    for asker, question, answer in [
        ("Ana", "What breed is my dog?", "poodle"),
        ("Ben", "Sage, do you remember what breed my dog is?", "beagle"),
        ("Ben", "sage what breed is my dog", "beagle"),
        ("Namesake", "What breed is my dog?", "husky"),
        ("Ana", "what breed is ben's dog?", "beagle"),
        ("Ana", "Which dog does Will have?", "collie"),
        ("Ana", "민수의 dog breed?", "jindo"),
    ]:
        assert answer in (await ask(services, question, asker=asker))[0], question


async def test_days_are_those_of_the_chats_zone(services):
    zone = ZoneInfo("Asia/Seoul")
    today = datetime.combine(datetime.now(zone).date(), time(), zone)
    meals = {1: "I cooked lentil soup.", 25: "I cooked a mushroom pie.", 24 * 40: "I cooked fried rice."}
    for hours, text in meals.items():
        await store(services, text, at=(today - timedelta(hours=hours)).timestamp())
    await store(services, *FILLER)
    await finish_jobs(services)
    assert (await ask(services, "What did I cook yesterday?", zone=zone))[0] == meals[1]
    assert (await ask(services, "What did we talk about yesterday?", zone=zone))[0] == meals[1]
    assert "rice" in (await ask(services, f"What did I cook on {today - timedelta(40):%d %B %Y}?", zone=zone))[0]


async def test_keywords_in_korean_japanese_and_chinese(services):
    answers = {
        "내 고양이 이름이 뭐였지?": "우리 고양이는 나비라고 불러요.",
        "パスポートはどこ？": "パスポートは机の引き出しに入れた。",
        "我的钥匙放哪儿了？": "备用钥匙在花盆下面。",
    }
    others = [
        "오늘 회사에서 회의가 길었어요.",
        "주말에 등산을 갔다.",
        "明日は雨が降るらしい。",
        "昨日カレーを作った。",
        "这家餐厅很贵。",
    ]
    await store(services, *others, *answers.values(), apart=86400)
    await finish_jobs(services)
    for question, answer in answers.items():
        found = await ask(services, question)
        assert found[0] == answer


async def test_a_long_turn_is_cut_to_the_part_that_matters_and_notes_are_found(services):
    await store(services, f"{' '.join(FILLER * 5)} {BOAT} {' '.join(FILLER * 5)}")
    await store(services, "The safe opens with 4711.", role="note")
    await finish_jobs(services)
    excerpt = (await ask(services))[0]
    assert "Marigold" in excerpt and len(excerpt) <= 1500
    assert (await ask(services, "How does the safe open?"))[0] == "The safe opens with 4711."


async def test_odd_questions_do_no_harm(services):
    await store(services, BOAT, "", "🙂")
    await finish_jobs(services)
    for question in ("", "?", "\ud83d boat", "猫" * 5000, "on 31 February 0000", "999 years ago", "a " * 50_000):
        assert set(await ask(services, question, strict=False)) <= {BOAT, "", "🙂"}
    assert not services.index.embedder.problem and not services.index.keeper.problem
    assert BOAT in await ask(services, f"{'word ' * 5000} {ASKED}")


async def test_chunks_are_searched_by_chat_library_and_document(services):
    index = services.index
    await index.store_chunks("mine", "test:1", ["Keel and mast of a yacht.", "Baking rye bread.", "Gone later."])
    await index.store_chunks("mine", "test:1", ["Keel and mast of a yacht.", "Baking rye bread."])
    await index.store_chunks("theirs", "test:2", ["A sailing boat."])
    await index.store_chunks("shared", "", ["A rowing boat."])

    async def hits(**options):
        return {(hit.document, hit.number): hit for hit in await search_chunks(index, "boat", ["test:1"], **options)}

    found = await hits()
    assert found.keys() == {("mine", 0), ("mine", 1), ("shared", 0)}
    assert found["shared", 0].sparse > found["mine", 0].sparse == 0
    assert found["mine", 0].dense > 0.3 > found["mine", 1].dense
    assert (await hits(documents=["shared", "theirs"])).keys() == {("shared", 0)}
    await index.remove_chunks("mine")
    assert await hits(library=False) == {}


async def test_a_rare_word_is_found_in_a_chat_so_long_that_rarity_is_counted_in_a_sample(greenroom, monkeypatch):
    monkeypatch.setattr(scores, "RARITY_SAMPLE", 5)
    await store(greenroom.services, *FILLER * 2, "Xq7 stood on the hedge.", *FILLER)
    await greenroom.finish_jobs()
    assert (await ask(greenroom.services, "news about Xq7", strict=False))[0] == "Xq7 stood on the hedge."
