"""Whether a reader could take one name for another."""

import json
from functools import cache, lru_cache
from importlib.resources import files
from unicodedata import name as unicode_name, normalize

import confusable_homoglyphs
import regex

INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}]")
# Accents, spaces and punctuation. The marks of other scripts are their vowels.
_TRIMMINGS = regex.compile(r"[^\p{L}\p{M}\p{N}]|\p{Script=Inherited}(?<![\u3099\u309a])")
_LATIN_VARIANT = regex.compile(r"LATIN .*(?:LETTER|CAPITAL) (\w)(?: WITH .*)?")  # small capitals, strokes and hooks


def alike(one: str, other: str) -> bool:
    return not shapes(one).isdisjoint(shapes(other))


@lru_cache(maxsize=8192)
def shapes(name: str) -> frozenset[str]:
    """What is left of a name without its case, accents, spacing and choice among look-alike letters.

    There are two, since a letter may look like another in only one of its cases.
    """
    bare = normalize("NFKD", INVISIBLE.sub("", name))
    forms = (_plain(_plain(bare).casefold()), _plain(bare.casefold()))
    return frozenset(_TRIMMINGS.sub("", form.casefold()) or bare for form in forms)


def _plain(text: str) -> str:
    return "".join(map(_stand_in, _TRIMMINGS.sub("", text)))


@cache
def _stand_in(letter: str) -> str:
    """One for all that Unicode lists as confusable with it: a Latin letter, where there is one."""
    near = {letter, *_confusables(letter)}
    family = near.union(*map(_confusables, near))
    best = min(family, key=lambda one: (not one.isalpha(), not one.isascii(), -len(one), one))
    variant = _LATIN_VARIANT.fullmatch(unicode_name(best, "")) if len(best) == 1 and not best.isascii() else None
    return _stand_in(variant[1].lower()) if variant else best


def _confusables(letters: str) -> list[str]:
    """Found in the package's JSON as it is written, which takes 1 MiB. Parsed whole, it takes 13."""
    table, key = _table(), f"{json.dumps(letters)}: ["
    if (start := table.find(key)) < 0:
        return []
    return [found["c"] for found in json.JSONDecoder().raw_decode(table, start + len(key) - 1)[0]]


@cache
def _table() -> str:
    return (files(confusable_homoglyphs) / "confusables.json").read_text()
