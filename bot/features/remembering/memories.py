"""/memories: what is remembered of a person, numbered, and removing one entry."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import regex

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Button, Notice, UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.chats.inbox import Lane
from greenroom.bot.features.remembering.commands import SHOWN, dated
from greenroom.bot.features.remembering.removing import LINE, remove
from greenroom.bot.index import IndexDown
from greenroom.bot.index.points import checksum
from greenroom.bot.memory.turns import Turn
from greenroom.bot.memory.words import mentions
from greenroom.bot.recall.meaning import meanings_of
from greenroom.bot.recall.search import recall
from greenroom.bot.recall.stated import Statement, Statements, owner_tags
from greenroom.bot.reply import Request, command
from greenroom.bot.store import DAY, Key

# Number -> where the entry lies. A number thus goes on meaning what the person saw, whatever is said or removed since.
LISTED = Key("memories:{chat}:{account}", seconds=DAY)
STATEMENTS_SHOWN, STATEMENT_CHARS = 20, 30_000
_PAGE = regex.compile(r"(?i)page (\d{1,6})")
_DELETE = regex.compile(r"(?i)(?:delete|remove)(?:\s+#?(\d[\d\s,.-]*))?")


def _lane(words: str) -> Lane:
    return "main" if _DELETE.fullmatch(words) else "quick"


@command("Memory", lane=_lane, example="birthday", private=True)
async def memories(request: Request, words: str = "") -> Notice:
    """Show the notes and what you have said about yourself, or search all that this chat may recall.

    `/memories delete N` erases the entry with that number: your own, or as a moderator anyone's note.
    """
    if request.confirmed:
        return await remove(request, await _entry(request, words), words)
    if deleting := _DELETE.fullmatch(words):
        return await _delete(request, (deleting[1] or "").rstrip(". "))
    if page := _PAGE.fullmatch(words or "page 1"):
        return await _browse(request, max(int(page[1]), 1))
    if not (found := await search_turns(request, words)):
        return Notice(tr("I remember nothing about {words} here.", words=shorten(words, 60)))
    request.tx.delete(_listed(request))
    return Notice("\n".join(_numbered(request, [_whole(turn) for turn in found], 1)))


async def _browse(request: Request, page: int) -> Notice:
    own = await request.services.transcript.latest_by(request.reach, request.author.id, page * SHOWN + 1)
    notes, statements = await _entries(request, own[:SHOWN])
    first_note, first = (page - 1) * SHOWN, (page - 1) * STATEMENTS_SHOWN
    shown = statements[first : first + STATEMENTS_SHOWN]
    listed = {one.text for one in shown}
    if page == 1:
        request.tx.delete(_listed(request))
    sections = {
        tr("Notes:"): _numbered(request, notes[first_note : page * SHOWN], first_note + 1),
        tr("What you have said about yourself:"): _numbered(request, shown, len(notes) + first + 1),
        tr("What else you said, newest first:"): dated(
            request, [turn for turn in own[first_note : page * SHOWN] if turn.whole_text not in listed]
        ),
    }
    if not (parts := ["\n".join([title, *lines]) for title, lines in sections.items() if lines]):
        return Notice(
            tr("There is no such page." if page > 1 else "I remember nothing here yet. /remember pins a note.")
        )
    more = max(len(notes), len(own)) > page * SHOWN or len(statements) > page * STATEMENTS_SHOWN
    hint = tr("Search with /memories words. Erase with /memories delete NUMBER, or /forget words.")
    return Notice("\n\n".join([*parts, hint]), buttons=[Button(tr("Older"), f"/memories page {page + 1}")] * more)


async def _entries(request: Request, latest: Sequence[Turn] = ()) -> tuple[list[Statement], list[Statement]]:
    """The notes, newest first, and the statements that "what do you know about me?" would bring, in that order."""
    index, statements = request.services.index, []
    with suppress(IndexDown):
        await index.catch_up([turn.id for turn in latest])
        if owner := owner_tags(request.author, request.reach):
            meanings = await meanings_of(index.embedder)
            statements = await Statements(index, request.reach, owner).spread(meanings, STATEMENT_CHARS)
    return [_whole(note) for note in reversed(await request.services.transcript.notes(request.reach))], statements


async def search_turns(request: Request, words: str) -> list[Turn]:
    """Exact matches first, among them what is too new for the index; then what is near in meaning."""
    services, reach = request.services, request.reach
    recent = await services.transcript.latest(reach, request.state.conversation, 200)
    ranked = await recall(
        services.index, reach, words, asker=request.author, zone=request.setup.zone, chars=6000, strict=False
    )
    notes = await services.transcript.notes(reach)
    exact = [turn for turn in (*notes, *ranked, *recent) if mentions(turn.whole_text, words)]
    found = list(dict.fromkeys(turn.id for turn in exact or ranked[: SHOWN // 2]))[:SHOWN]
    # Read again, since recall cuts long turns, and a number must stand for what is stored.
    return sorted(await services.transcript.get(reach, found), key=lambda turn: turn.at)


async def _delete(request: Request, number: str) -> Notice:
    if not number.isdecimal() or len(number) > 6:
        raise UserError(tr("Give one number from /memories, as in /memories delete 2."))
    if seen := await request.services.redis.hget(_listed(request), int(number)):
        return await remove(request, await _entry(request, seen.decode()), seen.decode(), seen=True)
    entries = [entry for kind in await _entries(request) for entry in kind]
    if not 0 < int(number) <= len(entries):
        raise UserError(tr("There is no number {number}. /memories shows the list.", number=int(number)))
    return await remove(request, entry := entries[int(number) - 1], _place(entry))


def _whole(turn: Turn) -> Statement:
    return Statement(0, turn, 0, len(turn.text))


def _listed(request: Request) -> str:
    return LISTED(request.chat.id, request.author.id)


def _place(entry: Statement) -> str:
    return f"{entry.turn.id} {entry.start} {entry.end} {checksum(entry.turn)}"


async def _entry(request: Request, place: str) -> Statement:
    turn_id, start, end, expected = map(int, place.split())
    turns = await request.services.transcript.get(request.reach, [turn_id])
    if not turns or checksum(turns[0]) != expected:
        raise UserError(tr("That has changed or gone since it was listed. /memories shows the list as it is now."))
    return Statement(0, turns[0], start, end)


def _numbered(request: Request, entries: Sequence[Statement], first: int) -> list[str]:
    numbered = dict(enumerate(entries, first))
    if numbered:
        places = {number: _place(entry) for number, entry in numbered.items()}
        request.tx.hset(_listed(request), mapping=places).expire(_listed(request), LISTED.seconds)
    return [f"{number}. {_line(request, entry)}" for number, entry in numbered.items()]


def _line(request: Request, entry: Statement) -> str:
    turn = entry.turn if entry.id == 0 else replace(entry.turn, text=entry.text, parts=())
    return f"{datetime.fromtimestamp(turn.at, request.setup.zone):%Y-%m-%d} {shorten(turn.line, LINE)}"
