"""The delay from a voice note to its transcript, the reply's text and the reply's audio, with the local engines.

    python -m benchmarks.voice [--whisper SIZE] [--voice PIPER_VOICE]

An unmodified bot runs against the rig. The chat model answers at once, so the figures are speech's own. The notes are
spoken by Piper, and each opens with a persona's name.
"""

import argparse
import asyncio
import sys
from statistics import median

from greenroom.bot.base.settings import Settings
from greenroom.bot.personas.roster import installed_personas
from greenroom.bot.personas.schema import Persona
from greenroom.bot.speech.speech import Speech
from rig.base import eventually
from rig.launch import Rig, launch

QUESTIONS = [
    "what should I cook tonight with rice and two eggs?",
    "remind me what we said about the trip to the coast.",
    "my sister is visiting on Friday, and I have no plan.",
]
REPLY = (
    "That is a good question, and there is more than one answer. Start with the simplest thing that could work, "
    "and see how it feels. Then tell me how it went."
)
SPEAKERS = ["en_US-john-medium", "en_US-ljspeech-medium"]


async def record() -> list[tuple[str, bytes, float]]:
    """Each note's persona, file and seconds."""
    settings = Settings(speaking="piper")
    speech, notes = Speech(settings), []
    try:
        for persona in installed_personas(settings):
            for question in QUESTIONS:
                person = Persona(name="Person", instructions="Ask.", voice=SPEAKERS[len(notes) % 2])
                notes.append((persona.name, *await speech.say(f"{persona.name}, {question}", person)))
    finally:
        await speech.close()
    return notes


async def delays(rig: Rig, note: bytes) -> list[float]:
    sent = rig.telegram.say(voice=note)
    await eventually(lambda: any(answer.files for answer in rig.telegram.answers(sent)), 600)
    transcript, text, audio = rig.telegram.answers(sent)
    return [transcript.at - sent.at, text.changed_at - sent.at, audio.at - sent.at]


async def main(whisper: str, voice: str) -> None:
    notes = await record()
    env = {"HEARING": "whisper", "HEARING_MODEL": whisper, "SPEAKING": "piper", "VOICES": voice}
    command = [sys.executable, "-m", "greenroom", "run"]
    async with launch(command, ["telegram"], {f"GREENROOM_{name}": value for name, value in env.items()}) as rig:
        rig.model.reply = lambda request: REPLY
        before = rig.usage()[1]
        cold, warm, reached = await delays(rig, notes[0][1]), [], 0
        for name, note, _ in notes:
            warm.append(await delays(rig, note))
            reached += f": {name}" in rig.model.chats[-1].texts[-1].rpartition("</context>")[2]
        memory = rig.usage()[1] - before
    length = median(seconds for *_, seconds in notes)
    print(f"Whisper {whisper} and {voice}; notes of {length:.1f} s, replies of {len(REPLY.split())} words")
    print(f"{'Seconds from the note to':28}{'transcript':>12}{'text':>12}{'audio':>12}")
    columns = list(zip(*warm, strict=True))
    for label, row in (
        ("first note", cold),
        (f"median of {len(warm)}", map(median, columns)),
        ("slowest", map(max, columns)),
    ):
        print(f"{label:28}" + "".join(f"{seconds:12.2f}" for seconds in row))
    print(f"The persona's name was heard in {reached} of {len(notes)} notes. Speech added {memory:.0f} MiB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--whisper", default="base")
    parser.add_argument("--voice", default=SPEAKERS[1])
    asyncio.run(main(**vars(parser.parse_args())))
