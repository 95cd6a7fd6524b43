"""The Discord adapter and the core in this process, between the stand-ins."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

from greenroom.adapters.discord.adapter import DiscordAdapter
from rig.discord_api import Discord
from tests.adapters.support import answer, soon
from tests.harness import staged


class Bot:
    """`received` is all that the adapter handed to the core."""

    def __init__(self, dc, stage):
        self.dc, self.stage, self.model, self.received = dc, stage, stage.model, []
        self._running = AsyncExitStack()

    async def start(self):
        core, receive = self.stage.core, type(self.stage.core).receive

        async def noted(message):
            await receive(core, message)
            self.received.append(message)

        core.receive, self.dc.connected = noted, False
        self.adapter = await self._running.enter_async_context(DiscordAdapter(core))
        task = asyncio.create_task(self.adapter.run())
        self._running.push_async_callback(asyncio.wait, [task])
        self._running.callback(task.cancel)
        self._running.push_async_callback(core.detach, self.adapter)
        await soon(lambda: self.dc.connected)

    async def stop(self):
        await self._running.aclose()
        self.dc.gateway.sessions.clear()

    async def got(self, sent, kind="say"):
        """The core's message for one of the stand-in's, or for a channel's id."""
        id = str(getattr(sent, "id", sent))
        return await soon(lambda: next((m for m in reversed(self.received) if (m.id, m.kind) == (id, kind)), None))

    async def answered(self, sent, until="Noted."):
        await answer(self.dc, sent, until)
        await self.stage.core.settled()
        return self.dc.answers(sent)

    async def asked(self, *arguments, **options):
        """Say something, and return the message once it is answered."""
        await self.answered(sent := self.dc.say(*arguments, **options))
        return sent

    def changes(self):
        return [(message.kind, int(message.id)) for message in self.received if message.kind != "say"]

    def posts(self, chat):
        return [message for message in self.dc.screen(chat) if message.from_bot]


@asynccontextmanager
async def discord_bot(folder):
    async with Discord() as dc:
        settings = {"discord_token": dc.token, "discord_api_url": f"{dc.url}/api/v10", "admins": "discord:1001"}
        async with staged(folder, default_persona="juniper", **settings) as stage:
            bot = Bot(dc, stage)
            try:
                await bot.start()
                yield bot
            finally:
                await bot.stop()
            assert not dc.unknown
