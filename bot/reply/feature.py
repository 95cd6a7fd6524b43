"""How a feature declares its commands, jobs, personal data and hooks, and how the core finds them."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeAlias, get_args

from greenroom.bot.base.messages import Attachment, Form, Notice
from greenroom.bot.chats.inbox import Lane
from greenroom.bot.index.state import Corpus
from greenroom.bot.memory.turns import Turn
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.commands import Command, Group, Result
from greenroom.bot.reply.personal_data import PersonalData
from greenroom.bot.reply.request import Request
from greenroom.bot.store.jobs import Job
from greenroom.bot.store.types import Transaction

Handler: TypeAlias = Callable[..., Awaitable[Result]]


@dataclass(frozen=True)
class Feature:
    """All that one feature adds. Features are asked in the order of their names, and the core last."""

    commands: Sequence[Command] = ()
    jobs: Sequence[Job] = ()
    data: Sequence[PersonalData[Any]] = ()
    corpus: Corpus | None = None
    # May rewrite the message before it is acted on. False: nothing is left to do.
    prepare: Callable[[Request], Awaitable[bool]] | None = None
    # Deals with some of the files that came with no command, and returns the rest.
    take_files: Callable[[Request, Sequence[Attachment]], Awaitable[Sequence[Attachment]]] | None = None
    # May answer plain talk, give it sources or park it. None leaves it to the next.
    answer_talk: Callable[[Request, str], Awaitable[Result]] | None = None
    after_reply: Callable[[Request, Persona, Turn], None] | None = None
    # Ends what it has under way in the chat on /stop, and says so.
    stop: Callable[[Request], Awaitable[Notice | None]] | None = None
    leave_conversation: Callable[[Request], None] | None = None
    # Nothing can be sent to the chat with this id any more.
    chat_closed: Callable[[Transaction, str], None] | None = None


@cache
def features() -> list[Feature]:
    """The `feature` in each folder of `bot/features`, and the core's own."""
    folders = import_module("greenroom.bot.features")
    packages = sorted(f"{folders.__name__}.{folder.name}" for folder in iter_modules(folders.__path__))
    return [import_module(f"{package}.feature").feature for package in (*packages, "greenroom.bot.app")]


@cache
def all_commands() -> dict[str, Command]:
    """Every command by name, hidden ones too."""
    return {found.name: found for feature in features() for found in feature.commands}


@cache
def all_jobs() -> dict[str, Job]:
    return {found.name: found for feature in features() for found in feature.jobs}


def all_personal_data() -> list[PersonalData[Any]]:
    return [data for feature in features() for data in feature.data]


def menu() -> list[Command]:
    """The commands that people can use, by group."""
    return [found for group in get_args(Group) for found in all_commands().values() if found.group == group]


def command(
    group: Group | None,
    *,
    name: str = "",
    lane: Lane | Callable[[str], Lane] = "main",
    example: str = "",
    prefix: bool = False,
    private: bool = False,
    takes_file: bool = False,
    anyone_may_stop: bool = False,
    suggest: Callable[[Request], Awaitable[Sequence[str]]] | None = None,
    form: Callable[[Request, str], Awaitable[Form | None]] | None = None,
) -> Callable[[Handler], Command]:
    """Declare `async def name(request)` or `async def name(request, argument: str)`; a default makes it optional.

    Menus, slash commands and /help derive from it.
    """
    if not (group or name):
        raise TypeError("A hidden command's name waits in Redis, so it must be stated.")

    def declare(run: Handler) -> Command:
        arguments = list(inspect.signature(run).parameters.values())[1:]
        summary, _, details = inspect.cleandoc(run.__doc__ or "").partition("\n")
        return Command(
            name=name or run.__name__,
            run=run,
            summary=summary,
            details=details.strip(),
            argument=arguments[0].name if arguments else "",
            required=bool(arguments) and arguments[0].default is inspect.Parameter.empty,
            group=group,
            lane=lane if callable(lane) else lambda _: lane,
            example=example,
            prefix=prefix,
            private=private,
            takes_file=takes_file,
            anyone_may_stop=anyone_may_stop,
            suggest=suggest,
            form=form,
        )

    return declare
