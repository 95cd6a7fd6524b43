"""The rules that stay with a persona, whatever a chat tells it to be."""

from functools import cache

from greenroom.bot.base.bundled import bundled
from greenroom.bot.personas.files import parse_persona
from greenroom.bot.personas.schema import Persona


def safety_rules(persona: Persona, instructions: str) -> str:
    """What must go with these instructions. A copy of a bundled persona may hold its rules among its own."""
    own, given = (" ".join(text.split()) for text in (persona.instructions, f"{instructions} {persona.safety}"))
    copied = [rule for rule in _bundled_rules() if rule in own and rule not in given]
    return "\n".join(filter(None, [persona.safety, *copied]))


@cache
def _bundled_rules() -> list[str]:
    personas = [parse_persona(path.read_bytes(), path.name) for path in sorted(bundled("personas").glob("*.yaml"))]
    return [persona.safety for persona in personas if persona.safety]
