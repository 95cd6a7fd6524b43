"""Real processes that are stopped, killed and replaced, and stores that fail under them."""

import asyncio
import os
import re
import resource
import signal

import pytest
from aiohttp import ClientSession
from prometheus_client.parser import text_string_to_metric_families

from greenroom.bot.store.connection import connect
from rig.base import eventually
from rig.model import Model
from rig.qdrant import Qdrant
from tests.operating.processes import PATIENCE, beside, cli, free_port, logged, rigged


def echoing(**options):
    """Each reply names the last message that it was shown, at its start and at its end."""

    def reply(request):
        number = ["", *re.findall(r"Q(\w+)x", request.prompt)][-1]
        return f"A{number}x {'word ' * 20}Z{number}x"

    return Model(reply=reply, **options)


async def ask(platform, name, user=1001):
    await platform.reply(platform.say(f"Q{name}x", user), until=f"Z{name}x", timeout=PATIENCE)


def answers(platform, chat):
    """Each of the bot's messages, as the names at its two ends."""
    return [re.findall(r"[AZ](\w+)x", shown.text) for shown in platform.screen(chat) if shown.from_bot]


async def get(port, path):
    async with ClientSession() as http, http.get(f"http://127.0.0.1:{port}{path}") as response:
        return response.status, await (response.json() if path == "/health" else response.text())


async def test_commands_work_beside_the_bot_and_sigterm_drains_and_leaves_no_child():
    port = free_port()
    async with rigged("telegram", model=echoing(), env={"GREENROOM_HEALTH_LISTEN": str(port)}) as rig:
        await ask(rig.telegram, "one")
        chat, backup = await asyncio.gather(cli(rig, "chat", typed="Qtwox"), cli(rig, "backup", "copy.gz"))
        assert chat.out.startswith("Juniper: Atwox") and backup.status == 0
        assert "is running" in (await cli(rig, "restore", "copy.gz", "--overwrite")).err

        status, health = await get(port, "/health")
        assert (status, health["redis"], health["platforms"]) == (200, "ok", {"telegram": "serving"})
        families = text_string_to_metric_families((await get(port, "/metrics"))[1])
        metrics = {sample.name: sample.value for family in families for sample in family.samples}
        assert (metrics["greenroom_messages_total"], metrics["greenroom_serving"]) == (1, 1)
        assert metrics["greenroom_model_tokens_total"] > 0

        rig.model.rate = 20
        rig.telegram.say("Qthreex")
        await eventually(lambda: rig.model.active, PATIENCE)
        rig.process.terminate()
        await eventually(lambda: rig.process.poll() is not None, PATIENCE)
        assert (rig.process.returncode, rig.family()) == (0, {})
        assert answers(rig.telegram, 1001) == [["one", "one"], ["three", "three"]]
        log = rig.log.read_text()
        assert not any(words in log for words in ("Qonex", "Aonex", rig.telegram.token, rig.model.key, "Traceback")), (
            log
        )


async def test_sigterm_during_the_start_leaves_no_child():
    async with rigged("telegram", start=False) as rig:
        rig.platforms = ()  # do not wait for it to connect
        await rig.start()
        await eventually((rig.root / "data" / "redis" / "redis.log").exists, PATIENCE)
        rig.process.terminate()
        await eventually(lambda: rig.process.poll() is not None, PATIENCE)
        assert (rig.process.returncode, rig.family()) == (0, {})
        assert "Traceback" not in rig.log.read_text()


async def test_a_standby_takes_over_from_a_killed_bot_and_steps_back_if_it_loses_the_lease(own_redis):
    options = {"model": echoing(rate=20), "env": {"REDIS_URL": own_redis.url}}
    async with rigged("telegram", "discord", **options) as rig, beside(rig, "run", says="Standing by") as standby:
        await asyncio.gather(ask(rig.telegram, "one"), ask(rig.discord, "one"))
        sent = [platform.say("Qtwox") for platform in (rig.telegram, rig.discord)]
        await eventually(lambda: rig.model.active == 2, PATIENCE)
        assert "Taking over" not in standby.log.read_text()
        await rig.kill()
        for platform, message in zip((rig.telegram, rig.discord), sent, strict=True):
            await platform.reply(message, until="Ztwox", timeout=PATIENCE)
            await ask(platform, "three")
            assert answers(platform, message.chat) == [["one", "one"], ["two", "two"], ["three", "three"]]

        async with connect(own_redis.url) as redis, redis.pubsub() as rival:
            await rival.subscribe("rival")
            await rival.get_message(timeout=None)
            await redis.mset(dict.fromkeys(await redis.keys("gr:lease:*"), "rival"))
            for name in ("Telegram", "Discord"):
                await logged(standby, f"lost its lease on {name}")
            unanswered = rig.telegram.say("Qfourx")
            await asyncio.sleep(0.5)
            assert not rig.telegram.answers(unanswered)
        await rig.telegram.reply(unanswered, until="Zfourx", timeout=PATIENCE)


@pytest.mark.parametrize("kind", ["private", "own"])
@pytest.mark.logs_errors("is held up")
async def test_redis_killed_under_load_loses_and_repeats_nothing(own_redis, kind):
    env = {"REDIS_URL": own_redis.url} if kind == "own" else {}
    async with rigged("telegram", "discord", model=echoing(rate=100), env=env) as rig:
        chats = [(platform, user) for platform in (rig.telegram, rig.discord) for user in range(2001, 2009)]

        async def converse(platform, user):
            await asyncio.sleep(user % 8 / 20)
            for number in range(4):
                await ask(platform, f"{user}n{number}", user)

        async def kill_redis():
            for calls in (10, 36):
                await eventually(lambda calls=calls: len(rig.model.chats) >= calls, PATIENCE)
                if kind == "own":
                    await own_redis.restart(down=0.5)
                else:
                    os.kill(int((rig.root / "data" / "redis" / "server.lock").read_text()), signal.SIGKILL)

        await asyncio.gather(kill_redis(), *(converse(*chat) for chat in chats))
        await asyncio.gather(*(ask(platform, f"{user}n4", user) for platform, user in chats))
        for platform, user in chats:
            names = [f"{user}n{number}" for number in range(5)]
            (chat,) = {event.chat for event in platform.events if f"A{user}n4x" in event.text}
            assert answers(platform, chat) == [[name, name] for name in names]
        for request in rig.model.chats[-len(chats) :]:
            assert [name[-1] for name in re.findall(r"[QZ](\w+)x", request.prompt)] == list("001122334")
        assert "lost its lease" not in rig.log.read_text()


@pytest.mark.logs_errors("is held up")
async def test_redis_lost_between_a_send_and_its_record_repeats_nothing(own_redis):
    async with rigged("telegram", model=echoing(), env={"REDIS_URL": own_redis.url}) as rig:
        first = own_redis.process
        rig.telegram.watchers.append(lambda event: event.kind == "send" and "Aonex" in event.text and first.kill())
        await ask(rig.telegram, "one")
        await own_redis.restart(down=0.5)
        await ask(rig.telegram, "two")
        assert answers(rig.telegram, 1001) == [["one", "one"], ["two", "two"]]


@pytest.mark.logs_errors("is held up")
async def test_on_a_full_disk_messages_wait_and_are_answered_once_there_is_room(own_redis):
    port, redis = free_port(), own_redis.process.pid
    env = {"REDIS_URL": own_redis.url, "GREENROOM_HEALTH_LISTEN": str(port)}
    async with rigged("telegram", model=echoing(), env=env) as rig:
        await ask(rig.telegram, "one")
        resource.prlimit(redis, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        async with asyncio.timeout(PATIENCE):
            while (await get(port, "/health"))[0] != 503:
                await asyncio.sleep(0.1)
        waiting = rig.telegram.say("Qtwox")
        await logged(rig, "A message is held up. Redis cannot write to its disk")
        resource.prlimit(redis, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        await rig.telegram.reply(waiting, until="Ztwox", timeout=PATIENCE)
        await own_redis.restart()
        await ask(rig.telegram, "three")
        assert re.findall(r"[QZ](\w+)x", rig.model.chats[-1].prompt) == ["one", "one", "two", "two", "three"]


@pytest.mark.logs_errors("A message is held up")  # seen on a starved machine, where the bot waits and goes on
async def test_a_file_is_read_by_another_worker_when_the_first_is_killed(own_redis):
    book = "\n\n".join(f"Entry {number}. " + "The tide came in and the nets were mended. " * 20 for number in range(36))
    book += "\n\nThe lighthouse keeper is called Marit."
    async with Qdrant() as qdrant:
        env = {"REDIS_URL": own_redis.url, "QDRANT_URL": qdrant.url, "GREENROOM_RUN_JOBS": "false"}
        async with rigged("telegram", env=env) as rig:
            apart = [{"GREENROOM_DATA_DIR": str(rig.root / name), "says": "taking jobs"} for name in "ab"]
            async with beside(rig, "worker", **apart[0]):
                upload = rig.telegram.say(file=("log.txt", book.encode(), "text/plain"))
                await eventually(lambda: any(qdrant.local.count(name).count for name in qdrant.collections), PATIENCE)
                qdrant.stalled = True  # so that the worker cannot finish before it is killed
            qdrant.stalled = False
            assert not any("Read log.txt" in shown.text for shown in rig.telegram.answers(upload))
            async with beside(rig, "worker", **apart[1]):
                await rig.telegram.reply(upload, until="Read log.txt", timeout=PATIENCE)
            await rig.telegram.reply(
                rig.telegram.say("/qa Who keeps the lighthouse?"), until="log.txt", timeout=PATIENCE
            )
            assert "called Marit" in rig.model.chats[-1].prompt
