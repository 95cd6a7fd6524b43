"""/chain."""

import pytest


async def test_the_person_or_the_model_gives_the_action(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    assert "story: A story" in await ana.says("/chain")
    await ana.says("/persona Corvane")
    model.will_say("The lamp is out.", "The stairs creak.", "Mira jumps.", "Cold water.", "Dawn.")

    opening = await ana.says("/chain story hero=Mira Vale place=a ship")
    assert opening.speakers == ["Corvane"] and "What does Mira Vale do next?" in opening
    assert "set in a ship" in model.last_prompt and "You are Corvane" in model.last_prompt

    await greenroom.restart()
    second = await ana.says("climbs the ${place} stairs")
    assert "now: climbs the ${place} stairs" in model.last_prompt and "The lamp is out." in model.last_prompt
    assert len(model.chats) == 2

    invented = await ana.presses(second, "Invent it")
    assert invented.startswith("Mira jumps.\n\nCold water.") and len(model.chats[2].texts) == 1
    assert "now: Mira jumps." in model.last_prompt and "one short sentence" not in model.last_prompt

    assert await ana.says("swims") == "Dawn.\n\nThat is the end of story."
    assert await ana.says("Thanks") == "Noted." and "now: Thanks" not in model.last_prompt


async def test_a_chain_ends_on_request_or_when_its_turns_are_erased(greenroom):
    ana = greenroom.person("Ana")
    for ending in ("/chain stop", "/stop", "/new", "/undo"):
        await ana.says("/chain story finds a key")
        assert "now: finds a key" in greenroom.model.last_prompt
        await ana.says(ending)
        assert await ana.says("Hello") == "Noted."
    assert "No chain is waiting" in await ana.says("/chain next")
    assert "Did you mean story?" in await ana.says("/chain stroy")
    assert "Did you mean hero?" in await ana.says("/chain story heor=Mira")
    assert "no chain called" in await ana.says("/chain ../chains/story")


async def test_in_a_group_others_may_talk_or_join_in(greenroom):
    ana, ben, model = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.model
    opening = await ana.says("/chain story", group="friends")

    assert await ben.says("Juniper, what time is it?", group="friends") == "Noted."
    assert "moderator" in await ben.says("/chain stop", group="friends")
    await ben.says("/chain next knocks", group="friends")
    assert "now: knocks" in model.last_prompt
    await ana.says("waits", group="friends", reply_to=opening)
    assert "now: waits" in model.last_prompt


@pytest.mark.settings(person_budget="300")
async def test_a_budget_stops_a_chain(greenroom):
    answer = await greenroom.person("Ana").says("/chain story auto")
    assert "budget" in answer and 0 < len(greenroom.model.chats) < 4


@pytest.mark.logs_errors("bad/project.yaml")
async def test_an_installed_json_chain_shows_words_and_keeps_the_chat_s_model(greenroom, write):
    project = """blocks:
    - configuration: {requestParams: {model: old-model}}
      executions: [{promptChain: [a.prompt], chainRuns: 2, responseFormat: json}]"""
    files = {"c/tale/project.yaml": project, "c/tale/a.prompt": "Go on, ${name}.", "c/bad/project.yaml": "blocks: 1"}
    await greenroom.restart(chains_dir=write(files).parent.parent)
    ana, model = greenroom.person("Ana"), greenroom.model
    model.will_say('{"name": "Io", "tale": "It began."}', '{"name": "Io", "tale": "It ended."}')

    answer = await ana.says("/chain tale")

    assert [post.words for post in answer.posts if post.speaker] == ["name: Io\n\nIt began.", "It ended."]
    assert model.chats[-1].texts[-1] == "Go on, Io." and "Juniper" in model.last_prompt
    assert model.chats[-1].body["model"] == model.name
    assert await ana.says("/chain bad") == "The chain bad has a mistake. The operator can find it in the bot's log."


async def test_a_chains_prompts_are_not_what_the_person_said_about_themselves(greenroom):
    ana = greenroom.person("Ana")
    await ana.says("We are expecting a baby in June.")
    await ana.says("/chain story hero=Mira")
    assert "We are telling a story" in greenroom.model.last_prompt
    await ana.says("/chain stop")
    await greenroom.finish_jobs()
    about_her = (await ana.says("/memories")).partition("about yourself:")[2].partition("\n\n")[0]
    assert "expecting a baby" in about_her and "telling a story" not in about_her
