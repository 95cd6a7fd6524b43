"""Finding the exchange that a command means, and taking one back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply import Request, command, erase_turns

LOOK_BACK = 200
MOST_LATER = 5000
NEARBY = 60  # turns; the other speakers' replies lie within this many of one
# How a button names its own turns. No id is shorter, so `#1` is left to be a direction's first word.
MEANT = re.compile(r"(?:#\d{7,18}(?:\s+|$))*")
TOO_LATE = translatable("It is too late for that: the message is no longer in this conversation.")

Action = Literal["retry", "undo", "change"]
NOTHING = {
    "retry": translatable("There is nothing to retry in this conversation."),
    "undo": translatable("There is nothing to undo in this conversation."),
    "change": translatable("There is no reply to change in this conversation."),
}
NOT_YOURS = {
    "retry": translatable("Only the person who asked, or a moderator, can retry that."),
    "undo": translatable("Only the person who asked, or a moderator, can undo that."),
    "change": translatable("Only the person who asked, or a moderator, can change that reply."),
}


@dataclass(frozen=True)
class Exchange:
    asked: list[Turn]
    replies: list[Turn]
    meant: Sequence[Turn] = ()  # those of the replies that the command is about

    @property
    def askers(self) -> set[str]:
        return {turn.author for turn in self.asked} | {turn.asker for turn in self.replies}

    @property
    def owed(self) -> list[str]:
        """The personas that were asked, and have not answered."""
        return [one for one in self.asked[-1].asks if all(reply.author != one for reply in self.replies)]


def named_turns(argument: str) -> tuple[list[int], str]:
    """The turns that a button names, and the rest of the argument."""
    named = MEANT.match(argument)
    assert named
    return [int(word[1:]) for word in named[0].split()], argument[named.end() :]


async def find_exchange(request: Request, action: Action, named: Sequence[int] = ()) -> Exchange:
    """The one that a button names, else the one that the command replies to, else the last; if the person may."""
    if named:
        exchange = await _named(request, named)
    elif request.message.reply_to:
        exchange = await _replied_to(request, request.message.reply_to.id, action)
    else:
        exchange = await _last(request, action)
    if not any(map(request.is_own, exchange.askers)) and not await request.is_moderator():
        raise UserError(tr(NOT_YOURS[action]))
    return exchange


async def exchange_of(request: Request, asked: Sequence[int]) -> Exchange | None:
    """These questions with the replies that they have, unless they are gone, long past or in another conversation."""
    questions = [turn for turn in await _present(request, asked) if turn.role != "persona"]
    if not questions:
        return None
    transcript = request.services.transcript
    later = await transcript.latest(request.reach, request.state.conversation, MOST_LATER, after=questions[-1].id)
    if len(later) == MOST_LATER:
        return None
    return Exchange(questions, [turn for turn in later if questions[-1].id in turn.answers])


async def _present(request: Request, ids: Sequence[int]) -> list[Turn]:
    turns = await request.services.transcript.get(request.reach, ids)
    return [turn for turn in turns if turn.conversation == request.state.conversation]


async def _around(request: Request, reply: Turn) -> Exchange:
    """All who answered are meant."""
    replies, transcript = [reply], request.services.transcript
    if reply.answers:
        near = await transcript.get(request.reach, range(reply.id - NEARBY, reply.id + NEARBY))
        replies = [turn for turn in near if turn.answers == reply.answers]
    return Exchange(await _present(request, reply.answers), replies, replies)


async def _named(request: Request, ids: Sequence[int]) -> Exchange:
    if replies := [turn for turn in await _present(request, ids) if turn.role == "persona"]:
        return replace(await _around(request, replies[0]), meant=replies)
    if not (exchange := await exchange_of(request, ids)):
        raise UserError(tr(TOO_LATE))
    return exchange


async def _replied_to(request: Request, message: str, action: Action) -> Exchange:
    turn = await request.services.transcript.shown_by(request.reach, request.chat.id, message)
    if turn and turn.conversation != request.state.conversation:
        raise UserError(tr(TOO_LATE))
    if turn and turn.role == "persona":
        return replace(await _around(request, turn), meant=[turn])
    if turn and turn.asks:
        if not (exchange := await exchange_of(request, [turn.id])):
            raise UserError(tr(TOO_LATE))
        return await _around(request, exchange.replies[0]) if exchange.replies else exchange
    # Such as the notice that the model failed, which says to send /retry.
    if not turn and action == "retry" and not (last := await _last(request, action)).replies:
        return last
    raise UserError(
        tr("That message is not a reply that I remember. Send the command by itself to change the last reply.")
    )


async def _last(request: Request, action: Action) -> Exchange:
    turns = await request.services.transcript.latest(request.reach, request.state.conversation, LOOK_BACK)
    last = next((turn for turn in turns[::-1] if turn.role == "persona" or (turn.asks and action != "change")), None)
    if not last:
        raise UserError(tr(NOTHING[action]))
    return await _around(request, last) if last.role == "persona" else Exchange([last], [])


@command("Conversation")
async def undo(request: Request) -> Notice:
    """Take back the last message and its reply, or the exchange that you reply to."""
    exchange = await find_exchange(request, "undo")
    moderator = await request.is_moderator()
    asked = [turn for turn in exchange.asked if moderator or request.is_own(turn.author)]
    with request.stopper.put_off():  # or it could leave the screen and still be remembered
        await erase_turns(request.services, request.tx, asked + exchange.replies)
        await request.screen.out.delete([message for reply in exchange.replies for message in reply.messages])
        request.effects.keep()
    if request.message.reply_to:
        return Notice(tr("Undone: that exchange is no longer remembered."))
    return Notice(tr("Undone: the last exchange is no longer remembered."))
