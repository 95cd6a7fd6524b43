"""Which voice a persona gets."""

from collections import Counter
from collections.abc import Sequence
from hashlib import sha256

from greenroom.bot.base.text import fold
from greenroom.bot.personas.schema import Persona
from greenroom.bot.speech.engine import Voice

GENDERS = ("male", "female")


def named_voice(name: str, voices: Sequence[Voice]) -> str:
    """The id that a name stands for, which need not be listed; empty if it means no particular voice."""
    wanted = fold(name)
    if not wanted or wanted in GENDERS:
        return ""
    # A listed name may carry a description: "George - Warm storyteller".
    known = (voice.id for voice in voices if wanted in map(fold, (voice.id, voice.name, voice.name.split(" - ")[0])))
    return next(known, name)


def share_out(personas: Sequence[Persona], voices: Sequence[Voice]) -> dict[str, str]:
    """A voice's id for each persona's id. No two share one while a fitting voice is free.

    The choice depends on ids alone, so it outlasts restarts, renames and the order of the engine's list, and a persona
    added at the end changes nobody else's.
    """
    listed = {voice.id for voice in voices}
    given = {persona.id: name for persona in personas if (name := named_voice(persona.voice, voices)) in listed}
    taken = Counter(given.values())
    for persona in personas:
        if voices and persona.id not in given:
            fitting = [voice for voice in voices if voice.gender and voice.gender == fold(persona.voice)] or voices
            best = min(fitting, key=lambda voice: (taken[voice.id], bool(voice.variant_of), _lot(persona.id, voice.id)))
            given[persona.id] = best.id
            taken[best.id] += 1
    return given


def _lot(persona: str, voice: str) -> bytes:
    return sha256(f"{persona}\n{voice}".encode()).digest()
