"""ElevenLabs."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.speech.engine import NoSuchVoice, Recording, Voice, refusal
from greenroom.bot.speech.remote import Failed, Remote, parsed

URL = "https://api.elevenlabs.io"
# List prices in dollars; the price library knows none of these models.
PER_HOUR_HEARD = 0.22
PER_THOUSAND_CHARS = 0.10
FAST_DISCOUNT = 0.5
AT_ONCE = 2  # the smallest plans refuse more


class _Account:
    name = "ElevenLabs"
    default_model = ""

    def __init__(self, settings: Settings, model: str) -> None:
        self.model = model or self.default_model
        key = {"xi-api-key": settings.elevenlabs_api_key.get_secret_value()}
        self._remote = Remote(settings.elevenlabs_api_url or URL, key, redirects=False)

    async def close(self) -> None:
        await self._remote.close()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Failed as error:
        if error.status:
            raise _explain(error.status, parsed(error.body)) from None
        raise UserError(tr("ElevenLabs cannot be reached.")) from None
    except (TypeError, KeyError, AttributeError):  # something else answered, such as a proxy's page
        raise UserError(tr("ElevenLabs cannot be reached.")) from None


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
        fields = [("model_id", self.model), ("tag_audio_events", "false")]
        with _explained():
            return str(parsed(await self._remote.upload("/v1/speech-to-text", recording, fields))["text"] or "")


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
        query: dict[str, Any] = {"page_size": "100"}
        with _explained():
            while True:
                page = await self._remote.get("/v2/voices", **query)
                found += map(_voice, page["voices"])
                if not (page.get("has_more") and page.get("next_page_token")):
                    return found
                query["next_page_token"] = page["next_page_token"]

    async def say(self, text: str, voice: str) -> bytes:
        body = {"text": text, "model_id": self.model}
        async with self._slots:
            with _explained():
                return await self._remote.post(f"/v1/text-to-speech/{voice}", body, output_format="opus_48000_64")


def _voice(listed: dict[str, Any]) -> Voice:
    labels = dict(listed.get("labels") or {})
    gender = labels.pop("gender", None) or ""
    return Voice(listed["voice_id"], listed.get("name") or "", gender.lower(), ", ".join(filter(None, labels.values())))
