"""Changing a persona from a chat, and what a chat may not ask of one."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import did_you_mean, fold, listed, shorten
from greenroom.bot.features.cast.cards.fields import MAX_NAME
from greenroom.bot.features.cast.cards.receipt import Receipt
from greenroom.bot.personas.loose import is_address
from greenroom.bot.personas.lore import MAX_ENTRIES, Lore
from greenroom.bot.personas.made import is_made
from greenroom.bot.personas.schema import Persona
from greenroom.bot.store import pack

MAX_PERSONAS = 50
MAX_PERSONA_BYTES = 2 * 2**20
MAX_SPACE_BYTES = 8 * 2**20
MAX_ALIASES = 20
MAX_CHARS = {"instructions": 50_000, "greeting": 20_000, "reminder": 10_000, "template": 10_000, "description": 500}
MAX_EXAMPLE_CHARS = 100_000
EDITABLE = (
    *("name", "instructions", "aliases", "description", "greeting", "avatar", "voice", "model", "temperature"),
    *("max_tokens", "memory", "examples", "reminder", "template", "lore", "greetings", "depth_prompt", "narrator"),
)
_VOICE = re.compile(r"\w[\w .'()+,-]{0,99}")


def edited(persona: Persona, changes: Mapping[str, str]) -> Persona:
    """With fields set from typed text. An empty text, or `none`, clears one."""
    values = dict(persona)
    for name, typed in changes.items():
        if name not in EDITABLE:
            hint = did_you_mean(name, EDITABLE) or " " + tr("Choose from {choices}.", choices=listed(EDITABLE, "or"))
            raise UserError(tr("A persona has no {field} to edit.", field=shorten(name, 30)) + hint)
        if typed.strip().lower() in ("", "none"):
            del values[name]
        else:
            values[name] = _from_typed(name, typed.strip())
    if persona.depth_prompt and isinstance(words := values.get("depth_prompt"), str):  # it keeps its place
        values["depth_prompt"] = persona.depth_prompt.model_copy(update={"prompt": words})
    if changes.get("name", persona.name) != persona.name:  # or `{{char}}` would go on giving the old one
        values["card"] = {name: value for name, value in persona.card.items() if name != "nickname"}
    try:
        return Persona.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = tr("it cannot be empty") if problem["type"] == "missing" else problem["msg"]
        reason = reason.removeprefix("Value error, ").replace("Input should", "it should")
        raise UserError(tr("That will not do for {name}: {reason}.", name=problem["loc"][0], reason=reason)) from None


def _from_typed(name: str, text: str) -> Any:
    if name == "lore":
        raise UserError(tr("Lore comes from a file: send a world file with /card NAME. “lore: none” removes it."))
    if name == "aliases":
        return [alias for alias in re.split(r"\s*[,，、\n]\s*", text) if alias]
    if name == "greetings":  # one may have paragraphs
        return [greeting for greeting in re.split(r"(?i)<START>", text) if greeting.strip()]
    if name == "examples":
        return [example for example in re.split(r"(?i)<START>|\n\s*\n", text) if example.strip()]
    return " ".join(text.split()) if name == "name" else text


def with_lore(persona: Persona, lore: Lore) -> Persona:
    """With these entries added. One with the name and keys of an existing entry is a new version of it."""
    fresh = {entry.identity for entry in lore.entries}
    entries = [entry for entry in persona.lore.entries if entry.identity not in fresh] + lore.entries
    if len(entries) > MAX_ENTRIES:
        raise UserError(tr("A persona can have at most {most:,} lore entries.", most=MAX_ENTRIES))
    return persona.model_copy(update={"lore": (persona.lore or lore).model_copy(update={"entries": entries})})


def forbidden(persona: Persona, before: Persona | None, models: Sequence[str]) -> dict[str, str]:
    """The fields that a chat may not set so, each with the reason. What the operator already chose may stay."""
    choices = tr("the operator lists {models}", models=listed(models)) if models else tr("the operator lists no others")
    reasons = {
        "model": "" if persona.model in models else choices,
        "avatar": "" if is_address(persona.avatar) else tr("it must be an http or https address"),
        "voice": ""
        if _VOICE.fullmatch(persona.voice) and not persona.voice.endswith(".onnx")
        else tr("it must be a name"),
    }
    return {
        name: reason
        for name, reason in reasons.items()
        if reason and getattr(persona, name) not in ("", getattr(before, name, ""))
    }


def made_safe(
    persona: Persona, before: Persona | None, others: Sequence[Persona], models: Sequence[str], receipt: Receipt
) -> Persona:
    """An import loses what it may not have, where a typed edit would be refused."""
    refused = forbidden(persona, before, models)
    receipt.dropped += [
        tr("the {field} {value} ({reason})", field=name, value=shorten(getattr(persona, name), 40), reason=why)
        for name, why in refused.items()
    ]
    receipt.used = [name for name in receipt.used if name not in refused]
    taken = _names_of(others)
    receipt.dropped += [
        tr("the alias {alias} (it is taken)", alias=alias) for alias in persona.aliases if fold(alias) in taken
    ]
    aliases = [alias for alias in persona.aliases if fold(alias) not in taken]
    return persona.model_copy(update=dict.fromkeys(refused, "") | {"aliases": aliases})


def check_fits(persona: Persona, others: Sequence[Persona], stored_bytes: int) -> None:
    """Raise UserError if the space cannot take this persona. `stored_bytes` is what the others use."""
    taken = _names_of(others)
    for name in persona.names:
        if len(name) > MAX_NAME or "\n" in name:
            raise UserError(tr("A name or an alias is one line of at most {most} characters.", most=MAX_NAME))
        if owner := taken.get(fold(name)):
            raise UserError(
                tr(
                    "{owner} already answers to {name}. Choose another name, or use /card edit {owner}.",
                    owner=owner,
                    name=name,
                )
            )
    if len(persona.aliases) > MAX_ALIASES:
        raise UserError(tr("A persona can have at most {most} aliases.", most=MAX_ALIASES))
    sizes = {name: (len(getattr(persona, name)), limit) for name, limit in MAX_CHARS.items()}
    sizes["examples"] = sum(map(len, persona.examples)), MAX_EXAMPLE_CHARS
    sizes["greetings"] = max(map(len, persona.greetings), default=0), MAX_CHARS["greeting"]
    for name, (size, limit) in sizes.items():
        if size > limit:
            raise UserError(
                tr(
                    "The limit for {name} is {limit:,} characters, and this has {size:,}.",
                    name=name,
                    limit=limit,
                    size=size,
                )
            )
    if is_made(persona) and sum(map(is_made, others)) >= MAX_PERSONAS:
        raise UserError(
            tr("There are {most} personas here, which is the limit. /card delete removes one.", most=MAX_PERSONAS)
        )
    size = len(pack(persona))
    if size > MAX_PERSONA_BYTES:
        raise UserError(
            tr(
                "A persona and its lore can take up {megabytes} MB, and this is larger.",
                megabytes=MAX_PERSONA_BYTES >> 20,
            )
        )
    if size + stored_bytes > MAX_SPACE_BYTES:
        raise UserError(
            tr(
                "The personas here can take up {megabytes} MB in all. Delete one, or some lore.",
                megabytes=MAX_SPACE_BYTES >> 20,
            )
        )


def _names_of(personas: Sequence[Persona]) -> dict[str, str]:
    return {fold(name): persona.name for persona in personas for name in persona.names}
