"""Finds the passages for one question, with no help from a model."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from greenroom.bot.base.tasks import side_by_side
from greenroom.bot.base.text import fold
from greenroom.bot.index import words as terms
from greenroom.bot.index.scores import interleave
from greenroom.bot.tools.wiki.api import Hit, Wikipedia
from greenroom.bot.tools.wiki.passages import Passage, cut
from greenroom.bot.tools.wiki.ranking import Ranker, by_words, keywords, names

T = TypeVar("T")
HITS = 8  # for each query
ARTICLES = 4  # read in full, for each search
SHORTLIST = 24  # passages that are embedded; a long article has hundreds
NAMED_BONUS = 1.0


def mentions(text: str, title: str) -> bool:
    """Whether the text names an article, which it does without the title's `(film)` or `, Ohio`."""
    name = " ".join(terms(title.partition(" (")[0].partition(", ")[0]))
    return bool(name) and f" {name} " in f" {' '.join(terms(text))} "


@dataclass
class Finder:
    wikipedia: Wikipedia
    ranker: Ranker
    language: str
    _asked: dict[object, Any] = field(default_factory=dict)

    async def search(self, question: str, queries: Sequence[str] = ()) -> list[Passage]:
        """Passages, best first: search, choose hits by their introductions, and read only those in full."""
        own = " ".join(keywords(question, self.language))
        searches = [self._search(query) for query in dict.fromkeys([*queries, own])]
        titles = [question.strip(" ?")] if len(question.split()) <= 4 else []
        found = await side_by_side([*searches, self._look_up([*titles, *names(question, self.language)])])
        return await self._read(question, question, found)

    async def follow(self, question: str, seed: Passage) -> list[Passage]:
        """Search again for what the question asks and the seed does not say, among the things that the seed names."""
        said, asked = set(terms(seed.headed)), set(terms(question))
        open_words = [word for word in keywords(question, self.language) if not said.issuperset(terms(word))]
        leads = [name for name in names(seed.headed, self.language) if not asked.issuperset(terms(name))]
        sentence = seed.best_sentence(question)
        leads.sort(key=lambda name: name not in sentence)
        query = " ".join([*open_words, *leads[:4]])
        found = await side_by_side([self._search(query), self._look_up(leads)])
        others = [[hit for hit in hits if hit.title != seed.title] for hits in found]
        return await self._read(f"{question} {' '.join(leads[:4])}", seed.headed, others)

    async def _read(self, question: str, naming: str, found: Sequence[Sequence[Hit]]) -> list[Passage]:
        hits = await self._unambiguous(question, found)
        scores = await self.ranker.scores(question, [f"{hit.title}: {hit.introduction}" for hit in hits], self.language)
        merit = {
            hit: score + NAMED_BONUS * mentions(naming, hit.title) for hit, score in zip(hits, scores, strict=True)
        }
        # The search engine saw whole articles, so its first choice is read even if the introduction says little.
        first = [hit for hit in found[0][:1] if hit in merit]
        chosen = interleave(sorted(hits, key=lambda hit: -merit[hit]), first)[:ARTICLES]
        articles = await side_by_side(self._once(hit.title, self.wikipedia.article, hit) for hit in chosen)
        texts = {hit: hit.introduction for hit in hits} | dict(zip(chosen, articles, strict=True))
        passages = await asyncio.to_thread(_shortlist, " ".join(keywords(question, self.language)), texts, chosen)
        scores = await self.ranker.scores(question, [passage.headed for passage in passages], self.language)
        ranks = {p: score + NAMED_BONUS * mentions(naming, p.title) for p, score in zip(passages, scores, strict=True)}
        return sorted(ranks, key=lambda passage: -ranks[passage])

    async def _unambiguous(self, question: str, found: Sequence[Sequence[Hit]]) -> list[Hit]:
        """The hits, with a disambiguation page that the question names replaced by its likeliest meanings."""
        hits = interleave(*found)
        page = next((hit for hit in hits if hit.disambiguation and mentions(question, hit.title)), None)
        if page and (titles := await self._once(("meanings", page.title), self.wikipedia.meanings, page)):
            scores = dict(zip(titles, by_words(question, titles), strict=True))
            hits += await self._look_up(sorted(titles, key=lambda title: -scores[title])[:12])
        return list({hit.title: hit for hit in hits if not hit.disambiguation}.values())

    async def _search(self, query: str) -> list[Hit]:
        return await self._once(("search", fold(query)), self.wikipedia.search, self.language, query, HITS)

    async def _look_up(self, titles: list[str]) -> list[Hit]:
        return await self._once(("titles", *titles), self.wikipedia.look_up, self.language, titles)

    async def _once(self, name: object, fetch: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        if name not in self._asked:
            self._asked[name] = await fetch(*arguments)
        answer: T = self._asked[name]
        return answer


def _shortlist(words: str, texts: dict[Hit, str], chosen: Sequence[Hit]) -> list[Passage]:
    """The opening of each chosen article, and the passages that share most with the question."""
    articles = {hit: cut(hit, text) for hit, text in texts.items()}
    if not (passages := [passage for article in articles.values() for passage in article]):
        return []
    scores = by_words(words, [passage.headed for passage in passages])
    best = [passages[place] for place in (-scores).argsort(kind="stable")[:SHORTLIST]]
    return list(dict.fromkeys([*(passage for hit in chosen for passage in articles[hit][:1]), *best]))
