"""Erasing one note or statement, with its repeats and the replies that would keep it alive."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from greenroom.bot.base.language import tr, tr_count
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.base.text import listed
from greenroom.bot.features.remembering.commands import SHOWN, and_more, dated
from greenroom.bot.memory.erase import Reach, outdate, replies_to, scrub_disk
from greenroom.bot.memory.lineage import note_gone
from greenroom.bot.memory.transcript import owners
from greenroom.bot.memory.turns import Turn
from greenroom.bot.recall.stated import Statement, Statements, owner_tags
from greenroom.bot.reply import Request, all_personal_data, ask_first, erase_turns

LINE = 200  # characters of an entry that a list shows


async def remove(request: Request, entry: Statement, place: str, seen: bool = False) -> Notice:
    """At once if the person has `seen` all that goes. Otherwise Confirm runs /memories again, with `place`."""
    services, turn = request.services, entry.turn
    if not _is_theirs(request, turn):
        if turn.role != "note":
            hint = [tr("/forget words erases replies.")] * bool(turn.asker)
            raise UserError(" ".join([tr("You can remove only your own words."), *hint]))
        await request.require_moderator("remove someone else's note")
    entries = [entry, *await _repeats(request, entry)]
    rewritten = [new for one in entries if (new := _without(one))]
    kept = {new.id for new in rewritten}
    sources = [replace(one.turn, text=one.text, parts=()) if one.turn.id in kept else one.turn for one in entries]
    reach = Reach(answers=True, embed=services.index.embed, staying=rewritten)

    async def echoes(erasing: bool) -> list[Turn]:
        found = await replies_to(services.transcript, sources, reach, request.tx if erasing else None)
        # A note is also recalled in its author's private chat, which is no moderator's to touch.
        return found if _is_theirs(request, turn) else [reply for reply in found if not reply.private]

    replies = await echoes(request.confirmed)
    if not request.confirmed:
        if not seen or replies or len(entries) > 1 or len(sources[0].line) > LINE or sources[0].pictures:
            return ask_first(request, _preview(request, sources, replies), place)
        replies = await echoes(erasing=True)
    await erase_turns(services, request.tx, [*(one.turn for one in entries if one.turn.id not in kept), *replies])
    await _rewrite(request, [one.turn for one in entries if one.turn.id in kept], rewritten)
    scrub_disk(request.tx)
    return Notice(tr("Forgotten: {what}.", what=_count(sources, replies)))


def _is_theirs(request: Request, turn: Turn) -> bool:
    accounts = {request.author.id, *request.reach.authors}
    # What the operator imported into a private chat belongs to its person.
    theirs = request.chat.private or not owners(turn).isdisjoint(accounts)
    return theirs and turn.role != "persona" and not request.author.anonymous


async def _repeats(request: Request, entry: Statement) -> list[Statement]:
    """A list shows only the last time that something was said, and an earlier time would take its place."""
    if entry.turn.role != "person":
        return []
    own = Statements(request.services.index, request.reach, owner_tags(request.author, request.reach), [entry.turn.id])
    by_turn = {one.turn.id: one for one in await own.same_as(entry.text) if _is_theirs(request, one.turn)}
    return list(by_turn.values())


def _without(entry: Statement) -> Turn | None:
    """The turn without these words, wherever it has them, or None if they were all that it said."""
    turn = entry.turn
    if not turn.text.replace(entry.text, "").strip():
        return None
    # Messages that were joined to it keep their share of the text, so that each can still be edited.
    bounds = [
        *accumulate((size for _, size in reversed(turn.pieces)), lambda end, size: end - size, initial=len(turn.text))
    ]
    bounds.reverse()
    shares = [turn.text[start:end] for start, end in zip([0, *bounds], bounds, strict=False)]
    first, *later = (share.replace(f"{entry.text} ", "").replace(entry.text, "").rstrip() for share in shares)
    pieces = tuple((message, len(share)) for (message, _), share in zip(turn.pieces, later, strict=True))
    return replace(turn, text=first + "".join(later), pieces=pieces)


async def _rewrite(request: Request, old: Sequence[Turn], new: Sequence[Turn]) -> None:
    request.services.transcript.put(request.tx, new)
    await outdate(request.services.redis, request.tx, old)
    note_gone(request.tx, old)
    for data in all_personal_data():
        data.turns_erased(request.tx, old)


def _preview(request: Request, sources: Sequence[Turn], replies: Sequence[Turn]) -> str:
    shown = [*sources, *(reply for reply in replies if request.reach.admits(reply))]
    heading = tr("This would erase {what}:", what=_count(sources, replies))
    return "\n".join([heading, *dated(request, shown[:SHOWN]), *and_more(len(shown))])


def _count(sources: Sequence[Turn], replies: Sequence[Turn]) -> str:
    if sources[0].role == "note":
        own = tr_count("{count} note", "{count} notes", len(sources))
    else:
        own = tr_count("{count} statement", "{count} statements", len(sources))
    return listed([own, *([tr_count("{count} reply", "{count} replies", len(replies))] if replies else [])])
