"""The one client for OpenAI and every server that speaks its protocol."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import orjson
from tenacity import RetryCallState

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.retries import outcome, with_retries
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.tasks import load_in_thread
from greenroom.bot.models.answer import Answer
from greenroom.bot.models.calls import with_own_ids
from greenroom.bot.models.gate import BACKGROUND, Gate
from greenroom.bot.models.helper import ChatMessage, Completion
from greenroom.bot.models.local.server import LocalServer
from greenroom.bot.models.quirks import (
    BLIND,
    NO_TOOLS,
    UNSUPPORTED,
    CannotSee,
    Failure,
    ModelError,
    NoTools,
    Quirks,
    TooLong,
)
from greenroom.bot.models.reasoning import named_as_reasoner
from greenroom.bot.models.server import Server
from greenroom.bot.models.tokens import count_openai, count_unknown, remembering
from greenroom.bot.models.written_calls import split_calls
from greenroom.bot.store import Key, Store

log = logging.getLogger(__name__)

UNMARKED = Key("models:unmarked")  # a set of the models whose answers begin in mid-reasoning

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_DEFAULT = "gpt-6-luna"
OLLAMA_PORT, OLLAMA_WINDOW = 11434, 4096  # it drops old turns silently past this, instead of refusing
PAUSES = (0.3, 1.0, 2.0, 4.0)
LONGEST_PAUSE = 30
STALLS = 2
CONTAINER_SIGNS = (Path("/.dockerenv"), Path("/run/.containerenv"))
IN_A_CONTAINER = (
    "Inside a container, localhost is the container itself: to reach its host, put host.docker.internal in "
    "OPENAI_BASE_URL."
)
TOOLS_TOKENS = 80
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
    def __init__(
        self, settings: Settings, local: LocalServer | None = None, ready: bool = True, store: Store | None = None
    ) -> None:
        self._store = store
        self._settings, self._local, self.ready = settings, local, ready
        self.base_url = local.base_url if local else settings.openai_base_url or OPENAI_URL
        self._official = self.base_url == OPENAI_URL
        self._ollama = urlsplit(self.base_url).port == OLLAMA_PORT
        self._responses = not local and (settings.model_api == "responses" if settings.model_api else self._official)
        self.default = local.name if local else settings.model or (OPENAI_DEFAULT if self._official else "")
        self.count = remembering(local.count if local else count_openai if self._official else count_unknown)
        self.reply_tokens = settings.reply_tokens or (300 if local else 0)
        self.gate = Gate(settings.model_concurrency or (1 if local else 256), settings.queue_limit)
        self._timeout = settings.model_timeout or (180 if local else 60)
        self._quirks: dict[str, Quirks] = {}
        self._recalled: set[str] = set()
        self._loading: asyncio.Task[Server] | None = None

    async def server(self) -> Server:
        """The first call loads the tokenizer, off the event loop."""
        self._loading = self._loading or asyncio.create_task(self._load())
        return await asyncio.shield(self._loading)

    async def _load(self) -> Server:
        await load_in_thread(lambda: self.count(""))
        key = self._local.api_key if self._local else self._settings.openai_api_key.get_secret_value()
        return Server(self.base_url, key, own=bool(self._local), advice=self._advice())

    def _advice(self) -> str:
        loopback = not self._local and urlsplit(self.base_url).hostname in ("localhost", "127.0.0.1", "::1")
        return IN_A_CONTAINER if loopback and any(sign.exists() for sign in CONTAINER_SIGNS) else ""

    async def choose_default(self) -> None:
        """With only a base URL, take the first chat model that the server lists."""
        if self.default:
            return
        if not (listed := await (await self.server()).models()):
            raise UserError(  # for the operator
                "The server at OPENAI_BASE_URL lists no models. Check that it runs, that the address ends in /v1 "
                f"and that OPENAI_API_KEY is right, or set GREENROOM_MODEL. {self._advice()}".strip()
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
            usual = self._local.prompt_tokens if self._local else OLLAMA_WINDOW if self._ollama else 16_000
            self._quirks[model] = Quirks(
                self._settings.context_tokens or usual,
                "max_completion_tokens" if self._official else "max_tokens",
                blind=self._local is not None,
                toolless=bool(self._local and not self._local.takes_tools),
                wary=0 if self._official else 1 if named_as_reasoner(model) else None,
            )
        return self._quirks[model]

    def budget(self, model: str, reply_tokens: int = 0) -> int:
        return self.quirks(model).budget(reply_tokens or self.reply_tokens or 1000)

    def measure(self, messages: Sequence[ChatMessage]) -> int:
        return sum(MESSAGE_TOKENS + self.count(text_of(message)) for message in messages)

    def measure_tools(self, definitions: Sequence[dict[str, Any]]) -> int:
        # Chat templates write the list with a space after each comma and colon, and explain how to call.
        return TOOLS_TOKENS + self.count(orjson.dumps(definitions).decode()) * 6 // 5 if definitions else 0

    def _size(self, call: Call) -> int:
        return self.measure(call.messages) + self.measure_tools(call.options.get("tools", ()))

    async def complete(self, call: Call) -> Completion:
        """The model's whole answer, or a ModelError once waiting and trying again cannot help."""
        if not self.ready:
            raise ModelError(tr("This command started no model."))
        await self._recall_beginning(call.model)
        if _has_pictures(call):
            await self._ask_whether_blind(call.model)
        while True:
            async with self.gate.turn(call.space, call.on_wait):
                if call.space != BACKGROUND:
                    return await self._with_retries(call)
                if completion := await self._unless_wanted(call):
                    return completion

    async def close(self) -> None:
        if self._loading:
            await (await self._loading).close()

    async def _ask_whether_blind(self, model: str) -> None:
        """Ollama may drop a picture without a word, and the persona would pretend to see it."""
        quirks = self.quirks(model)
        if not (quirks.described or self._official):
            abilities = await (await self.server()).capabilities(model, self._ollama)
            quirks.described = True
            if abilities is not None:
                quirks.blind, quirks.toolless = "vision" not in abilities, "tools" not in abilities
        if quirks.described and quirks.blind:
            raise CannotSee(tr("This model cannot see pictures."))

    async def _recall_beginning(self, model: str) -> None:
        """What an earlier run learnt, so that not even the first preview after a start shows reasoning."""
        if self._store and model not in self._recalled:
            if await self._store.sismember(UNMARKED, model):
                self.quirks(model).note_beginning(unmarked=True)
            self._recalled.add(model)

    async def _note_beginning(self, model: str, answer: Answer) -> None:
        quirks = self.quirks(model)
        before = quirks.wary
        if before == 1 and not answer.reasoned:
            quirks.reasons = False  # what was taken for unfinished reasoning was a long answer
        quirks.note_beginning(answer.unmarked_reasoning)
        if self._store and quirks.wary and quirks.wary > (before or 0):
            await self._store.sadd(UNMARKED, model)
        elif self._store and before and not quirks.wary:
            await self._store.srem(UNMARKED, model)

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
        sealed = {"include": ["reasoning.encrypted_content"]} if self._responses and "tools" in call.options else {}
        while True:
            body = quirks.shape({"stream_options": usage, **sealed, **call.options}, lambda: self._size(call))
            limit, had_room = body.get(quirks.limit_field, 0), quirks.reasons
            tools = tuple(tool["function"]["name"] for tool in call.options.get("tools", ()))
            answer = Answer(call.on_text, quirks.wary, self._responses, tools)
            try:
                completion = await self._attempt(call, body, timeout, answer)
            except Failure as failure:
                log.warning("A call to %s failed: %s", call.model, failure.explain(call.model))
                if failure.too_long and self._lower_limit(call, failure, limit):
                    continue
                self._raise_if_blind(call, failure)
                if quirks.adapt(failure, body):
                    continue
                _raise_if_toolless(call, failure)
                if failure.status in (400, 422) and _has_pictures(call):
                    raise CannotSee(tr("This model cannot see pictures.")) from None
                raise
            if completion.calls:
                return completion
            if completion.finish_reason == "stop" and "response_format" not in body:  # a schema forbids reasoning
                await self._note_beginning(call.model, answer)
            starved = completion.finish_reason == "length" and (answer.reasoned or not completion.text)
            if not starved or had_room or not limit:
                return completion
            quirks.reasons = True

    def _lower_limit(self, call: Call, failure: Failure, limit: int) -> bool:
        """Learn from a refusal for length. True if a shorter reply will do; raises if the prompt must change."""
        quirks, prompt = self.quirks(call.model), self._size(call)
        if _has_pictures(call) and (failure.status == 413 or prompt + limit < failure.window / 2):
            raise CannotSee(tr("The pictures are more than the model can take at once."))
        if not quirks.shrink(failure, prompt + limit):
            return False
        log.warning("The window of %s is taken to be %d tokens for now", call.model, quirks.window)
        if prompt <= self.budget(call.model, limit) and prompt + limit > quirks.window:
            return True
        raise TooLong(tr("That is more than the model can read at once."))

    def _raise_if_blind(self, call: Call, failure: Failure) -> None:
        # A rate limit or a gateway's error may name the model, and a model's name may have `vision` in it.
        refused = failure.status in (400, 404, 422, 500) and BLIND.search(failure.text)
        if _has_pictures(call) and (refused or failure.status == 415):
            about_one = any(word in failure.text.lower() for word in ("too large", "corrupt", "parse"))
            self.quirks(call.model).blind = not about_one
            raise CannotSee(tr("This model cannot see pictures."))

    async def _attempt(self, call: Call, body: dict[str, Any], timeout: float, answer: Answer) -> Completion:
        sent = {"model": self._local.model if self._local else call.model, "messages": call.messages, **body}
        try:
            await (await self.server()).fetch(sent, self._settings.streaming, timeout, answer)
        except BaseException:
            if answer.raw or answer.calls:  # a stream that was cut or stopped is billed too
                with suppress(Exception):
                    await call.meter(self._completion(call, answer))
            raise
        completion = self._completion(call, answer)
        await call.meter(completion)
        if not completion.text and completion.finish_reason == "content_filter":
            raise ModelError(tr("The model's provider would not let it answer that."))
        return completion

    def _completion(self, call: Call, answer: Answer) -> Completion:
        usage, (text, written) = answer.usage, split_calls(answer.text, answer.tools)
        return Completion(
            text=text,
            finish_reason=answer.finish_reason,
            model=call.model,
            prompt_tokens=usage.get("prompt_tokens") or self._size(call),
            completion_tokens=usage.get("completion_tokens")
            or self.count(answer.raw + "".join(one.arguments for one in answer.calls)),
            cached_tokens=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
            estimated=not usage.get("prompt_tokens"),
            id=answer.id,
            calls=with_own_ids(answer.calls or written),
            reasoning=answer.reasoning,
        )


def _pause(state: RetryCallState) -> float:
    failure: Failure = outcome(state)
    return min(failure.wait, LONGEST_PAUSE) or PAUSES[state.attempt_number - 1] * random.uniform(0.8, 1.2)


def _raise_if_toolless(call: Call, failure: Failure) -> None:
    """It is believed only once the same request has been answered without tools."""
    named = failure.status in (400, 404, 422, 500, 501) and NO_TOOLS.search(failure.text.replace(call.model, ""))
    if named and "tools" in call.options and not failure.no_credit and call.messages[-1]["role"] != "tool":
        refusal = NoTools(tr("The model's server would not take the tools."))
        refusal.lasting = bool(UNSUPPORTED.search(failure.text)) and "schema" not in failure.text.lower()
        raise refusal


def _has_pictures(call: Call) -> bool:
    return any(not isinstance(message["content"], str) for message in call.messages)


def text_of(message: ChatMessage) -> str:
    content = message["content"]
    if calls := message.get("tool_calls"):
        return f"{content}{orjson.dumps([call['function'] for call in calls]).decode()}"
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
