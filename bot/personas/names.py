"""Noticing a persona's name in a message, in any script."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import regex

from greenroom.bot.base.text import fold
from greenroom.bot.personas.first_names import first_name
from greenroom.bot.personas.schema import Persona
from greenroom.bot.personas.vocatives import BETWEEN_NAMES, GREETING, LISTED, is_call, is_written_as_name

HANGUL, HIRAGANA, KATAKANA = r"\p{Hangul}", r"\p{Hiragana}", r"[\p{Katakana}ー]"
UNSPACED = r"[\p{Han}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"  # no mark between words, so a name can stand anywhere
SPACED = rf"(?:(?!{HANGUL}|{HIRAGANA}|{KATAKANA}|{UNSPACED})[\p{{L}}\p{{M}}\p{{N}}_])"
KOREAN_PARTICLES = (
    "님|씨|아|야|이|가|은|는|을|를|의|도|만|와|과|랑|여|요|에게|한테|께|서|에|하고|보다|처럼|부터|까지|로|으로"
)
JAPANESE_PARTICLES = "さん|ちゃん|くん|さま|せんせい|は|が|を|に|へ|と|も|の|で|よ|ね|や|って|から|なら"
AFTER_NAMES = regex.compile(r"[\s,:;!.、，：—-]*")
MOST_MENTIONS = 50


@lru_cache(maxsize=4096)
def _pattern(name: str) -> regex.Pattern[str]:
    def letters(character: str) -> str:
        scripts = (HANGUL, HIRAGANA, KATAKANA, SPACED)
        return next((script for script in scripts if regex.match(script, character)), "")

    first, last = letters(name[0]), letters(name[-1])
    before = f"(?<!{first})" if first not in ("", HIRAGANA) else ""
    after = f"(?!{last})" if last else ""
    if last == HIRAGANA:
        after = f"(?:{after}|(?={JAPANESE_PARTICLES}))"
    particle = f"(?:{KOREAN_PARTICLES}){{1,3}}(?!{HANGUL})" if last in (HANGUL, SPACED) else "(?!)"
    after = f"(?:(?P<particle>{particle})|{after})"
    words = r"\s+".join(regex.escape(word) for word in name.split())
    return regex.compile(before + words + after, regex.I | regex.FULLCASE)


class _Name(NamedTuple):
    text: str
    persona: Persona
    also_a_word: bool = False


def _names(personas: Sequence[Persona]) -> list[_Name]:
    """Names, aliases, and each first name that nobody else here has."""
    given = [_Name(name, persona) for persona in personas for name in persona.names]
    first = [_Name(found.word, one, not found.unique) for one in personas if (found := first_name(one.name))]
    bearers = Counter(fold(name.text) for name in (*given, *first)) if first else Counter()
    return given + [name for name in first if bearers[fold(name.text)] == 1]


def short_name(persona: Persona, personas: Sequence[Persona]) -> str:
    """Its first name, if that calls it among these personas, and else its name."""
    found = first_name(persona.name)
    calls = found and any(name.text == found.word and name.persona == persona for name in _names(personas))
    return found.word if found and calls else persona.name


def named(text: str, personas: Sequence[Persona]) -> list[Persona]:
    """The personas named anywhere in the text, in order. Where names overlap, the longer one counts."""
    text = regex.sub(r"https?://\S+", " ", text)
    folded = fold(text)
    spans = [(span, name.persona) for name in _names(personas) for span in _spans(name, text, folded)]
    found: dict[str, Persona] = {}
    reached = 0
    for (start, end), persona in sorted(spans, key=lambda one: (one[0][0], -one[0][1])):
        if start >= reached:
            found.setdefault(persona.id, persona)
            reached = end
    return list(found.values())


def _spans(name: _Name, text: str, folded: str) -> list[tuple[int, int]]:
    """Where the name stands in the folded text."""
    if not name.also_a_word:
        return [match.span() for match in _pattern(fold(name.text)).finditer(folded)]
    matches = (match for match in _pattern(name.text).finditer(text) if is_written_as_name(text, match))
    return [
        (len(fold(text[: match.start()])), len(fold(text[: match.end()]))) for match in islice(matches, MOST_MENTIONS)
    ]


def opening(text: str, personas: Sequence[Persona]) -> tuple[list[Persona], str]:
    """The personas that the text opens by naming, and the rest of it."""
    names = _opening_names(text, personas)
    rest = text[_skip(AFTER_NAMES, text, names[-1][1].end()) :] if names else text
    return _each_once(persona for persona, _ in names), rest


def calling(text: str, personas: Sequence[Persona]) -> list[Persona]:
    """Those of the opening's personas that it speaks to, and not of."""
    names = _opening_names(text, personas)
    while names and not is_call(text, names[-1][1]):
        if LISTED.match(text, names.pop()[1].end()):  # "Tobiah, Corvane and I went out"
            return []
    return _each_once(persona for persona, _ in names)


def _opening_names(text: str, personas: Sequence[Persona]) -> list[tuple[Persona, regex.Match[str]]]:
    found: list[tuple[Persona, regex.Match[str]]] = []
    names, end, gap = _names(personas), 0, GREETING
    while len(found) < MOST_MENTIONS:
        starts = {end, _skip(gap, text, end)}
        matches = [
            (name.persona, match)
            for name in names
            for start in starts
            if (match := _pattern(name.text).match(text, start))
            and (not name.also_a_word or is_call(text, match) or LISTED.match(text, match.end()))
        ]
        if not matches:
            break
        found.append(max(matches, key=lambda one: one[1].end()))
        end, gap = found[-1][1].end(), BETWEEN_NAMES
    return found


def _each_once(personas: Iterable[Persona]) -> list[Persona]:
    return list({persona.id: persona for persona in personas}.values())


def _skip(pattern: regex.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
