"""What the terminal shows: Markdown as it streams for a person, plain lines for a pipe."""

import os
import re
import shlex
import sys
import termios
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from zlib import crc32

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from greenroom.adapters.streaming.formulas import UNHIDE, readable, without_half_formula
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, Speaker

# Control characters could move the cursor, retitle the window or set the clipboard; the rest reorder or break text.
UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Stars inside a word or a path are arithmetic or a pattern, and double underscores are part of a name.
NOT_EMPHASIS = re.compile(r"(?<=[0-9A-Za-z)/\\])\*+(?=[0-9A-Za-z(]|\.\w)|__+")
# Private-use characters stand in for them while the Markdown is parsed.
HIDE, SHOW = str.maketrans("*_", "\ue000\ue001"), str.maketrans("\ue000\ue001", "*_")
COLOURS = ("green", "magenta", "cyan", "yellow", "blue", "red")
WIDEST = 100


def harmless(text: str) -> str:
    return UNSAFE.sub("", text)


def markdown(text: str) -> Markdown:
    """Rich's Markdown, keeping what it would drop: line breaks, `List<int>`, `2*3*4` and links' addresses."""
    shown = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
    parser.disable(["reference", "image", "entity", "escape", "autolink"])
    text = readable(harmless(text), for_markdown=True)
    shown.parsed = parser.parse(NOT_EMPHASIS.sub(lambda marks: marks[0].translate(HIDE), text))
    for block in shown.parsed:
        for token in (block, *(block.children or ())):
            token.content = token.content.translate(SHOW | UNHIDE)
            if token.type == "link_open":
                token.attrs["href"] = str(token.attrs["href"]).replace("%EE%80%80", "*").replace("%EE%80%81", "_")
            if token.type == "softbreak":
                token.type = "hardbreak"
    return shown


def _notice_lines(notice: Notice | None, saved: Sequence[Path]) -> list[tuple[str, str]]:
    """Each part of a notice with its style. A button is shown as the command to type."""
    notice = notice or Notice()
    widest = max((len(button.command) for button in notice.buttons), default=0)
    lines = [(notice.text, ""), (notice.block, "cyan")]
    lines += [(f"  {button.command:<{widest}}  {button.label}", "bold") for button in notice.buttons]
    lines += [(tr("Saved {path}", path=shlex.quote(str(path))), "dim") for path in saved]
    return [(harmless(text), style) for text, style in lines if text]


class PlainScreen:
    """Finished messages only, a persona's after its name."""

    closed = False

    def preview(self, post: object, speaker: Speaker | None, text: str) -> None:
        """A pipe cannot take back what it was given."""

    def withdraw(self, post: object) -> None:
        """Nothing was shown."""

    def show(
        self, speaker: Speaker | None, words: str, notice: Notice | None = None, saved: Sequence[Path] = ()
    ) -> None:
        lines = [harmless(f"{speaker.name}: {readable(words)}" if speaker else words)] if words else []
        try:
            for line in (*lines, *(text for text, _ in _notice_lines(notice, saved))):
                print(line.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding), flush=True)
        except BrokenPipeError:  # the reader has had enough, as `head` does
            self.closed = True
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class RichScreen(PlainScreen):
    """Unfinished posts are redrawn at the bottom; finished ones are printed above them, once."""

    def __init__(self) -> None:
        self.console = Console(highlight=False, markup=False, emoji=False)
        self._previews: dict[object, tuple[Speaker | None, str]] = {}
        self._spinner = Spinner("dots", style="dim")

    def preview(self, post: object, speaker: Speaker | None, text: str) -> None:
        # Replaced, not changed: Live draws from a thread of its own.
        self._previews = self._previews | {post: (speaker, without_half_formula(text) if speaker else text)}

    def withdraw(self, post: object) -> None:
        self._previews = {other: shown for other, shown in self._previews.items() if other is not post}

    def show(
        self, speaker: Speaker | None, words: str, notice: Notice | None = None, saved: Sequence[Path] = ()
    ) -> None:
        if words:
            self.console.print(_speech(speaker, words), width=min(self.console.width, WIDEST))
        for text, style in _notice_lines(notice, saved):
            # Commands, paths and blocks are left for the terminal to wrap, so that they can be copied whole.
            self.console.print(Text(text, style), soft_wrap=bool(style))
        self.console.print()

    @contextmanager
    def waiting(self, hint: str) -> Iterator[None]:
        """Show previews. What is typed meanwhile is kept for the next prompt, but not echoed into them."""
        self._spinner.update(text=Text(hint, "dim"))
        before = termios.tcgetattr(sys.stdin)
        termios.tcsetattr(sys.stdin, termios.TCSANOW, [*before[:3], before[3] & ~termios.ECHO, *before[4:]])
        try:
            with Live(self, console=self.console, transient=True, refresh_per_second=12):
                yield
        finally:
            with suppress(termios.error):
                termios.tcsetattr(sys.stdin, termios.TCSANOW, before)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        unfinished = Group(*(_speech(speaker, text) for speaker, text in self._previews.values()))
        lines = console.render_lines(unfinished, options.update_width(min(console.width, WIDEST)), pad=False)
        # Only the end: lines that scroll off the top could not be redrawn.
        yield SegmentLines(lines[-max(1, console.height - 3) :], new_lines=True)
        yield self._spinner


def _speech(speaker: Speaker | None, words: str) -> RenderableType:
    if not speaker:
        return Text(harmless(words), "dim")
    colour = COLOURS[crc32(speaker.name.encode(errors="replace")) % len(COLOURS)]
    return Group(Text(harmless(speaker.name), f"bold {colour}"), markdown(words))
