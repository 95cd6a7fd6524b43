"""Doing once what cannot be taken back, although a turn is replayed after a crash."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import orjson

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import File, UserError
from greenroom.bot.chats.inbox import WORK
from greenroom.bot.reply.request import Request
from greenroom.bot.reply.tools import Tool, ToolResult
from greenroom.bot.store import pack, retry_redis, unpack

FIELD = "tool "  # in the record of the attempt, which goes when the turn is committed
UNKNOWN = translatable(
    "This was begun and then interrupted, so it may or may not have been done. It was not tried again."
)


@dataclass(frozen=True)
class _Entry:
    result: ToolResult | None = None  # None while it runs
    files: list[tuple[str, str]] = field(default_factory=list)  # the receipt's, in base64

    @classmethod
    def of(cls, result: ToolResult) -> "_Entry":
        receipt = result.receipt
        files = [(file.name, b64encode(file.data).decode()) for file in receipt.files] if receipt else []
        return cls(replace(result, receipt=receipt and replace(receipt, files=())), files)

    def opened(self) -> ToolResult | None:
        if not (self.result and self.result.receipt):
            return self.result
        files = [File(name, b64decode(data)) for name, data in self.files]
        return replace(self.result, receipt=replace(self.result.receipt, files=files))


def signature(tool: Tool, arguments: Mapping[str, Any]) -> str:
    """A replay gets new call ids, so a call is known by this."""
    return f"{tool.name} {orjson.dumps(arguments, option=orjson.OPT_SORT_KEYS).decode()}"


def journalled(request: Request) -> dict[str, ToolResult | None]:
    """By signature: what has been done for this message, or None for what was only begun."""
    work = request.screen.front.work
    return {name.removeprefix(FIELD): unpack(_Entry, work[name]).opened() for name in work if name.startswith(FIELD)}


async def once(request: Request, tool: Tool, arguments: Mapping[str, Any]) -> ToolResult:
    """Run a tool that acts at once, unless an earlier attempt at this message did."""
    front, redis, name = request.screen.front, request.services.redis, FIELD + signature(tool, arguments)

    async def record(entry: _Entry) -> None:
        front.work[name] = packed = pack(entry)
        await retry_redis(lambda: redis.hset(WORK(front.queue), name, packed))

    if name in front.work:
        if done := unpack(_Entry, front.work[name]).opened():
            return done
        raise UserError(tr(UNKNOWN))
    if tool.spends:
        await request.services.usage.check(request.payer)
    await record(_Entry())
    try:
        result = ToolResult.of(await tool.apply(tool.run, request, arguments))
    except UserError:  # the tool itself says that it failed, so it may be tried again
        del front.work[name]
        await retry_redis(lambda: redis.pipeline().hdel(WORK(front.queue), name).execute())
        raise
    await record(_Entry.of(result))
    return result
