"""When a persona may write first: a person's words for it, and the next moment in their time zone."""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from greenroom.bot.base.language import tr, tr_count, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import fold, listed, shorten

DAY = 24 * 60
USUAL_TIME = 18 * 60
USUAL_QUIET = (22 * 60, 8 * 60)
MAX_TIMES = 6
MAX_DAYS = 60
HOW = translatable("Try /checkin daily 9:00, weekdays 6pm, mon thu 20:30, every 6 hours, quiet 23:00-7:00, or off.")

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_EACH_WEEK = (
    translatable("Mondays"),
    translatable("Tuesdays"),
    translatable("Wednesdays"),
    translatable("Thursdays"),
    translatable("Fridays"),
    translatable("Saturdays"),
    translatable("Sundays"),
)
_DAY_GROUPS = {"weekday": (0, 1, 2, 3, 4), "weekend": (5, 6), "daily": (), "day": (), "everyday": ()}
_NAMED_TIMES = {"morning": 9 * 60, "noon": 12 * 60, "afternoon": 15 * 60, "evening": 19 * 60, "midnight": 0}
_FILLERS = {"on", "at", "every", "each", "and", "in", "the", "please"}
_CLOCK = r"\d{1,2}(?:[:.h]\d\d)?(?:[ap]m)?|noon|midnight"
_QUIET = re.compile(rf"quiet(?: hours)?:? (?:(off|none)|(?:from )?({_CLOCK})(?: ?[-–] ?| to | )({_CLOCK}))(?!\w)")
_EVERY = re.compile(r"every (\d{1,6}) ?(m|min|minute|h|hr|hour|d|day|w|week)s?\b|(?:every (hour|week)|(hour|week)ly)\b")
_DAY_RANGE = re.compile(r"([a-z]{3,})(?: ?[-–] ?| to )([a-z]{3,})")


@dataclass(frozen=True)
class Schedule:
    """Times of day are minutes after local midnight."""

    times: tuple[int, ...] = ()
    days: tuple[int, ...] = ()  # Monday is 0; none means all
    every_days: int = 1
    every_minutes: int = 0  # in place of `times`
    quiet: tuple[int, int] | None = None  # as the person set them; a span of no length turns them off

    @property
    def quiet_hours(self) -> tuple[int, int]:
        """The usual quiet hours give way to a time that the person chose."""
        if self.quiet:
            return self.quiet
        start, end = USUAL_QUIET
        late = [(at + 60) % DAY for at in self.times if at >= start or at < 4 * 60]
        start = max([start, *late], key=lambda at: (at - USUAL_QUIET[0]) % DAY)
        end = min([end, *(at for at in self.times if at >= 4 * 60)])
        return (start, end) if not end <= start < 12 * 60 else (0, 0)

    def is_quiet(self, moment: float, zone: ZoneInfo) -> bool:
        local = datetime.fromtimestamp(moment, zone)
        return _within(local.hour * 60 + local.minute, self.quiet_hours)

    def first_after(self, moment: float, zone: ZoneInfo) -> float:
        if self.every_minutes:
            return self.awake_from(moment + self.every_minutes * 60, zone)
        return self._next_of(self.times, moment, zone)

    def following(self, sent: float, zone: ZoneInfo) -> float:
        """The moment after a check-in at `sent`."""
        upcoming = self.first_after(sent, zone)
        today = datetime.fromtimestamp(sent, zone).date()
        if self.every_days == 1 or datetime.fromtimestamp(upcoming, zone).date() == today:
            return upcoming
        rest = self.every_days - 6 * bool(self.days)  # with named days, it counts whole weeks
        return self.first_after(_moment(today + timedelta(rest), 0, zone) - 1, zone)

    def awake_from(self, moment: float, zone: ZoneInfo) -> float:
        """This moment if it is allowed, else the end of the quiet hours on the next allowed day."""
        weekday = datetime.fromtimestamp(moment, zone).weekday()
        if self.is_quiet(moment, zone) or (self.days and weekday not in self.days):
            return self._next_of((self.quiet_hours[1],), moment, zone)
        return moment

    def _next_of(self, times: tuple[int, ...], moment: float, zone: ZoneInfo) -> float:
        today = datetime.fromtimestamp(moment, zone).date()
        days = [day for ahead in range(9) if (day := today + timedelta(ahead)).weekday() in (self.days or range(7))]
        return min(at for day in days for minute in times if (at := _moment(day, minute, zone)) > moment)

    def __str__(self) -> str:
        days, times = listed([tr(_EACH_WEEK[day]) for day in self.days]), listed(list(map(clock, self.times)))
        hours, minutes = divmod(self.every_minutes, 60)
        if self.every_minutes in (1, 60):  # a plural's first form is not for 1 alone in every language
            often = tr("every minute" if minutes else "every hour")
        elif minutes:
            often = tr_count("every {count} minute", "every {count} minutes", self.every_minutes)
        elif hours:
            often = tr_count("every {count} hour", "every {count} hours", hours)
        else:
            often = tr_count("every {count} day", "every {count} days", self.every_days)
        if self.every_minutes:
            return tr("{often} on {days}", often=often, days=days) if days else often
        if not days and self.every_days == 1:
            return tr("every day at {times}", times=times)
        if not days:
            return tr("{often} at {times}", often=often, times=times)
        if self.every_days == 1:
            return tr("on {days} at {times}", days=days, times=times)
        return tr("{often} on {days} at {times}", often=often, days=days, times=times)


def clock(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"


def _moment(day: date, minute: int, zone: ZoneInfo) -> float:
    """A time that the clocks skip comes an hour later, and one that they repeat comes only the first time."""
    return datetime.combine(day, time(*divmod(minute, 60)), zone).timestamp()


def _within(minute: int, span: tuple[int, int]) -> bool:
    return (minute - span[0]) % DAY < (span[1] - span[0]) % DAY


def parse(words: str, before: Schedule | None = None) -> Schedule:
    """The schedule that the words ask for. Quiet hours carry over from `before`, and can be changed alone."""
    text = _tidy(words)
    quiet = before.quiet if before else None
    if found := _QUIET.search(text):
        quiet = (0, 0) if found[1] else (_minute(found[2]), _minute(found[3]))
        text = text.replace(found[0], " ")
    schedule = replace(before if before and not text.strip() else _parse_times(text), quiet=quiet)
    if quiet and (hushed := [at for at in schedule.times if _within(at, quiet)]):
        raise UserError(
            tr(
                "{time} is inside your quiet hours, {start} to {end}. "
                "Change one of them, as in /checkin 9:00 quiet 23:00-7:00.",
                time=clock(hushed[0]),
                start=clock(quiet[0]),
                end=clock(quiet[1]),
            )
        )
    return schedule


def names_times(words: str) -> bool:
    """Whether the words say more than quiet hours."""
    return bool(_QUIET.sub("", _tidy(words)).strip())


def _tidy(words: str) -> str:
    return re.sub(r"(\d) ?([ap])\.?m\b\.?", r"\1\2m", " ".join(fold(words).replace(",", " ").split()))


def _parse_times(text: str) -> Schedule:
    minutes = 0
    if found := _EVERY.search(text):
        unit = (found[2] or found[3] or found[4])[0]
        minutes = int(found[1] or 1) * {"m": 1, "h": 60, "d": DAY, "w": 7 * DAY}[unit]
        if not 0 < minutes <= MAX_DAYS * DAY:
            raise UserError(tr("Check-ins can be from a minute to {most} days apart.", most=MAX_DAYS))
        text = text.replace(found[0], " ")
    times, days = _times_and_days(_DAY_RANGE.sub(_spell_out, text))
    if minutes % DAY:
        if times:
            raise UserError(tr("Give either times of day or a number of hours between check-ins, not both."))
        return Schedule(days=days, every_minutes=minutes)
    if len(times) > MAX_TIMES:
        raise UserError(tr("Give at most {most} times of day.", most=MAX_TIMES))
    if days and minutes and (minutes % (7 * DAY) or (len(days) > 1 and minutes > 7 * DAY)):
        raise UserError(tr("Give either days of the week or a number of days between check-ins, not both."))
    every_days = 1 if days and minutes == 7 * DAY else minutes // DAY or 1
    return Schedule(times or (USUAL_TIME,), days, every_days)


def _times_and_days(text: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
    times: list[int] = []
    days: list[int] = []
    for word in text.split():
        single = word.removesuffix("s")
        if single in _DAY_GROUPS:
            days += _DAY_GROUPS[single]
        elif (day := _day(word)) is not None:
            days.append(day)
        elif single in _NAMED_TIMES:
            times.append(_NAMED_TIMES[single])
        elif re.fullmatch(_CLOCK, word):
            times.append(_minute(word))
        elif word not in _FILLERS:
            raise UserError(tr("I do not understand “{word}” in a schedule.", word=shorten(word, 30)) + " " + tr(HOW))
    if len(times) > 1 and re.search("morning|afternoon|evening", text) and re.search(r"\d", text):
        raise UserError(tr("Give the time alone, such as 7:30 or 7:30pm."))
    return tuple(sorted(set(times))), tuple(sorted(set(days)))


def _day(word: str) -> int | None:
    stem = word.removesuffix("s")
    return next((number for number, name in enumerate(_DAYS) if len(stem) > 2 and name.startswith(stem)), None)


def _spell_out(span: re.Match[str]) -> str:
    first, last = _day(span[1]), _day(span[2])
    if first is None or last is None:
        return span[0]
    return " ".join(_DAYS[(first + ahead) % 7] for ahead in range((last - first) % 7 + 1))


def _minute(word: str) -> int:
    if word in _NAMED_TIMES:
        return _NAMED_TIMES[word]
    hour, minute = [*map(int, re.findall(r"\d+", word)), 0][:2]
    half = word.endswith("m")
    if minute > 59 or (not 1 <= hour <= 12 if half else hour * 60 + minute > DAY):
        raise UserError(tr("{word} is not a time of day. Write it like 9:00, 21:30 or 6pm.", word=word))
    return ((hour % 12 + 12 * word.endswith("pm") if half else hour) * 60 + minute) % DAY
