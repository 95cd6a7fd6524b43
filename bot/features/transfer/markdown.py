"""Conversations as Markdown for people to read. Whatever was said shows as written, and is never taken as markup."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from zoneinfo import ZoneInfo

from greenroom.bot.base.text import shorten
from greenroom.bot.features.transfer.formats.native import Exported

CODE_BLOCK = re.compile(r"^```([\w+#-]*)\n((?:(?!```).*\n)*)```$", re.M)
# Only what could be markup is escaped, so that the file also reads well unrendered.
INLINE = re.compile(r"[\\`*\[\]<|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
OPENING = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+=#>:]))")


def write(held: Sequence[Exported], zone: ZoneInfo) -> bytes:
    blocks, chat = [], None
    for each in held:
        if each.chat != chat:
            chat = each.chat
            blocks += [f"# Conversations in {_inline(chat.id)}", f"Times are in {_inline(zone.key)}."]
        blocks += _conversation(each, zone)
    return ("\n\n".join(blocks) + "\n").encode()


def _conversation(held: Exported, zone: ZoneInfo) -> Iterator[str]:
    opening = held.turns[0].text if held.turns else ""
    title = "Notes" if held.conversation.notes else held.conversation.title or shorten(opening, 60) or "Conversation"
    yield "## " + _inline(title).replace("#", r"\#")
    day: date | None = None
    for turn in held.turns:
        moment = datetime.fromtimestamp(turn.at, zone)
        if moment.date() != day:
            day = moment.date()
            yield f"### {day:%A} {day.day} {day:%B %Y}"
        text = f"/{turn.command} {turn.text}" if turn.command else turn.text
        yield f"**{_inline(turn.name) or 'Someone'}** {moment:%H:%M}\n\n{quote(text or '(no text)')}"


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
