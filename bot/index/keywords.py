"""Splitting text into the words that keyword search compares, and weighing them by BM25."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize
from zlib import crc32

import regex
from py_rust_stemmers import SnowballStemmer

from greenroom.bot.base.text import PAIRED, UNSPACED, fold
from greenroom.bot.index.vectors import Sparse

# BM25's usual constants. Qdrant supplies the other half of the formula, each word's rarity.
SATURATION, LENGTH_WEIGHT = 1.2, 0.75
LONGEST_WORD = 64

_LETTER = rf"[[\p{{L}}\p{{N}}]--[{PAIRED}]]"
TOKEN = regex.compile(rf"(?V1)[{PAIRED}]+|{_LETTER}(?:{_LETTER}|\p{{M}}|['’](?={_LETTER}))*")
_ASCII_TOKEN = re.compile(r"[a-z0-9]+(?:'[a-z0-9]+)*")  # the same, several times as fast
_HAN = regex.compile(r"\p{Han}")
_HANGUL = regex.compile(r"\p{Hangul}")
_CYRILLIC = regex.compile(r"\p{Cyrillic}")
_LATIN_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{M}+")
_CONTRACTION = regex.compile(r"'(?:s|d|m|re|ve|ll)$")
_ELISION = regex.compile(r"^(?:[cdjlmnst]|qu|dell|all|nell|un)'")

_ENGLISH, _RUSSIAN = SnowballStemmer("english"), SnowballStemmer("russian")
_STOP_WORDS = """
    a about above after again against all also am an and any are as at be because been before being below between both
    but by can cannot could did do does doing down during each few for from further had has have having he her here hers
    herself him himself his how i if im in into is it its itself just me more most my myself no nor not now of off on
    once only or other our ours ourselves out over own same shall she should so some such than that the their theirs
    them themselves then there these they this those through to too under until up very was we were what when where
    which while who whom whose why will with would you your yours yourself yourselves
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def tokens(text: str) -> list[str]:
    """Folded."""
    found: list[str] = _ASCII_TOKEN.findall(text.lower()) if text.isascii() else TOKEN.findall(fold(text))
    return found


def words(text: str) -> list[str]:
    """The text's words, folded and stemmed, without English stop words. Unspaced scripts give pairs of characters."""
    if text.isascii():
        return list(filter(None, map(_stem, tokens(text))))
    return [word for token in tokens(text) for word in _forms(token)]


def encode_text(text: str, usual_length: int) -> Sparse:
    """`usual_length` is the number of words in an ordinary text of this kind."""
    counts = Counter(crc32(word.encode()) for word in words(text))
    damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * counts.total() / usual_length)
    terms = sorted(counts)
    return Sparse(terms, [counts[term] * (SATURATION + 1) / (counts[term] + damping) for term in terms])


def encode_question(text: str) -> Sparse:
    return encode_words(words(text))


def encode_words(asked: Iterable[str]) -> Sparse:
    terms = sorted({crc32(word.encode()) for word in asked})
    return Sparse(terms, [1.0] * len(terms))


def _forms(token: str) -> list[str]:
    if not UNSPACED.match(token):
        stem = _stem(token)
        return [stem] if stem else []
    pairs = [token[start : start + 2] for start in range(len(token) - 1)]
    # One Han character is often a word, and so is the first syllable of a Korean word that ends in a particle.
    singles = _HAN.findall(token) or ([token[0]] if not pairs or _HANGUL.match(token) else [])
    return pairs + singles


@lru_cache(maxsize=4096)
def _stem(token: str) -> str:
    word = _ELISION.sub("", _CONTRACTION.sub("", token[:LONGEST_WORD].replace("’", "'")))
    if word in STOP_WORDS or word.endswith("n't"):
        return ""
    if not word.isascii():
        word = normalize("NFC", _LATIN_ACCENTS.sub("", normalize("NFD", word))).replace("ё", "е")
    return str((_RUSSIAN if _CYRILLIC.match(word) else _ENGLISH).stem_word(word))
