import pytest

from greenroom.bot.features.reminders import waking as worker
from greenroom.bot.store.jobs import DUE


async def timers(greenroom):
    return [job for job in await greenroom.services.redis.zrange(DUE, 0, -1) if b"check_in" in job]


async def test_a_persona_writes_first_once_in_the_persons_zone_from_what_it_remembers(greenroom, clock, ana):
    await ana.says("My viva is on Tuesday.")
    assert "Tuesday 4 May at 09:00 (Asia/Seoul" in await ana.says("/checkin daily 9am Asia/Seoul")
    await ana.says("/persona Tobiah")
    await ana.says("Tobiah alone hears of the zanthor.")
    await ana.says("/new")
    await greenroom.restart()

    assert not await clock.reaches("2027-05-03 23:59", ana.dm)
    assert [post.speaker for post in await clock.reaches("2027-05-04 00:00", ana.dm)] == ["Juniper"]
    assert "viva" in greenroom.model.last_prompt
    assert "zanthor" not in greenroom.model.last_prompt
    await greenroom.restart()
    assert not await clock.reaches("2027-05-04 00:01", ana.dm)


async def test_the_stored_timer_sends_it_after_a_restart(greenroom, clock, ana):
    await ana.says("/checkin 6:30")
    (timer,) = await timers(greenroom)
    await greenroom.restart()
    clock.set("2027-05-03 06:30")
    await greenroom.services.redis.zadd(DUE, {timer: 0})
    await greenroom.finish_jobs()
    assert greenroom.screen(ana.dm)[-1].speaker == "Juniper"
    assert len(await timers(greenroom)) == 1


async def test_nothing_is_sent_unless_asked_for_in_private(greenroom, clock, ana):
    assert "private chat" in await ana.says("/checkin 9:00", "tavern")
    assert "are off" in await ana.says("/checkin")
    assert "Say when" in await ana.says("/checkin quiet 23-7")
    assert "do not understand" in await ana.says("/checkin whenever Asia/Seoul")
    assert not await clock.reaches("2027-05-03 18:00", ana.dm)
    answer = await ana.says("/checkin 9:00")
    assert "(UTC" in answer
    await ana.presses(answer, "Turn off")
    assert not await clock.reaches("2027-05-04 09:00", ana.dm)


async def test_they_stop_after_two_go_unanswered(greenroom, clock, ana):
    await ana.says("/checkin 9:00")
    assert await clock.reaches("2027-05-03 09:00", ana.dm)
    await ana.says("I'm well.")
    assert "last check-in" not in (await clock.reaches("2027-05-04 09:00", ana.dm))[0].text
    assert "last check-in" in (await clock.reaches("2027-05-05 09:00", ana.dm))[0].text
    assert not await clock.reaches("2027-05-06 09:00", ana.dm)
    assert "are off" in await ana.says("/checkin")
    assert not await clock.reaches("2027-05-07 09:00", ana.dm)
    assert "every day at 09:00" in await ana.says("/checkin on")
    assert await clock.reaches("2027-05-08 09:00", ana.dm)


async def test_downtime_leads_to_one_late_check_in_and_none_in_quiet_hours(greenroom, clock, ana):
    await ana.says("/checkin 20:00")
    assert not await clock.reaches("2027-05-03 23:30", ana.dm)
    assert len(await clock.reaches("2027-05-09 21:00", ana.dm)) == 1
    await ana.says("/checkin every 2 hours quiet 23-7")
    assert not await clock.reaches("2027-05-10 03:00", ana.dm)
    assert len(await clock.reaches("2027-05-10 07:00", ana.dm)) == 1


async def test_a_cue_that_waited_into_the_quiet_hours_is_dropped(greenroom, clock, ana):
    await ana.says("/checkin 20:00")
    await greenroom.core.close()
    clock.set("2027-05-03 20:00")
    await worker.wake.run(greenroom.services, ana.dm.id)
    clock.set("2027-05-03 23:00")
    await greenroom.restart()
    await greenroom.finish_jobs()
    assert not await greenroom.services.inbox.waiting()
    assert not greenroom.model.chats


async def test_the_schedule_follows_a_new_time_zone(greenroom, clock, ana):
    await ana.says("/checkin 12:00")
    await ana.says("/settings timezone America/New_York")
    assert not await clock.reaches("2027-05-03 12:00", ana.dm)
    assert await clock.reaches("2027-05-03 16:00", ana.dm)


async def test_they_stop_when_the_bot_is_blocked(greenroom, clock, ana):
    await ana.says("/checkin 9:00")
    greenroom.blocked.add(ana.dm.id)
    await clock.reaches("2027-05-03 09:00", ana.dm)
    greenroom.blocked.clear()
    assert not await clock.reaches("2027-05-04 09:00", ana.dm)

    await ana.says("/checkin 10:00")
    await greenroom.core.blocked(ana.dm)
    assert not await clock.reaches("2027-05-04 10:00", ana.dm)


@pytest.mark.settings(person_budget="1")
async def test_a_spent_budget_a_denial_or_a_deleted_persona_means_silence(greenroom, clock, ana):
    ben, cy = greenroom.person("Ben"), greenroom.person("Cy")
    await ana.says("Hello.")
    await cy.says("/create Brack: Eels.")
    for person in (ana, ben, cy):
        await person.says("/checkin 9:00")
    await greenroom.person("Admin", admin=True).says(f"/deny {ben.id}")
    await cy.says("/card delete Brack")
    await cy.says("/confirm")
    for person in (ana, ben, cy):
        assert not await clock.reaches("2027-05-03 09:00", person.dm)
    assert len(greenroom.model.chats) == 1


async def test_a_first_one_asks_where_the_person_is_until_it_knows(greenroom, clock, ana):
    await greenroom.restart(timezone="")
    assert "Where are you?" in await ana.says("/checkin daily 9:00")
    assert not await clock.reaches("2027-05-03 09:00", ana.dm)
    assert "Tuesday 4 May at 09:00 (Asia/Seoul" in await ana.says("서울")
    assert not greenroom.model.chats
    assert await clock.reaches("2027-05-04 00:00", ana.dm)
    await ana.says("/checkin off")
    assert "at 10:00 (Asia/Seoul" in await ana.says("/checkin 10:00")

    ben, cy, di = map(greenroom.person, ("Ben", "Cy", "Di"))
    question = await ben.says("/checkin weekdays 8:30")
    london = next(label for label in question.buttons if "London" in label)
    assert "Fridays at 08:30" in await ben.presses(question, london)

    await cy.says("/checkin 7:15")
    assert (await cy.says("Why do you ask me such a thing?")).posts[-1].speaker == "Juniper"
    assert "every day at 07:15" in await cy.says("/settings timezone Lima", jobs=True)

    assert "(Europe/Berlin" in await di.says("/checkin daily 9:00 in München")
