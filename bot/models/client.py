"""The one client for OpenAI and every server that speaks its protocol."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from tenacity import RetryCallState

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.retries import outcome, with_retries
from greenroom.bot.base.settings import Settings
from greenroom.bot.models.answer import Answer
from greenroom.bot.models.gate import BACKGROUND, Gate
from greenroom.bot.models.helper import ChatMessage, Completion
from greenroom.bot.models.local.server import LocalServer
from greenroom.bot.models.quirks import BLIND, TOO_LONG, CannotSee, Failure, ModelError, Quirks, TooLong
from greenroom.bot.models.server import Server
from greenroom.bot.models.tokens import count_openai, count_unknown, remembering

log = logging.getLogger(__name__)

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_DEFAULT = "gpt-6-luna"
OLLAMA_PORT, OLLAMA_WINDOW = 11434, 4096  # it drops old turns silently past this, instead of refusing
PAUSES = (0.3, 1.0, 2.0, 4.0)
STALLS = 2
MESSAGE_TOKENS = 5  # what a chat template adds around each message


@dataclass(frozen=True)
class Call:
    model: str
    messages: Sequence[ChatMessage]
    options: dict[str, Any]
    meter: Callable[[Completion], Awaitable[None]]  # told of every attempt that cost something
    space: str = BACKGROUND
    # Given all the visible text so far, which starts again on a retry. Returning True ends the answer there.
    on_text: Callable[[str], bool] | None = None
    on_wait: Callable[[], None] | None = None


class Models:
    def __init__(self, settings: Settings, local: LocalServer | None = None, ready: bool = True) -> None:
        self._settings, self._local, self.ready = settings, local, ready
        self.base_url = local.base_url if local else settings.openai_base_url or OPENAI_URL
        self._official = self.base_url == OPENAI_URL
        self.default = local.name if local else settings.model or (OPENAI_DEFAULT if self._official else "")
        self.count = remembering(local.count if local else count_openai if self._official else count_unknown)
        self.reply_tokens = settings.reply_tokens or (300 if local else 0)
        self.gate = Gate(settings.model_concurrency or (1 if local else 256), settings.queue_limit)
        self._timeout = settings.model_timeout or (180 if local else 40)
        self._quirks: dict[str, Quirks] = {}
        self._loading: asyncio.Task[Server] | None = None

    async def server(self) -> Server:
        """The first call loads the SDK and the tokenizer, off the event loop."""
        self._loading = self._loading or asyncio.create_task(asyncio.to_thread(self._load))
        return await asyncio.shield(self._loading)

    def _load(self) -> Server:
        from greenroom.bot.models.server import Server

        self.count("")
        key = self._local.api_key if self._local else self._settings.openai_api_key.get_secret_value()
        # llama.cpp closes a connection after a stream without saying so, and the next call would fail on it.
        return Server(self.base_url, key, keep_alive=not self._local)

    async def choose_default(self) -> None:
        """With only a base URL, take the first chat model that the server lists."""
        if self.default:
            return
        if not (listed := await (await self.server()).models()):
            raise UserError(
                "The server at OPENAI_BASE_URL lists no models. Check that it runs, that the address ends in /v1 "
                "and that OPENAI_API_KEY is right, or set GREENROOM_MODEL."
            )
        self.default = next((name for name in listed if "embed" not in name.lower()), listed[0])

    @property
    def helper(self) -> str:
        return self.default if self._local else self._settings.helper_model or self.default

    @property
    def choices(self) -> list[str]:
        return list(dict.fromkeys([self.default, *([] if self._local else self._settings.models)]))

    def resolve(self, model: str) -> str:
        """The model that will answer when `model` is asked for: a local server has only one."""
        return model if model and not self._local else self.default

    def quirks(self, model: str) -> Quirks:
        if model not in self._quirks:
            usual = 1500 if self._local else OLLAMA_WINDOW if urlsplit(self.base_url).port == OLLAMA_PORT else 16_000
            self._quirks[model] = Quirks(
                self._settings.context_tokens or usual,
                "max_completion_tokens" if self._official else "max_tokens",
                blind=self._local is not None,
            )
        return self._quirks[model]

    def budget(self, model: str, reply_tokens: int = 0) -> int:
        """What a prompt may hold. Some room is kept for the reply, as operators often give the whole window."""
        window = self.quirks(model).context_tokens
        return window - min(reply_tokens or self.reply_tokens or 1000, window // 4)

    def measure(self, messages: Sequence[ChatMessage]) -> int:
        return sum(MESSAGE_TOKENS + self.count(text_of(message)) for message in messages)

    async def complete(self, call: Call) -> Completion:
        """The model's whole answer, or a ModelError once waiting and trying again cannot help."""
        if not self.ready:
            raise ModelError("This command started no model.")
        while True:
            async with self.gate.turn(call.space, call.on_wait):
                if call.space != BACKGROUND:
                    return await self._with_retries(call)
                if completion := await self._unless_wanted(call):
                    return completion

    async def close(self) -> None:
        if self._loading:
            await (await self._loading).close()

    async def _unless_wanted(self, call: Call) -> Completion | None:
        work, wanted = asyncio.create_task(self._with_retries(call)), asyncio.create_task(self.gate.wanted.wait())
        try:
            await asyncio.wait([work, wanted], return_when=asyncio.FIRST_COMPLETED)
            return work.result() if work.done() else None
        finally:
            work.cancel()
            wanted.cancel()

    async def _with_retries(self, call: Call) -> Completion:
        failures = stalls = 0

        async def attempt() -> Completion:
            nonlocal failures, stalls
            try:
                return await self._adapt_to_quirks(call, self._timeout * 2**stalls)
            except Failure as failure:
                failures, stalls = failures + 1, stalls + failure.stalled
                if not failure.passing or stalls > STALLS or failures > len(PAUSES):
                    raise failure.explain(call.model) from None
                raise

        return await with_retries(attempt, Failure, _pause)

    async def _adapt_to_quirks(self, call: Call, timeout: float) -> Completion:
        """Ask again at once, in another form, whenever the answer shows a quirk of the model."""
        quirks, usage = self.quirks(call.model), {"include_usage": True} if self._settings.streaming else None
        while True:
            body = quirks.shape({"stream_options": usage, **call.options})
            try:
                completion = await self._attempt(call, body, timeout)
            except Failure as failure:
                log.warning("A call to %s failed: %s", call.model, failure.explain(call.model))
                self._raise_if_prompt_must_change(call, failure)
                if quirks.adapt(failure, body):
                    continue
                if failure.status in (400, 422) and _has_pictures(call):
                    raise CannotSee("This model cannot see pictures.") from None
                raise
            starved = not completion.text and completion.finish_reason == "length"
            if not starved or quirks.reasons:
                return completion
            quirks.reasons = True

    def _raise_if_prompt_must_change(self, call: Call, failure: Failure) -> None:
        quirks = self.quirks(call.model)
        if failure.status == 413 or (failure.status != 429 and TOO_LONG.search(failure.text)):
            quirks.shrink(failure, self.measure(call.messages) + (call.options.get("max_tokens") or 0))
            log.warning("The budget for %s is now %d tokens", call.model, quirks.context_tokens)
            raise TooLong("That is more than the model can read at once.")
        if _has_pictures(call) and (BLIND.search(failure.text) or failure.status == 415):
            quirks.blind = not any(word in failure.text.lower() for word in ("too large", "corrupt", "parse"))
            raise CannotSee("This model cannot see pictures.")

    async def _attempt(self, call: Call, body: dict[str, Any], timeout: float) -> Completion:
        quirks = self.quirks(call.model)
        answer = Answer(call.on_text, quirks.unmarked_reasoning)
        sent = {"model": self._local.model if self._local else call.model, "messages": call.messages, **body}
        try:
            await (await self.server()).fetch(sent, self._settings.streaming, timeout, answer)
        except BaseException:
            if answer.raw:  # a stream that was cut or stopped is billed too
                with suppress(Exception):
                    await call.meter(self._completion(call, answer))
            raise
        quirks.unmarked_reasoning = answer.unmarked_reasoning
        completion = self._completion(call, answer)
        await call.meter(completion)
        if not completion.text and completion.finish_reason == "content_filter":
            raise ModelError("The model's provider would not let it answer that.")
        return completion

    def _completion(self, call: Call, answer: Answer) -> Completion:
        usage = answer.usage
        return Completion(
            text=answer.text,
            finish_reason=answer.finish_reason,
            model=call.model,
            prompt_tokens=usage.get("prompt_tokens") or self.measure(call.messages),
            completion_tokens=usage.get("completion_tokens") or self.count(answer.raw),
            cached_tokens=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
            estimated=not usage.get("prompt_tokens"),
            id=answer.id,
        )


def _pause(state: RetryCallState) -> float:
    failure: Failure = outcome(state)
    return min(failure.retry_after, 30) or PAUSES[state.attempt_number - 1] * random.uniform(0.8, 1.2)


def _has_pictures(call: Call) -> bool:
    return any(not isinstance(message["content"], str) for message in call.messages)


def text_of(message: ChatMessage) -> str:
    content = message["content"]
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
