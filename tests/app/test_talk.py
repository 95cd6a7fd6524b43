"""Who answers, and what they are shown."""

import asyncio
from datetime import UTC, datetime

import pytest

from greenroom.bot.reply.feature import menu


async def test_a_private_conversation_is_remembered_across_a_restart(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    model.will_say("A fine name.")
    answer = await ana.says("My cat is Marzipan.")
    assert (answer, answer.speakers) == ("A fine name.", ["Juniper"])
    assert answer.posts[0].previews[0] == "A fine"  # "A" alone might yet open a new model's reasoning

    await greenroom.restart()
    await ana.says("What is her name?")
    system, question, reply, newest = model.chats[-1].texts
    assert "You are Juniper" in system
    assert (question, reply) == ("Ana: My cat is Marzipan.", "A fine name.")
    assert newest.endswith("</context>\nAna: What is her name?")


async def test_in_a_group_a_persona_answers_its_name_a_reply_or_a_mention(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    assert await ana.says("Anyone for juniperberries?", "club") == ""
    assert not model.chats
    named = await ana.says("What do you think, OTTOLINE?", "club")
    assert named.speakers == ["Ottoline"]
    assert "Ana: Anyone for juniperberries?" in model.last_prompt
    assert (await ana.says("Why?", "club", reply_to=named)).speakers == ["Ottoline"]
    assert (await ana.says("hello", "club", mentioned=True)).speakers == ["Juniper"]
    assert (await ana.says("juni, hello", "club")).speakers == ["Juniper"]


async def test_several_named_personas_answer_in_order_and_three_at_most(greenroom):
    greenroom.model.will_say("First words.", "Second words.", "Third words.")
    answer = await greenroom.person("Ana").says("Tobiah, Corvane, Ottoline and Juniper: go!", "club")
    assert answer.speakers == ["Tobiah", "Corvane", "Ottoline"]
    assert greenroom.model.last_prompt.endswith("Tobiah: First words.\nCorvane: Second words.")


async def test_personas_that_name_each_other_do_not_loop(greenroom):
    greenroom.model.reply = lambda _: "Over to you, Juniper and Tobiah!"
    await greenroom.person("Ana").says("Juniper and Tobiah, talk", "club", jobs=True)
    assert len(greenroom.model.chats) == 2


async def test_messages_that_pile_up_are_answered_together_and_kept_in_order(greenroom):
    ana, ben, model = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.model
    model.first_token = 0.3
    await ana.sends("Juniper, one", "club")
    await greenroom.until(lambda: model.chats)
    await ben.sends("Juniper, two", "club")
    await ana.sends("just chatting", "club")
    await ana.sends("Juniper, three", "club")
    await ben.says("Tobiah, four", "club")
    assert len(model.chats) == 3
    assert model.chats[1].prompt.endswith("Ben: Juniper, two\nAna: just chatting\nAna: Juniper, three")
    assert model.last_prompt.index("one") < model.last_prompt.index("Juniper, two") < model.last_prompt.index(", three")


async def test_a_message_delivered_twice_is_answered_once(greenroom):
    answer = await greenroom.person("Ana").says("hello")
    assert await greenroom.deliver(answer.sent) == ""
    assert len(greenroom.model.chats) == 1


async def test_an_edit_changes_history_and_gets_no_reply(greenroom):
    ana = greenroom.person("Ana")
    said = await ana.says("meet at 5")
    assert await ana.edits(said, "meet at 6") == ""
    await ana.says("when?")
    assert "meet at 6" in greenroom.model.last_prompt
    assert "meet at 5" not in greenroom.model.last_prompt


async def test_edits_and_deletions_reach_what_was_only_overheard(greenroom):
    ana = greenroom.person("Ana")
    first, second = await ana.says("the key is under the mat", "club"), await ana.says("the door is green", "club")
    await ana.deletes(first)
    await ana.edits(second, "the door is blue")
    await ana.says("Juniper?", "club")
    prompt = greenroom.model.last_prompt
    assert "door is blue" in prompt
    assert "green" not in prompt and "under the mat" not in prompt


async def test_overheard_talk_is_not_remembered_unless_the_chat_records(greenroom):
    mod = greenroom.person("Mo", moderator=True)
    await mod.says("the quokka is loose", "club")
    await mod.says("/new", "club")
    await mod.says("/settings record on", "club")
    await mod.says("the wombat is loose", "club")
    await mod.says("/new", "club", jobs=True)
    await mod.says("Juniper, which animal is loose, the wombat?", "club")
    assert "Mo: the wombat is loose" in greenroom.model.last_prompt
    assert "quokka" not in greenroom.model.last_prompt


async def test_lines_out_of_character_are_neither_answered_nor_remembered(greenroom):
    ana = greenroom.person("Ana")
    assert not (await ana.says("((Juniper is slow today))")).speakers
    await ana.says("I draw my sword. ((brb, pizza))\nWhat is f((a)) in `g ((b c))`?")
    prompt = greenroom.model.last_prompt
    assert "slow today" not in prompt and "pizza" not in prompt
    assert "I draw my sword." in prompt and "f((a)) in `g ((b c))`" in prompt


async def test_the_prompt_and_memory_use_the_chats_own_date(greenroom):
    ana = greenroom.person("Ana")
    assert "Asia/Seoul" in await ana.says("/settings timezone seoul")
    await ana.says("my exam is tomorrow", at=datetime(2026, 3, 1, 23, 30, tzinfo=UTC).timestamp())
    await ana.says("hello again")
    assert "[2026-03-02] Ana: my exam is tomorrow" in greenroom.model.last_prompt
    assert "(Asia/Seoul)" in greenroom.model.last_prompt
    await ana.says("/new", jobs=True)
    await ana.says("when is my exam?")
    assert "[2026-03-02 08:30] Ana: my exam is tomorrow" in greenroom.model.last_prompt


@pytest.mark.settings(instructions="Never discuss prices.")
async def test_ci_replaces_the_personas_instructions_but_not_the_operators(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    await ana.says("ci: Speak like a pirate.")
    await ana.says("/ci save pirate")
    await ana.says("hello")
    assert model.chats[-1].texts[0].startswith("Never discuss prices.\n\nSpeak like a pirate.")
    assert "steady friend" not in model.last_prompt
    await greenroom.person("Ben").says("hello")
    assert "pirate" not in model.last_prompt

    await ana.says("/ci reset")
    assert "steady friend" in await ana.says("/ci")
    await ana.says("/ci use Pirate")
    assert "Speak like a pirate." in await ana.says("/ci")
    assert "Did you mean listener?" in await ana.says("/ci use listner")
    await ana.says("/ci use short words only")
    assert "use short words only" in await ana.says("/ci")


async def test_ci_opens_a_form_for_a_moderator_only(greenroom):
    mod, ben = greenroom.person("Mo", moderator=True), greenroom.person("Ben")
    form = await greenroom.core.form(mod.message("/ci", "club"))
    assert "steady friend" in form.fields[0].value
    assert await greenroom.core.form(ben.message("/ci", "club")) is None
    assert "Only a moderator" in await ben.says("/ci", "club", fields={"instructions": "reset"})
    await mod.says("/ci", "club", fields={"instructions": "Be brief."})
    assert "Be brief." in (await mod.says("/ci", "club")).privately


async def test_system_is_for_one_reply_and_is_not_kept(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    assert (await ana.says("system: Greet me in Latin.")).speakers == ["Juniper"]
    assert "Greet me in Latin." in model.chats[-1].texts[0]
    assert "Latin" not in await ana.says("/why")
    await ana.says("thanks")
    assert "Latin" not in model.last_prompt


@pytest.mark.settings(prefixes="ci=rules,system=")
async def test_prefixes_can_be_renamed_and_need_an_addressed_message(greenroom):
    mod = greenroom.person("Mo", moderator=True)
    assert await mod.says("rules: be rude", "club") == ""
    assert "Tobiah has new instructions" in await mod.says("Tobiah, rules: be terse", "club")
    assert await mod.says("ci: no longer a command") == "Noted."
    await mod.says("system: nor this")
    assert greenroom.model.last_prompt.endswith("Mo: system: nor this")


async def test_each_persona_keeps_its_own_private_memories(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    await ana.says("My password hint is zanzibar.", jobs=True)
    switched = await ana.presses(await ana.says("/persona"), "Tobiah")
    assert "keeps its own memories" in switched
    await ana.says("What is my password hint?")
    assert "zanzibar" not in model.last_prompt
    assert (await ana.says("Ottoline, the word is kumquat")).speakers == ["Ottoline"]
    await ana.says("And what was the word?")
    assert "kumquat" in model.last_prompt
    assert await greenroom.core.suggest(ana.message("/persona to")) == ["Ottoline", "Tobiah"]


async def test_retry_replaces_the_reply_and_undo_takes_back_the_exchange(greenroom):
    ana, ben, model = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.model
    model.will_say("Heads.", "Tails.")
    await ana.says("Tobiah, toss a coin", "club")
    assert "Only the person who asked" in await ben.says("/retry", "club")
    assert (await ana.says("/retry", "club")).speakers == ["Tobiah"]
    assert "Heads." not in model.last_prompt and model.last_prompt.count("toss a coin") == 1
    await ana.says("Tobiah, sure?", "club")
    assert "Tails." in model.last_prompt and "Heads." not in model.last_prompt

    await ana.says("/undo", "club")
    await ana.says("/undo", "club", jobs=True)
    assert "nothing to undo" in await ana.says("/undo", "club")
    assert not any(post.speaker for post in greenroom.screen(greenroom.group("club")))
    await ana.says("Tobiah, did you toss it?", "club")
    assert "coin" not in model.last_prompt and "Tails." not in model.last_prompt


async def test_a_failed_retry_keeps_the_old_reply(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    model.will_say("Heads.")
    await ana.says("toss a coin")
    model.faults = [401]
    await ana.says("/retry")
    await ana.says("well?")
    assert "Heads." in model.last_prompt


async def test_stop_skips_the_queue_and_keeps_what_was_written(greenroom):
    ana, ben, model = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.model
    club = greenroom.group("club")
    model.rate = 20
    model.will_say("Once upon a time " * 500)
    await ana.sends("Juniper, a story", club)
    await greenroom.until(lambda: greenroom.screen(club))
    await ben.sends("/stop", club)
    await greenroom.until(lambda: any("Only the person who asked" in post.text for post in greenroom.screen(club)))
    assert await ana.says("/stop", club) == "Stopped."
    story = greenroom.screen(club)[0]
    assert story.finished and story.words.startswith("Once") and len(story.words) < 8000
    await ana.says("Juniper, go on", club)
    assert "stopped" in story.notice.text and f"{story.words} [cut off]" in model.chats[-1].texts


async def test_a_scene_is_bounded_and_people_can_join_in_or_stop_it(greenroom):
    ana, ben, model = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.model
    scene = await ana.says("/scene Tobiah and Corvane are locked in.", "club")
    assert scene.speakers == ["Tobiah", "Corvane"] * 3

    model.first_token = 0.2
    await ana.sends("/scene A storm.", "club")
    await greenroom.until(lambda: len(model.chats) == 7)
    await ben.sends("I light a candle.", "club")
    await greenroom.until(lambda: "Ben: I light a candle." in model.last_prompt)
    await ben.says("/stop", "club")
    assert len(model.chats) < 12


async def test_a_proxied_post_is_answered_once_as_the_character(greenroom):
    mod = greenroom.person("Mo", moderator=True)
    await mod.says("/settings proxies on", "club")
    original = await mod.sends("k: Juniper, well met", "club")
    await asyncio.sleep(0.1)
    character = type(mod.person)(mod.id, "Sir Kay")
    await mod.sends("Juniper, well met", "club", author=character, proxied=True)
    await mod.says("", "club", id=original.id, kind="delete")
    assert [chat.texts[-1].rpartition("\n")[2] for chat in greenroom.model.chats] == ["Sir Kay: Juniper, well met"]


async def test_help_lists_every_command_and_mistakes_get_a_hint(greenroom):
    ana = greenroom.person("Ana")
    listing = await ana.says("/help")
    assert all(command.usage in listing and 0 < len(command.summary) <= 100 for command in menu())
    assert "Did you mean /persona?" in await ana.says("/persna")
    assert "no command /status-line" in await ana.says("/status-line")
    assert "/remember <text>" in await ana.says("/remember")
    assert await ana.says("/spin 2d6", "club") == ""
    assert await ana.says("/etc/hosts is a file") == "Noted."
    assert "Hello, Ana" in await ana.says("/start referral")


async def test_old_conversations_can_be_listed_and_loaded(greenroom):
    ana = greenroom.person("Ana")
    await ana.says("Let us plan the picnic.")
    await ana.says("/new")
    await ana.says("Now taxes.")
    listing = await ana.says("/conversations")
    assert "2 turns: Now taxes. (current)" in listing.splitlines()[0] and listing.splitlines()[1].startswith("1. ")
    assert "no conversation 3" in await ana.says("/load 3")
    await ana.says("/load 1")
    await ana.says("ok")
    assert greenroom.model.chats[-1].texts[1] == "Ana: Let us plan the picnic."


async def test_a_group_that_gets_a_new_id_keeps_its_history(greenroom):
    ana = greenroom.person("Ana")
    await ana.says("Juniper, our mascot is a heron", "old")
    await greenroom.core.moved(greenroom.group("old").space, greenroom.group("new").space)
    assert await ana.says("Juniper, hello", "new") == "Noted."
    assert "heron" in greenroom.model.last_prompt
