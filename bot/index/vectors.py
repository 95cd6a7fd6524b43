"""What the index asks of a vector store, whichever one it is."""

from dataclasses import dataclass, replace
from typing import Protocol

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
    """A turn, a statement or a chunk. Its dense vector is added later, so that keywords never wait for an embedder."""

    id: int
    sparse: Sparse
    tags: list[str]
    position: float  # a turn's time, or a chunk's number
    witnesses: tuple[str, ...] = ()
    span: tuple[int, ...] = ()  # where a statement starts and ends in its turn, and a checksum of that turn

    @property
    def payload(self) -> dict[str, object]:
        span = {"span": list(self.span)} if self.span else {}
        return {"tags": self.tags, "position": self.position, "witnesses": list(self.witnesses), **span}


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


@dataclass(slots=True)  # a search makes hundreds, and frozen ones take three times as long
class Hit:
    id: int
    score: float
    tags: list[str]
    position: float
    span: list[int] | None = None
    vector: list[float] | None = None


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

    async def compact(self, space: str, size: int) -> None:
        """Get deleted points off the disk. `space` is the dense vector in use, if there is one."""

    async def close(self) -> None: ...
