"""Posts that no ordinary command makes, straight through each adapter's outbox."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from greenroom.adapters.discord.adapter import DiscordAdapter
from greenroom.adapters.streaming.layout import Part
from greenroom.adapters.streaming.pace import Limit, Pace, Window
from greenroom.adapters.streaming.rich import Rich
from greenroom.adapters.telegram.adapter import TelegramAdapter
from greenroom.adapters.telegram.numbering import Numbering
from greenroom.bot.base.messages import Button, Notice, Speaker
from greenroom.bot.chats.inbox import cue_from
from rig.discord_api import Discord
from rig.telegram import Telegram
from tests.adapters.support import BOTH, answer, soon
from tests.harness import staged

SAGE = Speaker("Sage")


class Journal:
    def __init__(self):
        self.ids, self.intent = [], ""

    async def intend(self, note):
        self.intent = note

    async def record(self, ids):
        self.ids, self.intent = list(ids), ""


@asynccontextmanager
async def connected(name, folder):
    """A stand-in, its adapter, and a queue of what the adapter would hand to the core."""
    async with Telegram() if name == "telegram" else Discord() as platform:
        url = platform.url + ("/api/v10" if name == "discord" else "")
        async with staged(folder, **{f"{name}_token": platform.token, f"{name}_api_url": url}) as stage:
            stage.core.receive = (received := asyncio.Queue()).put
            async with (TelegramAdapter if name == "telegram" else DiscordAdapter)(stage.core) as adapter:
                running = asyncio.create_task(adapter.run())
                try:
                    await soon(lambda: platform.connected)
                    yield platform, adapter, received
                finally:
                    running.cancel()
                    await asyncio.wait([running])


@pytest.mark.parametrize("name", BOTH)
async def test_posts(name, tmp_path):
    async with connected(name, tmp_path) as (platform, adapter, received):
        sent = platform.say("Hello", chat=platform.group())
        message = await received.get()

        def shown():
            return [(post.speaker, post.text) for post in platform.answers(sent)]

        # A status line that is soon over costs no call; one that lasts is shown, and then removed.
        status = adapter.outbox(message).post(Journal())
        status.preview("Looking")
        await asyncio.sleep(0)
        await status.discard()
        assert not [event for event in platform.events if event.text == "Looking"]
        status = adapter.outbox(message).post(Journal())
        status.preview("Searching")
        await answer(platform, sent, "Searching")
        await status.discard()
        assert shown() == []

        # A replay replaces what its journal holds: with fewer messages, with more, and with a notice.
        journal = Journal()
        for words in ("long " * 1500, "short", "again " * 1500):
            ids = await adapter.outbox(message).post(journal, SAGE).finish(words)
            assert ids == journal.ids and len(ids) == len(shown())
            assert [word for _, text in shown() for word in text.split() if word != "Sage"] == words.split()
        command = "/remember " + "긴 문장 " * 40
        later = replace(cue_from(message, "/anything"), chat=replace(message.chat, id=f"{name}:1"))
        await adapter.outbox(later).post(journal, SAGE).finish("", Notice("Sorry", buttons=[Button("Keep", command)]))
        assert shown() == [("Greenroom", "Sorry")]

        # A button's command may be longer than the platform's button data.
        platform.press(platform.answers(sent)[0], "Keep", user=7)
        pressed = await received.get()
        assert (pressed.text, pressed.author.id, pressed.mentioned) == (command, f"{name}:7", True)
        assert not platform.refused


def test_previews_give_way_before_a_limit_is_reached_and_later_ones_first():
    overall = Window(Limit(30, 60, left_by_first=5, left_by_later=12))
    quiet_chat = Pace(1, overall)

    def after(calls):
        for _ in range(calls):
            overall.count()
        return quiet_chat.wait(first=True) > 0, quiet_chat.wait(first=False) > 0

    assert [after(17), after(1), after(7)] == [(False, False), (False, True), (True, True)]


async def test_previews_that_begin_together_do_not_take_the_same_free_place(tmp_path, monkeypatch):
    monkeypatch.setattr("greenroom.adapters.discord.rest.OVERALL", Limit(20, 3600, left_by_first=12))
    monkeypatch.setattr("greenroom.adapters.streaming.pace.SLOW_LOOP", 3600)

    class SlowJournal(Journal):
        async def intend(self, note):
            await asyncio.sleep(0.01)

    async with connected("discord", tmp_path) as (platform, adapter, received):
        for user in range(1, 17):
            platform.say("Hello", user)
        posts = [adapter.outbox(await received.get()).post(SlowJournal(), SAGE) for _ in range(16)]
        for post in posts:
            post.preview("Good")
        await soon(lambda: any(event.text.endswith("Good") for event in platform.events))
        await asyncio.gather(*(post.finish("Good day") for post in posts))
        assert sum(event.text.endswith("Good") for event in platform.events) <= 8
        assert sum(event.text.endswith("Good day") for event in platform.events) == 16


@pytest.mark.parametrize("name", BOTH)
async def test_a_reaction_is_put_on_the_message_or_said_to_be_refused(name, tmp_path):
    async with connected(name, tmp_path) as (platform, adapter, received):
        sent = platform.say("Hello")
        out = adapter.outbox(message := await received.get())

        assert await out.react("❤️")
        assert sent.reactions == ["❤" if name == "telegram" else "❤️"]
        assert await out.react("#️⃣") == (name == "discord")  # Telegram takes only a fixed set
        assert sent.reactions[-1] == ("❤" if name == "telegram" else "#️⃣")
        slash = replace(message, route={key: value for key, value in message.route.items() if key != "message"})
        assert not await adapter.outbox(slash).react("👍")


class Killed(Exception):
    pass


class DyingJournal(Journal):
    async def record(self, ids):
        raise Killed


@pytest.mark.parametrize(
    ("name", "in_group", "restarted"),
    [("discord", True, False), ("telegram", True, True), ("telegram", False, True), ("telegram", False, False)],
)
async def test_a_message_that_was_sent_and_never_recorded_is_found_and_replaced(name, in_group, restarted, tmp_path):
    async with connected(name, tmp_path) as (platform, adapter, received):
        sent = platform.say("Hello", chat=platform.group() if in_group else None)
        out = adapter.outbox(await received.get())
        await out.post(Journal()).finish("", Notice("Another answer", buttons=[Button("Keep", "/help")]))
        for user in (7, 8, 9):
            platform.say("Meanwhile", user, sent.chat if in_group else None)
        with pytest.raises(Killed):
            await out.post(dead := DyingJournal(), SAGE).finish("Once upon a")

        if restarted:
            adapter._api.numbering = Numbering()
        (journal := Journal()).intent = dead.intent
        await out.post(journal, SAGE).finish("There was a heron.")
        other, reply = platform.answers(sent)
        assert (other.text, list(other.buttons)) == ("Another answer", ["Keep"])
        assert reply.text.endswith("There was a heron.") and not reply.buttons


async def test_telegram_takes_no_other_message_for_one_that_was_never_sent(tmp_path):
    async with connected("telegram", tmp_path) as (platform, adapter, received):
        sent = platform.say("Hello")
        out = adapter.outbox(await received.get())
        (journal := Journal()).intent = out.intent(Part(Rich("Lost on the way"), SAGE))
        await out.post(Journal(), SAGE).finish("An answer from before the restart")
        adapter._api.numbering = Numbering()

        await out.post(journal, SAGE).discard()
        assert not journal.intent  # so no later replay searches again
        await out.post(journal, SAGE).finish("A new one")
        assert [(post.text, post.buttons) for post in platform.answers(sent)] == [
            ("An answer from before the restart", {}),
            ("A new one", {}),
        ]
