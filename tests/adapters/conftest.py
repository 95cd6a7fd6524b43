"""One real Greenroom process for each test module, between stand-ins for both platforms."""

import pytest_asyncio

from rig.model import Model
from tests.adapters.support import greenroom


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def running():
    async with greenroom() as rig:
        yield rig


@pytest_asyncio.fixture(loop_scope="module")
async def rig(running):
    """The shared process, with the stand-ins' options as new. No test may leave a traceback or a token in its log."""
    model, fresh = running.model, Model()
    model.reply, model.rate, model.first_token = lambda _: "Well met.", fresh.rate, fresh.first_token
    for platform in (running.telegram, running.discord):
        platform.calls.clear()
        platform.faults.clear()
        platform.watchers.clear()
        platform.flood, platform.latency = None, 0
    logged = running.log.stat().st_size
    yield running
    log = running.log.read_bytes()[logged:].decode()
    assert "Traceback" not in log, log
    assert running.telegram.token not in log and running.discord.token not in log
    assert not running.telegram.unknown and not running.discord.unknown
