"""What a command is, and what it may return."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from greenroom.bot.base.messages import Form, Notice, Source
from greenroom.bot.chats.inbox import Lane

Group = Literal["Personas", "Conversation", "Memory", "Tools", "Voice", "Running it"]


@dataclass(frozen=True)
class Ask:
    """What a command hands the persona to answer."""

    text: str  # stored as the person's turn; if empty, nobody spoke
    sources: Sequence[Source] = ()  # numbered from 1 in the prompt; the last ones are cut if the window is small
    instruction: str = ""  # for this reply only; written by code or a moderator, never taken from a source
    model: str = ""
    # Given the finished words and the sources that fitted the prompt, returns the words to keep and what goes under.
    conclude: Callable[[str, Sequence[Source]], tuple[str, Notice | None]] | None = None
    work: str = ""  # how the sources were found, for `/why work`


Result: TypeAlias = Notice | Ask | None


@dataclass(frozen=True)
class Command:
    name: str
    run: Callable[..., Awaitable[Result]]
    summary: str  # the docstring's first line
    details: str  # the rest of it, for `/help name` and the reference
    argument: str  # the name of its one text argument, if it has one
    required: bool
    group: Group | None  # None hides it: only a cue can run it
    lane: Callable[[str], Lane] = field(repr=False)
    example: str = ""
    prefix: bool = False  # `name:` works too
    private: bool = False  # shown only to the asker, where the platform can
    takes_file: bool = False
    anyone_may_stop: bool = False
    suggest: Callable[..., Awaitable[Sequence[str]]] | None = None  # completions for the argument
    form: Callable[..., Awaitable[Form | None]] | None = None  # a dialog in its place, where there are any

    @property
    def usage(self) -> str:
        shape = f" <{self.argument}>" if self.required else f" [{self.argument}]"
        return f"/{self.name}{shape if self.argument else ''}"


def reads_when_bare(argument: str) -> Lane:
    return "main" if argument else "quick"
