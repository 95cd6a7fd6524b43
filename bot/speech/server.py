"""OpenAI, or any server with its audio endpoints."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.models.headers import headers_for
from greenroom.bot.models.quirks import NO_MODEL, out_of_credit
from greenroom.bot.speech.engine import Absent, NoSuchVoice, Recording, Voice, refusal
from greenroom.bot.speech.remote import Failed, Remote, parsed

OPENAI = "https://api.openai.com/v1"
# OpenAI's, which other servers copy. Its protocol has no way to list them.
STANDARD_VOICES = (
    *("alloy", "ash", "ballad", "coral", "echo", "sage", "shimmer"),
    *("verse", "marin", "cedar", "fable", "onyx", "nova"),
)
CHARS_A_SECOND = 15
AUDIO_TOKENS_A_SECOND = 21


@dataclass(frozen=True, slots=True)
class Address:
    url: str
    key: str = field(repr=False)
    variable: str  # where the key is set


def addresses(settings: Settings) -> list[Address]:
    """The speech server, then the chat model's. Each is given only its own key."""
    found = []
    if settings.speech_url or settings.speech_api_key:
        key = settings.speech_api_key.get_secret_value()
        found.append(Address(settings.speech_url or OPENAI, key, "GREENROOM_SPEECH_API_KEY"))
    if not settings.local_model:
        found.append(
            Address(settings.openai_base_url or OPENAI, settings.openai_api_key.get_secret_value(), "OPENAI_API_KEY")
        )
    return found


class _Server:
    default_model = ""
    model_pattern = ""  # how this kind of model is known among those that a server lists
    model_variable = ""
    task = ""

    def __init__(self, address: Address, model: str) -> None:
        self.name = "OpenAI" if address.url == OPENAI else f"the server at {urlsplit(address.url).hostname}"
        self.model = model
        self._address = address
        self._remote = Remote(address.url, headers_for(address.url, address.key))

    @asynccontextmanager
    async def _calling(self) -> AsyncIterator[Remote]:
        try:
            self.model = self.model or await self._find_model()
            yield self._remote
        except Failed as error:
            if not error.status:
                raise UserError(tr("The speech service cannot be reached.")) from None
            raise self._explain(error.status, error.body.decode(errors="replace").lower()) from None

    async def _find_model(self) -> str:
        listed = [] if self._address.url == OPENAI else await self._listing("/models", "data")
        fitting = [name for name in listed if re.search(self.model_pattern, name, re.I)]
        return fitting[0] if fitting and self.default_model not in fitting else self.default_model

    async def _listing(self, path: str, field: str) -> list[str]:
        """The names at an endpoint that the server may not have."""
        try:
            answer = await self._remote.get(path, tries=1)
        except Failed as error:
            if error.status:
                return []
            raise
        items = answer.get(field) if isinstance(answer, dict) else answer
        if not isinstance(items, list):
            return []
        names = (item.get("id") or item.get("name") if isinstance(item, dict) else item for item in items)
        return [name for name in names if isinstance(name, str)]

    def _explain(self, status: int, said: str) -> UserError:
        if status in (400, 404, 422) and self.task == "speak" and re.search(r"\bvoice", said):
            return NoSuchVoice(
                tr("The speech service has no such voice. The operator can list some in GREENROOM_VOICES.")
            )
        wrong_model = NO_MODEL.search(said) or re.search(r"model.{0,80}not support", said)
        if status in (404, 405, 410, 501) or (status < 500 and wrong_model):
            return Absent(
                tr(
                    "The model server cannot speak with {model}; {variable} names another."
                    if self.task == "speak"
                    else "The model server cannot transcribe with {model}; {variable} names another.",
                    model=self.model,
                    variable=self.model_variable,
                )
            )
        return refusal(tr("the speech service"), status, self._address.variable, out_of_credit(said))

    async def close(self) -> None:
        await self._remote.close()


class ServerHearer(_Server):
    default_model = "gpt-transcribe"
    model_pattern = r"^(?!.*(realtime|live|diarize)).*(whisper|transcribe)"
    model_variable = "GREENROOM_HEARING_MODEL"
    task = "transcribe"

    def cost(self, amount: float) -> float | None:
        return listed_price(self.model, audio_seconds=amount, input_audio_seconds=amount)

    async def transcribe(self, recording: Recording, names: Sequence[str]) -> str:
        async with self._calling() as remote:
            fields = [("model", self.model), ("response_format", "json")]
            if (self._address.url, self.model) == (OPENAI, self.default_model):
                fields += [("keywords[]", name) for name in names]
            body = await remote.upload("/audio/transcriptions", recording, fields)
        if (heard := parsed(body)) is None:
            heard = body.decode(errors="replace")
        text = heard.get("text") if isinstance(heard, dict) else heard
        # Some servers answer every unknown path with 200 and an error, or with their home page.
        if not isinstance(text, str) or text.lstrip().startswith("<"):
            raise self._explain(404, "")
        return text


class ServerTalker(_Server):
    default_model = "gpt-4o-mini-tts"
    model_pattern = r"tts|kokoro|piper|orpheus"
    model_variable = "GREENROOM_SPEAKING_MODEL"
    task = "speak"
    chars = 2000

    def cost(self, amount: float) -> float | None:
        audio = round(amount / CHARS_A_SECOND * AUDIO_TOKENS_A_SECOND)
        by_tokens = listed_price(self.model, input_tokens=round(amount / 4), output_tokens=audio)
        return by_tokens or listed_price(self.model, input_characters=round(amount))

    def may_have(self, voice: str) -> bool:
        return bool(voice)

    async def voices(self) -> list[Voice]:
        async with self._calling():
            listed = [] if self._address.url == OPENAI else await self._listing("/audio/voices", "voices")
        return [Voice(name) for name in listed or STANDARD_VOICES]

    async def say(self, text: str, voice: str) -> bytes:
        async with self._calling() as remote:
            # Every server has WAV; Opus is optional.
            body = {"model": self.model, "voice": voice, "input": text, "response_format": "wav"}
            audio = await remote.post("/audio/speech", body)
        if audio.lstrip()[:1] in (b"{", b"<"):
            raise self._explain(404, "")
        return audio


def listed_price(model: str, **usage: Any) -> float | None:
    """Dollars by the model's list price, or None if it has none for this kind of use."""
    from genai_prices import Usage, calc_price

    try:
        return float(calc_price(Usage(**usage), model).total_price) or None
    except LookupError:
        return None
