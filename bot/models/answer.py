"""A model's answer, as it comes in."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import orjson

from greenroom.bot.base.text import well_formed
from greenroom.bot.models import responses
from greenroom.bot.models.calls import ToolCall, join_delta
from greenroom.bot.models.quirks import Failure
from greenroom.bot.models.reasoning import first_mark, may_be_reasoning, without_reasoning
from greenroom.bot.models.written_calls import before_calls

LONGEST_ANSWER = 200_000  # characters; a model in a loop would otherwise never end
MOST_CALLS = 32
# Servers have their own words for how an answer ended. Any word that is not here is taken for a proper end.
ENDINGS = {
    "length": re.compile(r"length|max.*tokens|context|token.limit", re.I),
    "content_filter": re.compile(r"filter|safety|sensitive|recitation|refusal|block|prohibited|guardrail|spii", re.I),
    "error": re.compile(r"error|abort|cancel|fail|time.?out|interrupt|insufficient|overload|malformed", re.I),
}


@dataclass
class Answer:
    on_text: Callable[[str], bool] | None
    wary: int | None  # as in Quirks
    responses_api: bool = False
    tools: tuple[str, ...] = ()  # the names on offer
    raw: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    reasoning: dict[str, Any] = field(default_factory=dict)  # as in Completion
    finish_reason: str = ""
    usage: dict[str, Any] = field(default_factory=dict)
    id: str = ""
    enough: bool = False
    visible: int = 0  # characters that `on_text` was last given
    reasoned_apart: bool = False  # the server sent reasoning in a field of its own, so the text has none
    _released: bool = False
    _passed_on: int = 0

    @property
    def text(self) -> str:
        if self.wary and self.finish_reason != "stop" and not self.reasoned:
            return ""  # it ended before its reasoning did
        return well_formed(without_reasoning(self.raw).strip())

    @property
    def reasoned(self) -> bool:
        return self.reasoned_apart or bool(first_mark(self.raw))

    @property
    def unmarked_reasoning(self) -> bool:
        return first_mark(self.raw) == "closer"

    def add(self, data: bytes) -> None:
        """Take a streamed chunk, or a whole response."""
        try:
            chunk = orjson.loads(data)
        except orjson.JSONDecodeError:
            chunk = json.loads(data)  # accepts half a surrogate pair
        for one in responses.as_chunks(chunk) if self.responses_api else [chunk]:
            self._add(one)

    def pass_on(self) -> None:
        """Give `on_text` the visible text, if more has come."""
        if not self.on_text or self._passed_on == len(self.raw) or self._held_back():
            return
        text = before_calls(without_reasoning(self.raw, finished=False), self.tools)
        self._passed_on, self.visible = len(self.raw), len(text)
        if self.on_text(text):
            self.enough, self.finish_reason = True, "stop"

    def _add(self, chunk: dict[str, Any]) -> None:
        if error := chunk.get("error"):  # some servers report errors inside a 200
            code = error.get("code") if isinstance(error, dict) else None
            raise Failure(code if isinstance(code, int) else 500, str(error))
        self.id = chunk.get("id") or self.id
        self.usage = chunk.get("usage") or self.usage
        for choice in (chunk.get("choices") or ())[:1]:
            if said := choice.get("finish_reason"):
                self.finish_reason = next((name for name, words in ENDINGS.items() if words.search(said)), "stop")
            if self.finish_reason == "error":
                raise Failure(0)
            part = choice.get("delta") or choice.get("message") or {}
            self.reasoned_apart = self.reasoned_apart or bool(part.get("reasoning_content") or part.get("reasoning"))
            for name in ("reasoning_items", "reasoning_details", "reasoning_content"):
                if piece := part.get(name):
                    self.reasoning[name] = self.reasoning[name] + piece if name in self.reasoning else piece
            for delta in part.get("tool_calls") or ():
                join_delta(self.calls, delta)
                if len(self.calls) > MOST_CALLS or len(self.calls[-1].arguments) > LONGEST_ANSWER:
                    self.enough, self.finish_reason = True, "length"
                    return
            if content := part.get("content") or part.get("refusal"):
                self._extend(content if isinstance(content, str) else "".join(p.get("text", "") for p in content))

    def _extend(self, content: str) -> None:
        self.raw += content
        if len(self.raw) > LONGEST_ANSWER:
            self.enough, self.finish_reason = True, "length"

    def _held_back(self) -> bool:
        """Whether the text may be reasoning that had no opening tag. Only the closing tag would show that."""
        suspect = may_be_reasoning(self.raw) if self.wary is None else self.wary > 0
        self._released = self._released or (suspect and self.reasoned)
        return suspect and not self._released
