"""Telling which replies would keep an erased turn alive."""

from bisect import bisect_left
from collections.abc import Sequence

import regex

from greenroom.bot.base.text import PAIRED, UNSPACED, fold
from greenroom.bot.memory.turns import Turn, conversation_of

WORD = regex.compile(rf"[{PAIRED}]+|[^\W{PAIRED}]+")
RUN = 4  # words in a row that count as repeating, however ordinary each is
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


def _has_word(text: str, word: str) -> bool:
    ending = 2 if len(word) > 3 and not word.isdigit() else 0
    return any(found.startswith(word) and len(found) - len(word) <= ending for found in WORD.findall(text))


def _pieces(text: str) -> list[str]:
    """Words, and pairs of characters where there are no spaces to go by."""
    return [
        piece
        for word in WORD.findall(fold(text))
        for piece in ([word[at : at + 2] for at in range(max(len(word) - 1, 1))] if UNSPACED.match(word) else [word])
    ]


def _marks(text: str) -> set[str]:
    """What could show that a text is being repeated: its telling words, and its runs of words."""
    pieces = _pieces(text)
    telling = {p for p in pieces if p not in COMMON and len(p) > (1 if UNSPACED.match(p) or p.isdigit() else 2)}
    return telling | {" ".join(pieces[at : at + RUN]) for at in range(len(pieces) - RUN + 1)}


def echoes(erased: Sequence[Turn], others: Sequence[Turn], words: str = "") -> list[Turn]:
    """The replies among `others` that answer an erased turn, or drew on one and repeat it.

    A word that people also said in turns that stay is no sign of repeating, unless it is what was to be forgotten.
    """
    ids = sorted(turn.id for turn in erased)
    said_anyway = {mark for turn in others if turn.role != "persona" for mark in _marks(turn.text)}
    said_anyway |= {piece for turn in (*erased, *others) for piece in _pieces(turn.name)}
    marks = {mark for turn in erased if turn.role != "persona" for mark in _marks(turn.text)} - said_anyway
    questions = set(ids)

    def drew_on_erased(reply: Turn) -> bool:
        return any((at := bisect_left(ids, first)) < len(ids) and ids[at] <= last for first, last in reply.drew_on)

    def repeats(reply: Turn) -> bool:
        return bool(words and mentions(reply.text, words)) or not marks.isdisjoint(_marks(reply.text))

    def follows_erased(reply: Turn) -> bool:
        """An imported reply has no record of what it drew on: all before it in its conversation may be."""
        at = bisect_left(ids, reply.id)
        return not reply.drew_on and at > 0 and conversation_of(ids[at - 1]) == reply.conversation

    return [
        turn
        for turn in others
        if turn.role == "persona"
        and (
            not questions.isdisjoint(turn.answers) or ((drew_on_erased(turn) or follows_erased(turn)) and repeats(turn))
        )
    ]
