"""One reply by a persona that may be unsaved. It gets a real reply's prompt, and only its cost is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from greenroom.bot.base.messages import Chat, Message, Person, UserError
from greenroom.bot.chats.access import OPERATOR
from greenroom.bot.chats.inbox import QueueFront
from greenroom.bot.chats.state import ChatState
from greenroom.bot.chats.usage import Payer
from greenroom.bot.memory.turns import Audience
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply import Ask, Request, Services
from greenroom.bot.reply.commands import Intent
from greenroom.bot.reply.context import assemble, expander
from greenroom.bot.reply.effects import Effects
from greenroom.bot.reply.lines import own_lines
from greenroom.bot.reply.offering import offer_for
from greenroom.bot.reply.prompt import render
from greenroom.bot.reply.respond import person_turn
from greenroom.bot.reply.screen import Screen
from greenroom.bot.reply.setup import ChatSetup
from greenroom.bot.reply.stopping import Stopper
from greenroom.bot.reply.writing import persona_turn
from greenroom.rehearsal.stage import KeptScreen

CHAT = Chat("try-out", "try-out", private=True)  # nothing is ever stored under it, so nothing is recalled either


@dataclass(frozen=True)
class Line:
    own: bool
    text: str
    lore: tuple[str, ...] = ()  # the entries that were in its prompt


def greeting(services: Services, persona: Persona, name: str) -> list[Line]:
    words = expander(_request(services, persona, name, ""), persona)(persona.greeting).strip()
    return [Line(False, words)] if words else []


async def answer(services: Services, persona: Persona, name: str, talk: Sequence[Line]) -> Line:
    """The reply to the last line. The persona has no tools here, since they would have real effects."""
    request, payer = _request(services, persona, name, talk[-1].text), Payer(OPERATOR, OPERATOR, persona.id)
    await services.usage.check(payer)
    await services.models.server()
    turns = request.effects.turns = [
        replace(person_turn(request.message, request.intent, line.text), id=id)
        if line.own
        else persona_turn(request, persona, id, line.text)
        for id, line in enumerate(talk, 1)
    ]
    model = request.setup.model(persona)
    offer = offer_for(request, persona, model, refused=True)
    shown = await assemble(request, persona, Ask(talk[-1].text), turns[-1:], model, False, offer, ())
    options = {"temperature": persona.temperature, "max_tokens": persona.max_tokens or services.models.reply_tokens}
    completion = await services.complete(payer, model, render(shown.material), options)
    if not (words := own_lines(completion.text, shown.voices, shown.turns)[0]):
        raise UserError("The model gave an empty answer.")
    return Line(False, words, tuple(shown.lore))


def _request(services: Services, persona: Persona, name: str, text: str) -> Request:
    """It is in no queue, and its effects are never committed."""
    message, stopper = Message("try-out", CHAT, Person(OPERATOR, name), text), Stopper()
    setup = ChatSetup(services, CHAT.id, ChatState(recall=False))
    screen = Screen(KeptScreen(), QueueFront(services.redis, "", [], [message], {}), stopper)
    intent, reach = Intent(text, persona, [persona], [persona]), Audience(frozenset([CHAT.id]))
    return Request(services, message, intent, setup, screen, Effects(setup), stopper, [persona], reach, True, {}, [])
