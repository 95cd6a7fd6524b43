"""What a file of conversations holds, whichever program wrote it."""

from collections import Counter
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Chat, Part
from greenroom.bot.base.text import listed
from greenroom.bot.memory.turns import Turn

PROGRAMS = (
    "Greenroom",
    "ChatGPT",
    "Claude",
    "WhatsApp",
    "Telegram Desktop",
    "DiscordChatExporter",
    "SillyTavern",
    "PippaGPT",
)
BY_CONTENT = "shared:"  # opens the origin of a chat that has no id, so that another export of it may get another one
NO_TEXT = translatable("{messages:,} without text")
NOT_SPEECH = translatable("{messages:,} hidden or from the system")


class Sender(NamedTuple):
    key: str  # tells the file's senders apart
    name: str  # empty for the owner of an export that never names them
    account: str = ""  # the real account or persona that the file claims; only the operator's files are believed
    bot: bool = False


class Line(NamedTuple):
    sender: Sender
    text: str
    at: float  # 0 if the file does not say
    ref: str = ""  # its id in the file
    reply_to: str = ""
    record: Turn | None = None  # as Greenroom's own files give it, under the id that it had there
    parts: tuple[Part, ...] = ()

    @property
    def ids(self) -> tuple[str, ...]:
        """The platform's messages that showed it."""
        return self.record.messages if self.record else (self.ref,)


def wording(said: Line | Turn) -> str:
    """What two copies of a message have in common. Previews come and go."""
    return said.text or "\n".join(part.text for part in said.parts if part.kind == "forward")


@dataclass
class Thread:
    """One conversation of a file."""

    origin: str  # the same in every export of it
    title: str
    lines: list[Line]
    started: float = 0
    vague_times: bool = False  # they depend on the day or zone of the import, so only the words identify a line
    notes: bool = False
    chat: Chat | None = None  # where it was said, if the file tells
    of_account: bool = False  # from the export of a whole account

    def is_of(self, chat: str) -> bool:
        """Whether it was said in that chat. Telegram Desktop does not tell a group's topics apart."""
        return self.chat is not None and self.chat.id in (chat, chat if self.native else chat.rpartition(":")[0])

    @property
    def native(self) -> bool:
        return bool(self.lines and self.lines[0].record)


@dataclass
class Archive:
    program: str
    threads: list[Thread] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # messages left out, by reason

    @property
    def size(self) -> int:
        return sum(len(thread.lines) for thread in self.threads)

    @property
    def left_out(self) -> str:
        """A sentence with a leading space, or nothing."""
        reasons = [tr(reason, messages=count) for reason, count in self.skipped.items() if count]
        return " " + tr("Messages left out: {reasons}.", reasons=listed(reasons)) if reasons else ""


def digest(*parts: object) -> str:
    """A short, stable name that gives away none of the words that it is made from."""
    return blake2b("\0".join(map(str, parts)).encode(errors="replace"), digest_size=10).hexdigest()
