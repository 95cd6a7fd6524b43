"""What a message asks for, and of whom."""

from collections.abc import Sequence
from dataclasses import dataclass

from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.commands import Command


@dataclass(frozen=True)
class Intent:
    text: str  # the words, or a command's argument
    persona: Persona  # the first that is addressed, else the chat's current one
    cast: Sequence[Persona]  # who hears it
    speakers: Sequence[Persona] = ()  # who answers it; nobody if it is not addressed
    command: Command | None = None
    unknown: str = ""  # it names a command that there is not
