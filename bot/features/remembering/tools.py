"""What a persona may do with memory by itself. It does the work of /memories, /remember and /forget."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated

from pydantic import Field

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Notice, Source
from greenroom.bot.base.text import shorten
from greenroom.bot.features.remembering import commands, forget as forgetting, memories
from greenroom.bot.reply import Request, tool
from greenroom.bot.reply.confirming import PRESS

TURN_CHARACTERS = 1000
Words = Annotated[str, Field(min_length=1)]


@tool(does="search past conversations", command="/memories", progress=translatable("Thinking back…"))
async def search_memory(request: Request, query: Words) -> list[Source]:
    """Search earlier conversations for something that was said and is not in view."""
    # A person may read all that the chat may recall; a persona only what it witnessed.
    found = await memories.search_turns(replace(request, reach=request.audience), query)
    return [
        Source(f"{turn.name}, in conversation", shorten(turn.whole_text, TURN_CHARACTERS), when, turn=turn.id)
        for turn in found
        if turn not in request.repeating and turn not in request.replacing
        for when in [f"{datetime.fromtimestamp(turn.at, request.setup.zone):%Y-%m-%d %H:%M}"]
    ]


@tool(stores=True, outside=False, does="pin a note", command="/remember", progress=translatable("Taking a note…"))
async def remember(request: Request, text: Words) -> Notice:
    """Save a lasting note, when the person asks you to remember something."""
    # The note is the model's wording, so it takes none of the message's outside text with it.
    await commands.remember.run(replace(request, message=replace(request.message, parts=(), pieces=())), text)
    return Notice(tr("Noted: {text}", text=text))


async def _forget(request: Request, words: str) -> Notice:
    result = await forgetting.forget.run(request, words)
    assert isinstance(result, Notice)
    return result


async def _what_would_go(request: Request, words: str) -> str:
    return (await _forget(replace(request, confirmed=False), words)).text.removesuffix(tr(PRESS)).strip()


@tool(stores=True, confirm=True, outside=False, preview=_what_would_go, does="erase anything", command="/forget")
async def forget(request: Request, words: Annotated[Words, "a few words that it holds, or `me` for all"]) -> Notice:
    """Erase something that the person said, when they ask you to forget it."""
    return await _forget(request, words)
