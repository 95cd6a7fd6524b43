"""The core as platforms see it, and the way of one message."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace
from time import monotonic

from cachetools import TTLCache
from redis.exceptions import ConnectionError as RedisUnreachable, RedisError

from greenroom.bot.app.admission import Admission
from greenroom.bot.app.files import read_paste
from greenroom.bot.app.intake import gather, open_request, withdrawn
from greenroom.bot.app.late_erasure import commit_unless_erased, erased_before_replay
from greenroom.bot.app.personal_data import follow_change
from greenroom.bot.app.pieces import goes_on
from greenroom.bot.app.queues import Queues
from greenroom.bot.app.suspects import is_hopeless, on_trial, set_aside
from greenroom.bot.app.talk import talk
from greenroom.bot.base.language import speaking, tr, translatable
from greenroom.bot.base.messages import Chat, Form, Message, Notice, Platform, Undeliverable, UserError
from greenroom.bot.chats.inbox import QueueFront
from greenroom.bot.reply import Request, Services, features
from greenroom.bot.reply.commands import Unanswered
from greenroom.bot.reply.stopping import Overtaken, Stopped
from greenroom.bot.store import Transaction, retry_redis

log = logging.getLogger(__name__)

WENT_WRONG = translatable(
    "Sorry, something went wrong on my side, and I could not deal with that. The bot's log has the details."
)


class Core:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.running: dict[str, Request] = {}
        self._trials = asyncio.Lock()
        self._arrived: TTLCache[str, Message] = TTLCache(10_000, 5)  # by chat, until its request has looked
        self.queues = Queues(services.redis, services.inbox, self._handle)
        self._admission = Admission(services, self.queues)

    def attach(self, platform: Platform) -> None:
        self.queues.attach(platform)

    async def detach(self, platform: Platform) -> None:
        await self.queues.detach(platform)

    async def receive(self, message: Message) -> None:
        """When this returns, the message is stored or was refused, and may be acknowledged."""
        with speaking(message.locale):
            await self._admission.receive(message)
        chat = await self.services.chats.first_id(message.chat.id)
        self._arrived[chat] = message
        if (request := self.running.get(chat)) and self._is_overtaken(request):
            request.stopper.overtake()

    async def settled(self, chat: Chat | None = None) -> None:
        """Wait until the chat, or every chat, has nothing left to answer."""
        await self._admission.settled()
        await self.queues.settled(chat.id if chat else None)

    async def close(self, grace: float = 0) -> None:
        """Answer what waits for up to `grace` seconds. The rest stays in Redis for the next start."""
        await self.queues.close(grace)
        await self._admission.close()

    async def form(self, message: Message) -> Form | None:
        """The dialog to open in place of this command, if there is one."""
        request = await self._preview(message)
        if request and (command := request.intent.command) and command.form and not message.attachments:
            with suppress(UserError), speaking(request.message.locale):  # running the command will explain it
                return await command.form(request, request.intent.text)
        return None

    async def suggest(self, message: Message) -> list[str]:
        """Completions for a command's argument, given as `/name typed so far`."""
        request = await self._preview(message)
        if not (request and (command := request.intent.command) and command.suggest):
            return []
        typed = request.intent.text.casefold()
        with speaking(request.message.locale):
            return [choice for choice in await command.suggest(request) if typed in choice.casefold()]

    async def addressed(self, platform: Platform, message: Message) -> bool:
        """Whether the message is one that calls for an answer. Nothing is stored."""
        if not await self._admission.may_speak(message):
            return False
        front = QueueFront(self.services.redis, "", [], [message], {})
        return bool((await open_request(self.services, platform, front, {})).intent.speakers)

    async def known_chats(self, platform: str) -> list[tuple[Chat, str]]:
        """Each with the id of the last message received there."""
        return await self.services.chats.known(platform)

    async def moved(self, old_space: str, new_space: str) -> None:
        await self.services.chats.move(old_space, new_space)

    async def blocked(self, chat: Chat) -> None:
        _close_chat(tx := self.services.redis.pipeline(), chat)
        await tx.execute()

    async def takes_proxies(self, chat: Chat) -> bool:
        return (await self.services.chats.state(chat)).proxies

    async def picture(self, picture_id: str) -> bytes | None:
        return await self.services.personas.picture(self.services.redis, picture_id)

    async def _preview(self, message: Message) -> Request | None:
        """A request that only looks: it is in no queue, and its effects are never committed."""
        platform = self.queues.platforms.get(message.chat.platform)
        if not platform or not await self._admission.may_speak(message):
            return None
        message = replace(message, chat=await self.services.chats.settled(message.chat))
        return await open_request(self.services, platform, QueueFront(self.services.redis, "", [], [message], {}), {})

    async def _handle(self, platform: Platform, front: QueueFront) -> None:
        """Deal with the front of a queue. Nothing is stored until the end, so a crash on the way replays it."""
        if is_hopeless(front):
            with speaking(front.messages[0].locale):
                await set_aside(self.services, platform, front)
            return
        try:
            async with on_trial(self.services, front, self._trials):
                await self._attempt(platform, front)
        except Overtaken:
            await front.excuse(taken=-front.taken)
        except RedisError:
            raise
        except Exception:
            await front.add(faults=1)
            raise

    async def _attempt(self, platform: Platform, front: QueueFront) -> None:
        try:
            request = await open_request(self.services, platform, front, self.running)
            taken = await gather(request, front, platform)
        except RedisError:
            raise
        except Exception:
            await front.start(1)  # or a message that cannot even be read would block its chat for ever
            raise
        with speaking(request.message.locale):
            await self._see_through(request, front, taken)

    async def _see_through(self, request: Request, front: QueueFront, taken: int) -> None:
        began = monotonic()
        await front.start(taken)
        try:
            try:
                await self._answer(request, front)
                await request.screen.clear_leftovers()
            except Undeliverable:
                log.info("Nothing can be sent to %s", request.chat.id)
                request.effects.roll_back()
                _close_chat(request.tx, request.chat)
            await commit_unless_erased(request, front)
            self.services.counts["messages"] += taken
            self.services.counts["message_seconds"] += monotonic() - began
        except asyncio.CancelledError:
            with suppress(RedisError):
                await front.excuse()
            raise
        except RedisUnreachable:
            await retry_redis(front.excuse)
            raise
        finally:
            await request.screen.out.close()

    async def _answer(self, request: Request, front: QueueFront) -> None:
        """The one place where errors become replies."""
        message, running = request.message, self.running
        in_order = front.queue.startswith("main")
        try:
            if in_order:
                running[request.chat.id] = request
                self.services.answering.add(request.chat.id)
            if in_order and self._is_overtaken(request):
                raise Overtaken
            await read_paste(request)
            if message.kind in ("edit", "delete", "delete_chat"):
                await follow_change(request)
            elif not withdrawn(front, message) and not await erased_before_replay(request, front):
                async with request.stopper.stoppable():
                    await talk(request)
            return
        except Stopped:
            notice = None
        except Unanswered as error:
            request.effects.roll_back()
            notice = await _about_unanswered(request, error)
            request.effects.keep()
        except UserError as error:
            notice = Notice(str(error), buttons=error.buttons)
        except (RedisError, Undeliverable, Overtaken):
            raise
        except Exception:
            log.exception("A message in %s could not be answered", request.chat.id)
            notice = Notice(tr(WENT_WRONG)) if request.intent.speakers and not request.intent.unasked else None
        finally:
            if in_order:
                del running[request.chat.id]
                self.services.answering.discard(request.chat.id)
        request.effects.roll_back()
        if notice:
            await request.screen.notify(notice)

    def _is_overtaken(self, request: Request) -> bool:
        """Replies begin at once, so one that has shown nothing yet begins again if a further piece comes."""
        arrived, front = self._arrived.pop(request.chat.id, None), request.screen.front
        if not arrived or request.screen.used or len(front.messages) > front.taken:
            return False
        return all(arrived.id != known.id for known in front.messages) and goes_on(front.messages[-1], arrived)


async def _about_unanswered(request: Request, error: Unanswered) -> Notice | None:
    for feature in features():
        if feature.unanswered:
            return await feature.unanswered(request, error)
    return Notice(str(error))


def _close_chat(tx: Transaction, chat: Chat) -> None:
    for feature in features():
        if feature.chat_closed:
            feature.chat_closed(tx, chat.id)
