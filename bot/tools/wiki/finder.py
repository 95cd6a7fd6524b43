"""Finds the passages for one question, with no help from a model."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any, TypeVar

from greenroom.bot.base.tasks import side_by_side
from greenroom.bot.base.text import fold
from greenroom.bot.index import words as terms
from greenroom.bot.index.scores import interleave
from greenroom.bot.tools.wiki.api import Hit, Wikipedia, wordings
from greenroom.bot.tools.wiki.pace import Limited
from greenroom.bot.tools.wiki.passages import Passage, cut
from greenroom.bot.tools.wiki.ranking import Ranker, by_words, keywords, names

T = TypeVar("T")
HITS = 8  # for each query
ARTICLES = 4  # read in full, for each search
SHORTLIST = 24  # passages that are embedded; a long article has hundreds
NAMED_BONUS = 1.0
# With no contact Wikipedia allows ten requests a minute. A question gets so many, and so many are kept for following.
FEW_REQUESTS, FOR_FOLLOWING = 7, 3


def mentions(text: str, title: str) -> bool:
    """Whether the text names an article, which it does without the title's `(film)` or `, Ohio`."""
    name = " ".join(terms(title.partition(" (")[0].partition(", ")[0]))
    return bool(name) and f" {name} " in f" {' '.join(terms(text))} "


@dataclass
class Purse:
    left: float  # requests


@dataclass
class Finder:
    wikipedia: Wikipedia
    ranker: Ranker
    language: str
    limited: Limited | None = None  # set once something went unread for that reason
    _asked: dict[object, Any] = field(default_factory=dict)

    def purse(self) -> Purse:
        """For one plain question, or one part of a compound one."""
        return Purse(FEW_REQUESTS if self.wikipedia.anonymous else inf)

    async def search(self, question: str, queries: Sequence[str], purse: Purse) -> list[Passage]:
        """Passages, best first: search, choose hits by their introductions, and read only those in full."""
        wanted = list(dict.fromkeys([*queries, " ".join(keywords(question, self.language))]))
        titles = [question.strip(" ?")] if len(question.split()) <= 4 else []
        titles += names(question, self.language)
        if self.wikipedia.anonymous:
            # One search that finds something must do. Other queries are often titles, and those share a request.
            own = wordings(wanted[-1])
            hits = await self._search([*wordings(wanted[0])[:1], *own[1:2], *own], purse)
            found = [hits, await self._look_up([*titles, *queries], purse, hits)]
        else:
            searches = [self._search(wordings(query), purse) for query in wanted]
            found = await side_by_side([*searches, self._look_up(titles, purse)])
        # Of a name with several meanings, reading each is worth more than following one.
        ambiguous = any(hit.disambiguation and mentions(question, hit.title) for hits in found for hit in hits)
        return await self._read(question, question, found, purse, keep=0 if ambiguous else FOR_FOLLOWING)

    async def follow(self, question: str, seed: Passage, purse: Purse) -> list[Passage]:
        """Search again for what the question asks and the seed does not say, among the things that the seed names."""
        said, asked = set(terms(seed.headed)), set(terms(question))
        open_words = [word for word in keywords(question, self.language) if not said.issuperset(terms(word))]
        leads = [name for name in names(seed.headed, self.language) if not asked.issuperset(terms(name))]
        sentence = seed.best_sentence(question)
        leads.sort(key=lambda name: name not in sentence)
        tries = wordings(" ".join([*open_words, *leads[:4]]))
        if self.wikipedia.anonymous:
            tries = tries[1:2] or tries  # a page seldom has all these words
        if leads and purse.left < FOR_FOLLOWING:
            tries = []
        found = await side_by_side([self._look_up(leads, purse), self._search(tries, purse)])
        others = [[hit for hit in hits if hit.title != seed.title] for hits in reversed(found)]
        return await self._read(f"{question} {' '.join(leads[:4])}", seed.headed, others, purse)

    async def _read(
        self, question: str, naming: str, found: Sequence[Sequence[Hit]], purse: Purse, keep: int = 0
    ) -> list[Passage]:
        hits = await self._unambiguous(question, found, purse)
        scores = await self.ranker.scores(question, [f"{hit.title}: {hit.introduction}" for hit in hits], self.language)
        merit = {
            hit: score + NAMED_BONUS * mentions(naming, hit.title) for hit, score in zip(hits, scores, strict=True)
        }
        # The search engine saw whole articles, so its first choice is read even if the introduction says little.
        first = [hit for hit in found[0][:1] if hit in merit]
        chosen = interleave(sorted(hits, key=lambda hit: -merit[hit]), first)[:ARTICLES]
        texts = {hit: hit.introduction for hit in hits} | await self._articles(chosen, purse, keep)
        passages = await asyncio.to_thread(_shortlist, " ".join(keywords(question, self.language)), texts, chosen)
        scores = await self.ranker.scores(question, [passage.headed for passage in passages], self.language)
        ranks = {p: score + NAMED_BONUS * mentions(naming, p.title) for p, score in zip(passages, scores, strict=True)}
        return sorted(ranks, key=lambda passage: -ranks[passage])

    async def _articles(self, chosen: Sequence[Hit], purse: Purse, keep: int) -> dict[Hit, str]:
        """The first ones that the purse allows with `keep` requests left over, and any that cost nothing."""
        texts = {hit: self._asked.get(hit.title) or await self.wikipedia.cached(hit) for hit in chosen}
        unread = [hit for hit in chosen if not texts[hit]]
        unread = unread[: int(min(len(unread), max(purse.left - keep, 1)))]
        read = await side_by_side(self._once(hit.title, purse, self.wikipedia.article, hit) for hit in unread)
        return {hit: text for hit, text in (texts | dict(zip(unread, read, strict=True))).items() if text}

    async def _unambiguous(self, question: str, found: Sequence[Sequence[Hit]], purse: Purse) -> list[Hit]:
        """The hits, with a disambiguation page that the question names replaced by its likeliest meanings."""
        hits = interleave(*found)
        page = next((hit for hit in hits if hit.disambiguation and mentions(question, hit.title)), None)
        if page and (titles := await self._once(("meanings", page.title), purse, self.wikipedia.meanings, page)):
            scores = dict(zip(titles, by_words(question, titles), strict=True))
            hits += await self._look_up(sorted(titles, key=lambda title: -scores[title])[:12], purse)
        return list({hit.title: hit for hit in hits if not hit.disambiguation}.values())

    async def _search(self, tries: Sequence[str], purse: Purse) -> list[Hit]:
        for words in tries:
            if hits := await self._once(
                ("search", fold(words)), purse, self.wikipedia.search, self.language, words, HITS
            ):
                return hits
        return []

    async def _look_up(self, titles: list[str], purse: Purse, known: Sequence[Hit] = ()) -> list[Hit]:
        have = {fold(hit.title) for hit in known}
        if not (titles := [title for title in dict.fromkeys(titles) if fold(title) not in have]):
            return []
        return await self._once(("titles", *titles), purse, self.wikipedia.look_up, self.language, titles) or []

    async def _once(self, name: object, purse: Purse, fetch: Callable[..., Awaitable[T]], *given: Any) -> T | None:
        """None if the purse is empty or Wikipedia allows no more. What was read until then still serves."""
        if name not in self._asked and purse.left > 0:
            purse.left -= 1
            try:
                self._asked[name] = await fetch(*given)
            except Limited as error:
                self.limited, purse.left = error, 0
        answer: T | None = self._asked.get(name)
        return answer


def _shortlist(words: str, texts: dict[Hit, str], chosen: Sequence[Hit]) -> list[Passage]:
    """The opening of each chosen article, and the passages that share most with the question."""
    articles = {hit: cut(hit, text) for hit, text in texts.items()}
    if not (passages := [passage for article in articles.values() for passage in article]):
        return []
    scores = by_words(words, [passage.headed for passage in passages])
    best = [passages[place] for place in (-scores).argsort(kind="stable")[:SHORTLIST]]
    return list(dict.fromkeys([*(passage for hit in chosen for passage in articles[hit][:1]), *best]))
