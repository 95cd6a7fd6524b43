"""What a reply recalls from outside its window."""

from dataclasses import replace

from greenroom.bot.memory.turns import Audience, Turn, turn_id
from greenroom.bot.recall.search import recall
from greenroom.bot.reply.material import Material
from greenroom.bot.reply.request import Request

EARLIER_TURNS = 10
CHARACTERS_A_TOKEN = 3  # only to size the request for recalled turns; real counts decide what fits


def recall_characters(request: Request, strategy: str, budget: int) -> int:
    usual = request.services.settings.recall_chars if request.state.recall else 0
    if strategy == "vector":
        return min(4 * usual, budget * CHARACTERS_A_TOKEN * 2 // 3)
    return min(usual, budget * CHARACTERS_A_TOKEN // 4)


async def recall_for(request: Request, audience: Audience, fitted: Material, characters: int) -> list[Turn]:
    in_view = {turn.id for turn in (*fitted.history, *fitted.newest, *fitted.notes, *request.replacing)}
    # With no question, as in a scene or a check-in, the last things said stand in for one.
    asked = fitted.newest or fitted.history[-2:]
    question = "\n".join(turn.whole_text for turn in asked)
    if not question:
        return []
    recalled = await recall(
        request.services.index,
        audience,
        question,
        asker=request.author,
        zone=request.setup.zone,
        chars=characters,
        exclude=in_view,
        earlier=await _earlier(request, audience, fitted, asked[0]),
    )
    return [turn.to_read for turn in recalled]


async def _earlier(request: Request, audience: Audience, fitted: Material, first_asked: Turn) -> list[Turn]:
    """What led up to the question. They are read anew for each reply, so nothing that was erased is carried over."""
    turns = fitted.history
    if not turns and first_asked.id > turn_id(first_asked.conversation, 1):  # the strategy keeps none in view
        turns = await request.services.transcript.latest(audience, first_asked.conversation, 2 * EARLIER_TURNS)
    earlier = [turn for turn in turns if turn.id < first_asked.id][-EARLIER_TURNS:]
    # A reply to an older message follows on from that one.
    return [*earlier, replace(first_asked, id=0, text=fitted.quoted, parts=())] if fitted.quoted else earlier
