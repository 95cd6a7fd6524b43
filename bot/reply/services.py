"""Everything that commands and jobs work with, wired once at start-up."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from aiohttp import ClientSession

from greenroom.bot.base.pool import Pool
from greenroom.bot.base.settings import Settings
from greenroom.bot.chats.access import Access
from greenroom.bot.chats.inbox import Inbox
from greenroom.bot.chats.state import Chats
from greenroom.bot.chats.usage import Payer, Usage, price
from greenroom.bot.index import Index
from greenroom.bot.memory.transcript import Transcript
from greenroom.bot.models.client import Call, Models
from greenroom.bot.models.gate import BACKGROUND
from greenroom.bot.models.helper import ChatMessage, Completion, Helper
from greenroom.bot.personas.roster import Personas
from greenroom.bot.speech.speech import Speech
from greenroom.bot.store import Store
from greenroom.bot.tools.toolbox import Tools

# What the task that calls a model wants done first.
before_model_call: ContextVar[Callable[[], Awaitable[None]] | None] = ContextVar("before_model_call", default=None)

PROMPTS_AT_ONCE = 16


@dataclass
class Services:
    settings: Settings
    redis: Store
    http: ClientSession
    pool: Pool
    models: Models
    personas: Personas
    transcript: Transcript
    chats: Chats
    access: Access
    usage: Usage
    inbox: Inbox
    index: Index
    speech: Speech
    tools: Tools
    running: dict[str, Any] = field(default_factory=dict)  # what a feature's `running` keeps, under a name of its own
    # Under overload, replies wait here: before they hold their history, and before recall's patience begins to run.
    assembling: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(PROMPTS_AT_ONCE))
    answering: set[str] = field(default_factory=set)  # the chats, for /metrics
    counts: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))  # since start, for /metrics

    async def complete(
        self,
        payer: Payer,
        model: str,
        messages: Sequence[ChatMessage],
        options: dict[str, Any],
        *,
        background: bool = False,
        on_text: Callable[[str], bool] | None = None,
        on_wait: Callable[[], None] | None = None,
    ) -> Completion:
        """Call a model, and count what it cost. Background calls give way to people who wait."""

        async def meter(done: Completion) -> None:
            cost = 0.0 if self.settings.local_model else price(done, self.models.base_url)
            tokens = done.prompt_tokens + done.completion_tokens
            for name, amount in (("model_calls", 1), ("model_tokens", tokens), ("model_dollars", cost or 0)):
                self.counts[name] += amount
            await self.usage.add(payer, model, tokens=tokens, cost=cost, estimated=done.estimated)

        if first := before_model_call.get():
            await first()
        space = BACKGROUND if background else payer.space or "operator"
        return await self.models.complete(Call(model, messages, options, meter, space, on_text, on_wait))

    def helper(self, payer: Payer, model: str = "", *, background: bool = False) -> Helper:
        """The helper model, or another, bound by the payer's budgets."""
        name = self.models.resolve(model or self.models.helper)

        async def complete(messages: Sequence[ChatMessage], options: dict[str, Any]) -> Completion:
            await self.usage.check(payer)
            return await self.complete(payer, name, messages, options, background=background)

        return Helper(complete, self.models.count, self.models.budget(name))
