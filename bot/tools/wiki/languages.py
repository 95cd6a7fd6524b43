"""Which Wikipedia a question points to."""

import re

import regex

from greenroom.bot.base.text import fold

CODE = r"[a-z]{2,3}(?:-[a-z]{1,9}){0,2}|simple"  # it becomes part of a host name
# The first that appears decides, so a script comes after the languages that add letters to it.
SCRIPTS = {
    "ko": r"\p{Hangul}",
    "ja": r"[\p{Hiragana}\p{Katakana}]",
    "zh": r"\p{Han}",
    "uk": "[іїєґ]",
    "sr": "[ђјљњћџ]",
    "ru": r"\p{Cyrillic}",
    "fa": "[پچژگکی]",
    "ar": r"\p{Arabic}",
    "he": r"\p{Hebrew}",
    "el": r"\p{Greek}{3}",
    "hi": r"\p{Devanagari}",
    "bn": r"\p{Bengali}",
    "ta": r"\p{Tamil}",
    "th": r"\p{Thai}",
    "ka": r"\p{Georgian}",
    "hy": r"\p{Armenian}",
}
# The words that questions are built from. They tell the language, and are of no use in a search.
SMALL_WORDS = {
    "en": "a about an and are as at be been both by can did do does for from had has have he her his how i in is it "
    "its many me much of on or please she tell than that the their there these they this to was were what when where "
    "which who whom whose why with you s",
    "de": "wer was wann wo wie warum welche welcher welches ist sind war wurde hat der die das den dem ein eine und "
    "oder von im viele",
    "fr": "qui que quoi quand où comment pourquoi quel quelle combien est sont était le la les un une des du de et ou",
    "es": "quién qué cuándo dónde cómo cuál cuántos cuánto es son fue era el la los las un una del de y en por",
    "it": "chi cosa quando dove come perché quale qual quanti è sono era il lo la gli della di e ha",
    "pt": "quem que quando onde como qual quantos é são foi era o os um uma do da de e em",
    "nl": "wie wat wanneer waar hoe waarom welke hoeveel is zijn was werd de het een van en",
    "pl": "kto co kiedy gdzie jak dlaczego jaka jaki który ile jest był była to się w",
    "tr": "kim kimdir ne nedir nerede nasıl neden hangi kaç zaman ve bir",
    "ru": "кто что когда где как почему какой какая сколько такой такое был была это и в на",
}


def named(question: str) -> tuple[str, str]:
    """The language in `de: Frage` or `lang=ceb question`, if any, and the rest."""
    found = re.fullmatch(rf"(?:([a-z]{{2}}|simple): |lang=({CODE}) )\s*(\S.*)", question, re.DOTALL)
    return (found[1] or found[2], found[3]) if found else ("", question)


def guess(question: str, usual: str) -> str:
    words = regex.findall(r"\w+", fold(question))
    counts = {code: sum(word in small.split() for word in words) for code, small in SMALL_WORDS.items()}
    likeliest = max(counts, key=lambda code: (counts[code], code == usual))
    if counts[likeliest] >= 2 and likeliest != "ru":
        return likeliest
    if usual in SCRIPTS and regex.search(SCRIPTS[usual], question):
        return usual
    return next((code for code, script in SCRIPTS.items() if regex.search(script, fold(question))), usual)
