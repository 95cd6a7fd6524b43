"""A model as tools and jobs use it: one question, one whole answer, paid for by someone."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from json_repair import loads as repair_json
from pydantic import BaseModel, ValidationError

from greenroom.bot.models.calls import ToolCall

Shape = TypeVar("Shape", bound=BaseModel)
ChatMessage = dict[str, Any]  # `role` and `content`, as the protocol has them


@dataclass(frozen=True, slots=True)
class Completion:
    text: str  # without reasoning
    finish_reason: str
    model: str
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int = 0
    estimated: bool = False  # the server gave no usage figures
    id: str = ""
    calls: Sequence[ToolCall] = ()
    reasoning: dict[str, Any] = field(default_factory=dict, repr=False)  # fields that must go back with the calls


@dataclass(frozen=True)
class Helper:
    """Every call raises UserError if the model cannot be reached or a budget is spent."""

    complete: Callable[[Sequence[ChatMessage], dict[str, Any]], Awaitable[Completion]]
    count: Callable[[str], int]  # tokens in a text
    context_tokens: int  # what a prompt may hold

    async def text(self, instruction: str, material: str, max_tokens: int = 500) -> str:
        answer = await self.complete(_exchange(instruction, material), {"max_tokens": max_tokens, "temperature": 0})
        return answer.text.strip()

    async def typed(self, shape: type[Shape], instruction: str, material: str, max_tokens: int = 500) -> Shape | None:
        """Ask for JSON, and once more if it is invalid. Servers may ignore schemas: show the shape in `instruction`."""
        schema = {"type": "json_schema", "json_schema": {"name": shape.__name__, "schema": shape.model_json_schema()}}
        options = {"max_tokens": max_tokens, "temperature": 0, "response_format": schema}
        messages = _exchange(instruction, material)
        for _ in range(2):
            answer = await self.complete(messages, options)
            try:
                return _parse(shape, answer)
            except ValueError as error:
                problem = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
            messages = _exchange(f"{instruction}\n\nAn earlier try failed ({problem}). Give only the JSON.", material)
        return None


def _exchange(instruction: str, material: str) -> list[ChatMessage]:
    return [{"role": "system", "content": instruction}, {"role": "user", "content": material}]


def _parse(shape: type[Shape], answer: Completion) -> Shape:
    # Repair would turn a cut-off answer into a valid, wrong one.
    if answer.finish_reason == "length":
        raise ValueError("it was too long")
    return shape.model_validate(repair_json(answer.text[max(answer.text.find("{"), 0) : answer.text.rfind("}") + 1]))
