"""What a reply and /memories cost as one indexed chat grows.

    python -m benchmarks.recall_growth CONVERSATIONS.jsonl [--turns 10000 100000] [--folder FOLDER]

The file is the one that `benchmarks.recall` reads. Its turns are repeated to fill a private chat, with each first
speaker as the user. A text is embedded once, and its repeats get that vector with some noise. The two sizes have a bot
each, and take turns. Costs are CPU time, of this process and Redis together, with a model that answers at once.
"""

import argparse
import asyncio
import json
from collections.abc import Sequence
from contextlib import AsyncExitStack
from datetime import datetime, timedelta
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.companion import remember
from benchmarks.growth import cost
from greenroom.bot.index.embedder import Rows
from tests.harness import Stage, staged

NOISE = 0.02  # in each dimension, which leaves a repeat about 0.93 like the first
QUESTIONS = 30


async def fill(stage: Stage, conversations: list[Any], size: int, known: dict[str, Rows]) -> None:
    embedder, random = stage.services.index.embedder, np.random.default_rng(0)
    embed = embedder.embed

    async def reusing(texts: Sequence[str], *, questions: bool = False) -> Rows | None:
        if questions or not texts:
            return await embed(texts, questions=questions)
        if new := [text for text in texts if text not in known]:
            known.update(zip(new, await embed(new), strict=True))
        rows = np.array([known[text] for text in texts]) + random.normal(0, NOISE, (len(texts), embedder.size))
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    lines = [
        ("user" if turn["speaker"] == chat["turns"][0]["speaker"] else "assistant", turn["text"])
        for chat in conversations
        for turn in chat["turns"]
    ]
    turns = [
        {"speaker": speaker, "text": text, "time": (datetime(2023, 1, 1) + timedelta(minutes=10 * place)).isoformat()}
        for place, (speaker, text) in enumerate(islice(cycle(lines), size))
    ]
    with patch.object(embedder, "embed", reusing):
        await remember(stage, stage.person("Ana"), {"turns": turns})


async def measure(path: Path, sizes: list[int], folder: Path) -> None:
    conversations = [json.loads(line) for line in path.read_text().splitlines()]
    name = conversations[0]["turns"][0]["speaker"]
    asked = [question["question"] for question in conversations[0]["questions"] if name in question["question"]]
    messages = {
        "A reply about oneself": [text.replace(f"{name}'s", "my").replace(name, "I") for text in asked[:QUESTIONS]],
        "“What do you know about me?”": ["What do you know about me?"] * 9,
        "/memories": ["/memories"] * 9,
        "/memories with words": [f"/memories {word}" for word in ("pottery", "dog", "camping", "school", "book")],
    }
    async with AsyncExitStack() as stack:
        stages, known = [await stack.enter_async_context(staged(folder / str(size))) for size in sizes], {}
        for stage, size in zip(stages, sizes, strict=True):
            if (await stage.services.index.status(wait=True)).turns < size:
                await fill(stage, conversations, size, known)
            await stage.finish_jobs()
            print(f"Indexed {(await stage.services.index.status()).turns:,} turns.", flush=True)
        print(f"| | {sizes[0]:,} turns | {sizes[1]:,} turns | Times | Longest stretch |\n|---|---|---|---|---|")
        for row, texts in messages.items():
            costs: list[list[tuple[float, float]]] = [[], []]
            for text in texts:
                for stage, its in zip(stages, costs, strict=True):
                    await stage.person("Ana").says("/new")
                    its.append(await cost(stage, partial(stage.person("Ana").says, text), 1))
            before, after = (median(spent for spent, _ in its) for its in costs)
            stretch = median(longest for _, longest in costs[1])
            print(f"| {row} | {before:,.0f} ms | {after:,.0f} ms | {after / before:.2f} | {stretch:.0f} ms |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("conversations", type=Path)
    parser.add_argument("--turns", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--folder", type=Path, help="keeps the filled stores for the next run")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        asyncio.run(measure(arguments.conversations, arguments.turns, arguments.folder or Path(temporary)))
