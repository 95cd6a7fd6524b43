"""Audio files made for tests, and a player's view of one."""

from io import BytesIO

import av
import numpy as np


def sound(seconds=1.0, container="ogg", codec="libopus", rate=48_000, layout="mono", loudness=0.3, video=False):
    wave = (loudness * np.sin(np.arange(int(seconds * rate)) * 2 * np.pi * 440 / rate)).astype(np.float32)
    file = BytesIO()
    with av.open(file, "w", format=container) as out:
        film = out.add_stream("mpeg4", 10, width=64, height=64) if video else None
        stream = out.add_stream(codec, rate, layout=layout)
        stream.codec_context.bit_rate = 64_000
        if film:
            out.mux(film.encode(av.VideoFrame(64, 64, "yuv420p")) + film.encode(None))
        frame = av.AudioFrame.from_ndarray(
            np.tile(wave, (stream.codec_context.channels, 1)), format="fltp", layout=layout
        )
        frame.sample_rate, frame.pts = rate, 0
        out.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def played(data):
    """The container, the codec and the seconds."""
    with av.open(BytesIO(data)) as file:
        seconds = sum(frame.samples / frame.sample_rate for frame in file.decode(audio=0))
        return file.format.name, file.streams.audio[0].codec_context.name, seconds
