"""The language of the person addressed, and Greenroom's own words in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path

CATALOGUES = Path(__file__).with_name("locales")
current_language: ContextVar[str] = ContextVar("language", default="en")


@contextmanager
def speaking(language: str) -> Iterator[None]:
    token = current_language.set(language)
    try:
        yield
    finally:
        current_language.reset(token)


def tr(text: str, /, **values: object) -> str:
    """The text in the current language, with its `{placeholders}` filled."""
    translated = _catalogue(current_language.get()).gettext(text)
    return translated.format(**values) if values else translated


def tr_count(one: str, many: str, count: int, /, **values: object) -> str:
    """The form that suits `count`, which fills `{count}`."""
    return _catalogue(current_language.get()).ngettext(one, many, count).format(count=f"{count:,}", **values)


def translatable(text: str) -> str:
    """Marks a constant for the catalogues. It goes through `tr` where it is shown."""
    return text


@cache
def _catalogue(language: str) -> NullTranslations:
    if not (path := CATALOGUES / f"{language}.po").exists():
        return NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    with path.open("rb") as file:
        write_mo(compiled := BytesIO(), read_po(file))
    return GNUTranslations(BytesIO(compiled.getvalue()))
