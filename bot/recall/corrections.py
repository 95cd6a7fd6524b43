"""What a speaker said later on the same matter. Code only brings the two together: the model decides which holds."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import TypeAlias

import numpy as np
import regex

from greenroom.bot.index import points, words
from greenroom.bot.index.embedder import Rows
from greenroom.bot.index.keywords import encode_question, encode_words
from greenroom.bot.index.statements import sentences_in
from greenroom.bot.index.vectors import EVERYTHING, Dense, Hit, Scope, Search
from greenroom.bot.index.wording import SMALL_WORDS, tells_of_change
from greenroom.bot.memory.turns import Turn
from greenroom.bot.recall.calendar_words import MONTHS, WEEKDAYS
from greenroom.bot.recall.meaning import Meanings, unit
from greenroom.bot.recall.reader import Reader
from greenroom.bot.recall.stated import USUAL_MOST, Item, Statement, Statements

BY_WORDS, BY_MEANING, NAMINGS = 8, 12, 20  # candidates from each search
LEADING = 12  # so many of the best are compared by meaning too, which needs their vectors
RARE = 4  # a name in no more of the speaker's turns than this is a matter of its own
# The likeness of two statements' subjects that links them, if the later one tells of a change and if it does not.
SURE, LIKELY, RESTATED = 0.55, 0.3, 0.6
SAME_KIND_BONUS = SHARED_WORD_BONUS = 0.15
HALF = 0.5
_NAME = regex.compile(r" (?<=[\p{L}\p{N},] )(\p{Lu}\p{L}{2,})")
_TIME = regex.compile("|".join([*MONTHS, *WEEKDAYS]), regex.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Correction:
    older: Statement
    later: Statement
    sure: bool  # the older one must not be shown without it


Corrections: TypeAlias = defaultdict[int, list[Correction]]  # by the older statement's turn


async def corrections(
    speaker: Statements, reader: Reader, items: Sequence[Item], meanings: Meanings | None
) -> Corrections:
    """For the speaker's statements, and those within their turns, given best first. A correction may have its own."""
    index, space = speaker.index, speaker.index.keeper.space if meanings else ""
    found: Corrections = defaultdict(list)
    leading, rest = _ids(items[:LEADING]), items[LEADING:]
    within = _ids([item for item in rest if isinstance(item, Turn)])
    best, others = await index.search(
        [Search(Scope(only=leading), len(leading), vectors=space), Search(Scope(only=within), len(within))]
    )
    best.sort(key=lambda hit: leading.index(hit.id))
    stated = [*await speaker.read([*best, *others], reader), *(one for one in rest if isinstance(one, Statement))]
    if not (older := {one.id: one for one in stated}):
        return found
    vectors, said = _vectors(best), {one.id: _subject_words(one) for one in older.values()}
    names = [(one, name) for one in older.values() for name in _names(one.text)]
    since = min(one.turn.at for one in older.values())
    namings, *near = await index.search(
        [_naming(speaker, {name for _, name in names}), *_changes(speaker, since, said, vectors, space)]
    )
    reader.expect(hit.id for hit in namings)
    changes = {hit.id: hit for hit in chain(*near, best) if points.CHANGE in hit.tags}
    later = await speaker.read(list(changes.values()), reader)
    said |= {one.id: _subject_words(one) for one in later if one.id not in said}
    vectors |= _vectors(changes.values())
    compared = {one.id: one for one in (*older.values(), *later) if one.id in vectors}
    for one in chain(
        _by_name(names, (await reader.get(hit.id for hit in namings)).values()),
        _by_subject(compared.values(), changes, said, vectors, meanings) if meanings and compared else (),
        _by_words([one for one in (*older.values(), *later) if one.id not in compared], later, said, not compared),
    ):
        found[one.older.turn.id].append(one)
    return found


def _ids(items: Iterable[Item]) -> tuple[int, ...]:
    each = ([item.id] if isinstance(item, Statement) else points.part_ids([item.id], 2 * USUAL_MOST) for item in items)
    return tuple(chain.from_iterable(each))


def _subject_words(statement: Statement) -> set[str]:
    return set(words(statement.text)) - SMALL_WORDS


def _vectors(hits: Iterable[Hit]) -> dict[int, Rows]:
    return {hit.id: hit.vector for hit in hits if hit.vector is not None}


def _naming(speaker: Statements, names: set[str]) -> Search:
    """Whole turns, since "Norvik closed down" is no statement, and yet ends "I work at Norvik"."""
    scope = replace(points.turns_for(speaker.audience).tagged(*speaker.owner), without=tuple(speaker.exclude))
    asked = encode_question(" ".join(names))
    return Search(scope, NAMINGS + len(names), sparse=asked, corpus=EVERYTHING, scores_only=True)


def _changes(
    speaker: Statements, since: float, said: dict[int, set[str]], vectors: dict[int, Rows], space: str
) -> Iterator[Search]:
    """For later statements that tell of a change, and are near to the older ones in words or in meaning."""
    scope = replace(speaker.scope.tagged(points.CHANGE), between=(since, 1e15))
    asked = points.as_stated(encode_words(set().union(*said.values())))
    yield Search(scope, BY_WORDS, sparse=asked, corpus=EVERYTHING, vectors=space)
    if vectors:
        # The best few count as much as all the others together.
        weights = 1 / np.arange(1, len(vectors) + 1, dtype=np.float32)
        query = unit(weights @ np.array(list(vectors.values())))
        yield Search(scope, BY_MEANING, Dense(space, query.tolist()), vectors=space)


def _order(turn: Turn) -> tuple[float, int]:
    return turn.at, turn.id


def _by_words(
    older: Iterable[Statement], changes: Sequence[Statement], said: dict[int, set[str]], any_word: bool
) -> Iterator[Correction]:
    """Surely, if the shorter of the two shares half of its words. With no embedder, `any_word` is worth a doubt."""
    for old in older:
        its = said[old.id]
        shares = [
            (len(its & said[one.id]) / min(len(its), len(said[one.id])), place)
            for place, one in enumerate(changes)
            if not its.isdisjoint(said[one.id]) and _order(one.turn) > _order(old.turn)
        ]
        share, place = max(shares, default=(0.0, 0))
        if share >= HALF or (share and any_word):
            yield Correction(old, changes[place], sure=share >= HALF)


def _by_subject(
    statements: Iterable[Statement],
    changes: Container[int],
    said: dict[int, set[str]],
    vectors: dict[int, Rows],
    meanings: Meanings,
) -> Iterator[Correction]:
    ordered = sorted(statements, key=lambda one: _order(one.turn))
    changed = np.array([one.id in changes for one in ordered])
    turn_ids = np.array([one.turn.id for one in ordered])
    subjects = meanings.subjects(np.array([vectors[one.id] for one in ordered]))
    kinds = _likenesses(subjects, meanings.subjects_of_kinds)
    kind = np.where(kinds.max(axis=1) > SAME_KIND_BONUS, kinds.argmax(axis=1), -1 - np.arange(len(ordered)))
    their_words = [said[one.id] for one in ordered]
    apart = np.array([list(map(its.isdisjoint, their_words)) for its in their_words])
    alike = _likenesses(subjects, subjects)
    bonus = SAME_KIND_BONUS * (kind[:, None] == kind) + SHARED_WORD_BONUS * ~apart
    is_later = np.triu(turn_ids[:, None] != turn_ids)
    for scores, least in (((alike + bonus) * changed * is_later, LIKELY), (alike * ~changed * is_later, RESTATED)):
        for one, best, score in zip(ordered, scores.argmax(axis=1).tolist(), scores.max(axis=1).tolist(), strict=True):
            if score >= least:
                yield Correction(one, ordered[best], sure=ordered[best].id in changes and score >= SURE)


def _likenesses(these: Rows, those: Rows) -> Rows:
    """Not `@`, which wakes BLAS's threads, and they then spin for longer than all of recall takes."""
    found: Rows = np.vecdot(these[:, None], those)
    return found


def _by_name(names: Sequence[tuple[Statement, str]], turns: Iterable[Turn]) -> Iterator[Correction]:
    newest_first = [(turn, turn.text.casefold()) for turn in sorted(turns, key=_order, reverse=True)]
    naming = {name: [turn for turn, text in newest_first if name.casefold() in text] for name in {n for _, n in names}}
    sentence_with, is_change = cache(_sentence_with), cache(tells_of_change)
    for old, name in names:
        rare = len(naming[name]) <= RARE
        later = [turn for turn in naming[name][:RARE] if _order(turn) > _order(old.turn)]
        sentences = [one for turn in later if (rare or is_change(turn.text)) and (one := sentence_with(turn, name))]
        change = next((one for one in sentences if is_change(one.text)), None)
        if change or (sentences and rare):
            yield Correction(old, change or sentences[0], sure=rare)


def _names(sentence: str) -> list[str]:
    """Words with a capital in the middle of a sentence."""
    return [name for name in _NAME.findall(sentence) if set(words(name)) - SMALL_WORDS and not _TIME.fullmatch(name)]


def _sentence_with(turn: Turn, name: str) -> Statement | None:
    asked = set(words(name))
    span = next(((start, end) for start, end in sentences_in(turn) if asked <= set(words(turn.text[start:end]))), None)
    return span and Statement(0, turn, *span)
