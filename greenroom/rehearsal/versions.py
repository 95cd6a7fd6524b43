"""Finding the personas to rehearse."""

from collections.abc import Sequence
from pathlib import Path

from greenroom.bot.features.chains.files import read_text
from greenroom.bot.personas.files import SUFFIXES, parse_persona
from greenroom.bot.personas.roster import choose, find
from greenroom.bot.personas.schema import Persona
from greenroom.rehearsal.results import Performance


def versions(given: Sequence[str], installed: Sequence[Persona], model: str) -> list[Performance]:
    """Each is an installed persona's name or a file. `model` replaces their own."""
    personas = [_persona(name, installed) for name in given]
    choices = (
        [persona.name for persona in personas],
        list(given),
        [f"{name} ({n})" for n, name in enumerate(given, 1)],
    )
    labels = next(labels for labels in choices if len(set(labels)) == len(labels))
    return [
        Performance(label, persona.model_copy(update={"model": model or persona.model}))
        for label, persona in zip(labels, personas, strict=True)
    ]


def _persona(name: str, installed: Sequence[Persona]) -> Persona:
    if Path(name).suffix.lower() not in SUFFIXES:
        return choose(name, installed)
    persona = parse_persona(read_text(Path(name)).encode(), name)
    # Or calling a draft by its name would reach the installed version.
    namesake = find(persona.name, installed)
    return persona.model_copy(update={"id": namesake.id}) if namesake else persona
