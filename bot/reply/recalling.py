"""What a reply recalls from outside its window."""

from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.recall.search import recall
from greenroom.bot.reply.prompt import Material
from greenroom.bot.reply.request import Request

CHARACTERS_A_TOKEN = 3  # only to size the request for recalled turns; real counts decide what fits


def recall_characters(request: Request, strategy: str, budget: int) -> int:
    usual = request.services.settings.recall_chars if request.state.recall else 0
    if strategy == "vector":
        return min(4 * usual, budget * CHARACTERS_A_TOKEN * 2 // 3)
    return min(usual, budget * CHARACTERS_A_TOKEN // 4)


async def recall_for(request: Request, audience: Audience, fitted: Material, characters: int) -> list[Turn]:
    in_view = {turn.id for turn in (*fitted.history, *fitted.newest, *fitted.notes, *request.replacing)}
    # With no question, as in a scene or a check-in, the last things said stand in for one.
    question = "\n".join(turn.text for turn in fitted.newest or fitted.history[-2:])
    if not question:
        return []
    index, zone = request.services.index, request.setup.zone
    return await recall(index, audience, question, asker=request.author, zone=zone, chars=characters, exclude=in_view)
