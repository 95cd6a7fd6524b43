import os

import pytest
from hypothesis import HealthCheck, settings

from greenroom.bot.base.settings import FIELDS, SYNONYMS
from tests.harness import staged

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "settings(**fields): settings for the `greenroom` fixture")
    # A developer's own keys must never reach a test. QDRANT_URL stays: it turns on the tests against a real server.
    for name in (FIELDS.keys() | SYNONYMS.keys()) - {"QDRANT_URL", "QDRANT_API_KEY"}:
        os.environ.pop(name, None)
    os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}


@pytest.fixture
async def greenroom(request, tmp_path):
    chosen = {
        name: value for mark in [*request.node.iter_markers("settings")][::-1] for name, value in mark.kwargs.items()
    }
    async with staged(tmp_path / "data", **chosen) as stage:
        yield stage
