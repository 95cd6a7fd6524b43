"""Backing up and restoring, and opening the stored sample of every format."""

import asyncio
import gzip
import resource
import stat
from pathlib import Path

import pytest

from greenroom.backup import archive, record
from greenroom.backup.operations import back_up, restore
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.store import redis_server
from greenroom.bot.store.connection import FORMAT, connect
from greenroom.bot.store.lease import Lease
from tests.harness import staged
from tests.operating.processes import cli

SAMPLES = Path(__file__).with_name("formats")
BINARY = bytes(range(256))


async def fill(redis):
    fill = redis.pipeline().set("gr:format", FORMAT).set(b"gr:photo:\xff", BINARY, ex=5000).set("gr:empty", "")
    fill.rpush("gr:list", *range(2500), 7, 7).sadd("gr:set", "배", BINARY)
    fill.hset("gr:hash", mapping={number: BINARY * (number % 2) for number in range(1500)})
    await fill.zadd("gr:zset", {"a": 0.1 + 0.2, "b": float("inf"), "c": 2**52 + 1}).execute()


async def contents(redis):
    read = redis.pipeline().get(b"gr:photo:\xff").pexpiretime(b"gr:photo:\xff").get("gr:empty").ttl("gr:list")
    read.lrange("gr:list", 0, -1).smembers("gr:set").hgetall("gr:hash").zrange("gr:zset", 0, -1, withscores=True)
    return await read.execute()


@pytest.fixture
async def server(own_redis, tmp_path):
    """A filled store of the operator's own, its settings, and its backup."""
    async with connect(own_redis.url) as redis:
        await fill(redis)
        await redis.mset({"other:app": "theirs", "gr:index:note": "local"})
        settings = Settings(redis_url=own_redis.url, data_dir=tmp_path / "data")
        await back_up(settings, tmp_path / "backup")
        yield redis, settings, tmp_path / "backup"


async def test_everything_moves_from_a_server_to_a_private_valkey_and_back(server, tmp_path, monkeypatch):
    redis, settings, file = server
    before = await contents(redis)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(redis_server, "server_binary", redis_server.server_binary.__wrapped__)
    await restore(private := Settings(data_dir=tmp_path / "private"), file, overwrite=False)
    async with record.opened(private) as valkey:
        assert await contents(valkey) == before
        assert not await valkey.exists("other:app", "gr:index:note")
    await back_up(private, file)
    await redis.pipeline().rpush("gr:list", "later").set("gr:later", 1).execute()
    await restore(settings, file, overwrite=True)
    assert await contents(redis) == before
    assert await redis.mget("gr:later", "other:app", "gr:index:note") == [None, b"theirs", b"local"]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


async def test_a_backup_is_one_instant_however_busy_the_store(server):
    redis, settings, file = server

    async def count_in_step():
        while True:
            await redis.pipeline().incr("gr:a").incr("gr:z").execute()

    await redis.mset({"gr:a": 0, "gr:z": 0})
    busy = asyncio.create_task(count_in_step())
    for _ in range(3):
        await back_up(settings, file)
        saved = {piece.key: piece.items for piece in archive.read(file) if isinstance(piece, archive.Piece)}
        assert saved[b"gr:a"] == saved[b"gr:z"]
    busy.cancel()
    await asyncio.wait([busy])
    assert saved[b"gr:a"] != [b"0"]


async def test_restoring_is_refused_over_data_and_under_a_running_bot(server):
    redis, settings, file = server
    await redis.set("gr:later", 1)
    with pytest.raises(UserError, match="--overwrite"):
        await restore(settings, file, overwrite=False)
    async with Lease(redis, "a bot") as lease:
        await lease.take()
        with pytest.raises(UserError, match="is running"):
            await restore(settings, file, overwrite=True)
    assert await redis.exists("gr:later")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: gzip.compress(text)[:-6], "cut short"),
        (lambda text: text[: text.rindex(b'{"entries"')], "cut short"),
        (lambda text: text.replace(b'"gr:set"', b'"other:app"'), "damaged"),
        (lambda text: text.replace(b'"juniper.yaml"', b'"../juniper.yaml"'), "damaged"),
        (lambda text: text.replace(b'"inf"', b'"far"'), "damaged"),
        (lambda text: text.replace(b'"format":%d' % FORMAT, b'"format":999'), "Upgrade"),
        (lambda text: b'{"messages": []}', "not a Greenroom backup"),
        (lambda text: b"", "not a Greenroom backup"),
    ],
)
async def test_a_bad_file_changes_nothing(server, spoil, words):
    redis, settings, file = server
    before = await record.snapshot(redis)
    file.write_bytes(spoil(gzip.decompress(file.read_bytes())))
    with pytest.raises(UserError, match=words):
        await restore(settings, file, overwrite=True)
    assert await record.snapshot(redis) == before


async def test_a_backup_replaces_neither_another_file_nor_a_good_one_with_nothing(server, tmp_path):
    _, settings, file = server
    (env := tmp_path / ".env").write_text("TELEGRAM_TOKEN=1:a")
    with pytest.raises(UserError, match="not a backup"):
        await back_up(settings, env)
    with pytest.raises(UserError, match="nothing to back up"):
        await back_up(Settings(data_dir=tmp_path / "mistyped"), file)


async def test_the_operators_personas_come_back_and_changed_ones_are_spared(server, tmp_path):
    _, settings, file = server
    (folder := tmp_path / "cast").mkdir()
    (folder / "sam.yaml").write_bytes(sam := b"name: Sam\r\ninstructions: Be brief.")
    await back_up(settings.model_copy(update={"personas_dir": folder}), file)
    said = await restore(Settings(data_dir=tmp_path / "new"), file, overwrite=False)
    assert f"GREENROOM_PERSONAS_DIR={tmp_path}/new/personas" in said
    assert (tmp_path / "new" / "personas" / "sam.yaml").read_bytes() == sam
    (folder / "sam.yaml").write_text("name: Samantha")
    with pytest.raises(UserError, match=r"other versions of sam\.yaml"):
        await restore(Settings(data_dir=tmp_path / "third", personas_dir=folder), file, overwrite=False)


async def test_a_full_disk_spoils_neither_the_last_backup_nor_the_store(server, own_redis, rig):
    redis, settings, file = server
    before, last = await contents(redis), file.read_bytes()

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    # Under the limit, Python would leave cut-off bytecode in the checkout.
    ran = await cli(rig, "backup", file, preexec_fn=no_room, REDIS_URL=own_redis.url, PYTHONDONTWRITEBYTECODE=1)
    assert ran.status == 1 and "cannot be written" in ran.err
    assert file.read_bytes() == last and not list(file.parent.glob(".greenroom-*"))

    await redis.set("gr:later", 1)
    used = next(own_redis.folder.rglob("*.incr.aof")).stat().st_size
    await redis.config_set("appendfsync", "everysec")  # the usual setting, under which a write can be put off
    resource.prlimit(own_redis.process.pid, resource.RLIMIT_FSIZE, (used + 2000, resource.RLIM_INFINITY))
    ran = await cli(rig, "restore", file, "--overwrite", REDIS_URL=own_redis.url)
    assert ran.status == 1 and "may be full" in ran.err
    assert "Saved" in await back_up(settings, file)
    await own_redis.restart()
    assert await contents(redis) == before and await redis.exists("gr:later")


async def test_restoring_over_a_used_store_rebuilds_its_index(greenroom, tmp_path):
    ana = greenroom.person("Ana")
    await ana.says("The spare key is under the geranium pot.", jobs=True)
    await back_up(greenroom.settings, tmp_path / "backup")
    await ana.presses(await ana.says("/forget me"), "Confirm")
    await greenroom.finish_jobs()
    await greenroom.stop()
    await restore(greenroom.settings, tmp_path / "backup", overwrite=True)
    await greenroom.start()
    await ana.says("/new", jobs=True)
    await ana.says("Where did I hide the spare key?")
    assert "geranium" in greenroom.model.last_prompt


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
async def test_the_sample_of_each_format_still_opens(tmp_path, version):
    """A failure here means that people's data would be misread: mend the code, never the sample."""
    folders = {"data_dir": tmp_path / "data", "personas_dir": tmp_path / "personas"}
    await restore(Settings(**folders), SAMPLES / f"{version}.jsonl", overwrite=False)
    async with staged(tmp_path / "data", personas_dir=folders["personas_dir"], allow="") as greenroom:
        ana, ben, model = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.model
        await greenroom.finish_jobs()

        answer = await ana.says("Where did I hide the spare key?")
        assert answer.speakers == ["Keeper"], answer
        for kept in ("My boat is red.", "A fine colour.", "geranium", "allergic to walnuts", "Speak like a sailor."):
            assert kept in model.last_prompt
        assert "Asia/Seoul" in await ana.says("/settings")
        assert "spare key" in await ana.says("/conversations")
        assert "Pilot" in await ana.says("/persona")
        await ana.says("/qa When does the ferry leave?")
        assert "06:40" in model.last_prompt

        await ben.says("Keeper, when is the regatta?", group="club")
        assert "regatta is on Sunday" in model.last_prompt and "walnuts" not in model.last_prompt
        assert "private" in await ben.says("Hello")
