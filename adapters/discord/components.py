"""Buttons and forms in Discord's JSON."""

from collections.abc import Iterator, Sequence

from greenroom.adapters.buttons import pack_command
from greenroom.adapters.discord.rest import Json
from greenroom.bot.base.messages import Button, Form
from greenroom.bot.base.text import shorten
from greenroom.bot.store import Store

ROW, BUTTON, TEXT_INPUT = 1, 2, 4
STRING_OPTION, FILE_OPTION = 3, 11
LONGEST_ID = 100
LONGEST_INPUT = 4000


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
