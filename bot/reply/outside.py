"""Whether a turn holds words that may not give orders. A model may obey them all the same, so code must know."""

from greenroom.bot.reply.context import Shown
from greenroom.bot.reply.request import Request
from greenroom.bot.reply.standing import is_outside


def holds_outside_text(request: Request, shown: Shown) -> bool:
    """Lore and the author's note are a moderator's instructions, and do not count."""
    material = shown.material
    if material.sources or material.already_done or any(material.pictures.values()) or shown.quotes_unstored:
        return True
    if material.summary and not request.chat.private:  # it retells what others said
        return True
    if not all(request.is_own(character.account) for character in material.characters):
        return True
    return any(is_outside(request, turn) for turn in shown.turns)
