"""The share of questions for which /wiki hands the persona every supporting paragraph.

Each line of the file is JSON with a `question`, its `source`, `paragraphs` (`title`, `text`, `supporting`) and
perhaps a `decomposition` (`question`, `answer`). All the paragraphs are served as one Wikipedia, on loopback.

What stands in for the model:
  none    nothing: every answer is invalid, so the plain route runs
  split   the labelled sub-questions, and nothing else
  gold    those, and each one's labelled answer when it occurs in the passages that were found for it
  local   the real local model
"""

import argparse
import asyncio
import json
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import mean
from time import perf_counter
from typing import Any

import aiohttp

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.index import open_index
from greenroom.bot.models.client import Call, Models
from greenroom.bot.models.helper import ChatMessage, Completion, Helper
from greenroom.bot.models.local.server import local_server
from greenroom.bot.store.connection import connect
from greenroom.bot.store.redis_server import private_redis
from greenroom.bot.tools.toolbox import Tools
from rig.vendors import Vendors

Case = dict[str, Any]


def articles_of(cases: Sequence[Case]) -> dict[str, str]:
    paragraphs: dict[str, list[str]] = defaultdict(list)
    for case in cases:
        for paragraph in case["paragraphs"]:
            paragraphs[paragraph["title"]].append(paragraph["text"])
    return {title: "\n".join(dict.fromkeys(texts)) for title, texts in paragraphs.items()}


def stand_in(case: Case, mode: str) -> Helper:
    steps = case.get("decomposition") or []
    filled = [re.sub(r"#(\d)", lambda found: steps[int(found[1]) - 1]["answer"], step["question"]) for step in steps]
    answers = {" ".join(question.split()): step["answer"] for question, step in zip(filled, steps, strict=True)}

    def reply(shape: str, material: str) -> dict[str, Any] | None:
        if mode != "none" and shape == "Plan":
            return {"parts": [step["question"] for step in steps] if material == case["question"] else []}
        if mode == "gold" and shape == "Reading":
            passages, _, question = material.rpartition("Question: ")
            if (answer := answers.get(question)) and answer.lower() in passages.lower():
                return {"passage": 0, "quotation": "", "answer": answer}
            return {"passage": 0, "quotation": "", "answer": ""}
        return None

    async def complete(messages: Sequence[ChatMessage], options: dict[str, Any]) -> Completion:
        text = json.dumps(reply(options["response_format"]["json_schema"]["name"], messages[-1]["content"]))
        return Completion(text, "stop", mode, 0, 0)

    return Helper(complete, lambda text: len(text) // 4, 16_000)


async def real_model(stack: AsyncExitStack, settings: Settings) -> Helper:
    models = Models(settings, await stack.enter_async_context(local_server(settings)))
    stack.push_async_callback(models.close)

    async def unmetered(_: Completion) -> None: ...

    async def complete(messages: Sequence[ChatMessage], options: dict[str, Any]) -> Completion:
        return await models.complete(Call(models.helper, messages, options, unmetered, space="benchmark"))

    return Helper(complete, models.count, models.budget(models.helper))


async def run(tools: Tools, vendors: Vendors, cases: Sequence[Case], helper: Callable[[Case], Helper]) -> str:
    reached, began, calls = [], perf_counter(), len(vendors.calls)
    for case in cases:
        try:
            sources = (await tools.research(case["question"], helper(case), lambda _: None)).sources
        except UserError as error:
            print(f"  {case['question']}: {error}", flush=True)
            sources = []
        shown = [" ".join(source.text.split()) for source in sources if source.url]
        assert len(shown) <= 6
        needed = [" ".join(paragraph["text"].split()) for paragraph in case["paragraphs"] if paragraph["supporting"]]
        reached.append(all(any(paragraph in text for text in shown) for paragraph in needed))
        print(f"{sum(reached)} of {len(reached)}", end="\r", file=sys.stderr, flush=True)
    seconds, requests = (perf_counter() - began) / len(cases), (len(vendors.calls) - calls) / len(cases)
    return f"{mean(reached):.2f} of {len(cases)} questions; {requests:.1f} requests and {seconds:.1f} s each"


async def measure(arguments: argparse.Namespace) -> None:
    cases = [json.loads(line) for line in arguments.file.read_text(encoding="utf-8").splitlines() if line.strip()]
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        vendors = await stack.enter_async_context(Vendors(articles_of(cases), every_word=arguments.every_word))
        settings = Settings(data_dir=folder, wikipedia_api_url=f"{vendors.url}/w/api.php", model=arguments.local_model)
        redis = connect(await stack.enter_async_context(private_redis(folder)))
        stack.push_async_callback(redis.aclose)
        index = await stack.enter_async_context(open_index(settings, redis))
        if not await index.embedder.ready():
            raise SystemExit("The embedder did not load.")
        tools = Tools(settings, redis, await stack.enter_async_context(aiohttp.ClientSession()), index.embed)
        stack.push_async_callback(tools.calculator.close)
        local = await real_model(stack, settings) if "local" in arguments.model else None
        for mode in arguments.model:
            for source in arguments.source or sorted({case["source"] for case in cases}):
                chosen = [case for case in cases if case["source"] == source][: arguments.first]
                if mode in ("none", "local") or chosen[0].get("decomposition"):

                    def helper(case: Case, mode: str = mode) -> Helper:
                        return local if local and mode == "local" else stand_in(case, mode)

                    print(f"{source}, {mode}: {await run(tools, vendors, chosen, helper)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument(
        "--model", nargs="+", choices=("none", "split", "gold", "local"), default=["none", "split", "gold"]
    )
    parser.add_argument("--source", nargs="+", help="only the questions of these data sets")
    parser.add_argument("--first", type=int, help="only so many questions of each data set")
    parser.add_argument("--every-word", action="store_true", help="a search finds only pages with all of its words")
    parser.add_argument("--local-model", default="", help="in place of the default local model")
    asyncio.run(measure(parser.parse_args()))
