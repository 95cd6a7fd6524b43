"""No message is lost, and none blocks its chat."""

import asyncio

import pytest
import redis

from greenroom.bot.app import core, suspects
from greenroom.bot.chats.inbox import QueueFront


async def test_a_reply_cut_off_by_a_restart_replaces_itself(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    model.first_token = 60
    await ana.sends("first")
    await greenroom.until(lambda: model.chats)
    await ana.sends("second")
    await greenroom.stop()
    model.first_token = 0
    model.will_say("One.", "Two.")
    await greenroom.start()
    await greenroom.core.settled()
    assert [post.text for post in greenroom.screen(ana.dm)] == ["One.", "Two."]
    assert model.last_prompt.count("Ana: first") == 1


@pytest.mark.logs_errors("is held up")
async def test_a_failure_before_the_commit_changes_nothing_twice(greenroom, monkeypatch):
    ana, commit, failures = greenroom.person("Ana"), core.commit_unless_erased, [ConnectionResetError()]

    async def fails_once(*arguments):
        if failures:
            raise failures.pop()
        await commit(*arguments)

    monkeypatch.setattr(core, "commit_unless_erased", fails_once)
    await ana.says("/remember I like figs")
    assert len(greenroom.screen(ana.dm)) == 1 and not failures
    assert (await ana.says("/memories")).count("I like figs") == 1


@pytest.mark.logs_errors("is held up", "is dropped")
async def test_a_message_that_fails_three_times_is_dropped_with_an_apology(greenroom, monkeypatch):
    ana, answer, attempts = greenroom.person("Ana"), core.Core._answer, []
    monkeypatch.setattr("greenroom.bot.app.queues.RETRY_SECONDS", 0.01)

    async def poisoned(self, request, front):
        if request.message.text == "poison":
            attempts.append(request)
            raise SystemError
        await answer(self, request, front)

    monkeypatch.setattr(core.Core, "_answer", poisoned)
    assert await ana.says("poison") == suspects.GAVE_UP
    assert len(attempts) == 3
    assert await ana.says("hello") == "Noted."


@pytest.mark.logs_errors("could not be answered")
async def test_a_fault_of_ours_gets_an_apology_and_no_details(greenroom):
    greenroom.services.transcript.loadable = None
    ana = greenroom.person("Ana")
    assert await ana.says("/conversations") == core.WENT_WRONG
    assert await ana.says("hello") == "Noted."


async def test_a_chat_that_blocked_the_bot_does_not_hold_its_queue(greenroom):
    ana = greenroom.person("Ana")
    greenroom.blocked.add(ana.id)
    await ana.says("hello")
    assert await greenroom.services.inbox.waiting() == []


async def test_commands_that_only_read_skip_the_queue(greenroom):
    ana = greenroom.person("Ana")
    greenroom.model.first_token = 60
    await ana.sends("a slow one")
    await ana.sends("/help")
    await greenroom.until(lambda: any("/persona" in post.text for post in greenroom.screen(ana.dm)))
    assert not any(post.speaker for post in greenroom.screen(ana.dm))


@pytest.mark.logs_errors("is held up")
async def test_outages_of_redis_do_not_count_against_a_message(greenroom, monkeypatch):
    ana, commit, outages = greenroom.person("Ana"), core.commit_unless_erased, [redis.ConnectionError()] * 4
    monkeypatch.setattr("greenroom.bot.app.queues.RETRY_SECONDS", 0.01)

    async def unreachable_at_first(*arguments):
        if outages:
            raise outages.pop()
        await commit(*arguments)

    monkeypatch.setattr(core, "commit_unless_erased", unreachable_at_first)
    assert await ana.says("hello") == "Noted." and not outages


async def killed(greenroom, monkeypatch, times, once):
    """As kill -9 leaves it: nothing is excused."""

    async def nothing(*_, **__):
        pass

    monkeypatch.setattr(QueueFront, "excuse", nothing)
    for count in range(1, times + 1):
        await greenroom.until(lambda count=count: once() >= count)
        await greenroom.restart()


async def test_a_message_that_was_only_in_flight_during_many_kills_is_answered(greenroom, monkeypatch):
    ana, model = greenroom.person("Ana"), greenroom.model
    model.fault_for = lambda _: "hang" if len(model.chats) <= 9 else None
    await ana.sends("a story, please")
    await killed(greenroom, monkeypatch, 9, lambda: len(model.chats))
    await greenroom.core.settled()
    assert [post.text for post in greenroom.screen(ana.dm)] == ["Noted."]


@pytest.mark.logs_errors("is dropped")
async def test_one_that_brings_the_process_down_is_kept_and_leaves_nothing_half_written(greenroom, monkeypatch):
    ana, talk, crashes = greenroom.person("Ana"), core.talk, []
    monkeypatch.setattr(suspects, "TRIAL_SECONDS", 60)
    monkeypatch.setattr(suspects, "MOST_ATTEMPTS", 3)

    async def crashing(request):
        if "poison" not in request.message.text:
            return await talk(request)
        for half in ("Once upon", "And then"):
            await request.screen.finish(request.screen.post(request.persona.speaker), half)
        crashes.append(request)
        await asyncio.Event().wait()

    monkeypatch.setattr(core, "talk", crashing)
    await ana.sends("poison")
    await killed(greenroom, monkeypatch, 3, lambda: len(crashes))
    await greenroom.core.settled()

    assert [post.text for post in greenroom.screen(ana.dm)] == [suspects.GAVE_UP]
    await ana.says("hello")
    assert "Ana: poison" in greenroom.model.last_prompt
