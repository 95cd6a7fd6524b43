"""Telling which lines of a file a chat holds already.

The stored turns themselves are the evidence. No list of past imports is kept, so an import that was interrupted goes on
by simply running again.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from greenroom.bot.features.transfer.archive import BY_CONTENT, Thread, wording
from greenroom.bot.memory.transcript import Transcript
from greenroom.bot.memory.turns import conversation_of

SAID_HERE = ""  # the origin of conversations that were not imported, and of the notes
SHARED_LINES = 3  # with so many in common, two exports are of one chat


class StoredLines:
    def __init__(self) -> None:
        self._turns: defaultdict[Hashable, list[int]] = defaultdict(list)
        self._ends: dict[str, tuple[float, int]] = {}  # the time and id of each origin's last turn

    @classmethod
    async def load(cls, transcript: Transcript, chat: str, threads: Sequence[Thread]) -> "StoredLines":
        known = cls()
        origins = {thread.origin for thread in threads}
        seconds = {int(line.at) for thread in threads for line in thread.lines}
        conversations = await transcript.conversations(chat)
        if any(origin.startswith(BY_CONTENT) for origin in origins):
            origins |= {found.origin for found in conversations if found.origin.startswith(BY_CONTENT)}
        for conversation in conversations:
            if conversation.origin in origins or conversation.origin == SAID_HERE:
                async for turn in transcript.whole(conversation.number):
                    if conversation.origin or _second(turn.at) in seconds:
                        known.add(conversation.origin, turn.id, turn.at, turn.name, wording(turn))
        return known

    def add(self, origin: str, turn: int, at: float, name: str, text: str) -> None:
        for mark in _marks(at, name, text):
            self._turns[origin, mark].append(turn)
        self._ends[origin] = max(self._ends.get(origin, (0, 0)), (at, turn))

    def recognised(self, thread: Thread) -> Thread:
        """The thread under the origin of an export of the same chat that began elsewhere or came from another phone."""
        if not thread.origin.startswith(BY_CONTENT) or thread.origin in self._ends:
            return thread
        exact = {_marks(line.at, "", wording(line))[0] for line in thread.lines}
        shared = {origin: sum((origin, mark) in self._turns for mark in exact) for origin in self._ends if origin}
        best = max(shared, key=shared.__getitem__, default="")
        if best and shared[best] >= min(SHARED_LINES, len(exact)):
            return replace(thread, origin=best, vague_times=False)
        return thread

    def match(self, thread: Thread) -> list[int]:
        """For each line, the id of the turn that holds it, or 0. No turn stands for two lines."""
        ids = [0] * len(thread.lines)
        marks = [_marks(line.at, line.sender.name, wording(line)) for line in thread.lines]
        exact, words, moment = ([mark[kind] for mark in marks] for kind in range(3))
        self._claim(ids, exact, thread.origin)
        self._claim(ids, exact, SAID_HERE)
        if thread.vague_times:
            self._claim(ids, words, thread.origin)
        elif any(ids):  # the same person at the same instant, in other words: it was edited between two exports
            self._claim(ids, moment, thread.origin)
            self._claim(ids, moment, SAID_HERE)
        return ids

    def continued(self, thread: Thread, ids: Sequence[int]) -> int:
        """The imported conversation that the new lines carry on, or 0 if they would be out of order there."""
        at, last = self._ends.get(thread.origin, (0, 0))
        first = ids.index(0)
        follows = thread.lines[first].at >= at or (first > 0 and ids[first - 1] == last)
        return conversation_of(last) if follows else 0

    def _claim(self, ids: list[int], marks: Sequence[Hashable], origin: str) -> None:
        taken = set(ids)
        tried: Counter[Hashable] = Counter()
        for index, mark in enumerate(marks):
            turns = self._turns.get((origin, mark), ())
            while not ids[index] and tried[mark] < len(turns):
                if turns[tried[mark]] not in taken:
                    ids[index] = turns[tried[mark]]
                tried[mark] += 1


def _second(at: float) -> int:
    return int(round(at, 6))  # an export keeps microseconds


def _marks(at: float, name: str, text: str) -> tuple[int, int, int]:
    return hash((_second(at), text)), hash(text), hash((name, round(at, 3)))
