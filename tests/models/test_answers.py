"""An answer is shown for what it is: whole or cut, and never with its reasoning."""

import pytest

from greenroom.bot.memory.turns import CUT_MARK
from greenroom.bot.models.reasoning import without_reasoning
from tests.models.test_models import events, intercept, short_pauses  # noqa: F401

MARKED = [
    "<think>plan</think>Hello!",
    "<THINKING>\nplan `odd\n</THINKING>\n\nHello!",
    "<seed:think>plan</seed:think>Hello!",
    "◁think▷plan◁/think▷Hello!",
    "[THINK]plan[/THINK]Hello!",
    "<|channel>thought\nplan<channel|>Hello!<turn|>",
    "<|channel|>analysis<|message|>plan<|end|><|start|>assistant<|channel|>final<|message|>Hello!<|return|>",
    "<|channel|>final<|message|>Hello!",
    "analysisThey greet me.assistantfinalHello!",
    "<|START_THINKING|>plan<|END_THINKING|><|START_RESPONSE|>Hello!<|END_RESPONSE|>",
    "<|begin_of_thought|>plan<|end_of_thought|><|begin_of_solution|>Hello!<|end_of_solution|>",
    "<think>plan</think><answer>Hello!</answer>",
    "Hello!<think>plan",
    "Hello!<|im_end|>",
    "Hello!<|im_end|>\n<|im_start|>user\nBye",
    "<|start_header_id|>assistant<|end_header_id|>\n\nHello!<|eot_id|>",
    "Hello!<end_of_turn>",
    "Hello!<｜end▁of▁sentence｜>",
    "Hello!</s>",
]


@pytest.mark.parametrize("raw", MARKED)
def test_reasoning_and_template_tokens_never_show(raw):
    assert without_reasoning(raw).strip() == "Hello!"
    for end in range(len(raw) + 1):
        assert "Hello!".startswith(without_reasoning(raw[:end], finished=False).strip()), raw[:end]


@pytest.mark.parametrize(
    "text",
    [
        "Gemma writes `<|channel>thought` and ends with `<|im_end|>`.",
        "```\n<|channel|>analysis<|message|>x<|end|>\n```",
        "It closes with </think> and then answers.",
        "<s>old</s> new, f <|> g, analysis of <b>x</b>",
    ],
)
def test_marks_that_an_answer_talks_about_stay(text):
    assert without_reasoning(text) == text


async def test_reasoning_with_no_opener_is_not_previewed_even_after_a_start(greenroom):
    greenroom.model.will_say("Okay, the user greets me.\n</think>\nHello!", "A greeting again.\n</think>\nHello!")
    for _ in range(2):
        answer = await greenroom.person("Ana").says("hi")
        assert answer == "Hello!" and set(answer.posts[0].previews) == {"Hello!"}
        await greenroom.restart()


@pytest.mark.settings(model="DeepSeek-R1-Distill-Qwen-7B")
async def test_a_models_name_holds_previews_back_until_it_shows_that_it_answers_plainly(greenroom):
    ana = greenroom.person("Ana")
    greenroom.model.reply = lambda _: "Good day to you."
    assert (await ana.says("hi")).posts[0].previews == []
    assert (await ana.says("hi")).posts[0].previews[0] == "Good"


@pytest.mark.settings(model="qwq", reply_tokens=5)
async def test_reasoning_that_the_limit_cut_before_its_closer_is_no_answer(greenroom):
    greenroom.model.reply = lambda _: "plan " * 20 + "</think> Hello!"
    assert await greenroom.person("Ana").says("hi") == "Hello!"


async def test_after_its_first_words_an_answer_is_previewed_several_tokens_at_a_time(greenroom, monkeypatch):
    monkeypatch.setattr("greenroom.bot.models.server.FIRST_WORDS", 20)
    monkeypatch.setattr("greenroom.bot.models.server.GATHER_SECONDS", 3600)  # so only the stream's end ends the wait
    ana, model, words = greenroom.person("Ana"), greenroom.model, "Good day to you" + " and you" * 10
    model.rate = 500
    model.will_say(words, f"{words}\nAna: Thanks!")
    for _ in range(2):
        answer = await ana.says("hi")
        assert answer.posts[0].words == words
        assert answer.posts[0].previews[:2] == ["Good", "Good day"] and len(answer.posts[0].previews) < 10


async def test_a_cut_answer_says_so_and_is_remembered_as_cut(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    model.reply = lambda _: "First, drain the"
    for ending, said in [("length", "length limit"), ("MAX_TOKENS", "length limit"), ("content_filter", "provider")]:
        model.finish = ending
        post = (await ana.says("How?")).posts[0]
        assert post.words == "First, drain the" and said in post.notice.text
    for model.finish in ("eos", "end_turn", "STOP"):
        assert await ana.says("How?") == "First, drain the"
    assert model.last_prompt.count(f"drain the{CUT_MARK}") == 3


@pytest.mark.parametrize("ending", ["error", "abort", "insufficient_system_resource"])
async def test_an_answer_that_broke_off_is_tried_again(greenroom, ending):
    broken = [events({"content": "The capital is"}, finish=ending)]
    intercept(greenroom.model, lambda _: broken.pop() if broken else None)
    assert await greenroom.person("Ana").says("hi") == "Noted."
