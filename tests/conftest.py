import multiprocessing
import os

import pytest
from fakeredis import FakeAsyncRedis
from hypothesis import HealthCheck, settings

from greenroom.bot.base import pool
from greenroom.bot.base.settings import FIELDS, SYNONYMS
from tests.harness import staged

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

POOL_IMPORTS = [
    "pytest",  # each child runs the main script's imports
    "greenroom.bot.base.pool",
    "greenroom.bot.tools.maths.engine",
    "greenroom.bot.reply.pictures",
    "greenroom.bot.features.documents.readers",
    "greenroom.bot.features.transfer.parse",
    "greenroom.bot.speech.speech",
    *("av", "lxml.html", "mammoth", "markdown_it", "PIL.Image", "pptx", "pypdfium2", "semantic_text_splitter"),
]


def pytest_configure(config):
    config.addinivalue_line("markers", "settings(**fields): settings for the `greenroom` fixture")
    config.addinivalue_line("markers", "logs_errors(*patterns): the errors that the test may make the product log")
    # A developer's own keys must never reach a test. QDRANT_URL stays: it turns on the tests against a real server.
    for name in (FIELDS.keys() | SYNONYMS.keys()) - {"QDRANT_URL", "QDRANT_API_KEY"}:
        os.environ.pop(name, None)
    os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}
    # Pool children are forked from a process that has done their imports. Tests of the real process still spawn them.
    pool.CONTEXT = multiprocessing.get_context("forkserver")
    pool.CONTEXT.set_forkserver_preload(POOL_IMPORTS)


@pytest.fixture
async def fake_redis():
    """An empty Redis in this process, for unit tests that need no server."""
    async with FakeAsyncRedis() as redis:
        yield redis


@pytest.fixture
async def greenroom(request, tmp_path):
    chosen = {
        name: value for mark in [*request.node.iter_markers("settings")][::-1] for name, value in mark.kwargs.items()
    }
    async with staged(tmp_path / "data", **chosen) as stage:
        yield stage
