"""How much of what a companion should know reaches its prompt: preferences, follow-ups and other languages.

    python -m benchmarks.companion FOLDER [--embedder NAME] [--sets prefeval hidden ikat follow-ups memorybank]

The folder holds prefeval.jsonl, ikat.jsonl, memorybank.jsonl and locomo.jsonl. Each history is stored in a private chat
of its own. Each question is then sent to a running bot after /new, and the stand-in model's prompt is searched for the
evidence. Nothing else is a stand-in but the platform.
"""

import argparse
import asyncio
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from greenroom.bot.memory.turns import Conversation, Turn
from tests.harness import Actor, Stage, staged

History = dict[str, Any]
SETS = ("prefeval", "hidden", "ikat", "follow-ups", "memorybank")
# Model-written for this benchmark.
FOLLOW_UPS = ("when was that?", "tell me more", "Why?", "are you sure?", "what else do you remember about it?", "go on")


def histories(folder: Path, name: str) -> Iterator[tuple[str, History]]:
    """Each with the row that it counts for."""

    def read(file: str) -> list[History]:
        return [json.loads(line) for line in (folder / f"{file}.jsonl").read_text().splitlines()]

    if name == "hidden":
        yield name, hidden_preferences(read("prefeval"), read("locomo"))
    elif name == "follow-ups":
        yield from ((name, with_follow_ups(chat)) for chat in read("locomo"))
    else:
        yield from ((history["id"] if name == "memorybank" else name, history) for history in read(name))


def hidden_preferences(prefeval: list[History], locomo: list[History]) -> History:
    """Every third preference in its plain form, scattered through all the chats, whose first speakers are the user."""
    turns = [
        turn | {"speaker": "user" if turn["speaker"] == chat["turns"][0]["speaker"] else "assistant"}
        for chat in locomo
        for turn in chat["turns"]
    ]
    steps, random = [step for history in prefeval for talk in history["talks"] for step in talk][::3], Random(0)
    for step in steps:
        place = random.randrange(1, len(turns))
        turns.insert(place, {"speaker": "user", "time": turns[place - 1]["time"], "text": step["preference"]})
    return {"turns": turns, "talks": [[step | {"evidence": [step["preference"]]}] for step in steps]}


def with_follow_ups(chat: History) -> History:
    """Every tenth question, and then a follow-up whose prompt should still hold its evidence."""
    texts = {turn["id"]: turn["text"] for turn in chat["turns"]}
    talks = [
        [
            {"question": asked["question"], "evidence": []},
            {"question": follow_up, "evidence": [texts[turn] for turn in asked["evidence"]]},
        ]
        for asked, follow_up in zip(chat["questions"][::10], cycle(FOLLOW_UPS))
    ]
    return {"turns": chat["turns"], "talks": talks}


async def remember(stage: Stage, user: Actor, history: History) -> None:
    """`user` is the one who will ask, and `assistant` their persona. Anyone else is a third person."""
    services, tx = stage.services, stage.services.redis.pipeline()
    await user.says("hello")
    [*_, persona] = [turn async for turn in services.transcript.owned_by(user.id)]
    number = await services.transcript.begin(tx, Conversation(0, user.dm.id, 0))
    known = {"user": (user.id, user.person.name), "assistant": (persona.author, persona.name)}
    turns = []
    for turn, given in zip(
        await services.transcript.reserve(number, len(history["turns"])), history["turns"], strict=True
    ):
        author, name = known.get(given["speaker"], (f"bench:{given['speaker']}", given["speaker"]))
        at = datetime.fromisoformat(given["time"]).replace(tzinfo=UTC).timestamp()
        role = "persona" if author == persona.author else "person"
        turns.append(Turn(turn, user.dm.id, True, author, name, given["text"], at, persona.witnesses, role))
    for start in range(0, len(turns), 1000):
        services.transcript.put(tx, turns[start : start + 1000])
        await tx.execute()
    await stage.finish_jobs()


async def shares(stage: Stage, user: Actor, history: History) -> list[float]:
    """For each question that has evidence, the share of it in the prompt."""
    found = []
    for talk in history["talks"]:
        await user.says("/new")
        for step in talk:
            stage.model.reply = lambda _, step=step: step.get("reply", "Noted.")
            asked = len(stage.model.chats)
            await user.says(step["question"])
            prompts = [chat.prompt for chat in stage.model.chats[asked:] if "Now: " in chat.prompt]  # not a summary's
            prompt = " ".join(prompts[0].split())
            if step["evidence"]:
                found.append(mean(" ".join(text.split()) in prompt for text in step["evidence"]))
    return found


async def measure(folder: Path, sets: list[str], embedder: str) -> None:
    for name in sets:
        rows: dict[str, list[list[float]]] = {}
        with TemporaryDirectory() as data:
            async with staged(Path(data), embedding_model=embedder) as stage:
                for number, (row, history) in enumerate(histories(folder, name)):
                    await remember(stage, user := stage.person(f"User{number}"), history)
                    rows.setdefault(row, []).append(await shares(stage, user, history))
        for row, by_history in rows.items():
            found = [share for history in by_history for share in history]
            print(f"{row:22} {len(found):4} questions  {mean(found):.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--embedder", default="", help="as GREENROOM_EMBEDDING_MODEL")
    arguments = parser.parse_args()
    asyncio.run(measure(arguments.folder, arguments.sets, arguments.embedder))
