import pytest


@pytest.fixture
def mod(greenroom):
    return greenroom.person("Mo", moderator=True)


async def test_each_named_persona_answers_in_order_and_sees_the_earlier_ones(greenroom, mod):
    greenroom.model.will_say("Left.", "Right.", "Straight on.")
    answer = await mod.says("Tobiah, Corvane, Juniper and Ottoline: which way?", "tavern")
    assert answer.speakers == ["Tobiah", "Corvane", "Juniper"]
    assert "Tobiah: Left.\nCorvane: Right." in greenroom.model.last_prompt


@pytest.mark.settings(scene_turns=4)
async def test_a_scene_is_bounded_even_if_they_keep_naming_each_other(greenroom, mod):
    greenroom.model.reply = lambda _: "And you, Tobiah? And you, Corvane?"
    answer = await mod.says("/scene Corvane and Tobiah are locked in.", "tavern", jobs=True)
    assert answer.speakers == ["Corvane", "Tobiah"] * 2
    assert len(greenroom.model.chats) == 4


@pytest.mark.settings(scene_turns=500)
async def test_people_can_join_a_scene_and_stop_it(greenroom, mod):
    ana, model = greenroom.person("Ana"), greenroom.model
    await ana.sends("/scene A storm is coming.", "tavern")
    await greenroom.until(lambda: model.chats)
    await greenroom.person("Ben").sends("I bar the door.", "tavern")
    await greenroom.until(lambda: "Ben: I bar the door." in model.last_prompt)
    await ana.says("/stop", "tavern")
    await greenroom.finish_jobs()
    assert len(model.chats) < 400


async def test_out_of_character_lines_are_neither_answered_nor_remembered(greenroom, mod):
    await mod.says("/settings record on", "tavern")
    assert not await mod.says("((Corvane is overpowered, zanthor))", "tavern")
    assert not (await mod.says("((back in five, zanthor))")).speakers
    assert await mod.says("Corvane, I bow. ((zanthor))", "tavern", jobs=True)
    assert await mod.says("Corvane, I ((sorry, zanthor)) bow again.", "tavern", jobs=True)
    await mod.says("Corvane, what did I say?", "tavern")
    assert "I bow." in greenroom.model.last_prompt
    assert all("zanthor" not in request.prompt for request in greenroom.model.chats)


@pytest.mark.parametrize("strategy", ["window", "summary", "vector"])
async def test_an_absent_persona_neither_hears_nor_recalls(greenroom, mod, strategy):
    model = greenroom.model
    await mod.says(f"/memory {strategy}", "tavern")
    await mod.says("/cast remove Tobiah", "tavern")
    assert not await mod.says("Tobiah, are you there?", "tavern")
    secret = await mod.says("Corvane, the vault password is zanthor.", "tavern")
    await mod.says("/remember The spare vault password is zanthor too.", "tavern")
    await mod.says("Nobody tell him the vault password zanthor.", "tavern", jobs=True)
    await mod.says("/cast all", "tavern")

    for later in (False, True):
        for reply_to in (None, secret.sent):
            answer = await mod.says("Tobiah, what is the vault password?", "tavern", reply_to=reply_to)
            assert answer.speakers == ["Tobiah"]
            assert "zanthor" not in model.last_prompt
        await mod.says("Juniper, what is the vault password?", "tavern")
        assert "zanthor" in model.last_prompt
        if not later:
            await mod.says("/new", "tavern", jobs=True)
