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
from greenroom.bot.personas.made import is_made
from greenroom.bot.personas.names import calling, named, opening
from greenroom.bot.personas.roster import Bundled, find
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.asides import in_character
from greenroom.bot.reply.commands import Command, Intent
from greenroom.bot.reply.feature import all_commands
from greenroom.bot.reply.services import Services

SLASH = re.compile(r"\s*/([A-Za-z][\w-]*)(?:\s+|$)")
PREFIX = re.compile(r"\s*(\w+) ?[:：](?!//)\s*")
LABELLED_LINE = re.compile(r"^[ \t]*\w[\w -]{0,24}(?::(?:\s|$)|：)", re.M)
QUOTED_LINE = re.compile(r"^[ \t]*> .*", re.M)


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


def present(message: Message, roster: Sequence[Persona], state: ChatState) -> tuple[Persona, list[Persona]]:
    """The chat's current persona and its cast."""
    if message.chat.private:
        cast = list(roster)
    elif state.cast is None:
        cast = _default_cast(roster, state)
    else:
        cast = [persona for persona in roster if persona.id in state.cast]
    # If all of a narrowed cast is gone, nobody takes its place unasked: they would overhear.
    current = next((persona for persona in cast if persona.id == state.persona), (cast or roster)[0])
    return current, [current] if message.chat.private else cast


def _default_cast(roster: Sequence[Persona], state: ChatState) -> list[Persona]:
    """Once a space has a persona of its own, the bundled ones stay only if invited, and come last."""
    if state.invited == "all" or not any(map(is_made, roster)):
        return list(roster)
    guests = [persona for persona in roster if isinstance(persona, Bundled) and persona.id in state.invited]
    return [persona for persona in roster if not isinstance(persona, Bundled)] + guests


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
    if command:
        return Intent(in_character(text) if command.in_story else text, current, cast, [current], command)
    text = in_character(text)
    opened, rest = opening(text, roster if private else cast)
    command, argument = _command_in(rest, message, prefixed)
    called = opened if command or not opened else calling(text, roster if private else cast)
    if private:
        speakers = called or [current]
        cast = [current, *(persona for persona in called if persona.id != current.id)]
    else:
        answered = [] if called else [persona for persona in cast if persona.id == replied_to]
        speakers = list({one.id: one for one in answered + named(QUOTED_LINE.sub("", text), cast)}.values()) or called
        if not speakers and (message.mentioned or replied_to is not None) and (state.cast != [] or command or unknown):
            speakers = [current]
    if speakers and command:
        return Intent(argument, speakers[0], cast, speakers, command, unknown)
    if not (text or message.parts or message.attachments or (message.mentioned and not message.text.strip())):
        return Intent(text, current, cast)
    if not (speakers or unknown) and cast and state.answer == "always" and _is_for_everyone(message, text):
        return Intent(text, current, cast, [current], unasked=True)
    return Intent(text, speakers[0] if speakers else current, cast, speakers, None, unknown)


def _command_in(text: str, message: Message, prefixed: Mapping[str, Command]) -> tuple[Command | None, str]:
    """The command or prefix that follows a persona's name, and its argument."""
    command, argument, _ = _slash(text, message)
    # Several `Label:` lines are a pasted report or form.
    if not command and (match := PREFIX.match(text)) and not LABELLED_LINE.search(text.strip().partition("\n")[2]):
        return prefixed.get(match[1].lower()), text[match.end() :].strip()
    return command, argument


def _is_for_everyone(message: Message, text: str) -> bool:
    """Not an aside, nor a file without words. Speech counts once it has been made words."""
    kinds = {file.kind for file in message.attachments}
    wordless = not message.text.strip() and "file" not in kinds
    return message.kind == "say" and "audio" not in kinds and bool(text or wordless)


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
