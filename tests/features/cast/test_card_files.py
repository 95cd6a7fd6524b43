import json
import zlib
from base64 import b64encode

import pytest
from hypothesis import given, settings, strategies as st

from greenroom.bot.base.messages import UserError
from greenroom.bot.features.cast.cards.reading import looks_like_card, read_file
from greenroom.bot.features.cast.cards.writing import write_file
from greenroom.bot.personas.lore import Entry, Lore
from greenroom.bot.personas.schema import Persona
from tests.features.cast.samples import (
    V1,
    WORLD,
    as_charx,
    as_json,
    as_png,
    as_zip,
    card,
    colour_of,
    picture,
    with_chunk,
)

RED = (255, 0, 0)
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
PYGMALION = {"char_name": "Mirelle", "char_persona": V1["description"], "char_greeting": V1["first_mes"]}
ENCODED = b64encode(as_json(card()))
CARDS = {
    "v1.json": as_json(V1),
    "v2.json": as_json(card()),
    "v3.json": as_json(card(3)),
    "stale-copies.json": as_json({"name": "Old", "description": "stale"} | card()),
    "pygmalion.json": as_json(PYGMALION),
    "notepad.json": json.dumps(card(), indent=2).replace("\n", "\r\n").encode("utf-16"),
    "fenced.json": b"```json\n" + as_json(V1) + b"\n```\n",
    "trailing-comma.json": as_json(V1)[:-1] + b",}",
    "tavern.yaml": f'name: Mirelle\ncontext: "{V1["description"]}"\ngreeting: {V1["first_mes"]}'.encode(),
    "v1.png": as_png(V1),
    "upper-case.png": as_png(card(), b"Chara"),
    "both.png": as_png(card(3), b"ccv3", as_png(card(name="Old"))),
    "damaged-v3.png": with_chunk(as_png(card()), b"ccv3\0!!"),
    "unpadded.png": with_chunk(picture(), b"chara\0" + ENCODED.rstrip(b"=")),
    "packed.png": with_chunk(picture(), b"chara\0\0" + zlib.compress(ENCODED), b"zTXt"),
    "international.png": with_chunk(picture(), b"chara\0\0\0\0\0" + ENCODED, b"iTXt"),
    "card.charx": as_charx(),
    "rezipped.zip": as_charx("Mirelle/"),
    "risu.jpeg": picture("blue", kind="JPEG") + as_charx(),
}


@pytest.mark.parametrize("name", CARDS)
def test_every_kind_of_card_is_recognised_and_read(name):
    assert looks_like_card(CARDS[name], name)
    found = read_file(CARDS[name], name)
    assert found.persona.name == "Mirelle"
    assert "keeps the lighthouse" in found.persona.instructions
    assert found.persona.greeting == V1["first_mes"]
    if not name.endswith((".json", ".yaml")):
        assert colour_of(found.picture) == RED
        assert b"chara" not in found.picture


@pytest.mark.parametrize("shape", ["yaml", "json", "png"])
@pytest.mark.parametrize("name", ["v1.png", "both.png", "card.charx"])
def test_an_export_comes_back_the_same(name, shape):
    found = read_file(CARDS[name], name)
    file = write_file(found.persona, found.picture, shape)
    back = read_file(file.data, file.name)
    assert (back.persona, back.picture) == (found.persona, found.picture)


def test_an_exported_card_has_each_field_where_other_programs_expect_it():
    exported = json.loads(write_file(read_file(as_json(card()), "m.json").persona, None, "json").data)
    fields, original = exported["data"], card()["data"]
    assert exported["spec"] == "chara_card_v2"
    for name in original.keys() - {"mes_example", "character_book"}:
        assert fields[name] == original[name]
    assert fields["mes_example"] == original["mes_example"].replace("\r", "")
    assert fields["character_book"]["entries"][0]["id"] == 7


def test_edited_instructions_are_what_an_export_carries():
    persona = read_file(as_json(card()), "m.json").persona.model_copy(update={"instructions": "Now a baker."})
    fields = json.loads(write_file(persona, None, "json").data)["data"]
    assert (fields["description"], fields["personality"], fields["system_prompt"]) == ("Now a baker.", "", "")


words = st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from("\n:#{}'\" "), min_size=1).filter(
    str.strip
)
keys = st.lists(st.from_regex(r"\w[\w, ]{0,8}", fullmatch=True), max_size=3)
entries = st.builds(
    Entry,
    keys=keys,
    secondary_keys=keys,
    content=words.filter(lambda text: not text.strip().startswith("@@")),
    logic=st.sampled_from(["any", "all", "none", "not-all"]),
    always=st.booleans(),
    enabled=st.booleans(),
    whole_words=st.booleans(),
    case_sensitive=st.booleans(),
    order=st.integers(-5, 500),
    priority=st.none() | st.integers(0, 5),
    scan_depth=st.none() | st.integers(0, 5),
)
personas = st.builds(
    Persona,
    name=st.sampled_from(["Mirelle", "no", "007", "미렐"]),
    instructions=words,
    greeting=words,
    description=words,
    examples=st.lists(words, max_size=2),
    presets=st.dictionaries(st.sampled_from(["on", "calm"]), words),
    temperature=st.none() | st.sampled_from([0.0, 0.7]),
    lore=st.builds(Lore, entries=st.lists(entries, max_size=2)),
)


@quick
@given(personas, st.sampled_from(["yaml", "json"]))
def test_any_persona_survives_an_export(persona, shape):
    file = write_file(persona, None, shape)
    assert read_file(file.data, file.name).persona == persona


def test_an_empty_name_and_a_null_book_give_the_files_name():
    found = read_file(as_json(card(name="", character_book=None)), "Old Salt.json")
    assert (found.persona.name, bool(found.persona.lore)) == ("Old Salt", False)


def test_the_receipt_says_what_was_used_kept_and_dropped():
    entries = [{"keys": ["/(/", "reef"], "content": "@@depth 4\nSharp."}, {"keys": ["x"], "content": " "}]
    found = read_file(as_json(card(3, character_book={"entries": entries}, first_mes="{{getvar::hp}}")), "m.json")
    used, kept, dropped = found.receipt.lines()
    assert all(
        word in used for word in ("description", "greeting", "2 examples", "1 lore entry", "1 alternate greeting")
    )
    assert all(word in kept for word in ("creator notes", "{{getvar}}")) and "greeting" not in kept
    assert all(word in dropped for word in ("@@depth", "keys of lore entry 1", "1 lore entry with no text"))
    assert [(entry.keys, entry.content) for entry in found.lore.entries] == [(["reef"], "Sharp.")]


def test_a_world_file_keeps_its_own_meanings():
    entry = {"key": "ice, frost", "keysecondary": ["summer"], "content": "Cold.", "selectiveLogic": 2, "order": "7"}
    unselective = entry | {"selective": False, "caseSensitive": True, "matchWholeWords": False}
    world = {"entries": WORLD["entries"] | {"2": entry, "3": unselective}}
    _, off, first, second = read_file(as_json(world), "world.json").lore.entries
    assert not off.enabled
    assert (first.keys, first.secondary_keys, first.logic, first.order) == (["ice", "frost"], ["summer"], "none", 7)
    assert (second.secondary_keys, second.case_sensitive, second.whole_words) == ([], True, False)


def test_a_damaged_picture_costs_only_the_avatar():
    png = picture()
    found = read_file(as_png(card(), png=png[:45] + bytes(10) + png[55:]), "m.png")
    assert (found.persona.name, found.picture) == ("Mirelle", None)
    assert "avatar" in found.receipt.lines()[-1]


ANCHORS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))
REFUSED = {
    "photo.png": (picture(), "no character card"),
    "photo.jpg": (picture(kind="JPEG"), "as a file"),
    "cut.png": (as_png(card())[:-300], "damaged or cut short"),
    "cut-early.png": (as_png(card())[:60], "damaged or cut short"),
    "cut.json": (as_json(card())[:-40], "line 1, column"),
    "cut.charx": (as_charx()[:-30], "damaged"),
    "other.zip": (as_zip({"a.txt": "a"}), "no card.json"),
    "bomb.charx": (as_zip({"card.json": b" " * 21 * 2**20}), "more than 20 MB"),
    "huge.json": (b" " * 21 * 2**20, "over 20 MB"),
    "empty.json": (b"", "empty"),
    "blank.json": (as_json({"spec": "chara_card_v2", "data": {}}), "empty"),
    "package.json": (as_json({"name": "app", "description": "An app", "version": "1"}), "not a persona"),
    "deep.json": (b"[" * 100_000, "nested"),
    "anchors.yaml": (ANCHORS.encode(), "too large"),
    "typo.yaml": (b"name: A\ninstructions: B\ntemperature: hot\n", "line 3"),
    "code.yaml": (b"name: !!python/name:os.getcwd\ninstructions: B\n", "line 1"),
    "notes.txt": (b"Just some notes.", "not a persona"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_cannot_be_used_gets_its_own_explanation(name):
    data, cause = REFUSED[name]
    with pytest.raises(UserError, match=cause):
        read_file(data, name)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["entries", "type", "uri"]), inner),
    max_leaves=6,
)
entry_fields = ["keys", "secondary_keys", "enabled", "insertion_order", "priority", "extensions", "name", "selective"]


@quick
@given(
    st.dictionaries(st.sampled_from([*card()["data"], "assets", "nickname"]), json_values, max_size=4),
    st.dictionaries(st.sampled_from(entry_fields), json_values, max_size=4),
)
def test_fields_of_the_wrong_type_never_stop_an_import(changes, entry):
    document = card(3, **{"character_book": {"entries": [entry | {"content": "x"}]}} | changes)
    persona = read_file(as_json(document), "m.json").persona
    file = write_file(persona, None, "json")
    assert read_file(file.data, file.name).persona.instructions == persona.instructions


@quick
@given(st.sampled_from(sorted(CARDS)), st.integers(0, 10**6), st.binary(min_size=1, max_size=4))
def test_damage_anywhere_gives_a_persona_or_an_explanation(name, place, noise):
    at = place % len(CARDS[name])
    try:
        assert read_file(CARDS[name][:at] + noise + CARDS[name][at + len(noise) :], name).persona.name
    except UserError as error:
        assert str(error)
