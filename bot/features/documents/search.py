"""Finding the passages that answer a question, and telling when none does."""

import asyncio
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from math import log

from greenroom.bot.base.messages import Source
from greenroom.bot.base.text import UNSPACED, fold
from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.chunks import Chunk
from greenroom.bot.features.documents.indexed import searchable_text
from greenroom.bot.features.documents.library import LIBRARY, Document
from greenroom.bot.index import Index, IndexDown, points, words
from greenroom.bot.index.chunks import ChunkHit, search_chunks
from greenroom.bot.index.keywords import STOP_WORDS
from greenroom.bot.store import Store

DENSE_SHARE = 0.3  # at least: questions about a file mostly use its own words, and then keywords count for more
CANDIDATES = 30
PASSAGES = 6  # for one answer
IMAGINED = 10  # texts that share no word with the question; without them every word of a short file is "common"
# Lenient on purpose: the model can still say that the sources fall short, but cannot use what it never saw.
ENOUGH_WORDS, ENOUGH_MEANING = 0.3, 0.35
ENOUGH_WORDS_ALONE = 0.25  # with no embedder to catch a paraphrase
# Among many passages, one has some of the words by chance, and another is somewhat alike. An answer tends to have both.
ENOUGH_TOGETHER, ENOUGH_PARAPHRASED = 0.6, 0.42
ENOUGH_IN_CHINESE = 0.52  # its passages say three times as much, so each is less like any one question
ENOUGH_TRANSLATED = 0.3  # no words can be shared, and the language itself adds nothing to the likeness
MOST_WORDS = 0.6
SCANNED = 3000  # passages that are searched without the index

# The commonest small words of other languages in Latin script, where they are not also English.
FOREIGN = frozenset(
    """el la los las de del que qué cuál cuándo cómo dónde quién en es se un una por para con le les des du est une quel
    quelle qui où der das den dem ist und wie wer wann wo welche ein eine il che di della è qual não um uma os em
    het een wat är och vad jak jest czy co się""".split()  # noqa: SIM905
)
_IS = "is|are|ist|sind|es|son|est|sont|è|é|это"
_WHAT_IS = re.compile(
    rf"¿?(?:(?:what|was|qué|che cos'|o que) ?(?:{_IS})|what's|define|qu'est-ce que?|что такое)[ ']"
    r"(?:(?:an?|the|eine?|der|die|das|una?|une|uma?|el|la|le|los|las|les) )?(?P<term>[\w-]+(?: [\w-]+){0,3}) ?[?.]?"
)


@dataclass(frozen=True, slots=True)
class Match:
    """How well a text bears on a question."""

    coverage: float  # the share of the question's words that it holds, rare ones counting for more
    likeness: float | None  # of meaning: about 0 if unrelated; None if no embedder reads the question

    @property
    def relevant(self) -> bool:
        """For a short text, such as a turn. A passage has a test of its own."""
        if self.likeness is None:
            return self.coverage >= ENOUGH_WORDS_ALONE
        return self.coverage >= ENOUGH_WORDS or self.likeness >= ENOUGH_MEANING

    @property
    def certain(self) -> bool:
        return self.coverage >= MOST_WORDS


@dataclass(frozen=True, slots=True)
class Passage:
    document: Document
    chunk: Chunk
    match: Match
    number: int  # of the chunk in its document
    relevant: bool

    @property
    def source(self) -> Source:
        return source_of(self.document, self.chunk)


@dataclass(frozen=True, slots=True)
class Searched:
    passages: list[Passage]  # best first, relevant or not
    indexed: bool  # false while the index is being rebuilt or is down


def source_of(document: Document, chunk: Chunk) -> Source:
    return Source(document.name, chunk.text, chunk.place, document=document.id)


async def search_files(index: Index, question: str, documents: Sequence[Document]) -> Searched:
    """Like `search`, but while the index lacks any of the documents, their stored text is searched by its words."""
    ready = [document for document in documents if document.ready]
    scope = points.chunks_for({one.chat for one in ready}, True, [one.id for one in ready])
    with suppress(IndexDown):
        if not ready or await index.count(scope) >= sum(one.chunks for one in ready):
            return Searched(await search(index, question, ready), indexed=True)
    return Searched(await _scan(index.redis, question, ready), indexed=False)


async def _scan(redis: Store, question: str, documents: Sequence[Document]) -> list[Passage]:
    found: list[tuple[Document, int, Chunk]] = []
    for document in reversed(documents):
        numbers = range(min(document.chunks, SCANNED - len(found)))
        chunks = await library.chunks_at(redis, [(document.id, number) for number in numbers])
        found += [(document, number, chunk) for number, chunk in enumerate(chunks) if chunk]
    shares = await asyncio.to_thread(coverages, question, [searchable_text(one, chunk) for one, _, chunk in found])
    best = sorted(zip(shares, found, strict=True), key=lambda pair: -pair[0])[:CANDIDATES]
    return [
        _passage(question, document, chunk, number, Match(share, None)) for share, (document, number, chunk) in best
    ]


async def search(index: Index, question: str, documents: Sequence[Document]) -> list[Passage]:
    """Best first, relevant or not, from those of the documents that are ready. The caller picks them by audience."""
    ready = {document.id: document for document in documents if document.ready}
    if not ready:
        return []
    chats = {document.chat for document in ready.values()}
    hits = await search_chunks(index, question, chats - {LIBRARY}, library=LIBRARY in chats, documents=ready)
    trusted = understands(index, question)
    hits.sort(key=lambda hit: -_score(hit, 0.5 if trusted else DENSE_SHARE))
    hits = [hit for hit in hits if hit.document in ready][:CANDIDATES]
    chunks = await library.chunks_at(index.redis, [(hit.document, hit.number) for hit in hits])
    found = [(ready[hit.document], chunk, hit) for hit, chunk in zip(hits, chunks, strict=True) if chunk]
    texts = [searchable_text(document, chunk) for document, chunk, _ in found]
    shares = await asyncio.to_thread(coverages, question, texts)
    # Keywords count as far as they cover the question: in another language, the few that match do so by chance.
    covered = max(shares, default=0) * (2 if UNSPACED.search(question) else 1)  # half of all pairs straddle two words
    dense_share = max(DENSE_SHARE, 1 - covered) if trusted else DENSE_SHARE
    ranked = sorted(zip(found, shares, strict=True), key=lambda pair: -_score(pair[0][2], dense_share))
    passages = [
        _passage(question, document, chunk, hit.number, Match(share, hit.dense if trusted else None))
        for (document, chunk, hit), share in ranked
    ]
    return _definition_first(question, passages)


def _score(hit: ChunkHit, dense_share: float) -> float:
    return dense_share * hit.dense_z + (1 - dense_share) * hit.sparse_z


def _passage(question: str, document: Document, chunk: Chunk, number: int, match: Match) -> Passage:
    return Passage(document, chunk, match, number, _may_answer(question, chunk.text, match))


def _may_answer(question: str, text: str, match: Match) -> bool:
    if match.likeness is None:
        return match.relevant
    language = _language(question)
    if match.coverage + max(match.likeness, 0) >= (ENOUGH_IN_CHINESE if language == "Chinese" else ENOUGH_TOGETHER):
        return True
    return match.likeness >= ENOUGH_PARAPHRASED or (match.likeness >= ENOUGH_TRANSLATED and _language(text) != language)


@lru_cache(maxsize=8 * CANDIDATES)
def _language(text: str) -> str:
    """Roughly: English, Chinese, Japanese, or else only the name of the script."""
    scripts = Counter(unicodedata.name(letter, "").partition(" ")[0] for letter in text if letter.isalpha())
    script = max(scripts, key=scripts.__getitem__, default="")
    if script in ("CJK", "HIRAGANA", "KATAKANA"):
        return "Japanese" if scripts["HIRAGANA"] or scripts["KATAKANA"] else "Chinese"
    return "English" if script == "LATIN" and not _is_foreign(text) else script


def _is_foreign(text: str) -> bool:
    said = re.findall(r"\w+", fold(text))
    return sum(word in FOREIGN for word in said) > sum(word in STOP_WORDS for word in said)


def _definition_first(question: str, passages: list[Passage]) -> list[Passage]:
    """A textbook uses a term on every page. For `what is X?`, the earliest passage with `X is` goes first."""
    if not (asked := _WHAT_IS.fullmatch(" ".join(fold(question).split()))):
        return passages
    term = r"\s+".join(map(re.escape, asked["term"].split()))
    defines = re.compile(rf"\b{term}\s+(?:{_IS}|means|refers to|heisst|—|–)\s|\b(?:called|heisst) (?:an? )?{term}\b")
    defining = [passage for passage in passages if defines.search(fold(passage.chunk.text))]
    in_best_file = [passage for passage in defining if passage.document == defining[0].document]
    first = min(in_best_file, key=lambda passage: passage.number, default=None)
    return sorted(passages, key=lambda passage: passage is not first)


def understands(index: Index, question: str) -> bool:
    """An English embedder can still rank Spanish passages, but it finds any of them like any Spanish question."""
    return not _is_foreign(question) or index.embedder.multilingual


def worth_showing(found: Sequence[Passage]) -> list[Passage]:
    """The best passages, or none if no one of them is relevant. One that shares no word would only pad the prompt."""
    best = found[:PASSAGES] if any(passage.relevant for passage in found[:PASSAGES]) else []
    return [passage for passage in best if passage.relevant or passage.match.coverage]


@lru_cache(maxsize=8 * CANDIDATES)  # a follow-up searches twice, and finds mostly the same passages
def _word_set(text: str) -> frozenset[str]:
    return frozenset(words(text))


def coverages(question: str, texts: Sequence[str]) -> list[float]:
    asked = _word_set(question)
    held = [asked & _word_set(text) for text in texts]
    counts = Counter(word for found in held for word in found)
    weights = {word: log((len(texts) + IMAGINED) / max(counts[word], 1)) for word in asked}
    for word in asked:
        if not counts[word] and len(word) == 2 and UNSPACED.match(word):
            weights[word] /= 2  # half of all pairs of characters straddle two words, and mean nothing
    return [sum(weights[word] for word in found) / (sum(weights.values()) or 1) for found in held]
