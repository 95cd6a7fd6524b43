"""What passes between the core and a platform."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import time
from typing import Literal, Protocol

MANAGER = "manager"  # counts among the roles of someone whom the platform lets manage the server


class UserError(Exception):
    """A problem that the person can act on. Its text is one or two plain sentences, shown as written."""

    buttons: Sequence[Button] = ()

    def offering(self, *buttons: Button) -> UserError:
        self.buttons = buttons
        return self


@dataclass(frozen=True, slots=True)
class Chat:
    """One DM, channel, thread or forum topic."""

    id: str  # `platform:ID`, or `platform:ID:TOPIC` for a topic; `terminal`
    space: str  # the server or group as `platform:ID`; for a DM, the person's account id
    private: bool
    parent: str = ""  # the channel that a public thread also recalls
    within: str = ""  # the channel of a private thread, which it does not recall
    # What the platform last called a channel or thread, and its server or group. Only the console shows them.
    name: str = field(default="", compare=False)
    space_name: str = field(default="", compare=False)

    @property
    def channel(self) -> str:
        """The chat whose settings this one follows, if it is a thread or a topic."""
        return self.parent or self.within or (self.space if self.id.startswith(f"{self.space}:") else "")

    @property
    def platform(self) -> str:
        return self.id.partition(":")[0]


@dataclass(frozen=True, slots=True)
class Person:
    id: str  # `platform:ID`
    name: str
    anonymous: bool = False  # the id is shared with others, so nothing is personal to it
    handle: str = field(default="", compare=False)  # the platform's unique name for them, without its @


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str  # for display only: never a path
    kind: Literal["file", "audio", "picture"]
    ref: str  # what the platform needs to fetch it
    size: int = 0
    seconds: float = 0
    pasted: bool = False  # a long message that the sender's app turned into a file
    origin: str = ""  # who it is from, if it was forwarded or replied to
    # The core fills these in: the message that it came in, and that one's author if it is not the asker.
    message: str = ""
    sender: Person | None = None


@dataclass(frozen=True, slots=True)
class Part:
    """Outside text that came with a message. It is never a command, a name being called, or the sender's statement.

    A `forward` is someone else's message. A `preview` is an embed or a link's preview. What is `unseen` cannot be taken
    in, and its text says what it is, such as "a video".
    """

    kind: Literal["forward", "preview", "unseen"]
    text: str = ""
    origin: str = ""  # the person, channel or site that it comes from
    message: str = ""  # the id of the message that it came in; the core fills it in

    @property
    def heading(self) -> str:
        if self.kind == "unseen":
            return f"Sent with {self.text}, which cannot be seen or read here"
        return ("Forwarded" if self.kind == "forward" else "Embedded") + f" from {self.origin}" * bool(self.origin)

    def __str__(self) -> str:
        """Each line is marked, so that none can pass for the sender's own, wherever it is shown."""
        lines = [] if self.kind == "unseen" else self.text.splitlines()
        return "\n> ".join([f"[{' '.join(self.heading.split())}]", *lines])


@dataclass(frozen=True, slots=True)
class Quoted:
    """A message that another one points to."""

    id: str
    author: Person
    text: str = ""
    ours: bool = False  # posted by the bot or one of its personas
    at: float = 0  # when it was sent, if the platform says
    selection: str = ""  # the words of it that the reply picks out
    parts: tuple[Part, ...] = ()
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True, slots=True)
class Message:
    """Anything that happens in a chat.

    A `say` is a person speaking: typed text, a slash command or a pressed button, the last two written as
    `/name argument`. An `edit` or a `delete` carries the id of the message that changed, and `delete_chat` says that
    the chat itself is gone. A `cue` comes from Greenroom itself, and is the only kind that can run a hidden command.
    """

    id: str  # unique within the platform
    chat: Chat
    author: Person
    # The author's own words: without the bot's @mention, with other mentions as names, and quoted lines after `> `.
    text: str = ""
    kind: Literal["say", "edit", "delete", "delete_chat", "cue"] = "say"
    at: float = field(default_factory=time)
    mentioned: bool = False  # aimed at the bot itself: an @mention, a slash command or a button
    reply_to: Quoted | None = None
    opening: Quoted | None = None  # the message that began this thread or forum post
    parts: tuple[Part, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    unfinished: bool = False  # so long that the sender's app may have put the rest into another message
    # Of the messages that were joined to this one: each id, and how many characters it added at the end.
    pieces: tuple[tuple[str, int], ...] = ()
    album: str = ""  # shared by files that were sent together but arrive one by one
    proxied: bool = False  # posted for `author` by a proxy bot, under a character's name
    # The language of the author's app, such as `es-419`, if the platform says. In a request: the one to answer in.
    locale: str = ""
    # Of a command: each person or role that it mentions, as the text shows it, and its id: an account's, or `role:ID`.
    mentions: tuple[tuple[str, str], ...] = ()
    roles: tuple[str, ...] | None = None  # the ids of the author's roles in this server, if they came with it
    fields: dict[str, str] = field(default_factory=dict)  # a form's answers, or a cue's data
    route: dict[str, str] = field(default_factory=dict)  # the platform's own notes on where answers go


@dataclass(frozen=True, slots=True)
class Source:
    """Material that a persona answers from. It is quoted to the model, and only code cites it."""

    title: str
    text: str
    place: str = ""  # such as `p. 6`
    url: str = ""
    document: str = ""  # the id of the stored document that it comes from
    turn: int = 0  # or of the turn


@dataclass(frozen=True, slots=True)
class Button:
    """Pressing it sends `command`, such as `/persona sage`, as the person who pressed."""

    label: str
    command: str


@dataclass(frozen=True, slots=True)
class File:
    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Notice:
    """Words written by code. They are shown as written, never read as markup."""

    text: str = ""
    block: str = ""  # shown under the text in a fixed-width block that can be copied
    buttons: Sequence[Button] = ()
    files: Sequence[File] = ()  # PNG and JPEG files are shown as pictures


@dataclass(frozen=True, slots=True)
class FormField:
    key: str
    label: str
    value: str = ""
    long: bool = False
    required: bool = True


@dataclass(frozen=True, slots=True)
class Form:
    """A dialog. Submitting it sends `command` with the answers in `Message.fields`."""

    title: str
    command: str
    fields: Sequence[FormField]


@dataclass(frozen=True, slots=True)
class Speaker:
    """A persona as one post shows it."""

    name: str
    avatar: str = ""  # an http(s) address
    picture: str = ""  # or the id of a stored picture, which `Core.picture` returns
    buttons: tuple[Button, ...] = ()  # a small row under the post from its first preview, which may be left out
    # The message's own words are the question, and so may be repeated where asking left nothing on screen.
    asked: bool = False


class Journal(Protocol):
    """The durable record of one post, so that a replay after a crash replaces it instead of repeating it."""

    ids: list[str]  # its messages that are known to be on screen, in order
    intent: str  # set if a send began and its id was never recorded

    async def intend(self, note: str) -> None:
        """Record, before a send, whatever would find that message again."""

    async def record(self, ids: Sequence[str]) -> None:
        """Record all of the post's messages, and clear the intent."""


class Post(Protocol):
    """One thing that the bot says, over as many platform messages as it needs."""

    def preview(self, text: str) -> None:
        """Offer the whole text so far: Markdown from a persona, else plain. It never waits and may be dropped."""

    async def finish(self, words: str = "", notice: Notice | None = None) -> list[str]:
        """Show a persona's Markdown `words`, then the `notice`. Return the ids of the messages that hold them."""

    async def discard(self) -> None:
        """Take whatever was shown off the screen."""


class Undeliverable(Exception):
    """The platform refuses this chat for good: the bot is blocked, was removed, or may not write there."""


class Outbox(Protocol):
    """Where the answers to one message go. It owns pacing, splitting, markup and retries."""

    def post(self, journal: Journal, speaker: Speaker | None = None) -> Post:
        """Begin a persona's reply or, with no speaker, a notice. It takes the place of the journal's messages."""

    def typing(self) -> None:
        """Show that work goes on, if it lasts long enough to notice, until something is posted or `close`."""

    async def voice(self, speaker: Speaker, ogg: bytes, seconds: float) -> list[str]:
        """Send Ogg Opus speech."""

    async def react(self, emoji: str) -> bool:
        """Put the emoji on the message. False if the platform or the chat does not take it."""

    async def delete(self, ids: Sequence[str]) -> None:
        """Remove the bot's own messages, where the platform still allows it."""

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        """Fetch an attachment, or raise UserError if it is gone or larger than `limit` bytes."""

    async def from_moderator(self) -> bool:
        """Whether the platform counts the message's author as running this space."""

    async def for_author_alone(self) -> Outbox | None:
        """An outbox that nobody else reads: this one, or else one to their private chat, if they can have one."""

    async def roles(self) -> dict[str, str]:
        """The names of this space's roles, by id. Empty where there is no such thing."""

    async def author_roles(self) -> Sequence[str]:
        """As `Message.roles`, but asked of the platform now."""

    async def close(self) -> None:
        """The message has been dealt with, even if nothing was posted."""


class Platform(Protocol):
    name: str

    def serves(self, chat: Chat) -> bool:
        """Whether this process answers in the chat."""

    def outbox(self, message: Message) -> Outbox:
        """Built from the stored message alone, so that it also works after a restart."""
