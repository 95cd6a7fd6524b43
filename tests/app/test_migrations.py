"""Data of an earlier format gains the listings that erasure goes by."""

from greenroom.backup.operations import restore
from greenroom.bot.app.migrations import MIGRATIONS, migrate
from greenroom.bot.base.settings import Settings
from greenroom.bot.memory import buffer
from greenroom.bot.store.connection import FORMAT, FORMAT_KEY
from greenroom.bot.store.lease import Lease
from tests import scan
from tests.harness import staged
from tests.operating.test_backup import SAMPLES


async def test_a_restored_backup_of_the_first_format_is_migrated(tmp_path):
    data, personas = tmp_path / "data", tmp_path / "personas"
    await restore(Settings(data_dir=data, personas_dir=personas), SAMPLES / "1.jsonl", overwrite=False)
    async with staged(data, personas_dir=personas) as bot:
        ana, redis = bot.person("Ana"), bot.services.redis
        assert int(await redis.get(FORMAT_KEY)) == FORMAT == MIGRATIONS[-1][0]
        await bot.finish_jobs()
        await ana.says("/forget geranium")
        await ana.says("/confirm")
        assert not await scan.holding(redis, "geranium")

        # An older release may still be serving, and writing without the listings.
        await redis.set(FORMAT_KEY, 1)
        async with Lease(redis, "a platform") as lease:
            await lease.take()
            await migrate(redis)
            assert await redis.get(FORMAT_KEY) == b"1"
            await migrate(redis, taking_over=True)
        assert int(await redis.get(FORMAT_KEY)) == FORMAT
        await scan.check_declared(redis)


async def test_an_older_release_s_overheard_line_stays_where_erasure_finds_it(tmp_path):
    async with staged(tmp_path) as bot:
        ana, redis = bot.person("Ana"), bot.services.redis
        await ana.says("an idle wombat", "hall")
        (finder,) = [name async for name in redis.scan_iter(buffer.CHATS_OF.pattern())]
        assert await redis.ttl(finder) > 1.9 * buffer.SECONDS
        await redis.expire(finder, 1800)
        await redis.set(FORMAT_KEY, 1)
        await migrate(redis, taking_over=True)
        assert await redis.ttl(finder) > 1.9 * buffer.SECONDS
