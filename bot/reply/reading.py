"""Working out a message's intent: its command, and the personas that it addresses."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from greenroom.bot.base.messages import Message
from greenroom.bot.base.settings import Settings
from greenroom.bot.chats import players
from greenroom.bot.chats.inbox import Lane
from greenroom.bot.chats.state import ChatState
from greenroom.bot.memory.turns import Audience
from greenroom.bot.personas.names import named, opening
from greenroom.bot.personas.roster import find
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.commands import Command, Intent
from greenroom.bot.reply.feature import all_commands
from greenroom.bot.reply.services import Services

SLASH = re.compile(r"\s*/([A-Za-z][\w-]*)(?:\s+|$)")
PREFIX = re.compile(r"\s*(\w+) ?[:：](?!//)\s*")
LABELLED_LINE = re.compile(r"^[ \t]*\w[\w -]{0,24}(?::(?:\s|$)|：)", re.M)
QUOTED_LINE = re.compile(r"^[ \t]*> .*", re.M)
# Double brackets are an aside if they hold words, and are not part of a call, a formula or a condition.
_ASIDE = r"(?<![\w)\]=])(?<!= )\(\((?=[^()\n]*?[^\W\d_]{2})[^(=<>*+]*?\)\)+"
ASIDES = re.compile(rf"(```.*?```|`[^`\n]*`)|{_ASIDE} ?", re.S)
WHOLE_ASIDE = re.compile(r"\(\((?=.*[^\W\d_])(?:[^()]|\([^()]*\))*\)\)", re.S)


def slash_command(message: Message) -> tuple[Command | None, str]:
    """The command that the message opens with, if any, and its argument."""
    return _slash(message.text, message)[:2]


def _slash(text: str, message: Message) -> tuple[Command | None, str, str]:
    if not (match := SLASH.match(text)):
        return None, text, ""
    found = all_commands().get(match[1].lower())
    if found and (found.group or message.kind == "cue"):
        return found, text[match.end() :].strip(), ""
    return None, text, match[1]


def lane_of(message: Message) -> Lane:
    command, argument = slash_command(message)
    if not command or message.kind != "say" or message.fields or message.attachments:
        return "main"
    return command.lane(argument) if callable(command.lane) else command.lane


def prefixes(settings: Settings) -> dict[str, Command]:
    """The commands that also work as `name:`, under the operator's names for them."""
    usable = {settings.prefixes.get(name, name): found for name, found in all_commands().items() if found.prefix}
    return {name.rstrip(":").lower(): found for name, found in usable.items() if name}


def in_character(text: str) -> str:
    """The text without what is marked ((out of character))."""
    if "((" not in text:
        return text
    return "" if WHOLE_ASIDE.fullmatch(text.strip()) else ASIDES.sub(lambda match: match[1] or "", text).strip()


def present(message: Message, roster: Sequence[Persona], state: ChatState) -> tuple[Persona, list[Persona]]:
    """The chat's current persona and its cast."""
    everyone = message.chat.private or state.cast is None
    cast = [persona for persona in roster if everyone or persona.id in (state.cast or ())]
    # If all of a narrowed cast is gone, nobody takes its place unasked: they would overhear.
    current = next((persona for persona in cast if persona.id == state.persona), (cast or roster)[0])
    return current, [current] if message.chat.private else cast


def read(
    message: Message,
    roster: Sequence[Persona],
    state: ChatState,
    replied_to: str | None,
    prefixed: Mapping[str, Command],
) -> Intent:
    """`replied_to` is the id of the persona whose post the message answers; empty for a post of no persona."""
    current, cast = present(message, roster, state)
    private = message.chat.private
    command, text, unknown = _slash(message.text, message)
    text = text if command else in_character(text)
    opened, rest = ([], text) if command else opening(text, roster if private else cast)
    if private:
        speakers = opened or [current]
        cast = [current, *(persona for persona in opened if persona.id != current.id)]
    else:
        answered = [persona for persona in cast if persona.id == replied_to]
        speakers = [] if command else named(QUOTED_LINE.sub("", text), cast)
        speakers = speakers if opened else list({persona.id: persona for persona in answered + speakers}.values())
        if not speakers and (command or message.mentioned or replied_to is not None):
            speakers = [current]
    if speakers and not command:
        command, argument, _ = _slash(rest, message)
        # Several `Label:` lines are a pasted report or form.
        if not command and (match := PREFIX.match(rest)) and not LABELLED_LINE.search(rest.strip().partition("\n")[2]):
            command, argument = prefixed.get(match[1].lower()), rest[match.end() :].strip()
        text = argument if command else text
    if not (
        command or text or message.parts or message.attachments or (message.mentioned and not message.text.strip())
    ):
        speakers = []
    return Intent(text, speakers[0] if speakers else current, cast, speakers, command, unknown)


async def read_message(
    services: Services, message: Message, roster: list[Persona], state: ChatState, character: str | None = None
) -> Intent:
    """`character` is whom the author plays, if that has been read already."""
    replied_to = None
    if (quoted := message.reply_to) and quoted.ours:
        turn = await services.transcript.shown_by(Audience(frozenset([message.chat.id])), message.chat.id, quoted.id)
        by_name = find(quoted.author.name, roster)
        replied_to = turn.author if turn else by_name.id if by_name else ""
    intent = read(message, roster, state, replied_to, prefixes(services.settings))
    character = await players.played_in(services.redis, message) if character is None else character
    return replace(intent, speakers=intent.speakers[: services.settings.speakers], character=character)
