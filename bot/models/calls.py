"""Tool calls, as they come from a model and as they go back to it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any

from greenroom.bot.base.text import well_formed


@dataclass
class ToolCall:
    id: str = ""
    name: str = ""
    arguments: str = ""  # JSON, if the model got it right
    index: int | None = None
    signature: Any = field(default=None, repr=False)  # Gemini refuses the next request unless this comes back

    @property
    def parsed(self) -> dict[str, Any] | None:
        """Never repaired: that would turn a call that was cut short into a valid, wrong one."""
        try:
            parsed = json.loads(self.arguments.strip() or "{}")
            whole = json.loads(well_formed(json.dumps(parsed, ensure_ascii=False)))
        except (ValueError, RecursionError):
            return None
        return whole if isinstance(whole, dict) else None

    @property
    def as_sent(self) -> dict[str, Any]:
        """Servers parse the earlier calls too, and refuse the request if one is broken."""
        function = {"name": self.name or "unnamed", "arguments": json.dumps(self.parsed or {}, ensure_ascii=False)}
        signed = {"extra_content": self.signature} if self.signature else {}
        return {"id": self.id, "type": "function", "function": function, **signed}


def join_delta(calls: list[ToolCall], delta: dict[str, Any]) -> None:
    """Servers mark the pieces of a call by index, by id or not at all, and some give every call the same mark."""
    function, index, id = delta.get("function") or {}, delta.get("index"), delta.get("id")
    name, piece = function.get("name") or "", function.get("arguments") or ""
    call = next((one for one in reversed(calls) if index in (None, one.index) and (not id or id == one.id)), None)
    if not call or (name and piece and call.arguments and call.parsed is not None):
        calls.append(call := ToolCall(id or "", index=index))
    call.name = call.name or well_formed(name)
    call.arguments += piece if isinstance(piece, str) else json.dumps(piece)
    call.signature = delta.get("extra_content") or call.signature


def with_own_ids(calls: Sequence[ToolCall]) -> Sequence[ToolCall]:
    """Each result must name one call."""
    for place, call in enumerate(calls):
        if not call.id or any(call.id == earlier.id for earlier in calls[:place]):
            call.id = token_hex(5)[:9]  # the one length that Mistral takes
    return calls
