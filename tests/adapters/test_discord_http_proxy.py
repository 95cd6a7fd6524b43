"""Reaching Discord through the proxy that the environment names."""

import asyncio
import re
from contextlib import asynccontextmanager, suppress

import yarl

from greenroom.bot.app.admission import Unrecorded
from greenroom.bot.base.messages import Notice
from tests.adapters.discord_bot import discord_bot


@asynccontextmanager
async def http_proxy(port):
    """Its address, and the paths asked of it. It leads only to that loopback port."""
    paths, writers = [], []

    async def pump(reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                paths.extend(path.decode() for path in re.findall(rb"^[A-Z]+ \w+://[^/]+(/[^ ?]*)", data))
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        writers.extend([writer, to_server])
        await asyncio.gather(pump(reader, to_server), pump(from_server, writer))

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", paths
        for writer in writers:
            writer.close()


async def test_the_api_the_gateway_and_downloads_use_the_proxy_unless_their_host_is_exempt(tmp_path, monkeypatch):
    async with discord_bot(tmp_path) as bot, http_proxy(port := yarl.URL(bot.dc.url).port) as (proxy, paths):
        await bot.stop()
        bot.dc.url = f"http://localhost:{port}"  # the gateway and the files get another host than the API's
        monkeypatch.setenv("http_proxy", proxy)
        api, others = {"users", "channels"}, {"gateway", "attachments"}
        for exempt, proxied in (("", api | others), ("localhost", api), ("127.0.0.1", others)):
            monkeypatch.setenv("no_proxy", exempt)
            monkeypatch.delenv("NO_PROXY", raising=False)
            paths.clear()
            await bot.start()
            message = await bot.got(bot.dc.say("Hm", chat=bot.dc.general, file=("a.txt", b"words", "text/plain")))
            out = bot.adapter.outbox(message)
            assert await out.download(message.attachments[0], 100) == b"words"
            assert await out.post(Unrecorded()).finish("", Notice("Here"))
            await bot.stop()
            used = {path.removeprefix("/api/v10").split("/")[1] for path in paths if not path.endswith("/gateway/bot")}
            assert used & (api | others) == proxied
