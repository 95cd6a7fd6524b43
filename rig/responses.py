"""The stand-in model's Responses API. It keeps nothing, and so insists that its reasoning comes back."""

import json
import re
from typing import Any

from aiohttp import web

from .base import Json, Refused, json_response

PARAMETERS = {"model", "input", "store", "stream", "include", "temperature", "max_output_tokens", "text"}


def _check(body: Json) -> None:
    if unknown := body.keys() - PARAMETERS - {"tools", "tool_choice"}:
        raise Refused(400, f"Unknown parameter: '{min(unknown)}'.")
    if any("name" not in tool for tool in body.get("tools", [])):
        raise Refused(400, "Missing required parameter: 'tools[0].name'.")
    kinds = "".join(
        {"reasoning": "r", "function_call": "c", "function_call_output": "o"}.get(item.get("type"), "m")
        for item in body["input"]
    )
    if not re.fullmatch("m+(rm?c+o+)*", kinds) or kinds.count("c") != kinds.count("o"):
        raise Refused(400, "A 'function_call' was provided without its 'reasoning' item or its output.")
    if any(item.get("encrypted_content") != "sealed" for item in body["input"] if item.get("type") == "reasoning"):
        raise Refused(404, "Item not found. Items are not persisted when `store` is set to false.")


async def respond(model: Any, request: web.Request, seen: Any) -> web.StreamResponse:
    _check(body := seen.body)
    calls = model.calls(seen)
    seen.reply = "".join(call.words for call in calls) if calls else model.reply(seen)
    sealed = {"encrypted_content": "sealed"} if "reasoning.encrypted_content" in body.get("include", []) else {}
    output: list[Json] = [{"type": "reasoning", "id": f"rs_{seen.id}", "summary": [], **sealed}]
    if seen.reply:
        output.append({"type": "message", "content": [{"type": "output_text", "text": seen.reply}]})
    for n, call in enumerate(calls):
        output.append(
            {"type": "function_call", "call_id": f"call_{seen.id}_{n}", "name": call.name, "arguments": call.json}
        )
    usage = {"input_tokens": len(seen.prompt) // 4, "output_tokens": len(seen.reply.split()) + len(calls)}
    whole = {"id": f"resp_{seen.id}", "object": "response", "status": "completed", "output": output, "usage": usage}
    if not body.get("stream"):
        return json_response(whole)
    events: list[Json] = [{"type": "response.created", "response": {"status": "in_progress"}}]
    for item in output:
        events.append(
            {"type": "response.output_item.added", "item": item | {"encrypted_content": "se", "arguments": ""}}
        )
        words = re.findall(r"\s*\S+", seen.reply) if item["type"] == "message" else []
        events += [{"type": "response.output_text.delta", "delta": word} for word in words]
        events.append({"type": "response.output_item.done", "item": item})
    await (stream := web.StreamResponse(headers={"Content-Type": "text/event-stream"})).prepare(request)
    for event in [*events, {"type": "response.completed", "response": whole}]:
        await stream.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
    return stream
