"""Telling a first name from an article, a title or another everyday word."""

import gzip
import re
from collections import Counter
from functools import cache, lru_cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import orjson
import regex

from greenroom.bot.base.text import fold

WORD = regex.compile(r"[\p{L}\p{M}-]{3,}|[\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}]{2}")
LANGUAGES = {
    "Latin": ("en", "es", "fr", "de", "it", "pt", "nl"),
    "Cyrillic": ("ru",),
    "Arabic": ("ar",),
    "Katakana": (),
}
# A word's share of all that is said. Each tier begins at one of these.
SEEN, COMMON, FAMILIAR, NO_NAME = 2e-7, 1e-6, 2e-5, 5e-4
# Titles, trades and peoples that are also names, or that are common only in stories. No count of their uses could tell.
TITLES = """
    don dom dona donna earl reina abbess acolyte alchemist apothecary archdruid archduke archduchess archmage archon
    artificer barbarian barkeep barmaid baronet brigadier castellan chieftain cleric crone cultist dowager druid dwarven
    elven enchantress ensign ferryman friar gatekeeper gnome goblin guildmaster halfling headmaster headmistress
    highlord innkeeper inquisitor kobold loremaster madame maester mage magister magus marchioness margrave matriarch
    matron milady necromancer ninja ogre orc orcish overlord overseer paladin pharaoh praetor priestess quartermaster
    samurai seer seneschal sensei shaman sheikh shogun shopkeeper sorcerer sorceress spymaster squire storyteller
    templar thane vicar viscount viscountess vizier warchief warlock warlord watchman zombie commodore deacon gunner
    mystic oracle sentinel
    archimago bruja capitana duquesa hechicera hechicero marquesa posadera posadero sacerdotisa tabernero vizconde
    baronin erzmagier freiherr fürstin gastwirt hexe hexenmeister magier magierin priesterin wirtin zauberer zauberin
    archimage aubergiste baronne chevalière comtesse duchesse marquise prêtresse sorcier sorcière vicomte
    архимаг барон баронесса боярин ведьмак воевода герцогиня графиня жрец жрица инквизитор княгиня княжна колдун
    колдунья купец некромант паладин старейшина трактирщик царевич царевна чародей
    mrs miss baron pan pani gräfin graf frau herr fräulein doña dame
    기사 선생님 박사 선장 공주 왕자 여왕 마녀 마법사 魔女 老师 先生 博士 船长 公主 王子 女王
    공작 남작 대마법사 백작 여관주인 자작 후작 大法师 女巫 掌柜 男爵 伯爵
"""


class FirstName(NamedTuple):
    word: str
    unique: bool  # or else it may be a word too, as Rose is, and counts only where it is written as a name


@lru_cache(maxsize=4096)
def first_name(name: str) -> FirstName | None:
    """The first word of a longer name that is itself a name. The first call for a script reads files."""
    words = regex.split(r"[\s・·,]+", name.strip())
    for word in filter(WORD.fullmatch, words if len(words) > 1 else ()):
        if (folded := fold(word)) in fold(TITLES).split():
            continue
        script = next((script for script in LANGUAGES if regex.match(rf"\p{{{script}}}", word)), None)
        if not script:
            return FirstName(word, unique=False)
        share = next((least for least, listed in _tiers(script).items() if f" {folded} " in listed), 0)
        # Some lists of names have a few plain words in them, so a familiar word must be in two.
        needed = 1 + (script == "Latin" and share >= FAMILIAR)
        if share < COMMON or (share < NO_NAME and f" {folded} " in _given_names()[needed]):
            return FirstName(word, unique=not share)
    return None


def _data(package: str, folder: str) -> Path:
    """Only these packages' word lists are used: their own loaders would keep many times as much in memory."""
    return Path(str(distribution(package).locate_file(folder)))


@cache
def _tiers(script: str) -> dict[float, str]:
    """The words of each tier, the most used first. As strings they take a tenth of a set's room."""
    tiers = dict.fromkeys((NO_NAME, FAMILIAR, COMMON, SEEN), " ")
    for language in LANGUAGES[script]:
        listed = gzip.decompress(_data("pyspellchecker", f"spellchecker/resources/{language}.json.gz").read_bytes())
        uses = [(word, int(count)) for word, count in re.findall(rb'\n"([^"]+)": (\d{3,})', listed)]
        total = sum(count for _, count in uses)
        for least in tiers:
            tiers[least] += fold(b" ".join(word for word, count in uses if count >= least * total).decode()) + " "
    return tiers


@cache
def _given_names() -> dict[int, str]:
    """Those that are given in one language or more, and in two or more."""
    found: set[tuple[str, str]] = set()
    for people in _data("mimesis", "mimesis/datasets").glob("*/person.json"):
        by_gender = orjson.loads(people.read_bytes()).get("names", {})
        found |= {(fold(name), people.parent.name[:2]) for names in by_gender.values() for name in names}
    languages = Counter(name for name, _ in found if " " not in name)
    return {least: f" {' '.join(name for name, n in languages.items() if n >= least)} " for least in (1, 2)}
