"""From a file's lines, once they have ids, to turns."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from greenroom.bot.features.transfer.archive import Line, Sender, Thread
from greenroom.bot.features.transfer.order import ImportOrder
from greenroom.bot.features.transfer.senders import Author
from greenroom.bot.memory.turns import Turn, conversation_of


@dataclass
class NumberedThread:
    """A thread, and the turn that holds or will hold each line."""

    thread: Thread
    order: ImportOrder
    authors: dict[Sender, Author]
    ids: list[int]
    new: set[int]


class Renumbering:
    """From the turn ids in Greenroom's own file to those of this store."""

    def __init__(self, placed: Sequence[NumberedThread]) -> None:
        self.ids = {
            line.record.id: turn
            for each in placed
            for line, turn in zip(each.thread.lines, each.ids, strict=True)
            if line.record and line.record.id
        }
        self._chats = {conversation_of(turn): each.order.chat.id for each in placed for turn in each.ids}
        self._old = sorted(self.ids)
        self._new = [self.ids[old] for old in self._old]
        self._breaks = [index for index in range(1, len(self._new)) if self._new[index] != self._new[index - 1] + 1]

    def chat_of(self, turn: int) -> str:
        return self._chats[conversation_of(turn)]

    def runs(self, runs: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
        """The same turns, without those that the file does not hold."""
        for first, last in runs:
            start, stop = bisect_left(self._old, first), bisect_right(self._old, last)
            for end in [*self._breaks[bisect_right(self._breaks, start) : bisect_left(self._breaks, stop)], stop]:
                if start < end:
                    yield self._new[start], self._new[end - 1]
                start = end


def make_turns(placed: NumberedThread, renumbering: Renumbering) -> Iterator[Turn]:
    """A turn for every line. Unless the order is trusted, the file decides only its name, words, time and role."""
    order = placed.order
    asked: tuple[int, str] | None = None  # the last turn of a person, and its author
    earlier: dict[str, tuple[int, str]] = {}
    for line, turn_id in zip(placed.thread.lines, placed.ids, strict=True):
        turn = _plain(line, turn_id, placed.authors[line.sender], order)
        if line.record and order.trusted:
            turn = _restored(turn, line.record, placed.thread, renumbering)
        elif turn.role == "persona" and (question := earlier.get(line.reply_to, asked)):
            turn = replace(turn, answers=(question[0],), asker=question[1])
        elif turn.role == "person":
            asked = turn_id, turn.author
            if line.ref:
                earlier[line.ref] = asked
        yield turn


def _plain(line: Line, turn_id: int, author: Author, order: ImportOrder) -> Turn:
    return Turn(
        id=turn_id,
        chat=order.chat.id,
        private=order.chat.private,
        author=author.id,
        name=author.name,
        text=line.text,
        at=line.at,
        witnesses=order.witnesses,
        role="note" if line.record and line.record.role == "note" else author.role,
        importer=order.importer,
        parts=tuple(replace(part, message="") for part in line.parts),
        cut=bool(line.record and line.record.cut),
    )


def _restored(turn: Turn, record: Turn, thread: Thread, renumbering: Renumbering) -> Turn:
    at_home = thread.chat is not None and thread.chat.id == turn.chat  # elsewhere these ids would mean other things
    return replace(
        turn,
        witnesses=record.witnesses,
        importer=record.importer,
        command=record.command,
        asks=record.asks,
        asker=record.asker,
        answers=tuple(renumbering.ids[old] for old in record.answers if old in renumbering.ids),
        drew_on=tuple(renumbering.runs(record.drew_on)),
        messages=record.messages if at_home else (),
        documents=record.documents if at_home else (),
        parts=record.parts if at_home and turn.parts else turn.parts,
        pieces=record.pieces if at_home and turn.text == record.text else (),
    )
