from dataclasses import dataclass, field

import pytest
from aiohttp import web

from rig.base import Service, json_response, read_body
from tests.features.voice.sounds import sound


@dataclass
class SpeechServer(Service):
    """Answers each path from `answers`, in turn, and then with its last answer again; 404 for any other path."""

    answers: dict = field(default_factory=dict)
    calls: list = field(default_factory=list)

    async def handle(self, request):
        body, files = await read_body(request)
        self.calls.append((request.path, body | files, request.headers.get("Authorization")))
        queue = self.answers.get(request.path, [(404, {"error": {"message": "Not found"}})])
        status, answer = queue.pop(0) if len(queue) > 1 else queue[0]
        return web.Response(status=status, body=answer) if isinstance(answer, bytes) else json_response(answer, status)

    def bodies(self, path):
        return [body for called, body, _ in self.calls if called == path]


@pytest.fixture
async def server():
    async with SpeechServer() as running:
        yield running


@pytest.fixture
def vendors(greenroom):
    greenroom.vendors.audio = sound(1, "mp3", "libmp3lame", 44_100)  # not the Opus that is asked for
    greenroom.vendors.voices = tuple(f"voice-{number}" for number in range(8))
    return greenroom.vendors


@pytest.fixture
def without_extras(monkeypatch):
    monkeypatch.setattr("greenroom.bot.speech.engine.find_spec", lambda module: None)
