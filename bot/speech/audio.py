"""Reading and writing audio with PyAV. All of it blocks, so it runs in a process or a thread."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from greenroom.bot.speech.engine import Recording

Samples = NDArray[np.float32]

HEARING_RATE = 16_000
OPUS_RATE = 48_000
SILENCE = 0.001  # -60 dB; transcription models invent words for a recording that holds none
PAUSE = 0.3  # seconds between the parts of a long reply
# Playlists are formats too, and would make the decoder open the files and addresses that they name.
FORMATS = "ogg,mp3,wav,w64,flac,mov,matroska,aac,amr,aiff,asf,caf,au,avi,mpeg,mpegts,ac3,wv,ape"
# What every transcription service takes as it is: (container, codec) -> file extension.
ACCEPTED = {("ogg", "opus"): "ogg", ("mp3", "mp3float"): "mp3", ("wav", "pcm_s16le"): "wav", ("flac", "flac"): "flac"}
# PyAV 18, the last for Python 3.11, fails on a tag that is not UTF-8. Later ones do not, and lack the option.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}


class NotAudio(ValueError):
    """No sound could be decoded."""


def _open(data: bytes) -> InputContainer:
    try:
        container: InputContainer = av.open(BytesIO(data), "r", options={"format_whitelist": FORMATS}, **ANY_TAGS)
    except (av.FFmpegError, OSError, ValueError):
        raise NotAudio from None
    return container


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    """Whatever can be played: a damaged packet is skipped, and a cut-off file ends early."""
    if not container.streams.audio:
        return
    try:
        for packet in container.demux(container.streams.audio[0]):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                continue
    except av.FFmpegError:
        return


def _mono(frames: Iterable[av.AudioFrame], rate: int) -> Iterator[Samples]:
    resampler, shape = av.AudioResampler("flt", "mono", rate), None
    for frame in frames:
        made = []
        # Files that were joined end to end can change their rate or channels half-way.
        if shape != (shape := (frame.format.name, frame.layout.name, frame.sample_rate)):
            made, resampler = resampler.resample(None), av.AudioResampler("flt", "mono", rate)
        frame.pts = None
        for part in made + resampler.resample(frame):
            yield np.asarray(part.to_ndarray()[0], np.float32)
    for part in resampler.resample(None):
        yield np.asarray(part.to_ndarray()[0], np.float32)


def decode(data: bytes, rate: int = HEARING_RATE, most_seconds: float = float("inf")) -> Samples:
    """One channel of samples. It stops just past `most_seconds`, whatever length the file claims."""
    parts, count = [], 0
    with _open(data) as container:
        for part in _mono(_frames(container), rate):
            parts.append(part)
            if (count := count + len(part)) > most_seconds * rate:
                break
    if not count:
        raise NotAudio
    return np.concatenate(parts)


def encode(parts: Iterable[Samples], rate: int) -> tuple[bytes, float]:
    """One Ogg Opus file, and its length in seconds."""
    file, count = BytesIO(), 0
    with av.open(file, "w", format="ogg") as container:
        stream = container.add_stream("libopus", rate, layout="mono", options={"compression_level": "5"})
        stream.codec_context.bit_rate = 32_000
        for samples in parts:
            for start in range(0, len(samples), rate):
                frame = av.AudioFrame.from_ndarray(samples[None, start : start + rate], format="flt", layout="mono")
                frame.sample_rate, frame.pts = rate, count
                count += frame.samples
                container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue(), count / rate


def join(files: Sequence[bytes]) -> tuple[bytes, float]:
    """Audio files of any format as one voice note, and its length."""

    def parts() -> Iterator[Samples]:
        for index, data in enumerate(files):
            if index:
                yield np.zeros(int(PAUSE * OPUS_RATE), np.float32)
            yield decode(data, OPUS_RATE)

    return encode(parts(), OPUS_RATE)


def examine(data: bytes, most_seconds: float) -> Recording | None:
    """A person's file as a transcription service takes it, with no picture; None if it cannot be decoded."""
    try:
        samples = decode(data, HEARING_RATE, most_seconds)
    except NotAudio:
        return None
    seconds, silent = len(samples) / HEARING_RATE, bool(np.abs(samples).max() < SILENCE)
    with _open(data) as container:
        extension = ACCEPTED.get((container.format.name, container.streams.audio[0].codec_context.name))
    if silent or seconds > most_seconds:
        return Recording(b"", "", seconds, silent)
    if extension and len(data) <= seconds * 40_000 + 100_000:  # 320 kbit/s, which keeps it under the services' 25 MB
        return Recording(data, extension, seconds)
    return Recording(encode([samples], HEARING_RATE)[0], "ogg", seconds)
