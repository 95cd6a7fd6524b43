"""Storing a question, and having personas answer it."""

from collections.abc import Sequence
from dataclasses import replace
from time import time

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Message, Notice, UserError
from greenroom.bot.chats.usage import NAMES
from greenroom.bot.memory import buffer, takes
from greenroom.bot.memory.takes import MOST_TAKES, Take
from greenroom.bot.memory.turns import Turn
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.commands import Ask, Intent, Result
from greenroom.bot.reply.context import expander
from greenroom.bot.reply.feature import features
from greenroom.bot.reply.pointing import unrecorded
from greenroom.bot.reply.posting import ReplyPost
from greenroom.bot.reply.request import Request
from greenroom.bot.reply.writing import Reply, persona_turn


def person_turn(message: Message, intent: Intent, text: str) -> Turn:
    """The message as a turn that has no id yet."""
    return Turn(
        id=0,
        chat=message.chat.id,
        private=message.chat.private,
        author=message.author.id,
        name=message.author.name,
        character=intent.character,
        text=text,
        at=message.at,
        witnesses=tuple(persona.id for persona in intent.cast),
        messages=(message.id, *(piece for piece, _ in message.pieces)),
        parts=message.parts,
        pieces=message.pieces if _ends_alike(message, text) else (),
        asks=tuple(persona.id for persona in intent.speakers),
    )


def _ends_alike(message: Message, text: str) -> bool:
    """Whether the joined pieces are still whole at the end, after a command or an aside was taken out."""
    return text.endswith(message.text[len(message.text) - sum(size for _, size in message.pieces) :])


async def respond(request: Request, ask: Ask, speakers: Sequence[Persona] = ()) -> list[Turn]:
    """Store the question, and have each speaker answer it in turn; by default the addressed persona."""
    speakers = speakers or [request.persona]
    if not request.cast:
        raise UserError(tr("Nobody is in this chat's cast. A moderator can choose one with /cast."))
    await ready_to_write(request)
    asked, ids = await _store_question(request, ask, speakers)
    own_words = any(request.message.id in turn.messages for turn in asked)
    return [
        await Reply(ask, asked, ReplyPost(request, persona, id, asked=own_words)).give()
        for persona, id in zip(speakers, ids, strict=True)
    ]


async def ready_to_write(request: Request) -> None:
    await request.services.usage.check(request.payer)
    await request.services.models.server()  # just after a start, the tokenizer may still be loading


async def say(
    request: Request, persona: Persona, words: str, notice: Notice | None = None, other_takes: Sequence[str] = ()
) -> Turn:
    """Post ready words as the persona's turn."""
    turn = persona_turn(request, persona, (await request.effects.reserve(1))[0], words)
    for number, other in enumerate(other_takes, 1):
        takes.put(request.tx, Take(replace(turn, text=other, take=number, at=time())), on_screen=False)
    return await ReplyPost(request, persona, turn.id, count=1 + len(other_takes)).finish(Take(turn), words, notice)


async def greet(request: Request, persona: Persona, notice: Notice | None = None) -> None:
    """Post the persona's greeting if it has one, and the notice under it."""
    expanded = map(expander(request, persona), persona.all_greetings[:MOST_TAKES] if request.cast else ())
    if greetings := list(filter(None, map(str.strip, expanded))):
        await say(request, persona, greetings[0], notice, greetings[1:])
    elif notice:
        await request.screen.notify(notice)


async def _store_question(request: Request, ask: Ask, speakers: Sequence[Persona]) -> tuple[list[Turn], range]:
    """Return the turns to answer, and ids for the replies."""
    if request.repeating:
        return list(request.repeating), await request.effects.reserve(len(speakers))
    services = request.services
    room = services.models.budget(request.setup.model(speakers[0])) // 5
    overheard = await unrecorded(request)
    overheard += buffer.take(request.tx, request.overheard, speakers, services.models.count, room)
    said = [person_turn(message, intent, intent.text) for message, intent in request.earlier]
    request.overheard, request.earlier = [], []
    if ask.text or (request.message.parts and not request.intent.command):
        command = request.intent.command
        turn = person_turn(request.message, replace(request.intent, speakers=speakers), ask.text)
        name = command.name if command else ""
        said.append(replace(turn, command=name, scripted=ask.scripted, pictures=request.pictures))
    ids = await request.effects.reserve(len(overheard) + len(said) + len(speakers))
    turns = [replace(turn, id=id) for turn, id in zip(overheard + said, ids, strict=False)]
    request.tx.hset(NAMES, request.author.id, request.author.name)
    request.effects.store(turns)
    return [turn for turn in turns if turn.asks], ids[len(turns) :]


async def plain_talk(request: Request, text: str) -> Result:
    """A question with no sources, unless a feature makes more of it."""
    for feature in features():
        result = await feature.answer_talk(request, text) if feature.answer_talk else None
        if request.effects.parked:
            for message, _ in request.earlier:  # they were to be answered with it
                request.services.inbox.put(request.tx, message)
            return None
        if result:
            return replace(result, tools=True) if isinstance(result, Ask) else result
    return Ask(text, tools=True)
