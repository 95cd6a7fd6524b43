"""Whether a turn is the asker's own, or outside text."""

from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply.reading import QUOTED_LINE
from greenroom.bot.reply.request import Request


def is_outside(request: Request, turn: Turn) -> bool:
    if turn.importer:
        return True
    if turn.role == "persona":
        return turn.sourced or bool(turn.documents) or not all(map(request.is_own, turn.editors))
    own = request.is_own(turn.author) or turn.author in request.reach.authors or request.message.id in turn.messages
    return not own or any(part.kind != "unseen" for part in turn.parts) or bool(QUOTED_LINE.search(turn.text))
