from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings, strategies as st

from greenroom.bot.base.messages import UserError
from greenroom.bot.features.reminders.schedule import parse

PARIS = ZoneInfo("Europe/Paris")


def upcoming(words, start, count):
    schedule = parse(words)
    moments = [schedule.first_after(datetime.fromisoformat(start).replace(tzinfo=PARIS).timestamp(), PARIS)]
    while len(moments) < count:
        moments.append(schedule.following(moments[-1], PARIS))
    return [f"{datetime.fromtimestamp(moment, PARIS):%d %H:%M}" for moment in moments]


@pytest.mark.parametrize(
    ("words", "meaning"),
    [
        ("on", "every day at 18:00"),
        ("9", "every day at 09:00"),
        ("Every day at 9:30 P.M.", "every day at 21:30"),
        ("12am, 12pm", "every day at 00:00 and 12:00"),
        ("every morning", "every day at 09:00"),
        ("weekends 10h15", "on Saturdays and Sundays at 10:15"),
        ("tues and thurs 6pm", "on Tuesdays and Thursdays at 18:00"),
        ("sat-mon noon", "on Mondays, Saturdays and Sundays at 12:00"),
        ("every 6h", "every 6 hours"),
        ("hourly", "every hour"),
        ("every 2 days at 9", "every 2 days at 09:00"),
        ("weekly on friday", "on Fridays at 18:00"),
    ],
)
def test_schedules_as_people_write_them(words, meaning):
    assert str(parse(words)) == meaning


@pytest.mark.parametrize(
    "words", ["25:00", "13pm", "9:75", "sometimes", "every 0 hours", "every 2h at 9", "9 quiet 8-10", "evening at 7"]
)
def test_an_unclear_schedule_is_refused(words):
    with pytest.raises(UserError):
        parse(words)


def test_the_hour_on_the_wall_holds_when_the_clocks_change():
    assert upcoming("9:00", "2027-03-27 08:00", 3) == ["27 09:00", "28 09:00", "29 09:00"]
    assert upcoming("2:30", "2027-03-27 08:00", 2) == ["28 03:30", "29 02:30"]
    assert upcoming("2:30", "2027-10-30 08:00", 2) == ["31 02:30", "01 02:30"]
    assert upcoming("every 2 days 9:00", "2027-03-27 08:00", 2) == ["27 09:00", "29 09:00"]


def test_intervals_wait_out_the_quiet_hours():
    assert upcoming("every 6 hours", "2027-05-03 12:00", 3) == ["03 18:00", "04 08:00", "04 14:00"]
    assert upcoming("every 6 hours quiet off", "2027-05-03 12:00", 2) == ["03 18:00", "04 00:00"]
    assert upcoming("every 2 weeks on monday 9:00", "2027-05-03 08:00", 2) == ["03 09:00", "17 09:00"]


def test_quiet_hours_and_times_change_apart():
    first = parse("9:00 quiet 11pm to 7am")
    assert parse("10:00", first).quiet_hours == (23 * 60, 7 * 60)
    assert str(parse("quiet 20-6", first)) == "every day at 09:00"


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 1439), min_size=1, max_size=3), st.integers(1_800_000_000, 1_840_000_000))
def test_a_chosen_time_is_always_ahead_and_never_hushed_by_the_usual_quiet_hours(minutes, now):
    schedule = parse(" ".join(f"{minute // 60}:{minute % 60:02}" for minute in minutes))
    due = schedule.first_after(now, PARIS)
    assert now < due <= now + 25 * 3600
    assert not schedule.is_quiet(due, PARIS)


PIECES = """every daily weekly hourly day days week hours min m h mon-fri sat to sun weekends at and quiet off from noon
midnight morning evening am pm p.m. 0 1 2 7 12 14 24 25 60 999999 9:00 24:00 0:00
23:59 7h30 6pm 22:00-8:00 0-0 4-3 - : ٣ ²"""


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(PIECES.split()) | st.text(max_size=3), max_size=6),
    st.sampled_from([" ", " ", ""]),
    st.sampled_from([None, "daily 9:00 quiet 23:00-7:00", "every 5 hours"]),
    st.integers(1_700_000_000, 1_900_000_000),
)
def test_any_words_give_a_schedule_that_moves_on_or_a_refusal(pieces, gap, before, now):
    try:
        schedule = parse(gap.join(pieces), before and parse(before))
    except UserError as error:
        assert str(error).endswith(".")
        return
    first = schedule.first_after(now, PARIS)
    assert now < first < schedule.following(first, PARIS) and not schedule.is_quiet(first, PARIS)
    assert str(schedule)
