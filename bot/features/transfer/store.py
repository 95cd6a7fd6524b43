"""Writing an Archive into a chat as past conversations, in batches that each stand on their own."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from time import time

from greenroom.bot.features.transfer.archive import Archive, Thread, wording
from greenroom.bot.features.transfer.erased import ORIGINS, ErasedLines
from greenroom.bot.features.transfer.known import SAID_HERE, StoredLines
from greenroom.bot.features.transfer.order import ImportOrder, Receipt
from greenroom.bot.features.transfer.senders import authors, chosen_senders
from greenroom.bot.features.transfer.turns import NumberedThread, Renumbering, make_turns
from greenroom.bot.memory.erase import note_readers
from greenroom.bot.memory.turns import Conversation, Turn
from greenroom.bot.reply import Services
from greenroom.bot.store import Transaction
from greenroom.bot.store.lease import Lease

BATCH = 100

Progress = Callable[[str, int, int], Awaitable[None]]  # the stage, and how many of how many turns are through it
Commit = Callable[[Transaction], Awaitable[object]]


async def store_archives(
    services: Services,
    parts: Sequence[tuple[Archive, ImportOrder]],
    progress: Progress,
    commit: Commit = lambda tx: tx.execute(),
) -> list[Receipt]:
    """Add what each chat lacks. Imports take turns, or two of one file would both find its turns missing."""
    while True:
        writers = [Writer(services, archive, order, commit) for archive, order in parts]
        async with Lease(services.redis, "imports") as lease:
            await lease.wait()
            if await lease.during(_write(writers, progress)):
                return [writer.receipt for writer in writers]


async def _write(writers: Sequence[Writer], progress: Progress) -> None:
    # Every line gets its id first, since a reply can draw on a later conversation or on another chat.
    plans = [(writer, placed, opening) for writer in writers for placed, opening in await writer.plan()]
    renumbering = await asyncio.to_thread(Renumbering, [placed for _, placed, _ in plans])
    done, total = 0, sum(len(placed.ids) for _, placed, _ in plans)
    for writer, placed, tx in plans:
        turns = make_turns(placed, renumbering)
        while batch := list(islice(turns, BATCH)):
            await writer.put(tx, batch, placed, renumbering)
            tx = writer.services.redis.pipeline()
            await progress("stored", done := done + len(batch), total)


@dataclass
class Writer:
    """One chat's share of an import."""

    services: Services
    archive: Archive
    order: ImportOrder
    commit: Commit
    receipt: Receipt = field(default_factory=Receipt)
    _notebook: int = 0

    async def plan(self) -> list[tuple[NumberedThread, Transaction]]:
        threads = self.archive.threads
        chosen = await asyncio.to_thread(chosen_senders, threads, self.order)
        known = await StoredLines.load(self.services.transcript, self.order.chat.id, threads)
        erased = await ErasedLines.load(self.services.transcript, self.order.chat.id)
        return [
            await self._place(*await asyncio.to_thread(self._match, thread, known, erased), known, chosen)
            for thread in threads
        ]

    def _match(self, thread: Thread, known: StoredLines, erased: ErasedLines) -> tuple[Thread, list[int]]:
        """The thread without what was erased from it, and for each line the turn that holds it, or 0."""
        thread = known.recognised(thread)
        ids = known.match(thread)
        if not (gone := erased.among(thread, ids)):
            return thread, ids
        self.receipt.erased += len(gone)
        kept = [place for place in range(len(ids)) if place not in gone]
        # A title is made of the conversation's words.
        return replace(thread, title="", lines=[thread.lines[place] for place in kept]), [ids[place] for place in kept]

    async def _place(
        self, thread: Thread, ids: list[int], known: StoredLines, chosen: set[str] | None
    ) -> tuple[NumberedThread, Transaction]:
        """Also the transaction that begins its conversation, so that none exists before its first turns do."""
        tx = self.services.redis.pipeline()
        missing = [index for index, turn in enumerate(ids) if not turn]
        if not missing:
            return NumberedThread(thread, self.order, authors(thread, self.order, chosen), ids, set()), tx
        number = await self._conversation(tx, thread, known, ids)
        fresh = await self.services.transcript.reserve(number, len(missing))

        def assign() -> NumberedThread:
            for index, turn in zip(missing, fresh, strict=True):
                ids[index] = turn
                line = thread.lines[index]  # counted at once, in case the same file holds it again
                known.add(SAID_HERE if thread.notes else thread.origin, turn, line.at, line.sender.name, wording(line))
            return NumberedThread(thread, self.order, authors(thread, self.order, chosen), ids, set(fresh))

        return await asyncio.to_thread(assign), tx

    async def _conversation(self, tx: Transaction, thread: Thread, known: StoredLines, ids: Sequence[int]) -> int:
        transcript, chat = self.services.transcript, self.order.chat.id
        if thread.notes:
            self._notebook = self._notebook or await transcript.notebook(tx, chat)
            return self._notebook
        first = ids.index(0)
        started = thread.lines[first].at if first else thread.started
        conversation = Conversation(0, chat, started, thread.title, thread.origin)
        number = known.continued(thread, ids) or await transcript.begin(tx, conversation)
        tx.hset(ORIGINS(chat), number, thread.origin)
        return number

    async def put(self, tx: Transaction, batch: list[Turn], placed: NumberedThread, renumbering: Renumbering) -> None:
        new = [turn for turn in batch if turn.id in placed.new]
        self.services.transcript.put(tx, new)
        for turn in new:  # so that /forget still finds the replies that repeat what it erases
            note_readers(tx, turn, [replace(turn, id=run[0], chat=renumbering.chat_of(run[0])) for run in turn.drew_on])
        if self.order.persona_is:
            await self._recast(tx, [turn for turn in batch if turn.id not in placed.new])
        await (self.commit(tx) if tx.command_stack else asyncio.sleep(0))
        self._count(batch, new)

    async def _recast(self, tx: Transaction, wanted: list[Turn]) -> None:
        """Naming the persona in a second import corrects the first, but never a turn that someone else stored."""
        transcript, by_id = self.services.transcript, {turn.id: turn for turn in wanted}
        for stored in await transcript.for_upkeep(by_id):
            turn = by_id[stored.id]
            ours = stored.importer == self.order.importer and not stored.messages  # only live turns are on screen
            if ours and {stored.role, turn.role} == {"person", "persona"}:
                transcript.remove(tx, [stored])
                changed = replace(stored, role=turn.role, author=turn.author, asker=turn.asker, answers=turn.answers)
                transcript.put(tx, [changed])
                self.receipt.recast += 1

    def _count(self, batch: list[Turn], new: list[Turn]) -> None:
        receipt, days = self.receipt, self.services.settings.retention_days
        receipt.turns += [turn.id for turn in batch]
        receipt.added += len(new)
        receipt.known += len(batch) - len(new)
        for turn in new:
            receipt.times.append(turn.at)
            receipt.unwitnessed += self.order.roster.keys().isdisjoint(turn.witnesses)
            if turn.role == "note":
                receipt.notes += 1
                continue
            receipt.conversations.add(turn.conversation)
            receipt.expiring += bool(days) and turn.at < time() - days * 86400
            if turn.role == "persona":
                receipt.personas.add(turn.name)
            else:
                receipt.people[turn.name] += 1
