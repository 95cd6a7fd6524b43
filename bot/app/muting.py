"""Keeping from the personas the words of those whom a space's moderators have shut out."""

from dataclasses import replace

from greenroom.bot.base.messages import Message, Quoted
from greenroom.bot.memory import buffer
from greenroom.bot.reply import Request
from greenroom.bot.reply.reading import slash_command


def works_despite_mute(message: Message) -> bool:
    command, _ = slash_command(message)
    return bool(command and command.despite_mute and not (message.attachments or message.parts))


async def may_be_heard(request: Request) -> bool:
    """Asked again at a message's turn, since a mute may have come while it waited, and cues skip the admission.

    A request that may go on loses what it would have brought along of muted people's words.
    """
    if muted := request.rules.muted:

        def emptied(quoted: Quoted | None) -> Quoted | None:
            return Quoted(quoted.id, quoted.author, at=quoted.at) if quoted and quoted.author.id in muted else quoted

        message = request.message
        request.message = replace(message, reply_to=emptied(message.reply_to), opening=emptied(message.opening))
        lines = list(request.overheard)
        buffer.remove(request.tx, [line for line in lines if line.author in muted])
        request.overheard = [line for line in lines if line.author not in muted]
        request.earlier = [piled for piled in request.earlier if piled[0].author.id not in muted]
    if not await request.is_shut_out() or works_despite_mute(request.message):
        return True
    for message, _ in request.earlier:  # they were to be answered with it
        request.services.inbox.put(request.tx, message)
    return False
