"""What a message asks for: a command, and what that may return."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, TypeAlias

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Form, Notice, Source, UserError
from greenroom.bot.chats.inbox import Lane
from greenroom.bot.memory.turns import Turn
from greenroom.bot.models.quirks import ModelError
from greenroom.bot.personas.schema import Persona

Group = Literal["Personas", "Conversation", "Memory", "Tools", "Voice", "Running it"]
# Whose menu offers a command. Each has those before it too, and `help` is for one that only /help needs to list.
Menu = Literal["members", "moderators", "admins", "help"]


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
    direction: str = ""  # follows the question, with the standing of the speaker's own words, and is not stored
    tools: bool = False  # the persona may call tools
    scripted: bool = False  # as in Turn


Result: TypeAlias = Notice | Ask | None


@dataclass(frozen=True)
class command:  # a decorator, and so in lower case
    """Declare `async def name(request)` or `async def name(request, argument: str)`; a default makes it optional.

    Menus, slash commands and /help derive from it.
    """

    group: Group | None  # None hides it: only a cue can run it
    _: KW_ONLY
    name: str = ""
    lane: Lane | Callable[[str], Lane] = "main"  # or what chooses one by the argument
    menu: Menu = "members"  # it grants and refuses nothing: the command checks rights itself
    only_in: Literal["private", "groups"] | None = None  # the menus of other chats leave it out
    example: str = ""
    prefix: bool = False  # `name:` works too
    private: bool = False  # shown only to the asker, where the platform can
    speaks: bool = False  # though `private`, it is there to have a persona post, which everyone sees
    in_story: bool = False  # its argument joins the story, so asides are taken out of it
    takes_file: bool = False
    anyone_may_stop: bool = False
    despite_mute: bool = False  # it also runs for those who are shut out of the space, and decides what they get
    suggest: Callable[..., Awaitable[Sequence[str]]] | None = None  # given the request: completions for the argument
    form: Callable[..., Awaitable[Form | None]] | None = None  # given it and the argument: a dialog in its place

    def __call__(self, run: Callable[..., Awaitable[Result]]) -> "Command":
        if not (self.group or self.name):
            raise TypeError("A hidden command's name waits in Redis, so it must be stated.")
        arguments = list(inspect.signature(run).parameters.values())[1:]
        summary, _, details = inspect.cleandoc(run.__doc__ or "").partition("\n")
        return Command(
            **vars(replace(self, name=self.name or run.__name__)),
            run=run,
            summary=summary,
            details=" ".join(details.split()),
            argument=arguments[0].name if arguments else "",
            required=bool(arguments) and arguments[0].default is inspect.Parameter.empty,
        )


@dataclass(frozen=True, kw_only=True)
class Command(command):
    run: Callable[..., Awaitable[Result]]
    summary: str  # the docstring's first line
    details: str  # the rest of it, for `/help name` and the reference
    argument: str  # the name of its one text argument, if it has one
    required: bool

    @property
    def argument_words(self) -> str:
        return self.argument.replace("_", " ")

    @property
    def usage(self) -> str:
        shape = f" <{tr(self.argument_words)}>" if self.required else f" [{tr(self.argument_words)}]"
        return f"/{self.name}{shape if self.argument else ''}"


def reads_when_bare(argument: str) -> Lane:
    return "main" if argument else "quick"


@dataclass(frozen=True)
class Intent:
    text: str  # the words, or a command's argument
    persona: Persona  # the first that is addressed, else the chat's current one
    cast: Sequence[Persona]  # who hears it
    speakers: Sequence[Persona] = ()  # who answers it; nobody if it is not addressed
    command: Command | None = None
    unknown: str = ""  # it names a command that there is not
    unasked: bool = False  # it addresses nobody, and is answered because of the chat's `answer` setting
    character: str = ""  # whom its author plays in this space


class Unanswered(UserError):
    """The model failed on a question that is stored, and so can be answered later."""

    def __init__(self, cause: ModelError, asked: Sequence[Turn], model: str) -> None:
        super().__init__(str(cause))
        self.cause, self.asked, self.model = cause, asked, model
