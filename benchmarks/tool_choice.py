"""How often the configured model first calls the right tool, or rightly none, with the bot's own prompt and tools.

The 60 requests are model-written and model-labelled: 20 each in English, Spanish and German. Each is the first message
of a private chat. No tool is run. The model comes from the usual settings.
"""

import argparse
import asyncio
from collections import Counter
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from time import time

from greenroom.bot.base.settings import UNSET, load_settings
from greenroom.bot.chats.usage import Payer
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply.feature import all_tools
from greenroom.bot.reply.material import Material
from greenroom.bot.reply.offering import WITH_TOOLS, usable_by, why_off
from greenroom.bot.reply.prompt import render
from greenroom.wiring import open_services

LANGUAGES = ("en", "es", "de")
# The right tool, or none, then a request in each language.
REQUESTS = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8")


async def measure(folder: Path) -> None:
    apart = {"data_dir": folder, "redis_url": UNSET, "qdrant_url": ""}
    async with open_services(settings := load_settings().model_copy(update=apart)) as services:
        model = services.models.default
        allowed = [tool for tool in all_tools(services).values() if not why_off(settings, tool)]
        tools, cause = usable_by(services, model, allowed)
        if not tools:
            raise SystemExit(cause or "No tools are on.")
        options = {"tools": [tool.definition for tool in tools], "temperature": 0, "max_tokens": 80}
        right, asked = Counter[str](), Counter[str]()
        for row in REQUESTS.strip().splitlines():
            wanted, *texts = row.split(" | ")
            for language, text in zip(LANGUAGES, texts, strict=True):
                answer = await services.complete(Payer("", ""), model, render(_material(text)), options)
                chosen = answer.calls[0].name if answer.calls else "none"
                groups = ["all", language, "needs none" if wanted == "none" else "needs a tool"]
                asked.update(groups)
                right.update(groups * (chosen == wanted))
                print(f"{'ok  ' if chosen == wanted else 'MISS'} {chosen:15} {text}", flush=True)
    print(f"{model}, {len(tools)} tools:", ", ".join(f"{group} {right[group]}/{asked[group]}" for group in asked))


def _material(text: str) -> Material:
    return Material(
        persona="ada",
        name="Ada",
        instructions="You are Ada, a warm and brief companion.",
        now=datetime.now().astimezone(),
        setting="You are Ada, in a private chat.",
        abilities=[WITH_TOOLS],
        newest=[Turn(1, "chat", True, "sam", "Sam", text, time(), ("ada",))],
    )


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    with TemporaryDirectory() as data:
        asyncio.run(measure(Path(data)))
