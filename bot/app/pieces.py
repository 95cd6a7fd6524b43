"""One message that arrives as several: an album, a paste that the sender's app split, a comment and its forward."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from greenroom.bot.base.messages import Message
from greenroom.bot.reply.reading import slash_command

MOST_SECONDS_APART = 2  # by the platform's clock, which may count whole seconds


def goes_on(before: Message, message: Message) -> bool:
    """Whether the message is a further piece of the one before it."""
    if not (before.kind == message.kind == "say" and before.author.id == message.author.id):
        return False
    if before.album and before.album == message.album:
        return True
    if before.fields or message.fields or abs(message.at - before.at) > MOST_SECONDS_APART:
        return False
    if before.unfinished:
        return True
    commands = [slash_command(one)[0] for one in (before, message)]
    return (_forwarded(before) or _forwarded(message)) and all(not one or one.group == "Tools" for one in commands)


def _forwarded(message: Message) -> bool:
    return any(part.kind == "forward" for part in message.parts) or any(file.origin for file in message.attachments)


def count_pieces(messages: Sequence[Message]) -> int:
    """How many of the first messages are one."""
    return next((place for place, pair in enumerate(pairwise(messages), 1) if not goes_on(*pair)), len(messages))


def joined(pieces: Sequence[Message]) -> Message:
    first = next((piece for piece in pieces if piece.text), pieces[0])
    added = {piece.id: piece.text and f"\n{piece.text}" for piece in pieces if piece is not first}
    return replace(
        first,
        text=first.text + "".join(added.values()),
        pieces=(*first.pieces, *((piece, len(text)) for piece, text in added.items())),
        unfinished=False,
        mentioned=any(piece.mentioned for piece in pieces),
        reply_to=next((piece.reply_to for piece in pieces if piece.reply_to), None),
        parts=tuple(part for piece in pieces for part in piece.parts),
        attachments=tuple(file for piece in pieces for file in piece.attachments),
    )
