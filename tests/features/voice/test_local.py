"""Real Piper and real Whisper, through the rig and the terminal."""

import asyncio
import json
import os
import sys

import numpy as np
import pytest

from greenroom.bot.base.settings import Settings
from greenroom.bot.personas.schema import Persona
from greenroom.bot.speech import piper
from greenroom.bot.speech.audio import encode
from greenroom.bot.speech.speech import Speech
from rig.base import eventually
from rig.launch import launch
from tests.features.voice.sounds import played, sound

GREENROOM = [sys.executable, "-m", "greenroom"]
VOICE = "en_US-ljspeech-medium"


@pytest.fixture
def steady_voice(tmp_path):
    """Piper draws fresh noise for every reading, and Whisper mishears a few of them. This voice has none."""
    weights, config = piper._files(VOICE)
    settings = json.loads(config.read_bytes())
    settings["inference"] |= {"noise_scale": 0, "noise_w": 0}
    (tmp_path / "steady.onnx.json").write_text(json.dumps(settings))
    (voice := tmp_path / "steady.onnx").symlink_to(weights)
    return str(voice)


@pytest.fixture
async def speech(steady_voice):
    yield (engines := Speech(Settings(hearing_model="tiny", voices=steady_voice)))
    await engines.close()


async def test_a_spoken_question_gets_a_spoken_answer_on_both_platforms(speech, steady_voice):
    person = Persona(name="Person", instructions="Ask.", voice=steady_voice)
    note, _ = await speech.say("Juniper, what is the weather like in the garden today?", person)
    env = {"GREENROOM_HEARING": "whisper", "GREENROOM_HEARING_MODEL": "tiny", "GREENROOM_VOICES": steady_voice}

    async with launch([*GREENROOM, "run"], env=env) as rig:
        rig.model.reply = lambda request: "The sun is **shining**, and the flowers are open. `forecast()`"
        for platform, chat in ((rig.telegram, None), (rig.discord, rig.discord.general)):
            sent = platform.say(voice=note, chat=chat)
            await eventually(lambda p=platform, s=sent: any(answer.files for answer in p.answers(s)), 120)

            transcript, text, spoken = platform.answers(sent)
            assert "in the garden today" in transcript.text and "in the garden today" in rig.model.chats[-1].prompt
            assert "flowers are open" in text.text and not platform.refused
            (audio,) = spoken.files.values()
            assert played(audio)[:2] == ("ogg", "opus")
        assert spoken.speaker == "Juniper" and "sendVoice" in [call.method for call in rig.telegram.calls]

    assert (await speech.hear(note, names=["Corvane", "Juniper", "Ottoline", "Tobiah"])).startswith("Juniper")
    said = (await speech.hear(audio)).lower()
    assert "flowers are open" in said and "forecast" not in said
    noise = np.random.default_rng(1).normal(0, 0.05, 32_000).astype(np.float32)
    assert await speech.hear(encode([noise], 16_000)[0]) == ""


@pytest.mark.settings(hearing_model="tiny")
async def test_whisper_stands_in_for_a_server_that_cannot_transcribe(greenroom, server):
    await greenroom.restart(openai_base_url=f"{server.url}/v1")
    ana = greenroom.person("Ana")

    assert await ana.says(files=[("tone.ogg", sound(), "audio")]) == "I heard nothing."
    assert "no sound in that file" in await ana.says(files=[("notes.mp3", b"Only text.", "audio")])
    assert len(server.bodies("/v1/audio/transcriptions")) == 1


async def test_the_terminal_takes_an_audio_file_and_lists_voices(greenroom, vendors, tmp_path):
    (tmp_path / "my note.m4a").write_bytes(sound(1, "ipod", "aac"))
    env = os.environ | {
        "OPENAI_BASE_URL": greenroom.settings.openai_base_url,
        "OPENAI_API_KEY": greenroom.model.key,
        "ELEVENLABS_API_KEY": vendors.key,
        "GREENROOM_ELEVENLABS_API_URL": vendors.url,
        "GREENROOM_DATA_DIR": str(tmp_path / "terminal"),
    }

    async def run(command, typed=""):
        pipes = dict.fromkeys(("stdin", "stdout"), asyncio.subprocess.PIPE)
        process = await asyncio.create_subprocess_exec(*GREENROOM, command, cwd=tmp_path, env=env, **pipes)
        return (await process.communicate(typed.encode()))[0].decode()

    printed = await run("chat", f"{tmp_path / 'my note.m4a'}\n")

    (saved,) = tmp_path.rglob("*.ogg")
    assert "a spoken message" in printed and "Noted." in printed and saved.name in printed
    assert played(saved.read_bytes())[:2] == ("ogg", "opus")
    used = next(call.method for call in vendors.calls if "text-to-speech" in call.method).rpartition("/")[2]
    assert [used, "Juniper"] in [line.split() for line in (await run("voices")).splitlines()]
