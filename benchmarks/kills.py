"""kill -9 the bot and its Redis again and again while both platforms talk to it, then count what is on the screens.

    python -m benchmarks.kills [--kills 1000] [--chats 10]

Each life is forked from a process that has only imported the code, which makes a start several times quicker. Nine
kills in ten come within 0.1 s of a randomly chosen send, edit, model call or finished reply, and the tenth
during the start.
"""

import argparse
import asyncio
import multiprocessing
import os
import random
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from time import monotonic

from rig.base import eventually
from rig.launch import Rig, launch
from rig.load import Load
from rig.model import Model, Request
from rig.tally import tally

PATIENCE = 60
BATCH = 100
COUNTED = ("sent", "lost", "duplicated", "left_unfinished", "out_of_order", "cross_chat")


def live(env: dict[str, str], folder: Path, log: Path) -> None:
    from greenroom.cli import main

    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    with log.open("ab") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    sys.argv = ["greenroom", "run"]
    main()


class Life:
    """As much of Popen as the rig uses."""

    def __init__(self, rig: Rig) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["__main__", "benchmarks.preloaded"])
        self._process = context.Process(target=live, args=(rig.env, rig.root / "work", rig.log))
        self._process.start()
        self.pid, self.kill, self.terminate = self._process.pid, self._process.kill, self._process.terminate

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self) -> int | None:
        self._process.join()
        return self.poll()


async def converse(load: Load, chat: int, over: asyncio.Event) -> None:
    """Half of the chats are groups. A person writes again after the reply, also while the bot is down."""
    number = 0
    while not over.is_set():
        load.options.groups = chat % 2
        turn, number = load.send(chat, number), number + 1
        await turn.done.wait()
        await asyncio.sleep(random.uniform(0, 0.5))


async def kill_often(rig: Rig, loads: list[Load], kills: int, chats: int) -> Counter[str]:
    def events() -> int:
        return len(rig.telegram.events) + len(rig.discord.events) + len(rig.model.requests)

    def replies() -> int:
        return sum(bool(turn.final) for load in loads for turn in load.turns.values())

    moments: Counter[str] = Counter()
    for _ in range(kills):
        starting = asyncio.create_task(rig.start())
        if random.random() < 0.1:
            await asyncio.sleep(random.uniform(0.05, max(rig.startup, 0.1) * 1.5))
            moments["while starting"] += 1
        else:
            await starting
            count, most = random.choice([(events, 4 * chats), (replies, chats)])
            due = count() + random.randint(1, most)
            with suppress(TimeoutError):
                await eventually(lambda count=count, due=due: count() >= due, PATIENCE)
            await asyncio.sleep(random.uniform(0, 0.1))
            moments["while answering"] += 1
        starting.cancel()
        await rig.kill()
    return moments


async def batch(options: argparse.Namespace, kills: int) -> Counter[str]:
    """On a new store."""
    env = {"GREENROOM_EMBEDDING_MODEL": options.embedder}
    async with launch(model=Model(first_token=0.1, rate=100), env=env, log=options.log, start=False) as rig:
        rig.spawn = Life
        loads = [Load(rig, argparse.Namespace(platform=name, tokens=30, groups=False)) for name in rig.platforms]
        first_chats = {load: 1 + place * options.chats for place, load in enumerate(loads)}

        def reply(request: Request) -> str:
            return next((load for load in loads if load.turn_of(request)), loads[0]).reply(request)

        rig.model.reply, over, began = reply, asyncio.Event(), monotonic()
        await rig.start()
        people = [
            asyncio.create_task(converse(load, first + chat, over))
            for load, first in first_chats.items()
            for chat in range(options.chats)
        ]
        # Discord never delivers the first message of a new private chat to a bot that is down.
        await eventually(lambda: all(len(load.turns) >= 2 * options.chats for load in loads), PATIENCE)
        await eventually(lambda: all(t.final for load in loads for t in load.turns.values() if not t.number), PATIENCE)
        await rig.kill()
        counts = await kill_often(rig, loads, kills, options.chats)
        over.set()
        await rig.start()
        for waiting in (await asyncio.wait(people, timeout=PATIENCE))[1]:
            waiting.cancel()
        await asyncio.sleep(3)
        for name, load in zip(rig.platforms, loads, strict=True):
            report = tally(list(load.turns.values()), load.platform, rig.model, began, 1)
            counts.update({f"{name} {key}": report[key] for key in COUNTED})
        return counts


async def run(options: argparse.Namespace) -> None:
    total: Counter[str] = Counter()
    for done in range(0, options.kills, BATCH):
        total.update(await batch(options, min(BATCH, options.kills - done)))
        print(f"After {min(done + BATCH, options.kills)} kills: {dict(total)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--chats", type=int, default=6, help="on each platform")
    parser.add_argument("--embedder", default="Xenova/all-MiniLM-L6-v2", help="a small one makes each start quicker")
    parser.add_argument("--log", type=Path, help="keep the bot's output here")
    random.seed(1)
    asyncio.run(run(parser.parse_args()))
