"""The prompt: completion, input history and keys."""

import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.patch_stdout import patch_stdout

from greenroom.adapters.terminal.files import ATTACH, EXPLICIT_PATH, file_commands
from greenroom.adapters.terminal.screen import harmless
from greenroom.bot.base.language import tr, translatable
from greenroom.bot.reply import menu

OWN_COMMANDS = {
    ATTACH: translatable("Send a document, a picture or a recording by its path."),
    "/quit": translatable("Leave the chat."),
}


class Commands(Completer):
    """Completes a command's name, then its argument or a path."""

    def __init__(self, suggest: Callable[[str], Awaitable[Sequence[str]]]) -> None:
        self._suggest = suggest

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        typed = document.text_before_cursor
        name, space, argument = typed.partition(" ")
        if not space:
            summaries = {f"/{command.name}": command.summary for command in menu()} | OWN_COMMANDS
            for known, summary in summaries.items():
                if typed and known.startswith(typed.lower()):
                    yield Completion(known, -len(typed), display_meta=tr(summary))
        elif name in file_commands() and (complete_event.completion_requested or EXPLICIT_PATH.match(argument)):
            yield from PathCompleter(expanduser=True).get_completions(Document(argument), complete_event)

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        if command := re.fullmatch(r"/\w+ (.*)", document.text_before_cursor):
            for suggestion in await self._suggest(command[0]):
                yield Completion(harmless(suggestion), -len(command[1]))
        for completion in self.get_completions(document, complete_event):
            yield completion


class Keyboard:
    """Its history lives only in memory: a file of typed lines would outlast /forget."""

    def __init__(self, suggest: Callable[[str], Awaitable[Sequence[str]]]) -> None:
        self._completer = Commands(suggest)
        self._keys = KeyBindings()
        self._keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        self.recall([])

    def recall(self, lines: Sequence[str]) -> None:
        """Replace the history."""
        self._session: PromptSession[str] = PromptSession(
            [("bold ansibrightblue", "you › ")],
            prompt_continuation="      ",
            history=InMemoryHistory([harmless(line) for line in lines]),
            completer=self._completer,
            key_bindings=self._keys,
            reserve_space_for_menu=5,
            interrupt_exception=InterruptedError,  # a KeyboardInterrupt would stop the event loop
        )

    async def read(self) -> str:
        """Raises EOFError for Ctrl-D and InterruptedError for Ctrl-C. What arrives meanwhile is printed above."""
        with patch_stdout(raw=True):
            return await self._session.prompt_async(handle_sigint=False, set_exception_handler=False)
