"""Starting the real process: what goes wrong, webhooks, shards, and small runs of the load test."""

import socket
from dataclasses import replace

import aiohttp
import pytest

from greenroom.adapters.discord import adapter as discord
from greenroom.adapters.telegram import adapter as telegram
from greenroom.bot.base.settings import Settings
from greenroom.bot.store.redis_server import private_redis
from rig.discord_api import Discord
from rig.discord_gateway import MESSAGE_CONTENT
from rig.load import Load, parse
from rig.model import Model
from rig.telegram import Telegram
from tests.adapters.support import answer, greenroom, soon


async def last_words(rig):
    """The log of a start that fails."""
    with pytest.raises(RuntimeError, match=r"exit status [1-9]"):
        await rig.start()
    log = rig.log.read_text()
    assert "Traceback" not in log
    return log


@pytest.mark.parametrize("name", ["telegram", "discord"])
async def test_a_wrong_token_gets_one_sentence(name):
    async with greenroom([name], {f"{name.upper()}_TOKEN": "4242:not-the-token"}, start=False) as rig:
        log = await last_words(rig)
    assert f"does not accept {name.upper()}_TOKEN" in log and "not-the-token" not in log


async def test_a_missing_intent_gets_one_sentence_after_the_invite_link():
    async with greenroom(["discord"], start=False) as rig:
        rig.discord.gateway.denied_intents = MESSAGE_CONTENT
        log = await last_words(rig)
    assert "turn on Message Content Intent" in log
    assert "https://discord.com/oauth2/authorize?client_id=900000000000000001" in log


async def test_the_doctors_findings():
    async with Telegram() as tg, Discord() as dc:
        places = {"telegram_api_url": tg.url, "discord_api_url": f"{dc.url}/api/v10"}
        good = Settings(telegram_token=tg.token, discord_token=dc.token, **places)
        assert [well for well, _ in await telegram.check(good) + await discord.check(good)] == [True] * 4
        tg.privacy = True
        assert [text for well, text in await telegram.check(good) if not well and "/setprivacy" in text]
        wrong = Settings(telegram_token="1:x", discord_token="x", **places)
        for well, text in await telegram.check(wrong) + await discord.check(wrong):
            assert not well and "_TOKEN" in text
        assert not tg.connected and not dc.connected


async def test_telegram_by_webhook_and_back_to_polling():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    env = {"GREENROOM_TELEGRAM_WEBHOOK_URL": f"http://{address}/hook", "GREENROOM_TELEGRAM_WEBHOOK_LISTEN": address}
    async with greenroom(["telegram"], env, model=Model(lambda _: "Well met.")) as rig, aiohttp.ClientSession() as http:
        tg = rig.telegram
        await answer(tg, hello := tg.say("Hello"))
        forged = {"update_id": 99, "message": hello.wire | {"message_id": 999, "text": "Forged"}}
        for secret, body, status in (("", forged, 403), ("wrong", forged, 403), (tg.webhook.secret, [1], 400)):
            async with http.post(tg.webhook.url, json=body, headers={"X-Telegram-Bot-Api-Secret-Token": secret}) as got:
                assert got.status == status

        # Telegram forgets an update at its 200, so the answer can only come from the inbox.
        rig.model.first_token = 60
        stored = tg.say("Stored before the 200")
        await soon(lambda: not tg.pending)
        await rig.kill()
        del rig.env["GREENROOM_TELEGRAM_WEBHOOK_URL"]
        rig.model.first_token, tg.privacy, tg.faults = 0, True, {"getUpdates": [409]}
        await rig.start()
        assert len(await answer(tg, stored)) == 1
        await answer(tg, tg.say("Polled"))
        assert not any("Forged" in request.prompt for request in rig.model.chats)
        log = rig.log.read_text()
        assert "privacy mode" in log and "Another program" in log and "Traceback" not in log


async def test_two_processes_each_serve_their_own_shard(tmp_path):
    async with private_redis(tmp_path) as url:
        env = {"REDIS_URL": url, "GREENROOM_DISCORD_SHARD_COUNT": "2", "GREENROOM_DISCORD_SHARD_IDS": "0"}
        async with greenroom(["discord"], env, model=Model(lambda _: "Well met.")) as rig:
            dc, env = rig.discord, {"GREENROOM_DISCORD_SHARD_IDS": "1", "GREENROOM_DATA_DIR": str(tmp_path / "second")}
            second = replace(rig, env=rig.env | env, process=None)
            try:
                await second.start()
                assert set(dc.gateway.sessions) == {0, 1}
                for sent in (dc.say("Hello"), dc.say("Juniper, hello", chat=dc.general)):
                    await answer(dc, sent)
                assert len(rig.model.chats) == 2
            finally:
                await second.kill()


@pytest.mark.parametrize("name", ["telegram", "discord"])
async def test_under_load_with_faults_bursts_flood_and_a_crash_nothing_goes_astray(name):
    flags = f"--platform {name} --chats 4 --messages 9 --burst 3 --tokens 30 --first-token 0.1 --rate 100 --think 0.1"
    # In groups, because Discord never delivers a first-ever direct message that was sent while the bot was down.
    options = parse(f"{flags} --groups --kill --faults --timeout 60 --deadline 150 --drain 0.5".split())
    stand_ins = {"telegram": Telegram(flood=(20, 60)), "discord": Discord(flood=(5, 5))}
    async with greenroom([name], model=Model(first_token=0.1, rate=100), **stand_ins) as rig:
        report = await Load(rig, options).run()
    faults = ("lost", "duplicated", "left_unfinished", "out_of_order", "cross_chat", "mixed_prompts")
    assert report["sent"] == 46 and not report["unknown_methods"]
    found = {fault: report[fault] for fault in faults if report[fault]}
    # Telegram has no history, so a kill that falls between a send and its record leaves that one message behind.
    assert found in ([{}, {"duplicated": 1}, {"left_unfinished": 1}] if name == "telegram" else [{}])
