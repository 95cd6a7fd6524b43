"""Greenroom behind a stand-in platform, so that a test reads as a conversation.

Only the platform and the outside services are stand-ins: Redis, the index, the embedder and the parsers are real.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from itertools import count

from greenroom.bot.app.core import Core
from greenroom.bot.base.messages import (
    MANAGER,
    Attachment,
    Chat,
    Message,
    Notice,
    Person,
    Quoted,
    Undeliverable,
    UserError,
)
from greenroom.bot.base.settings import Settings
from greenroom.bot.reply.feature import running_features
from greenroom.wiring import open_services
from greenroom.workers.runner import finish_jobs, running_jobs
from rig.model import Call, Model
from rig.vendors import Vendors

_ids = count(1)


class ScriptedModel(Model):
    """The rig's model server. It says "Noted." unless told otherwise, and insists on alternating roles."""

    def __init__(self):
        self.script, self.steps = [], []
        super().__init__(reply=lambda _: self.script.pop(0) if self.script else "Noted.", strict_roles=True)
        self.calls = lambda request: self.steps.pop(0) if self.steps and request.tools else []

    def will_call(self, tool, /, **arguments):
        """The next request that offers tools is answered with this call. Words come once the calls are used up."""
        self.steps.append([Call(tool, arguments)])

    def will_call_together(self, *calls):
        self.steps.append(list(calls))

    def will_say(self, *replies):
        self.script += replies

    @property
    def last_prompt(self):
        return self.chats[-1].prompt


@dataclass
class Shown:
    """One of the bot's posts."""

    id: str
    speaker: str = ""  # empty for a notice
    words: str = ""
    notice: Notice = field(default_factory=Notice)
    previews: list[str] = field(default_factory=list)
    audio: bytes = b""
    finished: bool = False
    deleted: bool = False
    controls: dict[str, str] = field(default_factory=dict)  # the speaker's own buttons

    @property
    def text(self):
        return "\n\n".join(filter(None, [self.words, self.notice.text, self.notice.block]))


class Answer(str):
    """All the text that a message led to. `posts` has it in detail, and `sent` is the message itself."""

    sent: Message
    posts: list[Shown]
    privately: Answer  # what a message in a group led to in its author's private chat

    @property
    def speakers(self):
        return [post.speaker for post in self.posts if post.speaker and not post.audio]

    @property
    def buttons(self):
        return {button.label: button.command for post in self.posts for button in post.notice.buttons}

    @property
    def files(self):
        return {file.name: file.data for post in self.posts for file in post.notice.files}


class _Post:
    def __init__(self, stage, chat, journal, speaker):
        self.stage, self.chat, self.journal, self.speaker = stage, chat, journal, speaker
        self.shown = next((post for post in stage.screens[chat] if post.id in journal.ids), None)

    def _on_screen(self):
        if not self.shown:
            self.stage.screens[self.chat].append(shown := Shown(f"bot{next(_ids)}"))
            self.shown = shown
        self.shown.speaker = self.speaker.name if self.speaker else ""
        self.shown.controls = {button.label: button.command for button in self.speaker.buttons} if self.speaker else {}
        return self.shown

    def preview(self, text):
        self._on_screen().previews.append(text)

    async def finish(self, words="", notice=None):
        if self.chat in self.stage.blocked:
            raise Undeliverable
        shown = self._on_screen()
        shown.words, shown.notice, shown.finished = words, notice or Notice(), True
        for post in self.stage.screens[self.chat]:
            post.deleted |= post.id in self.journal.ids and post is not shown
        await self.journal.record([shown.id])
        return [shown.id]

    async def discard(self):
        if self.shown:
            self.shown.deleted = True


@dataclass
class _Outbox:
    stage: Stage
    message: Message

    @property
    def chat(self):
        return self.message.route.get("chat", self.message.chat.id)

    def post(self, journal, speaker=None):
        return _Post(self.stage, self.chat, journal, speaker)

    def typing(self):
        pass

    async def voice(self, speaker, ogg, seconds):
        self.stage.screens[self.chat].append(shown := Shown(f"bot{next(_ids)}", speaker.name, audio=ogg, finished=True))
        return [shown.id]

    async def react(self, emoji):
        self.stage.reactions[self.message.id] = emoji
        return True

    async def delete(self, ids):
        for post in self.stage.screens[self.chat]:
            post.deleted |= post.id in ids

    async def download(self, attachment, limit):
        if len(data := self.stage.uploads[attachment.ref]) > limit:
            raise UserError(f"{attachment.name} is larger than {limit >> 20} MB.")
        return data

    async def from_moderator(self):
        return self.message.author.id in self.stage.moderators

    async def for_author_alone(self):
        author = self.message.author
        if self.message.chat.private:
            return self
        return None if author.anonymous else _Outbox(self.stage, replace(self.message, route={"chat": author.id}))

    async def roles(self):
        return self.stage.roles

    async def author_roles(self):
        manages = self.message.author.id in self.stage.moderators
        return [*self.stage.held_roles.get(self.message.author.id, ()), *[MANAGER] * manages]

    async def close(self):
        pass


@dataclass
class _Platform:
    name: str
    stage: Stage

    def serves(self, chat):
        return True

    def outbox(self, message):
        return _Outbox(self.stage, message)


class Actor:
    """A person. `group` is a name or a Chat; without it they write in private."""

    def __init__(self, stage, person):
        self.stage, self.person, self.id = stage, person, person.id
        self.dm = Chat(person.id, person.id, private=True)

    def message(self, text="", group=None, files=(), reply_to=None, **fields):
        """`files` are (name, bytes) or (name, bytes, kind). `reply_to` is a post, an Answer, a Message or a Quoted."""
        chat = self.stage.group(group) if isinstance(group, str) else group or self.dm
        attachments = []
        for name, data, *kind in files:
            self.stage.uploads[ref := str(next(_ids))] = data
            attachments.append(Attachment(name, kind[0] if kind else "file", ref, len(data)))
        if isinstance(reply_to, Answer):
            reply_to = reply_to.posts[-1]
        if isinstance(reply_to, Shown):
            reply_to = Quoted(reply_to.id, Person("test:0", reply_to.speaker), reply_to.text, ours=True)
        elif isinstance(reply_to, Message):
            reply_to = Quoted(
                reply_to.id,
                reply_to.author,
                reply_to.text,
                at=reply_to.at,
                parts=reply_to.parts,
                attachments=reply_to.attachments,
            )
        message = Message(f"m{next(_ids)}", chat, self.person, text, reply_to=reply_to, route={"chat": chat.id})
        return replace(message, **{"attachments": tuple(attachments)} | fields)

    async def sends(self, *arguments, **options):
        """Send without waiting for the answer."""
        await self.stage.core.receive(message := self.message(*arguments, **options))
        return message

    async def says(self, *arguments, **options):
        """Send, and wait for the answer. Jobs are not waited for; with `jobs=True` they are."""
        jobs = options.pop("jobs", False)
        return await self.stage.deliver(self.message(*arguments, **options), jobs)

    async def presses(self, answer, label):
        return await self.says(answer.buttons[label], answer.sent.chat, mentioned=True)

    async def edits(self, answer, text):
        return await self.stage.deliver(replace(answer.sent, kind="edit", text=text))

    async def deletes(self, answer):
        return await self.stage.deliver(replace(answer.sent, kind="delete", text=""))


class Stage:
    """`settings` may be replaced before `start`, or changed through `restart`."""

    def __init__(self, settings, model, vendors):
        self.settings, self.model, self.vendors = settings, model, vendors
        self.screens = defaultdict(list)
        self.uploads, self.moderators, self.blocked = {}, set(), set()
        self.reactions = {}  # by message id
        self.roles, self.held_roles = {}, {}  # names by id; ids by account
        self._numbers = defaultdict(count(1001).__next__)
        self._stack = AsyncExitStack()

    async def start(self):
        self.services = await self._stack.enter_async_context(open_services(self.settings))
        await self._stack.enter_async_context(running_features(self.services))
        await self._stack.enter_async_context(running_jobs(self.services))
        self.core = Core(self.services)
        self._stack.push_async_callback(self.core.close)
        for name in ("test", "other"):
            self.core.attach(_Platform(name, self))

    async def stop(self):
        """Without draining: what is in flight stays in the inbox."""
        await self._stack.aclose()

    async def restart(self, **settings):
        await self.stop()
        self.settings = Settings(**self.settings.model_dump() | settings)
        await self.start()

    def person(self, name, *, moderator=False, admin=False, platform="test", anonymous=False):
        """The same name is the same person. `admin=True` is the one account in GREENROOM_ADMINS."""
        actor = Actor(self, Person(f"{platform}:{1 if admin else self._numbers[name]}", name, anonymous))
        if moderator:
            self.moderators.add(actor.id)
        return actor

    def group(self, name, *, space="", parent=""):
        """A chat that is its own space, unless `space` names a server. `parent` makes it a public thread."""
        chat, server, above = (f"test:-{self._numbers[part]}" for part in (name, space or name, parent))
        return Chat(chat, server, private=False, parent=above if parent else "")

    def screen(self, chat):
        return [post for post in self.screens[chat.id] if not post.deleted]

    async def deliver(self, message, jobs=False):
        seen = {chat: len(self.screens[chat]) for chat in (message.chat.id, message.author.id)}
        await self.core.receive(message)
        await (self.finish_jobs() if jobs else self.core.settled(await self.services.chats.settled(message.chat)))

        def answer_in(chat):
            posts = [post for post in self.screens[chat][seen[chat] :] if post.finished and not post.deleted]
            answer = Answer("\n\n".join(post.text for post in posts if post.text))
            answer.sent, answer.posts = message, posts
            return answer

        answer = answer_in(message.chat.id)
        answer.privately = answer_in(message.author.id)
        return answer

    async def finish_jobs(self):
        """Wait for every job, and for whatever they set off in the chats."""
        for _ in range(2):
            await self.core.settled()
            await finish_jobs(self.services)
        await self.core.settled()

    async def until(self, check, timeout=20):
        async with asyncio.timeout(timeout):
            while not (result := check()):
                await asyncio.sleep(0.005)
        return result


@asynccontextmanager
async def staged(folder, **settings):
    """A running Greenroom with its data in `folder`, and every outside address on loopback."""
    async with ScriptedModel() as model, Vendors() as vendors:
        defaults = {
            "data_dir": folder,
            "openai_base_url": f"{model.url}/v1",
            "openai_api_key": model.key,
            "model": model.name,
            "admins": "test:1",
            "allow": "everyone",
            "messages_per_minute": 0,
            "timezone": "UTC",
            "wikipedia_api_url": f"{vendors.url}/w/api.php",
            "serpapi_url": vendors.url,
            "elevenlabs_api_url": vendors.url,
            "pluralkit_api_url": f"{vendors.url}/pluralkit",
        }
        stage = Stage(Settings(**defaults | settings), model, vendors)
        try:
            await stage.start()
            yield stage
        finally:
            await stage.stop()
