"""Conversations as Markdown for people to read. Whatever was said shows as written, and is never taken as markup."""

import re
from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from greenroom.bot.base.text import shorten
from greenroom.bot.features.transfer.formats.native import Exported
from greenroom.bot.memory.turns import Turn

CODE_BLOCK = re.compile(r"^```([\w+#-]*)\n((?:(?!```).*\n)*)```$", re.M)
# Only what could be markup is escaped, so that the file also reads well unrendered.
INLINE = re.compile(r"[\\`*\[\]<|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
OPENING = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+=#>:]))")


def write(page: Exported, before: Exported | None, zone: ZoneInfo) -> bytes:
    """What the page adds to a file whose last page was `before`."""
    return (("\n" if before else "") + "\n\n".join(_blocks(page, before, zone)) + "\n").encode()


def _blocks(page: Exported, before: Exported | None, zone: ZoneInfo) -> Iterator[str]:
    if not before or before.chat != page.chat:
        yield from (f"# Conversations in {_inline(page.chat.id)}", f"Times are in {_inline(zone.key)}.")
    day = None
    if before and before.conversation.number == page.conversation.number:
        day = datetime.fromtimestamp(before.turns[-1].at, zone).date()
    else:
        title = page.conversation.title or shorten(page.turns[0].text, 60) or "Conversation"
        yield "## " + _inline("Notes" if page.conversation.notes else title).replace("#", r"\#")
    for turn in page.turns:
        moment = datetime.fromtimestamp(turn.at, zone)
        if moment.date() != day:
            day = moment.date()
            yield f"### {day:%A} {day.day} {day:%B %Y}"
        yield f"**{_inline(turn.name) or 'Someone'}** {moment:%H:%M}"
        yield from _said(turn)


def _said(turn: Turn) -> Iterator[str]:
    """Only labels stand outside the quotations, so that no message can pass for one."""
    text = f"/{turn.command} {turn.text}" if turn.command else turn.text
    if text or not turn.parts:
        yield quote(text or "(no text)")
    for part in turn.parts:
        yield f"*{_inline(part.heading)}*"
        if part.text and part.kind != "unseen":
            yield quote(part.text)
    if turn.cut:
        yield "*Cut off*"


def quote(text: str) -> str:
    """A block quote that shows `text` as it was written. Code blocks stay code blocks."""
    pieces = CODE_BLOCK.split("\n".join(text.splitlines()))
    lines = _prose(pieces[0])
    for language, code, prose in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        lines += [fence + language, *code.splitlines(), fence, *_prose(prose)]
    return "\n".join(f"> {line}" if line else ">" for line in lines)


def _prose(text: str) -> list[str]:
    lines = [_prose_line(line) for line in text.strip("\n").splitlines()]
    # Two trailing spaces keep a line break.
    return [line + "  " if line and after else line for line, after in zip(lines, [*lines[1:], ""], strict=False)]


def _prose_line(line: str) -> str:
    line = line.rstrip()
    words = line.lstrip(" \t")
    indent = "\N{NO-BREAK SPACE}" * len(line[: len(line) - len(words)].expandtabs(4))  # spaces would make it code
    return indent + OPENING.sub(r"\1\\", INLINE.sub(r"\\\g<0>", words))


def _inline(text: str) -> str:
    return INLINE.sub(r"\\\g<0>", " ".join(text.split()))
