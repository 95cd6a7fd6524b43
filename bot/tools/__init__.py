"""Look-ups and maths. They know nothing of chats: each takes a question, a helper model and a way to show progress."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from greenroom.bot.tools.allowance import Allowance

if TYPE_CHECKING:
    from aiohttp import ClientSession

    from greenroom.bot.base.settings import Settings
    from greenroom.bot.models.helper import Helper
    from greenroom.bot.store.types import Store
    from greenroom.bot.tools.maths.calculator import Calculator
    from greenroom.bot.tools.maths.results import Worked
    from greenroom.bot.tools.websearch import Searched
    from greenroom.bot.tools.wiki.api import Wikipedia
    from greenroom.bot.tools.wiki.findings import Research

# Gives a normalised row for each text, or None when there is no embedder.
Embed: TypeAlias = Callable[[Sequence[str]], Awaitable[Any]]
Progress: TypeAlias = Callable[[str], None]

MODEL_SECONDS = 60
LOCAL_MODEL_SECONDS = 180
RESEARCH_CALLS = 40


class Tools:
    """Each tool is imported on its first use. All raise UserError when a look-up fails."""

    def __init__(self, settings: Settings, redis: Store, http: ClientSession, embed: Embed) -> None:
        self._settings, self._redis, self._http, self._embed = settings, redis, http, embed

    @cached_property
    def calculator(self) -> Calculator:
        from greenroom.bot.tools.maths.calculator import Calculator

        return Calculator()

    @cached_property
    def wikipedia(self) -> Wikipedia:
        from greenroom.bot.tools.wiki.api import Wikipedia

        return Wikipedia(self._settings, self._redis, self._http)

    def _allow(self, helper: Helper, calls: int) -> Allowance:
        return Allowance(helper, calls, LOCAL_MODEL_SECONDS if self._settings.local_model else MODEL_SECONDS)

    async def calculate(self, problem: str, helper: Helper, progress: Progress) -> Worked:
        return await self.calculator.solve(problem, self._allow(helper, 2), progress)

    async def research(self, question: str, helper: Helper, progress: Progress) -> Research:
        from greenroom.bot.tools.wiki.research import Researcher

        model = self._allow(helper, RESEARCH_CALLS)
        researcher = Researcher(self.wikipedia, self.calculator, self._embed, model, progress)
        return await researcher.research(question, self._settings.wikipedia_language)

    async def search_web(self, question: str, helper: Helper, progress: Progress) -> Searched:
        from greenroom.bot.tools.websearch import search

        model = self._allow(helper, 2 * self._settings.search_steps)
        return await search(self._settings, self._http, question, model, progress)

    async def image_prompt(self, idea: str, helper: Helper, progress: Progress) -> str:
        from greenroom.bot.tools.image_prompt import compose

        return await compose(idea, self._allow(helper, 2), progress)

    async def close(self) -> None:
        if "calculator" in vars(self):
            await self.calculator.close()
