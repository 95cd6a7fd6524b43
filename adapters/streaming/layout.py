"""How a post is laid out over messages."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from greenroom.adapters.streaming.formulas import readable
from greenroom.adapters.streaming.markdown import read_markdown
from greenroom.adapters.streaming.rich import Rich, join, split, styled
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Button, File, Notice, Speaker
from greenroom.bot.base.text import shorten, well_formed

# What is tried in turn while the platform refuses a post: formatted; as written; as written, without files.
Fallback = Literal["formatted", "plain", "bare"]


@dataclass(frozen=True, slots=True)
class Part:
    """One message."""

    body: Rich
    speaker: Speaker | None = None
    buttons: tuple[Button, ...] = ()
    file: File | None = None
    seconds: float = 0  # the file is speech of this length
    plain: bool = False  # a fancier form was refused
    controls: tuple[Button, ...] = ()  # the speaker's buttons, in a row of their own

    @property
    def labelled(self) -> Rich:
        """The body under its speaker's name, for where the platform cannot show that."""
        if not self.speaker:
            return self.body
        label = styled(shorten(self.speaker.name, 80), "bold", marks=("**", "**"))
        return join("\n", [label, self.body]) if self.body else label


@dataclass(frozen=True)
class Capacity:
    """What one message of a platform holds."""

    platform: str
    text: int
    caption: int
    buttons: int
    file_bytes: int
    size: Callable[[Part], int]  # how much of `text` a part takes, with its label and markup


def lay_out(
    capacity: Capacity,
    speaker: Speaker | None,
    words: str,
    notice: Notice,
    fallback: Fallback = "formatted",
    why_bare: str = "",
) -> list[Part]:
    """A persona's words, then the notice under them."""
    plain = fallback != "formatted"
    blank = Part(Rich(), speaker if words.strip() else None, plain=plain)
    files, apologies = _sort_files(capacity, notice, fallback, why_bare)
    words, text, block = well_formed(words), well_formed(notice.text), well_formed(notice.block).strip("\n")
    below = join("\n", list(filter(None, [Rich(text), Rich(block) if plain else styled(block, "pre"), *apologies])))
    above = Rich(readable(words)) if plain else read_markdown(words)
    whole = join("\n\n", list(filter(None, [above.trimmed(), below])))
    bodies = split(whole, capacity.text, lambda body: capacity.size(replace(blank, body=body)))
    parts = [replace(blank, body=body) for body in bodies]
    # A preview of the words may be on screen already, and a file cannot be edited into it.
    if files and parts and not words and capacity.size(parts[-1]) <= capacity.caption:
        parts[-1] = replace(parts[-1], file=files.pop(0))
    parts += [replace(blank, file=file) for file in files]
    if speaker and parts:
        parts[-1] = replace(parts[-1], controls=speaker.buttons)
    return list(_with_buttons(parts, notice, capacity.buttons))


def refused_by(capacity: Capacity) -> str:
    """The reason for a file that was not sent, where no better one is known."""
    return tr("{platform} refused it", platform=capacity.platform)


def _sort_files(capacity: Capacity, notice: Notice, fallback: Fallback, why_bare: str) -> tuple[list[File], list[Rich]]:
    files, apologies = [], []
    for file in notice.files:
        if not file.data:
            apologies.append(Rich(tr("{name} is empty.", name=file.name)))
        elif len(file.data) > capacity.file_bytes:
            values = {"name": file.name, "platform": capacity.platform, "size": capacity.file_bytes >> 20}
            apologies.append(Rich(tr("I could not send {name}: {platform} takes files of up to {size} MB.", **values)))
        elif fallback == "bare":
            why = why_bare or refused_by(capacity)
            apologies.append(Rich(tr("I could not send {name}: {why}.", name=file.name, why=why)))
        else:
            files.append(file)
    return files, apologies


def _with_buttons(parts: list[Part], notice: Notice, most: int) -> Iterator[Part]:
    buttons = tuple({button.command: button for button in notice.buttons}.values())
    carriers = parts[-1:]
    yield from parts[:-1]
    for start in range(0, len(buttons), most):
        carrier = carriers.pop() if carriers else Part(Rich("…"))
        yield replace(carrier, buttons=buttons[start : start + most])
    yield from carriers
