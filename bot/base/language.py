"""The language of the person addressed, and Greenroom's own words in it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, datetime
from functools import cache
from gettext import NullTranslations
from pathlib import Path
from string import Formatter

from greenroom.bot.base.catalogue import Catalogue

CATALOGUES = Path(__file__).with_name("locales")
ENGLISH = "en"
current_language: ContextVar[str] = ContextVar("language", default=ENGLISH)


@cache
def languages() -> list[str]:
    return [ENGLISH, *sorted(path.stem for path in CATALOGUES.glob("*.po"))]


def find_language(code: str) -> str | None:
    """The language that serves a code such as `es-419`, `zh-hans` or `de_AT.UTF-8`: its region's, else the general."""
    wanted = code.lower().replace("-", "_").partition(".")[0].partition("@")[0]
    known = {language.lower(): language for language in languages()}
    return known.get(wanted) or known.get(wanted.partition("_")[0])


def language_of(code: str) -> str:
    return find_language(code) or ENGLISH


def language_of_environment() -> str:
    """As gettext chooses: the first of these variables that is set holds codes in order of preference."""
    codes = next(filter(None, map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))), "")
    return next(filter(None, map(find_language, codes.split(":"))), ENGLISH)


def own_name(language: str) -> str:
    """What its speakers call it."""
    from babel import Locale

    return Locale.parse(language).get_display_name() or language


@contextmanager
def speaking(code: str) -> Iterator[None]:
    token = current_language.set(language_of(code))
    try:
        yield
    finally:
        current_language.reset(token)


def tr(text: str, /, **values: object) -> str:
    """The text in the current language, with its `{placeholders}` filled. `{name:,}` groups a number's digits."""
    translated = text and _catalogue(current_language.get()).gettext(text)
    return _Filler().vformat(translated, (), values) if values else translated


def tr_count(one: str, many: str, count: int, /, **values: object) -> str:
    """The form that suits `count`, which fills `{count}`."""
    form = _catalogue(current_language.get()).ngettext(one, many, count)
    return _Filler().vformat(form, (), {"count": grouped(count), **values})


def translatable(text: str) -> str:
    """Marks a constant for the catalogues. It goes through `tr` where it is shown."""
    return text


def countable(one: str, many: str) -> tuple[str, str]:
    """Marks the two forms of a constant, for `tr_count(*forms, count)`."""
    return one, many


def grouped(number: float) -> str:
    """Such as `1,234.5`."""
    if (language := current_language.get()) == ENGLISH:  # Babel is slow to import
        return f"{number:,}"
    from babel.numbers import format_decimal

    return format_decimal(number, locale=language, decimal_quantization=False)


def file_size(size: int) -> str:
    if size < 2**20:
        return tr("{size:,} KB", size=round(size / 2**10))
    megabytes = round(size / 2**20, 2 if size < 10 * 2**20 else 1)
    return tr("{size:,} MB", size=int(megabytes) if megabytes.is_integer() else megabytes)


def day_name(day: date, *, weekday: bool = False, year: bool = True) -> str:
    """Such as `5 March 2027`, or `Friday 5 March`."""
    if (language := current_language.get()) == ENGLISH:
        return day.strftime("%A " * weekday + "%-d %B" + " %Y" * year)
    from babel.dates import format_date, format_skeleton

    if year:
        return format_date(day, "full" if weekday else "long", language)
    return format_skeleton("MMMMEd" if weekday else "MMMMd", datetime(day.year, day.month, day.day), locale=language)


def weekday_name(day: int) -> str:
    """Monday is 0."""
    from babel.dates import get_day_names

    return str(get_day_names(locale=current_language.get())[day])


def day_and_time(moment: datetime, *, year: bool = True) -> str:
    return tr("{day} at {time}", day=day_name(moment, weekday=True, year=year), time=f"{moment:%H:%M}")


class _Filler(Formatter):
    def format_field(self, value: object, format_spec: str) -> str:
        return grouped(value) if format_spec == "," and isinstance(value, int | float) else format(value, format_spec)


@cache
def _catalogue(language: str) -> NullTranslations:
    if language == ENGLISH:
        return NullTranslations()
    return Catalogue((CATALOGUES / f"{language}.po").read_text("utf-8-sig"))
