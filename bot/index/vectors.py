"""What the index asks of a vector store, whichever one it is."""

import struct
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from greenroom.bot.base.messages import UserError

SPARSE = "words"


class IndexDown(UserError):
    """The vector store cannot be used just now."""

    def __init__(self, reason: str = "") -> None:
        super().__init__("I can't reach my search index just now. Try again in a minute.")
        self.reason = reason  # for the operator, not for a chat


@dataclass(frozen=True, slots=True)
class Sparse:
    terms: list[int]
    weights: list[float]


@dataclass(frozen=True, slots=True)
class Point:
    """A turn, a part of one, or a chunk. Its dense vector is added later, so keywords never wait for an embedder."""

    id: int
    sparse: Sparse
    tags: list[str]
    position: float  # a turn's time, or a chunk's number
    witnesses: tuple[str, ...] = ()
    span: tuple[int, ...] = ()  # where a part starts and ends in its turn, and for a statement a checksum
    size: int = 0  # of a turn's line
    substance: float = 0.0  # how likely a turn is to be worth recalling, whatever the question

    @property
    def payload(self) -> dict[str, object]:
        optional = {"span": list(self.span), "size": self.size, "substance": self.substance}
        given = {name: value for name, value in optional.items() if value}
        return {"tags": self.tags, "position": self.position, "witnesses": list(self.witnesses), **given}


@dataclass(frozen=True, slots=True)
class Scope:
    """The points that meet every condition."""

    tags: tuple[tuple[str, ...], ...] = ()  # at least one tag out of each group
    witness: str | None = None
    between: tuple[float, float] | None = None  # positions, from the first up to the second
    only: tuple[int, ...] | None = None
    without: tuple[int, ...] = ()

    def tagged(self, *any_of: str) -> "Scope":
        return replace(self, tags=(*self.tags, any_of))


EVERYTHING = Scope()


@dataclass(frozen=True, slots=True)
class Dense:
    space: str  # the vector's name, which is different for each embedder
    values: list[float]


@dataclass(frozen=True, slots=True)
class Search:
    """The best points by one of the two vectors; with neither, any points."""

    scope: Scope
    limit: int
    dense: Dense | None = None
    sparse: Sparse | None = None
    corpus: Scope | None = None  # where the rarity of words is counted; the scope itself if unset
    scores_only: bool = False
    vectors: str = ""  # the dense vector that hits are to bring along

    @property
    def is_empty(self) -> bool:
        return not self.limit or (self.sparse is not None and not self.sparse.terms)


@dataclass(slots=True)  # a search makes hundreds, and frozen ones take three times as long
class Hit:
    id: int
    score: float
    tags: list[str]
    position: float
    span: list[int] | None = None
    size: int = 0
    substance: float = 0.0
    vector: NDArray[np.float32] | None = None


def packed(vector: list[float]) -> NDArray[np.float32]:
    """A list is eight times the size, and each recall under way holds dozens. `struct` reads one faster than numpy."""
    return np.frombuffer(struct.pack(f"{len(vector)}f", *vector), np.float32)


def hit_of(point: int, score: float, payload: dict[str, Any] | None, vector: Any = None) -> Hit:
    vector = packed(vector) if vector else None
    if not payload:
        return Hit(point, score, [], 0, vector=vector)
    get = payload.get
    return Hit(
        point, score, payload["tags"], payload["position"], get("span"), get("size", 0), get("substance", 0), vector
    )


class Vectors(Protocol):
    """Every method raises IndexDown if the store fails."""

    async def upsert(self, points: list[Point]) -> None:
        """Add or replace points. A replaced point loses its dense vector."""

    async def set_dense(self, space: str, rows: dict[int, list[float]]) -> None:
        """Give dense vectors to those of the points that exist."""

    async def delete(self, scope: Scope) -> None: ...

    async def count(self, scope: Scope, exact: bool = True) -> int: ...

    async def search(self, searches: list[Search]) -> list[list[Hit]]: ...


class OwnVectors(Vectors, Protocol):
    """A store that this process manages. Each rebuild makes a new generation of it."""

    async def open(self, generation: str) -> bool:
        """Use this generation, unless it is missing or unreadable."""

    async def create(self, generation: str) -> None:
        """Make an empty generation, and use it."""

    async def drop(self, generation: str) -> None: ...

    async def replace_space(self, old: str, new: str, size: int) -> None:
        """Make room for another embedder's vectors, and drop the last one's."""

    def outgrown(self) -> bool:
        """Whether so much has been written that it is time to `seal`."""

    async def seal(self) -> None:
        """Move the indexes of new points out of memory, and order them for wide searches."""

    async def compact(self, space: str, size: int) -> None:
        """Get deleted points off the disk, and order the rest. `space` is the dense vector in use, if there is one."""

    async def close(self) -> None: ...
