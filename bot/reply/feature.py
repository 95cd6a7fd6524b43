"""What a feature adds: commands, tools, jobs, personal data and hooks, and how the core finds them."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, get_args

from greenroom.bot.base.messages import Attachment, Notice
from greenroom.bot.index.state import Corpus
from greenroom.bot.memory.turns import Turn
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.commands import Command, Group, Result, Unanswered
from greenroom.bot.reply.personal_data import PersonalData
from greenroom.bot.reply.plugins import COMMAND_NAME, loaded
from greenroom.bot.reply.request import Request
from greenroom.bot.reply.services import Services
from greenroom.bot.reply.tools import Tool
from greenroom.bot.store import Transaction
from greenroom.bot.store.jobs import Job


@dataclass(frozen=True)
class Feature:
    """All that one feature adds. Features are asked in the order of their names, and the core last."""

    commands: Sequence[Command] = ()
    tools: Sequence[Tool] = ()
    jobs: Sequence[Job] = ()
    data: Sequence[PersonalData[Any]] = ()
    corpus: Corpus | None = None
    # Entered when a process begins to answer chats, and left when it ends.
    running: Callable[[Services], AbstractAsyncContextManager[object]] | None = None
    # Tools that are known only at run time. Asked for each reply, so it must be quick, and keep its order.
    more_tools: Callable[[Services], Sequence[Tool]] | None = None
    # Lines on where those come from, for `greenroom tools` and an admin's /tools. It may wait for them to start.
    tool_status: Callable[[Services], Awaitable[Sequence[str]]] | None = None
    # May rewrite the message before it is acted on. False: nothing is left to do.
    prepare: Callable[[Request], Awaitable[bool]] | None = None
    # Deals with some of the files that came with no command, and returns the rest.
    take_files: Callable[[Request, Sequence[Attachment]], Awaitable[Sequence[Attachment]]] | None = None
    # May answer plain talk, give it sources or park it. None leaves it to the next.
    answer_talk: Callable[[Request, str], Awaitable[Result]] | None = None
    after_reply: Callable[[Request, Persona, Turn], None] | None = None
    # The model failed on a stored question. Returns what to say, if anything.
    unanswered: Callable[[Request, Unanswered], Awaitable[Notice | None]] | None = None
    # Ends what it has under way in the chat on /stop, and says so.
    stop: Callable[[Request], Awaitable[Notice | None]] | None = None
    leave_conversation: Callable[[Request], None] | None = None
    # The chat with this id has a new time zone.
    zone_changed: Callable[[Transaction, str], None] | None = None
    # Nothing can be sent to the chat with this id any more.
    chat_closed: Callable[[Transaction, str], None] | None = None


@cache
def features() -> list[Feature]:
    """The `feature` in each folder of `bot/features`, the core's own, and those of installed plugins."""
    folders = import_module("greenroom.bot.features")
    packages = sorted(f"{folders.__name__}.{folder.name}" for folder in iter_modules(folders.__path__))
    found = [import_module(f"{package}.feature").feature for package in (*packages, "greenroom.bot.app")]
    for plugin in loaded(lambda module: _adopt(module, found)):
        found.append(plugin)
    return found


def _adopt(module: object, others: Sequence[Feature]) -> Feature:
    """A plugin's `feature`, or else the commands and tools that its module holds."""
    held = [module] if isinstance(module, Feature) else list(vars(module).values())
    commands, tools = [one for one in held if isinstance(one, Command)], [one for one in held if isinstance(one, Tool)]
    feature = next((one for one in held if isinstance(one, Feature)), Feature(commands, tools))
    if feature == Feature([], []):
        raise ValueError("it declares no command, tool or feature")
    for one in feature.commands:
        if one.group and not (COMMAND_NAME.fullmatch(one.name) and one.group in get_args(Group) and one.summary):
            raise ValueError(f"/{one.name} needs a lower-case name, a docstring and one of the groups in /help")
    if taken := _names(feature) & {name for other in others for name in _names(other)}:
        raise ValueError(f"{min(taken)} is taken")
    return feature


def _names(feature: Feature) -> set[str]:
    tools, jobs = (f"the tool {one.name}" for one in feature.tools), (f"the job {one.name}" for one in feature.jobs)
    return {*(f"/{one.name}" for one in feature.commands), *tools, *jobs}


@cache
def all_commands() -> dict[str, Command]:
    """Every command by name, hidden ones too."""
    return {found.name: found for feature in features() for found in feature.commands}


def all_tools(services: Services) -> dict[str, Tool]:
    """Every tool by name. One that is known only at run time cannot take the name of another."""
    found = {one.name: one for feature in features() for one in feature.tools}
    for feature in features():
        for one in feature.more_tools(services) if feature.more_tools else ():
            found.setdefault(one.name, one)
    return found


@asynccontextmanager
async def running_features(services: Services) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        for feature in features():
            if feature.running:
                await stack.enter_async_context(feature.running(services))
        yield


@cache
def all_jobs() -> dict[str, Job]:
    return {found.name: found for feature in features() for found in feature.jobs}


def all_personal_data() -> list[PersonalData[Any]]:
    return [data for feature in features() for data in feature.data]


def menu() -> list[Command]:
    """The commands that people can use, by group."""
    return [found for group in get_args(Group) for found in all_commands().values() if found.group == group]
