"""Whatever a card file holds, reading it gives a persona or lore that can be stored and exported, or a refusal."""

import json
from contextlib import suppress
from copy import deepcopy

import yaml
from hypothesis import given, settings, strategies as st

from greenroom.bot.base.messages import UserError
from greenroom.bot.features.cast.cards.reading import looks_like_card, read_file
from greenroom.bot.features.cast.cards.writing import write_file
from greenroom.bot.personas.schema import Persona
from greenroom.bot.store import pack, unpack
from tests.features.cast.samples import V1, WORLD, as_charx, as_json, as_png, as_zip, card

ENTRY = {"keys": ["a"], "secondary_keys": ["b"], "content": "c", "insertion_order": 1, "priority": 2, "selective": True}
ENTRY |= {"name": "n", "enabled": True, "extensions": {"selectiveLogic": 0, "scan_depth": 1, "match_whole_words": True}}
ASSET = {"type": "icon", "name": "main", "uri": "data:image/png;base64,AAAA"}
DOCUMENTS = [
    V1,
    WORLD,
    card(),
    card(3, assets=[ASSET], nickname="Mi", character_book={"token_budget": 9, "scan_depth": 1, "entries": [ENTRY]}),
    {"name": "Kim", "instructions": "Be kind.", "temperature": 1, "lore": [{"keys": "a", "content": "b"}], "card": {}},
]
ODD = [
    "",
    " ",
    "\ud83d",
    "\0",
    "/(/",
    "/a{9999999}/",
    "{{",
    "@@depth x\n",
    "data:",
    "http://[",
    "1e999",
    "²",
    -1,
    10**30,
]
SCALARS = st.sampled_from(ODD) | st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.text(max_size=3), SCALARS, max_size=2)
CONTAINERS = {
    "a.json": lambda text: text.encode(),
    "a.yaml": lambda text: yaml.safe_dump(json.loads(text)).encode(),
    "a.charx": lambda text: as_zip({"card.json": text}),
}
FILES = [("a.png", as_png(card())), ("a.charx", as_charx()), ("a.json", as_json(card()))]
FILES += [("a.yaml", yaml.safe_dump(DOCUMENTS[-1]).encode())]


def places(value):
    """Each container in a document, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


def check(data, name):
    assert looks_like_card(data, name) in (True, False)
    found = None
    with suppress(UserError):
        found = read_file(data, name)
    if found:
        persona = found.persona or Persona(name="Host", instructions="Host.", lore=found.lore)
        stored = unpack(Persona, pack(persona))
        assert stored.name == persona.name and "\n".join(found.receipt.lines()).encode() is not None
        for shape in ("yaml", "json"):
            assert write_file(stored, None, shape).data


@settings(max_examples=200)
@given(st.sampled_from(DOCUMENTS), st.sampled_from(list(CONTAINERS)), st.data())
def test_a_card_with_odd_values(sound, name, data):
    document = deepcopy(sound)
    for container, key in data.draw(st.lists(st.sampled_from(places(document)), min_size=1, max_size=3)):
        container[key] = data.draw(VALUES)
    check(CONTAINERS[name](json.dumps(document)), name)


@settings(max_examples=200)
@given(st.sampled_from(FILES), st.randoms(use_true_random=False), st.booleans())
def test_a_damaged_card_file(file, random, cut):
    name, data = file[0], bytearray(file[1])
    for _ in range(random.randint(1, 4)):
        data[random.randrange(len(data))] = random.randrange(256)
    check(bytes(data[: random.randrange(len(data))] if cut else data), name)
