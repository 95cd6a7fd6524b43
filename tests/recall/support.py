from contextlib import asynccontextmanager
from time import time

from greenroom.bot.base.messages import Person
from greenroom.bot.base.settings import Settings
from greenroom.bot.memory.turns import Audience, Conversation, Turn
from greenroom.bot.recall.search import recall
from greenroom.wiring import open_services
from greenroom.workers.runner import running_jobs

CHAT = "test:-1"
BOAT = "My boat is called Marigold, and she is painted red."
ASKED = "What is the name of my boat?"
FILLER = [
    f"{opening} {subject}."
    for subject in (
        *("the garden hedge", "a new bread recipe", "the neighbour's trumpet", "my knee", "the school play"),
        *("a crossword", "the broken dishwasher", "our bridge club", "the library's opening hours", "winter tyres"),
    )
    for opening in ("I spent the morning on", "We had a long argument over", "There is some news about")
]


@asynccontextmanager
async def opened(folder, **settings):
    """What a command-line call has: the services and the jobs, and no model."""
    async with open_services(Settings(data_dir=folder, **settings), model=False) as services, running_jobs(services):
        yield services


async def store(services, *lines, chat=CHAT, at=None, apart=1, **fields):
    """Put a past conversation in the transcript. A line is Ana's text, or (name, text)."""
    tx, at = services.redis.pipeline(), at or time() - 90 * 86400
    number = await services.transcript.begin(tx, Conversation(0, chat, at))
    ids = await services.transcript.reserve(number, len(lines))
    said = [("Ana", line) if isinstance(line, str) else line for line in lines]
    fields = {"private": False, "witnesses": ("sage",)} | fields
    turns = [
        Turn(turn, chat, name=name, text=text, at=at + place * apart, **{"author": f"test:{name}"} | fields)
        for place, (turn, (name, text)) in enumerate(zip(ids, said, strict=True))
    ]
    services.transcript.put(tx, turns)
    await tx.execute()
    return turns


async def ask(services, question=ASKED, *, asker="Ana", chat=CHAT, zone=None, chars=6000, **options):
    """The texts that a reply would be given."""
    audience, person = Audience(frozenset([chat]), persona="sage"), Person(f"test:{asker}", asker)
    zone = zone or services.settings.zone
    return [
        turn.text
        for turn in await recall(services.index, audience, question, asker=person, zone=zone, chars=chars, **options)
    ]
