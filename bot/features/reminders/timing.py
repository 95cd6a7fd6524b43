"""When a reminder is due, and due again. Words that could mean two times are asked about, never guessed at."""

import re
from calendar import monthrange
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from greenroom.bot.base.language import ENGLISH, current_language, day_name, tr, weekday_name
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import shorten, time_zone
from greenroom.bot.features.reminders.phrases import AMOUNT, HOW, MONTHS, UNIT, WEEKDAYS, Said, sort
from greenroom.bot.features.reminders.schedule import DAY, Schedule, clock

MOST_YEARS = 50
USUAL_MINUTE = {"": 9 * 60, "morning": 9 * 60, "afternoon": 15 * 60, "evening": 19 * 60, "night": 21 * 60}
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
NO_QUIET = (0, 0)


@dataclass(frozen=True)
class Timing:
    due: float
    zone: str  # the one that `due` was worked out in
    own_zone: bool = False  # it was named with the time, so the chat's does not matter
    schedule: Schedule | None = None
    cron: str = ""

    @property
    def repeats(self) -> str:
        """How it does, in words."""
        if self.cron and current_language.get() != ENGLISH:  # cronsim explains in English only
            return tr("by the cron line {line}", line=self.cron)
        if self.cron:
            return re.sub("^[AE]", lambda first: first[0].lower(), CronSim(self.cron, datetime.min).explain())
        return str(self.schedule or "")

    def following(self, now: float) -> float:
        """The first time after `now`, in step with the earlier ones; 0 if there is none."""
        zone, due = ZoneInfo(self.zone), self.due
        if self.cron:
            times = (one.timestamp() for one in CronSim(self.cron, datetime.fromtimestamp(now, zone)))
            return next((one for one in times if one > now), 0)
        if not self.schedule:
            return 0
        if step := self.schedule.every_minutes * 60:
            return self.schedule.awake_from(due + ((now - due) // step + 1) * step, zone)
        while due <= now:
            due = self.schedule.following(due, zone)
        return due

    def moved_to(self, zone: ZoneInfo, now: float) -> "Timing":
        """One that repeats at times of day keeps them in a new zone."""
        moved = replace(self, zone=zone.key)
        if self.schedule and self.schedule.times:
            return replace(moved, due=self.schedule.first_after(max(now, self.due - 86400), zone))
        return replace(moved, due=moved.following(now)) if self.cron else moved


class _Unsure(Exception):
    """The words are all about time, but do not add up to one."""


def read(words: str, now: float, zone: ZoneInfo) -> Timing:
    """What the words mean when they are said at `now`. UserError asks for better ones."""
    if words.lower().startswith("cron "):
        return _by_cron(words[5:], now, zone)
    try:
        if not (said := sort(words)) or any(len(said[kind]) > 1 for kind in said.keys() - {"clock", "weekday"}):
            raise _Unsure
        own = _named_zone(said)
        local = datetime.fromtimestamp(now, own or zone)
        plural = any(day[0].strip().endswith("days") for day in said["weekday"])
        if said["every"] or said["repeats"] or plural:
            timing = _repeating(said, local, own or zone)
        else:
            timing = Timing(_once(said, local).timestamp(), (own or zone).key)
    except _Unsure:
        raise UserError(tr("I am not sure when “{words}” is.", words=shorten(words, 60)) + " " + tr(HOW)) from None
    except (ValueError, OverflowError):
        raise UserError(tr("There is no such time as “{words}”.", words=shorten(words, 60))) from None
    if timing.due <= now:
        raise UserError(
            tr("That time has passed: it is now {now} ({zone}).", now=f"{local:%Y-%m-%d %H:%M}", zone=own or zone)
        )
    if timing.due > now + MOST_YEARS * 366 * 86400:
        raise UserError(tr("A reminder can be up to {most} years ahead.", most=MOST_YEARS))
    return replace(timing, own_zone=bool(own))


def _named_zone(said: Said) -> ZoneInfo | None:
    try:
        return time_zone(said["zone"][0][0]) if said["zone"] else None
    except ValueError as error:
        raise UserError(str(error)) from None


def _by_cron(cron: str, now: float, zone: ZoneInfo) -> Timing:
    timing = Timing(now, zone.key, cron=" ".join(cron.split()))
    with suppress(CronSimError, ValueError):
        if len(cron.split()) == 5 and len(cron) < 200 and (due := timing.following(now)):  # a sixth field is seconds
            return replace(timing, due=due)
    raise UserError(
        tr("A cron line has five fields (minute, hour, day, month, weekday) and a time to come: 0 9 * * 1-5.")
    )


def _only(said: Said, *kinds: str) -> None:
    if any(found for kind, found in said.items() if kind not in (*kinds, "zone")):
        raise _Unsure


def _once(said: Said, now: datetime) -> datetime:
    if said["stamp"]:
        _only(said, "stamp")
        stamp = datetime.fromisoformat(said["stamp"][0][0].strip().upper())
        return stamp if stamp.tzinfo else stamp.replace(tzinfo=now.tzinfo)
    if len(said["clock"]) > 1 or len(_weekdays(said)) > 1:
        raise _Unsure
    if said["span"]:
        days, seconds = _span(said["span"][0][0], now.date())
        if seconds or not (said["clock"] or said["part"]):
            _only(said, "span")
            return datetime.fromtimestamp((now + timedelta(days)).timestamp() + seconds, now.tzinfo)
        _only(said, "span", "clock", "part")
        return _at(now.date() + timedelta(days), _minutes(said)[0], now)
    days_meant = _days(said, now.date())
    is_today = not (said["date"] or said["weekday"]) and days_meant[0] == now.date()
    minute = _minutes(said, now.hour * 60 + now.minute if is_today else None, len(days_meant) == 1)[0]
    moments = [_at(day, minute, now) for day in days_meant]
    return next((moment for moment in moments if moment.timestamp() > now.timestamp()), moments[0])


def _at(day: date, minute: int, now: datetime) -> datetime:
    return datetime.combine(day, time(), now.tzinfo) + timedelta(minutes=minute)


def _span(words: str, today: date) -> tuple[int, float]:
    """Whole days, which keep the time of day when the clocks change, and seconds."""
    days, seconds = 0, 0.0
    for written, unit in re.findall(rf"({AMOUNT}) ?({UNIT})(?![a-z])", words):
        amount = float(written)
        if unit.startswith(("mo", "y")):
            if (months := amount * (12 if unit[0] == "y" else 1)) % 1:
                raise _Unsure
            year, month = _months_on(today, int(months))
            days += (date(year, month, min(today.day, monthrange(year, month)[1])) - today).days
        elif unit[0] in "dw" and amount.is_integer():
            days += int(amount) * SECONDS[unit[0]] // SECONDS["d"]
        else:
            seconds += amount * SECONDS[unit[0]]
    return days, seconds


def _months_on(day: date, months: int) -> tuple[int, int]:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return year, month + 1


def _days(said: Said, today: date) -> list[date]:
    """The days that may be meant, of which the first that is still to come is."""
    weekdays = _weekdays(said)
    if said["ahead"]:
        _only(said, "ahead", "weekday", "clock", "part")
        days = [today + timedelta(("today", "tomorrow", "day after tomorrow").index(said["ahead"][0][0].strip()))]
    elif said["date"]:
        days = _dates(said["date"][0], today)
    elif weekdays:
        coming = today + timedelta((weekdays[0] - today.weekday()) % 7)
        days = [coming, coming + timedelta(7)]
        if said["weekday"][0].groupdict().get("next") and coming == today:
            return days[1:]
        if said["weekday"][0].groupdict().get("next") and coming.weekday() > today.weekday():
            one, other = day_name(days[0], weekday=True, year=False), day_name(days[1], year=False)
            raise UserError(tr("Do you mean {one} or {other}? Say it again with the date.", one=one, other=other))
    elif said["clock"] or said["part"]:
        days = [today, today + timedelta(1)]
    else:
        raise _Unsure
    if weekdays and days[0].weekday() != weekdays[0]:
        raise UserError(
            tr(
                "{day} is a {weekday}. Which day do you mean?",
                day=day_name(days[0]),
                weekday=weekday_name(days[0].weekday()),
            )
        )
    return days


def _month_and_day(found: re.Match[str]) -> tuple[int, int]:
    """0 for no month, and -1 for a month's last day."""
    parts = found.groupdict()
    if parts.get("first"):
        first, second = int(parts["first"]), int(parts["second"])
        if first != second and max(first, second) <= 12:
            one, other = (
                day_name(date(2000, second, first), year=False),
                day_name(date(2000, first, second), year=False),
            )
            raise UserError(
                tr("Do you mean {one} or {other}? Say it again with the month's name.", one=one, other=other)
            )
        return min(first, second), max(first, second)
    month = parts.get("month") or "0"
    return int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1, int(parts["day"] or -1)


def _dates(found: re.Match[str], today: date) -> list[date]:
    month, day = _month_and_day(found)
    if year := found.groupdict().get("year"):
        return [date(int(year), month, day)]
    dates = []
    for ahead in range(9):
        its_month = (today.year + ahead, month) if month else _months_on(today, ahead)
        with suppress(ValueError):
            dates.append(date(*its_month, day if day >= 0 else monthrange(*its_month)[1]))
    if not dates:
        raise ValueError
    return [one for one in dates if one >= today]


def _weekdays(said: Said) -> tuple[int, ...]:
    days: set[int] = set()
    for found in said["weekday"]:
        first, last = (
            WEEKDAYS.index(name[:3]) for name in (found["first"], found.groupdict().get("last", found["first"]))
        )
        days |= {(first + ahead) % 7 for ahead in range((last - first) % 7 + 1)}
    return tuple(sorted(days))


def _minutes(said: Said, now: int | None = None, only_today: bool = False) -> list[int]:
    """The times of day, in minutes; those of the night after run past a day's. `now` is given if it may be today."""
    part = said["part"][0][0].strip() if said["part"] else ""
    return [_minute(found, part, now, only_today) for found in said["clock"]] or [USUAL_MINUTE[part]]


def _minute(found: re.Match[str], part: str, now: int | None, only_today: bool) -> int:
    hour, minute, half = int(found["hour"]), int(found["minute"] or 0), found["half"]
    if minute > 59 or (not 1 <= hour <= 12 if half else hour * 60 + minute > DAY):
        raise ValueError
    early = hour % 12 * 60 + minute
    late = early + 12 * 60
    if part == "night" and hour < 13 and early < 5 * 60 and half != "pm":
        return early + DAY
    if half or hour > 12 or found["hour"].startswith("0") or re.search(r"\dh", found[0]):
        return early if half == "am" else late if half else hour * 60 + minute
    if part or hour == 12:
        return early if part == "morning" and hour != 12 else late
    afternoon_is_next = now is not None and early <= now < late
    if afternoon_is_next and (only_today or not found["minute"]):
        return late
    if not afternoon_is_next and hour >= (6 if found["minute"] else 8):
        return early
    raise UserError(
        tr("Do you mean {early} or {late}? Say it again with one of those.", early=clock(early), late=clock(late))
    )


def _repeating(said: Said, now: datetime, zone: ZoneInfo) -> Timing:
    _only(said, "every", "repeats", "weekday", "date", "clock", "part")
    every, days = said["every"][0] if said["every"] else None, _weekdays(said)
    count, unit = (int(every["count"] or 1), every["unit"]) if every else (1, "day")
    if said["date"] or unit.startswith(("mo", "y")):
        month, day = _month_and_day(said["date"][0]) if said["date"] else (now.month * (unit[0] == "y"), now.day)
        if days or count != 1 or len(said["clock"]) > 1 or (every and not unit.startswith("y" if month else "mo")):
            raise _Unsure
        if not month and day > 28:
            raise UserError(tr("Not every month has that day. Say every month on the 28th, or on the last day."))
        date(2000, month or 1, abs(day))
        hour, minute = divmod(_minutes(said)[0] % DAY, 60)
        return _by_cron(f"{minute} {hour} {'L' if day < 0 else day} {month or '*'} *", now.timestamp(), zone)
    if unit[0] == "s" or not count:
        raise UserError(tr("A reminder can repeat once a minute at most."))
    if unit[0] in "mh":
        _only(said, "every", "repeats", "weekday")
        schedule = Schedule(days=days, every_minutes=count * SECONDS[unit[0]] // 60, quiet=NO_QUIET)
    else:
        weekly, minutes = unit[0] == "w", _minutes(said)
        if (count > 1 and len(days) > weekly) or (days and max(minutes) >= DAY):
            raise _Unsure
        days = days or ((now.weekday(),) if weekly else ())
        apart = count * 7 if weekly and count > 1 else count
        schedule = Schedule(tuple(sorted({minute % DAY for minute in minutes})), days, apart, quiet=NO_QUIET)
    return Timing(schedule.first_after(now.timestamp(), zone), zone.key, schedule=schedule)
