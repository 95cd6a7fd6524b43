"""Telling a first name from an article, a title or another everyday word, by how much each is used, and where."""

from collections import Counter
from functools import cache, lru_cache
from importlib.resources import files
from statistics import median
from typing import NamedTuple

import orjson
import regex

from greenroom.bot.base.text import fold

LATIN = ("en", "es", "fr", "de", "it", "pt", "nl", "pl", "tr")
OTHERS = ("ru", "uk", "ar", "hi", "ko", "ja", "zh")
# On the Zipf scale, where 3 is once in a million words and 6 once in a thousand.
RARE, UNCOMMON, FAMILIAR, NO_NAME = 3.2, 3.6, 4.0, 5.8
UNTRANSLATED = 0.6  # a name is about as frequent in most languages as in its own
TITLES_AND_NAMES = {"don", "dom", "dona", "donna", "earl", "reina"}  # no count of their uses could tell
WORD = regex.compile(r"[\p{L}\p{M}-]{3,}|[\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}]{2}")


class FirstName(NamedTuple):
    word: str
    unique: bool  # or else it may be a word too, as Rose is, and counts only where it is written as a name


@lru_cache(maxsize=4096)
def first_name(name: str) -> FirstName | None:
    """The first word of a longer name that is itself a name. The first call for a script reads files."""
    words = regex.split(r"[\s・·,]+", name.strip())
    for word in filter(WORD.fullmatch, words if len(words) > 1 else ()):
        folded = fold(word).removesuffix("님")  # the lists count this honorific as a word of its own
        latin = bool(regex.match(r"\p{Latin}", word))
        uses = [_zipf(folded, language) for language in (LATIN if latin else OTHERS)]
        most = max(uses)
        famous = most < FAMILIAR and most - median(uses) < UNTRANSLATED
        # Some lists of names have a few plain words in them, so a common word must be in two.
        if most < RARE or famous or (most < NO_NAME and _given_names()[folded] > (latin and most > UNCOMMON)):
            return FirstName(word, unique=not most)
    return None


def _zipf(word: str, language: str) -> float:
    return next((9 - place / 100 for place, band in enumerate(_bands(language)) if f" {word} " in band), 0)


@cache
def _bands(language: str) -> list[str]:
    """The words of each hundredth of the scale, from 9 down. As strings they take a tenth of a dictionary's room."""
    from wordfreq import available_languages, read_cBpack  # slow to import

    return [f" {' '.join(band)} " for band in read_cBpack(available_languages("small")[language])]


@cache
def _given_names() -> Counter[str]:
    """In how many languages each is a given name."""
    found: set[tuple[str, str]] = set()
    for locale in (files("mimesis") / "datasets").iterdir():
        if (people := locale / "person.json").is_file():
            by_gender = orjson.loads(people.read_bytes()).get("names", {})
            found |= {(fold(name), locale.name[:2]) for names in by_gender.values() for name in names}
    return Counter(name for name, _ in found if name not in TITLES_AND_NAMES)
