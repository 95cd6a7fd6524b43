"""/memories, and removing one of its entries."""

import re

from greenroom.bot.index import points
from greenroom.bot.index.vectors import Scope


def number_of(listing, words):
    return re.search(rf"(?m)^(\d+)\. .*{words}", listing)[1]


async def stored(greenroom):
    transcript = greenroom.services.transcript
    conversations = await transcript.all_conversations()
    return "\n".join([turn.text for one in conversations async for turn in transcript.whole(one.number)])


async def test_a_statement_goes_with_its_repeats_and_replies_and_the_rest_of_its_turn_stays(greenroom):
    ana = greenroom.person("Ana")
    greenroom.model.will_say("A tortoise, how lovely!")
    await ana.says("I have a tortoise. I play the cello.")
    await ana.says("I have a tortoise.")
    await ana.says("What is the time in Lima?")
    listing = await ana.says("/memories")
    assert len(re.findall(r"(?m)^\d+\. ", listing)) == 2
    await ana.says("I live in Leeds.", jobs=True)  # the numbers still mean what she saw

    preview = await ana.says(f"/memories delete {number_of(listing, 'tortoise')}")
    assert "2 statements and 2 replies" in preview and "how lovely" in preview and "cello" not in preview
    assert "tortoise" in await stored(greenroom)
    assert "Forgotten" in await ana.presses(preview, "Confirm")
    await greenroom.finish_jobs()
    assert "tortoise" not in (left := await stored(greenroom)) and "I play the cello." in left
    assert await greenroom.services.index.count(Scope().tagged(points.STATED + points.speaker_tag(ana.id))) == 2
    assert "changed or gone" in await ana.says(f"/memories delete {number_of(listing, 'tortoise')}")
    await ana.says("/new")
    await ana.says("What do you know about me?")
    assert "cello" in greenroom.model.last_prompt and "tortoise" not in greenroom.model.last_prompt


async def test_a_note_is_removed_by_its_author_or_a_moderator(greenroom):
    ana, ben, mod = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.person("Mo", moderator=True)
    await ana.says("/remember The hall key is under the mat.", "club")
    await ana.says("/remember Subs are due in May.", "club")
    await ana.says("Juniper, I keep bees.", "club", jobs=True)

    listing = await ben.says("/memories", "club")
    assert "bees" not in listing
    assert "Only a moderator" in await ben.says(f"/memories delete {number_of(listing, 'hall key')}", "club")
    listing = await mod.says("/memories bees", "club")
    assert "only your own" in await mod.says(f"/memories delete {number_of(listing, 'bees')}", "club")
    for person, words in ((ana, "hall key"), (mod, "Subs")):
        listing = await person.says("/memories", "club")
        assert await person.says(f"/memories delete {number_of(listing, words)}", "club") == "Forgotten: 1 note."
        assert words not in await stored(greenroom)


async def test_a_number_that_was_never_shown_is_confirmed_and_a_wrong_one_is_explained(greenroom):
    ana = greenroom.person("Ana")
    await ana.says("/remember I like figs")
    for wrong in ("delete", "delete 1 2", "delete 99999999999999999999"):
        assert "Give one number" in await ana.says(f"/memories {wrong}")
    assert "no number 7" in await ana.says("/memories delete 7")
    preview = await ana.says("/memories delete 1")
    assert "figs" in preview
    await ana.presses(preview, "Confirm")
    assert "remember nothing" in await ana.says("/memories")


async def test_pages_go_on_counting(greenroom):
    ana = greenroom.person("Ana")
    await ana.says(" ".join(f"I own {count} teapots." for count in range(2, 27)))
    first = await ana.says("/memories")
    both = first + "\n" + await ana.presses(first, "Older")
    assert re.findall(r"(?m)^(\d+)\. ", both) == [str(number) for number in range(1, 26)]
