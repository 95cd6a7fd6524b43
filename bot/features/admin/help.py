"""Telling people what they can do."""

from itertools import groupby

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.base.text import did_you_mean, listed, shorten
from greenroom.bot.reply import Request, command, menu
from greenroom.bot.reply.reading import prefixes
from greenroom.bot.reply.respond import greet


async def _command_names(_: Request) -> list[str]:
    return [found.name for found in menu()]


@command("Running it", name="help", lane="quick", private=True, suggest=_command_names)
async def help_(request: Request, topic: str = "") -> Notice:
    """List the commands, or explain one."""
    commands = {found.name: found for found in menu()}
    if name := topic.lower().lstrip("/"):
        if name not in commands:
            raise UserError(tr("There is no command /{name}.", name=shorten(name, 32)) + did_you_mean(name, commands))
        found = commands[name]
        example = found.example and tr("For example: {example}", example=f"/{name} {tr(found.example)}")
        return Notice("\n".join(filter(None, [found.usage, _plain(found.summary), _plain(found.details), example])))
    sections = [
        "\n".join([tr(group or ""), *(f"{found.usage} – {_plain(found.summary)}" for found in members)])
        for group, members in groupby(commands.values(), lambda found: found.group)
    ]
    shortcuts = listed([f"{name}:" for name in prefixes(request.services.settings)])
    closing = tr(
        "{prefixes} at the start of a message do the same as their commands. /help NAME explains one.",
        prefixes=shortcuts,
    )
    return Notice("\n\n".join([*sections, closing]))


def _plain(documentation: str) -> str:
    return tr(documentation).replace("`", "")


@command("Running it", menu="help")
async def start(request: Request) -> None:
    """Meet the persona, and see how to begin."""
    sentences = [
        tr("This is {name}.", name=request.persona.name),
        tr("Just write to me." if request.chat.private else "Say a persona's name, or reply to one, to talk to it."),
        tr("/persona shows who else is here, /help what they can do, and /forget me erases all your data."),
    ]
    await greet(request, request.persona, Notice(" ".join(sentences)))
