"""Running an execution, one prompt at a time."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.features.chains.project import Execution, Prompt
from greenroom.bot.features.chains.schema import as_text
from greenroom.bot.models.helper import ChatMessage, Completion
from greenroom.bot.models.quirks import TooLong

Complete = Callable[[Sequence[ChatMessage], dict[str, Any]], Awaitable[Completion]]
AGAIN = "That was not a valid JSON object. Answer again with the JSON object alone."


@dataclass
class Progress:
    """How far an execution has come. It is plain data, so that a chat can keep it between messages."""

    values: dict[str, str]
    step: int = 0
    history: list[ChatMessage] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def advance(self, prompt: Prompt, reply: str) -> None:
        if prompt.save_as:
            self.values[prompt.save_as] = reply.strip()
        self.step += 1


@dataclass(frozen=True)
class Reply:
    text: str
    fields: dict[str, str]  # of a JSON reply


async def take_step(execution: Execution, progress: Progress, system: str, complete: Complete) -> Reply:
    """Send the next prompt, and take in its reply. Raises UserError."""
    prompt = execution.prompt(progress.step)
    progress.warnings += prompt.unknown(progress.values)
    asked = [{"role": "user", "content": prompt.fill(progress.values)}]

    async def send(new: list[ChatMessage], options: dict[str, Any]) -> Completion:
        if prompt.alone:
            return await complete(new, options)
        while True:
            opening = [{"role": "system", "content": system}] if system else []
            try:
                return await complete([*opening, *progress.history, *new], options)
            except TooLong:
                if not progress.history:
                    raise
                del progress.history[: 2 * max(1, len(progress.history) // 4)]
                progress.warnings.append(
                    f"{execution.id}: the history outgrew the model, so its oldest part was dropped."
                )

    answer = await send(asked, execution.options)
    fields = fields_of(answer.text, execution.fix_json) if execution.json else {}
    if fields is None:
        again = [*asked, {"role": "assistant", "content": answer.text or "…"}, {"role": "user", "content": AGAIN}]
        answer = await send(again, {"response_format": {"type": "json_object"}} | execution.options)
        if (fields := fields_of(answer.text, execution.fix_json)) is None:
            raise UserError(
                tr("The reply to {file} was not a JSON object, twice.", file=prompt.file) + _hint(answer, execution)
            )
    if not answer.text.strip():
        raise UserError(tr("The reply to {file} was empty.", file=prompt.file) + _hint(answer, execution))
    if not prompt.alone:
        progress.history += [*asked, {"role": "assistant", "content": answer.text}]
    progress.values |= fields
    progress.advance(prompt, answer.text)
    return Reply(answer.text, fields)


def _hint(answer: Completion, execution: Execution) -> str:
    if answer.finish_reason == "length":
        return " " + tr("It was cut off: raise max_tokens.")
    mendable = not execution.fix_json and fields_of(answer.text, fix=True) is not None
    return " " + tr("It has one inside: set `fixJson: true`.") if mendable else ""


def fields_of(reply: str, fix: bool) -> dict[str, str] | None:
    """The fields of a JSON object, which `fix` lets lie within prose. Broken JSON is never guessed at."""
    decoder = json.JSONDecoder(strict=False)  # models put real line breaks in their strings
    start = re.search(r'\{\s*"', reply) or re.search(r"\{\s*\}", reply) if fix else None
    try:
        found = decoder.raw_decode(reply, start.start())[0] if start else decoder.decode(reply)
    except (ValueError, RecursionError):
        return None
    if not isinstance(found, dict):
        return None
    # Half of an escaped emoji is valid JSON, but cannot be saved or sent on.
    return {_whole(name): _whole(as_text(value)) for name, value in found.items()}


def _whole(text: str) -> str:
    return text.encode(errors="replace").decode()
