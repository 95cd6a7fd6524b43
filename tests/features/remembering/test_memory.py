"""Short-term strategies, what each chat may recall, and forgetting."""

import pytest

from greenroom.bot.personas.schema import STRATEGIES


def is_summary(request):
    return "running summary" in request.texts[0]


def summarising(model):
    """The helper's summary is all that it was shown, so a test can follow what goes through it."""
    model.reply = lambda r: "SUMMARY " + " ".join(r.texts[-1].split()[3:]) if is_summary(r) else "Noted."


def last_reply(model):
    return next(chat for chat in reversed(model.chats) if not is_summary(chat))


async def test_strategies_are_views_of_one_transcript(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    await ana.says("/settings recall off")
    await ana.says("/memory buffer")
    for number in range(14):
        await ana.says(f"fact{number}. " + "pad " * 200)

    async def in_view(strategy):
        await ana.says(f"/memory {strategy}")
        await ana.says("well?")
        await ana.says("/undo")
        return [number for number in range(14) if f"fact{number}." in last_reply(model).prompt]

    assert await in_view("window") == list(range(4, 14))
    assert await in_view("tokens") == list(range(5, 14))
    assert await in_view("vector") == [13]
    assert await in_view("buffer") == list(range(14))
    assert list((await ana.says("/memory")).buttons) == list(STRATEGIES)
    assert "Did you mean window?" in await ana.says("/memory windo")


@pytest.mark.settings(helper_model="helper", context_tokens=4000)
async def test_a_summary_rolls_up_old_turns_and_leaves_no_gap_while_it_lags(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    model.reply = lambda request: "Ana counted facts." if is_summary(request) else "Noted."
    model.fault_for = lambda request: 401 if is_summary(request) else None
    await ana.says("/settings recall off")
    for number in range(12):
        await ana.says(f"fact{number}. " + "pad " * 80)
    assert all(f"fact{number}." in last_reply(model).prompt for number in range(12))

    model.fault_for = lambda _: None
    await ana.says("and one more", jobs=True)
    await ana.says("well?")
    prompt, made = last_reply(model).prompt, [c for c in model.chats if is_summary(c) and not c.fault]
    assert "Ana counted facts." in prompt and "fact0." not in prompt and "fact11." in prompt
    assert all(f"fact{number}." in prompt + "".join(chat.prompt for chat in made) for number in range(12))
    assert made[0].body["model"] == "helper"
    assert "Summary: Ana counted facts." in await ana.says("/memory")


@pytest.mark.settings(model_concurrency=1)
async def test_a_summary_gives_way_to_a_reply(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    model.fault_for = lambda request: "hang" if is_summary(request) else None
    await ana.says("/memory summary")
    await ana.says("hello")
    await greenroom.until(lambda: any(map(is_summary, model.chats)))
    assert await ana.says("are you there?") == "Noted."


async def test_recall_and_the_summary_follow_an_edit_and_a_deletion(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    summarising(model)
    await ana.says("/memory summary")
    said = await ana.says("the door is green", jobs=True)

    async def shown():
        await greenroom.finish_jobs()
        await ana.says("what colour is the door?")
        system, *_, newest = last_reply(model).texts
        await ana.says("/undo")
        return [[colour for colour in ("green", "blue") if colour in text] for text in (system, newest)]

    assert await shown() == [["green"], ["green"]]
    await ana.edits(said, "the door is blue")
    assert await shown() == [["blue"], ["blue"]]
    await ana.deletes(said)
    assert await shown() == [[], []]


async def knows(greenroom, person, group=None, ask="Juniper, what is the secret word?"):
    await greenroom.finish_jobs()
    await person.says(ask, group)
    return "florbix" in last_reply(greenroom.model).prompt


async def test_what_was_said_just_before_a_new_conversation_is_recalled(greenroom):
    ana = greenroom.person("Ana")
    await ana.says("hello", jobs=True)
    for line in ("The secret word is florbix.", "/new", "What is the secret word?"):
        await ana.says(line)
    assert "florbix" in greenroom.model.last_prompt


async def test_nothing_leaves_a_private_chat(greenroom):
    ana = greenroom.person("Ana")
    await ana.says("The secret word is florbix.")
    await ana.says("/new")
    assert await knows(greenroom, ana)
    assert not await knows(greenroom, ana, "club")
    assert not await knows(greenroom, greenroom.person("Ben"))
    assert not await knows(greenroom, greenroom.person("Ana", platform="other"))
    for look in ("/memories", "/memories secret word", "/why", "/forget secret word"):
        assert "florbix" not in await ana.says(look, "club")


async def test_a_private_chat_recalls_ones_own_words_in_groups_and_no_others(greenroom):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    await ana.says("Juniper, is there a secret word?", "club")
    await ben.says("Juniper, the secret word is florbix.", "club")
    assert await knows(greenroom, ben)
    assert not await knows(greenroom, ana)


async def test_threads_recall_their_channel_and_sharing_can_be_undone(greenroom):
    mod = greenroom.person("Mo", moderator=True)
    lore, hall = (greenroom.group(name, space="server") for name in ("lore", "hall"))
    thread = greenroom.group("aside", space="server", parent="lore")
    await mod.says("Juniper, the secret word is florbix.", lore)
    assert await knows(greenroom, mod, thread)
    assert not await knows(greenroom, mod, hall)
    await mod.says("/settings share on", lore)
    assert await knows(greenroom, mod, hall)
    assert not await knows(greenroom, mod, "elsewhere")
    await mod.says("/settings share off", lore)
    assert "florbix" not in (await mod.says("/why", hall)).privately
    assert not await knows(greenroom, mod, hall)


async def test_a_persona_outside_the_cast_never_learns_what_was_said(greenroom):
    mod = greenroom.person("Mo", moderator=True)
    summarising(greenroom.model)
    await mod.says("/memory summary", "club")
    assert "no persona called Tobia3" in await mod.says("/cast Juniper Tobia3", "club")
    assert "Absent, and hearing nothing: Tobiah" in await mod.says("/cast remove Tobiah", "club")
    assert await mod.says("Tobiah, the secret word is florbix", "club") == ""
    told = await mod.says("Juniper, the secret word is florbix.", "club")
    await mod.says("/remember The secret word is florbix.", "club")
    await mod.says("and florbix again", "club")
    await mod.says("/cast all", "club")
    assert not await knows(greenroom, mod, "club", "Tobiah, what is the secret word?")
    await mod.says("Tobiah, and this?", "club", reply_to=told.sent)
    assert "florbix" not in last_reply(greenroom.model).prompt
    assert await knows(greenroom, mod, "club", "Ottoline, what is the secret word?")


async def test_linking_is_by_a_one_time_code_and_can_be_undone(greenroom):
    admin, elsewhere = greenroom.person("Ada", admin=True), greenroom.person("Ada", platform="other")
    await admin.says("The secret word is florbix.")

    async def code():
        return (await admin.says("/link")).split("/link ")[1].split()[0]

    exposed = await code()
    await elsewhere.says(f"/link {exposed}", "club")
    assert "wrong" in await elsewhere.says(f"/link {exposed}")
    assert "Linked" in await elsewhere.says(f"/link {(used := await code())}")
    assert "wrong" in await greenroom.person("Eve").says(f"/link {used}")
    assert await knows(greenroom, elsewhere)
    assert "Only an admin" in await elsewhere.says("/allow test:5")
    await admin.says("/link off")
    assert not await knows(greenroom, elsewhere)


async def test_a_note_is_always_in_view_and_why_shows_what_went_in(greenroom):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    await ana.says("/remember Ana is allergic to peanuts.", "club")
    await ana.says("Juniper, suggest a snack", "club")
    assert "allergic to peanuts" in greenroom.model.last_prompt
    why = await ana.says("/why", "club")
    assert all(part in why for part in ("allergic to peanuts", "tokens in", "rig-model")) and "steady friend" not in why
    assert "Only the person who asked" in await ben.says("/why", "club")
    assert "allergic to peanuts" in await ben.says("/memories peanut", "club")


def on_disk(greenroom, word):
    return any(
        word in file.read_bytes()
        for file in greenroom.settings.data_dir.rglob("*")
        if file.is_file() and file.stat().st_blocks and file.stat().st_size < 5 << 20
    )


async def test_forget_reaches_replies_that_repeat_it_summaries_and_the_disk(greenroom):
    ana, ben, model = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.model
    model.will_say("A fine place.", "You live in Florbix Lane.", "Try the soup.")
    await ana.says("Juniper, my address is 12 Florbix Lane.", "club", jobs=True)
    await ana.says("Juniper, where do I live, what is my address?")
    await ben.says("Juniper, what should I eat?", "club")
    summarising(model)
    await greenroom.person("Mo", moderator=True).says("/memory summary", "club", jobs=True)
    assert "Florbix" in await ben.says("/memory", "club") and on_disk(greenroom, b"Florbix")

    assert "nothing of yours" in await ben.says("/forget florbix", "club")
    preview = await ana.says("/forget florbix", "club")
    assert "1 message and 2 replies" in preview
    assert "Nothing of yours is waiting" in await ben.presses(preview, "Confirm")
    assert "Forgotten" in await ana.presses(preview, "Confirm")
    await greenroom.finish_jobs()
    assert not on_disk(greenroom, b"Florbix") and not on_disk(greenroom, b"florbix")
    for group in (None, "club"):
        await ana.says("Juniper, what is my address?", group)
        assert "Florbix" not in last_reply(model).prompt and "fine place" not in last_reply(model).prompt
    assert "Try the soup." in last_reply(model).prompt


async def test_forget_can_be_called_off(greenroom):
    ana = greenroom.person("Ana")
    await ana.says("The secret word is florbix.")
    await ana.presses(await ana.says("/forget florbix"), "Cancel")
    assert "Nothing of yours is waiting" in await ana.says("/confirm")
    assert await knows(greenroom, ana)


async def test_forget_me_reaches_every_chat_and_leaves_others_alone(greenroom):
    ana, ben = greenroom.person("Anastasia"), greenroom.person("Ben")
    await ana.says("/ci Always say florbix.")
    await ana.says("/remember florbix")
    await ana.says("florbix in private")
    await ana.says("Juniper, florbix in a group", "club")
    await ben.says("Juniper, my boat is red", "club")
    await ana.says("florbix overheard", "hall", jobs=True)
    assert "2 messages, 1 note and 2 replies" in await ana.says("/forget me")
    await ana.says("/confirm", jobs=True)
    assert not on_disk(greenroom, b"florbix") and not on_disk(greenroom, b"Anastasia")
    assert not await knows(greenroom, ben, "hall") and not await knows(greenroom, ben, "club")
    assert "my boat is red" in greenroom.model.last_prompt


async def test_anonymous_senders_have_nothing_personal(greenroom):
    nobody = greenroom.person("Anonymous", anonymous=True)
    await nobody.says("Juniper, hello", "club")
    assert "anonymously" in await nobody.says("/forget me", "club")
    assert "Only the person who asked" in await nobody.says("/undo", "club")


@pytest.mark.settings(retention_days=30)
async def test_retention_erases_old_turns_and_keeps_notes(greenroom):
    from time import time

    from greenroom.bot.store import defer

    ana, long_ago = greenroom.person("Ana"), time() - 31 * 86400
    await ana.says("The secret word is florbix.", at=long_ago)
    await ana.says("/remember I like figs", at=long_ago)
    await ana.says("My boat is red.")
    defer(tx := greenroom.services.redis.pipeline(), "expire")
    await tx.execute()
    assert not await knows(greenroom, ana)
    assert "figs" in greenroom.model.last_prompt and "boat is red" in greenroom.model.last_prompt
