"""What happened on Discord while the bot was down, or since the backup that it runs on."""

import asyncio

import pytest
import pytest_asyncio

from greenroom.adapters.discord import backfill
from greenroom.backup.operations import back_up, restore
from greenroom.bot.app.admission import Unrecorded
from greenroom.bot.base.messages import Speaker
from greenroom.bot.chats.inbox import SEEN
from greenroom.bot.memory.transcript import TURNS
from tests.adapters.discord_bot import discord_bot
from tests.adapters.support import someone, soon

HISTORY = "GET /channels/*/messages"


@pytest_asyncio.fixture
async def bot(tmp_path, monkeypatch):
    for name, value in (("PAUSE", 0), ("FIRST_WAITS", (0.01, 0.01)), ("LATER_WAIT", 0.05)):
        monkeypatch.setattr(backfill, name, value)
    async with discord_bot(tmp_path / "data") as running:
        yield running


async def test_a_failed_read_is_tried_again_and_newer_messages_do_not_hide_what_was_missed(bot):
    dc, known = bot.dc, bot.dc.group()
    await bot.asked("Juniper, hello", chat=known)
    await bot.stop()
    first = dc.say("Juniper, first", chat=known)
    dc.faults[HISTORY] = [503]
    await bot.start()
    second = dc.say("Juniper, second", chat=known)
    await bot.got(second)
    assert [message.id for message in bot.received][1:3] == [str(first.id), str(second.id)]
    await bot.answered(second)

    # Through a longer failure the chats go on, and another start still knows where to read.
    await bot.asked("Hello")
    await bot.stop()
    missed = [dc.say("Juniper, missed", chat=chat) for chat in (known, dc.group(), dc.dm())]
    dc.faults[HISTORY] = [503] * 10_000
    await bot.start()
    for sent in missed:
        await bot.asked("Juniper, live", chat=sent.chat)
    await bot.stop()
    await bot.start()
    await bot.asked("Juniper, still failing", chat=known)
    dc.faults.clear()
    for sent in missed:
        await bot.got(sent)
    await bot.stage.core.settled()
    assert [len(bot.posts(sent.chat)) for sent in missed[1:]] == [2, 3]


async def test_a_message_that_went_first_is_not_answered_again_days_later(bot, monkeypatch):
    dc, redis = bot.dc, bot.stage.services.redis
    await bot.asked("Hello")
    await bot.stop()
    missed, dc.faults[HISTORY] = dc.say("Missed"), [503] * 10_000
    await bot.start()
    live = await bot.asked("Live")
    await bot.stop()
    dc.faults.clear()
    await redis.delete(SEEN("discord", live.id))
    monkeypatch.setattr(SEEN, "seconds", 1)
    await bot.start()
    await bot.got(missed)
    await bot.got(dc.say("/settings"))
    assert [message.id for message in bot.received].count(str(live.id)) == 1


async def test_edits_and_deletions_made_while_down_are_followed(bot):
    dc, channel, unreadable = bot.dc, bot.dc.group(), bot.dc.group()
    amber, beryl, _ = [await bot.asked(f"Juniper, note {gem}", chat=channel) for gem in ("amber", "beryl", "coral")]
    await bot.answered(await dc.command("system", chat=channel, text="Praise jade"))
    direct, kept = await bot.asked("Note topaz"), await bot.asked("Juniper, note onyx", chat=unreadable)
    muted = dc.group()
    await bot.asked("Juniper, hello", chat=muted)
    dc.deny(muted, "send_messages")
    unheard = dc.say("Juniper, are you there?", chat=muted)
    dc.edit(kept, "Juniper, note opal")
    await bot.got(kept, "edit")
    dc.edit(amber, "Juniper, note amber well")
    await bot.got(amber, "edit")
    await bot.stop()

    reply = bot.posts(channel)[2]
    dc.edit(beryl, "Juniper, note flint")
    for message in (amber, reply, direct):
        dc.delete(message)
    dc.deny(unreadable, "read_message_history")
    dc.deny(muted)
    bot.received.clear()
    await bot.start()
    for chat in (unreadable, muted, None, channel):
        await bot.asked("Juniper, which gems?", chat=chat)
    gems = ("amber", "beryl", "coral", "flint")
    assert [gem for gem in gems if gem in bot.model.last_prompt] == ["coral", "flint"]
    assert set(bot.changes()) == {("edit", beryl.id), *(("delete", one.id) for one in (amber, reply, direct))}
    assert str(unheard.id) not in [message.id for message in bot.received]


async def test_a_place_deleted_while_down_is_told_from_one_that_is_hidden_or_archived(bot):
    dc, deleted, hidden = bot.dc, bot.dc.group(), bot.dc.group()
    threads = [dc.thread(parent) for parent in (deleted, dc.general, dc.general, hidden)]
    for chat in (deleted, hidden, *threads):
        await bot.asked(f"Juniper, note gem{chat}", chat=chat)
    await bot.stop()
    dc.delete_channel(deleted)
    dc.delete_channel(threads[1])
    missed = dc.say("Juniper, before the archive", chat=threads[2])
    dc.archive(threads[2])
    dc.deny(hidden, "view_channel")
    await bot.start()
    await bot.answered(missed)
    await soon(lambda: len(bot.changes()) >= 3 and any(call.status == 403 for call in dc.calls))
    assert set(bot.changes()) == {("delete_chat", chat) for chat in (deleted, *threads[:2])}
    await bot.stage.finish_jobs()
    turns = b"".join(await bot.stage.services.redis.hvals(TURNS)).decode()
    assert [chat for chat in (deleted, hidden, *threads) if f"gem{chat}" in turns] == [hidden, *threads[2:]]


async def test_a_denied_members_edit_takes_the_old_words_away(bot):
    user, channel = someone(), bot.dc.group()
    sent = await bot.asked("Juniper, my word is marmalade", user, channel)
    await bot.answered(bot.dc.say(f"/deny discord:{user}"), str(user))
    bot.dc.edit(sent, "Juniper, never mind")
    await bot.got(sent, "edit")
    await bot.asked("Juniper, what was said?", chat=channel)
    assert "marmalade" not in bot.model.last_prompt and "never mind" not in bot.model.last_prompt


@pytest.mark.parametrize("in_group", [True, False])
async def test_a_restored_backup_answers_nothing_twice(bot, tmp_path, in_group):
    dc, stage, backup = bot.dc, bot.stage, tmp_path / "backup"
    later, waited, never = [dc.group() if in_group else dc.dm(someone()) for _ in range(3)]
    await bot.asked("Juniper, before the backup", chat=later)
    await stage.core.detach(bot.adapter)
    waiting = [dc.say("Juniper, in the inbox", chat=chat) for chat in (waited, never)]
    for sent in waiting:
        await bot.got(sent)
    await back_up(stage.settings, backup)

    serves, bot.adapter.serves = bot.adapter.serves, lambda chat: chat.id != f"discord:{never}" and serves(chat)
    stage.core.attach(bot.adapter)
    await bot.answered(waiting[0])
    await bot.asked("Juniper, after the backup", chat=later)
    if in_group:
        dc.say("Talk among ourselves", someone(), later)
        await asyncio.sleep(0.01)  # Discord's times are in milliseconds
    await bot.asked("Juniper, and once more", chat=later)
    await bot.stop()
    await stage.stop()
    unanswered = dc.say("Juniper, while down", chat=later)
    await restore(stage.settings, backup, overwrite=True)
    await stage.start()
    await bot.start()

    await bot.answered(unanswered)
    await bot.answered(waiting[1])
    await bot.asked("Juniper, last", chat=waited)
    assert [len(bot.posts(chat)) for chat in (later, waited, never)] == [4, 2, 1]


async def test_after_a_restore_one_post_does_not_count_for_a_question_that_still_waited(bot, tmp_path):
    dc, stage, channel = bot.dc, bot.stage, bot.dc.group()
    await bot.asked("Juniper, hello", chat=channel)
    await back_up(stage.settings, tmp_path / "backup")
    await stage.core.detach(bot.adapter)
    first = await bot.got(dc.say("Juniper, first", chat=channel))
    await asyncio.sleep(0.01)
    await bot.got(second := dc.say("Juniper, second", chat=channel))
    await bot.adapter.outbox(first).post(Unrecorded(), Speaker("Juniper")).finish("To the first.")
    await bot.stop()
    await stage.stop()
    await restore(stage.settings, tmp_path / "backup", overwrite=True)
    bot.received.clear()
    await stage.start()
    await bot.start()
    await bot.answered(second)
    assert [message.id for message in bot.received] == [str(second.id)]


async def test_a_replay_finds_its_post_where_the_history_may_not_be_read(bot):
    dc, channel = bot.dc, bot.dc.group()
    dc.deny(channel, "read_message_history")
    message = await bot.got(dc.say("Hm", chat=channel))
    speakers = (Speaker("Juniper"), None)
    halves = [await bot.adapter.outbox(message).post(Unrecorded(), speaker).finish("Half") for speaker in speakers]
    await bot.stop()
    await bot.start()
    for ids, speaker in zip(halves, speakers, strict=True):
        await bot.adapter.outbox(message).post(Unrecorded(ids), speaker).finish("Whole")
    assert [post.text for post in bot.posts(channel)] == ["Whole", "Whole"]
