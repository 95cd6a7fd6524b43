"""Where speech meets a chat: what the core calls before and after a reply."""

from dataclasses import replace

import regex

from greenroom.bot.base.messages import Attachment, Notice, UserError
from greenroom.bot.chats.usage import Payer
from greenroom.bot.memory.turns import Turn
from greenroom.bot.personas.names import opening
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply import Request
from greenroom.bot.reply.reading import prefixes, read_message
from greenroom.bot.speech.speech import MOST_BYTES, Meter, Spent, require_short

MOST_NAMES = 20
# Nobody pronounces a colon: an engine writes the pause after a prefix as some other mark.
SPOKEN_PREFIX = regex.compile(
    r"(\w+)(?:(?P<said>[\s,.-]+colon\b[\s,.:-]*)|[,;!，、。]\s*|\.\s+| [–—-] )(?=\w)", regex.I
)


def meter(request: Request, payer: Payer) -> Meter:
    async def add(spent: Spent) -> None:
        await request.services.usage.add(payer, spent.model, tokens=spent.tokens, cost=spent.cost)

    return add


async def listen(request: Request) -> bool:
    """Turn speech into the message's text. Return whether there is anything to go on with."""
    message, intent = request.message, request.intent
    spoken = [attachment for attachment in message.attachments if attachment.kind == "audio"]
    if not spoken or (intent.command and intent.command.takes_file):
        return True
    # A voice note in a group can only name a persona aloud, so it is heard first, and failures stay quiet.
    eavesdropping = not intent.speakers
    if eavesdropping and (not request.state.listen or request.services.access.too_fast(message)):
        return True
    try:
        words = "\n".join(filter(None, [await _hear(request, attachment) for attachment in spoken]))
    except UserError:
        if eavesdropping:
            return True
        raise
    if not words:
        if not eavesdropping:
            await request.screen.notify(Notice("I heard nothing."))
        return False
    others = tuple(attachment for attachment in message.attachments if attachment.kind != "audio")
    request.message = replace(message, text=f"{message.text}\n{words}".strip(), attachments=others)
    request.intent = await read_message(request.services, request.message, request.roster, request.state)
    request.heard = True
    if request.intent.speakers:
        await request.screen.notify(Notice(f"🎙 {words}"))
    return True


async def _hear(request: Request, attachment: Attachment) -> str:
    """The words of a recording as they would be typed; empty for silence."""
    services = request.services
    services.speech.require_hearing()
    require_short(attachment.seconds)
    await services.usage.check(request.payer)
    if request.intent.speakers:
        request.screen.out.typing()
    data = await request.screen.download(attachment, MOST_BYTES)
    personas = request.roster if request.chat.private else request.cast
    names = [persona.name for persona in personas[:MOST_NAMES]]
    words = await services.speech.hear(data, attachment.name, names, meter(request, request.payer))
    return words if request.intent.command else _with_prefix(request, words)


def _with_prefix(request: Request, words: str) -> str:
    """`Wiki, Ada Lovelace` becomes `Wiki: Ada Lovelace`. A prefix that changes the chat needs the word `colon`."""
    rest = opening(words, request.roster)[1]
    found = SPOKEN_PREFIX.match(rest)
    command = found and prefixes(request.services.settings).get(found[1].lower())
    if not (found and command and (command.group == "Tools" or found["said"])):
        return words
    return f"{words.removesuffix(rest)}{found[1]}: {rest[found.end() :]}"


def speak_later(request: Request, persona: Persona, turn: Turn) -> None:
    """Have a reply read aloud after its text, if the chat wants that."""
    speech, mode = request.services.speech, request.state.voice
    wanted = mode == "on" or (mode == "auto" and request.heard)
    if wanted and (speech.talkers or speech.meant_to_speak):
        request.effects.cue(request.message, "/read-aloud", {"turn": str(turn.id), "after": request.message.id}, "slow")
