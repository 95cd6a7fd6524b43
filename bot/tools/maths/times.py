"""Dates, times of day and the spans between them."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction

from greenroom.bot.base.language import tr, tr_count, translatable, weekday_name
from greenroom.bot.base.messages import UserError
from greenroom.bot.tools.maths.arithmetic import small_value
from greenroom.bot.tools.maths.results import Worked, decimal, together
from greenroom.bot.tools.maths.tree import BY_ZERO, Node, NotMaths, bare

MINUTE, HOUR, DAY = 60, 3600, 86400
SECONDS = {"s": 1, "sec": 1, "second": 1, "m": MINUTE, "min": MINUTE, "minute": MINUTE, "h": HOUR, "hr": HOUR}
SECONDS |= {"hour": HOUR, "d": DAY, "day": DAY, "wk": 7 * DAY, "week": 7 * DAY, "fortnight": 14 * DAY}
MONTHS = {"month": 1, "year": 12, "yr": 12}
MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MISFIT = translatable(
    "I can add a span such as 3 days or 45 min to a date or a time, or subtract one date or time from another."
)


@dataclass(frozen=True)
class _Time:
    kind: str  # date, hour (of the day, with am or pm), clock (an hour or a span, such as 1:30) or span
    seconds: Fraction
    months: Fraction = Fraction(0)


def is_about_time(statements: Sequence[Node]) -> bool:
    return any(node.kind in ("date", "clock") for statement in statements for node in statement.walk())


def work_out(statements: Sequence[Node]) -> Worked:
    dates = [node.text for statement in statements for node in statement.walk() if node.kind == "date"]
    for statement in statements:
        _doubt_divisions(statement)
    try:
        return together([_line(_read_dates(statement, dates)) for statement in statements])
    except ZeroDivisionError:
        raise UserError(tr(BY_ZERO)) from None
    except (OverflowError, ValueError):
        raise UserError(tr("That date is out of range: I know the years 1 to 9999.")) from None


def _read_dates(node: Node, dates: list[str]) -> Node:
    if node.kind == "date":
        return replace(node, text=_date(node.text, dates).isoformat())
    return replace(node, parts=tuple(_read_dates(part, dates) for part in node.parts))


def _date(typed: str, dates: list[str]) -> date:
    """The order of day and month is settled once, from all the dates in the text."""
    numbers = [int(digits) for digits in re.findall(r"\d+", typed)]
    if not numbers:
        return datetime.now(UTC).date()
    if named := re.search("|".join(MONTH_NAMES), typed.lower()):
        day, month, year = numbers[0], MONTH_NAMES.index(named[0]) + 1, numbers[1]
    elif numbers[0] > 99:
        year, month, day = numbers
    else:
        day, month, year = numbers
        year += 0 if year > 99 else 2000 if year < 50 else 1900
        pairs = [found.groups() for each in dates if (found := re.match(r"(\d\d?)[-/.](\d\d?)[-/.]", each))]
        day_first, month_first = (any(int(pair[place]) > 12 for pair in pairs) for place in (0, 1))
        if month_first and not day_first:
            day, month = month, day
        elif not day_first and "." not in typed and day != month:
            one, other = f"{year}-{month:02}-{day:02}", f"{year}-{day:02}-{month:02}"
            raise UserError(
                tr(
                    "Does the day or the month come first in {typed}? Write {one} or {other}.",
                    typed=typed,
                    one=one,
                    other=other,
                )
            )
    try:
        return date(year, month, day)
    except ValueError:
        raise UserError(
            tr("There is no such date as {typed}. For a sum, put spaces around its signs.", typed=typed)
        ) from None


def _clock(typed: str) -> _Time:
    typed = {"noon": "12pm", "midnight": "12am"}.get(typed.lower(), typed.lower())
    hours, minutes, seconds = [*map(int, re.findall(r"\d+", typed)), 0, 0][:3]
    if half := re.search("[ap]", typed):
        if hours > 12:
            raise UserError(tr("There is no such time as {typed}.", typed=typed))
        hours = hours % 12 + 12 * (half[0] == "p")
    return _Time("hour" if half else "clock", Fraction(hours * HOUR + minutes * MINUTE + seconds))


def _unit(node: Node) -> _Time:
    unit = node.text.lower().removesuffix("s") or node.text
    if node.kind != "name" or unit not in SECONDS | MONTHS or node.text == "ms":
        raise NotMaths(tr(MISFIT))
    return _Time("span", Fraction(SECONDS.get(unit, 0)), Fraction(MONTHS.get(unit, 0)))


def _scaled(time: _Time, factor: Fraction | None) -> _Time:
    if factor is None or time.kind in ("date", "hour"):
        raise UserError(tr(MISFIT))
    return _Time(time.kind, time.seconds * factor, time.months * factor)


def _value(node: Node) -> _Time:
    match node.kind:
        case "date":
            return _Time("date", Fraction(date.fromisoformat(node.text).toordinal() * DAY))
        case "clock":
            return _clock(node.text)
        case "name":
            return _unit(node)
        case "group":
            return _value(node.parts[0])
        case "minus":
            return _scaled(_value(node.parts[0]), Fraction(-1))
        case "beside" if node.parts[0].kind == "clock" and _unit(node.parts[1]).seconds in (HOUR, MINUTE):
            return _Time("span", _clock(node.parts[0].text).seconds * _unit(node.parts[1]).seconds / HOUR)  # 3:30 min
        case "times" | "beside" | "of":
            factor, time = node.parts if small_value(node.parts[0]) is not None else node.parts[::-1]
            return _scaled(_value(time), small_value(factor))
        case "over":
            return _scaled(_value(node.parts[0]), small_value(Node("over", (Node("number", text="1"), node.parts[1]))))
        case "until":
            return _between(*map(_value, node.parts))
        case "sum" | "call" if node.kind == "sum" or node.text in ("sum", "mean"):
            total = _value(node.parts[0])
            for term in node.parts[1:]:
                total = _minus(total, _value(term.parts[0])) if term.kind == "minus" else _plus(total, _value(term))
            return _scaled(total, Fraction(1, len(node.parts))) if node.text == "mean" else total
    raise UserError(tr(MISFIT) + " " + tr("For a plain sum, put spaces around its signs."))


def _plus(one: _Time, other: _Time) -> _Time:
    one, other = sorted((one, other), key=lambda time: ("date", "hour", "clock", "span").index(time.kind))
    is_two = other.kind == "date" or one.kind == other.kind == "hour"
    if is_two or (other.months and one.kind in ("hour", "clock")):
        raise UserError(tr(MISFIT))
    if one.kind != "date" or not other.months:
        return _Time(one.kind, one.seconds + other.seconds, one.months + other.months)
    if other.months.denominator > 1:
        raise UserError(tr("Months differ in length, so give a part of one in days."))
    day = date.fromordinal(one.seconds // DAY)
    year, month = divmod(day.year * 12 + day.month - 1 + int(other.months), 12)
    moved = date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
    return _Time("date", one.seconds + (moved - day).days * DAY + other.seconds)


def _minus(one: _Time, other: _Time) -> _Time:
    if (one.kind, other.kind) == ("hour", "clock"):
        raise UserError(tr("Is the second one a time of day or a span? Add am or pm, or write it as in 1 h 30 min."))
    if other.kind == "span" or (other.kind == "clock" and one.kind != "date"):
        return _plus(one, _scaled(other, Fraction(-1)))
    if one.kind == "span" or (one.kind == "date") != (other.kind == "date"):
        raise UserError(tr(MISFIT))
    if one.kind != "date" and one.seconds < other.seconds:
        raise UserError(tr("Is that from the first time to the second, or the other way? Write it as in: 9am to 5pm."))
    return _Time("span", one.seconds - other.seconds)


def _between(start: _Time, end: _Time) -> _Time:
    if "span" in (start.kind, end.kind) or "date" in (start.kind, end.kind):
        return _minus(end, start)
    if end.seconds < start.seconds < 13 * HOUR and end.kind == "clock":
        raise UserError(tr("Does that end in the afternoon, or the next morning? Add am and pm."))
    return _Time("span", end.seconds - start.seconds + DAY * (end.seconds < start.seconds))


def _line(statement: Node) -> Worked:
    if statement.kind == "convert":
        time, unit = _value(statement.parts[0]), _unit(statement.parts[1])
        if time.kind in ("date", "hour") or time.months or unit.months:
            raise UserError(tr("Months and years differ in length, so I give spans in weeks, days, hours or less."))
        if time.kind == "clock" and unit.seconds == 1 and str(statement).count(":") == 1:
            raise UserError(tr("Is that hours and minutes, or minutes and seconds? Write it as in 1:30:00 or 0:01:30."))
        digits, complete = decimal(time.seconds / unit.seconds)
        value = f"{digits} {statement.parts[1]}"
        return Worked((f"{statement} {'=' if complete else '≈'} {value}",), value, caveat=_assumed(time, statement))
    time = _value(statement)
    value, remark = _written(time, statement.kind == "sum")
    sign = "=" if time.seconds.denominator == 1 else "≈"
    return Worked((f"{statement} {sign} {value}{remark}",), value, caveat=_assumed(time, statement))


def _assumed(time: _Time, statement: Node) -> str:
    is_short = any(node.kind == "clock" and node.text.count(":") == 1 for node in statement.walk())
    return tr("I read the times as hours and minutes.") if time.kind == "clock" and is_short else ""


def _doubt_divisions(typed: Node) -> None:
    """In much of Europe `84:12` is a division, and `12/4/2000` can be one anywhere."""
    marks = [node for node in typed.walk() if node.kind in ("date", "clock")]
    if any(node.kind in ("name", "until") for node in typed.walk()):
        return
    ratios = [found for mark in marks if (found := re.fullmatch(r"([1-9]\d*):([1-5]\d)", mark.text))]
    come_out = len(ratios) == len(marks) and not any(int(ratio[1]) % int(ratio[2]) for ratio in ratios)
    scales = len(marks) == 1 and any(node.kind == "number" and float(node.text) >= 100 for node in typed.walk())
    if ratios and (come_out or scales or bare(typed).kind == "clock"):
        one, other = f"{ratios[0][1]} h {ratios[0][2]} min", f"{ratios[0][1]} / {ratios[0][2]}"
        raise UserError(
            tr("Is {typed} a time or a division? Write {one} or {other}.", typed=ratios[0][0], one=one, other=other)
        )
    if len(marks) == 1 and re.fullmatch(r"[1-9]\d*([-/][1-9]\d*){2}", marks[0].text):
        raise UserError(
            tr(
                "Is {typed} a date? Add a span such as 3 days, or for a sum put spaces around its signs.",
                typed=marks[0],
            )
        )


def _written(time: _Time, is_sum: bool) -> tuple[str, str]:
    """The value, and a remark to go after it."""
    if time.months:
        raise UserError(tr(MISFIT))
    total = round(time.seconds)
    days, rest = divmod(total, DAY)
    if time.kind == "date":
        moment = datetime.fromordinal(days) + timedelta(seconds=rest)
        return moment.date().isoformat() + (f" {_digits(rest)}" if rest else ""), f" ({weekday_name(moment.weekday())})"
    further = tr_count("{sign}{count} day", "{sign}{count} days", abs(days), sign="+" if days > 0 else "-")
    shift = f" ({ {1: tr('the next day'), -1: tr('the day before')}.get(days, further) })" if days else ""
    if time.kind == "hour":
        return f"{_digits((rest - HOUR) % (12 * HOUR) + HOUR)} {'am' if rest < 12 * HOUR else 'pm'}", shift
    sign, total = "-" * (total < 0), abs(total)
    if time.kind == "clock":
        return sign + _digits(total), " " + tr("(on a clock, {time})", time=_digits(rest)) if days and is_sum else ""
    if total % DAY == 0:
        return f"{days} day{'s' * (abs(days) != 1)}", ""
    parts = {
        "day" if total // DAY == 1 else "days": total // DAY,
        "h": total % DAY // HOUR,
        "min": total % HOUR // MINUTE,
        "s": total % MINUTE,
    }
    return sign + " ".join(f"{count} {unit}" for unit, count in parts.items() if count), ""


def _digits(seconds: int) -> str:
    return f"{seconds // HOUR}:{seconds % HOUR // MINUTE:02}" + (f":{seconds % MINUTE:02}" if seconds % MINUTE else "")
