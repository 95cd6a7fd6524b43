"""Answering a question again, and taking it back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply import Ask, Request, Result, all_commands, command, erase_turns
from greenroom.bot.reply.commands import Command
from greenroom.bot.reply.respond import plain_talk, respond

LOOK_BACK = 200
MOST_LATER = 5000
MEANT = re.compile(r"#(\d{1,18})")  # how a button names its own turn


@dataclass(frozen=True)
class Exchange:
    asked: list[Turn]
    replies: list[Turn]

    @property
    def askers(self) -> set[str]:
        return {turn.author for turn in self.asked} | {turn.asker for turn in self.replies}

    @property
    def owed(self) -> list[str]:
        """The personas that were asked, and have not answered."""
        return [one for one in self.asked[-1].asks if all(reply.author != one for reply in self.replies)]


async def last_exchange(request: Request, verb: str) -> Exchange:
    """The last question and its replies, if the person may change them."""
    turns = await request.services.transcript.latest(request.reach, request.state.conversation, LOOK_BACK)
    last = next((turn for turn in reversed(turns) if turn.role == "persona" or turn.asks), None)
    if not last:
        raise UserError(f"There is nothing to {verb} in this conversation.")
    if last.role != "persona":
        exchange = Exchange([last], [])
    else:
        replies = [turn for turn in turns if turn.answers == last.answers] if last.answers else [last]
        exchange = Exchange([turn for turn in turns if turn.id in last.answers], replies)
    return await _if_allowed(request, exchange, verb)


async def exchange_of(request: Request, asked: Sequence[int]) -> Exchange | None:
    """These questions with the replies that they have, unless they are gone, long past or in another conversation."""
    transcript, conversation = request.services.transcript, request.state.conversation
    questions = [turn for turn in await transcript.get(request.reach, asked) if turn.conversation == conversation]
    questions = [turn for turn in questions if turn.role != "persona"]
    if not questions:
        return None
    later = await transcript.latest(request.reach, conversation, MOST_LATER, after=questions[-1].id)
    if len(later) == MOST_LATER:
        return None
    return Exchange(questions, [turn for turn in later if questions[-1].id in turn.answers])


async def _if_allowed(request: Request, exchange: Exchange, verb: str) -> Exchange:
    if not any(map(request.is_own, exchange.askers)) and not await request.is_moderator():
        raise UserError(f"Only the person who asked, or a moderator, can {verb} that.")
    return exchange


@command("Conversation")
async def retry(request: Request, which: str = "") -> Result:
    """Answer the last message again, in place of the last reply."""
    if not (meant := [int(number) for number in MEANT.findall(which)]):
        exchange = await last_exchange(request, "retry")
        request.replacing = exchange.replies
        return await answer_again(request, exchange, [turn.author for turn in exchange.replies] or exchange.owed)
    if not (found := await exchange_of(request, meant)):
        raise UserError("It is too late for that: the message is no longer in this conversation.")
    await _if_allowed(request, found, "retry")
    request.replacing = [reply for reply in found.replies if reply.id in meant]
    if not (wanted := [turn.author for turn in request.replacing] or found.owed):
        raise UserError("It is too late for that: the message has been answered since.")
    return await answer_again(request, found, wanted)


def can_run_again(command: Command | None) -> bool:
    """A look-up is done again. A scene or a chain would start over, so there only the words are."""
    return bool(command and command.group == "Tools" and command.argument and command.name != "chain")


async def answer_again(request: Request, exchange: Exchange, wanted: Sequence[str]) -> Result:
    asked = exchange.asked
    heard = (exchange.replies or asked)[-1].witnesses
    cast = [one for one in request.roster if one.id in heard] if request.chat.private else request.cast
    speakers = [persona for id in dict.fromkeys(wanted) for persona in cast if persona.id == id]
    if not speakers:
        raise UserError("The persona that was asked is no longer here.")
    request.intent = replace(request.intent, persona=speakers[0], cast=cast)
    request.repeating = asked
    tool = all_commands().get(asked[-1].command) if asked else None
    if tool and can_run_again(tool):
        result = await tool.run(request, asked[-1].text)
    else:
        result = await plain_talk(request, asked[-1].text) if asked and not (tool or request.state.chain) else Ask("")
    if not isinstance(result, Ask):
        return result
    await respond(request, result, speakers)
    return None


@command("Conversation")
async def undo(request: Request) -> Notice:
    """Take back the last message and its reply."""
    exchange = await last_exchange(request, "undo")
    moderator = await request.is_moderator()
    asked = [turn for turn in exchange.asked if moderator or request.is_own(turn.author)]
    await erase_turns(request.services, request.tx, asked + exchange.replies)
    await request.screen.out.delete([message for reply in exchange.replies for message in reply.messages])
    return Notice("Undone: the last exchange is no longer remembered.")
