"""Noticing a persona's name in a message, in any script."""

from collections.abc import Sequence
from functools import lru_cache

import regex

from greenroom.bot.base.text import fold
from greenroom.bot.personas.schema import Persona

HANGUL, HIRAGANA, KATAKANA = r"\p{Hangul}", r"\p{Hiragana}", r"[\p{Katakana}ー]"
UNSPACED = r"[\p{Han}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"  # no mark between words, so a name can stand anywhere
SPACED = rf"(?:(?!{HANGUL}|{HIRAGANA}|{KATAKANA}|{UNSPACED})[\p{{L}}\p{{M}}\p{{N}}_])"
KOREAN_PARTICLES = (
    "님|씨|아|야|이|가|은|는|을|를|의|도|만|와|과|랑|여|요|에게|한테|께|서|에|하고|보다|처럼|부터|까지|로|으로"
)
JAPANESE_PARTICLES = "さん|ちゃん|くん|さま|せんせい|は|が|を|に|へ|と|も|の|で|よ|ね|や|って|から|なら"
GREETING = regex.compile(r"[\s@]*(?:(?:hey|hi|hello|ok|okay|dear)\b[\s,!@]*)?", regex.I)
BETWEEN_NAMES = regex.compile(r"[\s,&+/、，@]*(?:(?:and|und|et|y|e|и|と|和|그리고)[\s@]*)?", regex.I)
AFTER_NAMES = regex.compile(r"[\s,:;!.、，：—-]*")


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
    if last in (HANGUL, SPACED):
        after = f"(?:(?:{KOREAN_PARTICLES}){{1,3}}(?!{HANGUL})|{after})"
    words = r"\s+".join(regex.escape(word) for word in name.split())
    return regex.compile(before + words + after, regex.I | regex.FULLCASE)


def named(text: str, personas: Sequence[Persona]) -> list[Persona]:
    """The personas named anywhere in the text, in order. Where names overlap, the longer one counts."""
    text = regex.sub(r"https?://\S+", " ", fold(text))
    spans = [
        (match.start(), -match.end(), place)
        for place, persona in enumerate(personas)
        for name in persona.names
        for match in _pattern(fold(name)).finditer(text)
    ]
    found: dict[int, Persona] = {}
    reached = 0
    for start, minus_end, place in sorted(spans):
        if start >= reached:
            found.setdefault(place, personas[place])
            reached = -minus_end
    return list(found.values())


def opening(text: str, personas: Sequence[Persona]) -> tuple[list[Persona], str]:
    """The personas that the text opens by naming, and the rest of it."""
    found: dict[str, Persona] = {}
    end, gap = 0, GREETING
    while True:
        starts = {end, _skip(gap, text, end)}
        matches = [
            (match.end(), persona)
            for persona in personas
            for name in persona.names
            for start in starts
            if (match := _pattern(name).match(text, start))
        ]
        if not matches:
            return list(found.values()), text[_skip(AFTER_NAMES, text, end) :] if found else text
        end, persona = max(matches, key=lambda match: match[0])
        found.setdefault(persona.id, persona)
        gap = BETWEEN_NAMES


def _skip(pattern: regex.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
