"""How much of the helper model one use of a tool may have."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from time import monotonic
from typing import Any, TypeAlias

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.models.helper import Helper, Shape

# Gives a normalised row for each text, or None when there is no embedder.
Embed: TypeAlias = Callable[[Sequence[str]], Awaitable[Any]]
Progress: TypeAlias = Callable[[str], None]
CALLS_A_QUESTION = 2  # `Helper.typed` asks once more after an invalid answer
MAX_MISSES = 2


class Allowance:
    """Gives None once the model is spent, late, failing or useless, so that the tool goes on by its plain route."""

    def __init__(self, helper: Helper, calls: int, seconds: float) -> None:
        self.helper, self.seconds = helper, seconds
        self.failure: UserError | None = None
        self._calls, self._deadline, self._misses = calls, monotonic() + seconds, 0

    @property
    def open(self) -> bool:
        in_time = monotonic() < self._deadline
        return in_time and self._calls >= CALLS_A_QUESTION and self._misses < MAX_MISSES and not self.failure

    async def typed(self, shape: type[Shape], instruction: str, material: str, max_tokens: int) -> Shape | None:
        if not self.open:
            return None
        self._calls -= CALLS_A_QUESTION
        try:
            async with asyncio.timeout(self._deadline - monotonic()):
                answer = await self.helper.typed(shape, instruction, material, max_tokens)
        except TimeoutError:
            self.failure = UserError(tr("The model took too long to answer. Try again in a moment."))
            return None
        except UserError as error:
            self.failure = error
            return None
        self._misses = 0 if answer else self._misses + 1
        return answer

    def fitting(self, texts: list[str], beside: str) -> list[str]:
        """The first texts that fit a prompt with `beside`, and always one."""
        room = self.helper.context_tokens - self.helper.count(beside) - 100
        kept: list[str] = []
        for text in texts:
            room -= self.helper.count(text)
            if room < 0:
                return kept or [text[: max(200, len(text) + 4 * room)]]
            kept.append(text)
        return kept
