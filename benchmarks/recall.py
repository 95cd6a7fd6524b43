"""How much of a question's evidence recall finds in 6,000 characters, beside three baselines.

    python -m benchmarks.recall CONVERSATIONS.jsonl [--embedder NAME]

Each line holds `id`, `turns` (`id`, `speaker`, `time`, `text`) and `questions` (`question`, `category`, `evidence`),
as made from LoCoMo (Maharana et al. 2024). Every turn goes through the transcript, the jobs and Qdrant Edge, and every
question through `recall` as a reply calls it. The baselines read the same store.
"""

import argparse
import asyncio
import json
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any
from zoneinfo import ZoneInfo

from greenroom.bot.base.messages import Person
from greenroom.bot.base.settings import Settings
from greenroom.bot.index import points
from greenroom.bot.index.keywords import encode_question
from greenroom.bot.index.vectors import Search
from greenroom.bot.memory.turns import Audience, Conversation, Turn
from greenroom.bot.recall.search import recall
from greenroom.bot.reply.services import Services
from greenroom.wiring import open_services
from greenroom.workers.runner import finish_jobs

CHARS = 6000
READER = Person("bench:reader", "Reader")
PERSONA = "guide"
# Written for this benchmark, to show how much is recalled when nothing is called for.
SMALL_TALK = ["hi", "thanks lol", "good morning!", "haha ok", "How are you doing today?", "sounds good, see you"]
UNRELATED = [
    "What is the boiling point of tungsten?",
    "How do I reverse a linked list in Rust?",
    "Convert 40 kilopascals to bars",
    "Who won the battle of Lepanto?",
    "Why does my printer say it is offline?",
    "Explain how a mortgage is amortised.",
]


@asynccontextmanager
async def fresh_services(embedder: str = "") -> AsyncIterator[Services]:
    with TemporaryDirectory() as folder:
        async with open_services(Settings(data_dir=Path(folder), embedding_model=embedder), model=False) as services:
            yield services


async def say(services: Services, chat: str, lines: Sequence[tuple[str, str, float]]) -> list[Turn]:
    """Store speakers' names, texts and times as one conversation of a group."""
    tx = services.redis.pipeline()
    ids = await services.transcript.reserve(await services.transcript.begin(tx, Conversation(0, chat, 0)), len(lines))
    turns = [
        Turn(turn, chat, False, f"bench:{name}", name, text, at, (PERSONA,))
        for turn, (name, text, at) in zip(ids, lines, strict=True)
    ]
    services.transcript.put(tx, turns)
    await tx.execute()
    return turns


def lines_of(conversation: dict[str, Any]) -> list[tuple[str, str, float]]:
    return [
        (turn["speaker"], turn["text"], datetime.fromisoformat(turn["time"]).replace(tzinfo=UTC).timestamp())
        for turn in conversation["turns"]
    ]


def audience_of(chat: str) -> Audience:
    return Audience(frozenset([chat]), persona=PERSONA)


async def recalled(services: Services, chat: str, question: str, asker: Person = READER) -> list[Turn]:
    return await recall(services.index, audience_of(chat), question, asker=asker, zone=ZoneInfo("UTC"), chars=CHARS)


def within_budget(turns: Iterable[Turn]) -> list[Turn]:
    kept, used = [], 0
    for turn in turns:
        if (used := used + len(turn.line)) > CHARS:
            break
        kept.append(turn)
    return kept


async def by_each_method(services: Services, chat: str, turns: list[Turn], question: str) -> dict[str, list[Turn]]:
    found = {"The last 6,000 characters": within_budget(reversed(turns))}
    scope = points.turns_for(audience_of(chat))
    searches = {"BM25 only": Search(scope, 200, sparse=encode_question(question))}
    if query := await services.index.query(question):
        searches["Dense only"] = Search(scope, 200, query)
    for method, hits in zip(searches, await services.index.search(list(searches.values())), strict=True):
        found[method] = within_budget(await services.transcript.get(audience_of(chat), [hit.id for hit in hits]))
    return found | {"Greenroom": await recalled(services, chat, question)}


async def measure(path: Path, embedder: str) -> None:
    conversations = [json.loads(line) for line in path.read_text().splitlines()]
    shares: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    noise: dict[str, list[int]] = defaultdict(list)
    async with fresh_services(embedder) as services:
        stored = {chat["id"]: await say(services, chat["id"], lines_of(chat)) for chat in conversations}
        await finish_jobs(services)
        for conversation in conversations:
            chat, turns = conversation["id"], stored[conversation["id"]]
            ids = {given["id"]: turn for given, turn in zip(conversation["turns"], turns, strict=True)}
            for question in conversation["questions"]:
                evidence = {ids[name] for name in question["evidence"]}
                for method, found in (await by_each_method(services, chat, turns, question["question"])).items():
                    # Whole turns only: one that was cut to an excerpt does not count.
                    for category in ("all", str(question["category"])):
                        shares[method][category].append(len(evidence.intersection(found)) / len(evidence))
            for kind, messages in (("small talk", SMALL_TALK), ("an unrelated question", UNRELATED)):
                noise[kind] += [sum(len(turn.line) for turn in await recalled(services, chat, m)) for m in messages]
    categories = sorted(shares["Greenroom"], key=lambda category: (category != "all", category))
    print(f"{len(shares['Greenroom']['all'])} questions in {len(conversations)} conversations, by category")
    print(f"{'':28}" + "".join(f"{category:>7}" for category in categories))
    for method, by_category in shares.items():
        print(f"{method:28}" + "".join(f"{mean(by_category[category]):7.3f}" for category in categories))
    for kind, sizes in noise.items():
        print(f"Characters recalled for {kind}: mean {mean(sizes):.0f}, most {max(sizes)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("conversations", type=Path)
    parser.add_argument("--embedder", default="", help="as GREENROOM_EMBEDDING_MODEL")
    arguments = parser.parse_args()
    asyncio.run(measure(arguments.conversations, arguments.embedder))
