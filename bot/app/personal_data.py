"""Following edits and deletions, and the personal data that the core itself keeps."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

from greenroom.bot.app.waiting import is_only_speech, stop_storing
from greenroom.bot.base.language import countable
from greenroom.bot.base.messages import Chat, Message
from greenroom.bot.chats.locales import LAST_LANGUAGE
from greenroom.bot.chats.state import CHAT_STATE, KNOWN, LAST_SEEN
from greenroom.bot.memory import buffer, sieves, summaries, traces
from greenroom.bot.memory.audiences import DMS, LINKS, SHARED
from greenroom.bot.memory.erase import LAZY_SCRUB, READERS, Reach, outdate, replies_to, scrub_disk
from greenroom.bot.memory.lineage import GONE, GONE_REPLIES, gone, note_gone
from greenroom.bot.memory.search import Search
from greenroom.bot.memory.transcript import CHATS_OF, ERASED, TURNS_OF, owners
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.memory.words import mentions, pieces
from greenroom.bot.reply import (
    Found,
    PersonalData,
    Request,
    Services,
    Wanted,
    all_personal_data,
    erase_turns,
    features,
    in_erasing_order,
)
from greenroom.bot.store import DAY, Key, Transaction

NOUNS = {
    "person": countable("{count} message", "{count} messages"),
    "note": countable("{count} note", "{count} notes"),
    "persona": countable("{count} reply", "{count} replies"),
}
MOST_ANSWERS = 60  # a question's replies lie within this many turns of it
STRAGGLERS_SECONDS = 2 * DAY
RESPELT = 0.75


async def follow_change(request: Request) -> None:
    """Have every owner follow the edit or deletion of a message, or the deletion of a chat."""
    services, tx, message = request.services, request.tx, request.message
    if message.kind != "delete_chat":
        for data in in_erasing_order():
            await data.follow(request, request.intent.text if message.kind == "edit" else "")
        # A thread that has the id of its opening message keeps its own record of that.
        thread = await services.chats.find(f"{request.chat.platform}:{message.id}")
        if thread and thread.parent == request.chat.id:
            services.inbox.put(tx, replace(message, chat=thread))
        return
    await erase_chat(services, tx, request.chat)
    scrub_disk(tx, LAZY_SCRUB)


async def with_threads(services: Services, chat: Chat) -> list[Chat]:
    known = [other for other, _ in await services.chats.known(chat.platform)]
    return [chat, *(other for other in known if other.parent == chat.id or other.id.startswith(f"{chat.id}:"))]


async def erase_chat(services: Services, tx: Transaction, gone: Chat) -> None:
    chats = await with_threads(services, gone)
    for data in in_erasing_order():
        for chat in chats:
            await data.chat_gone(services, tx, chat)
    for chat in chats:
        await _drop_keys(services, tx, chat.id)
        for feature in features():
            if feature.chat_closed:
                feature.chat_closed(tx, chat.id)


async def _drop_keys(services: Services, tx: Transaction, chat: str) -> None:
    """All but the ids that later erasures go by."""
    for key in Key.declared:
        if "{chat}" in key and key not in (ERASED, GONE_REPLIES, READERS):
            name = key.pattern(chat=chat)
            for found in [found async for found in services.redis.scan_iter(name, 5000)] if "*" in name else [name]:
                tx.delete(found)
    tx.expire(ERASED(chat), STRAGGLERS_SECONDS)


def _matches(turn: Turn, wanted: Wanted) -> bool:
    return not wanted.words or (wanted.admits(turn) and mentions(turn.whole_text, wanted.words))


def _changed(turn: Turn, message: Message, text: str) -> Turn | None:
    """The turn once its message was edited or deleted, or None if nothing is left of it."""
    if message.kind == "edit" and (turn.role == "persona" or is_only_speech(message)):
        return turn
    if message.kind == "delete" and (turn.pictures or not turn.pieces):
        return None
    if turn.pictures and not text:
        text = "[picture]"
    new = turn.edited(message.id, text, message.parts if message.kind == "edit" else ())
    return new if new.whole_text.strip() else None


def _only_respelt(old: Turn, new: Turn) -> bool:
    kept = set(pieces(new.whole_text))
    lost = set(pieces(old.whole_text)) - kept
    return len(lost) <= 3 and all(word.isalpha() and get_close_matches(word, kept, 1, RESPELT) for word in lost)


async def _everything_in(services: Services, chat: str) -> list[Turn]:
    transcript = services.transcript
    return [turn for one in await transcript.conversations(chat) async for turn in transcript.whole(one.number)]


def _sources(turns: Sequence[Turn]) -> list[Turn]:
    """A reply's own wording is nobody's secret, so only what it drew on counts when its echoes are sought."""
    return [replace(turn, text="") if turn.role == "persona" else turn for turn in turns]


async def with_echoes(services: Services, turns: Sequence[Turn], tx: Transaction | None = None) -> list[Turn]:
    """The turns, and the replies elsewhere that would keep their words alive. `tx` is the one that will erase them."""
    return [*turns, *await replies_to(services.transcript, _sources(turns), Reach(embed=services.index.embed), tx)]


class Turns(PersonalData[Turn]):
    async def find(self, services: Services, wanted: Wanted) -> list[Found[Turn]]:
        own = await (self._mentioning(services, wanted) if wanted.words else self._all(services, wanted))
        # Whether a turn that is gone held the words cannot be told any more, so its replies are in doubt.
        earlier = await gone(services.redis, map(GONE, wanted.accounts))
        earlier = [turn for turn in earlier if turn.id not in own and (not wanted.words or wanted.admits(turn))]
        reach = Reach(wanted.words, answers=True, embed=services.index.embed)
        replies = await replies_to(
            services.transcript, [*_sources(list(own.values())), *earlier], reach, wanted.erasing
        )
        return [
            *(Found(turn, NOUNS[turn.role], turn.line, turn.at) for turn in own.values()),
            *(Found(turn, NOUNS["persona"], turn.line * wanted.reach.admits(turn), turn.at, True) for turn in replies),
        ]

    async def _all(self, services: Services, wanted: Wanted) -> dict[int, Turn]:
        own = {turn.id: turn for account in wanted.accounts async for turn in services.transcript.owned_by(account)}
        # With what the operator imported into their private chats.
        return own | {turn.id: turn for chat in wanted.private_chats for turn in await _everything_in(services, chat)}

    async def _mentioning(self, services: Services, wanted: Wanted) -> dict[int, Turn]:
        search = Search(services.transcript)
        await search.look_in(map(bytes.decode, await services.redis.sunion([CHATS_OF(who) for who in wanted.accounts])))
        own = {
            turn.id: turn
            async for turns in search.blocks(sieves.mentioning(wanted.words))
            for turn in turns
            if not owners(turn).isdisjoint(wanted.accounts) and _matches(turn, wanted)
        }
        # With the words in none of their own turns, they may mean what a persona said to them.
        return {
            turn.id: turn for turn in own.values() if turn.role != "persona" or turn.importer or turn.editors
        } or own

    async def erase(self, services: Services, tx: Transaction, items: Sequence[Turn]) -> None:
        await erase_turns(services, tx, items)

    async def expired(self, services: Services, before: float) -> list[Turn]:
        transcript = services.transcript
        numbers = [found.number for found in await transcript.all_conversations() if not found.notes]
        by_chat: dict[str, list[Turn]] = {}
        for turn in [turn for number in numbers async for turn in transcript.whole(number) if turn.at < before]:
            by_chat.setdefault(turn.chat, []).append(turn)
        # Echoes come first: they could not be found again if the job were cut off after their sources had gone.
        return [t for old in by_chat.values() for t in (*await replies_to(transcript, _sources(old), Reach()), *old)]

    async def follow(self, request: Request, text: str) -> None:
        services, tx, here = request.services, request.tx, Audience(frozenset([request.chat.id]))
        transcript = services.transcript
        turn = await transcript.shown_by(here, request.chat.id, request.message.id)
        if not turn or (new := _changed(turn, request.message, text)) == turn:
            return
        if new and set(turn.parts) <= set(new.parts) and turn.text in new.text:  # nothing was taken back
            transcript.put(tx, [new])
            await summaries.outdate(services.redis, tx, turn.conversation, turn.id)
            return
        reworded = not new or not _only_respelt(turn, new)
        # Its replies are still on screen, so they stay in the transcript unless they tell what was taken back.
        reach = Reach(embed=services.index.embed if reworded else None, staying=[new] if new else [])
        replies = await replies_to(transcript, _sources([turn]), reach, tx)
        await erase_turns(services, tx, replies if new else [turn, *replies])
        following = await transcript.get(here, range(turn.id + 1, turn.id + MOST_ANSWERS))
        traces.forget(tx, [reply for reply in following if turn.id in reply.answers])  # a tool's work has the question
        if new:
            transcript.put(tx, [new])
            await outdate(services.redis, tx, [turn])
            note_gone(tx, [turn] * reworded)
            for data in all_personal_data():
                data.turns_erased(tx, [turn])
        scrub_disk(tx, LAZY_SCRUB)

    async def chat_gone(self, services: Services, tx: Transaction, chat: Chat) -> None:
        await erase_turns(services, tx, await with_echoes(services, await _everything_in(services, chat.id), tx))
        await services.transcript.drop_conversations(tx, chat.id)

    async def knows(self, services: Services, account: str) -> bool:
        return bool(await services.redis.exists(TURNS_OF(account), GONE(account)))


class Overheard(PersonalData[Turn]):
    first = True  # a reply that is being written makes turns of them

    async def find(self, services: Services, wanted: Wanted) -> list[Found[Turn]]:
        lines = [line for account in wanted.accounts for line in await buffer.said_by(services.redis, account)]
        nouns = NOUNS["person"] if wanted.words else None  # "everything" counts what is remembered, and these are not
        return [Found(line, nouns, line.line, line.at) for line in lines if _matches(line, wanted)]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[Turn]) -> None:
        await stop_storing(services, items)
        buffer.remove(tx, items)

    async def expired(self, services: Services, before: float) -> list[Turn]:
        return await buffer.said_before(services.redis, before)

    async def follow(self, request: Request, text: str) -> None:
        for line in request.overheard:
            if request.message.id not in line.messages or (new := _changed(line, request.message, text)) == line:
                continue
            if new:
                buffer.change(request.tx, line, new)
            else:
                buffer.remove(request.tx, [line])
            scrub_disk(request.tx, LAZY_SCRUB)

    async def knows(self, services: Services, account: str) -> bool:
        return bool(await buffer.said_by(services.redis, account))


class Accounts(PersonalData[Wanted]):
    """A person's spending, links and private chats, and the list of chats."""

    async def find(self, services: Services, wanted: Wanted) -> list[Found[Wanted]]:
        return [] if wanted.words else [Found(wanted)]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[Wanted]) -> None:
        [wanted] = items
        for account in wanted.accounts:
            await services.usage.forget(tx, account)
            tx.hdel(LINKS, account).delete(DMS(account), CHATS_OF(account), GONE(account), LAST_LANGUAGE(account))
        for chat in wanted.private_chats:
            await services.transcript.drop_conversations(tx, chat)
            tx.delete(CHAT_STATE(chat), sieves.SIEVES(chat), GONE_REPLIES(chat)).expire(
                ERASED(chat), STRAGGLERS_SECONDS
            )
            tx.hdel(KNOWN, chat).hdel(LAST_SEEN, chat)

    async def chat_gone(self, services: Services, tx: Transaction, chat: Chat) -> None:
        tx.hdel(KNOWN, chat.id).hdel(LAST_SEEN, chat.id).srem(SHARED(chat.space), chat.id)
