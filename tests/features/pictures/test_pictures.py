import asyncio

import pytest

from greenroom.bot.chats.usage import Spent
from greenroom.bot.reply.screen import Screen

pytestmark = pytest.mark.settings(image_model="gpt-image-1.5")


def asked(greenroom):
    return [request.body for request in greenroom.model.requests if request.path == "/v1/images/generations"]


async def spent(greenroom, person):
    return (await greenroom.services.usage.totals(1))["person"][person.id]


async def test_a_picture_is_made_shown_and_counted_until_the_budget_is_spent(greenroom):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    await greenroom.restart(person_budget="$0.03")

    assert (await ana.says("/imagine a red fox")).files["picture.png"].startswith(b"\x89PNG")
    assert asked(greenroom) == [{"model": "gpt-image-1.5", "prompt": "a red fox"}]
    assert await spent(greenroom, ana) == Spent(calls=1, tokens=1010, microdollars=32_050)
    assert (await ben.says("/imagine a fox with no usage")).files
    assert await spent(greenroom, ben) == Spent(calls=1, tokens=4000, microdollars=50_000, estimated=1)

    for person in (ana, ben):
        assert "budget of $0.03 is used up" in await person.says("/imagine another")
    assert len(asked(greenroom)) == 2


async def test_each_failure_has_its_sentence(greenroom):
    ana = greenroom.person("Ana")
    assert "refused to make that picture" in await ana.says("/imagine something forbidden")
    assert await spent(greenroom, ana) == Spent()
    for fault in ("garbled", "as a link"):
        assert "no picture that I can read" in await ana.says(f"/imagine a fox, {fault}")
    assert "up to 8,000 characters" in await ana.says("/imagine " + "fox " * 3000)
    await greenroom.restart(image_model="")
    assert "until the operator sets GREENROOM_IMAGE_MODEL" in await ana.says("/imagine a fox")
    assert len(asked(greenroom)) == 3


async def test_a_persona_makes_one_on_plain_words_and_only_if_they_are_on(greenroom):
    ana = greenroom.person("Ana")
    greenroom.model.will_call("make_picture", prompt="a red fox")
    assert "picture.png" in (await ana.says("Draw me a fox")).files
    await greenroom.restart(image_model="")
    await ana.says("And another")
    assert "make_picture" not in greenroom.model.chats[-1].tools


async def test_a_replay_shows_the_picture_that_was_paid_for(greenroom, monkeypatch):
    ana, shown = greenroom.person("Ana"), asyncio.Event()

    async def never(*_):
        shown.set()
        await asyncio.Event().wait()

    with monkeypatch.context() as dying:
        dying.setattr(Screen, "notify", never)
        await ana.sends("/imagine a red fox")
        await shown.wait()
        await greenroom.stop()
    await greenroom.start()
    await greenroom.until(lambda: any(post.notice.files for post in greenroom.screen(ana.dm)))
    assert len(asked(greenroom)) == 1
