"""Who is present in a group, and when they speak."""

from dataclasses import replace
from shutil import copytree
from time import time

import pytest

from greenroom.bot.app import chiming, upkeep
from greenroom.bot.base.bundled import bundled
from greenroom.bot.chats.state import CHAT_STATE
from greenroom.bot.chats.usage import Payer
from greenroom.bot.memory import buffer
from greenroom.bot.store import DAY, HOUR


@pytest.fixture
def mod(greenroom):
    return greenroom.person("Mo", moderator=True)


async def test_a_name_in_passing_leaves_a_private_chat_with_its_persona(greenroom):
    ana = greenroom.person("Ana")
    assert (await ana.says("Tobiah told me to learn Zig. Should I?", jobs=True)).speakers == ["Juniper"]
    assert (await ana.says("Tobiah, what should I learn?")).speakers == ["Tobiah"]
    assert "Zig" not in greenroom.model.last_prompt
    assert (await ana.says("Tobiah system: be brief")).speakers == ["Tobiah"]


async def test_bundled_personas_step_back_for_a_spaces_own_and_the_operators_stay(greenroom, mod, tmp_path):
    folder = copytree(bundled("personas"), tmp_path / "cast")
    (folder / "sage.yaml").write_text("name: Sage\ninstructions: Be wise.")
    await greenroom.restart(personas_dir=folder)
    made = await mod.says("/create Mirelle Vane: You keep the lighthouse.", "club")
    assert "Say “Mirelle”" in made and "step back: Juniper, Corvane, Ottoline and Tobiah" in made
    assert await mod.says("I hide behind the juniper bush", "club") == ""
    assert (await mod.says("Mirelle, are you there?", "club")).speakers == ["Mirelle Vane"]
    assert "Sage" in greenroom.model.last_prompt and "Tobiah" not in greenroom.model.last_prompt
    assert (await mod.says("Juniper, hello", "elsewhere")).speakers == ["Juniper"]

    await mod.says("/create Lady Odile Ash: You own the marsh.", "marsh")
    assert "Lady Odile Ash now answers" in await mod.says("/persona Odile", "marsh")

    await mod.says("/cast add Corvane", "club")
    await mod.says("/create Brack: You sell eels.", "club")
    assert "Present: Sage, Brack, Mirelle Vane and Corvane." in await mod.says("/cast", "club")
    assert "Absent" not in await mod.says("/cast all", "club")
    assert "Present: Sage, Brack and Mirelle Vane." in await mod.says("/cast reset", "club")

    await greenroom.services.redis.hdel(CHAT_STATE(greenroom.group("club").id), "invited")  # an earlier /cast all
    assert "Absent" not in await mod.says("/cast", "club")


async def test_with_no_cast_nobody_answers_or_hears_and_commands_work(greenroom, mod):
    reply = await mod.says("Juniper, hello", "club")
    for change in ("/settings record on", "/settings answer always", "/cast none"):
        await mod.says(change, "club")
    for way in ({}, {"mentioned": True}, {"reply_to": reply}):
        assert await mod.says("Juniper, the word is gannet", "club", **way) == ""
    assert "Nobody is in this chat's cast" in await mod.says("/system Speak.", "club")
    assert "Nobody is in this chat's cast" in await mod.says("/remember The word is gannet.", "club")
    assert "42" in await mod.says("/math 6*7", "club")
    assert len(greenroom.model.chats) == 1
    assert "Present: Tobiah." in await mod.says("/cast add Tobiah", "club")
    await mod.says("/cast all", "club", jobs=True)
    await mod.says("Juniper, what is the word?", "club")
    assert "gannet" not in greenroom.model.last_prompt


async def test_where_everything_is_answered_a_name_still_chooses(greenroom, mod):
    ana = greenroom.person("Ana")
    assert "answers @mentions" in await mod.says("/persona Corvane", "club")
    assert await ana.says("Is anyone here?", "club") == ""
    assert "Only a moderator" in await ana.says("/settings answer always", "club")
    assert "Write /settings answer named" in await mod.says("/settings answer often", "club")
    assert "Corvane now answers every message" in await mod.says("/settings answer always", "club")
    looked = await ana.says("I look around", "club")
    assert looked.speakers == ["Corvane"]
    assert (await ana.says("I wave at Tobiah", "club")).speakers == ["Tobiah"]
    for text in ("((brb))", "/otherbot do it"):
        assert await ana.says(text, "club") == ""
    assert await ana.says("", "club", files=[("notes.txt", b"Some notes.")]) == ""
    assert await ana.edits(looked, "I look up") == ""
    assert await ana.says("I look around", "elsewhere") == ""
    assert "when nobody else is named" in await mod.says("/persona Tobiah", "club")


async def test_a_reply_that_nobody_asked_for_fails_in_silence_and_the_line_is_kept(greenroom, mod):
    ana, ben, model = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.model
    await mod.says("/settings answer always", "club")
    model.will_say("", "")
    assert await ana.says("I light a torch", "club") == ""

    await greenroom.restart(messages_per_minute=1)
    assert (await ana.says("I open the door", "club")).speakers
    assert await ana.says("I drop the key", "club") == ""
    assert "over the limit" in await ana.says("Juniper?", "club")

    await greenroom.restart(messages_per_minute=0, person_budget="1")
    assert await ana.says("I sit down", "club") == ""
    assert "budget" in await ana.says("Juniper?", "club")
    await ben.says("What has Ana done?", "club")
    assert [model.last_prompt.count(words) for words in ("a torch", "the key", "sit down")] == [1, 1, 1]


@pytest.mark.settings(messages_per_minute=2)
async def test_personas_chime_in_within_bounds_and_alike_on_a_replay(greenroom, mod, monkeypatch):
    ana, club, began = greenroom.person("Ana"), greenroom.group("club"), time() - 2 * HOUR

    async def answered(prefix, at):
        lines = [replace(ana.message(f"line {n}", club, at=at), id=f"{prefix}{n}") for n in range(30)]
        return [n for n, line in enumerate(lines) if await greenroom.deliver(line)]

    await mod.says("/settings answer sometimes", club)
    first = await answered("a", began)
    gaps = [after - before for before, after in zip([-1, *first], first, strict=False)]
    assert len(gaps) >= 2 and all(4 <= gap <= 12 for gap in gaps)
    assert len(greenroom.model.chats) == len(first) and not greenroom.model.chats[-1].tools
    assert "line 0" in greenroom.model.chats[0].prompt
    assert (await ana.says("Tobiah, hello", club, at=began)).speakers == ["Tobiah"]

    monkeypatch.setattr(chiming, "MOST_IN_CHAT", len(first))
    assert await answered("b", began + 60) == []

    redis = greenroom.services.redis  # as before the first line, an hour later
    await redis.hdel(CHAT_STATE(club.id), "unanswered")
    await redis.delete(*[name async for name in redis.scan_iter("gr:seen:*", 1000)])
    assert await answered("a", began + HOUR + 1) == first


async def test_remarks_leave_half_of_a_budget_to_those_who_ask(greenroom, mod):
    ana = greenroom.person("Ana")
    await greenroom.restart(person_budget="100000")
    await mod.says("/settings answer sometimes", "club")
    await greenroom.services.usage.add(Payer(ana.id), "any", tokens=50_000)
    assert not any([await ana.says(f"line {n}", "club") for n in range(chiming.MOST_LINES)])
    assert (await ana.says("Tobiah, hello", "club")).speakers == ["Tobiah"]


async def test_a_post_waits_for_the_next_reply_for_over_a_day(greenroom):
    ana, ben, club, now = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.group("club"), time()
    redis = greenroom.services.redis
    await ben.says("Corvane, I enter the mill", club, at=now - 5 * DAY)
    await ana.says("I feed the cat", club, at=now - 3 * DAY)
    await ana.says("I bar the door", club, at=now - 30 * HOUR)
    assert [line.text for line in await buffer.said_by(redis, ana.id)] == ["I bar the door"]
    assert await redis.ttl(buffer.LINES(club.id)) > DAY
    await ben.says("Corvane, what happens?", club)
    assert "Ana: I bar the door" in greenroom.model.last_prompt and "enter the mill" in greenroom.model.last_prompt

    await ana.says("I light the lamp", club, at=now - 30 * HOUR)
    await ana.says("I sit down", club)
    await greenroom.restart(retention_days=1)
    await upkeep.expire.run(greenroom.services)
    assert [line.text for line in await buffer.said_by(greenroom.services.redis, ana.id)] == ["I sit down"]
