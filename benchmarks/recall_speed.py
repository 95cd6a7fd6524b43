"""How long recall takes in a chat of 10,000 turns within a store of 100,000, and how fast those turns are indexed.

    python -m benchmarks.recall_speed CONVERSATIONS.jsonl [--chat 10000] [--store 100000]

The file is the one that `benchmarks.recall` reads; its turns are repeated to fill the chats. The measured chat is
embedded in full. The others get random dense vectors, since a filter keeps every search away from them.
"""

import argparse
import asyncio
import json
import resource
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter, process_time

import numpy as np

from benchmarks.recall import READER, fresh_services, lines_of, recalled, say
from greenroom.bot.base.messages import Person
from greenroom.bot.index import upkeep
from greenroom.bot.index.state import NO_KEYWORDS, NO_MEANING
from greenroom.bot.reply.services import Services
from greenroom.bot.store import defer
from greenroom.workers.runner import finish_jobs

SITTING = 1000


@asynccontextmanager
async def timed(what: str) -> AsyncIterator[None]:
    """Also reports how long the event loop was held, which is what a chat would notice."""
    stalls = [0.0, 0.0]

    async def watch() -> None:
        while True:
            slept = perf_counter()
            await asyncio.sleep(0.005)
            stalls.append((perf_counter() - slept - 0.005) * 1000)

    watching, began = asyncio.create_task(watch()), perf_counter()
    yield
    seconds = perf_counter() - began
    await asyncio.sleep(0.02)
    watching.cancel()
    usual = quantiles(stalls, n=100, method="inclusive")[98]
    print(f"{what}: {seconds:.1f} s; event loop held {usual:.0f} ms (p99), {max(stalls):.0f} ms (longest)", flush=True)


async def fill_other_chats(services: Services, lines: list[tuple[str, str, float]], count: int) -> None:
    source, random = cycle(lines), np.random.default_rng(0)
    for chat in range(count // SITTING):
        turns = await say(services, f"other:{chat}", list(islice(source, SITTING)))
        await upkeep.add_keywords(services.index)
        rows = random.normal(size=(len(turns), services.index.embedder.size))
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        with services.index.vectors() as vectors:
            ids = [turn.id for turn in turns]
            await vectors.set_dense(services.index.keeper.space, dict(zip(ids, rows.tolist(), strict=True)))
    await services.redis.delete(NO_MEANING.waiting)


async def time_recall(services: Services, what: str, asker: Person, questions: list[str]) -> None:
    times, cpu = [], process_time()
    for question in questions:
        began = perf_counter()
        await recalled(services, "measured", question, asker)
        times.append((perf_counter() - began) * 1000)
    cpu = (process_time() - cpu) * 1000 / len(times)
    print(f"Recall for {len(times)} questions {what}: ", end="")
    print(f"median {median(times):.1f} ms, p95 {quantiles(times, n=20)[18]:.1f} ms, {cpu:.1f} CPU ms")


async def measure(path: Path, chat_size: int, store_size: int) -> None:
    conversations = [json.loads(line) for line in path.read_text().splitlines()]
    lines = [line for conversation in conversations for line in lines_of(conversation)]
    questions = sorted({question["question"] for chat in conversations for question in chat["questions"]})
    async with fresh_services() as services:
        await finish_jobs(services)
        await fill_other_chats(services, lines, store_size - chat_size)
        # Numbered, so that no two texts are equal and every one is embedded.
        own = [(name, f"{text} {n}", at) for n, (name, text, at) in enumerate(islice(cycle(lines), chat_size))]
        for start in range(0, chat_size, SITTING):
            await say(services, "measured", own[start : start + SITTING])
        async with timed(f"{chat_size:,} turns searchable by keywords and by meaning"):
            async with timed(f"{chat_size:,} turns searchable by keywords"):
                indexing = asyncio.create_task(finish_jobs(services))
                while await NO_KEYWORDS.size(services.redis):
                    await asyncio.sleep(0.05)
            await indexing
        print(f"The store holds {(await services.index.status()).turns:,} turns.")
        await time_recall(services, "by someone else", READER, questions)
        # With her own name made "I", her statements are searched too.
        name = own[0][0]
        personal = [
            question.replace(f"{name}'s", "my").replace(name, "I") for question in questions if name in question
        ]
        await time_recall(services, "by a speaker about herself", Person(f"bench:{name}", name), personal)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"Peak memory: {peak >> (20 if sys.platform == 'darwin' else 10)} MiB")
        async with timed("Loading the index at a start"):
            await services.index.keeper.own.close()
            await services.index.keeper.check()
        async with timed("Compacting it"):
            defer(tx := services.redis.pipeline(), "compact_index")
            await tx.execute()
            await finish_jobs(services)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("conversations", type=Path)
    parser.add_argument("--chat", type=int, default=10_000)
    parser.add_argument("--store", type=int, default=100_000)
    arguments = parser.parse_args()
    asyncio.run(measure(arguments.conversations, arguments.chat, arguments.store))
