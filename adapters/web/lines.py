"""What the Chat page shows: the transcript's turns, with the board's posts and the drafts among them."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from typing import Literal

from greenroom.adapters.web.outbox import echo
from greenroom.adapters.web.sharing import HERE
from greenroom.bot.base.messages import Message
from greenroom.bot.chats.usage import price
from greenroom.bot.features.console import board
from greenroom.bot.features.console.board import Posted
from greenroom.bot.memory import takes, traces
from greenroom.bot.memory.photos import PHOTO
from greenroom.bot.memory.transcript import TURNS_IN
from greenroom.bot.memory.turns import Turn
from greenroom.bot.models.helper import Completion
from greenroom.bot.reply import Request, Services
from greenroom.bot.reply.posting import footer_of

HEARD = "🎙 "  # begins the notice that repeats a voice note, which the page shows as a turn


@dataclass(frozen=True, slots=True)
class Cost:
    tokens: int
    dollars: float | None  # none if the model's price is unknown
    estimated: bool


@dataclass(frozen=True, slots=True)
class Line:
    id: str
    kind: Literal["own", "persona", "notice"]
    at: float
    words: str = ""
    name: str = ""
    picture: str = ""
    extras: tuple[Posted, ...] = ()
    turn: int = 0
    messages: tuple[str, ...] = ()
    photos: tuple[str, ...] = ()
    cost: Cost | None = None
    take: str = ""  # such as 2/3, if there are several
    speakable: bool = False
    draft: bool = False


@dataclass(frozen=True)
class Snapshot:
    """All that was read from Redis, so that a new preview needs no reading."""

    turns: Sequence[Line]
    posts: Sequence[Posted] = ()  # those that have no turn, or not yet
    waiting: Sequence[Message] = ()

    def lines(self, drafts: Mapping[str, Posted]) -> list[Line]:
        turns, place_of = list(self.turns), {id: n for n, line in enumerate(self.turns) for id in line.messages}
        order = {message.id: place for place, message in enumerate(self.waiting)}
        said = {post.id: post for message in self.waiting if (post := echo(message))}
        posted = said | {post.id: post for post in self.posts}
        written = {id: draft for id, draft in drafts.items() if draft.answers in order}
        settled, under_way = [], []
        for post in (posted | written).values():
            line = _post_line(post, draft=post.id in written)
            if (place := place_of.get(post.id)) is not None:
                turns[place] = _revised(turns[place], line)
            elif post.answers in order:
                under_way.append((order[post.answers], post.at, line))
            elif (place := place_of.get(post.answers)) is None or post.text != HEARD + turns[place].words:
                settled.append(line)
        # A reply that was changed has a new time and its old place, so no turn counts as later than the next.
        times = [*accumulate((line.at for line in reversed(turns)), min)][::-1]
        timed = [*zip(times, turns, strict=True), *((line.at, line) for line in settled)]
        earlier = [line for _, line in sorted(timed, key=lambda entry: entry[0])]
        return [*earlier, *(line for *_, line in sorted(under_way, key=lambda entry: entry[:2]))]


def _post_line(post: Posted, draft: bool) -> Line:
    kind: Literal["own", "persona", "notice"] = "own" if post.own else "persona" if post.name else "notice"
    extras = (post,) * (post.has_extras and not draft)
    return Line(post.id, kind, post.at, post.words, post.name, post.picture, extras, draft=draft)


def _revised(turn: Line, post: Line) -> Line:
    """A turn with a post of its own that is newer than what the transcript holds, such as another take."""
    extras = (*(extra for extra in turn.extras if extra.id != post.id), *post.extras)
    words = post.words if turn.kind == "persona" and post.words else turn.words
    return replace(turn, words=words, extras=extras, draft=post.draft)


async def snapshot(request: Request, newer: int, count: int) -> Snapshot:
    """The conversation's `count` turns before its `newer` newest. With those it also has what is no turn."""
    services, redis = request.services, request.services.redis
    # In the order that a message passes through them, so that one that moves on meanwhile is not missed.
    waiting = [] if newer else await board.waiting(redis)
    posts = [] if newer else [*await board.posts(redis, board.UNDER_WAY), *await board.posts(redis, board.LOOSE)]
    ids = await redis.zrevrange(TURNS_IN(request.state.conversation), newer, newer + count)
    turns = await services.transcript.get(HERE, ids[:count][::-1])
    if len(ids) > count and turns:
        posts = [post for post in posts if post.at >= turns[0].at]
    extras = {post.id: post for post in await board.with_turns(redis, [id for turn in turns for id in turn.messages])}
    pictures = {persona.id: persona.picture for persona in request.roster}
    lines = await asyncio.gather(*(_turn_line(services, turn, extras, pictures.get(turn.author, "")) for turn in turns))
    return Snapshot(lines, sorted(posts, key=lambda post: post.at), waiting)


async def _turn_line(services: Services, turn: Turn, extras: Mapping[str, Posted], picture: str) -> Line:
    # That a file could not be read is put in words for the model. People have its name, and a notice.
    words = replace(turn, parts=tuple(part for part in turn.parts if part.kind != "unseen")).whole_text
    line = Line(
        id=turn.messages[0] if turn.messages and not turn.importer else str(turn.id),
        kind="persona" if turn.role == "persona" else "own",
        at=turn.at,
        words=f"/{turn.command} {words}" if turn.command else words or turn.whole_text,
        name=turn.name,
        picture=picture,
        extras=tuple(extras[id] for id in turn.messages if id in extras),
        turn=turn.id,
        speakable=bool(services.speech.talkers),
        messages=turn.messages,
        photos=tuple([id for id in turn.pictures if await services.redis.exists(PHOTO(id))]),
    )
    if turn.role != "persona":
        return line
    numbers, take = await takes.glance(services.redis, turn)
    if len(numbers) > 1:
        line = replace(line, take=f"{numbers.index(turn.take) + 1}/{len(numbers)}")
    if not line.extras and (footer := footer_of(take)):  # it was shown in the terminal
        line = replace(line, extras=(Posted(line.id, "", turn.at, text=footer.text, block=footer.block),))
    if not (trace := await traces.read(services.redis, turn)):
        return line
    used = trace.prompt_tokens, trace.completion_tokens, trace.cached_tokens
    dollars = None if services.settings.local_model else _dollars(services.models.base_url, trace.model, *used)
    return replace(line, cost=Cost(trace.prompt_tokens + trace.completion_tokens, dollars, trace.estimated))


@lru_cache(1024)
def _dollars(base_url: str, model: str, prompt: int, completion: int, cached: int) -> float | None:
    return price(Completion("", "", model, prompt, completion, cached), base_url)
