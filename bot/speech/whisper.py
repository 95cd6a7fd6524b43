"""Hearing on this machine, with faster-whisper."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.speech.engine import Recording
from greenroom.bot.speech.local import LOAD_SECONDS, LocalEngine, stay_quiet, threads

DEFAULT_MODEL = "base"
SIZE = re.compile(r"(?:openai/whisper-)?((?:tiny|base|small|medium)(?:\.en)?|large-v[23]|large-v3-turbo)")


def is_whisper(model: str) -> bool:
    return bool(SIZE.fullmatch(model)) or (Path(model).expanduser() / "model.bin").is_file()


class Whisper(LocalEngine):
    name = "Whisper"
    module = "faster_whisper"

    def __init__(self, model: str) -> None:
        super().__init__()
        self.model = model or DEFAULT_MODEL

    async def transcribe(self, recording: Recording, names: Sequence[str]) -> str:
        await self._run(_load, self.model, timeout=LOAD_SECONDS)
        return await self._run(_transcribe, self.model, recording.data, names, timeout=120 + 5 * recording.seconds)


def _load(name: str) -> None:
    _model(name)


@cache
def _model(name: str) -> Any:
    stay_quiet()
    from faster_whisper import WhisperModel

    from greenroom.bot.speech.whisper_weights import converted

    size = SIZE.fullmatch(name)
    source = str(converted(f"openai/whisper-{size[1]}") if size else Path(name).expanduser())
    for offline in (True, False):
        try:
            return WhisperModel(source, "cpu", compute_type="int8", cpu_threads=threads(), local_files_only=offline)
        except Exception:  # as various as the reasons: no such name, no network, not a model
            continue
    raise UserError(
        tr(
            "The Whisper model {name} could not be loaded. The operator should check GREENROOM_HEARING_MODEL.",
            name=name,
        )
    )


def _transcribe(name: str, data: bytes, names: Sequence[str]) -> str:
    from greenroom.bot.speech.audio import NotAudio, decode

    try:
        samples = decode(data)
    except NotAudio:
        raise UserError(
            tr("I found no sound in that file. Send a voice note, or MP3, M4A, Ogg, FLAC or WAV.")
        ) from None
    segments, _ = _model(name).transcribe(
        samples,
        # Each window's language is detected from its own encoding; with none named, the first is encoded twice.
        language="en",
        multilingual=True,
        vad_filter=True,  # noise never reaches the model, which would find words in it
        condition_on_previous_text=False,  # or one mistake repeats to the end
        # Whisper takes these for what was said just before. If they end in a name, it skips one that opens the note.
        hotwords=f"{', '.join(names)} ... 1, 2, 3." if names else None,
    )
    return "".join(segment.text for segment in segments)
