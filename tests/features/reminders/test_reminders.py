import asyncio
from dataclasses import replace

from greenroom.bot.base.messages import Message
from greenroom.bot.features.reminders import delivering
from greenroom.bot.features.reminders.record import in_chat
from tests import scan


def notices(posts):
    return [post.notice.text for post in posts]


async def test_it_comes_once_in_the_personas_voice_with_the_persons_words(greenroom, clock, ana):
    await ana.says("/settings timezone Seoul")
    receipt = await ana.says("/remind tomorrow at 9: call *Dr* Oh")
    assert receipt == "⏰ Reminder 1 is set for Tuesday 4 May 2027 at 09:00 (Asia/Seoul): call *Dr* Oh"
    assert not greenroom.model.chats
    await ana.says("/checkin 9:00")
    await ana.says("/persona Tobiah")

    assert not await clock.reaches("2027-05-03 23:59", ana.dm)
    greenroom.model.will_say("Time to ring the doctor.", "How is your day?")
    reminder, check_in = await clock.reaches("2027-05-04 00:00", ana.dm)
    assert (reminder.speaker, reminder.text) == ("Juniper", "Time to ring the doctor.\n\n⏰ Reminder: call *Dr* Oh")
    assert "call *Dr* Oh" in greenroom.model.chats[0].prompt
    assert check_in.text == "How is your day?"
    await greenroom.restart()
    assert not await clock.reaches("2027-05-04 00:01", ana.dm)
    assert "no reminders" in await ana.says("/reminders")


async def test_downtime_leads_to_one_late_reminder_and_the_next_keeps_its_time(greenroom, clock, ana):
    await ana.says("/remind every day at 9am: pills")
    await greenroom.core.close()  # a worker goes on queueing cues while no bot runs
    for day in ("03", "04"):
        await clock.wake(f"2027-05-{day} 09:00", ana.dm)
    await clock.wake("2027-05-08 13:00", ana.dm)
    await greenroom.restart()
    await greenroom.finish_jobs()
    (late,) = greenroom.screen(ana.dm)[1:]
    assert "pills\nThis is late" in late.text
    (next_one,) = await clock.reaches("2027-05-09 09:00", ana.dm)
    assert next_one.notice.text == "⏰ Reminder: pills"
    await ana.says(next_one.notice.buttons[0].command)
    assert not await clock.reaches("2027-05-10 09:00", ana.dm)


async def test_a_request_that_waited_is_read_as_of_when_it_was_sent(greenroom, clock, ana):
    waited = ana.message("/remind in 1 hour: tea")
    clock.set("2027-05-03 06:40")
    assert "at 07:00" in await greenroom.deliver(waited)


async def test_it_arrives_without_the_model_the_budget_or_the_persona(greenroom, clock, ana, monkeypatch):
    table = greenroom.group("table")
    for hour in (7, 8, 9, 10):
        await ana.says(f"/remind {hour}am: task {hour}", table)

    async def is_plain(hour):
        (post,) = await clock.reaches(f"2027-05-03 {hour:02}:00", table)
        assert (post.speaker, post.text) == ("", f"⏰ Reminder for Ana: task {hour}")

    key, greenroom.model.key = greenroom.model.key, "another"
    await is_plain(7)
    greenroom.model.key = key
    with monkeypatch.context() as slow:
        slow.setattr(delivering, "MODEL_SECONDS", 0.2)
        slow.setattr(greenroom.model, "_chat", lambda *_: asyncio.sleep(5))
        await is_plain(8)
    await greenroom.restart(person_budget="0")
    await is_plain(9)
    await greenroom.restart(person_budget="")
    await greenroom.person("Mo", moderator=True).says("/cast Tobiah", table)
    await is_plain(10)


async def test_a_threads_reminders_follow_its_channels_zone(greenroom, clock):
    mod, thread = greenroom.person("Mo", moderator=True), greenroom.group("side", space="hall", parent="hall")
    await mod.says("/settings timezone London", "hall")
    await mod.says("/remind 6pm: dinner", thread, jobs=True)
    await mod.says("/settings timezone Seoul", "hall", jobs=True)
    assert [one.timing.zone for one in await in_chat(greenroom.services.redis, thread.id)] == ["Asia/Seoul"]


async def test_an_assumed_zone_is_named_and_reminders_follow_its_correction(greenroom, clock, ana):
    receipt = await ana.says("/remind 6pm: dinner")
    assert "I assumed the time zone UTC" in receipt
    assert "/settings timezone" in receipt
    for request in ("in 5 hours: bread", "every day 20:00: pills", "7pm UTC: launch"):
        await ana.says(f"/remind {request}")
    await ana.says("/settings timezone Seoul", jobs=True)
    assert {one.timing.zone for one in await in_chat(greenroom.services.redis, ana.dm.id)} == {"Asia/Seoul", "UTC"}
    assert notices(await clock.reaches("2027-05-03 09:00", ana.dm)) == ["⏰ Reminder: dinner"]
    assert notices(await clock.reaches("2027-05-03 11:00", ana.dm)) == ["⏰ Reminder: bread", "⏰ Reminder: pills"]

    await ana.says("/remind 10pm: call")
    await ana.says("/settings timezone Europe/London")
    assert (await ana.says("/reminders")).splitlines()[:3] == [
        "#5 Monday 3 May 2027 at 14:00 (Europe/London): call",
        "#4 Monday 3 May 2027 at 19:00 (UTC): launch",
        "#3 Monday 3 May 2027 at 20:00 (Europe/London), and every day at 20:00: pills",
    ]


async def test_only_its_author_or_a_moderator_cancels_it_and_the_denied_get_none(greenroom, clock, ana):
    ben, mo, table = greenroom.person("Ben"), greenroom.person("Mo", moderator=True), greenroom.group("table")
    first, second, _ = [await ana.says(f"/remind 9am: task {name}", table) for name in "ABC"]
    assert "Only a moderator" in await ben.presses(first, "Cancel it")
    assert "no reminders" in await ben.says("/reminders", table)
    assert "There is no reminder 1" in await ana.says("/reminders cancel 1")
    assert "for Ana: task A" in await mo.says("/reminders", table)
    assert "cancelled" in await ana.presses(first, "Cancel it")
    assert "cancelled" in await mo.presses(second, "Cancel it")
    await ben.says("/remind 9am: task D", table)
    await greenroom.person("Op", admin=True).says(f"/deny {ben.id}")
    assert notices(await clock.reaches("2027-05-03 09:00", table)) == ["⏰ Reminder for Ana: task C"]
    assert "no reminders" in await mo.says("/reminders", table)


async def test_forgetting_edits_and_deletions_reach_reminders(greenroom, clock, ana):
    redis, table = greenroom.services.redis, greenroom.group("table")
    await ana.says("/remind 7am: see the zanthor")
    await clock.reaches("2027-05-03 07:00", ana.dm)
    await ana.says("/remind 9am: feed the zanthor")
    assert "nothing of yours" in await ana.says("/forget zanthor", table)
    assert "1 reminder" in await ana.says("/forget zanthor")
    await ana.says("/confirm", jobs=True)
    await ana.deletes(await ana.says("/remind 9am: wash the quillop", table))
    await ana.edits(await ana.says("/remind 9am: buy a brindle"), "/remind 10am: buy a hat")
    await ana.says("/remind 9am: pet the vorn", gone := greenroom.group("gone"))
    await greenroom.deliver(replace(Message("gone", gone, ana.person), kind="delete_chat"))

    for word in ("zanthor", "quillop", "brindle", "vorn"):
        assert not await scan.holding(redis, word)
    assert not await clock.reaches("2027-05-03 09:00", ana.dm)
    assert notices(await clock.reaches("2027-05-03 10:00", ana.dm)) == ["⏰ Reminder: buy a hat"]


async def test_a_persona_sets_lists_and_cancels_them_on_plain_words(greenroom, clock, ana):
    model = greenroom.model
    model.will_call("set_reminder", text="call Mum", at="2026-05-03T18:00")
    model.will_call("set_reminder", text="call Mum", at="2027-05-03T18:00")
    assert "Monday 3 May 2027 at 18:00 (UTC): call Mum" in await ana.says("Remind me at six to call Mum")
    assert "has passed" in model.chats[-1].results[0]
    model.will_call("set_reminder", text="call Mum", at="2027-05-03T18:00")
    assert "Reminder 1 is set" in (again := await ana.says("/retry")) and "Confirm" not in again
    model.will_call("set_reminder", text="bins", cron="0 7 * * 2")
    assert "Tuesday 4 May 2027 at 07:00 (UTC), and at 07:00 on Tuesday" in await ana.says("And the bins on Tuesdays")

    model.will_call("list_reminders")
    assert (await ana.says("Tobiah, what is coming up?")).count("call Mum") == 1
    assert "call Mum" not in str(model.chats[-1].body)
    model.will_call("cancel_reminder", number=2)
    assert "Reminder 2 is cancelled: bins" in await ana.says("Juniper, never mind the bins")
    assert notices(await clock.reaches("2027-05-04 07:00", ana.dm)) == [
        "⏰ Reminder: call Mum\nThis is late: it was due on Monday 3 May 2027 at 18:00 (UTC)."
    ]
