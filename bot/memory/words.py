"""How texts are compared when erasing."""

from collections.abc import Sequence

import regex

from greenroom.bot.base.text import PAIRED, UNSPACED, fold

WORD = regex.compile(rf"[{PAIRED}]+|[^\W{PAIRED}]+")
RUN = 4  # words in a row that count as repeating, however ordinary each is
SHORTEST_STEM, LONGEST_ENDING = 4, 2
COMMON = frozenset(
    """about after again all also and any are back been before being but can come could day did does doing don for from
    get going good got had has have hello her here him his how into its just know let like make many more much name not
    now off okay one only other our out over please really remember said say see she should some sure tell than thank
    thanks that the their them then there these they thing think this time too very want was way well were what when
    where which who why will with would yes you your""".split()  # noqa: SIM905
)


def mentions(text: str, words: str) -> bool:
    """Whether the text holds all the words: whole, with a short ending, or anywhere in a script without spaces."""
    folded = fold(text)
    wanted = WORD.findall(fold(words))
    if not wanted:
        return bool(words.strip()) and fold(words.strip()) in folded
    return all(word in folded and (UNSPACED.match(word) or _has_word(folded, word)) for word in wanted)


def longest_ending(word: str) -> int:
    return LONGEST_ENDING if len(word) >= SHORTEST_STEM and not word.isdigit() else 0


def _has_word(text: str, word: str) -> bool:
    ending = longest_ending(word)
    return any(found.startswith(word) and len(found) - len(word) <= ending for found in WORD.findall(text))


def pieces(text: str) -> list[str]:
    """Words, and pairs of characters where there are no spaces to go by."""
    words: list[str] = WORD.findall(folded := fold(text))
    if folded.isascii():
        return words
    return [
        piece
        for word in words
        for piece in ([word[at : at + 2] for at in range(max(len(word) - 1, 1))] if UNSPACED.match(word) else [word])
    ]


def telling(found: Sequence[str]) -> set[str]:
    """Those of the pieces that say something."""
    return {p for p in set(found) - COMMON if len(p) > 2 or (len(p) == 2 and (p.isdigit() or UNSPACED.match(p)))}


def marks(text: str) -> set[str]:
    """What could show that a text is being repeated: its telling words, and its runs of words."""
    found = pieces(text)
    return telling(found) | set(map(" ".join, zip(*(found[at:] for at in range(RUN)), strict=False)))
