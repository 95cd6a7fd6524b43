import pytest

from rig.qdrant import Qdrant


@pytest.fixture
async def qdrant():
    async with Qdrant() as server:
        yield server
        assert not server.unknown
