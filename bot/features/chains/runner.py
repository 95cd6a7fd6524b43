"""Running a project's executions side by side, outside any chat."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from time import monotonic
from typing import Any

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.features.chains.project import Execution
from greenroom.bot.features.chains.record import Exchange, ExecutionRun, add_metrics, as_response
from greenroom.bot.features.chains.steps import take_step
from greenroom.bot.models.client import Call, Models
from greenroom.bot.models.helper import ChatMessage, Completion
from greenroom.bot.models.quirks import NoSuchModel
from greenroom.bot.personas import macros
from greenroom.bot.personas.schema import Persona


@dataclass(frozen=True)
class Runner:
    settings: Settings
    models: Models
    folder: Path
    find_persona: Callable[[str], Persona]
    model: str  # in place of the project's
    changed: Callable[[ExecutionRun], None]  # told of each step, and of a failure

    async def run(self, takes: Sequence[ExecutionRun], at_once: int) -> None:
        """A take that fails keeps its error, and the others go on."""
        waiting = iter(takes)

        async def work() -> None:
            for take in waiting:
                await self._play(take)

        await asyncio.gather(*(work() for _ in range(at_once)))

    async def _play(self, take: ExecutionRun) -> None:
        execution = take.execution
        persona = self.find_persona(execution.persona) if execution.persona else None
        own_model = persona.model if persona else ""
        model = self.models.resolve(self.model or execution.model or own_model)
        own = persona.model_dump(include={"temperature", "max_tokens"}, exclude_none=True) if persona else {}
        usual = {"max_tokens": self.models.reply_tokens} if self.models.reply_tokens else {}

        async def complete(messages: Sequence[ChatMessage], options: dict[str, Any]) -> Completion:
            return await self._call(take, model, messages, usual | own | options)

        try:
            while not take.done:
                await take_step(execution, take.progress, self._system(execution, persona), complete)
                self.changed(take)
        except UserError as error:
            hint = " It may have been retired: name another with --model." if isinstance(error, NoSuchModel) else ""
            take.error = f"{error}{hint}"
            self.changed(take)
        finally:
            take.save_result()

    def _system(self, execution: Execution, persona: Persona | None) -> str:
        if not persona:
            return execution.system
        now = datetime.now(self.settings.zone)
        character = macros.expand(persona.instructions, char=persona.name, user="the user", now=now, seed=execution.id)
        parts = [self.settings.instructions, f"You are {persona.name}.", character, persona.safety, execution.system]
        return "\n\n".join(filter(None, parts))

    async def _call(
        self, take: ExecutionRun, model: str, messages: Sequence[ChatMessage], options: dict[str, Any]
    ) -> Completion:
        take.requests += 1
        take.save_call("request", {"model": model, **options, "messages": messages})
        began = monotonic()
        try:
            answer = await self.models.complete(Call(model, messages, options, _unmetered, space="operator"))
        except UserError as error:
            take.save_call("response", {"error": {"message": str(error)}})
            raise
        prompt = take.execution.prompt(take.progress.step).file
        exchange = Exchange(prompt, messages[-1]["content"], answer, round((monotonic() - began) * 1000))
        take.exchanges.append(exchange)
        take.save_call("response", as_response(answer))
        add_metrics(self.folder, exchange)
        return answer


async def _unmetered(completion: Completion) -> None:
    """An experiment's figures go to its own metrics, not to the bot's usage."""
