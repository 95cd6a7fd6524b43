"""Telegram as it is met in practice: an own server, a proxy, and groups that limit what a bot may send."""

from base64 import b64encode
from dataclasses import replace

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from greenroom.bot.base.messages import File, Notice, UserError
from greenroom.bot.base.web_proxy import proxy_for
from tests.adapters.support import picture
from tests.adapters.test_formulas import MATRIX
from tests.adapters.test_outboxes import SAGE, Journal, connected


async def test_a_local_server_hands_over_files_on_disk(tmp_path, monkeypatch):
    async with connected("telegram", tmp_path) as (tg, adapter, received):
        tg.local, data = tmp_path / "server", b"a" * (25 << 20)
        tg.say(file=("big.txt", data, "text/plain"))
        message = await received.get()
        out, (file,) = adapter.outbox(message), message.attachments
        assert await out.download(file, 50 << 20) == data
        with pytest.raises(UserError, match="the limit here is 1 MB"):
            await out.download(replace(file, size=0), 1 << 20)

        answer = tg._get_file(file.ref)
        monkeypatch.setattr(tg, "_get_file", lambda _: answer | {"file_path": str(tmp_path / tg.token / "unshared")})
        with pytest.raises(UserError, match="folder must be shared") as refusal:
            await out.download(file, 50 << 20)
        assert tg.token not in str(refusal.value)

        # Without the setting, a path that the server names is never opened.
        monkeypatch.setattr(tg, "_get_file", lambda _: answer | {"file_path": __file__})
        services = adapter._core.services
        monkeypatch.setitem(vars(services.settings), "telegram_api_url", "")
        with pytest.raises(UserError, match="no longer there"):
            await out.download(replace(file, size=0), 50 << 20)


@pytest.mark.parametrize("bypass", [False, True])
async def test_calls_and_downloads_go_through_the_proxy(bypass, tmp_path, monkeypatch):
    passed = []

    async def relay(request):
        assert request.url.host == "127.0.0.1"
        passed.append((request.path.rpartition("/")[2], request.headers["Proxy-Authorization"]))
        headers = {"Content-Type": request.content_type}
        async with session.request(request.method, request.url, data=await request.read(), headers=headers) as answer:
            return web.Response(status=answer.status, body=await answer.read())

    async with aiohttp.ClientSession() as session, RawTestServer(relay) as proxy:
        monkeypatch.setenv("http_proxy", f"http://ann:secret@127.0.0.1:{proxy.port}")
        monkeypatch.setenv("no_proxy", "example.org, 127.0.0.1" if bypass else "example.org")
        async with connected("telegram", tmp_path) as (tg, adapter, received):
            tg.say(file=("a.txt", b"abc", "text/plain"))
            message = await received.get()
            assert await adapter.outbox(message).download(file := message.attachments[0], 100) == b"abc"
    login = f"Basic {b64encode(b'ann:secret').decode()}"
    assert not passed if bypass else {("getMe", login), ("getUpdates", login), (file.ref, login)} <= set(passed)


def test_the_proxy_is_chosen_by_scheme(monkeypatch):
    monkeypatch.setenv("https_proxy", "127.0.0.1:3128")
    monkeypatch.setenv("http_proxy", "socks5://127.0.0.1:1080")
    monkeypatch.setenv("no_proxy", ".example.net")
    assert proxy_for("https://example.org") == proxy_for("wss://example.org") == "http://127.0.0.1:3128"
    assert proxy_for("https://api.example.net:8443") is None
    with pytest.raises(UserError, match="HTTP_PROXY must be"):
        proxy_for("http://example.org")


async def test_a_missing_right_is_named(tmp_path):
    async with connected("telegram", tmp_path) as (tg, adapter, received):
        sent = tg.say("Hello", chat=(group := tg.group()))
        out, plot = adapter.outbox(await received.get()), Notice(files=[File("plot.jpg", picture())])
        tg.denied[group] = {"photo", "voice"}
        await out.post(Journal()).finish("", plot)
        await out.voice(SAGE, b"OggS", 1)
        assert [post.wire["document"]["file_name"] for post in tg.answers(sent)] == ["plot.jpg", "voice.ogg"]

        tg.denied[group].add("document")
        await out.post(Journal()).finish("", plot)
        await out.post(Journal()).finish("", Notice(files=[File("a.txt", b"a")]))
        assert await out.voice(SAGE, b"OggS", 1) == []
        assert [post.text for post in tg.screen(group)[-3:]] == [
            f"I could not send {name}: this chat's permissions do not let me send {what}."
            for name, what in (("plot.jpg", "photos"), ("a.txt", "files"), ("a voice message", "voice messages"))
        ]


async def test_a_matrix_gets_one_picture_however_often_it_is_replayed(tmp_path, monkeypatch):
    monkeypatch.setattr("greenroom.adapters.streaming.typesetting.SECONDS", 120)  # for a loaded machine
    async with connected("telegram", tmp_path) as (tg, adapter, received):
        sent = tg.say("Hello", chat=(group := tg.group()))
        message, journal, words = await received.get(), Journal(), f"**Here**: ${MATRIX}$"

        async def shown():
            ids = await adapter.outbox(message).post(journal, SAGE).finish(words)
            posts = [post for post in tg.screen(group) if post.id > sent.id]
            assert ids == journal.ids == [f"{group}:{post.id}" for post in posts]
            return [(post.text, list(post.files), len(post.wire.get("entities", []))) for post in posts]

        text = ("Sage\nHere: (1, -2; 30, 4)", [], 2)
        assert await shown() == await shown() == [text, ("Sage", ["formulas.png"], 0)]
        tg.denied[group] = {"photo"}
        assert await shown() == [text]
