"""How long the console's pages take once much is stored.

    python -m benchmarks.console [--turns 100000] [--repeats 5]

Half the turns are one conversation in a group, a quarter are spread over 100 more groups, and a quarter over 1,000
people's private chats. Each of those people spent something on each of 30 days. The turns are made up as in
`benchmarks.growth` and are not indexed, so a search finds them by their words alone: `benchmarks.recall_speed` measures
the rest. Costs are CPU time, of the server, Redis and the HTTP client together, without a browser's.
"""

import argparse
import asyncio
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import time
from typing import Any

from benchmarks.growth import BATCH, QUESTION_WORDS, RARE_WORD, REPLY_WORDS, VOCABULARY, cost, prose
from greenroom.bot.base.messages import Chat
from greenroom.bot.chats.state import KNOWN
from greenroom.bot.chats.usage import DAYS_KEPT, NAMES, SPENT, Payer
from greenroom.bot.memory.search import make_sieves
from greenroom.bot.memory.transcript import UNINDEXED
from greenroom.bot.memory.turns import Conversation, Turn
from greenroom.bot.store import pack
from tests.harness import staged
from tests.web.support import visiting

GROUPS, PEOPLE, CONVERSATION = 100, 1000, 25


async def converse(services: Any, chat: Chat, size: int, random: Random) -> int:
    tx = services.redis.pipeline().hset(KNOWN, chat.id, pack(chat))
    number = await services.transcript.begin(tx, Conversation(0, chat.id, time() - size))
    ids = await services.transcript.reserve(number, size)
    person = chat.id if chat.private else f"telegram:{random.randrange(PEOPLE)}"

    def turn(place: int) -> Turn:
        where, when = (ids[place], chat.id, chat.private), (time() - size + place, ("juniper",))
        if place % 2 == 0:
            return Turn(*where, person, "Ana", prose(random, QUESTION_WORDS) + f" {RARE_WORD}" * (place == 100), *when)
        return Turn(*where, "juniper", "Juniper", prose(random, REPLY_WORDS), *when, "persona", asker=person)

    for start in range(0, size, BATCH):
        services.transcript.put(tx, [turn(place) for place in range(start, min(start + BATCH, size))])
        await tx.delete(UNINDEXED).execute()
    return int(number)


async def fill(services: Any, turns: int) -> int:
    """Return the number of the long conversation."""
    random, redis = Random(0), services.redis
    groups = [
        Chat(id := f"telegram:-{number}", id, False, space_name=f"Group {number}") for number in range(GROUPS + 1)
    ]
    people = [Chat(id := f"telegram:{number}", id, True) for number in range(PEOPLE)]
    longest = await converse(services, groups[0], turns // 2, random)
    for number in range(turns // 4 // CONVERSATION):
        await converse(services, groups[1 + number % GROUPS], CONVERSATION, random)
        await converse(services, people[number % PEOPLE], CONVERSATION, random)
    await make_sieves(services.transcript)
    await redis.hset(NAMES, mapping={chat.id: f"Person {number}" for number, chat in enumerate(people)})
    for chat in people:
        for space in (chat.id, random.choice(groups).id):
            await services.usage.add(Payer(chat.id, space, "juniper"), "model", tokens=900, cost=random.random() / 100)
    today = datetime.now(services.settings.zone).date()
    figures = await redis.hgetall(SPENT(today))
    for back in range(1, DAYS_KEPT):
        await redis.hset(SPENT(today - timedelta(days=back)), mapping=figures)
    return longest


async def main(turns: int, repeats: int) -> None:
    with TemporaryDirectory() as folder:
        async with staged(Path(folder)) as bot, visiting(bot) as visitor:

            async def fetch(address: str, wanted: str) -> None:
                if wanted.encode() not in (seen := await visitor.request("GET", address)).body or seen.status != 200:
                    raise SystemExit(f"{address} gave: {seen.text[:500]}")

            await bot.person("Ana").says("/help", jobs=True)
            await bot.services.index.status()  # an index that was started later would take in every turn
            await bot.finish_jobs()
            longest = f"/memory/conversations/{await fill(bot.services, turns)}"
            pages = {
                "The gallery": ("/personas", "Juniper"),
                "The editor": ("/personas/juniper.yaml", "Instructions"),
                "All chats": ("/memory", f"{turns:,}"),
                "One chat": ("/memory/chats/telegram:-1", "Group 1"),
                "The long conversation's last page": (f"{longest}?page={turns}", f"of {turns // 2:,}"),
                "A search for a rare word": (f"/memory/search?q={RARE_WORD}", f"<mark>{RARE_WORD}"),
                "A search for a common word": (f"/memory/search?q={VOCABULARY[0]}", "<mark>"),
                "What erasing a private chat would take": ("/memory/chats/telegram:1/erase", "would erase"),
                "What erasing the long conversation would take": (f"{longest}/erase", "would erase"),
                "Exporting all that may be read": ("/memory/export", RARE_WORD),
                "The index": ("/memory/index", f"of {turns:,} stored"),
                **{f"Usage by {by}": (f"/usage?by={by}", "<rect") for by in ("persona", "server", "person")},
                "Budgets": ("/usage/budgets", "Person 1"),
            }
            print("| Page | CPU time | Longest stretch |\n|---|--:|--:|")
            for name, page in pages.items():
                await fetch(*page)  # templates are compiled at their first use
                spent, stretch = await cost(bot, partial(fetch, *page), repeats)
                print(f"| {name} | {spent:,.0f} ms | {stretch:,.0f} ms |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    asyncio.run(main(options.turns, options.repeats))
