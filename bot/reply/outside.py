"""Whether a turn holds words that may not give orders. A model may obey them all the same, so code must know."""

from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply.context import Shown
from greenroom.bot.reply.reading import QUOTED_LINE
from greenroom.bot.reply.request import Request


def holds_outside_text(request: Request, shown: Shown) -> bool:
    material = shown.material
    if material.sources or material.already_done or any(material.pictures.values()) or shown.quotes_unstored:
        return True
    if material.summary and not request.chat.private:  # it retells what others said
        return True
    return any(_is_outside(request, turn) for turn in shown.turns)


def _is_outside(request: Request, turn: Turn) -> bool:
    if turn.importer:
        return True
    if turn.role == "persona":
        return turn.sourced or bool(turn.documents)
    own = request.is_own(turn.author) or turn.author in request.reach.authors or request.message.id in turn.messages
    return not own or any(part.kind != "unseen" for part in turn.parts) or bool(QUOTED_LINE.search(turn.text))
