"""What a speaker said later on the same matter. Code only brings the two together: the model decides which holds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import regex

from greenroom.bot.index import points, words
from greenroom.bot.index.keywords import encode_question
from greenroom.bot.index.statements import sentences_in
from greenroom.bot.index.vectors import Dense, Hit, Search
from greenroom.bot.index.wording import SMALL_WORDS, tells_of_change
from greenroom.bot.memory.transcript import Transcript
from greenroom.bot.memory.turns import Turn
from greenroom.bot.recall.calendar_words import MONTHS, WEEKDAYS
from greenroom.bot.recall.meaning import Meanings, unit
from greenroom.bot.recall.stated import USUAL_MOST, Statement, Statements

CHANGES, NAMINGS = 12, 30  # candidates from each search
RARE = 4  # a name in no more of the speaker's turns than this is a matter of its own
# The likeness of two statements' subjects that links them, if the later one tells of a change and if it does not.
SURE, LIKELY, RESTATED = 0.55, 0.3, 0.6
SAME_KIND_BONUS = SHARED_WORD_BONUS = 0.15
_NAME = regex.compile(r"(?<=[\p{L}\p{N},] )\p{Lu}\p{L}{2,}")
_TIME = regex.compile("|".join([*MONTHS, *WEEKDAYS]), regex.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Correction:
    later: Statement
    sure: bool  # the older one must not be shown without it


async def corrections(
    speaker: Statements, statements: Sequence[Statement], turns: Sequence[Turn], meanings: Meanings | None
) -> dict[Statement, list[Correction]]:
    """For the speaker's statements, and those within these turns of theirs. A correction may have its own."""
    index, space = speaker.index, speaker.index.keeper.space if meanings else ""
    ids = (*(one.id for one in statements), *points.statement_ids((turn.id for turn in turns), 2 * USUAL_MOST))
    if not ids:
        return {}
    [hits] = await index.search([Search(replace(speaker.scope, only=ids), len(ids), vectors=space)])
    places = {point: place for place, point in reversed(list(enumerate(ids)))}
    if not (older := await speaker.read(sorted(hits, key=lambda hit: places[hit.id]))):
        return {}
    vectors = {hit.id: hit.vector for hit in hits if hit.vector}
    leading = [vectors[one.id] for one in older if one.id in vectors]
    changes = await _changes(speaker, older, leading, space)
    vectors |= {hit.id: hit.vector for hit in changes if hit.vector}
    known = {one.id for one in older}
    everything = [*older, *await speaker.read([hit for hit in changes if hit.id not in known])]
    found: dict[Statement, list[Correction]] = defaultdict(list)
    for old, correction in await _by_name(speaker, older):
        found[old].append(correction)
    changed = {hit.id for hit in (*hits, *changes) if points.CHANGE in hit.tags}
    for old, correction in _by_subject(everything, changed, vectors, meanings):
        found[old].append(correction)
    return found


async def _changes(speaker: Statements, older: Sequence[Statement], rows: list[list[float]], space: str) -> list[Hit]:
    """Later statements that tell of a change, and are near to the older ones in words or in meaning."""
    scope = replace(speaker.scope.tagged(points.CHANGE), between=(min(one.turn.at for one in older), 1e15))
    asked = points.as_stated(encode_question(" ".join(one.text for one in older)))
    searches = [Search(scope, CHANGES, sparse=asked, corpus=speaker.scope, vectors=space)] if asked.terms else []
    if rows:
        # The best few count as much as all the others together.
        weights = 1 / np.arange(1, len(rows) + 1, dtype=np.float32)
        query = Dense(space, unit((weights @ np.array(rows)).astype(np.float32)).tolist())
        searches.append(Search(scope, 2 * CHANGES, query, vectors=space))
    return list({hit.id: hit for hits in await speaker.index.search(searches) for hit in hits}.values())


def _order(turn: Turn) -> tuple[float, int]:
    return turn.at, turn.id


def _by_subject(
    statements: Sequence[Statement], changes: set[int], vectors: dict[int, list[float]], meanings: Meanings | None
) -> list[tuple[Statement, Correction]]:
    ordered = sorted(statements, key=lambda one: _order(one.turn))
    changed = np.array([one.id in changes for one in ordered])
    turn_ids = np.array([one.turn.id for one in ordered])
    alike = np.zeros((len(ordered),) * 2, dtype=np.float32)
    bonus = alike.copy()
    if meanings and vectors:
        rows = np.array([vectors.get(one.id) or np.zeros(len(meanings.lasting)) for one in ordered], dtype=np.float32)
        subjects = meanings.subjects(rows) * rows.any(axis=1, keepdims=True)
        kinds = subjects @ meanings.subjects(meanings.kinds).T
        kind = np.where(kinds.max(axis=1) > SAME_KIND_BONUS, kinds.argmax(axis=1), -1 - np.arange(len(ordered)))
        alike, bonus = subjects @ subjects.T, (SAME_KIND_BONUS * (kind[:, None] == kind)).astype(np.float32)
    said = [set(words(one.text)) - SMALL_WORDS for one in ordered] if changed.any() else []
    for later in np.flatnonzero(changed):
        # With no embedder, a shared word is all that there is to go by.
        worth = SHARED_WORD_BONUS if ordered[later].id in vectors else LIKELY
        bonus[:later, later] += [worth * (not said[later].isdisjoint(earlier)) for earlier in said[:later]]
    is_later = np.triu(turn_ids[:, None] != turn_ids)
    found = []
    for scores, least in (((alike + bonus) * changed, LIKELY), (alike * ~changed, RESTATED)):
        scores = scores * is_later
        for place in np.flatnonzero(scores.max(axis=1) >= least):
            best = scores[place].argmax()
            sure = bool(changed[best] and scores[place, best] >= SURE)
            found.append((ordered[place], Correction(ordered[best], sure)))
    return found


async def _by_name(speaker: Statements, older: Sequence[Statement]) -> list[tuple[Statement, Correction]]:
    """Whole turns, since "Norvik closed down" is no statement, and yet ends "I work at Norvik"."""
    names = {one: named for one in older if (named := _names(one.text))}
    if not names:
        return []
    index, places = speaker.index, points.turns_for(speaker.audience)
    scope = replace(places.tagged(*speaker.owner), without=tuple(speaker.exclude))
    asked = encode_question(" ".join(name for named in names.values() for name in named))
    [hits] = await index.search([Search(scope, NAMINGS + len(names), sparse=asked, corpus=places, scores_only=True)])
    turns = sorted(await Transcript(index.redis).get(speaker.audience, [hit.id for hit in hits]), key=_order)
    folded = [turn.text.casefold() for turn in turns]
    found, sentence_with = [], cache(_sentence_with)
    for old, its_names in names.items():
        for name in its_names:
            naming = [turn for turn, text in zip(turns, folded, strict=True) if name.casefold() in text]
            later = [turn for turn in reversed(naming) if _order(turn) > _order(old.turn)][:RARE]
            sentences = [one for turn in later if (one := sentence_with(turn, name))]
            change = next((one for one in sentences if tells_of_change(one.text)), None)
            if change or (sentences and len(naming) <= RARE):
                found.append((old, Correction(change or sentences[0], sure=len(naming) <= RARE)))
    return found


def _names(sentence: str) -> list[str]:
    """Words with a capital in the middle of a sentence."""
    return [name for name in _NAME.findall(sentence) if set(words(name)) - SMALL_WORDS and not _TIME.fullmatch(name)]


def _sentence_with(turn: Turn, name: str) -> Statement | None:
    naming = regex.compile(rf"\b{name}(?:['’]?s)?\b", regex.IGNORECASE)
    span = next((span for span in sentences_in(turn) if naming.search(turn.text, *span)), None)
    return span and Statement(0, turn, *span)
