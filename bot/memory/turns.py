"""A stored message, and who may read it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from greenroom.bot.base.messages import Part

# A turn's id is its conversation's number, then its place there. Neighbours thus have neighbouring ids, and an id fits
# both a Redis score and a Qdrant point.
PLACE_BITS = 22
CUT_MARK = " [cut off]"


def turn_id(conversation: int, place: int) -> int:
    return conversation << PLACE_BITS | place


def conversation_of(turn: int) -> int:
    return turn >> PLACE_BITS


@dataclass(frozen=True, slots=True)
class Turn:
    id: int
    chat: str
    private: bool  # said in a DM
    author: str  # an account id, or a persona's id
    name: str
    text: str  # the author's own words
    at: float
    witnesses: tuple[str, ...]  # the ids of the cast that was present
    role: Literal["person", "persona", "note"] = "person"
    messages: tuple[str, ...] = ()  # the platform messages that show it
    command: str = ""  # the command that `text` was given to
    scripted: bool = False  # a prompt that they set going, which tells nothing of them
    asks: tuple[str, ...] = ()  # the personas that it called on to answer
    pictures: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()
    pieces: tuple[tuple[str, int], ...] = ()  # as in Message
    importer: str = ""  # the account that imported it
    character: str = ""  # whom its author was playing, by /iam
    # Only on a persona's turn:
    sourced: bool = False  # it was written from sources or a tool's results, and so may repeat their words
    asker: str = ""
    answers: tuple[int, ...] = ()
    drew_on: tuple[tuple[int, int], ...] = ()  # runs of turn ids, first to last
    documents: tuple[str, ...] = ()
    lore: tuple[str, ...] = ()  # the marks of the entries whose timers it began
    cut: bool = False  # it ended early: by length, a filter or /stop
    take: int = 0  # which of the reply's takes this is
    editors: tuple[str, ...] = ()  # the accounts that steered it, or wrote it

    @property
    def conversation(self) -> int:
        return conversation_of(self.id)

    @property
    def to_read(self) -> "Turn":
        """For a prompt, never to be stored. What it drew on would be most of the memory of a reply under way."""
        return replace(self, drew_on=()) if self.drew_on else self

    @property
    def whole_text(self) -> str:
        """With the outside text that came with it: what is searched, and what erasure must reach."""
        return "\n".join(filter(None, [self.text, *map(str, self.parts)])) if self.parts else self.text

    @property
    def speaker(self) -> str:
        return f"{self.character} ({self.name})" if self.character else self.name

    @property
    def line(self) -> str:
        return f"{self.speaker}: {self.whole_text}{CUT_MARK * self.cut}"

    def edited(self, message: str, text: str, parts: Sequence[Part] = ()) -> "Turn":
        """The turn once one of its messages says this. Messages that were joined to it keep their share."""
        texts, rest = {}, self.text
        for piece, size in reversed(self.pieces):
            texts[piece], rest = rest[len(rest) - size :].removeprefix("\n"), rest[: len(rest) - size]
        texts[message if message in texts else ""] = text
        first, later = texts.get("", rest), [(piece, texts[piece] and f"\n{texts[piece]}") for piece, _ in self.pieces]
        return replace(
            self,
            text=first + "".join(added for _, added in later),
            pieces=tuple((piece, len(added)) for piece, added in later),
            parts=(*(part for part in self.parts if part.message != message), *parts),
        )


@dataclass(frozen=True, slots=True)
class Audience:
    """What one reader may be shown. Every read of turns takes one."""

    chats: frozenset[str]  # everything said in these
    authors: frozenset[str] = frozenset()  # and these accounts' own words in groups
    persona: str | None = None  # but only what it witnessed; None when a person reads, not a persona

    def admits(self, turn: Turn) -> bool:
        own_words = not turn.private and turn.role != "persona" and turn.author in self.authors
        return (turn.chat in self.chats or own_words) and (self.persona is None or self.persona in turn.witnesses)


@dataclass(frozen=True, slots=True)
class Conversation:
    number: int
    chat: str
    started: float
    title: str = ""  # only from an import; others are shown by their first words
    origin: str = ""  # what identifies an imported one, so that importing it again adds nothing
    notes: bool = False  # holds the chat's notes, and is never loaded
