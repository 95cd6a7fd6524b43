"""ElevenLabs, through its SDK."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.speech.engine import NoSuchVoice, Recording, Voice, refusal

# List prices in dollars; the price library knows none of these models.
PER_HOUR_HEARD = 0.22
PER_THOUSAND_CHARS = 0.10
FAST_DISCOUNT = 0.5
AT_ONCE = 2  # the smallest plans refuse more
RETRY_AFTER = (1, 2)  # seconds; the SDK retries every call but the one that speaks


class _Account:
    name = "ElevenLabs"
    default_model = ""

    def __init__(self, settings: Settings, model: str) -> None:
        self.model = model or self.default_model
        self._settings = settings
        self._sdk: Any = None
        self._http: Any = None
        self._connecting = asyncio.Lock()

    def _connect(self) -> None:
        import httpx
        from elevenlabs.client import AsyncElevenLabs

        self._http = httpx.AsyncClient(timeout=120)
        self._sdk = AsyncElevenLabs(
            api_key=self._settings.elevenlabs_api_key.get_secret_value(),
            base_url=self._settings.elevenlabs_api_url or None,
            timeout=120,
            httpx_client=self._http,
        )

    @asynccontextmanager
    async def _calling(self) -> AsyncIterator[Any]:
        async with self._connecting:
            if not self._sdk:
                await asyncio.to_thread(self._connect)  # the import takes a second
        import httpx
        from elevenlabs.core.api_error import ApiError

        try:
            yield self._sdk
        except ApiError as error:
            raise _explain(error.status_code or 0, error.body) from None
        except httpx.HTTPError:
            raise UserError(tr("ElevenLabs cannot be reached.")) from None

    async def close(self) -> None:
        if self._http:
            await self._http.aclose()


def _explain(status: int, body: Any) -> UserError:
    detail = body.get("detail") if isinstance(body, dict) else None
    reasons = {str(detail.get(field)) for field in ("status", "code")} if isinstance(detail, dict) else set()
    spent = bool(reasons & {"quota_exceeded", "insufficient_credits"})
    # 402 is also how a voice that the plan does not include is refused.
    if "voice_not_found" in reasons or (status == 402 and not spent):
        return NoSuchVoice(tr("ElevenLabs does not offer this voice to the account, or wants payment first."))
    if "model_not_found" in reasons:
        return UserError(tr("ElevenLabs has no such model. The operator should name a current one."))
    return refusal("ElevenLabs", status, "ELEVENLABS_API_KEY", spent)


class ElevenHearer(_Account):
    default_model = "scribe_v2"

    def cost(self, amount: float) -> float:
        return amount / 3600 * PER_HOUR_HEARD

    async def transcribe(self, recording: Recording, names: Sequence[str]) -> str:
        async with self._calling() as sdk:
            file = (f"voice.{recording.extension}", recording.data)
            heard = await sdk.speech_to_text.convert(model_id=self.model, file=file, tag_audio_events=False)
        return str(heard.text or "")


class ElevenTalker(_Account):
    default_model = "eleven_flash_v2_5"
    chars = 4000

    def __init__(self, settings: Settings, model: str) -> None:
        super().__init__(settings, model)
        self._slots = asyncio.Semaphore(AT_ONCE)

    def cost(self, amount: float) -> float:
        fast = "flash" in self.model or "turbo" in self.model
        return amount / 1000 * PER_THOUSAND_CHARS * (FAST_DISCOUNT if fast else 1)

    def may_have(self, voice: str) -> bool:
        return bool(re.fullmatch(r"[\w-]+", voice, re.A))  # it becomes part of the address

    async def voices(self) -> list[Voice]:
        found: list[Voice] = []
        token = None
        async with self._calling() as sdk:
            while True:
                page = await sdk.voices.search(page_size=100, next_page_token=token)
                found += map(_voice, page.voices)
                if not page.has_more or not (token := page.next_page_token):
                    return found

    async def say(self, text: str, voice: str) -> bytes:
        async with self._slots, self._calling() as sdk:
            from elevenlabs.core.api_error import ApiError

            for wait in RETRY_AFTER:
                try:
                    return await self._convert(sdk, text, voice)
                except ApiError as error:
                    if error.status_code not in (429, 502, 503, 504):
                        raise
                await asyncio.sleep(wait)
            return await self._convert(sdk, text, voice)

    async def _convert(self, sdk: Any, text: str, voice: str) -> bytes:
        chunks = sdk.text_to_speech.convert(voice, text=text, model_id=self.model, output_format="opus_48000_64")
        return b"".join([chunk async for chunk in chunks])


def _voice(listed: Any) -> Voice:
    labels = dict(listed.labels or {})
    gender = labels.pop("gender", None) or ""
    return Voice(listed.voice_id, listed.name or "", gender.lower(), ", ".join(filter(None, labels.values())))
