"""The parts of a card that play, moved from `card`, where they are in the card's spelling, to keys of their own.

Every persona is read through this, so it does not matter when or how its card came in. What has no effect stays in
`card`, and an export is whole.
"""

from typing import Any, Literal

from greenroom.bot.personas.loose import as_count, as_flag, as_mapping, as_number, as_text, filled

Role = Literal["system", "user", "assistant"]
ROLES: tuple[Role, ...] = ("system", "user", "assistant")  # cards number them
DEPTH, AT_DEPTH = 4, 4  # the default depth, and the `position` that means "at a depth"
TIMERS = ("sticky", "cooldown", "delay")


def from_card(persona: Any) -> Any:
    if not isinstance(persona, dict) or not (card := as_mapping(persona.get("card"))):
        return persona
    found: dict[str, Any] = {}
    alternates = card.get("alternate_greetings")
    if greetings := [*filter(None, map(as_text, alternates if isinstance(alternates, list) else [alternates]))]:
        found["greetings"] = greetings
        del card["alternate_greetings"]
    extensions = as_mapping(card.get("extensions"))
    note = as_mapping(extensions.get("depth_prompt"))
    if prompt := as_text(note.get("prompt")):
        found["depth_prompt"] = {"prompt": prompt, **_place(note)}
        del extensions["depth_prompt"]
    return _moved(persona, found, card, extensions)


def from_card_entry(entry: Any) -> Any:
    if not isinstance(entry, dict) or not (card := as_mapping(entry.get("card"))):
        return entry
    rest = as_mapping(card.get("extensions"))
    found: dict[str, Any] = {name: as_count(rest.pop(name)) for name in TIMERS if as_count(rest.get(name))}
    chance = as_number(rest.get("probability"))
    if chance is not None and chance < 100 and as_flag(rest.get("useProbability"), default=True):
        found["probability"] = max(0, chance)
        del rest["probability"]
    if as_text(rest.get("group")):
        found["groups"] = as_text(rest.pop("group"))
        weights = [as_count(rest.pop(name, None)) for name in ("group_weight", "groupWeight")]
        found["group_weight"] = next((weight for weight in weights if weight is not None), 100)
        overrides = [as_flag(rest.pop(name, None)) for name in ("group_override", "groupOverride")]
        found["group_override"] = any(overrides)
    if as_number(rest.get("position")) == AT_DEPTH:
        found |= _place(rest)
        rest = {name: value for name, value in rest.items() if name not in ("position", "depth", "role")}
    return _moved(entry, found, card, rest)


def _place(fields: dict[str, Any]) -> dict[str, Any]:
    depth, role = as_count(fields.get("depth")), as_text(fields.get("role")).lower()
    named = dict(zip("012", ROLES, strict=True)).get(role, role)
    return {"depth": DEPTH if depth is None else depth, "role": named if named in ROLES else "system"}


def _moved(values: dict[str, Any], found: dict[str, Any], card: dict[str, Any], extensions: dict[str, Any]) -> Any:
    """A key that is written out wins over the card's."""
    return found | values | {"card": filled(card | {"extensions": extensions})} if found else values
