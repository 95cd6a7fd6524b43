import pytest

from tests.features.lookups.helpers import asked, script, statuses

PROBLEM = "A crate holds 24 bottles. I have 7 crates and give away 19 bottles. How many are left?"


async def test_the_result_stands_under_the_personas_words_whatever_they_say(greenroom):
    greenroom.model.will_say("That makes 13.", "A half.")
    ana = greenroom.person("Ana")

    answer = await ana.says("/math 15% of 80")

    assert (answer.posts[0].words, answer.posts[0].notice.block) == ("That makes 13.", "15% of 80 = 12")
    assert "15% of 80 = 12" in greenroom.model.last_prompt
    assert len(greenroom.model.chats) == 1
    assert "1/3 + 1/6 = 1/2 = 0.5" in await ana.says("math: 1/3+1/6")


async def test_a_word_problem_is_translated_by_the_model_and_computed_by_code(greenroom):
    script(greenroom.model, Translation={"expressions": ["bottles = 24 * 7", "bottles - 19"]})
    ana = greenroom.person("Ana")

    answer = await ana.says(f"/math {PROBLEM}")

    assert "bottles = 24 * 7 = 168\nbottles - 19 = 149" in answer
    assert "Turning that into a calculation…" in statuses(greenroom, ana.dm)

    script(greenroom.model, Translation={"expressions": ["left = 24 * 7 - 19 = 150"]})
    assert "24 * 7 - 19 = 149" in await ana.says(f"/math {PROBLEM}")

    script(greenroom.model, Translation={"expressions": ["24 * 7 = 160"]})
    assert "24 * 7 = 168" in await ana.says(f"/math {PROBLEM}")

    script(greenroom.model, Translation={"expressions": ["167 - 19"]})
    assert "The model supplied 167" in await ana.says(f"/math {PROBLEM}")


async def test_a_models_guess_or_nonsense_is_never_given_as_a_result(greenroom):
    ana = greenroom.person("Ana")
    example = ["cost = 7 * 3", "50 - cost"]
    for expressions in (["150"], ["left = 150"], ["150 bottles"], ["__import__('os')"], [], example, "So, 150."):
        script(greenroom.model, Translation={"expressions": expressions})
        before = len(asked(greenroom.model, "Translation"))

        answer = await ana.says("/math A crate holds 24 bottles. How many are in 3 crates?")

        assert "could not turn that into a calculation" in answer and not answer.speakers, expressions
        assert len(asked(greenroom.model, "Translation")) - before <= 2


async def test_with_a_useless_model_an_expression_inside_a_sentence_is_still_worked_out(greenroom):
    answer = await greenroom.person("Ana").says("/math Could you tell me 12 * (3 + 4) my dear friend")
    assert "12 * (3 + 4) = 84" in answer and "only the expression" in answer


@pytest.mark.parametrize(
    ("text", "reason"), [("9**9**9", "too large"), ("1/0", "division by zero"), ("sin(37)", "degrees or radians")]
)
async def test_a_refusal_or_a_question_costs_no_model_call(greenroom, text, reason):
    assert reason in await greenroom.person("Ana").says(f"/math {text}")
    assert not greenroom.model.chats


async def test_an_endless_calculation_is_cut_off_while_other_chats_go_on(greenroom):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    await ana.sends("/math factor(2^512 + 1)")
    await greenroom.until(lambda: statuses(greenroom, ana.dm))

    assert "6 * 7 = 42" in await ben.says("/math 6*7")
    assert not any(post.finished for post in greenroom.screen(ana.dm))

    plot = await ben.says("/math plot sin(x)")
    await greenroom.core.settled(ana.dm)
    assert plot.files["plot.png"].startswith(b"\x89PNG")
    assert "takes too long" in greenroom.screen(ana.dm)[-1].text
    assert "x = 4" in await ana.says("/math 2x + 3 = 11")


async def test_stop_ends_a_calculation(greenroom):
    ana = greenroom.person("Ana")
    await ana.sends("/math factor(2^512 + 1)")
    await greenroom.until(lambda: statuses(greenroom, ana.dm))

    await ana.says("/stop")

    assert not any("too long" in post.text or post.speaker for post in greenroom.screen(ana.dm))
    assert "2 + 2 = 4" in await ana.says("/math 2+2")
