"""What everyday commands cost as one conversation grows.

    python -m benchmarks.growth [--turns 10000 100000] [--repeats 9]

The turns are made up, with words as unevenly frequent as a language's, and go straight into Redis. They are not
indexed, so recall finds nothing: `benchmarks.recall_speed` measures that. The model is a stand-in that answers at once.
Costs are CPU time, of this process and Redis together, so that a busy machine does not blur them.
"""

import argparse
import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import accumulate, product
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time, thread_time, time
from typing import Any

from greenroom.bot.memory.search import make_sieves
from greenroom.bot.memory.transcript import UNINDEXED
from greenroom.bot.memory.turns import Conversation, Turn, turn_id
from greenroom.bot.personas import made
from greenroom.bot.personas.lore import Entry, Lore
from greenroom.bot.personas.schema import Persona
from tests.harness import staged

VOCABULARY = ["".join(parts) for parts in product(map("".join, product("bdgklmnprt", "aio")), repeat=3)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
QUESTION_WORDS, REPLY_WORDS = 12, 40
RARE_WORD = "marmalade"
BATCH = 500
CARDS, ENTRIES = 4, 1700  # of a kilobyte each

Step = Callable[[], Awaitable[object]]


def prose(random: Random, words: int) -> str:
    return " ".join(random.choices(VOCABULARY, cum_weights=WEIGHTS, k=words))


async def fill(bot: Any, person: Any, size: int) -> None:
    """One private conversation with Juniper, whose every reply drew on all before it, as under a summary."""
    services, chat, random = bot.services, person.dm.id, Random(0)
    await person.says("/help")
    number = await services.transcript.begin(tx := services.redis.pipeline(), Conversation(0, chat, time() - size))
    services.chats.change(tx, chat, conversation=number)
    ids = await services.transcript.reserve(number, size)

    def turn(place: int) -> Turn:
        id, at, shown = ids[place], time() - size + place, (f"{chat}:{place}",)
        if place % 2 == 0:
            text = prose(random, QUESTION_WORDS) + f" {RARE_WORD}" * (place == size // 4 * 2)
            return Turn(id, chat, True, person.id, "Ana", text, at, ("juniper",), messages=shown, asks=("juniper",))
        origin: dict[str, Any] = {"asker": person.id, "answers": (id - 1,), "drew_on": ((turn_id(number, 0), id - 1),)}
        text = prose(random, REPLY_WORDS)
        return Turn(id, chat, True, "juniper", "Juniper", text, at, ("juniper",), "persona", shown, **origin)

    for start in range(0, size, BATCH):
        services.transcript.put(tx, [turn(place) for place in range(start, min(start + BATCH, size))])
        await tx.delete(UNINDEXED).execute()
    await make_sieves(services.transcript)
    await person.says("Hello again", jobs=True)  # which has the summary written


async def cost(bot: Any, step: Step, repeats: int, after: Step | None = None) -> tuple[float, float]:
    """The median CPU time, and the most that the event loop spent at a stretch, in milliseconds."""
    costs, stretches = [], []

    async def spent() -> float:
        cpu = await bot.services.redis.info("cpu")
        return float(process_time() + cpu["used_cpu_sys"] + cpu["used_cpu_user"])

    async def watch() -> None:
        while True:
            began = thread_time()
            await asyncio.sleep(0.005)
            stretches.append(thread_time() - began)

    await bot.finish_jobs()
    for _ in range(repeats):
        watching, began = asyncio.create_task(watch()), await spent()
        await step()
        costs.append(await spent() - began)
        watching.cancel()
        if after:
            await after()
        await bot.services.redis.delete(UNINDEXED)  # or embedding these turns would count towards the next step
    return median(costs) * 1000, max(stretches, default=0) * 1000


async def measure(bot: Any, size: int, repeats: int) -> dict[str, tuple[float, float]]:
    ana = bot.person(f"Ana{size}")
    await fill(bot, ana, size)
    print(f"Stored {size:,} turns.", flush=True)

    async def expect(text: str, wanted: str) -> None:
        if wanted not in (answer := await ana.says(text)):
            raise SystemExit(f"{text} gave: {answer}")

    async def back_to_juniper() -> None:
        if bot.screen(ana.dm)[-1].speaker:  # a greeting would make the next switch easy
            await ana.says("/undo")
        await ana.says("/persona Juniper")

    return {
        "A reply": await cost(bot, lambda: expect("How are you?", "Noted"), repeats),
        "A newcomer's reply": await cost(bot, lambda: expect("Tobiah, how are you?", "Noted"), repeats),
        "/persona": await cost(bot, lambda: expect("/persona Ottoline", "Ottoline"), repeats, back_to_juniper),
        "/forget preview": await cost(bot, lambda: expect(f"/forget {RARE_WORD}", "erase 1 message"), repeats),
        "/export": await cost(bot, lambda: expect("/export", "Exported"), 1),
    }


async def measure_lore(bot: Any, repeats: int) -> list[float]:
    """A reply by Juniper, without and with other personas' lore in the space."""
    plain, rich, random = bot.person("Plain"), bot.person("Rich"), Random(0)
    lore = Lore(entries=[Entry(keys=[f"key{number}"], content=prose(random, 143)) for number in range(ENTRIES)])
    for number in range(CARDS):
        persona = Persona(id=made.new_id(), name=f"Card {number}", instructions="You guide.", lore=lore)
        made.save(tx := bot.services.redis.pipeline(), rich.id, persona)
        await tx.execute()
    return [(await cost(bot, partial(person.says, "How are you?"), repeats))[0] for person in (plain, rich)]


async def main(sizes: list[int], repeats: int) -> None:
    with TemporaryDirectory() as folder:
        async with staged(Path(folder)) as bot:
            without, with_lore = await measure_lore(bot, repeats)
            print(
                f"A reply: {without:.0f} ms, and {with_lore:.0f} ms beside lore ({with_lore / without:.2f} times)",
                flush=True,
            )
            small, large = [await measure(bot, size, repeats) for size in sizes]
    print(f"| | {sizes[0]:,} turns | {sizes[1]:,} turns | Times | Longest stretch |\n|---|---|---|---|---|")
    for name, (before, _) in small.items():
        after, stretch = large[name]
        print(f"| {name} | {before:,.0f} ms | {after:,.0f} ms | {after / before:.2f} | {stretch:.0f} ms |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--turns", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    asyncio.run(main(options.turns, options.repeats))
