"""What the tests of the real process share."""

import math
import sys
import wave
from array import array
from io import BytesIO
from itertools import count
from pathlib import Path

from PIL import Image

from rig.base import eventually
from rig.launch import launch

COMMAND = [str(Path(sys.executable).with_name("greenroom")), "run"]
BOTH = ["telegram", "discord"]
PATIENCE = 40  # seconds; a passing test never waits this long
ENV = {"GREENROOM_DEFAULT_PERSONA": "juniper", "ELEVENLABS_API_KEY": "rig-vendor-key"}
_people = count(5000)


def greenroom(platforms=BOTH, env=None, **options):
    return launch(COMMAND, platforms, ENV | (env or {}), **options)


def someone():
    """A person who has not written before."""
    return next(_people)


async def answer(platform, sent, until="Well met."):
    return await platform.reply(sent, until=until, timeout=PATIENCE)


async def soon(check):
    return await eventually(check, PATIENCE)


def prompt_with(rig, words):
    """The latest prompt whose newest message holds these words."""
    return [request.prompt for request in rig.model.chats if words in request.texts[-1]][-1]


def picture(kind="JPEG"):
    Image.new("RGB", (32, 32), "red").save(saved := BytesIO(), kind)
    return saved.getvalue()


def tone():
    """A second of sound, as a WAV file."""
    with wave.open(saved := BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(array("h", (int(9000 * math.sin(n / 5)) for n in range(16000))))
    return saved.getvalue()
