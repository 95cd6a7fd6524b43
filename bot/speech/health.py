"""What `greenroom doctor` says about speech."""

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import plural
from greenroom.bot.speech.engine import Absent
from greenroom.bot.speech.speech import Speech


async def check(settings: Settings) -> list[tuple[bool, str]]:
    """Whether hearing and speaking are in order, each with a sentence. It spends nothing and downloads nothing."""
    speech = Speech(settings)
    try:
        return [await _hearing(speech), await _speaking(speech)]
    finally:
        await speech.close()


async def _hearing(speech: Speech) -> tuple[bool, str]:
    try:
        speech.require_hearing()
    except Absent as error:
        return speech.settings.hearing in ("auto", "off"), f"Hearing: {error}"
    return True, f"Hearing: {', else '.join(engine.name for engine in speech.hearers)}."


async def _speaking(speech: Speech) -> tuple[bool, str]:
    try:
        engine, voices = await speech.voices()
    except UserError as error:
        return isinstance(error, Absent) and not speech.meant_to_speak, f"Speaking: {error}"
    return bool(voices), f"Speaking: {engine.name}, with {plural(len(voices), 'voice')}."
