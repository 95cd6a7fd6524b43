"""Write the table that tells first names from everyday words.

    uv run --with wordfreq==3.1.1 --with mimesis python -m docs.first_names

Its sources take 70 MB on disk and 33 MiB in memory, so Greenroom ships only the verdicts.
"""

from collections import Counter, defaultdict
from importlib.resources import files
from statistics import median
from zipfile import ZIP_LZMA, ZipFile, ZipInfo

import orjson
import regex
from wordfreq import available_languages, read_cBpack

from greenroom.bot.base.text import fold
from greenroom.bot.personas.first_names import NAME_MARK, TABLE, WORD, page_of

LATIN = ("en", "es", "fr", "de", "it", "pt", "nl", "pl", "tr")
OTHERS = ("ru", "uk", "ar", "hi", "ko", "ja", "zh")
# On the Zipf scale, where 3 is once in a million words and 6 once in a thousand.
SEEN, LISTED, RARE, UNCOMMON, FAMILIAR, NO_NAME = 2.0, 3.0, 3.2, 3.6, 4.0, 5.8
UNTRANSLATED = 0.6  # a name is about as frequent in most languages as in its own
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
    공작 남작 대마법사 백작 여관주인 자작 후작 大法师 女巫 掌柜 男爵 伯爵
"""
NOTICE = """\
Each page lists words, one a line. Those that end in * are given names too.

Adapted from wordfreq 3.1.1 by Robyn Speer (https://github.com/rspeer/wordfreq), and shared like its data under
CC BY-SA 4.0 (https://creativecommons.org/licenses/by-sa/4.0/). The frequencies were replaced by that one mark, and some
titles were added. wordfreq draws on Google Books Ngrams (http://books.google.com/ngrams), the Leeds Internet Corpus,
Wikipedia, ParaCrawl, OpenSubtitles, Twitter, and the freely available SUBTLEX lists by Marc Brysbaert and others.

Given names were looked up in Mimesis (https://github.com/lk-geimfari/mimesis), by Isaak Uchakaev, \
under the MIT licence.
"""


def frequencies(language: str) -> dict[str, float]:
    """A list has a band of words for each hundredth of the scale, from 9 down."""
    bands = read_cBpack(available_languages("best")[language])
    return {word: 9 - place / 100 for place, band in enumerate(bands[:700]) for word in band}


def given_names() -> Counter[str]:
    """In how many languages each is a given name."""
    found: set[tuple[str, str]] = set()
    for locale in (files("mimesis") / "datasets").iterdir():
        if (people := locale / "person.json").is_file():
            by_gender = orjson.loads(people.read_bytes()).get("names", {})
            found |= {(fold(name), locale.name[:2]) for names in by_gender.values() for name in names}
    return Counter(name for name, _ in found)


def is_name(uses: list[float], given_in: int, latin: bool) -> bool:
    most = max(uses)
    famous = most < FAMILIAR and most - median(uses) < UNTRANSLATED
    # A name from abroad turns up in English, which an uncommon word of another language hardly does.
    foreign = latin and most < UNCOMMON and SEEN < uses[0] < LISTED
    # Some lists of names have a few plain words in them, so a common word must be in two.
    return most < RARE or famous or foreign or (most < NO_NAME and given_in > (latin and most > UNCOMMON))


def verdicts() -> dict[str, bool]:
    """For each word in common use, whether it is a name."""
    given, found = given_names(), {}
    for languages in (LATIN, OTHERS):
        lists, latin = [*map(frequencies, languages)], languages is LATIN
        for word in {word for one in lists for word, zipf in one.items() if zipf > LISTED}:
            if WORD.fullmatch(word) and bool(regex.match(r"\p{Latin}", word)) == latin:
                found[word] = is_name([one.get(word, 0) for one in lists], given[word], latin)
    return found | dict.fromkeys(TITLES.split(), False)


def main() -> None:
    pages = defaultdict(list)
    for word, name in sorted(verdicts().items()):
        pages[page_of(word)].append(f"{word}{NAME_MARK * name}\n")
    with ZipFile(str(TABLE), "w") as table:
        table.writestr(ZipInfo("NOTICE"), NOTICE)
        for page, lines in sorted(pages.items()):
            table.writestr(ZipInfo(page), "".join(lines), ZIP_LZMA)


if __name__ == "__main__":
    main()
