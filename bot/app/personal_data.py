"""The personal data that the core itself keeps."""

from collections.abc import Sequence
from dataclasses import replace

from greenroom.bot.chats.state import CHAT_STATE, KNOWN, LAST_SEEN
from greenroom.bot.memory import buffer, summaries, traces
from greenroom.bot.memory.audiences import DMS, LINKS
from greenroom.bot.memory.echoes import echoes, mentions
from greenroom.bot.memory.erase import scrub_disk, with_replies
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.reply import Found, PersonalData, Request, Services, Wanted, erase_turns
from greenroom.bot.store import HOUR, Transaction

SCRUB_DELAY = HOUR  # deletions are frequent, and each rewrite of Redis's files takes all of them
NOUNS = {"person": ("message", "messages"), "note": ("note", "notes"), "persona": ("reply", "replies")}


def _matches(turn: Turn, wanted: Wanted) -> bool:
    return not wanted.words or (wanted.reach.admits(turn) and mentions(turn.text, wanted.words))


class Turns(PersonalData[Turn]):
    async def find(self, services: Services, wanted: Wanted) -> list[Found[Turn]]:
        transcript = services.transcript
        own = {
            t.id: t for account in wanted.accounts async for t in transcript.owned_by(account) if _matches(t, wanted)
        }
        if wanted.words:
            # With the words gone from their own turn, by an edit or /undo, they may live on in a reply.
            own = {turn.id: turn for turn in own.values() if turn.role != "persona" or turn.importer} or own
        else:
            for chat in wanted.private_chats:  # with what the operator imported there
                for conversation in await transcript.conversations(chat):
                    own |= {turn.id: turn async for turn in transcript.whole(conversation.number)}
        turns = await with_replies(transcript, list(own.values()), wanted.words)
        return [Found(turn, NOUNS[turn.role], turn.line * (turn.id in own), turn.at) for turn in turns]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[Turn]) -> None:
        await erase_turns(services, tx, items)

    async def expired(self, services: Services, before: float) -> list[Turn]:
        numbers = [found.number for found in await services.transcript.all_conversations() if not found.notes]
        return [turn for number in numbers async for turn in services.transcript.whole(number) if turn.at < before]

    async def follow(self, request: Request, text: str) -> None:
        services, tx, here = request.services, request.tx, Audience(frozenset([request.chat.id]))
        turn = await services.transcript.shown_by(here, request.chat.id, request.message.id)
        if not turn or text == turn.text:
            return
        if request.message.kind == "edit" and (turn.role == "persona" or (turn.pictures and not text)):
            return
        following = await services.transcript.get(here, range(turn.id + 1, turn.id + 60))
        replies = [reply for reply in following if turn.id in reply.answers]
        if text:
            services.transcript.put(tx, [replace(turn, text=text)])
            traces.forget(tx, replies)  # a tool's work holds the old question
            await summaries.outdate(services.redis, tx, turn.conversation, turn.id)
        else:
            # Replies are still on screen, so they stay in the transcript unless they say the deleted words again.
            await erase_turns(services, tx, [turn, *echoes([turn], [replace(reply, answers=()) for reply in replies])])
        scrub_disk(tx, SCRUB_DELAY)


class Overheard(PersonalData[Turn]):
    async def find(self, services: Services, wanted: Wanted) -> list[Found[Turn]]:
        lines = [line for account in wanted.accounts for line in await buffer.said_by(services.redis, account)]
        nouns = NOUNS["person"] if wanted.words else None  # "everything" counts what is remembered, and these are not
        return [Found(line, nouns, line.line, line.at) for line in lines if _matches(line, wanted)]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[Turn]) -> None:
        buffer.remove(tx, items)

    async def follow(self, request: Request, text: str) -> None:
        for line in request.overheard:
            if request.message.id in line.messages and text:
                buffer.change(request.tx, line, replace(line, text=text))
            elif request.message.id in line.messages:
                buffer.remove(request.tx, [line])


class Accounts(PersonalData[Wanted]):
    """A person's waiting messages, spending, links and private chats."""

    async def find(self, services: Services, wanted: Wanted) -> list[Found[Wanted]]:
        return [] if wanted.words else [Found(wanted)]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[Wanted]) -> None:
        [wanted] = items
        for account in wanted.accounts:
            await services.inbox.withdraw(tx, account, before=wanted.asked_at)
            await services.usage.forget(tx, account)
            tx.hdel(LINKS, account).delete(DMS(account))
        for chat in wanted.private_chats:
            await services.transcript.drop_conversations(tx, chat)
            tx.delete(CHAT_STATE(chat)).hdel(KNOWN, chat).hdel(LAST_SEEN, chat)

    async def follow(self, request: Request, text: str) -> None:
        inbox, changed = request.services.inbox, request.message
        for waiting in await inbox.unpark(
            request.tx, lambda one: (one.chat.id, one.id) == (changed.chat.id, changed.id)
        ):
            if text:
                inbox.put(request.tx, replace(waiting, text=changed.text))
