"""OpenAI's Responses API, in the terms of Chat Completions. Nothing is stored on the server."""

from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
SHORTEST_LIMIT = 16  # it refuses less


def request_body(chat: Json) -> Json:
    body: Json = {name: chat[name] for name in ("model", "temperature", "tool_choice", "include") if name in chat}
    body |= {"store": False, "input": [item for message in chat["messages"] for item in _items(message)]}
    if limit := chat.get("max_completion_tokens") or chat.get("max_tokens"):
        body["max_output_tokens"] = max(limit, SHORTEST_LIMIT)
    # Strict schemas, which are its default, allow no optional field.
    if tools := chat.get("tools"):
        body["tools"] = [{"type": "function", "strict": False, **tool["function"]} for tool in tools]
    if shape := chat.get("response_format"):
        schema = {"strict": False, **shape["json_schema"]} if "json_schema" in shape else {}
        body["text"] = {"format": {"type": shape["type"], **schema}}
    return body


def _items(message: Json) -> Iterator[Json]:
    content = message["content"]
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}
        return
    yield from message.get("reasoning_items", ())
    if content:
        yield {"role": message["role"], "content": content if isinstance(content, str) else list(map(_part, content))}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _part(part: Json) -> Json:
    if part["type"] == "text":
        return {"type": "input_text", "text": part["text"]}
    return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}


def as_chunks(event: Json) -> Iterator[Json]:
    """A streamed event, or a whole response, as Chat Completions would have sent it."""
    match event.get("type"):
        case "response.output_text.delta" | "response.refusal.delta":
            yield _chunk({"content": event["delta"]})
        case "response.output_item.done":  # when it is only added, its encrypted reasoning may be incomplete
            yield _finished(event["item"])
        case "response.completed" | "response.incomplete" | "response.failed":
            yield _ending(event["response"])
        case "error":
            yield {"error": event.get("error") or event}
        case None:
            for item in event.get("output") or ():
                parts = item["content"] if item["type"] == "message" else ()
                yield _chunk({"content": "".join(part.get("text") or part.get("refusal", "") for part in parts)})
                yield _finished(item)
            yield _ending(event)


def _chunk(delta: Json, finish_reason: str = "") -> Json:
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}]}


def _finished(item: Json) -> Json:
    if item["type"] == "function_call":
        function = {"name": item["name"], "arguments": item["arguments"]}
        return _chunk({"tool_calls": [{"id": item["call_id"], "function": function}]})
    if item["type"] == "reasoning":
        # Without its content it would be looked for on the server, where nothing is kept.
        return _chunk({"reasoning": True, "reasoning_items": [item] if item.get("encrypted_content") else []})
    return {}


def _ending(response: Json) -> Json:
    used = response.get("usage") or {}
    usage = {
        "prompt_tokens": used.get("input_tokens"),
        "completion_tokens": used.get("output_tokens"),
        "prompt_tokens_details": used.get("input_tokens_details"),
    }
    reason = (response.get("incomplete_details") or {}).get("reason") or response.get("status") or "stop"
    return _chunk({}, reason) | {"id": response.get("id"), "usage": usage, "error": response.get("error")}
