import sys

import pytest

from greenroom.bot.base.pool import MEMORY, Crashed, Pool


def take(size):
    return len(bytes(size))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
async def test_a_call_that_takes_too_much_memory_fails_alone():
    pool = Pool(1)
    try:
        with pytest.raises(Crashed):
            await pool.run(take, 2**30, timeout=60)
        assert await pool.run(take, MEMORY // 2, timeout=60) == MEMORY // 2
        assert await pool.run(take, 2**30, timeout=60, memory=None) == 2**30
    finally:
        await pool.close()
