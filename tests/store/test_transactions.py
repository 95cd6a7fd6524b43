"""The format mark and optimistic transactions."""

import pytest

from greenroom.bot.base.messages import UserError
from greenroom.bot.store import atomically
from greenroom.bot.store.connection import FORMAT, FORMAT_KEY, check_format


async def test_a_new_store_is_marked_and_a_later_format_is_refused_untouched(fake_redis):
    await check_format(fake_redis)
    assert await fake_redis.incr(FORMAT_KEY) == FORMAT + 1
    with pytest.raises(UserError, match="Upgrade Greenroom"):
        await check_format(fake_redis)
    assert int(await fake_redis.get(FORMAT_KEY)) == FORMAT + 1


async def test_a_decision_is_made_again_when_what_it_read_has_changed(fake_redis):
    await fake_redis.set("count", 1)
    seen = []

    async def double(reads, tx):
        seen.append(count := int(await reads.get("count")))
        if count == 1:
            await fake_redis.set("count", 5)
        tx.set("count", count * 2)
        return count * 2

    assert await atomically(fake_redis, ["count"], double) == 10
    assert (seen, await fake_redis.get("count")) == ([1, 5], b"10")
