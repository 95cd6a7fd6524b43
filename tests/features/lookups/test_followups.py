"""A look-up is made in the light of the conversation."""

import pytest

from tests.features.lookups.helpers import asked, script

MOONS = {"title": "Moons", "link": "https://sky.example/moons", "snippet": "Mars has Phobos and Deimos."}
FIRST, SECOND, WHOLE = "What are the moons of Mars?", "and how big is the second one?", "How big is Deimos?"

pytestmark = pytest.mark.settings(serpapi_api_key="rig-vendor-key", search_steps=1)


def searches(greenroom):
    return [call.params["q"] for call in greenroom.vendors.calls if "q" in call.params]


async def test_a_follow_up_is_rewritten_from_what_this_chat_said(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    greenroom.vendors.results = [MOONS]
    script(model, "Phobos and Deimos [1].", Standalone={"question": WHOLE})
    assert "Looked up as" not in await ana.says(f"/google {FIRST}") and not asked(model, "Standalone")

    assert f"Looked up as: {WHOLE}" in await ana.says(f"/google {SECOND}")
    assert "Phobos and Deimos." in asked(model, "Standalone")[0] and model.last_prompt.endswith(SECOND)
    await ana.says("/retry")
    assert asked(model, "Standalone")[1] == asked(model, "Standalone")[0]
    await greenroom.person("Ben").says(f"/google {SECOND}")
    assert searches(greenroom) == [FIRST, WHOLE, WHOLE, SECOND]

    await ana.says(f"/wiki de: {SECOND}")
    assert asked(model, "Plan")[0] == WHOLE and asked(model, "Standalone")[-1].endswith(f"question: {SECOND}")


async def test_a_weak_model_neither_spoils_a_new_question_nor_loses_a_follow_up(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    greenroom.vendors.results = [MOONS]
    script(model, "Phobos and Deimos [1].", Standalone={"question": FIRST})
    await ana.says(f"/google {FIRST}")
    await ana.says(f"/google {SECOND}")
    assert searches(greenroom)[-1] == f"{FIRST} Phobos and Deimos. {SECOND}"
    for rewriting in (FIRST, "Which person composed Bolero?"):
        script(model, Standalone={"question": rewriting})
        await ana.says("/google Who wrote Bolero?")
        assert searches(greenroom)[-1] == "Who wrote Bolero?"


async def test_a_sum_goes_on_from_the_calculators_result_and_not_the_personas_words(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    script(model, "About four hundred.", Translation={"expressions": ["408 / 8"]})
    await ana.says("/math 12 * 34")
    assert "= 51" in await ana.says("/math share the lot among 8 friends")
    assert "408" in asked(model, "Translation")[0]
