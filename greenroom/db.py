"""What `greenroom db` does. The operator holds the data, so these read every chat."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from greenroom.bot.base.messages import Person, Source, UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import plural, shorten
from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.search import search_files
from greenroom.bot.index import Index, Status, mark_stale, open_index
from greenroom.bot.index.state import read_state
from greenroom.bot.memory.transcript import TURNS
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.recall.search import recall
from greenroom.bot.reply.services import Services
from greenroom.transfer import chat_id, zone_of
from greenroom.wiring import open_redis
from greenroom.workers.runner import finish_jobs

OPERATOR = Person("operator", "Operator", anonymous=True)
LINE = 300
CATCH_UP_SECONDS = 10


async def describe(services: Services) -> str:
    rows = await facts(services, await _reachable(services.index))
    return "\n".join(f"{label:<10} {value}" for label, value in rows.items())


async def facts(services: Services, status: Status) -> dict[str, str]:
    redis, folder = services.redis, services.settings.data_dir / "index"
    place = "" if services.settings.qdrant_url else f" in {folder}, {_megabytes(folder):,.0f} MB"
    embedder = f"not working ({status.embedder_problem})" if status.embedder_problem else "working"
    return {
        "Store": status.store + place,
        "Embedder": f"{status.embedder}, {embedder}",
        "Turns": f"{status.turns:,} indexed, of {await redis.hlen(TURNS):,} stored",
        "Documents": f"{await redis.zcard(library.ALL):,}, in {plural(status.chunks, 'passage')}",
        "Waiting": f"{status.waiting:,} to be indexed or embedded",
    }


async def search(services: Services, words: str, chat: str, limit: int) -> str:
    if not words.strip():
        raise UserError("Give some words to look for.")
    chat = chat and await chat_id(services, chat)
    if chat:
        chats, documents = {chat}, await library.in_chats(services.redis, [chat, library.LIBRARY])
    else:
        chats = {conversation.chat for conversation in await services.transcript.all_conversations()}
        documents = await library.older_than(services.redis, float("inf"))
    await _reachable(services.index)
    # After a rebuild there may be hours of work, and the answer should not wait for all of it.
    await asyncio.wait([catching_up := asyncio.create_task(finish_jobs(services))], timeout=CATCH_UP_SECONDS)
    catching_up.cancel()
    zone = await zone_of(services, chat)
    turns, passages = await find(services, words, Audience(frozenset(chats)), documents, zone, limit)
    lines = [
        f"{datetime.fromtimestamp(turn.at, zone):%Y-%m-%d %H:%M}  {turn.chat}  {_shown(turn.line)}" for turn in turns
    ]
    for source in passages:
        lines.append(_shown(f"{', '.join(filter(None, [source.title, source.place]))}: {source.text}"))
    return "\n".join(lines or ["Nothing matches."]) + _shortfall(await _reachable(services.index))


async def find(
    services: Services, words: str, audience: Audience, documents: Sequence[Document], zone: ZoneInfo, limit: int
) -> tuple[list[Turn], list[Source]]:
    """The turns and the passages that bear on the words, best first."""
    turns = await recall(services.index, audience, words, asker=OPERATOR, zone=zone, chars=limit * 2400, strict=False)
    passages = (await search_files(services.index, words, documents)).passages
    return turns[:limit], [found.source for found in passages if found.match.relevant][:limit]


async def begin_rebuild(services: Services) -> None:
    """Return once the new index has been started. Jobs then fill it."""
    await _reachable(services.index)
    await mark_stale(services.redis)
    while not (await read_state(services.redis)).trusted:  # it is the holder of the index that starts the new one
        await asyncio.sleep(0.1)
        await _reachable(services.index)


async def rebuild(services: Services, report: Callable[[str], object]) -> str:
    await begin_rebuild(services)
    working = asyncio.create_task(finish_jobs(services))
    while not (await asyncio.wait([working], timeout=2))[0]:
        report(f"Indexing, with {(await services.index.status()).waiting:,} to go…")
    working.result()
    status = await _reachable(services.index)
    return f"Indexed {plural(status.turns, 'turn')} and {plural(status.chunks, 'passage')}.{_shortfall(status)}"


async def delete_index(settings: Settings) -> str:
    async with open_redis(settings) as redis, open_index(settings, redis) as index:
        await index.keeper.check()
        _require(index.keeper.problem)
        here = await index.keeper.delete()
    then = "It is rebuilt from Redis when it is next needed" if here else "The running bot is rebuilding it from Redis"
    return f"Deleted the index. {then}: conversations and documents are still there."


async def _reachable(index: Index) -> Status:
    status = await index.status(wait=True)
    _require(status.problem)
    return status


def _require(problem: str) -> None:
    if problem:
        raise UserError(f"The index cannot be used: {problem}.")


def _shortfall(status: Status) -> str:
    if status.embedder_problem:
        return f"\nKeywords only, since the embedder does not work: {status.embedder_problem}."
    return f"\nThe index is still catching up, with {status.waiting:,} to go." if status.waiting else ""


def _shown(text: str) -> str:
    """Without the control characters by which people's words could drive the terminal."""
    return "".join(character for character in shorten(text, LINE) if character.isprintable())


def _megabytes(folder: Path) -> float:
    # Edge's files are sparse, so their sizes say little.
    return sum(path.stat().st_blocks for path in folder.rglob("*") if path.is_file()) * 512 / 1e6
