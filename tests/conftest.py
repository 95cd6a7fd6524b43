import ast
import functools
import logging
import math
import multiprocessing
import os
import re
import threading

import pytest
from fakeredis import FakeAsyncRedis
from hypothesis import HealthCheck, settings

from greenroom.bot.base import pool
from greenroom.bot.base.settings import FIELDS, SYNONYMS
from greenroom.bot.models import server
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
    *("av", "lxml.html", "anydoc", "markdown_it", "PIL.Image", "pptx", "pypdfium2", "semantic_text_splitter"),
]


def _one_at_a_time(function):
    """Hypothesis runs code in every garbage collection, which on Python 3.11.7 lets two threads' parses collide."""
    lock = threading.RLock()

    @functools.wraps(function)
    def locked(*arguments, **options):
        with lock:
            return function(*arguments, **options)

    return locked


def pytest_configure(config):
    config.addinivalue_line("markers", "settings(**fields): settings for the `greenroom` fixture")
    config.addinivalue_line("markers", "logs_errors(*patterns): the errors that the test may make the product log")
    # A developer's own keys must never reach a test. QDRANT_URL stays: it turns on the tests against a real server.
    for name in (FIELDS.keys() | SYNONYMS.keys()) - {"QDRANT_URL", "QDRANT_API_KEY"}:
        os.environ.pop(name, None)
    os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}
    os.environ["LANGUAGE"] = "en"  # or the terminal would speak the developer's
    server.FIRST_WORDS = math.inf  # every token gives a preview, so that a test sees whatever one could show
    ast.parse = _one_at_a_time(ast.parse)
    # Pool children are forked from a process that has done their imports. Tests of the real process still spawn them.
    pool.CONTEXT = multiprocessing.get_context("forkserver")
    pool.CONTEXT.set_forkserver_preload(POOL_IMPORTS)


class _Errors(logging.Handler):
    """What the product logs as an error or with a traceback, here or in a process that the rig started."""

    def __init__(self):
        super().__init__(logging.WARNING)
        self.entries = []

    def emit(self, record):
        if record.levelno >= logging.ERROR or record.exc_info:
            self.entries.append(self.format(record))


@pytest.fixture(autouse=True)
def no_unexpected_errors(request):
    """The product catches most errors and carries on, so a test could pass over one."""
    errors, loggers = _Errors(), [logging.getLogger(name) for name in ("greenroom", "rig.bot")]
    for logger in loggers:
        logger.addHandler(errors)
    yield
    for logger in loggers:
        logger.removeHandler(errors)
    expected = [pattern for mark in request.node.iter_markers("logs_errors") for pattern in mark.args]
    if others := [entry for entry in errors.entries if not any(re.search(pattern, entry) for pattern in expected)]:
        advice = "The product logged errors. If the test means it to, add @pytest.mark.logs_errors(PATTERN)."
        pytest.fail("\n".join([advice, *dict.fromkeys(others)]), pytrace=False)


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
