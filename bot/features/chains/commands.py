"""Installed prompt chains, run in a chat."""

import asyncio
import logging
import re

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Button, Notice, UserError
from greenroom.bot.base.text import did_you_mean, fold, listed, shorten
from greenroom.bot.features.chains import playing
from greenroom.bot.features.chains.installed import find_installed, installed
from greenroom.bot.features.chains.playing import Play
from greenroom.bot.features.chains.project import SLOT, Execution, Project, load_project
from greenroom.bot.features.chains.steps import Progress
from greenroom.bot.reply import Request, command, reads_when_bare

log = logging.getLogger(__name__)

MOST_STEPS = 40
SETTING = re.compile(r"""(?<!\S)(\w+)=(?:"([^"]*)"|“([^”]*)”|(.*?)(?=\s+\w+=|\s*$))""", re.S)


async def _names(request: Request) -> list[str]:
    return sorted(await asyncio.to_thread(installed, request.services.settings))


@command("Tools", menu="help", lane=reads_when_bare, example="story hero=Mira", suggest=_names)
async def chain(request: Request, name: str = "") -> Notice:
    """Run a prompt chain, such as a story, as the current persona.

    Alone, it lists the chains. After the name, `auto` has the model answer every question, `key=value` sets a
    property, and other words are the opening answer. While a chain waits, `/chain next` has the model answer,
    `/chain next words` gives your answer, and `/chain stop` ends it.
    """
    if not name:
        return await _listing(request)
    first, rest = (*name.split(maxsplit=1), "")[:2]
    if fold(first) not in ("next", "stop"):
        return await _start(request, fold(first), rest)
    return await _go_on(request, fold(first), rest)


async def _go_on(request: Request, action: str, words: str) -> Notice:
    if not (play := await playing.waiting(request)):
        raise UserError(tr("No chain is waiting here. /chain lists those that you can start."))
    if action == "next":
        return await _answer(request, play, words)
    await _require_say(request, play)
    playing.end(request)
    return Notice(tr("I have ended {chain}.", chain=play.chain))


async def take_answer(request: Request, text: str) -> Notice | None:
    """Plain talk from the person who started a waiting chain is their answer. None leaves it to the persona."""
    if not (play := await playing.waiting(request)):
        if request.state.chain:
            playing.end(request)
        return None
    authors = {request.author.id, *(message.author.id for message, _ in request.earlier)}
    if authors != {play.starter} or request.persona.id != play.persona or request.pictures:
        return None
    earlier, request.earlier = request.earlier, []
    return await _answer(request, play, "\n".join([*(intent.text for _, intent in earlier), text]))


async def stop(request: Request) -> Notice | None:
    """A reply that is under way is stopped first."""
    running = request.running.get(request.chat.id)
    if not request.state.chain or (running and running.intent.speakers):
        return None
    return await _go_on(request, "stop", "")


async def _listing(request: Request) -> Notice:
    names, lines = await _names(request), []
    for name in names:
        try:
            description = (await _load(request, name)).description
        except UserError:
            description = tr("(It has a mistake, and cannot run.)")
        lines.append(f"{name}: {shorten(description, 120)}".removesuffix(": "))
    buttons = [Button(name, f"/chain {name}") for name in names[:10]]
    return Notice("\n".join([*lines, "", tr("Start one with /chain and its name.")]), buttons=buttons)


async def _load(request: Request, name: str) -> Project:
    path = await asyncio.to_thread(find_installed, name, request.services.settings)
    try:
        return await asyncio.to_thread(load_project, path)
    except UserError as error:
        log.error("%s", error)  # it names the host's files
        raise UserError(
            tr("The chain {name} has a mistake. The operator can find it in the bot's log.", name=name)
        ) from None


def _executions(project: Project) -> list[Execution]:
    return [execution for block in project.blocks for execution in block.executions]


async def _require_say(request: Request, play: Play) -> None:
    if not request.is_own(play.starter):
        await request.require_moderator("end someone else's chain")


async def _start(request: Request, name: str, argument: str) -> Notice:
    executions = _executions(await _load(request, name))
    if under_way := await playing.waiting(request):
        await _require_say(request, under_way)
    words = SETTING.sub("", argument).split()
    place = next((place for place, one in enumerate(executions) if words[:1] == [one.id]), None)
    execution = executions[place or 0]
    words = words if place is None else words[1:]
    if execution.steps > MOST_STEPS:
        raise UserError(
            tr(
                "{name} has {steps} steps, and a chat runs {most} at most.",
                name=name,
                steps=execution.steps,
                most=MOST_STEPS,
            )
        )
    auto = list(map(fold, words)) == ["auto"]
    values = execution.values | _opening(execution, "" if auto else " ".join(words)) | _settings(execution, argument)
    play = Play(name, place or 0, playing.shape_of(execution), request.author.id, request.persona.id, Progress(values))
    playing.end(request)
    return await playing.go_on(request, play, execution, invent=execution.steps if auto else 0)


def _opening(execution: Execution, words: str) -> dict[str, str]:
    asked = [prompt.save_as for prompt in execution.prompts if prompt.question]
    if words and not asked:
        raise UserError(tr("This chain asks nothing, so I cannot use those words.") + _takes(execution))
    return {asked[0]: words} if words else {}


def _settings(execution: Execution, argument: str) -> dict[str, str]:
    known = {fold(name): name for name in _slots(execution)}
    given = {found[1]: found[2] or found[3] or found[4] or "" for found in SETTING.finditer(argument)}
    for name in given:
        if fold(name) not in known:
            hint = did_you_mean(name, known.values()) or _takes(execution)
            raise UserError(tr("This chain has no property called {name}.", name=shorten(name, 40)) + hint)
    return {known[fold(name)]: value for name, value in given.items()}


def _slots(execution: Execution) -> list[str]:
    return list(dict.fromkeys(name for prompt in execution.prompts for name in SLOT.findall(prompt.template)))


def _takes(execution: Execution) -> str:
    names = _slots(execution)
    return " " + tr("You can set {names}, as in {first}=value.", names=listed(names), first=names[0]) if names else ""


async def _answer(request: Request, play: Play, words: str) -> Notice:
    try:
        found = _executions(await _load(request, play.chain))[play.execution : play.execution + 1]
    except UserError:
        found = []
    if not found or playing.shape_of(found[0]) != play.shape:
        playing.end(request)
        return Notice(tr("The operator has changed {chain}, so it ends here.", chain=play.chain))
    if words:
        play.progress.advance(found[0].prompt(play.progress.step), words)
    return await playing.go_on(request, play, found[0], invent=0 if words else 1)
