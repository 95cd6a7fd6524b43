"""The stretch of time that a question names, such as "7 May 2023", "en marzo" or "last week"."""

from calendar import monthrange
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import cache

import regex

from greenroom.bot.base.text import fold
from greenroom.bot.recall.calendar_words import (
    AGO_AFTER,
    AGO_BEFORE,
    COUNTS,
    MONTHS,
    RELATIVE,
    SHORT_MONTHS,
    UNITS,
    WEEKDAYS,
)

Days = tuple[date, date]  # the first and the last

_FULL_MONTH = "|".join(MONTHS)
_MONTH = rf"(?P<month>{_FULL_MONTH}|{'|'.join(SHORT_MONTHS)})\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:(?:st|nd|rd|th|er|o|-?го)?\b|°)\.?"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_OF = "(?:of |del? |di )?"
_IN = "in|during|en|em|im|nel|в|у|w|في"
_WRITTEN = (
    rf"\b{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)\b",
    rf"\b(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
    rf"(?:{_YEAR} ?[年년] ?)?(?<!\d)(?P<month>\d\d?) ?[月월](?: ?(?P<day>\d\d?) ?[日일号號])?",
    rf"\b{_DAY} {_OF}{_MONTH}(?:,? ?{_OF}{_YEAR})?",
    rf"\b{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH},? {_OF}{_YEAR}",
    # "May" and "march" are also verbs, and "Jan" is a name, so a bare month needs its preposition and every letter.
    rf"\b(?:{_IN}|last|this|early|late|mid|end of|start of)[ -](?P<month>{_FULL_MONTH})\b",
    rf"\b(?:{_IN}|of) {_YEAR}",
    rf"{_YEAR} ?[年년]",
)
_AMOUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(reversed(COUNTS))}) ?(?P<unit>{'|'.join(UNITS.values())})"
_COUNTED = [
    rf"\b(?:{AGO_BEFORE}) {_AMOUNT}\b",
    rf"(?<![\d\p{{Latin}}\p{{Cyrillic}}]){_AMOUNT} ?(?:{AGO_AFTER})(?![\p{{Latin}}\p{{Cyrillic}}])",
]
_WEEKDAY = rf"(?P<day>{'|'.join(WEEKDAYS)})"
_LAST_WEEKDAY = (
    rf"(?:\b(?:last|letzten|прошл\w+|scors[oa]|pasado) |지난 ?){_WEEKDAY}|{_WEEKDAY} (?:pas+ad[oa]|dernier|scors[oa])"
)
# "On Friday" may well be the next one, unless the sentence is in the past.
_WEEKDAY_GONE = rf"^(?=.*\b(?:did|was|were|said|told)\b).*?\bon {_WEEKDAY}\b"
_LAST = regex.compile(r"\blast (\w+)")
# On first use: together they would add a fifth of a second to every start.
_compiled = cache(regex.compile)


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


def _place(word: str, patterns: Iterable[str]) -> int:
    """Of the pattern that the word matches, from 1; 0 if there is none."""
    return next((place for place, pattern in enumerate(patterns, 1) if regex.fullmatch(pattern, word)), 0)


def _written(text: str, today: date) -> Days | None:
    found = next((match.groupdict() for pattern in _WRITTEN if (match := _compiled(pattern).search(text))), None)
    if found is None:
        return None
    year, name, day = int(found.get("year") or 0), found.get("month"), int(found.get("day") or 0)
    if not name:
        return date(year, 1, 1), date(year, 12, 31)
    month = int(name) if name.isdigit() else _place(name, MONTHS) or _place(name, SHORT_MONTHS)
    if not year:
        last_year = _compiled(dict(RELATIVE)["year", 1]).search(text) or (
            month == today.month and name in _LAST.findall(text)
        )
        year = today.year - bool(last_year or (month, day) > (today.month, today.day))
    return (date(year, month, day),) * 2 if day else _month(year, month)


def _counted(text: str, today: date) -> Days | None:
    if not (found := next(filter(None, (_compiled(pattern).search(text) for pattern in _COUNTED)), None)):
        return None
    count, unit = found["count"], list(UNITS)[_place(found["unit"], UNITS.values()) - 1]
    return _ago(unit, int(count) if count.isdigit() else _place(count, COUNTS), today)


def _relative(text: str, today: date) -> Days | None:
    return next(
        (_ago(unit, count, today) for (unit, count), pattern in RELATIVE if _compiled(pattern).search(text)), None
    )


def _weekday(text: str, today: date) -> Days | None:
    if not (found := _compiled(_LAST_WEEKDAY).search(text) or _compiled(_WEEKDAY_GONE).search(text)):
        return None
    return _ago("day", (today.weekday() + 1 - _place(found["day"], WEEKDAYS)) % 7 or 7, today)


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
