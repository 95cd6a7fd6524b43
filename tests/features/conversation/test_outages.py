"""Questions that the model failed on."""

import pytest

from greenroom.bot.features.conversation import outages
from greenroom.bot.models import client


@pytest.fixture
def outage(greenroom, monkeypatch):
    """Set `outage.status` to have the model fail, and to None to bring it back."""
    monkeypatch.setattr(client, "PAUSES", (0.001,) * len(client.PAUSES))
    monkeypatch.setattr(outages, "LOOK_SECONDS", 0.05)
    greenroom.model.status = 503
    greenroom.model.fault_for = lambda _: greenroom.model.status
    greenroom.model.reply = lambda request: f"Re {request.texts[-1].splitlines()[-1]}"
    return greenroom.model


def replies(greenroom, person):
    return [post.words for post in greenroom.screen(person.dm) if post.speaker]


async def test_waiting_messages_are_answered_once_and_in_order_even_after_a_restart(greenroom, outage):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    assert "as soon as it is back" in await ana.says("first")
    assert not await ana.says("second")
    third, gone = await ana.says("thrid"), await ana.says("never mind")
    await ana.edits(third, "third")
    await ana.deletes(gone)
    assert "as soon as it is back" in await ben.says("/math 6*7")
    await greenroom.restart()

    outage.status = None
    await greenroom.until(lambda: len(replies(greenroom, ana)) == 3 and replies(greenroom, ben))
    await greenroom.finish_jobs()

    assert replies(greenroom, ana) == ["Re Ana: first", "Re Ana: second", "Re Ana: third"]
    assert "42" in greenroom.screen(ben.dm)[-1].notice.block and len(greenroom.screen(ana.dm)) == 4


async def test_what_was_retried_or_stopped_meanwhile_is_not_answered_again(greenroom, outage, monkeypatch):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    monkeypatch.setattr(outages, "LOOK_SECONDS", 4)
    failed = await ana.says("first")
    await ben.says("hello")
    assert await ben.says("/stop") == "Stopped."
    outage.status = None
    await ana.presses(failed, "Retry")
    await greenroom.finish_jobs()
    assert replies(greenroom, ana) == ["Re Ana: first"] and not replies(greenroom, ben)


async def test_a_retry_button_acts_on_its_own_message(greenroom, outage):
    ana = greenroom.person("Ana")
    outage.status = 401
    failed = await ana.says("first")
    assert "Send /retry" in failed
    outage.status = None
    await ana.says("second")

    await ana.presses(failed, "Retry")

    assert replies(greenroom, ana) == ["Re Ana: second", "Re Ana: first"]
    assert "answered since" in await ana.presses(failed, "Retry")
    await ana.says("/new")
    assert "too late" in await ana.presses(failed, "Retry")


async def test_a_prompt_that_fails_on_a_working_model_is_given_up_aloud(greenroom, outage):
    ana = greenroom.person("Ana")
    outage.fault_for = lambda request: 500 if "cursed" in request.prompt else None
    await ana.says("cursed")
    await greenroom.until(lambda: "Send /retry to try again" in greenroom.screen(ana.dm)[-1].text)
    assert len(greenroom.screen(ana.dm)) == 2 and not await greenroom.services.redis.keys("gr:parked:*")
