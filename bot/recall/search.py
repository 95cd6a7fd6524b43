"""Recall: the old turns that bear on a message, and what its author has said about themselves."""

from bisect import bisect
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from zoneinfo import ZoneInfo

import numpy as np

from greenroom.bot.base.messages import Person
from greenroom.bot.index import Index, IndexDown, points, wording
from greenroom.bot.index.embedder import Rows
from greenroom.bot.index.vectors import Hit, Search
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.recall import following, question as reading
from greenroom.bot.recall.corrections import Corrections, corrections
from greenroom.bot.recall.meaning import Meanings, Purpose, meanings_of
from greenroom.bot.recall.reader import Reader
from greenroom.bot.recall.selection import in_proportion, select, size
from greenroom.bot.recall.stated import Item, Statement, Statements, distinct, length, owner_tags
from greenroom.bot.recall.turns import Question, Turns, read_question

# The shares of the budget that statements may take. Whole turns get whatever they leave.
FOR_A_PORTRAIT, FOR_ADVICE, FOR_THE_PAST = 0.9, 0.62, 0.3
# They open gradually, as a question goes from being as like a textbook's as a personal one, to being clearly personal.
IMPERSONAL, PERSONAL = 0.05, 0.13
PLAINLY_ABOUT_ME, LEADS = 0.62, 0.03
BEST_TURNS, BEST_SHARE = 3, 0.1
LIKELY = 1.15  # more is lined up than fits: some will be too long, and some cost nothing, being parts of others


async def recall(
    index: Index,
    audience: Audience,
    question: str,
    *,
    asker: Person,
    zone: ZoneInfo,
    chars: int,
    exclude: Collection[int] = (),
    earlier: Sequence[Turn] = (),
    strict: bool = True,
) -> list[Turn]:
    """Turns, some cut to a few sentences, whose `Speaker: text` lines fit in `chars`. Nothing while the index is down.

    They are best first. `earlier` are the turns that led up to the question. `strict` is for a reply; without it, this
    is a plain search of whole turns, in which small talk is a question too and equal lines are all kept.
    """
    scope = replace(points.turns_for(audience), without=tuple(exclude))
    try:
        # Most chats fit their window, and then nothing is embedded or scored.
        if chars <= 0 or not (await index.search([Search(scope, 1, scores_only=True)]))[0]:
            return []
        asked = await read_question(index, audience, question, asker, zone)
        turns = Turns(index, audience, Reader(index.redis, audience), exclude, chars, strict)
        if not strict:
            return await turns.bearing_on(asked, chars)
        if asked.is_idle and not following.carries_on(asked.subject, earlier):
            return []
        return await _Recall(index, audience, turns, zone, earlier).for_reply(asked)
    except IndexDown:
        return []


@dataclass(frozen=True)
class _Recall:
    index: Index
    audience: Audience
    turns: Turns
    zone: ZoneInfo
    earlier: Sequence[Turn]

    async def for_reply(self, asked: Question) -> list[Turn]:
        # "Sage, I keep bees" means what "I keep bees" does, so the index need not embed it again.
        query = await self.index.query(asked.subject, stands_for="" if asked.named else asked.text)
        meanings = await meanings_of(self.index.embedder) if query else None
        vector = np.array(query.values, dtype=np.float32) if query else None
        purpose = meanings.purpose(vector) if meanings and vector is not None else Purpose()
        about_me = _is_about_me(asked, purpose)
        questions = [(asked, 1.0)] if about_me else await self._questions(asked, vector, purpose)
        chars, reader = self.turns.chars, self.turns.reader
        own = Statements(self.index, self.audience, owner_tags(asked.asker, self.audience), self.turns.exclude)
        hits: Sequence[Hit] = []
        share = 0.0
        if about_me and own.owner:
            share, hits = FOR_A_PORTRAIT, await own.of_each_kind(meanings, chars)
        elif meanings and vector is not None and await own.exist():
            share, subject = await self._subject(asked, questions[0][0], vector, purpose)
            hits = await own.bearing_on(subject, meanings, int(share * chars)) if share else []
        reader.expect(points.turn_of(hit.id) for hit in hits)
        # Some of the statements will prove to be repeats, or parts of the turns.
        room = chars - 0.7 * min(sum(map(length, hits)), share * chars)
        rankings = [(await self.turns.bearing_on(question, room), weight) for question, weight in questions]
        turns, statements = in_proportion(*rankings), distinct(await own.read(hits, reader))
        # What answers the question itself goes ahead of what only bears on it.
        best = [] if about_me else _first(turns[:BEST_TURNS], BEST_SHARE * chars)
        rest = in_proportion((_first(statements, share * chars), share), (turns[len(best) :], 1 - share))
        likely = _first([*best, *rest], LIKELY * chars)
        return select(likely, await self._corrections(own, likely, meanings), chars)

    async def _questions(self, asked: Question, vector: Rows | None, purpose: Purpose) -> list[tuple[Question, float]]:
        """What to search for, the main thing first, each with its share."""
        found = []
        for lead, share in following.leads(asked, purpose, self.earlier):
            if lead is None:
                found.append((asked, share))
                continue
            speaker = Person(lead.author, lead.name, anonymous=lead.role == "persona")
            before = await read_question(self.index, self.audience, lead.whole_text, speaker, self.zone)
            question = following.joined(before, asked)
            if lead.role == "persona" and vector is not None:
                meaning = await following.after_reply(self.index, self.audience, lead, asked, vector)
                question = replace(question, meaning=meaning)
            found.append((question, share))
        return found

    async def _subject(self, asked: Question, main: Question, vector: Rows, purpose: Purpose) -> tuple[float, Rows]:
        """The statements' share of the budget, and what they should bear on."""
        subject, continues = await following.with_context(
            self.index, self.audience, vector, self.earlier, main is not asked
        )
        first_person = wording.mentions_me(main.text)
        if main.named and not first_person and purpose.lead(purpose.advice) < 0:
            return 0.0, subject
        past = main.period or reading.recalls_talk(main.text)
        personal = max(purpose.advice, purpose.memory, purpose.about_me) - purpose.knowledge
        opened = float(np.interp(personal, (IMPERSONAL, PERSONAL), (0, 1)))
        if continues or (first_person and (personal > 0 or not wording.asks(main.text))):
            opened = 1.0
        return opened * (FOR_THE_PAST if past else FOR_ADVICE), subject

    async def _corrections(self, own: Statements, items: Sequence[Item], meanings: Meanings | None) -> Corrections:
        people, reader = [turn for turn in items if isinstance(turn, Turn) and turn.role == "person"], self.turns.reader
        mine = {turn.id for turn in people if not own.owner.isdisjoint(points.owner_tags(turn))}
        told = [item for item in items if isinstance(item, Statement) or item.id in mine]
        found = await corrections(own, reader, told, meanings)
        # Of other speakers' turns, only the best brings its corrections.
        if people and people[0].id not in mine:
            speaker = replace(own, owner=frozenset([points.speaker_tag(people[0].author)]))
            # A question about someone else wants its answer more than what may or may not correct it.
            for turn, its in (await corrections(speaker, reader, people[:1], meanings)).items():
                found[turn] += [one for one in its if one.sure]
        return found


def _is_about_me(asked: Question, purpose: Purpose) -> bool:
    """Whether it asks about its author as a whole."""
    if reading.is_about_self(asked.subject):
        return True
    if asked.named or asked.period or purpose.lead(purpose.about_me) < LEADS:
        return False
    tells = wording.says_i(asked.text) and not wording.asks(asked.text) and not reading.is_question(asked.text)
    plainly = purpose.about_me > PLAINLY_ABOUT_ME and not reading.only_follows_up(asked.subject)
    return not tells and (plainly or wording.mentions_me(asked.text))


def _first(items: Sequence[Item], chars: float) -> Sequence[Item]:
    """As many as fit, and at least one."""
    return items[: max(bisect(list(accumulate(map(size, items))), chars), 1)]
