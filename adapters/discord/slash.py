"""The slash commands, as Discord wants them declared."""

from collections.abc import Callable, Sequence
from typing import Any

import discord

from greenroom.adapters.discord.components import FILE_OPTION, STRING_OPTION
from greenroom.adapters.discord.rest import Json
from greenroom.bot.base.language import ENGLISH, speaking, tr
from greenroom.bot.base.text import shorten
from greenroom.bot.reply.commands import Command

SERVERS, OWN_DM = 0, 1
# Never other people's DMs, and no install by a user: there the bot cannot tell who reads along.
CONTEXTS = {None: [SERVERS, OWN_DM], "groups": [SERVERS], "private": [OWN_DM]}
MANAGE_SERVER = str(discord.Permissions(manage_guild=True).value)


def slash_command(command: Command) -> Json:
    def hint() -> str:
        if command.example:
            return tr("For example: {example}", example=tr(command.example))
        return tr(command.argument_words).capitalize()

    options = []
    if command.argument:
        # With a form or a file, the bare command makes sense too.
        required = command.required and not (command.form or command.takes_file)
        # Two options of one name would make Discord refuse every command.
        name = "name" if command.takes_file and command.argument == "file" else command.argument
        option = {"type": STRING_OPTION, "name": name, "required": required, "autocomplete": bool(command.suggest)}
        options.append(option | _described(hint))
    if command.takes_file:
        options.append({"type": FILE_OPTION, "name": "file"} | _described(lambda: tr("A file to use")))
    # Anyone can still type what their menu leaves out, but only a slash command's answer can be for their eyes alone.
    for_all = command.menu == "members" or (command.menu == "help" and command.private)
    return _described(lambda: tr(command.summary).replace("`", "") or command.name) | {
        "name": command.name,
        "options": options,
        "default_member_permissions": None if for_all else MANAGE_SERVER,
        "contexts": CONTEXTS[command.only_in],
        "integration_types": [0],
    }


def _described(words: Callable[[], str]) -> Json:
    def said_in(code: str) -> str:
        with speaking(code):
            return shorten(words(), 100)

    english = said_in(ENGLISH)
    others = {locale.value: text for locale in discord.Locale if (text := said_in(locale.value)) != english}
    return {"description": english, "description_localizations": others}


def outline(commands: Sequence[Json]) -> dict[str, Any]:
    """What matters in a list of commands. Discord adds fields of its own, and leaves out false ones."""
    described = ("description", "description_localizations")
    of_option = ("type", "name", *described, "required", "autocomplete")
    return {
        command["name"]: [
            *(command.get(field) or None for field in (*described, "default_member_permissions")),
            *(sorted(command.get(field) or ()) for field in ("contexts", "integration_types")),
            *([option.get(field) or None for field in of_option] for option in command.get("options") or ()),
        ]
        for command in commands
    }
