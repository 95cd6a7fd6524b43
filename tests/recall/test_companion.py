"""What a persona is shown of a person: their statements, corrections, and the subject of a follow-up."""

import re
from time import time

from greenroom.bot.base.messages import Part
from greenroom.bot.index.granite import Granite
from tests.recall.support import store

FACTS = [
    *("I'm a night nurse.", "I live in Leeds.", "I have a peanut allergy.", "My son Tomas is four."),
    *("I play the cello.", "I have a tortoise.", "I'm vegan.", "I can't drive."),
]
ERRANDS = [
    line.format(subject)
    for subject in (
        *(
            "a quiz night",
            "the quarterly report",
            "a curry recipe",
            "train timetables",
            "a walking tour",
            "spreadsheets",
        ),
        *("a wedding speech", "noodle dishes", "mountain scenery", "the savings account", "a poster", "road atlases"),
    )
    for line in (
        "I'm curious about {} and would love to hear what the options are.",
        "I was thinking about {} this afternoon, and I'll look into it when there is time.",
        "That's a great idea, I'll bring up {} at the next meeting.",
        "What are the main things to know about {}, and where would one start?",
    )
]
YEAR = 365 * 86400


async def told(greenroom, person, *lines, ago=YEAR):
    """Past turns in the person's private chat."""
    witnesses = tuple(persona.id for persona in greenroom.services.personas.roster([]))
    fields = {"chat": person.dm.id, "private": True, "author": person.id, "witnesses": witnesses}
    await store(greenroom.services, *lines, at=time() - ago, apart=4 * 3600, **fields)


async def recalled(greenroom, person, *messages, group=None):
    """What the last of the messages recalls, in a new conversation."""
    await person.says("/new", group, jobs=True, mentioned=True)
    for message in messages:
        await person.says(message, group, mentioned=True)
    prompt = next(chat.prompt for chat in reversed(greenroom.model.chats) if "Now: " in chat.prompt)  # not a summary's
    return prompt.rpartition("<context>")[2].partition("</context>")[0]


async def test_a_person_is_known_however_they_ask_and_whatever_they_leave_unsaid(greenroom):
    await greenroom.restart(recall_chars=1500)
    ana = greenroom.person("Ana")
    await told(greenroom, ana, *ERRANDS[:24], *FACTS, *ERRANDS[24:])
    for question in (
        "Sum me up in three lines.",
        "나에 대해 뭘 알아?",
        "¿Qué sabes de mí?",
        "what do you know about me?",
    ):
        shown = await recalled(greenroom, ana, question)
        assert [fact for fact in FACTS if fact not in shown] == [], question
        assert sum(map(len, re.findall(r"(?m)^\[.{16}\] (.*)", shown))) <= 1500
    assert "peanut allergy" in await recalled(greenroom, ana, "Find me a good satay recipe.")
    assert "can't drive" in await recalled(greenroom, ana, "What is the best way to get to the Highlands?")
    assert "Ana:" not in await recalled(greenroom, ana, "Who won the battle of Lepanto?")


async def test_a_statement_is_shown_once_with_its_date_and_without_the_rest_of_its_turn(greenroom):
    ana = greenroom.person("Ana")
    await told(
        greenroom, ana, f"{'The committee discussed the drains. ' * 9}I have a peanut allergy. The vote was close."
    )
    shown = await recalled(greenroom, ana, "Suggest somewhere to spend a weekend.")
    assert re.search(r"\[\d{4}-\d\d-\d\d \d\d:\d\d\] Ana: I have a peanut allergy.$", shown, re.MULTILINE)
    shown = await recalled(greenroom, ana, "What did the committee say about the drains and my allergy?")
    assert "The vote was close" in shown and shown.count("peanut allergy") == 1


async def test_a_correction_comes_with_what_it_corrects(greenroom):
    await greenroom.restart(recall_chars=500)
    pairs = [
        (
            "I work at Norvik Bank as a teller.",
            "Left Norvik last week. Teaching maths from Monday!",
            "Where do I work?",
        ),
        ("I work at Norvik Bank as a teller.", "Norvik closed down.", "Which savings account would my bank recommend?"),
        ("I live in Leeds.", "We moved to Bristol last month.", "What is there to do in Leeds?"),
        ("i work as a bank teller", "i quit my job", "What does a teller earn at my bank?"),
        ("서울에 살아요.", "지난주에 부산으로 이사했어요.", "서울에서 뭐 하면 좋을까?"),
    ]
    for number, (old, new, question) in enumerate(pairs):
        person = greenroom.person(f"Ana{number}")
        await told(greenroom, person, old, *ERRANDS[::3], ago=2 * YEAR)
        await told(greenroom, person, new)
        shown = await recalled(greenroom, person, question)
        assert -1 < shown.find(old) < shown.find(new), question


async def test_another_speakers_correction_comes_too(greenroom):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    await greenroom.restart(recall_chars=200)
    await ben.says("Juniper, I work at Norvik Bank as a teller.", "club")
    await ben.says("/new", "club")
    await ben.says("Juniper: Norvik let everyone go.", "club")
    greenroom.moderators.add(ana.id)
    shown = await recalled(greenroom, ana, "Who is a bank teller?", group="club")
    assert "as a teller" in shown and "let everyone go" in shown


async def test_what_is_told_in_one_language_is_found_in_another(greenroom):
    await greenroom.restart(recall_chars=1000)
    ana = greenroom.person("Ana")
    swimming, brother, baskets = (
        "저는 매일 아침 수영을 해요.",
        "Mi hermano es bombero.",
        "I am learning to weave baskets.",
    )
    await told(greenroom, ana, swimming, brother, baskets, *ERRANDS)
    for question, answer in [
        ("What sport do I do?", swimming),
        ("What does my brother do?", brother),
        ("¿Qué estoy aprendiendo a tejer?", baskets),
        ("내가 바구니 만드는 걸 배운다고 했지?", baskets),
    ]:
        assert answer in await recalled(greenroom, ana, question), question


async def test_a_follow_up_keeps_its_subject_and_a_new_subject_finds_its_own(greenroom):
    await greenroom.restart(recall_chars=600)
    ana, weeds = greenroom.person("Ana"), "The allotment is full of weeds."
    await told(
        greenroom, ana, "We got the keys to the allotment on Mill Lane.", "The passport is in the tin.", *ERRANDS
    )
    for follow_ups in (["when was that?"], ["when did we get it?"], ["그게 언제였지?"], ["really?", "tell me more"]):
        assert "Mill Lane" in await recalled(greenroom, ana, weeds, *follow_ups), follow_ups
    assert "in the tin" in await recalled(greenroom, ana, weeds, "passport?")
    for idle in ("thanks lol", "how are you?"):
        assert "Ana:" not in await recalled(greenroom, ana, weeds, idle)
    await ana.says("/memory summary")
    assert "Mill Lane" in await recalled(greenroom, ana, weeds, "when was that?")


async def test_a_follow_up_finds_what_the_reply_brought_up_without_embedding_it_again(greenroom, monkeypatch):
    ana, seen, embed = greenroom.person("Ana"), [], Granite.embed
    await told(greenroom, ana, "The yacht was bought in Bergen.", *ERRANDS)
    await ana.says("/new", jobs=True)
    monkeypatch.setattr(Granite, "embed", lambda *given, **named: seen.extend(given[1]) or embed(*given, **named))
    greenroom.model.will_say("Take your sailing boat out of the harbour for a cruise.")
    await ana.says("hello", jobs=True)
    await ana.says("what price?")
    assert "Bergen" in greenroom.model.last_prompt
    assert sum("sailing boat" in text for text in seen) == 1


async def test_statements_follow_audience_witness_edit_and_deletion(greenroom):
    ana, ben = greenroom.person("Ana", moderator=True), greenroom.person("Ben", moderator=True)
    me = "What do you know about me?"
    said = await ana.says("I keep bees. I collect stamps.")
    await ana.says("> I am a pilot.", parts=(Part("forward", "I am a surgeon."),))
    await ben.says("Juniper, I restore clocks.", "club")
    assert "bees" in await recalled(greenroom, ana, me)
    assert not re.search("pilot|surgeon", (await ana.says("/memories")).partition("What else")[0])
    assert "bees" not in await recalled(greenroom, ana, me, group="club")
    assert "clocks" in await recalled(greenroom, ben, me)
    await ana.edits(said, "I keep goats.")
    shown = await recalled(greenroom, ana, me)
    assert "goats" in shown and not re.search("bees|stamps", shown)
    await ana.deletes(said)
    assert "goats" not in await recalled(greenroom, ana, me)
    await store(
        greenroom.services, "I sail dinghies.", chat=ana.dm.id, private=True, author=ana.id, witnesses=("absent",)
    )
    assert "dinghies" not in await recalled(greenroom, ana, me)
    assert "dinghies" in await ana.says("/memories")


async def test_a_forward_is_found_under_its_heading(greenroom):
    ana = greenroom.person("Ana")
    notice = f"{'Nothing new today. ' * 200}The boiler is serviced on Tuesday. {'Nothing else. ' * 200}"
    await ana.says("From the landlord.", parts=(part := Part("forward", notice),))
    shown = await recalled(greenroom, ana, "When is the boiler serviced?")
    assert shown.index(part.heading) < shown.index("serviced on Tuesday") and len(shown) < 2000
