"""What `greenroom voices` prints."""

from rich.table import Column, Table

from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import plural
from greenroom.bot.personas.roster import installed_personas
from greenroom.bot.speech.casting import named_voice
from greenroom.bot.speech.engine import Voice
from greenroom.bot.speech.piper import REPOSITORY, Piper
from greenroom.bot.speech.speech import Speech
from greenroom.console import console, errors


async def list_voices(settings: Settings) -> None:
    speech, personas = Speech(settings), installed_personas(settings)
    try:
        engine, listed = await speech.voices()
        given = {persona.name: await speech.voice_of(engine, persona, personas) for persona in personas}
    finally:
        await speech.close()
    unlisted = sorted(set(given.values()) - {voice.id for voice in listed})
    table = Table(Column("Voice", no_wrap=True), "About", "Personas", box=None, pad_edge=False)
    for voice in [*listed, *(Voice(id, about="not in the engine's list") for id in unlisted)]:
        about = ", ".join(filter(None, [voice.name if voice.name != voice.id else "", voice.gender, voice.about]))
        table.add_row(voice.id, about, ", ".join(name for name, id in given.items() if id == voice.id))
    console.print(f"{plural(len(listed), 'voice')} from {engine.name}.\n")
    console.print(table, soft_wrap=False)
    console.print("\nChoose one with `voice:` in a persona's file, or write male or female there.")
    if isinstance(engine, Piper):
        console.print(f"Any other name from https://huggingface.co/{REPOSITORY} works too.")
    for persona in personas:
        if (own := named_voice(persona.voice, listed)) and own != given[persona.name]:
            errors.print(f"{persona.name} names {own}, which is not a voice of {engine.name}.", style="yellow")
