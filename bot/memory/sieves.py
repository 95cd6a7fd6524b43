"""A Bloom filter for each block of turns, so that a search for words reads only the blocks that may hold them.

A sieve is only ever a way to skip a block. Any change to the block replaces it with a blank, which lets everything
through, until a job has made it anew. So a search misses nothing, and no sieve outlives an erased word.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from secrets import token_bytes
from struct import Struct

import numpy as np

from greenroom.bot.base.text import UNSPACED
from greenroom.bot.memory.turns import Turn
from greenroom.bot.memory.words import LONGEST_ENDING, SHORTEST_STEM, longest_ending, pieces
from greenroom.bot.store import Key, Transaction, defer

SIEVES = Key("chat:{chat}:sieves")  # block -> its sieve
BLANKS = Key("sieves:blank")  # each as `block chat`
BLOCK = 128
BYTES_A_TERM = 3  # with eight hashes, one wrong answer in 24,000
HASHES = Struct("<8I")
BLANK, MADE = b"?", b"="
IMPORT_DELAY, TALK_DELAY = 1, 600  # talk would only spoil its block's sieve again

Term = tuple[int, ...]
# A search is a list of needs, which must all be met. Any one term of a need meets it.
Needs = Sequence[Sequence[Term]]


def block_of(turn: int) -> int:
    return turn // BLOCK


def outdate(tx: Transaction, turns: Sequence[Turn]) -> None:
    for chat, block in {(turn.chat, block_of(turn.id)) for turn in turns}:
        # Each blank is unique, so that the job can tell whether the block changed while it worked.
        tx.hset(SIEVES(chat), block, BLANK + token_bytes(6)).sadd(BLANKS, f"{block} {chat}")
    defer(tx, "sieve", delay=TALK_DELAY if all(turn.messages for turn in turns) else IMPORT_DELAY)


def make(turns: Iterable[Turn]) -> bytes:
    words: set[str] = set()
    borrowed: set[int] = set()
    for turn in turns:
        words.update(pieces(turn.whole_text))
        borrowed.update(first for first, last in turn.drew_on if first == last)
    words |= {letter for word in words if not word.isascii() and UNSPACED.match(word) for letter in word}
    names = {_name(word, len(word)) for word in words} | {f"#{turn}" for turn in borrowed}
    bits = np.zeros(8 * (BYTES_A_TERM * len(names) + 8), bool)
    bits[np.frombuffer(b"".join(map(_digest, names)), "<u4") % len(bits)] = True
    return MADE + np.packbits(bits, bitorder="little").tobytes()


def lets_through(sieve: bytes, needs: Needs) -> bool:
    return sieve.startswith(BLANK) or all(any(_holds(sieve, term) for term in need) for need in needs)


def mentioning(words: str) -> Needs:
    """For the turns of which `mentions` is true."""
    return [
        [_term(_name(word, len(word) + more)) for more in range(longest_ending(word) + 1)] for word in pieces(words)
    ]


def saying(piece: str) -> Needs:
    return [[_term(_name(piece, len(piece)))]]


def borrowing(turns: Iterable[int]) -> Needs:
    """For the replies that were shown one of these turns outside their window."""
    return [[_term(f"#{turn}") for turn in turns]]


def _name(word: str, length: int) -> str:
    """A word's length, and as much of it as a search without its ending would know."""
    return f"{word[: max(length - LONGEST_ENDING, SHORTEST_STEM)]} {length}"


def _digest(name: str) -> bytes:
    return blake2b(name.encode(), digest_size=HASHES.size).digest()


def _term(name: str) -> Term:
    return HASHES.unpack(_digest(name))


def _holds(sieve: bytes, term: Term) -> bool:
    size = 8 * (len(sieve) - 1)
    for hashed in term:
        bit = hashed % size
        if not sieve[1 + (bit >> 3)] >> (bit & 7) & 1:
            return False
    return True
