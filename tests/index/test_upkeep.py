"""The index mends itself, and chat goes on meanwhile."""

import asyncio
import json
import logging
import shutil
from dataclasses import replace
from time import time

import numpy as np
import pytest
import uvloop
from aiohttp import web

from greenroom.bot.base.settings import Settings
from greenroom.bot.base.tasks import load_in_thread
from greenroom.bot.index import edge, edge_seal, embedder, granite, local_model, mark_stale, points, upkeep
from greenroom.bot.index.chunks import search_chunks
from greenroom.bot.index.state import NO_KEYWORDS, NO_MEANING, STATE, read_state
from greenroom.bot.index.vectors import Scope, Search
from greenroom.bot.store import defer
from greenroom.bot.store.redis_server import private_redis
from greenroom.wiring import open_services
from greenroom.workers.runner import finish_jobs
from rig.base import Service
from rig.model import Model
from tests.harness import staged
from tests.recall.support import ASKED, BOAT, FILLER, ask, opened, store

BY_MEANING = "Which vessel do I own?"  # shares no word with BOAT


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]


async def embedded(services):
    """The number of turns that have a dense vector."""
    return len((await services.index.search([Search(points.TURNS, 1000, await services.index.query("boat"))]))[0])


def lose(folder):
    shutil.rmtree(folder)


def garble(folder):
    for path in folder.rglob("*.json"):
        path.write_text("{ not json")


def die_while_loading(folder):
    next(folder.glob("*/whole")).unlink()


@pytest.mark.parametrize("mishap", [lose, garble, die_while_loading])
async def test_a_lost_or_unreadable_index_rebuilds(greenroom, mishap):
    ana = greenroom.person("Ana")
    await ana.says(BOAT, files=[("mooring.txt", b"The mooring fee is 310 crowns a year.")], jobs=True)
    await ana.says("/new")
    await greenroom.stop()
    mishap(greenroom.settings.data_dir / "index")
    await greenroom.start()
    assert await ana.says("hello", jobs=True) == "Noted."
    await ana.says(BY_MEANING)
    assert "Marigold" in greenroom.model.last_prompt
    assert (await greenroom.services.index.status()).chunks == 1
    assert len(list((greenroom.settings.data_dir / "index").iterdir())) == 1


async def test_a_restart_keeps_the_index_but_an_old_copy_of_it_is_not_trusted(tmp_path):
    data = tmp_path / "data"
    async with opened(data) as services:
        await store(services, *FILLER[:2])
        await finish_jobs(services)
        first = await read_state(services.redis)
    shutil.copytree(data / "index", tmp_path / "copy")
    async with opened(data) as services:
        await store(services, BOAT)
        await finish_jobs(services)
        assert await read_state(services.redis) == first
    shutil.rmtree(data / "index")
    (tmp_path / "copy").rename(data / "index")
    async with opened(data) as services:
        await finish_jobs(services)
        assert BOAT in await ask(services)


@pytest.mark.parametrize("server", [False, True])
async def test_a_restored_or_wiped_redis_gets_a_new_index(tmp_path, qdrant, server):
    async with opened(tmp_path, qdrant_url=qdrant.url if server else "") as services:
        await store(services, *FILLER[:3], BOAT)
        await finish_jobs(services)
        first = await read_state(services.redis)
        await mark_stale(services.redis)
        await finish_jobs(services)
        assert (await read_state(services.redis)).generation != first.generation
        assert await embedded(services) == 4 and len(qdrant.collections) == server
        await services.redis.flushall()
        await store(services, BOAT)
        await finish_jobs(services)
        assert await embedded(services) == 1 and await ask(services) == [BOAT]


async def test_another_embedder_of_the_same_size_is_noticed(tmp_path):
    async with Model() as model:
        server = {"openai_base_url": f"{model.url}/v1", "openai_api_key": model.key}
        for name in ("openai:one", "two"):
            async with opened(tmp_path, embedding_model=name, **server) as services:
                if name == "openai:one":
                    await store(services, BOAT, *FILLER[:2])
                await finish_jobs(services)
                assert await embedded(services) == 3 and (await ask(services))[0] == BOAT
                assert (await services.usage.totals(1))["model"][name.removeprefix("openai:")].tokens > 0
        assert any(seen.body["model"] == "two" and BOAT in seen.body["input"] for seen in model.requests)
    async with opened(tmp_path) as services:
        await finish_jobs(services)
        assert (await ask(services, BY_MEANING))[0] == BOAT


class Stingy(Service):
    """An embedding server with the faults of real ones. A text's vector gives its length away."""

    def __init__(self, fault):
        self.fault = fault

    async def handle(self, request):
        texts = (await request.json())["input"]
        if self.fault == "stalls" and texts == [ASKED]:
            await asyncio.Event().wait()
        if {"refuses": len(texts) > 8, "poison": BOAT in texts}.get(self.fault):
            return web.json_response({"error": {"message": "no"}}, status=400)
        data = [{"index": place, "embedding": [len(text), 1]} for place, text in enumerate(texts)]
        return web.json_response({"data": (data[:5] if self.fault == "drops" else data)[::-1]})


@pytest.mark.parametrize("fault", ["refuses", "drops", "poison"])
async def test_a_providers_limits_lose_nothing(tmp_path, fault):
    async with (
        Stingy(fault) as server,
        opened(tmp_path, embedding_model="openai:x", openai_base_url=server.url) as services,
    ):
        rows = await services.index.embed(FILLER)
        assert [round(length / one) for length, one in rows] == [len(text) for text in FILLER]
        await store(services, *FILLER, BOAT)
        await finish_jobs(services)
        assert await embedded(services) == len(FILLER) + 1


async def test_an_embedding_server_that_stalls_leaves_keywords(tmp_path, monkeypatch):
    monkeypatch.setattr(embedder, "SERVER_PATIENCE", 0.1)
    async with (
        Stingy("stalls") as server,
        opened(tmp_path, embedding_model="x", openai_base_url=server.url) as services,
    ):
        await store(services, BOAT)
        await finish_jobs(services)
        assert await ask(services) == [BOAT]
        assert not services.index.embedder.working


async def test_with_no_embedder_keywords_go_on_and_meaning_catches_up(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(embedder, "RETRY_AFTER", (0.05,))
    async with staged(tmp_path / "data", embedding_model=str(tmp_path / "model")) as greenroom:
        ana, index = greenroom.person("Ana"), greenroom.services.index
        await ana.says(BOAT, files=[("mooring.txt", b"The mooring fee is 310 crowns a year.")], jobs=True)
        await ana.says("/new", jobs=True)
        await ana.says(ASKED)
        assert "Marigold" in greenroom.model.last_prompt
        assert [hit.dense for hit in await search_chunks(index, "mooring", [ana.dm.id])] == [None]

        (tmp_path / "model").symlink_to(await asyncio.to_thread(local_model.download, local_model.DEFAULT))
        await greenroom.until(lambda: index.embedder.working)
        await ana.says("/new", jobs=True)
        await ana.says(BY_MEANING)
        assert "Marigold" in greenroom.model.last_prompt
        assert (await search_chunks(index, "harbour costs", [ana.dm.id]))[0].dense > 0.2
    [warning] = warnings(caplog)
    assert "no such folder" in warning and "keywords" in warning


@pytest.mark.parametrize("fault", ["down", "stalled"])
async def test_with_qdrant_down_chat_goes_on_and_catches_up(tmp_path, qdrant, caplog, monkeypatch, fault):
    async with staged(tmp_path, qdrant_url=qdrant.url) as greenroom:
        ana = greenroom.person("Ana")
        await ana.says("hello", jobs=True)
        with monkeypatch.context() as patch:
            patch.setattr("greenroom.bot.index.server.READ_SECONDS", 0.2)
            setattr(qdrant, fault, True)
            assert await ana.says(BOAT, jobs=True) == "Noted."
            await ana.says("/new", jobs=True)
            assert await ana.says(ASKED) == "Noted." and "Marigold" not in greenroom.model.last_prompt
        setattr(qdrant, fault, False)
        await greenroom.finish_jobs()
        await ana.says(BY_MEANING)
        assert "Marigold" in greenroom.model.last_prompt
    [warning] = warnings(caplog)
    assert "without recall" in warning


@pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")
async def test_the_server_holds_no_words_and_a_wrong_key_is_named(tmp_path, qdrant):
    qdrant.api_key = "right-key"
    async with opened(tmp_path, qdrant_url=qdrant.url, qdrant_api_key="wrong-key") as services:
        await store(services, ("Anastasia", BOAT), author="test:7")
        assert "QDRANT_API_KEY" in (await services.index.status(wait=True)).problem
    async with opened(tmp_path, qdrant_url=qdrant.url, qdrant_api_key="right-key") as services:
        await finish_jobs(services)
    [[turn, statement], _] = qdrant.local.scroll(qdrant.collections[0])
    assert not any(word in f"{turn} {statement}".lower() for word in ("marigold", "boat", "anastasia"))


async def test_an_edit_during_indexing_and_a_crash_lose_nothing(tmp_path, monkeypatch):
    async with opened(tmp_path) as services:
        await finish_jobs(services)
        build, edits = upkeep._aside, [BOAT]

        async def edited_meanwhile(work, turns):
            if edits:
                services.transcript.put(tx := services.redis.pipeline(), [replace(turns[0], text=edits.pop())])
                await tx.execute()
            return await build(work, turns)

        monkeypatch.setattr(upkeep, "_aside", edited_meanwhile)
        await store(services, FILLER[0])
        await finish_jobs(services)
        assert await ask(services, "Marigold") == await ask(services, BY_MEANING) == [BOAT]

        await store(services, "The safe opens with 4711.")
        await NO_KEYWORDS.claim(services.redis, 10)  # as by a job that died next
        await finish_jobs(services)
        assert (await ask(services, "4711"))[0] == "The safe opens with 4711."


async def test_catching_up_makes_a_new_turn_searchable(greenroom):
    services = greenroom.services
    await finish_jobs(services)
    [turn] = await store(services, BOAT)
    await services.index.catch_up([turn.id], patience=30)
    assert await ask(services, BY_MEANING) == [BOAT]


async def test_finishing_jobs_does_not_wait_for_a_qdrant_that_was_never_up(tmp_path, qdrant):
    qdrant.down = True
    async with opened(tmp_path, qdrant_url=qdrant.url) as services:
        await store(services, BOAT)
        await finish_jobs(services)
        qdrant.down = False
        await finish_jobs(services)
        assert await ask(services, BY_MEANING) == [BOAT]


async def test_a_large_backlog_is_shared_among_lanes(tmp_path, monkeypatch):
    monkeypatch.setattr(upkeep, "SHARED_ABOVE", 10)
    lanes, embed = set(), upkeep.add_meaning
    monkeypatch.setattr(upkeep, "add_meaning", lambda index, lane: lanes.add(lane) or embed(index, lane))
    async with opened(tmp_path) as services:
        await store(services, *FILLER * 5)
        await finish_jobs(services)
        assert lanes == {0, 1} and await embedded(services) == 150


async def test_live_turns_are_embedded_before_an_imports(tmp_path):
    async with open_services(Settings(data_dir=tmp_path), model=False) as services:
        await store(services, *FILLER * 2)
        [live] = await store(services, BOAT, at=time())
        await store(services, *FILLER)
        await upkeep.add_keywords(services.index)
        assert await NO_MEANING.claim(services.redis, 1) == [str(live.id)]


async def test_compaction_takes_erased_turns_off_the_disk_and_keeps_what_is_said_meanwhile(tmp_path):
    def on_disk(needle):
        return any(needle in _written(path) for path in (tmp_path / "index").rglob("*") if path.is_file())

    async with opened(tmp_path) as services:
        await store(services, *FILLER * 4)
        secret = await store(services, "A secret.", author="test:erased-account")
        await finish_jobs(services)
        assert on_disk(b"erased-account")
        services.transcript.remove(tx := services.redis.pipeline(), secret)
        defer(tx, "compact_index")
        await tx.execute()
        finishing = asyncio.create_task(finish_jobs(services))
        while len(list((tmp_path / "index").iterdir())) < 2:
            await asyncio.sleep(0)
        await store(services, BOAT)
        await upkeep.add_keywords(services.index)
        await finishing
        assert not on_disk(b"erased-account")
    async with opened(tmp_path) as services:
        await finish_jobs(services)
        assert await embedded(services) == 121 and (await ask(services, BY_MEANING))[0] == BOAT


async def test_new_points_are_sealed_and_what_changes_meanwhile_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(edge_seal, "LARGE_CHAT", 40)
    monkeypatch.setattr(edge, "UNSEALED_WRITES", 100)
    graphs = []

    async def while_talk_goes_on(folder):
        if not graphs:
            services.transcript.remove(tx := services.redis.pipeline(), [secret])
            await tx.execute()
            await store(services, BOAT)
            await upkeep.add_keywords(services.index)
            await upkeep.add_meaning(services.index, 7)
        problem = await edge_seal.seal(folder)
        graphs.append(problem or json.loads((folder / "edge_config.json").read_text())["hnsw_config"]["m"] > 0)
        return problem

    monkeypatch.setattr(edge, "seal", while_talk_goes_on)
    async with opened(tmp_path) as services:
        await finish_jobs(services)
        secret, *_ = await store(services, "A secret.", *FILLER[:19], chat="test:short")
        await finish_jobs(services)
        assert not graphs
    async with opened(tmp_path) as services:  # the writes before a restart count too
        await store(services, *FILLER[:20], chat="test:short too")
        await finish_jobs(services)
        assert graphs == [False] and await embedded(services) == 40
        assert await ask(services, BY_MEANING) == [BOAT] and await services.index.count(Scope(only=(secret.id,))) == 0
        await store(services, *FILLER * 2)
        await finish_jobs(services)
        assert graphs[-1] is True and await embedded(services) == 100
        assert len(list((tmp_path / "index").iterdir())) == 1
    async with opened(tmp_path, embedding_model=local_model.SMALL_ENGLISH) as services:
        assert BOAT in await ask(services)
        await finish_jobs(services)
        assert await embedded(services) == 100 and (await ask(services, BY_MEANING))[0] == BOAT


def test_sealing_works_on_the_bots_own_event_loop(tmp_path):
    async def sealed():
        await (vectors := edge.EdgeVectors(tmp_path)).create("one")
        await vectors.upsert([points.chunk_point("d", "", 0, BOAT)])
        await vectors.seal()
        count = await vectors.count(points.CHUNKS)
        await vectors.close()
        return count

    assert uvloop.run(sealed()) == 1


async def test_a_seal_that_fails_leaves_the_index_as_it_was(tmp_path, monkeypatch, caplog):
    async def killed(folder):
        shutil.rmtree(folder / "segments")
        return "it ended with status -9"

    monkeypatch.setattr(edge, "UNSEALED_WRITES", 2)
    monkeypatch.setattr(edge, "seal", killed)
    async with opened(tmp_path) as services:
        await store(services, BOAT)
        await finish_jobs(services)
        assert await ask(services, BY_MEANING) == [BOAT] and len(list((tmp_path / "index").iterdir())) == 1
    assert "status -9" in caplog.text


async def test_a_message_is_embedded_once_for_recall_and_the_index(greenroom, monkeypatch):
    ana, seen, embed = greenroom.person("Ana"), [], granite.Granite.embed
    await ana.says(BOAT)
    await ana.says("/new")
    await greenroom.finish_jobs()
    monkeypatch.setattr(
        granite.Granite, "embed", lambda *given, **named: seen.extend(given[1]) or embed(*given, **named)
    )
    for text in (ASKED, "Which harbour would suit her?", ASKED):
        await ana.says(text)
        await greenroom.finish_jobs()
    assert ASKED in seen and len(seen) == len(set(seen))


def _written(path):
    with path.open("rb") as file:
        return file.read(1 << 20)  # the rest of Edge's large files is empty


@pytest.mark.parametrize("same_folder", [True, False])
async def test_a_second_process_borrows_edge_and_takes_over(tmp_path, same_folder):
    async with private_redis(tmp_path / "redis") as url:
        first = opened(tmp_path / "one", redis_url=url)
        holder = await first.__aenter__()
        await finish_jobs(holder)
        async with opened(tmp_path / ("one" if same_folder else "two"), redis_url=url) as second:
            try:
                await store(second, BOAT)
                await finish_jobs(second)
                await second.index.store_chunks("fees", "", ["The mooring fee is 310 crowns."])
                assert second.index.keeper.own is None
                assert await ask(second, BY_MEANING) == await ask(holder, BY_MEANING) == [BOAT]
                assert (await search_chunks(holder.index, "harbour costs", []))[0].dense > 0.2
            finally:
                await first.__aexit__(None, None, None)
            await store(second, "The safe opens with 4711.")
            await finish_jobs(second)
            assert second.index.keeper.own and await embedded(second) == 2


async def test_an_old_server_is_named_and_used_once_it_is_upgraded(tmp_path, qdrant, caplog):
    qdrant.version = "1.18.2"
    async with opened(tmp_path, qdrant_url=qdrant.url) as services:
        await store(services, BOAT)
        assert "1.18.2, and Greenroom needs 1.19 or later" in (await services.index.status(wait=True)).problem
        assert "needs 1.19" in warnings(caplog)[0] and not qdrant.collections
        qdrant.version = "1.19.0"
        await finish_jobs(services)
        assert await ask(services) == [BOAT]


async def test_an_index_from_before_statements_gets_them_with_the_new_embedder(tmp_path, monkeypatch):
    with monkeypatch.context() as old:
        old.setattr(points, "statements_in", lambda turn: [])
        async with opened(tmp_path, embedding_model=local_model.SMALL_ENGLISH) as services:
            await store(services, "Mi hermano es bombero.", *FILLER)
            await finish_jobs(services)
            await services.redis.hset(STATE, "layout", 1)
    async with opened(tmp_path) as services:
        await finish_jobs(services)
        assert "bombero" in (await ask(services, "What does my brother do?"))[0]
        assert await services.index.count(Scope().tagged(points.STATED + points.speaker_tag("test:Ana"))) > 1


async def test_the_default_model_converts_a_damaged_graph_again_and_outlasts_an_import_race(tmp_path, monkeypatch):
    folder, real, races = local_model.download(local_model.DEFAULT), local_model._open, [SystemError("AST constructor")]

    def racing(name):
        if races:
            raise races.pop()
        return real(name)

    usual = local_model.load(local_model.DEFAULT)
    monkeypatch.setattr(local_model, "_open", racing)
    monkeypatch.setattr(granite, "HF_ASSETS_CACHE", tmp_path)
    (kept := tmp_path / "greenroom" / f"{usual.identity}.onnx").parent.mkdir()
    kept.write_bytes(b"cut short")
    converted = await load_in_thread(lambda: local_model.load(str(folder)))
    assert (converted.embed([BOAT], False) == usual.embed([BOAT], False)).all()
    assert kept.stat().st_size > 1_000_000 and not races


@pytest.mark.parametrize("name", [local_model.DEFAULT, local_model.SMALL_ENGLISH])
def test_words_beyond_a_models_token_limit_still_count(name):
    start, ends = " ".join(FILLER * 2), (" ".join([BOAT] * 20), " ".join(["My cat sleeps on the sofa all day."] * 20))
    rows = local_model.load(name).embed([f"{start} {end}" for end in ends] + [ASKED], False)
    about_boat, about_cat, asked = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    assert about_boat @ asked > about_cat @ asked + 0.03


def test_a_texts_vector_does_not_depend_on_its_company():
    model, long = local_model.load(local_model.DEFAULT), " ".join(FILLER * 3)  # several passes, in more than one group
    texts = [BOAT, long, "", *FILLER[:5], f"{ASKED} {long}", ASKED]
    alone = np.concatenate([model.embed([text], False) for text in texts])
    assert (model.embed(texts, False) == alone).all() and len(np.unique(alone, axis=0)) == len(texts)
