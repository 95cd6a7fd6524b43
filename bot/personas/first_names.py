"""Telling a first name from an article, a title or another everyday word. docs/first_names.py writes the table."""

from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple
from zipfile import ZipFile

import regex

from greenroom.bot.base.text import fold

TABLE = files("greenroom.bot.personas") / "words.zip"
PAGES = 64  # a look-up unpacks one, and keeps nothing in memory
NAME_MARK = "*"
WORD = regex.compile(r"[\p{L}\p{M}-]{3,}|[\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}]{2}")


class FirstName(NamedTuple):
    word: str
    unique: bool  # or else it may be a word too, as Rose is, and counts only where it is written as a name


@lru_cache(maxsize=4096)
def first_name(name: str) -> FirstName | None:
    """The first word of a longer name that is itself a name. It reads a file."""
    words = regex.split(r"[\s・·,]+", name.strip())
    for word in filter(WORD.fullmatch, words if len(words) > 1 else ()):
        folded = fold(word).removesuffix("님")  # the lists count this honorific as a word of its own
        page = _page(page_of(folded))
        if f"\n{folded}\n" not in page:
            return FirstName(word, unique=f"\n{folded}{NAME_MARK}\n" not in page)
    return None


def page_of(word: str) -> str:
    return str(ord(word[0]) % PAGES)


def _page(name: str) -> str:
    with TABLE.open("rb") as file, ZipFile(file) as table:
        return "\n" + table.read(name).decode()
