"""Living with model servers: their faults, their quirks and their limits."""

import asyncio
import json
import socket

import pytest
from aiohttp import web

from greenroom.bot.models import client, quirks
from greenroom.bot.models.gate import BACKGROUND, Gate
from greenroom.bot.models.reasoning import without_reasoning
from rig.base import json_response


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(client, "PAUSES", (0.01,) * len(client.PAUSES))


def intercept(model, answer):
    """Let `answer(body)` respond in the stand-in's place, when it returns something."""
    usual = model._chat

    async def chat(request, seen):
        response = answer(seen.body)
        return await usual(request, seen) if response is None else response

    model._chat = chat


def refusal(text, status=400, **fields):
    return json_response({"error": {"message": text, **fields}}, status)


def events(*deltas, finish="stop"):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas] + [{"choices": [{"finish_reason": finish}]}]
    return web.Response(
        text="".join(f"data: {json.dumps(c)}\r\n\r\n" for c in chunks), content_type="text/event-stream"
    )


@pytest.mark.settings(model_timeout=1)
async def test_passing_faults_are_survived(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    model.reply = lambda _: "One two three four."
    for faults in ([500, 500, 500], [429], ["cut"], ["short"], ["error"], ["hang"]):
        model.faults = list(faults)
        assert await ana.says("hello") == "One two three four.", faults
        assert not model.faults


async def test_a_lasting_fault_gets_a_reason_and_retry_answers_it(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    model.fault_for = lambda _: "cut"
    failed = await ana.says("Tobiah, are you there?", "club")
    assert "broke off" in failed and len(greenroom.screen(failed.sent.chat)) == 1
    model.fault_for = lambda _: None
    assert (await ana.presses(failed, "Retry")).speakers == ["Tobiah"]
    assert model.last_prompt.count("are you there?") == 1


async def test_roles_still_alternate_after_a_failed_call(greenroom):
    greenroom.model.faults = [401]
    assert "OPENAI_API_KEY" in await greenroom.person("Ana").says("Juniper, one", "club")
    await greenroom.person("Ben").says("two", "club")
    assert await greenroom.person("Cy").says("Juniper, three", "club") == "Noted."
    assert "Ana: Juniper, one\nBen: two" in greenroom.model.last_prompt


async def test_no_credit_is_not_retried_and_the_servers_words_are_not_shown(greenroom):
    intercept(greenroom.model, lambda _: refusal("key rig-model-key is broke", 429, type="insufficient_quota"))
    answer = await greenroom.person("Ana").says("hello")
    assert "out of credit" in answer and "rig-model-key" not in answer
    assert len(greenroom.model.chats) == 1


async def test_a_refused_parameter_is_left_out_from_then_on(greenroom):
    def picky(body):
        if "max_tokens" in body:
            return refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return (
            json_response([{"error": {"message": 'Unknown name "stream_options"'}}], 400)
            if "stream_options" in body
            else None
        )

    await greenroom.restart(reply_tokens=50)
    intercept(greenroom.model, picky)
    ana = greenroom.person("Ana")
    assert await ana.says("hello") == await ana.says("again") == "Noted."
    assert len(greenroom.model.chats) == 4
    assert greenroom.model.chats[-1].body["max_completion_tokens"] == 50
    assert "estimated" in await ana.says("/usage")


@pytest.mark.parametrize(
    "deltas",
    [
        [{"content": "<thi"}, {"content": "nk>plan</think>Hi"}],
        [{"content": "plan</th"}, {"content": "ink>\n\nHi"}],
        [{"reasoning_content": "plan"}, {"reasoning": "plan", "content": None}, None, {"content": "Hi"}],
    ],
)
async def test_reasoning_is_neither_shown_nor_remembered(greenroom, deltas):
    intercept(greenroom.model, lambda _: events(*deltas))
    ana = greenroom.person("Ana")
    assert await ana.says("hello") == "Hi"
    again = await ana.says("again")
    assert set(again.posts[0].previews) == {"Hi"}
    assert "plan" not in greenroom.model.last_prompt


@pytest.mark.parametrize(
    "text", ["Write `<think>` and `</think>`.", "```\n<think>x</think>\n```", "a <think> tag", "1 < 2 [x]"]
)
def test_tags_that_an_answer_talks_about_stay(text):
    assert without_reasoning(text) == text


async def test_a_model_is_cut_where_it_speaks_for_others(greenroom):
    greenroom.model.will_say("Juniper: Hello!\nNote: it is late.\n```\nAna: 1\n```\n**Ana:** I love it\nTobiah: Me too")
    answer = await greenroom.person("Ana").says("Juniper, hi", "club")
    assert answer.posts[0].words == "Hello!\nNote: it is late.\n```\nAna: 1\n```"
    assert "began to speak for someone else" in answer.posts[0].notice.text


async def test_a_model_may_quote_what_was_really_said(greenroom):
    greenroom.model.will_say("The log reads:\nAna: read me the log\nThat is all.\nAna: read me the news")
    answer = await greenroom.person("Ana").says("read me the log")
    assert answer.posts[0].words == "The log reads:\nAna: read me the log\nThat is all."


@pytest.mark.parametrize("copied", ["<context>\nNow: Friday.\n</context>\nHello!", "<context>\nHello!\n</context>"])
async def test_the_prompts_own_tags_are_not_shown(greenroom, copied):
    greenroom.model.will_say(copied)
    answer = await greenroom.person("Ana").says("hi")
    assert answer == "Hello!" and "context" not in "".join(answer.posts[0].previews)


async def test_an_empty_answer_gets_a_reason(greenroom):
    greenroom.model.reply = lambda _: "<think>hm</think>"
    assert "empty answer" in await greenroom.person("Ana").says("hello")


@pytest.mark.settings(context_tokens=4096)
async def test_korean_history_is_trimmed_by_real_tokens(greenroom):
    import toktok

    ana, model = greenroom.person("민지"), greenroom.model
    model.reply = lambda _: "그렇군요, 오늘 하루도 정말 수고 많으셨어요. 더 이야기해 주세요."
    await ana.says("/memory buffer")
    for number in range(100):
        await ana.says(f"{number}번째 이야기입니다. 오늘은 도서관에서 오래된 역사책을 읽었어요.")
    sizes = [
        sum(toktok.batch_count([*chat.texts, json.dumps(chat.body["tools"])], "cl100k_base")) for chat in model.chats
    ]
    assert 2000 < max(sizes) < 4096 - 500


async def test_the_budget_is_lowered_when_the_server_refuses(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    await ana.says("/memory buffer")
    model.context_limit = 1500
    for number in range(12):
        assert await ana.says(f"Part {number}. " + "All work and no play. " * 30) == "Noted."
    assert [chat.fault for chat in model.chats].count(400) == 1
    assert "too long for the model" in await ana.says("word " * 5000)


@pytest.mark.settings(tools="none")  # so that the prompt is smaller than any model's window
@pytest.mark.parametrize(
    ("text", "status"), [("Context size has been exceeded.", 500), ("context length exceeded", 400)]
)
async def test_an_error_that_is_not_about_this_prompt_leaves_the_budget(greenroom, text, status):
    ana, errors = greenroom.person("Ana"), [refusal(text, status)]
    intercept(greenroom.model, lambda _: errors.pop() if errors else None)
    assert (await ana.says("hi") == "Noted.") == (status == 500)
    await ana.says(long := "All work and no play. " * 300 + "Why?")
    assert long in greenroom.model.last_prompt


async def test_a_lowered_budget_recovers(greenroom, monkeypatch):
    ana, model = greenroom.person("Ana"), greenroom.model
    model.context_limit, long = 1000, "All work and no play. " * 300 + "Why?"
    await ana.says(long)
    assert long not in model.last_prompt
    model.context_limit, later = 0, quirks.monotonic() + quirks.LOWERED_SECONDS
    monkeypatch.setattr(quirks, "monotonic", lambda: later)
    await ana.says(long)
    assert long in model.last_prompt


@pytest.mark.settings(reply_tokens=200)
@pytest.mark.parametrize("thoughts", [600, 197])
async def test_the_room_to_reason_fits_the_window(greenroom, thoughts):
    ana, model = greenroom.person("Ana"), greenroom.model
    model.context_limit = 4000
    model.reply = lambda _: "<think>" + "hm " * thoughts + "</think> It is forty and two."
    assert await ana.says("hi") == "It is forty and two."
    assert await ana.says(long := "All work and no play. " * 200 + "Why?") == "It is forty and two."
    assert long in model.last_prompt and [chat.fault for chat in model.chats].count(400) <= 1


@pytest.mark.parametrize(
    ("text", "wait"),
    [
        ("Rate limit reached. Please try again in 4.5s. Upgrade at https://example.org/settings/billing", 4.5),
        ("You exceeded your current quota, please check your plan and billing details. Please retry in 20s.", 20),
        ("{'message': 'check your plan and billing details', 'retryDelay': '36s'}", 36),
        ("Please try again in 1m2s. See billing.", 62),
        ("Please try again in 250ms.", 0.25),
        ("Please retry after 7 seconds.", 7),
        ("You exceeded your current quota, please check your plan and billing details.", None),
        ("Your project has exceeded its monthly spending cap.", None),
    ],
)
def test_a_rate_limit_is_told_from_an_empty_account(text, wait):
    failure = quirks.Failure(429, text)
    assert (failure.wait, failure.explain("m").passing) == (wait or 0, wait is not None)
    assert ("out of credit" in str(failure.explain("m"))) == (wait is None)


async def test_a_rate_limit_is_waited_out_for_as_long_as_its_text_says(greenroom):
    errors = [refusal("Please try again in 300ms. More at /billing", 429)]
    intercept(greenroom.model, lambda _: errors.pop() if errors else None)
    assert await greenroom.person("Ana").says("hi") == "Noted."
    assert greenroom.model.chats[1].at - greenroom.model.chats[0].at >= 0.29


@pytest.mark.parametrize("contained", [True, False])
async def test_localhost_in_a_container_names_the_host(greenroom, monkeypatch, tmp_path, contained):
    monkeypatch.setattr(client, "CONTAINER_SIGNS", [tmp_path if contained else tmp_path / "absent"])
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        await greenroom.restart(openai_base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        answer = await greenroom.person("Ana").says("hi")
    assert "could not reach" in answer and ("host.docker.internal" in answer) == contained


@pytest.mark.settings(model="", models="big,small")
async def test_the_model_comes_from_the_server_and_a_chat_can_switch(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    assert "not on offer" in await ana.says("/model gigantic")
    await ana.says("hello")
    await ana.presses(await ana.says("/model"), "small")
    await ana.says("hello")
    assert [chat.body["model"] for chat in model.chats] == ["rig-model", "small"]


async def test_streaming_can_be_turned_off_for_a_chat_or_altogether(greenroom):
    ana = greenroom.person("Ana")
    await ana.says("/settings streaming off")
    assert (await ana.says("hello")).posts[0].previews == []
    await greenroom.restart(streaming=False)
    answer = await greenroom.person("Ben").says("hello")
    assert (answer, answer.posts[0].previews, greenroom.model.chats[-1].body["stream"]) == ("Noted.", [], False)


@pytest.mark.settings(model_concurrency=1, queue_limit=2)
async def test_overload_is_a_bounded_queue_with_a_notice(greenroom, monkeypatch):
    monkeypatch.setattr("greenroom.bot.models.gate.NOTICE_AFTER", 0.01)
    greenroom.model.first_token = 0.5
    people = [greenroom.person(name) for name in "ABCD"]
    answers = await asyncio.gather(*(person.says("hello") for person in people))
    assert answers.count("Noted.") == 3 and sum("too many messages" in answer for answer in answers) == 1
    waited = [post for person in people for post in greenroom.screens[person.id] if "queue" in "".join(post.previews)]
    assert len(waited) == 2 and all(post.deleted for post in waited)


async def test_the_queue_takes_turns_among_spaces_with_background_work_last():
    gate, served = Gate(1, 10), []

    async def call(space):
        async with gate.turn(space):
            served.append(space)
            await asyncio.sleep(0)

    await asyncio.gather(*map(call, ["big", BACKGROUND, "big", "big", "big", "small"]))
    assert served == ["big", "big", "small", "big", "big", BACKGROUND]
