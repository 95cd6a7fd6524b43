"""One contract for every vector store. `QDRANT_URL` adds a real server, where each test has its own collection."""

import os
from dataclasses import replace
from itertools import product
from secrets import token_hex

import pytest

from greenroom.bot.index import points
from greenroom.bot.index.edge import EdgeVectors
from greenroom.bot.index.keywords import encode_question, encode_text
from greenroom.bot.index.server import ServerVectors
from greenroom.bot.index.vectors import Dense, IndexDown, Point, Scope, Search
from greenroom.bot.memory.turns import Audience, Turn

ALL = Scope().tagged("a", "b")
EAST, NORTH = Dense("one", [1.0, 0.0]), Dense("one", [0.0, 1.0])


@pytest.fixture(params=["edge", "stand-in", *(["server"] if os.environ.get("QDRANT_URL") else [])])
async def vectors(request, tmp_path, qdrant):
    if request.param == "server":
        store = ServerVectors(os.environ["QDRANT_URL"], os.environ.get("QDRANT_API_KEY", ""))
    else:
        store = EdgeVectors(tmp_path) if request.param == "edge" else ServerVectors(qdrant.url, "")
    store.generation = f"test{token_hex(4)}"
    await store.create(store.generation)
    await store.replace_space("", "one", 2)
    texts = {1: ("red boat", "a"), 2: ("blue boat", "a"), 3: ("red door", "b"), 4: ("red hat", "b"), 5: ("", "b")}
    await store.upsert([Point(n, encode_text(text, 2), [tag], 10.0 * n) for n, (text, tag) in texts.items()])
    await store.set_dense("one", {1: [1, 0], 2: [0.6, 0.8], 3: [0, 1]})
    yield store
    await store.drop(store.generation)
    await store.close()


async def found(vectors, scope=ALL, **query):
    [hits] = await vectors.search([Search(scope, 1000, **query)])
    return [hit.id for hit in hits] if query else sorted(hit.id for hit in hits)


async def test_dense_search_scores_the_embedded_points(vectors):
    [hits] = await vectors.search([Search(ALL, 2, EAST)])
    assert [(hit.id, hit.tags, hit.position) for hit in hits] == [(1, ["a"], 10), (2, ["a"], 20)]
    assert [hit.score for hit in hits] == pytest.approx([1, 0.6], abs=0.001)


async def test_a_words_rarity_is_counted_within_the_scope(vectors):
    red = encode_question("red")
    among_a, among_all = await vectors.search([Search(Scope().tagged("a"), 9, sparse=red), Search(ALL, 9, sparse=red)])
    assert [(hit.id, hit.score) for hit in among_a] == [(1, pytest.approx(0.693, abs=0.001))]
    assert {hit.id for hit in among_all} == {1, 3, 4} and among_all[0].score < 0.6


async def test_each_condition_of_a_scope(vectors):
    assert await found(vectors, replace(ALL, between=(20, 40))) == [2, 3]
    assert await found(vectors, replace(ALL, only=(2, 3, 99), without=(3,))) == [2]
    assert await found(vectors, replace(ALL, only=())) == await found(vectors, Scope().tagged()) == []
    assert await found(vectors, ALL.tagged("b")) == [3, 4, 5]
    assert await vectors.count(ALL.tagged("b")) == 3


async def test_the_filter_is_the_audience_rule(vectors):
    kinds = product(
        ("c1", "c2"), (True, False), ("ana", "ben"), ((), ("p",), ("p", "q")), ("person", "persona", "note")
    )
    turns = [
        Turn(number, chat, private, author, author, "boat", 0, witnesses, role)
        for number, (chat, private, author, witnesses, role) in enumerate(kinds, 100)
    ]
    await vectors.upsert([*(points.points_of(turn)[0] for turn in turns), points.chunk_point("d", "c1", 0, "boat")])
    for chats, authors, persona in product(((), ("c1",), ("c1", "c2")), ((), ("ana",)), (None, "p", "q", "r")):
        audience = Audience(frozenset(chats), frozenset(authors), persona)
        matches = await found(vectors, points.turns_for(audience), sparse=encode_question("boat"))
        assert sorted(matches) == [turn.id for turn in turns if audience.admits(turn)]


async def test_a_replaced_point_keeps_nothing_of_its_old_text(vectors):
    await vectors.upsert([Point(1, encode_text("green kite", 2), ["a"], 10)])
    assert await found(vectors, sparse=encode_question("boat")) == [2]
    assert await found(vectors, dense=EAST) == [2, 3]


async def test_deleted_points_stay_deleted(vectors):
    await vectors.delete(Scope(only=(1, 99)))
    await vectors.set_dense("one", {1: [0, 1], 4: [0.8, 0.6]})
    await vectors.compact("one", 2)
    assert await found(vectors) == [2, 3, 4, 5]
    assert await found(vectors, dense=NORTH) == [3, 2, 4]
    assert await found(vectors, sparse=encode_question("boat")) == [2]


@pytest.mark.parametrize("vectors", ["stand-in"], indirect=True)
async def test_a_point_deleted_while_dense_vectors_are_written_costs_the_others_nothing(vectors, qdrant, monkeypatch):
    retrieve = qdrant.local.retrieve

    def retrieve_then_delete(collection, *wanted):
        there = retrieve(collection, *wanted)
        qdrant.local.delete(collection, [4])
        return there

    monkeypatch.setattr(qdrant.local, "retrieve", retrieve_then_delete)
    await vectors.set_dense("one", {4: [0, 1], 5: [0.8, 0.6]})
    assert await found(vectors, dense=EAST) == [1, 5, 2, 3]


async def test_another_embedder_replaces_the_dense_vectors_and_leaves_keywords(vectors):
    for _ in range(2):  # a crash may make it happen twice
        await vectors.replace_space("one", "two", 3)
    await vectors.set_dense("two", {4: [0, 0, 1]})
    assert await found(vectors, dense=Dense("two", [0, 0, 1])) == [4]
    assert await found(vectors, sparse=encode_question("door")) == [3]
    with pytest.raises(IndexDown):
        await found(vectors, dense=EAST)


async def test_only_a_generation_that_exists_opens(vectors):
    assert not await vectors.open("other")
    assert await vectors.open(vectors.generation) and await vectors.count(ALL) == 5
    await vectors.drop(vectors.generation)
    assert not await vectors.open(vectors.generation)
