"""Follow-ups: a message is searched for with the turns before it, as far as it leans on them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from greenroom.bot.base.text import UNSPACED
from greenroom.bot.index import Index, points
from greenroom.bot.index.embedder import Rows
from greenroom.bot.index.index import QUESTION_CHARS
from greenroom.bot.index.vectors import Dense, Search, packed
from greenroom.bot.index.wording import is_small_talk
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.recall import question as reading
from greenroom.bot.recall.meaning import Purpose, unit
from greenroom.bot.recall.turns import Question

# The share of a search that goes to the turns before: for a message with no subject, and for one with little.
BARE, LEANING = 1.0, 0.55
REPLY_SHARE = 0.2  # of that, for the persona's reply, which may have brought up a subject of its own
BESIDE_A_REPLY = 0.5  # the weight of a message's own few words, where the reply's is 1
FEW_WORDS, FEW_WITH_A_PRONOUN, WORDS_OF_A_REPLY = 2, 5, 3
PLAINLY_FOLLOW_UP, PERHAPS_FOLLOW_UP = 0.58, 0.4
CONTEXT_TURNS, FADING = 4, 0.8
# The weight of those turns beside the message's own 1 rises with its likeness to them, so a new subject is not drowned.
NEW_SUBJECT, SAME_SUBJECT = 0.2, 0.4
LEAST_WEIGHT, MOST_WEIGHT = 0.3, 2.0


def carries_on(text: str, earlier: Sequence[Turn]) -> bool:
    """Whether words that look like small talk ask for more, or take up the persona's offer."""
    if not earlier:
        return False
    offered = earlier[-1].role == "persona" and reading.is_question(earlier[-1].text[-20:])
    return reading.only_follows_up(text) or (offered and reading.agrees(text))


def leads(asked: Question, purpose: Purpose, earlier: Sequence[Turn]) -> list[tuple[Turn | None, float]]:
    """The turns to search with, each with its share and the main one first. None is the message by itself."""
    leaning = _leaning(asked, purpose, earlier)
    told = [turn for turn in reversed(earlier) if reading.subject_words(turn.whole_text[:QUESTION_CHARS])]
    said = [turn for turn in told if turn.role != "persona"]
    replies = [turn for turn in told[:1] if turn.role == "persona" and _weight(turn.text) >= WORDS_OF_A_REPLY]
    if not leaning or not (said or replies):
        return [(None, 1.0)]
    # In a run of follow-ups, the subject is in the message that began it.
    opener = next((place for place, turn in enumerate(said) if not _is_slight(turn.whole_text)), 0)
    run = [replace(said[opener], text=" ".join(turn.text for turn in said[opener::-1]))] if said else []
    shares = [1 - REPLY_SHARE, REPLY_SHARE] if run and replies else [1.0]
    found: list[tuple[Turn | None, float]] = [
        (turn, leaning * share) for turn, share in zip([*run, *replies], shares, strict=True)
    ]
    # With words of its own, it may be a new subject, so its own best match leads.
    return found if leaning == BARE else [(None, 1 - leaning), *found]


def joined(before: Question, asked: Question) -> Question:
    more = asked.subject if reading.subject_words(asked.subject) else ""
    return replace(
        before,
        subject=f"{before.subject[: QUESTION_CHARS - 100]} {more}".strip(),
        named=asked.named or before.named,
        period=asked.period or before.period,
    )


async def after_reply(index: Index, audience: Audience, reply: Turn, asked: Question, message: Rows) -> Dense | None:
    """A vector for the reply joined to the message. A reply is long, so its own is taken from the index."""
    if not (stored := await _vectors(index, audience, [reply])):
        return None
    weight = BESIDE_A_REPLY * bool(reading.subject_words(asked.subject))
    return Dense(index.keeper.space, unit(stored[0] + weight * message).tolist())


def _leaning(asked: Question, purpose: Purpose, earlier: Sequence[Turn]) -> float:
    if not earlier:
        return 0.0
    likeliest = purpose.follow_up if purpose.lead(purpose.follow_up) > 0 else 0.0
    if not (asked.named or asked.period):
        if carries_on(asked.subject, earlier):
            return BARE
        if likeliest > PLAINLY_FOLLOW_UP and _weight(asked.subject) <= FEW_WITH_A_PRONOUN:
            return (BARE + LEANING) / 2
    short = _weight(asked.subject) <= FEW_WITH_A_PRONOUN
    leans = (
        _weight(asked.subject) <= FEW_WORDS or (short and likeliest > PERHAPS_FOLLOW_UP) or _is_slight(asked.subject)
    )
    return LEANING * leans


def _is_slight(text: str) -> bool:
    return _weight(text) <= FEW_WITH_A_PRONOUN and reading.points_back(text) and reading.is_question(text)


def _weight(text: str) -> float:
    """About how many telling words it has. Unspaced scripts have one in three characters."""
    text = text[:QUESTION_CHARS]
    return len(reading.subject_words(UNSPACED.sub(" ", text))) + sum(map(len, UNSPACED.findall(text))) / 3


async def with_context(
    index: Index, audience: Audience, message: Rows, earlier: Sequence[Turn], bare: bool
) -> tuple[Rows, bool]:
    """The message's vector mixed with those of the turns before it, and whether it goes on with their subject."""
    turns = [turn for turn in reversed(earlier) if not is_small_talk(turn.whole_text[:QUESTION_CHARS])][:CONTEXT_TURNS]
    if not (rows := await _vectors(index, audience, turns)):
        return message, False
    context, fading = np.array(rows, dtype=np.float32), FADING ** np.arange(len(rows), dtype=np.float32)
    likeness = SAME_SUBJECT if bare else index.embedder.likeness(float((context @ message).max()))
    weight = float(np.interp(likeness, (NEW_SUBJECT, SAME_SUBJECT), (LEAST_WEIGHT, MOST_WEIGHT)))
    mixed = (message + weight * (fading @ context) / fading.sum()) / (1 + weight)
    return mixed, likeness > (NEW_SUBJECT + SAME_SUBJECT) / 2


async def _vectors(index: Index, audience: Audience, turns: Sequence[Turn]) -> list[Rows]:
    """From the index. Only what was said a moment ago is embedded here, which then spares the index that work."""
    if not turns:
        return []
    scope = replace(points.turns_for(audience), only=tuple(turn.id for turn in turns))
    [hits] = await index.search([Search(scope, len(turns), scores_only=True, vectors=index.keeper.space)])
    found = {hit.id: hit.vector for hit in hits if hit.vector is not None}
    for turn in turns[:2]:
        if turn.id not in found and (query := await index.query(turn.whole_text)):
            found[turn.id] = packed(query.values)
    return [found[turn.id] for turn in turns if turn.id in found]
