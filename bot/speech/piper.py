"""Speaking on this machine, with Piper."""

import json
import re
import wave
from collections.abc import Sequence
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

from greenroom.bot.base.language import tr
from greenroom.bot.speech.engine import NoSuchVoice, Voice
from greenroom.bot.speech.local import LOAD_SECONDS, LocalEngine, fetch, stay_quiet, threads

REPOSITORY = "rhasspy/piper-voices"
DEFAULT_VOICES = {"en_US-ljspeech-medium": "female", "en_US-john-medium": "male", "en_GB-cori-high": "female"}
CATALOGUED = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(x_low|low|medium|high)")
VOICE = re.compile(r"(?P<model>.*?)(?:#(?P<speaker>\w+))?(?::(?P<pitch>deep|bright))?", re.S)
PITCHES = {"deep": 0.9, "bright": 1.1}  # each model thus serves three personas
SENTENCE_CHARS = 400  # memory grows with the square of a sentence's length
SENTENCE_PAUSE = 0.2


def _parts(voice: str) -> tuple[str, str, float]:
    found = VOICE.fullmatch(voice)
    assert found, "every text matches"
    return found["model"], found["speaker"] or "", PITCHES.get(found["pitch"], 1)


def is_piper(voice: str) -> bool:
    model = _parts(voice)[0]
    return bool(CATALOGUED.fullmatch(model)) or model.endswith(".onnx")


class Piper(LocalEngine):
    """A voice is `NAME`, then `#SPEAKER` if its model has several, then `:deep` or `:bright`."""

    name = "Piper"
    module = "piper"
    model = "piper"
    chars = 1000  # short enough for other chats to get a turn during a long reply

    def __init__(self, voices: Sequence[str]) -> None:
        super().__init__()
        self._chosen = list(filter(is_piper, voices)) or list(DEFAULT_VOICES)

    def may_have(self, voice: str) -> bool:
        # A chat can set a persona's voice, so only the operator's own list may name a file.
        model = _parts(voice)[0]
        return bool(CATALOGUED.fullmatch(model)) or any(model == _parts(name)[0] for name in self._chosen)

    async def voices(self) -> list[Voice]:
        self.require()
        found = [Voice(name, gender=DEFAULT_VOICES.get(_parts(name)[0], "")) for name in self._chosen]
        plain = [voice for voice in found if _parts(voice.id)[2] == 1]
        return found + [Voice(f"{v.id}:{pitch}", gender=v.gender, variant_of=v.id) for v in plain for pitch in PITCHES]

    async def say(self, text: str, voice: str) -> bytes:
        model, speaker, pitch = _parts(voice)
        await self._run(_load, model, timeout=LOAD_SECONDS)
        return await self._run(_say, model, speaker, pitch, text, timeout=300)


def _files(model: str) -> tuple[Path, Path]:
    if found := CATALOGUED.fullmatch(model):
        locale, language, name, quality = found.groups()
        path = f"{language}/{locale}/{name}/{quality}/{model}.onnx"
        if model not in DEFAULT_VOICES and model not in json.loads(fetch(REPOSITORY, "voices.json").read_bytes()):
            raise NoSuchVoice(tr("Piper has no voice called {model}.", model=model))
        return fetch(REPOSITORY, path), fetch(REPOSITORY, f"{path}.json")
    weights, config = Path(model).expanduser(), Path(f"{model}.json").expanduser()
    if not (weights.is_file() and config.is_file()):
        raise NoSuchVoice(tr("Piper needs both {name} and {other_name}.", name=weights.name, other_name=config.name))
    return weights, config


def _load(model: str) -> None:
    _voice(model)


@lru_cache(maxsize=4)
def _voice(model: str) -> Any:
    stay_quiet()
    import onnxruntime
    from piper import PiperConfig, PiperVoice

    weights, config = _files(model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads()
    options.enable_cpu_mem_arena = False  # or each voice keeps the memory of its longest sentence
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    return PiperVoice(session, PiperConfig.from_dict(json.loads(config.read_bytes())))


def _say(model: str, speaker: str, pitch: float, text: str) -> bytes:
    from piper import SynthesisConfig

    from greenroom.bot.speech.words import pieces

    voice = _voice(model)
    number = voice.config.speaker_id_map.get(speaker, int(speaker) if speaker.isdecimal() else None)
    if speaker and (number is None or number >= voice.config.num_speakers):
        raise NoSuchVoice(tr("{name} has no speaker {speaker}.", name=Path(model).name, speaker=speaker))
    # Played faster, a voice is higher; it is drawn out by as much, so that its pace stays.
    config = SynthesisConfig(speaker_id=number, length_scale=voice.config.length_scale * pitch, volume=0.8)
    rate, file = round(voice.config.sample_rate * pitch), BytesIO()
    with wave.open(file, "wb") as out:
        out.setparams((1, 2, rate, 0, "NONE", ""))
        for piece in pieces(re.sub(r"[\[\]]", " ", text), SENTENCE_CHARS):  # Piper takes [[this]] for phonemes
            for chunk in voice.synthesize(piece, config):
                out.writeframes(chunk.audio_int16_bytes + bytes(2 * round(rate * SENTENCE_PAUSE)))
    return file.getvalue()
