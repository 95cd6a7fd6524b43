"""One private chat, any number of consoles, and a terminal.

One process answers for all: the terminal while it is open, and else one of the consoles.
"""

import getpass
from collections.abc import AsyncIterator
from contextlib import suppress

from greenroom.adapters.web.outbox import MISSED
from greenroom.bot.base.messages import File, Notice, Speaker
from greenroom.bot.features.console import board
from greenroom.bot.features.console.board import CHAT
from greenroom.bot.memory.turns import Audience
from greenroom.bot.reply import Services

TERMINAL_LEASE, ANSWERING_LEASE = "terminal", "terminal:answering"
HERE = Audience(frozenset([CHAT.id]))


def own_name() -> str:
    with suppress(KeyError, OSError):
        if (login := getpass.getuser()) not in ("root", "greenroom"):
            return login.capitalize()
    return "Guest"


async def take_missed(services: Services) -> AsyncIterator[tuple[Speaker | None, str, Notice]]:
    """What a console posted for a terminal that was closed, such as a reminder. Each is given once."""
    redis = services.redis
    if not (ids := [id.decode() for id in await redis.lrange(MISSED, 0, -1)]):
        return
    await board.settle(redis)
    posts = {post.id: post for post in (*await board.posts(redis, board.LOOSE), *await board.with_turns(redis, ids))}
    for id in ids:
        turn = await services.transcript.shown_by(HERE, CHAT.id, id)
        post = posts.get(id) or board.Posted(id, "", 0)
        name, words = (turn.name, turn.text) if turn and turn.messages[0] == id else (post.name, post.words)
        kept = [(name, await board.file(redis, post.folder, place)) for place, name in enumerate(post.files)]
        if words or post.has_extras:
            files = [File(name, data) for name, data in kept if data]
            yield Speaker(name) if name else None, words, Notice(post.text, post.block, post.buttons, files)
    await redis.delete(MISSED)
