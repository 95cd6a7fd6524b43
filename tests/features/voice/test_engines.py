"""Which engine is chosen, OpenAI-compatible servers, and what is said when there is none."""

import pytest

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.personas.schema import Persona
from greenroom.bot.speech.casting import share_out
from greenroom.bot.speech.engine import Voice
from greenroom.bot.speech.health import check
from greenroom.bot.speech.speech import Speech
from tests.features.voice.sounds import played, sound

NOTE = [("voice.oga", sound(), "audio")]
CHAT = {"openai_base_url": "http://127.0.0.1:1/v1"}
SERVER = "the server at 127.0.0.1"


@pytest.mark.parametrize(
    ("fields", "hearers", "talkers"),
    [
        ({}, ["Whisper"], ["Piper"]),
        (CHAT, [SERVER, "Whisper"], ["Piper"]),
        (CHAT | {"speaking_model": "kokoro"}, [SERVER, "Whisper"], [SERVER, "Piper"]),
        ({"speech_url": "http://127.0.0.1:1/v1"}, [SERVER, "Whisper"], [SERVER, "Piper"]),
        (CHAT | {"elevenlabs_api_key": "key"}, ["ElevenLabs"], ["ElevenLabs"]),
        (CHAT | {"elevenlabs_api_key": "key", "hearing": "whisper", "speaking": "openai"}, ["Whisper"], [SERVER]),
        ({"hearing": "off", "speaking": "elevenlabs"}, [], []),
    ],
)
def test_the_order_of_engines(fields, hearers, talkers):
    speech = Speech(Settings(**fields))
    assert [engine.name for engine in speech.hearers] == hearers
    assert [engine.name for engine in speech.talkers] == talkers


def test_voices_are_shared_by_gender_and_variants_go_last():
    voices = [Voice("a:deep", gender="male", variant_of="a"), Voice("a", gender="male"), Voice("b", "Bea - warm")]
    wishes = {"one": "male", "two": "Male", "three": "bea"}
    personas = [Persona(id=id, name=id, instructions="Be.", voice=voice) for id, voice in wishes.items()]
    assert share_out(personas, voices) == {"one": "a", "two": "a:deep", "three": "b"}


def test_a_chat_cannot_make_piper_open_a_file():
    (piper,) = Speech(Settings(voices="/voices/own.onnx")).talkers
    assert piper.may_have("/voices/own.onnx:deep") and piper.may_have("de_DE-thorsten-medium")
    assert not piper.may_have("/elsewhere/other.onnx")


async def test_a_speech_server_gets_its_own_key_model_and_voices(greenroom, server):
    server.answers = {
        "/v1/models": [(200, {"data": [{"id": "llama"}, {"id": "faster-whisper-small"}, {"id": "kokoro"}]})],
        "/v1/audio/voices": [(200, {"voices": ["af_one"]})],
        "/v1/audio/transcriptions": [(200, {"text": "Good morning."})],
        "/v1/audio/speech": [(200, sound(1, "wav", "pcm_s16le", 24_000))],
    }
    await greenroom.restart(speech_url=f"{server.url}/v1")
    video = sound(2, "mp4", "aac", video=True)

    answer = await greenroom.person("Ana").says(files=[("note.mp4", video, "audio")])

    assert "Good morning." in answer and played(answer.posts[-1].audio)[:2] == ("ogg", "opus")
    (heard,), (spoken,) = server.bodies("/v1/audio/transcriptions"), server.bodies("/v1/audio/speech")
    assert heard["model"] == "faster-whisper-small" and heard["file"][0] == "voice.ogg"
    assert played(heard["file"][1]) == ("ogg", "opus", pytest.approx(2, abs=0.1))
    assert (spoken["model"], spoken["voice"], spoken["input"]) == ("kokoro", "af_one", "Noted.")
    assert {key for *_, key in server.calls} == {"Bearer none"}


async def test_a_busy_speech_server_behind_a_password_gets_the_recording_again(greenroom, server):
    server.answers = {"/v1/audio/transcriptions": [(503, b""), (200, b"Good morning.")]}
    await greenroom.restart(speech_url=f"{server.url}/v1".replace("://", "://ana:pass@"), speaking="off")

    assert "Good morning." in await greenroom.person("Ana").says(files=NOTE)

    first, second = server.bodies("/v1/audio/transcriptions")
    assert first == second and first["file"][1] == NOTE[0][1]
    assert {key for *_, key in server.calls} == {"Basic YW5hOnBhc3M="}


async def test_every_page_of_elevenlabs_voices_is_read_and_another_answer_is_refused(server):
    page = {"voices": [{"voice_id": "a", "labels": {"gender": "Male", "age": "old"}}], "has_more": True}
    last = {"voices": [{"voice_id": "b", "name": "Bea", "labels": None}], "has_more": False}
    server.answers = {"/v2/voices": [(200, page | {"next_page_token": "2"}), (200, last), (200, b"<html>")]}
    speech = Speech(Settings(elevenlabs_api_key="key", elevenlabs_api_url=server.url))

    assert await speech.talkers[0].voices() == [Voice("a", "", "male", "old"), Voice("b", "Bea")]
    with pytest.raises(UserError, match="cannot be reached"):
        await speech.talkers[0].voices()
    await speech.close()


async def test_with_nothing_to_speak_a_note_is_answered_with_text(greenroom, server, without_extras):
    """The chat server transcribes, but its speech model is retired."""
    server.answers = {
        "/v1/audio/transcriptions": [(200, {"text": "Good morning."})],
        "/v1/audio/speech": [(404, {"error": {"code": "model_not_found"}})],
        "/v1/chat/completions": [(200, {"choices": [{"message": {"content": "Hello."}, "finish_reason": "stop"}]})],
    }
    await greenroom.restart(openai_base_url=f"{server.url}/v1", streaming=False)
    ana = greenroom.person("Ana")

    assert await ana.says(files=NOTE) == await ana.says(files=NOTE) == "🎙 Good morning.\n\nHello."
    assert len(server.bodies("/v1/audio/speech")) == 1
    assert server.bodies("/v1/audio/transcriptions")[0]["model"] == "gpt-transcribe"
    assert 'pip install ".[piper]"' in await ana.says("/speak")
    assert 'pip install ".[piper]"' in await ana.says("/voice on")


@pytest.mark.settings(hearing="whisper", speaking="piper")
async def test_a_missing_extra_says_how_to_install_it(greenroom, without_extras):
    ana = greenroom.person("Ana")
    assert 'pip install ".[whisper]"' in await ana.says(files=NOTE)
    assert 'pip install ".[piper]"' in await ana.says("/voice on")
    assert [well for well, _ in await check(greenroom.settings)] == [False, False]
    assert [well for well, _ in await check(Settings())] == [True, True]


async def test_the_check_tries_the_key(greenroom):
    def with_key(key):
        return Settings(elevenlabs_api_key=key, elevenlabs_api_url=greenroom.vendors.url)

    assert (await check(with_key("rig-vendor-key")))[1] == (True, "Speaking: ElevenLabs, with 2 voices.")
    well, sentence = (await check(with_key("wrong")))[1]
    assert not well and "ELEVENLABS_API_KEY" in sentence
