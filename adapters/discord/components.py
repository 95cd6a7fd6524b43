"""Commands, buttons and forms in Discord's JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from greenroom.adapters.buttons import pack_command
from greenroom.adapters.discord.rest import Json
from greenroom.bot.base.messages import Button, Form
from greenroom.bot.base.text import shorten
from greenroom.bot.reply.commands import Command
from greenroom.bot.store import Store

ROW, BUTTON, TEXT_INPUT = 1, 2, 4
STRING_OPTION, FILE_OPTION = 3, 11
# Servers and the bot's own DM, and no install by a user: in a group DM the bot cannot tell who reads along.
PLACES = {"contexts": [0, 1], "integration_types": [0]}
LONGEST_ID = 100
LONGEST_INPUT = 4000


def slash_command(command: Command) -> Json:
    options = []
    if command.argument:
        hint = f"For example: {command.example}" if command.example else command.argument.capitalize()
        # With a form or a file, the bare command makes sense too.
        required = command.required and not (command.form or command.takes_file)
        # Two options of one name would make Discord refuse every command.
        name = "name" if command.takes_file and command.argument == "file" else command.argument
        option = {"type": STRING_OPTION, "name": name, "description": shorten(hint, 100)}
        options.append(option | {"required": required, "autocomplete": bool(command.suggest)})
    if command.takes_file:
        options.append({"type": FILE_OPTION, "name": "file", "description": "A file to use"})
    about = {"name": command.name, "description": shorten(command.summary or command.name, 100), "options": options}
    return about | PLACES


def outline(commands: Sequence[Json]) -> dict[str, Any]:
    """What matters in a list of commands. Discord adds fields of its own, and leaves out false ones."""
    fields = ("type", "name", "description", "required", "autocomplete")
    return {
        command["name"]: [
            command["description"],
            *(sorted(command.get(field) or ()) for field in PLACES),
            *([option.get(field) or False for field in fields] for option in command.get("options") or ()),
        ]
        for command in commands
    }


async def button_rows(redis: Store, *groups: Sequence[Button]) -> list[Json]:
    """Each group begins a row."""
    rows = [group[start : start + 5] for group in groups for start in range(0, len(group), 5)]
    return [{"type": ROW, "components": await _buttons(redis, row)} for row in rows]


async def _buttons(redis: Store, row: Sequence[Button]) -> list[Json]:
    return [
        {"type": BUTTON, "style": 2, "label": shorten(button.label, 80) or "…"}
        | {"custom_id": await pack_command(redis, button.command, LONGEST_ID)}
        for button in row
    ]


async def modal(redis: Store, form: Form) -> Json | None:
    """None if a modal cannot hold the form: text that it cut short would be saved that way."""
    if not 1 <= len(form.fields) <= 5 or any(len(field.value) > LONGEST_INPUT for field in form.fields):
        return None
    inputs = [
        {"type": TEXT_INPUT, "custom_id": field.key, "label": shorten(field.label, 45), "required": field.required}
        | {"style": 2 if field.long else 1}
        | ({"value": field.value} if field.value else {})
        for field in form.fields
    ]
    return {
        "title": shorten(form.title, 45),
        "custom_id": await pack_command(redis, form.command, LONGEST_ID),
        "components": [{"type": ROW, "components": [one]} for one in inputs],
    }


def answers(components: Sequence[Json]) -> Iterator[tuple[str, str]]:
    """A submitted modal's keys and values."""
    for component in components:
        if component.get("type") == TEXT_INPUT:
            yield component["custom_id"], component.get("value") or ""
        yield from answers(component.get("components") or ([inner] if (inner := component.get("component")) else []))
