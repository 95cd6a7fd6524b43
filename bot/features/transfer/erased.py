"""Marks of erased turns, so that no import brings them back.

A mark has the turn's id, time and platform messages, and one byte of a hash of its words. That tells the few lines of
one instant apart, and is too little to hold the words or to confirm a guess at them.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple

import orjson

from greenroom.bot.features.transfer.archive import Line, Thread, wording
from greenroom.bot.memory.transcript import PAGE, Transcript
from greenroom.bot.memory.turns import Turn, conversation_of
from greenroom.bot.store import Key, Transaction

MARKS = Key("chat:{chat}:erased_lines")
ORIGINS = Key("chat:{chat}:origins")  # conversation -> origin; it outlives the conversation's own record
ZONE_STEP = 900  # time zones differ by multiples of this many seconds
DRIFT = 3  # minutes between the time of a turn and the times of the messages that showed it


class Mark(NamedTuple):
    turn: int
    at: float
    check: int
    messages: tuple[str, ...]
    origin: str


def mark_erased(tx: Transaction, turns: Sequence[Turn]) -> None:
    by_chat = defaultdict(list)
    for turn in turns:
        by_chat[turn.chat].append(orjson.dumps([turn.id, round(turn.at, 6), _check(turn), turn.messages]))
    for chat, marks in by_chat.items():
        tx.sadd(MARKS(chat), *marks)


def _check(said: Turn | Line) -> int:
    return blake2b(wording(said).encode(errors="replace"), digest_size=1).digest()[0]


class ErasedLines:
    def __init__(self, chat: str, marks: Iterable[Mark]) -> None:
        self._chat = chat
        self._marks: defaultdict[Hashable, list[Mark]] = defaultdict(list)
        for mark in sorted(marks):
            second, origin, check = int(mark.at), mark.origin, mark.check
            names: list[Hashable] = [("shown", second // 60, message) for message in mark.messages]
            names += [("shown", second // 60)] * bool(mark.messages)
            names.append(("said", second, check))
            if origin:
                names += [("shifted", origin, second % ZONE_STEP, check), ("undated", origin, check)]
                names.append(("moment", origin, round(mark.at, 3)))
            for name in names:
                self._marks[name].append(mark)

    @classmethod
    async def load(cls, transcript: Transcript, chat: str) -> "ErasedLines":
        redis = transcript.redis
        origins = {int(number): origin.decode() for number, origin in (await redis.hgetall(ORIGINS(chat))).items()}
        origins |= {found.number: found.origin for found in await transcript.conversations(chat)}
        marks = set()
        async for raw in redis.sscan_iter(MARKS(chat), count=PAGE):
            turn, at, check, messages = orjson.loads(raw)
            origin = "" if messages else origins.get(conversation_of(turn), "")  # on screen, so said after /load
            marks.add(Mark(turn, at, check, tuple(messages), origin))
        return cls(chat, marks)

    def among(self, thread: Thread, ids: Sequence[int]) -> set[int]:
        """The places of the lines that were erased, of those that no stored turn holds."""
        if not self._marks:
            return set()
        lines, origin, used = thread.lines, thread.origin, set[Mark]()
        unplaced = {place: _check(lines[place]) for place, turn in enumerate(ids) if not turn}
        erased = set()

        def claim(name_of: Callable[[Line, int], Hashable]) -> None:
            """No mark stands for two lines."""
            left: dict[Hashable, Iterable[Mark]] = {}
            for place, check in unplaced.items():
                if place not in erased and (name := name_of(lines[place], check)) in self._marks:
                    marks = left.setdefault(name, iter(self._marks[name]))
                    if mark := next((mark for mark in marks if mark not in used), None):
                        used.add(mark)
                        erased.add(place)

        claim(lambda line, check: ("said", int(round(line.at, 6)), check))
        if thread.vague_times and len({line.at for line in lines}) == 1:
            claim(lambda _, check: ("undated", origin, check))
        elif thread.vague_times:
            claim(lambda line, check: ("shifted", origin, int(line.at) % ZONE_STEP, check))
        claim(lambda line, _: ("moment", origin, round(line.at, 3)))  # it was edited between two exports
        return erased | {place for place in unplaced if self._was_shown(lines[place], thread)}

    def _was_shown(self, line: Line, thread: Thread) -> bool:
        """Whether the platform's own record of this chat has an erased turn here, perhaps split or formatted."""
        minutes = range(int(line.at) // 60 - DRIFT, int(line.at) // 60 + DRIFT + 1)
        if thread.is_of(self._chat):
            return any(("shown", minute, message) in self._marks for minute in minutes for message in line.ids)
        # In a DM, Telegram numbers messages differently for each side. Replies that were not erased are here anyway.
        from_bot = line.sender.bot and line.sender.account.startswith("telegram:") and not thread.native
        return from_bot and any(("shown", minute) in self._marks for minute in minutes)
