"""A document is stored whole even when the services behind the index misbehave."""

import asyncio

import pytest

from greenroom.bot.features.documents import ingest
from rig import model as rig_model
from rig.base import Refused
from rig.qdrant import Qdrant
from tests.features.documents import files
from tests.harness import staged

LOCKERS = ("lockers.pdf", files.pdf(*(f"Locker {page} opens with the code {page * 7919}." for page in range(1, 41))))
RECEIPT = "Read lockers.pdf: PDF, 40 pages, 40 passages."


@pytest.mark.settings(embedding_model="openai:stingy")
@pytest.mark.parametrize("fault", ["refuses", "too few"])
async def test_an_embedders_limits_lose_no_passage(greenroom, monkeypatch, fault):
    embeddings = rig_model._embeddings

    def stingy(body):
        if fault == "refuses" and len(body["input"]) > 8:
            raise Refused(400, "At most 8 inputs")
        return embeddings(body | {"input": body["input"][:8]})

    monkeypatch.setattr(rig_model, "_embeddings", stingy)
    ana = greenroom.person("Ana")
    assert await ana.says(files=[LOCKERS], jobs=True) == RECEIPT
    status = await greenroom.services.index.status()
    assert (status.chunks, status.waiting) == (40, 0)
    assert "lockers.pdf, p. 40" in await ana.says("/qa which code opens locker 40?")


async def test_an_upload_outlasts_an_outage_of_the_index_and_shows_its_progress(tmp_path, monkeypatch):
    monkeypatch.setattr(ingest, "PROGRESS_SECONDS", 0)
    lines, say = [], ingest.Report.say
    monkeypatch.setattr(ingest.Report, "say", lambda report, tx, text: lines.append(text) or say(report, tx, text))
    async with Qdrant() as qdrant, staged(tmp_path, qdrant_url=qdrant.url) as greenroom:
        ana = greenroom.person("Ana")
        qdrant.down = True
        (status,) = (await ana.says(files=[LOCKERS])).posts
        await greenroom.until(lambda: "the index cannot be reached" in status.text, timeout=60)
        qdrant.down = False
        await greenroom.until(lambda: status.text == RECEIPT, timeout=60)
        assert "Reading lockers.pdf: 40 pages, 80% indexed…" in lines


async def test_an_ingest_that_waited_for_a_rebuild_still_shows_its_progress(greenroom):
    index, texts, shown = greenroom.services.index, [f"Locker {number}." for number in range(40)], []
    await index.settle()

    async def show(done):
        shown.append(done)

    await asyncio.gather(index.restore_chunks("lockers", "", texts), index.store_chunks("lockers", "", texts, show))

    assert shown == [32, 40]
