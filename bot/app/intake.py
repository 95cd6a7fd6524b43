"""From the front of a chat's inbox to a Request: loading the chat, and taking what piled up."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from time import time

from greenroom.bot.app.pieces import count_pieces, joined
from greenroom.bot.base.messages import Message, Platform
from greenroom.bot.chats import moderation, players
from greenroom.bot.chats.access import ADMINS, OPERATOR
from greenroom.bot.chats.inbox import QueueFront
from greenroom.bot.chats.inheriting import Layers
from greenroom.bot.chats.locales import LAST_LANGUAGE
from greenroom.bot.chats.state import CHAT_STATE, ChatState
from greenroom.bot.chats.usage import OverBudget, Payer
from greenroom.bot.memory import audiences, buffer, erasures
from greenroom.bot.personas.made import STAMP
from greenroom.bot.reply import Request, Services
from greenroom.bot.reply.commands import Intent
from greenroom.bot.reply.effects import Effects
from greenroom.bot.reply.reading import read_message
from greenroom.bot.reply.screen import Screen
from greenroom.bot.reply.setup import ChatSetup
from greenroom.bot.reply.stopping import Stopper

PIECE_SECONDS = 0.7  # nothing marks the end of an album, or of a long paste
PROXY_SECONDS = 2.5  # for a proxy bot to delete the original
MOST_PILED_CHARACTERS = 2000


async def open_request(
    services: Services, platform: Platform, front: QueueFront, running: Mapping[str, Request]
) -> Request:
    """The request for the first entry alone."""
    message = front.messages[0]
    chat, author = message.chat, message.author.id
    load = services.redis.pipeline(transaction=False).time()
    load.hgetall(CHAT_STATE(chat.id)).hgetall(CHAT_STATE(chat.channel))
    load.get(STAMP(chat.space)).sismember(ADMINS, author).get(LAST_LANGUAGE(author))
    moderation.queue_reads(load.hget(players.CHARACTERS(chat.space), author), chat.space)
    reads = await audiences.queue_reads(buffer.queue_read(load, chat), chat).execute()
    clock, own, inherited, stamp, claimed, last, character, muted, roles, *rest = reads
    layers = Layers.from_hashes(own, inherited)
    state, roster = ChatState.of(layers), await services.personas.of_space(services.redis, chat.space, stamp)
    message = replace(message, locale=state.language or message.locale or (last or b"").decode())
    intent = await read_message(services, message, roster, state, players.name_for(message, character))
    reach = await audiences.from_reads(services.redis, chat, rest[1:])
    admin = bool(claimed) or author in (OPERATOR, *services.settings.admins)
    setup, stopper = ChatSetup(services, chat.id, state, layers), Stopper()
    parts = setup, Screen(platform.outbox(message), front, stopper), Effects(setup), stopper
    overheard, rules = buffer.Lines(rest[0]), moderation.from_reads(muted, roles)
    began = erasures.moment(clock)
    return Request(services, message, intent, *parts, roster, reach, admin, running, overheard, rules, began)


async def gather(request: Request, front: QueueFront, platform: Platform) -> int:
    """Add the entries that belong with the first: its other pieces, or plain talk. Return how many in all."""
    if not front.taken:
        await _wait_for_pieces(request, front)
    if (size := count_pieces(front.messages[: front.taken or None])) > 1:
        pieces = front.messages[:size]
        await _become(request, platform, joined([one for one in pieces if not withdrawn(front, one)] or pieces))
        return size
    if request.state.proxies and _may_be_proxied(request):
        await asyncio.sleep(min(PROXY_SECONDS, request.message.at + PROXY_SECONDS - time()))
        await _look_again(request, front)
        return 1
    pile = await _pile(request, front)
    if len(pile) > 1:
        request.earlier = pile[:-1]
        await _become(request, platform, pile[-1][0])
        if any(intent.speakers and not intent.unasked for _, intent in pile):  # that one is owed an answer or a reason
            request.intent = replace(request.intent, unasked=False)
    return len(pile)


def withdrawn(front: QueueFront, message: Message) -> bool:
    """Whether the message was deleted while it waited."""
    return message.kind == "say" and any(later.kind == "delete" and later.id == message.id for later in front.messages)


async def _become(request: Request, platform: Platform, message: Message) -> None:
    if request.state.language or message.author.id == request.author.id:
        message = replace(message, locale=request.message.locale)
    elif not message.locale and (last_language := await request.services.redis.get(LAST_LANGUAGE(message.author.id))):
        message = replace(message, locale=last_language.decode())
    if message.author.id != request.author.id:
        request.admin = await request.services.access.is_admin(message.author.id)
    if message.id != request.message.id:
        await request.screen.out.close()
        request.screen.out = platform.outbox(message)
    request.message = message
    request.intent = await read_message(request.services, message, request.roster, request.state)


async def _look_again(request: Request, front: QueueFront) -> None:
    if now := await request.services.inbox.peek(front.queue):
        front.entries, front.messages = now.entries, now.messages


def _may_be_proxied(request: Request) -> bool:
    message = request.message
    return message.kind == "say" and not (message.proxied or message.chat.private or message.text.startswith("/"))


async def _wait_for_pieces(request: Request, front: QueueFront) -> None:
    size = 0
    while size < (size := count_pieces(front.messages)) and (
        (last := front.messages[size - 1]).album or last.unfinished
    ):
        await asyncio.sleep(PIECE_SECONDS)
        await _look_again(request, front)


async def _pile(request: Request, front: QueueFront) -> list[tuple[Message, Intent]]:
    """Plain messages to one persona that wait in a row, with the unaddressed ones among them."""
    services = request.services
    pile = [(request.message, request.intent)]
    if front.taken:
        later = front.messages[1 : front.taken]
        return pile + [(one, await read_message(services, one, request.roster, request.state)) for one in later]
    if len(front.messages) == 1 or len(request.intent.speakers) != 1 or not await _may_join(request, front, *pile[0]):
        return pile
    size = len(request.message.text)
    for place, message in enumerate(front.messages[1:], 1):
        if message.unfinished or count_pieces(front.messages[place : place + 2]) > 1:
            break
        intent = await read_message(services, message, request.roster, request.state)
        size += len(message.text) + sum(len(part.text) for part in message.parts)
        same = list(intent.speakers) in ([], [request.persona]) and intent.cast == request.cast
        if not same or size > MOST_PILED_CHARACTERS or not await _may_join(request, front, message, intent):
            break
        pile.append((message, intent))
    while not pile[-1][1].speakers:
        pile.pop()
    return pile


async def _may_join(request: Request, front: QueueFront, message: Message, intent: Intent) -> bool:
    if message.kind != "say" or intent.command or intent.unknown or message.attachments or not intent.text:
        return False
    if request.rules.bars(message.author.id, message.roles) is not False:
        return False
    quotes_someone = message.reply_to and (message.reply_to.selection or not message.reply_to.ours)
    if quotes_someone or withdrawn(front, message):
        return False
    if not intent.speakers:
        return True
    try:
        await request.services.usage.check(Payer(message.author.id, message.chat.space))
    except OverBudget:
        return False
    return not request.services.access.too_fast(message)
