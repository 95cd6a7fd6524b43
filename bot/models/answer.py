"""A model's answer, as it comes in."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import orjson

from greenroom.bot.base.text import well_formed
from greenroom.bot.models.quirks import Failure
from greenroom.bot.models.reasoning import opens_unmarked, without_reasoning

LONGEST_ANSWER = 200_000  # characters; a model in a loop would otherwise never end


@dataclass
class Answer:
    on_text: Callable[[str], bool] | None
    held_back: bool  # this model's last answer began in mid-reasoning
    raw: str = ""
    finish_reason: str = ""
    usage: dict[str, Any] = field(default_factory=dict)
    id: str = ""
    enough: bool = False

    @property
    def text(self) -> str:
        return well_formed(without_reasoning(self.raw).strip())

    @property
    def unmarked_reasoning(self) -> bool:
        return opens_unmarked(self.raw)

    def add(self, data: bytes) -> None:
        """Take a streamed chunk, or a whole response."""
        try:
            chunk = orjson.loads(data)
        except orjson.JSONDecodeError:
            chunk = json.loads(data)  # accepts half a surrogate pair
        if error := chunk.get("error"):  # some servers report errors inside a 200
            code = error.get("code") if isinstance(error, dict) else None
            raise Failure(code if isinstance(code, int) else 500, str(error))
        self.id = chunk.get("id") or self.id
        self.usage = chunk.get("usage") or self.usage
        for choice in (chunk.get("choices") or ())[:1]:
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
            part = choice.get("delta") or choice.get("message") or {}
            if content := part.get("content") or part.get("refusal"):
                self._extend(content if isinstance(content, str) else "".join(p.get("text", "") for p in content))

    def _extend(self, content: str) -> None:
        self.raw += content
        if len(self.raw) > LONGEST_ANSWER:
            self.enough, self.finish_reason = True, "length"
        self.held_back = self.held_back and not self.unmarked_reasoning
        if self.on_text and not self.held_back and self.on_text(without_reasoning(self.raw, finished=False)):
            self.enough, self.finish_reason = True, "stop"
