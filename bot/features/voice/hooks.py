"""Where speech meets a chat: what the core calls before and after a reply."""

from contextlib import suppress
from dataclasses import replace

import regex

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Attachment, Notice, Part, UserError
from greenroom.bot.chats.usage import Payer
from greenroom.bot.memory.turns import Turn
from greenroom.bot.personas.names import opening
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply import Request
from greenroom.bot.reply.pointing import pointed_at
from greenroom.bot.reply.reading import prefixes, read_message
from greenroom.bot.speech.speech import MOST_BYTES, Meter, Spent, require_short

MOST_NAMES = 20
# A pause is no colon: "Google, Apple and Meta raised prices" is talk.
SPOKEN_PREFIX = regex.compile(r"(\w+)[\s,.-]+colon\b[\s,.:-]*(?=\w)", regex.I)


def meter(request: Request, payer: Payer) -> Meter:
    async def add(spent: Spent) -> None:
        await request.services.usage.add(payer, spent.model, tokens=spent.tokens, cost=spent.cost)

    return add


async def listen(request: Request) -> bool:
    """Turn speech into the message's text. Return whether there is anything to go on with."""
    await _hear_others(request)
    message, intent = request.message, request.intent
    spoken = [attachment for attachment in message.attachments if attachment.kind == "audio" and not attachment.origin]
    if not spoken or (intent.command and intent.command.takes_file):
        return True
    # A voice note in a group can only name a persona aloud, so it is heard first, and failures stay quiet.
    eavesdropping = not intent.speakers
    if eavesdropping and (not (request.state.listen and request.cast) or request.services.access.too_fast(message)):
        return True
    try:
        words = "\n".join(filter(None, [await _hear(request, attachment) for attachment in spoken]))
    except UserError:
        if eavesdropping:
            return True
        raise
    if not words:
        if not eavesdropping:
            await request.screen.notify(Notice(tr("I heard nothing.")))
        return False
    others = tuple(attachment for attachment in message.attachments if attachment.kind != "audio")
    request.message = replace(message, text=f"{message.text}\n{words}".strip(), attachments=others)
    request.intent = await read_message(request.services, request.message, request.roster, request.state)
    request.heard = True
    if request.intent.speakers:
        await request.screen.notify(Notice(f"🎙 {words}"))
    return True


async def _hear_others(request: Request) -> None:
    """A recording that is forwarded or replied to is outside text."""
    message, command = request.message, request.intent.command
    if not request.intent.speakers or (command and (command.takes_file or command.group != "Tools")):
        return
    forwarded = [file for file in message.attachments if file.kind == "audio" and file.origin]
    parts = [await _as_part(request, file) for file in forwarded]
    others = tuple(file for file in message.attachments if file not in forwarded)
    quoted = message.reply_to
    if quoted and not quoted.ours and any(file.kind == "audio" for file in quoted.attachments):
        pointed = await pointed_at(request, request.audience, quoted)
        if pointed and not pointed.turn:
            heard = [await _as_part(request, file) for file in pointed.attachments if file.kind == "audio"]
            words = [quoted.text, *(part.text for part in heard if part.kind == "forward")]
            unheard = [part for part in heard if part.kind == "unseen"]
            quoted = replace(quoted, text="\n".join(words).strip(), parts=(*quoted.parts, *unheard), attachments=())
    request.message = replace(message, parts=(*message.parts, *parts), attachments=others, reply_to=quoted)


async def _as_part(request: Request, recording: Attachment) -> Part:
    with suppress(UserError):
        if words := await _hear(request, recording):
            return Part("forward", words, recording.origin, recording.message)
    return Part("unseen", "a recording", message=recording.message)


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
    return words if request.intent.command or attachment.origin else _with_prefix(request, words)


def _with_prefix(request: Request, words: str) -> str:
    """`Wiki colon Ada Lovelace` becomes `Wiki: Ada Lovelace`."""
    rest = opening(words, request.roster)[1]
    found = SPOKEN_PREFIX.match(rest)
    if not (found and found[1].lower() in prefixes(request.services.settings)):
        return words
    return f"{words.removesuffix(rest)}{found[1]}: {rest[found.end() :]}"


def speak_later(request: Request, persona: Persona, turn: Turn) -> None:
    """Have a reply read aloud after its text, if the chat wants that."""
    speech, mode = request.services.speech, request.state.voice
    wanted = mode == "on" or (mode == "auto" and request.heard)
    if wanted and (speech.talkers or speech.meant_to_speak):
        fields = {"turn": str(turn.id), "at": str(turn.at), "after": request.message.id}
        request.effects.cue(request.message, "/read-aloud", fields, "slow")
