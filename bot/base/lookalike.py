"""Whether a reader could take one name for another."""

from functools import cache, lru_cache
from unicodedata import name as unicode_name, normalize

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
    from confusable_homoglyphs.confusables import confusables_data  # slow to import

    near = {letter, *(found["c"] for found in confusables_data.get(letter, ()))}
    family = near | {found["c"] for one in near for found in confusables_data.get(one, ())}
    best = min(family, key=lambda one: (not one.isalpha(), not one.isascii(), -len(one), one))
    variant = _LATIN_VARIANT.fullmatch(unicode_name(best, "")) if len(best) == 1 and not best.isascii() else None
    return _stand_in(variant[1].lower()) if variant else best
