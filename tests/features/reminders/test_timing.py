from datetime import datetime
from random import Random
from zoneinfo import ZoneInfo

import pytest

from greenroom.bot.base.messages import UserError
from greenroom.bot.features.reminders.phrases import split
from greenroom.bot.features.reminders.timing import read

BERLIN = ZoneInfo("Europe/Berlin")


def moment(local):
    return datetime.fromisoformat(local).replace(tzinfo=BERLIN).timestamp()


NOW = moment("2027-05-05 15:00")  # a Wednesday


def shown(at):
    return f"{datetime.fromtimestamp(at, BERLIN):%Y-%m-%d %H:%M}".removeprefix("2027-")


ONCE = {
    "05-05 15:20": ["in 20 minutes", "20m", "in twenty mins", "20 min from now", "In ２０ Minutes"],
    "05-05 15:25": ["in twenty-five minutes"],
    "05-05 16:30": ["in 1h30", "1h30m", "in an hour and a half", "in 1.5 hours", "in 1,5h", "in 1 hour and 30 minutes"],
    "05-05 15:30": ["in half an hour", "15:30", "3:30 p.m.", "today 3:30", "at 15.30", "15h30"],
    "05-05 18:00": ["at six", "6pm", "6 PM.", "at 6 o'clock", "at 18h", "6 this evening", "2027-05-05T16:00:00Z"],
    "05-05 20:00": ["tonight at 8", "wednesday 8pm", "18:00 UTC"],
    "05-06 00:00": ["midnight", "tonight at 12", "at midnight tonight"],
    "05-06 01:00": ["tonight at 1"],
    "05-06 09:00": [
        *("tomorrow 9:00", "tomorrow at 9", "tomorrow", "9am", "09:00", "tomorrow morning", "thu", "on the 6th"),
        *("2027-05-06", "2027-05-06 09:00", "2027-05-06T09:00:00+02:00", "2027-05-06 9:00", "6 May", "May 6th, 2027"),
        *("6.5.2027 9:00", "6.5.", "Thursday 6 May at 9am", "4pm tomorrow Asia/Seoul"),
    ],
    "05-06 12:00": ["noon", "tomorrow at 12"],
    "05-07 18:30": ["Friday at half past six in the evening", "in 2 days at 6:30pm", "the day after tomorrow 18:30"],
    "05-10 09:00": ["next monday"],
    "05-12 09:00": ["wednesday", "next Wednesday"],
    "05-12 15:00": ["in a week", "next week"],
    "05-20 09:00": ["20/5", "5/20"],
    "07-05 15:00": ["in 2 months"],
    "11-01 15:00": ["in 180 days"],
    "2028-02-29 09:00": ["29 feb"],
}


def test_the_usual_phrasings():
    meant = {words: time for time, phrasings in ONCE.items() for words in phrasings}
    assert {words: shown(read(words, NOW, BERLIN).due) for words in meant} == meant


@pytest.mark.parametrize(
    ("words", "times"),
    [
        ("every day at 9", ["05-06 09:00", "05-07 09:00", "05-08 09:00"]),
        ("weekdays 8:30", ["05-06 08:30", "05-07 08:30", "05-10 08:30"]),
        ("every mon and thu at 11pm", ["05-06 23:00", "05-10 23:00", "05-13 23:00"]),
        ("Fridays at noon", ["05-07 12:00", "05-14 12:00", "05-21 12:00"]),
        ("daily at 8am and 8pm", ["05-05 20:00", "05-06 08:00", "05-06 20:00"]),
        ("every evening", ["05-05 19:00", "05-06 19:00", "05-07 19:00"]),
        ("every 5 hours", ["05-05 20:00", "05-06 01:00", "05-06 06:00"]),
        ("every other day 7am", ["05-06 07:00", "05-08 07:00", "05-10 07:00"]),
        ("every 2 weeks on friday", ["05-07 09:00", "05-21 09:00", "06-04 09:00"]),
        ("every other friday", ["05-07 09:00", "05-21 09:00", "06-04 09:00"]),
        ("on the 1st of every month", ["06-01 09:00", "07-01 09:00", "08-01 09:00"]),
        ("monthly on the last day", ["05-31 09:00", "06-30 09:00", "07-31 09:00"]),
        ("every year on 3 May", ["2028-05-03 09:00", "2029-05-03 09:00", "2030-05-03 09:00"]),
        ("cron 0 9 * * 1#1", ["06-07 09:00", "07-05 09:00", "08-02 09:00"]),
    ],
)
def test_repeats(words, times):
    timing = read(words, NOW, BERLIN)
    second = timing.following(timing.due)
    assert [shown(at) for at in (timing.due, second, timing.following(second))] == times
    assert timing.repeats


@pytest.mark.parametrize("words", ["daily 02:30", "cron 30 2 * * *"])
@pytest.mark.parametrize("day", ["2027-03-28", "2027-10-31"])
def test_a_time_that_the_clocks_skip_or_repeat_comes_once(words, day):
    timing = read(words, midnight := moment(f"{day} 00:00"), BERLIN)
    assert timing.due - midnight <= 2.5 * 3600
    for later in range(0, 7200, 600):
        assert timing.following(timing.due + later) - timing.due >= 23 * 3600


@pytest.mark.parametrize(
    ("words", "question"),
    [
        ("tomorrow at 6", "06:00 or 18:00"),
        ("6:30", "06:30 or 18:30"),
        ("3/6", "3 June or 6 March"),
        ("next friday", "Friday 7 May or 14 May"),
        ("Monday 6 May", "is a Thursday"),
        ("today 9am", "has passed"),
        ("2020-01-01", "has passed"),
        ("31 June", "no such time"),
        ("25:00", "no such time"),
        ("in 9999999 years", "no such time"),
        ("in 60 years", "up to 50 years"),
        ("every month on the 31st", "Not every month"),
        ("every 5 seconds", "once a minute"),
        ("cron * * * * * *", "five fields"),
        ("cron 0 0 30 2 *", "five fields"),
        ("9am Mars/Olympus", "no time zone"),
        ("tomorrow in 2 hours", "not sure"),
        ("monday and friday", "not sure"),
        ("soon", "not sure"),
    ],
)
def test_it_asks_when_unsure(words, question):
    with pytest.raises(UserError, match=question):
        read(words, NOW, BERLIN)


def test_the_time_is_told_from_the_text():
    requests = {
        "tomorrow 9:00: call: Mum at 5pm": ("tomorrow 9:00", "call: Mum at 5pm"),
        "tomorrow 9:00:call Mum": ("tomorrow 9:00", "call Mum"),
        "in 1 hour:10 push-ups": ("in 1 hour", "10 push-ups"),
        "me in 20 minutes to take out the tea": ("in 20 minutes", "take out the tea"),
        "me to call Mum on Friday at 6pm.": ("on Friday at 6pm.", "call Mum"),
        "tomorrow 5 apples": ("tomorrow", "5 apples"),
        "tomorrow 9am the train at 5pm": ("tomorrow 9am", "the train at 5pm"),
        "2027-05-06T09:00 read https://a.example/b": ("2027-05-06T09:00", "read https://a.example/b"),
        "10m tea\nand milk": ("10m", "tea\nand milk"),
        "cron 0 9 * * 1-5: stand up": ("cron 0 9 * * 1-5", "stand up"),
    }
    assert {request: split(request) for request in requests} == requests
    for unsure in (
        *("run for 20 minutes", "tomorrow book a table at 8pm", "at 9am PST call", "demain à 9h: thé", "call Mum"),
        *("tomorrow around lunch: call Mum", "at 5pm on the third Friday: pay", "every day until Friday pills"),
        *("in 5: tea", "leave 10 minutes before 3pm", "pay on the third Friday", "call tomorrow about it at 5pm"),
    ):
        with pytest.raises(UserError, match="WHEN: TEXT"):
            split(unsure)


def test_any_mix_of_time_words_gives_a_time_to_come_or_a_question():
    random = Random(1)
    words = [word for phrasings in ONCE.values() for phrase in phrasings for word in phrase.split()]
    words += ["every", "every", "daily", "monthly", "yearly", "weekdays", "0", "0th", "99", "last day", "0/0", "other"]
    for _ in range(3000):
        try:
            timing = read(" ".join(random.choices(words, k=random.randint(1, 4))), NOW, BERLIN)
        except UserError:
            continue
        assert timing.due > NOW
        assert not timing.repeats or timing.following(timing.due) > timing.due


@pytest.mark.parametrize(
    ("due", "sentences"),
    [
        (
            "05-05 16:30",
            ["dentro de una hora y media X", "in 90 Minuten X", "через полтора часа X", "1시간 30분 후에 X"],
        ),
        ("05-05 16:30", ["一个半小时后X"]),
        (
            "05-06 07:30",
            ["mañana a las 7 y media de la mañana X", "morgen früh um halb acht X", "X завтра в 7:30 утра"],
        ),
        ("05-06 07:30", ["내일 오전 일곱 시 반에 X", "明天早上七点半提醒我X"]),
        ("05-10 18:00", ["todos los lunes a las 18:00: X", "montags um 18 Uhr X", "по понедельникам в 6 вечера X"]),
        ("05-10 18:00", ["매주 월요일 저녁 6시 X", "每周一下午6点：X"]),
        ("06-03 09:00", ["el 3 de junio X", "am 3. Juni X", "3 июня X", "6월 3일 X", "六月三号X"]),
    ],
)
def test_the_usual_phrasings_of_the_other_languages(due, sentences):
    for sentence in sentences:
        when, text = split(sentence)
        assert (shown(read(when, NOW, BERLIN).due), text) == (due, "X"), sentence


def test_languages_are_not_mixed_and_half_a_time_is_not_taken():
    assert split("tomorrow 9am Domingo calls") == ("tomorrow 9am", "Domingo calls")
    for sentence in ("mañana a las 9 menos diez llamar", "내일 9시 10분 전에 전화", "明天9点前交报告"):
        with pytest.raises(UserError, match="not sure"):
            split(sentence)
