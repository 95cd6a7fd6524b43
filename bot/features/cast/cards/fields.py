"""A character card's fields as a persona, and a persona as a V2 card."""

import re
from typing import Any

from pydantic import ValidationError

from greenroom.bot.base.language import tr, tr_count, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.features.cast.cards.books import read_book, write_book
from greenroom.bot.features.cast.cards.receipt import Receipt
from greenroom.bot.personas import macros
from greenroom.bot.personas.loose import as_count, as_mapping, as_text, filled
from greenroom.bot.personas.schema import Persona

MAX_NAME = 80
# The fields that make up the instructions, in order, each with the words that introduce it.
_PARTS = {"system_prompt": "", "description": "", "personality": "Personality: ", "scenario": "Scenario: "}
_PART_NAMES = {
    "system_prompt": translatable("system prompt"),
    "description": translatable("description"),
    "personality": translatable("personality"),
    "scenario": translatable("scenario"),
}
_OLDER_NAMES = {
    "char_name": "name",
    "char_persona": "description",
    "context": "description",
    "char_greeting": "first_mes",
    "greeting": "first_mes",
    "world_scenario": "scenario",
    "example_dialogue": "mes_example",
    "creatorcomment": "creator_notes",
}
_TELLTALES = {"first_mes", "mes_example", "char_persona", "char_greeting"}
_TEXTS = ("creator_notes", "creator", "character_version")
_LISTS = ("alternate_greetings", "tags")
_KNOWN = {"name", *_PARTS, *_OLDER_NAMES, *_OLDER_NAMES.values(), *_TEXTS, *_LISTS, "character_book", "extensions"}
# What a card has no field for travels under `extensions.greenroom`.
_OURS = Persona.model_fields.keys() - {"id", "name", "instructions", "lore", "reminder", "picture", "card"}
_BARE = "You are {{char}}."


def is_card(document: dict[str, Any]) -> bool:
    """Beyond doubt: plenty of other files have a name and a description."""
    fields = as_mapping(document.get("data")).keys() | document.keys()
    return str(document.get("spec")).startswith("chara_card") or not _TELLTALES.isdisjoint(fields)


def could_be_card(document: dict[str, Any]) -> bool:
    named = not document.keys().isdisjoint(("name", "char_name"))
    described = not document.keys().isdisjoint(("description", "personality", "scenario", "context"))
    return is_card(document) or (named and described and (document.keys() <= _KNOWN or "personality" in document))


def version(document: dict[str, Any]) -> str:
    return {"chara_card_v2": "V2", "chara_card_v3": "V3"}.get(str(document.get("spec")), "V1")


def card_fields(document: dict[str, Any]) -> dict[str, Any]:
    """The fields under today's names. Those under `data` win over the copies that editors leave beside it."""
    inner = as_mapping(document.get("data"))
    outer = {name: value for name, value in document.items() if not inner or name in _KNOWN}
    older = {new: outer.pop(old) for old, new in _OLDER_NAMES.items() if old in outer}
    found = filled(older) | filled(outer) | {name: value for name, value in inner.items() if value is not None}
    return {name: value for name, value in found.items() if name not in ("spec", "spec_version", "data")}


def read_card(fields: dict[str, Any], fallback_name: str, receipt: Receipt) -> Persona:
    rest = dict(fields)
    parts = filled({name: as_text(rest.pop(name, None)) for name in _PARTS})
    name = shorten(as_text(rest.pop("name", None)), MAX_NAME)
    alternates = rest.get("alternate_greetings")
    greeting = as_text(rest.pop("first_mes", None)) or as_text(alternates[:1] if isinstance(alternates, list) else None)
    examples = re.split(r"(?i)<START>", as_text(rest.pop("mes_example", None)))
    examples = [example.strip() for example in examples if example.strip()]
    reminder = as_text(rest.pop("post_history_instructions", None))
    if not (name or parts or greeting):
        raise UserError(tr("That card is empty: it has no name, description or greeting."))
    receipt.used += [tr("name" if name else "the file's name, as the card has none")]
    receipt.used += [tr(_PART_NAMES[part]) for part in parts] + [tr("greeting")] * bool(greeting)
    receipt.used += [tr_count("{count} example", "{count} examples", len(examples))] * bool(examples)
    receipt.used += [tr("post-history instructions")] * bool(reminder)
    lore = read_book(rest.pop("character_book", None), receipt)
    extensions = as_mapping(rest.pop("extensions", None))
    ours = as_mapping(extensions.pop("greenroom", None))
    nickname = shorten(as_text(rest.pop("nickname", None)), MAX_NAME)
    receipt.used += [tr("nickname")] * bool(nickname)
    # With the parts' lengths an export can take the instructions apart again, without a second copy of the text.
    lengths = {} if parts.keys() <= {"description"} else {part: len(text) for part, text in parts.items()}
    persona = Persona(
        name=name or shorten(fallback_name, MAX_NAME) or tr("Unnamed"),
        instructions=_join(parts) or _BARE,
        aliases=[nickname] if nickname and nickname != name else [],
        greeting=greeting,
        examples=examples,
        reminder=reminder,
        lore=lore,
        card=filled(rest | {"nickname": nickname, "extensions": extensions, "lengths": lengths}),
    )
    _note_the_rest(persona, receipt)
    return _with_ours(persona, ours, receipt)


def _note_the_rest(persona: Persona, receipt: Receipt) -> None:
    """Whatever plays has left `card` by now."""
    if (others := len(persona.all_greetings) - 1) > 0:
        receipt.used.append(tr_count("{count} alternate greeting", "{count} alternate greetings", others))
    receipt.used += [tr("depth prompt")] * bool(persona.depth_prompt)
    receipt.kept += [
        name.replace("_", " ") for name in persona.card if name not in ("nickname", "extensions", "lengths")
    ]
    extensions = as_mapping(persona.card.get("extensions"))
    # Editors write an empty depth prompt into every card.
    unused = [name for name, value in extensions.items() if value and name != "depth_prompt"]
    receipt.kept += [tr("the extension {name}", name=name) for name in unused]
    texts = [persona.instructions, *persona.all_greetings, persona.reminder, *persona.examples]
    texts += [persona.depth_prompt.prompt] if persona.depth_prompt else []
    for name in macros.unsupported("\n".join([*texts, *(entry.content for entry in persona.lore.entries)])):
        receipt.kept.append(tr("the macro {macro} (it stays as text)", macro="{{" + name + "}}"))


def _with_ours(persona: Persona, ours: dict[str, Any], receipt: Receipt) -> Persona:
    for name, value in ours.items():
        try:
            if name not in _OURS:
                raise KeyError(name)
            persona = Persona.model_validate(dict(persona) | {name: value})
            receipt.used.append(name)
        except (KeyError, ValidationError):
            receipt.dropped.append(tr("the setting {name}, which is not valid", name=name))
    return persona


def _join(parts: dict[str, str]) -> str:
    return "\n\n".join(label + parts[part] for part, label in _PARTS.items() if parts.get(part))


def _take_apart(instructions: str, lengths: dict[str, Any]) -> dict[str, str]:
    parts, at = {}, 0
    for part, label in _PARTS.items():
        if length := as_count(lengths.get(part)):
            at += len(label)
            parts[part] = instructions[at : at + length].strip()
            at += length + len("\n\n")
    unedited = at == len(instructions) + len("\n\n") and _join(parts) == instructions
    return parts if unedited else {"description": instructions}


def write_card(persona: Persona) -> dict[str, Any]:
    kept = dict(persona.card)
    parts = _take_apart(persona.instructions, as_mapping(kept.pop("lengths", None)))
    fields: dict[str, Any] = {
        "name": persona.name,
        **{part: parts.get(part, "") for part in _PARTS},
        "first_mes": persona.greeting,
        "mes_example": "\n".join(f"<START>\n{example}" for example in persona.examples),
        "post_history_instructions": persona.reminder,
        **{name: kept.get(name, "") for name in _TEXTS},
        "alternate_greetings": persona.greetings,
        "tags": kept.get("tags", []),
        "extensions": as_mapping(kept.get("extensions")),
    }
    if persona.depth_prompt:
        fields["extensions"]["depth_prompt"] = persona.depth_prompt.model_dump()
    fields |= {name: value for name, value in kept.items() if name not in fields and name != "character_book"}
    if persona.lore or persona.lore.card:
        fields["character_book"] = write_book(persona.lore)
    back = read_card(fields, "", Receipt())
    differing = {name for name in _OURS if getattr(back, name) != getattr(persona, name)}
    if differing:
        fields["extensions"]["greenroom"] = persona.model_dump(mode="json", include=differing)
    return {"spec": "chara_card_v2", "spec_version": "2.0", "data": fields}
