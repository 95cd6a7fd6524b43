"""The stretch of time that a question names, such as "7 May 2023", "in March" or "last week"."""

import re
from calendar import monthrange
from collections.abc import Callable
from datetime import date, timedelta

from greenroom.bot.base.text import fold

Days = tuple[date, date]  # the first and the last

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
COUNTS = "a two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905

_MONTH = rf"(?P<month>{'|'.join(MONTHS)}|sept|{'|'.join(month[:3] for month in MONTHS)})\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_UNIT = r"(?P<unit>day|week|month|year)"
_WRITTEN = [
    rf"\b{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)\b",
    rf"\b(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
    rf"(?:{_YEAR} ?[年년] ?)?(?<!\d)(?P<month>\d\d?) ?[月월](?: ?(?P<day>\d\d?) ?[日일号])?",
    rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH},? (?:of )?{_YEAR}",
    # "May" and "march" are also verbs, and "Jan" is a name, so a bare month needs its preposition and all its letters.
    rf"\b(?:in|during|last|this|early|late|mid|end of|start of)[ -](?P<month>{'|'.join(MONTHS)})\b",
    rf"\b(?:in|during|of) {_YEAR}",
    rf"{_YEAR} ?[年년]",
]
# Longer phrases come before those that they contain.
_AGO = [
    ("day", 2, r"day before yesterday|anteayer|avant-hier|vorgestern|позавчера|그저께|그제|一昨日|おととい|前天"),
    ("day", 1, r"\b(?:yesterday|last night|ayer|anoche|ontem|ieri|gestern|вчера)\b|어제|昨日|きのう|昨天|昨晚"),
    ("day", 0, r"\b(?:earlier today|this morning)\b|오늘 아침|今朝|今天早上"),
    (
        "week",
        1,
        r"\blast week(?:end)?\b|semana pas+ada|semaine dernière|letzte woche|прошлой неделе|지난 ?주|先週|上个?周",
    ),
    ("week", 0, r"\bearlier this week\b"),
    ("month", 1, r"\blast month\b|mes pasado|mois dernier|letzten monat|прошлом месяце|지난 ?달|先月|上个月"),
    ("year", 1, r"\blast year\b|año pasado|année dernière|letztes jahr|прошлом году|작년|去年|昨年"),
]


def named_days(question: str, today: date) -> Days | None:
    """A date without a year is the latest such date up to today."""
    text = " ".join(fold(question).split())
    readers: list[Callable[[str, date], Days | None]] = [_written, _counted, _relative, _weekday]
    for read in readers:
        try:
            if days := read(text, today):
                return days
        except (ValueError, OverflowError):  # such as 31 February
            continue
    return None


def _written(text: str, today: date) -> Days | None:
    found = next((match.groupdict() for pattern in _WRITTEN if (match := re.search(pattern, text))), None)
    if found is None:
        return None
    year, name, day = int(found.get("year") or 0), found.get("month"), int(found.get("day") or 0)
    if not name:
        return date(year, 1, 1), date(year, 12, 31)
    month = int(name) if name.isdigit() else [month[:3] for month in MONTHS].index(name[:3]) + 1
    if not year:
        last_year = "last year" in text or f"last {MONTHS[today.month - 1]}" in text
        year = today.year - (last_year or (month, day) > (today.month, today.day))
    return (date(year, month, day),) * 2 if day else _month(year, month)


def _counted(text: str, today: date) -> Days | None:
    if not (match := re.search(rf"\b(?P<count>\d{{1,3}}|one|{'|'.join(COUNTS)}) {_UNIT}s? ago\b", text)):
        return None
    word = match["count"].replace("one", "a")
    return _ago(match["unit"], int(word) if word.isdigit() else COUNTS.index(word) + 1, today)


def _relative(text: str, today: date) -> Days | None:
    return next((_ago(unit, count, today) for unit, count, pattern in _AGO if re.search(pattern, text)), None)


def _weekday(text: str, today: date) -> Days | None:
    # "On Friday" may well be the next one, unless the sentence is in the past.
    lead = "last|on" if re.search(r"\b(did|was|were|said|told)\b", text) else "last"
    if not (match := re.search(rf"\b(?:{lead}) ({'|'.join(WEEKDAYS)})\b", text)):
        return None
    return _ago("day", (today.weekday() - WEEKDAYS.index(match[1])) % 7 or 7, today)


def _ago(unit: str, count: int, today: date) -> Days:
    if unit == "day":
        return (today - timedelta(count),) * 2
    if unit == "week":
        monday = today - timedelta(today.weekday() + 7 * count)
        return monday, monday + timedelta(6)
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 - count, 12)
        return _month(year, month + 1)
    return date(today.year - count, 1, 1), date(today.year - count, 12, 31)


def _month(year: int, month: int) -> Days:
    return date(year, month, 1), date(year, month, monthrange(year, month)[1])
