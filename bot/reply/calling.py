"""Running one tool call: its arguments, its time, its effects, and Confirm."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import orjson
from redis.exceptions import RedisError

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, Undeliverable, UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.reply.confirming import ask_first
from greenroom.bot.reply.journal import once, signature
from greenroom.bot.reply.request import Request
from greenroom.bot.reply.tools import Tool, ToolResult

log = logging.getLogger(__name__)

CONFIRMED = "confirmed-tools"  # the hidden command that Confirm runs
MOST_WAITING, MOST_SHOWN = 5, 3000  # calls; and characters of one call's arguments, since all of them must be shown
WAITS = "Not done yet. The person is shown a Confirm button under your reply: ask them to press it if they want this."


@dataclass
class Outcome:
    """What became of one call."""

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    result: ToolResult = field(default_factory=ToolResult)
    error: str = ""
    waits: bool = False  # for Confirm

    @property
    def told(self) -> str:
        """For the model, beside the sources."""
        if self.error or self.waits:
            return f"Error: {self.error}" if self.error else WAITS
        result, receipt = self.result, self.result.receipt or Notice()
        if result.text or result.sources:
            return result.text
        return "\n".join(filter(None, [receipt.text, receipt.block])) or "Done."

    @property
    def line(self) -> str:
        """For /why."""
        end = tr("waited for Confirm") if self.waits else tr("done")
        end = tr("failed: {reason}", reason=shorten(self.error, 200)) if self.error else end
        return "\n".join(
            filter(None, [f"• {shorten(written(self.name, self.arguments), 300)}: {end}", self.result.work])
        )


def written(name: str, arguments: Mapping[str, Any]) -> str:
    """On one line, with nothing in it that a reader could not see."""
    text = ", ".join(f"{key}={orjson.dumps(value).decode()}" for key, value in arguments.items())
    return f"{name}({''.join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)})"


async def run(request: Request, tool: Tool, arguments: Mapping[str, Any]) -> Outcome:
    """A failure is an outcome too, and leaves nothing in the transaction."""

    async def attempt() -> ToolResult:
        key = signature(tool, arguments)
        if key in request.acted:
            return ToolResult.of(request.acted[key])
        request.screen.progress(tr(tool.progress) or tr("Using {name}…", name=tool.name))
        if tool.acts_at_once:
            result = await once(request, tool, arguments)
        else:
            result = ToolResult.of(await tool.apply(tool.run, request, arguments))
        if tool.has_effects:
            request.acted[key] = result
            request.effects.keep()
        return result

    return await _guarded(request, tool, arguments, attempt)


async def hold(request: Request, tool: Tool, arguments: Mapping[str, Any]) -> Outcome:
    """Leave a call for the asker to confirm."""

    async def attempt() -> ToolResult:
        shown, queued = written(tool.name, arguments), len(request.tx.command_stack)
        if request.author.anonymous:
            raise UserError(tr("This needs Confirm, which nobody can press while they post anonymously."))
        if len(shown) > MOST_SHOWN or len(request.held) >= MOST_WAITING:
            raise UserError(tr("This needs Confirm, and is more than can be shown to the person at once."))
        preview = await tool.apply(tool.preview, request, arguments) if tool.preview else ""
        del request.tx.command_stack[queued:]
        call = (request.persona.id, tool.name, dict(arguments))
        request.held[signature(tool, arguments)] = (call, f"{shown}\n{preview}".strip())
        return ToolResult()

    outcome = await _guarded(request, tool, arguments, attempt)
    return replace(outcome, waits=not outcome.error)


def confirmation(request: Request) -> Notice:
    """One button for all that waits."""
    calls, shown = zip(*request.held.values(), strict=True)
    return ask_first(request, "\n".join([tr("Not done yet:"), *shown]), orjson.dumps(calls).decode(), CONFIRMED)


async def _guarded(request: Request, tool: Tool, arguments: Mapping[str, Any], attempt: Callable[[], Any]) -> Outcome:
    queued, turns, state, done = len(request.tx.command_stack), len(request.effects.turns), request.state, False
    try:
        async with asyncio.timeout(tool.seconds):
            outcome, done = Outcome(tool.name, arguments, await attempt()), True
            return outcome
    except UserError as error:
        reason = str(error)
    except TimeoutError:
        reason = tr("It took too long, and was stopped.")
        reason += f" {tr('It may have been done all the same.')}" * tool.acts_at_once
    except (RedisError, Undeliverable):
        raise
    except Exception:
        log.exception("The tool %s failed", tool.name)
        reason = tr("The tool failed. The bot's log has the details.")
    finally:
        if tool.has_effects and not done:
            del request.tx.command_stack[queued:], request.effects.turns[turns:]
            request.setup.state = state
    return Outcome(tool.name, arguments, error=reason)


def together(notices: Sequence[Notice | None]) -> Notice | None:
    given = [notice for place, notice in enumerate(notices) if notice and notice not in notices[:place]]
    if len(given) <= 1:
        return given[0] if given else None
    return Notice(
        "\n".join(notice.text for notice in given if notice.text),
        "\n\n".join(notice.block for notice in given if notice.block),
        list(dict.fromkeys(button for notice in given for button in notice.buttons)),
        [file for notice in given for file in notice.files],
    )
