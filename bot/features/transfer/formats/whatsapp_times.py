"""WhatsApp's time stamps, which follow the phone's locale and say neither which that is nor in which zone."""

import re
from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from babel import Locale, localedata

from greenroom.bot.base.language import day_name, tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import listed

ORDERS = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}  # where year, month and day stand
FIRST_YEAR = 2009  # WhatsApp's
BUDDHIST_ERA = 543
HALVES = {"am": range(12), "pm": range(12, 24)}
LIKELIEST_LOCALES = ("en", "es", "ar", "zh", "zh_Hant", "ko", "ja", "de", "hi")

Numbers = tuple[int, int, int]


class Stamp(NamedTuple):
    day: Numbers  # as written
    clock: Numbers
    period: str  # such as `p. m.` or `下午`, or a word that says nothing, such as `klo`
    line: int


def moments(stamps: Sequence[Stamp], separator: str, order: str, zone: ZoneInfo) -> list[float]:
    days, hour_of = _days(stamps, separator, order), _clock(stamps)
    found: list[float] = []
    for stamp in stamps:
        moment = datetime.combine(days[stamp.day], time(hour_of(stamp), *stamp.clock[1:]), zone)
        # When the clocks go back, an hour comes twice.
        found.append(moment.replace(fold=bool(found and moment.timestamp() < found[-1])).timestamp())
    return found


def _days(stamps: Sequence[Stamp], separator: str, order: str) -> dict[Numbers, date]:
    """The one reading in which every date exists, lies in the past and follows the one before."""
    written = [stamps[0].day, *(after.day for before, after in pairwise(stamps) if before.day != after.day)]
    tried = {name: [_date(day, ORDERS[name]) for day in written] for name in ([order] if order else ORDERS)}
    readings = {name: [day for day in days if day] for name, days in tried.items() if all(days)}
    if not readings:
        best = max(tried.values(), key=lambda days: days.index(None))
        stamp = next(stamp for stamp in stamps if stamp.day == written[best.index(None)])
        how = tr("read {order}", order=order) if order else tr("in the order of the file's other dates")
        raise ValueError(
            tr(
                "{stamp} on line {line:,} is no date of the Western calendar, {how}",
                stamp=_shown(stamp, separator),
                line=stamp.line,
                how=how,
            )
        )
    latest = date.today() + timedelta(2)
    readings = _least(readings, lambda _, days: max(days) > latest)
    readings = _least(readings, lambda _, days: sum(after < before for before, after in pairwise(days)))
    # A short year comes first only in East Asia, and no locale that writes dots puts the month first.
    eastern = any(re.search("[\u3040-\u9fff\uac00-\ud7af]", stamp.period) for stamp in stamps[:1])
    readings = _least(readings, lambda name, _: name == "year-first" and not eastern)
    readings = _least(readings, lambda name, _: name != "year-first" and eastern and separator != "/")
    readings = _least(readings, lambda name, _: name == "month-first" and separator == ".")
    if len(written) >= 4:  # days in a row, rather than the same day of months in a row
        shortest = min(max(days) - min(days) for days in readings.values())
        readings = _least(readings, lambda _, days: max(days) - min(days) > 10 * shortest)
    first, *others = readings.values()
    if any(days != first for days in others):
        place = next(place for place, day in enumerate(first) if any(days[place] != day for days in others))
        stamp = next(stamp for stamp in stamps if stamp.day == written[place])
        meanings = listed(list(dict.fromkeys(day_name(days[place]) for days in readings.values())), "or")
        commands = listed([f"/import {name}" for name in readings], "or")
        raise UserError(
            tr(
                "The order of day and month in that export is ambiguous: {stamp} on line {line:,} may be {meanings}. "
                "Send it again with {commands} (--dates on the command line).",
                stamp=_shown(stamp, separator),
                line=stamp.line,
                meanings=meanings,
                commands=commands,
            )
        )
    return dict(zip(written, first, strict=True))


def _least(readings: dict[str, list[date]], fault: Callable[[str, list[date]], int]) -> dict[str, list[date]]:
    faults = {name: fault(name, days) for name, days in readings.items()}
    return {name: days for name, days in readings.items() if faults[name] == min(faults.values())}


def _shown(stamp: Stamp, separator: str) -> str:
    return separator.join(f"{number:02}" for number in stamp.day)


def _date(written: Numbers, places: Numbers) -> date | None:
    year, month, day = (written[place] for place in places)
    if year < 100:
        year += 2500 if year >= (FIRST_YEAR + BUDDHIST_ERA) % 100 else 2000
    if year > 2500:  # a Thai phone
        year -= BUDDHIST_ERA
    try:
        return date(year, month, day) if FIRST_YEAR <= year < 2100 else None
    except ValueError:
        return None


def _clock(stamps: Sequence[Stamp]) -> Callable[[Stamp], int]:
    names = {stamp.period: _bare(stamp.period) for stamp in stamps if stamp.clock[0] <= 12}
    wanted = set(names.values()) - {""}
    all_day = {_bare(stamp.period) for stamp in stamps if stamp.clock[0] > 12} - HALVES.keys()
    periods = _periods(wanted - all_day)

    def hour_of(stamp: Stamp) -> int:
        hour = stamp.clock[0]
        if hour > 12 or not (hours := periods.get(names[stamp.period])):
            return hour
        # Locales have moved the bounds of their periods over the years, so the nearer reading wins.
        return min(hour % 12, hour % 12 + 12, key=lambda one: min(abs((one - h + 12) % 24 - 12) for h in hours))

    return hour_of


def _periods(names: set[str]) -> dict[str, Collection[int]]:
    """The hours that each name stands for, in the first locale that has them all."""
    if names <= HALVES.keys():
        return dict(HALVES)
    languages = sorted(name for name in localedata.locale_identifiers() if "_" not in name)
    for language in (*LIKELIEST_LOCALES, *languages):
        if names <= (periods := _periods_of(Locale.parse(language))).keys():
            return periods
    if len(names - HALVES.keys()) > 1:
        raise ValueError(tr("I do not know which times of day {choices} stand for", choices=listed(sorted(names)[:4])))
    return dict(HALVES)  # the one word only joins the date and the time


def _periods_of(locale: Locale) -> dict[str, Collection[int]]:
    hours: dict[str, Collection[int]] = dict(HALVES)
    for period, (rule, *_) in locale.day_period_rules.get(None, {}).items():
        start = rule.get("from", rule.get("at", 0)) // 3600
        length = (rule["before"] // 3600 - start) % 24 if "before" in rule else 1
        hours[period] = [(start + step) % 24 for step in range(length or 24)]
    named = [
        (period in HALVES, _bare(name), hours[period])
        for widths in locale.day_periods.values()
        for width in ("abbreviated", "wide")
        for period, name in widths.get(width, {}).items()
        if period in hours
    ]
    found: dict[str, Collection[int]] = dict(HALVES)
    return found | {name: span for _, name, span in sorted(named, key=lambda each: each[0])}


def _bare(name: str) -> str:
    return re.sub(r"[\s.,،\u200e\u200f]", "", name).casefold()
