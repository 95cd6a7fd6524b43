"""Finishing erasure: getting erased words off Redis's disk, and erasing what has grown too old."""

import asyncio
import logging
from time import time

from redis.exceptions import ResponseError

from greenroom.bot.memory import lineage
from greenroom.bot.memory.erase import scrub_disk
from greenroom.bot.memory.search import make_sieves
from greenroom.bot.reply import Services, all_personal_data
from greenroom.bot.store import DAY, HOUR, Store, defer, job

log = logging.getLogger(__name__)

EXPIRE_EVERY = 6 * HOUR
SCRUB_EVERY = DAY - HOUR  # for text that has expired, or was never kept
BATCH = 500
SCRUB_DELAY = 2  # lets one rewrite take several batches


async def start(services: Services) -> None:
    """Ask for the recurring jobs. One that is due sooner stays so: a restart puts nothing off."""
    defer(tx := services.redis.pipeline(), "scrub", delay=SCRUB_EVERY)
    if services.settings.retention_days:
        defer(tx, "expire")
    await tx.execute()


@job("sieve", "index")
async def sieve(services: Services) -> None:
    await make_sieves(services.transcript)


@job("scrub")
async def scrub(services: Services) -> None:
    """Redis's files keep deleted values until they are written anew."""
    redis = services.redis
    try:
        persistence = await _idle(redis)
        if persistence["aof_enabled"]:
            await redis.bgrewriteaof()
            persistence = await _idle(redis)
            if persistence["aof_last_bgrewrite_status"] != "ok":
                raise OSError("Redis could not rewrite its files. Its disk may be full.")
        if (await redis.config_get("save")).get("save"):
            await redis.bgsave()
            await _idle(redis)
    except ResponseError as error:
        if "in progress" in str(error):
            raise  # another job began one before our erasure ended; the runner tries again
        log.warning("This Redis does not let Greenroom rewrite its files, so erased text stays until it does so itself")
    defer(tx := redis.pipeline(), "scrub", delay=SCRUB_EVERY)
    await tx.execute()


async def _idle(redis: Store) -> dict[str, object]:
    while True:
        persistence: dict[str, object] = await redis.info("persistence")
        if not any(
            persistence[work] for work in ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")
        ):
            return persistence
        await asyncio.sleep(0.05)


@job("expire")
async def expire(services: Services) -> None:
    """Apply GREENROOM_RETENTION_DAYS, now and every few hours."""
    if not (days := services.settings.retention_days):
        return
    before = time() - days * DAY
    for data in all_personal_data():
        old = await data.expired(services, before)
        for start in range(0, len(old), BATCH):
            await data.erase(services, tx := services.redis.pipeline(), old[start : start + BATCH])
            scrub_disk(tx, SCRUB_DELAY)
            await tx.execute()
    defer(tx := services.redis.pipeline(), "expire", delay=EXPIRE_EVERY)
    await lineage.expire(services.redis, tx, before)
    await tx.execute()
