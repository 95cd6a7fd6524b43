"""Greenroom beside the floor, with default settings: python -m benchmarks.speed [PART...]

The parts are load, flat_out, busy, latency, crowd, start and soak; all but soak by default. Figures are medians, with
the lowest and highest in brackets. Run it on a machine that is otherwise idle.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from rig import load as rig_load
from rig.launch import Rig, launch
from rig.model import Model

PLATFORMS = ("telegram", "discord")
GREENROOM = [str(Path(sys.executable).with_name("greenroom")), "run"]
FAULTS = ("lost", "duplicated", "left_unfinished", "out_of_order", "cross_chat")
STEPS, FLAT_OUT_REPLIES = (10, 50, 250), 1000
CHATTER = 50
MEMORY_CAP = 1024  # MiB

Report = dict[str, Any]


def run_load(platform: str, command: list[str], *switches: str, **options: float) -> Report:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    flags += [f"--platform={platform}", f"--memory-cap={MEMORY_CAP}", "--catch-up", "--drain=0", *switches]
    call = [sys.executable, "-m", "rig.load", "--json", *flags, "--", *command]
    report: Report = json.loads(subprocess.run(call, check=True, stdout=subprocess.PIPE).stdout)
    return report | {"faults": sum(report[kind] for kind in FAULTS)}


def spread(figures: Iterable[float], digits: int = 1) -> str:
    ranked = sorted(figures)
    return f"{median(ranked):.{digits}f} ({ranked[0]:.{digits}f} to {ranked[-1]:.{digits}f})"


def beside_floor(platform: str, options: argparse.Namespace, **load: float) -> None:
    """The two take turns, so that a slow spell of the machine falls on both."""
    floor = [sys.executable, "-m", "rig.floor", platform]
    pairs = [[run_load(platform, one, **load) for one in (floor, options.greenroom)] for _ in range(options.runs)]
    for name, runs in zip(("floor", "Greenroom"), zip(*pairs, strict=True), strict=True):
        print(
            f"  {platform:9}{name:10}{spread(r['replies_per_s'] for r in runs)} replies/s,"
            f" {spread(r['cpu_ms_per_reply'] for r in runs)} CPU ms a reply,"
            f" {spread((1000 / r['cpu_ms_per_reply'] for r in runs), 0)} replies a CPU second,"
            f" {spread((r['rss_peak_mib'] for r in runs), 0)} MiB, {sum(r['faults'] for r in runs)} faults"
        )
    rate, cpu = (
        spread((ours[figure] / floor[figure] for floor, ours in pairs), 2)
        for figure in ("replies_per_s", "cpu_ms_per_reply")
    )
    print(f"  {platform:9}{rate} of the floor's rate, {cpu} times its CPU", flush=True)


def load(options: argparse.Namespace) -> None:
    print(f"100 chats, {options.messages} messages each")
    for platform in options.platforms:
        beside_floor(platform, options, chats=100, messages=options.messages)


def flat_out(options: argparse.Namespace) -> None:
    for chats in STEPS:
        print(f"{chats} chats, {FLAT_OUT_REPLIES} replies: the model answers at once, and people never pause")
        for platform in options.platforms:
            load = {"chats": chats, "messages": FLAT_OUT_REPLIES // chats, "first_token": 0, "rate": 0, "think": 0}
            beside_floor(platform, options, **load)


def busy(options: argparse.Namespace) -> None:
    """A second run with 200 more lines before each reply tells what a line costs by itself."""
    print(f"20 groups, in which {CHATTER} messages address nobody for each that does")
    for platform in options.platforms:
        run = partial(run_load, platform, options.greenroom, "--groups", chats=20, messages=2, think=0.05)
        pairs = [[run(chatter=CHATTER), run(chatter=CHATTER + 200)] for _ in range(options.runs)]
        usual, more = ([pair[at]["cpu_ms_per_reply"] for pair in pairs] for at in (0, 1))
        line = spread(((long - short) / 200 for short, long in zip(usual, more, strict=True)), 2)
        print(
            f"  {platform:9}{spread(usual)} CPU ms for the {CHATTER + 1} messages and the reply, {line} for one that"
            f" addresses nobody, {sum(r['faults'] for pair in pairs for r in pair)} faults",
            flush=True,
        )


def latency(options: argparse.Namespace) -> None:
    print("1 chat, 20 messages")
    for platform in options.platforms:
        added = [
            run_load(platform, options.greenroom, chats=1, messages=20)["to_first_text_ms"] for _ in range(options.runs)
        ]
        print(
            f"  {platform:9}{spread(one['p50'] for one in added)} ms added before the first text at the median,"
            f" {spread(one['p95'] for one in added)} at p95",
            flush=True,
        )


def crowd(options: argparse.Namespace) -> None:
    print("1,000 chats, 3 messages each")
    for platform in options.platforms:
        r = run_load(platform, options.greenroom, chats=1000, messages=3)
        print(
            f"  {platform:9}{r['replies']} of {r['sent']} answered, {r['faults']} faults, {r['rss_peak_mib']} MiB,"
            f" {r['replies_per_s']:.0f} a second, {r['to_final_text_ms']['p95'] / 1000:.1f} s added at p95"
        )


def start(options: argparse.Namespace) -> None:
    async def restarts() -> list[tuple[float, float]]:
        async with launch(options.greenroom) as rig:
            seconds = []
            for _ in range(5):
                await rig.restart(grace=10)
                connected = perf_counter()
                await rig.telegram.reply(rig.telegram.say("hello"), until="hello")
                seconds.append((rig.startup, rig.startup + perf_counter() - connected))
            return seconds

    def help_seconds() -> float:
        began = perf_counter()
        subprocess.run([GREENROOM[0], "--help"], check=True, stdout=subprocess.DEVNULL)
        return perf_counter() - began

    connected, answered = map(median, zip(*asyncio.run(restarts()), strict=True))
    print(f"A warm start connects both platforms in {connected:.2f} s and has answered by {answered:.2f} s (medians)")
    print(f"greenroom --help takes {median(help_seconds() for _ in range(5)):.2f} s (median of 5)")


def memory_by_part(rig: Rig) -> str:
    """The bot's own heap, apart from what grows with stored history: Redis, and the index's mapped files."""
    parts = {"heap": 0.0, "mapped files": 0.0, "children": 0.0}
    for pid in rig.family():
        status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        heap, files = (int(status.get(name, "0").split()[0]) / 1024 for name in ("RssAnon", "RssFile"))
        if rig.process and pid == rig.process.pid:
            parts["heap"], parts["mapped files"] = heap, files
        else:
            parts["children"] += heap + files
    return ", ".join(f"{name} {size:.0f}" for name, size in parts.items()) + " MiB"


def soak(options: argparse.Namespace) -> None:
    chats = 200
    flags = ["--platform=telegram", f"--chats={chats}", f"--messages={options.replies // chats}", "--deadline=3600"]
    # The file lands in the rig's folder.
    command = [*options.settings, sys.executable, "-m", "benchmarks.weighed", "weight", "run"]

    async def watched(work: Callable[[], Awaitable[Report]], rig: Rig, sent: Callable[[], int]) -> Report:
        running = asyncio.ensure_future(work())
        for mark in range(options.replies // 10, options.replies + 1, options.replies // 10):
            while sent() < mark and not running.done():
                await asyncio.sleep(0.5)
            weight = (rig.root / "work" / "weight").read_text()
            print(f"  {mark:7,} messages: {memory_by_part(rig)}; {weight}", flush=True)
        return await running

    async def soaked() -> Report:
        async with launch(command, ["telegram"], model=Model(first_token=0.3), start=False) as rig:
            if options.without_index:
                rig.env["QDRANT_URL"] = rig.vendors.url  # it answers, but is no Qdrant
            await rig.start()
            driver = rig_load.Load(rig, rig_load.parse(flags))
            return await watched(driver.run, rig, lambda: len(driver.turns))

    print(f"{options.replies:,} replies in {chats} chats")
    r = asyncio.run(soaked())
    print(f"  {r['lost']} lost, {r['replies_per_s']:.0f} a second, {r['cpu_ms_per_reply']} CPU ms a reply")


def main() -> None:
    parts = {part.__name__: part for part in (load, flat_out, busy, latency, crowd, start, soak)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(parts)[:-1])
    parser.add_argument("--messages", type=int, default=10, help="in each of the 100 chats")
    parser.add_argument("--replies", type=int, default=20_000, help="in the soak")
    parser.add_argument("--without-index", action="store_true", help="soak with the index down, as a control")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--platforms", nargs="+", choices=PLATFORMS, default=PLATFORMS)
    parser.add_argument("--embedder", help="in place of the default one")
    options = parser.parse_args()
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"there is no part called {unknown.pop()}")
    options.settings = ["env", f"GREENROOM_EMBEDDING_MODEL={options.embedder}"] if options.embedder else []
    options.greenroom = [*options.settings, *GREENROOM]
    os.environ["PYTHONPATH"] = str(Path(__file__).parent.parent)  # the floor runs in a folder of its own
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
