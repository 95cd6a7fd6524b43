"""The terminal as a platform of the core."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import suppress
from secrets import token_hex
from typing import Any, Self

from greenroom.adapters.terminal.files import Player, split_attachments
from greenroom.adapters.terminal.outbox import TerminalOutbox
from greenroom.adapters.terminal.screen import PlainScreen, RichScreen
from greenroom.adapters.web.outbox import WebOutbox, is_from_browser
from greenroom.adapters.web.sharing import HERE, own_name, take_missed
from greenroom.bot.app.core import Core
from greenroom.bot.base.language import language_of_environment, speaking, tr, translatable
from greenroom.bot.base.messages import Attachment, Chat, Message, Notice, Person, UserError
from greenroom.bot.base.text import NotText, decode_text
from greenroom.bot.chats.access import OPERATOR
from greenroom.bot.features.console.board import CHAT

LEAVE = ("/quit", "/exit")
ERASING = ("/confirm", "/forget", "/undo")
HISTORY_TURNS = 200
HINT = translatable("/help lists the commands, and /attach sends a file. Alt-Enter adds a line; Ctrl-D leaves.")


class TerminalAdapter:
    """`catch_up` returns once no job is left."""

    name = CHAT.platform

    def __init__(self, core: Core, catch_up: Callable[[], Awaitable[object]] | None = None) -> None:
        self._core, self._catch_up = core, catch_up
        self._person = Person(OPERATOR, own_name())
        interactive = sys.stdin.isatty() and sys.stdout.isatty()
        self.screen = RichScreen() if interactive else PlainScreen()
        self._player = Player()
        folder = core.services.settings.data_dir / "saved"
        self._outbox = TerminalOutbox(self.screen, folder, self._player if interactive else None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._player.close()

    def serves(self, chat: Chat) -> bool:
        return chat.platform == self.name

    def outbox(self, message: Message) -> TerminalOutbox | WebOutbox:
        return WebOutbox(self._core.services, message) if is_from_browser(message) else self._outbox

    async def run(self) -> None:
        """Returns when the person leaves, or the input ends."""
        with speaking(language_of_environment()):
            await self._run()

    async def _run(self) -> None:
        async for missed in take_missed(self._core.services):
            await self._outbox.show(*missed)
        self._core.attach(self)
        if isinstance(self.screen, RichScreen):
            await self._talk(self.screen)
            with self.screen.waiting(tr("Finishing up. Ctrl-C leaves the rest for next time")):
                await _unless_interrupted(self._finish())
        else:
            await self._answer_lines()
            await self._finish()

    async def _finish(self) -> None:
        """Wait for slow jobs, such as reading a file, and for the answers that waited for them."""
        if self._catch_up:
            await self._catch_up()
        await self._core.settled(CHAT)

    async def _answer_lines(self) -> None:
        await self._core.settled(CHAT)
        async for line in _input_lines():
            if line.lower() in LEAVE or self.screen.closed:
                return
            message = await self._exchange(line)
            if message and (message.attachments or message.text.startswith("/")):
                await self._finish()  # the next line may ask about the file, or about what was just erased

    async def _talk(self, screen: RichScreen) -> None:
        from greenroom.adapters.terminal.keyboard import Keyboard  # a pipe need not wait for prompt_toolkit to load

        keyboard = Keyboard(lambda typed: self._core.suggest(self._message(typed)))
        keyboard.recall(await self._said_before())
        await self._welcome(screen)
        while True:
            try:
                line = (await keyboard.read()).strip()
            except InterruptedError:
                self._player.cancel()
                screen.show(None, tr("Ctrl-D leaves."))
                continue
            except EOFError:
                return
            if line.lower() in LEAVE:
                return
            if line:
                screen.console.print()
                await self._converse(screen, line)
            if line.lower().startswith(ERASING):
                keyboard.recall(await self._said_before())

    async def _welcome(self, screen: RichScreen) -> None:
        services = self._core.services
        screen.console.print(f"Greenroom, on {services.models.default}", style="bold")
        screen.show(None, tr(HINT))
        if not await services.transcript.conversations(CHAT.id):
            await self._converse(screen, "/start")

    async def _converse(self, screen: RichScreen, line: str) -> None:
        """Send a line and show its answer. Ctrl-C stops the reply; a second one stops waiting for it."""
        with screen.waiting(tr("Ctrl-C stops")):
            if not await _unless_interrupted(self._exchange(line)):
                await _unless_interrupted(self._exchange("/stop"))

    async def _exchange(self, line: str) -> Message | None:
        try:
            message = self._message(*split_attachments(line))
        except UserError as error:
            self.screen.show(None, "", Notice(str(error)))
            return None
        await self._core.receive(message)
        await self._core.settled(CHAT)
        return message

    def _message(self, text: str, attachments: tuple[Attachment, ...] = ()) -> Message:
        return Message(
            token_hex(8), CHAT, self._person, text, attachments=attachments, locale=language_of_environment()
        )

    async def _said_before(self) -> list[str]:
        """Input history comes from the transcript, so whatever is erased there is gone from it too."""
        transcript = self._core.services.transcript
        recent = [conversation for conversation in await transcript.conversations(CHAT.id) if not conversation.notes]
        turns = [turn for one in recent[-5:] for turn in await transcript.latest(HERE, one.number, HISTORY_TURNS)]
        own = [turn for turn in turns if turn.author == OPERATOR and turn.text and not turn.importer]
        return [f"/{turn.command} {turn.text}" if turn.command else turn.text for turn in own]


async def _unless_interrupted(work: Coroutine[Any, Any, object]) -> bool:
    """Whether the work was done. Ctrl-C cancels it."""
    loop, task = asyncio.get_running_loop(), asyncio.create_task(work)
    before = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(task.cancel))
    try:
        await asyncio.wait([task])
    finally:
        signal.signal(signal.SIGINT, before)
        task.cancel()
    if not task.cancelled():
        task.result()
    return not task.cancelled()


async def _input_lines() -> AsyncIterator[str]:
    """The lines of standard input that are not blank. A daemon reads them, since a read cannot be cancelled."""
    loop, wanted = asyncio.get_running_loop(), threading.Semaphore(0)
    lines: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        with suppress(RuntimeError):  # the loop has closed
            with suppress(OSError), open(os.dup(sys.stdin.fileno()), "rb") as stdin:
                while wanted.acquire() and (raw := stdin.readline()):
                    loop.call_soon_threadsafe(lines.put_nowait, raw)
            loop.call_soon_threadsafe(lines.put_nowait, b"")

    threading.Thread(target=read, name="stdin", daemon=True).start()
    while True:
        wanted.release()
        if not (raw := await lines.get()):
            return
        try:
            line = decode_text(raw).strip()
        except NotText:  # an arrow key leaves control characters in a typed line
            line = raw.decode(errors="replace").strip()
        if line:
            yield line
