import json

import pytest
import yaml

from greenroom.bot.base.bundled import bundled
from greenroom.bot.features.cast.cards import editing
from tests.features.cast.samples import V1, WORLD, as_charx, as_json, as_png, card, colour_of, picture

CARD = [("mirelle.png", as_png(card()))]


@pytest.fixture
def mod(greenroom):
    return greenroom.person("Mo", moderator=True)


async def avatars(greenroom):
    redis = greenroom.services.redis
    return [(colour_of(await redis.get(name)), await redis.ttl(name)) for name in await redis.keys("gr:avatar:*")]


async def test_a_made_persona_belongs_to_its_space_alone(greenroom, mod):
    tavern, garden = greenroom.group("tavern", space="guild"), greenroom.group("garden", space="guild")
    assert "Made Old Brack" in await mod.says("/create Old Brack: You sell eels: smoked only.", tavern)
    await greenroom.restart()

    ana = greenroom.person("Ana")
    assert (await ana.says("Any eels, old brack?", garden)).speakers == ["Old Brack"]
    assert "You sell eels: smoked only." in greenroom.model.last_prompt
    assert not await ana.says("Any eels, Old Brack?", "elsewhere")
    assert "Brack" not in await mod.says("/persona")
    assert "no persona called" in await mod.says("/card Old Brack", "elsewhere")


async def test_only_moderators_change_the_cast(greenroom, mod):
    await mod.says("/create Brack: You sell eels.", "tavern")
    ana = greenroom.person("Ana")
    for text in ("/create Eve: x", "/card Brack", "/card edit Brack: x", "/card delete Brack"):
        assert "Only a moderator" in await ana.says(text, "tavern")
    assert "Only a moderator" in await ana.says("/card", "tavern", files=CARD)
    assert await greenroom.core.form(ana.message("/create", "tavern")) is None


async def test_the_dialogs_make_and_edit_a_persona_that_keeps_its_memories(greenroom, mod):
    form = await greenroom.core.form(mod.message("/create", "tavern"))
    assert {"name", "instructions", "avatar", "voice"} <= {field.key for field in form.fields}
    answers = {"name": "Brack", "instructions": "Eels.", "greeting": "Oi, {{user}}.", "avatar": "", "voice": "Bill"}
    made = await mod.says(form.command, "tavern", fields=answers)
    assert (made.posts[-1].speaker, made.posts[-1].words) == ("Brack", "Oi, Mo.")
    await mod.says("Brack, my boat is the Petrel.", "tavern")

    form = await greenroom.core.form(mod.message("/card edit Brack", "tavern"))
    assert {field.key: field.value for field in form.fields} == answers
    await mod.says(form.command, "tavern", fields=answers | {"name": "Bracken"})
    await mod.says("/card edit Bracken aliases: Fishwife, Брак", "tavern")
    await mod.says("/card edit Bracken: You sell oysters.", "tavern")

    assert (await mod.says("Брак?", "tavern")).speakers == ["Bracken"]
    assert "Petrel" in greenroom.model.last_prompt
    assert "oysters" in greenroom.model.last_prompt


async def test_bad_edits_are_explained_and_change_nothing(greenroom, mod):
    await mod.says("/create Brack: You sell eels.")
    before = (await mod.says("/card Brack yaml")).files
    refusals = {
        "/create Brack": "name: instructions",
        "/create juni: x": "Juniper already answers to",
        f"/create {'x' * 81}: x": "at most 80",
        "/card edit Brack name: Tobiah": "already answers",
        "/card edit Brack instructions:": "cannot be empty",
        "/card edit Brack greting: hi": "Did you mean greeting",
        "/card edit Brack temperature: 9": "temperature",
        "/card edit Brack model: costly": "the operator lists",
        "/card edit Brack avatar: pictures/me.png": "http",
        "/card edit Brack voice: ../voice.onnx": "must be a name",
        "/card edit Brack picture: abc": "no picture to edit",
        f"/card edit Brack: {'x' * 50_001}": "50,000",
    }
    for text, cause in refusals.items():
        assert cause in await mod.says(text)
    assert (await mod.says("/card Brack yaml")).files == before


async def test_a_space_holds_only_so_many(greenroom, mod, monkeypatch):
    monkeypatch.setattr(editing, "MAX_PERSONAS", 1)
    await mod.says("/create Brack: Eels.")
    assert "the limit" in await mod.says("/create Wenna: Oysters.")
    assert "Changed" in await mod.says("/card edit Brack: Crabs.")
    monkeypatch.setattr(editing, "MAX_SPACE_BYTES", 200)
    assert "in all" in await mod.says("/card edit Juniper: Be terse.")


async def test_a_deleted_personas_namesake_inherits_nothing(greenroom, mod):
    await mod.says("/card", "tavern", files=CARD)
    await mod.says("Mirelle, the password is zanthor.", "tavern", jobs=True)
    asked = await mod.says("/card delete Mirelle", "tavern")
    assert "Mirelle" in await mod.says("/persona", "tavern")
    assert "Deleted Mirelle" in await mod.presses(asked, "Confirm")
    assert not await avatars(greenroom)

    await mod.says("/create Mirelle: You are someone else.", "tavern")
    assert (await mod.says("Mirelle, what is the password?", "tavern")).speakers == ["Mirelle"]
    assert "zanthor" not in greenroom.model.last_prompt


async def test_editing_the_operators_persona_is_an_override_for_one_space(greenroom, mod):
    original = (bundled("personas") / "juniper.yaml").read_bytes()
    assert "cannot be deleted" in await mod.says("/card delete Juniper", "tavern")
    await mod.says("/card edit Juniper: You are a pirate.", "tavern")
    await mod.says("Juniper?", "tavern")
    assert "pirate" in greenroom.model.last_prompt
    await mod.says("Juniper?", "elsewhere")
    assert "pirate" not in greenroom.model.last_prompt
    assert (bundled("personas") / "juniper.yaml").read_bytes() == original

    await mod.says("/card delete Juniper", "tavern")
    await mod.says("/confirm", "tavern")
    await mod.says("Juniper?", "tavern")
    assert "pirate" not in greenroom.model.last_prompt


async def test_an_imported_card_greets_and_plays_as_written(greenroom, mod):
    answer = await mod.says("/card", "tavern", files=[("m.charx", as_charx())])
    assert all(words in answer for words in ("Installed Mirelle", "Used:", "creator notes", "Dropped: 2 other files"))
    assert (answer.posts[-1].speaker, answer.posts[-1].words) == ("Mirelle", "You're awake, Mo. Drink this.")
    assert await avatars(greenroom) == [((255, 0, 0), -1)]

    ana = greenroom.person("Ana")
    await ana.says("Mirelle, where am I?", "tavern")
    prompt = greenroom.model.last_prompt
    for shown in ("Mirelle keeps the lighthouse", "Ana has been shipwrecked", "Mind the step", "always autumn"):
        assert shown in prompt
    for hidden in ("{{", "<START>", "large model", "nautical", "kraken"):
        assert hidden not in prompt
    assert prompt.index("Drink this") < prompt.index("Never leave the lighthouse") < prompt.index("where am I")

    await ana.says("Mirelle, is that a Kraken?", "tavern")
    assert "sleeps under the reef" in greenroom.model.last_prompt
    assert "kraken" in (await mod.says("/why", "tavern")).privately


async def test_exports_install_elsewhere_as_the_same_persona(greenroom, mod):
    await mod.says("/card", files=CARD)
    await mod.says("/card edit Mirelle temperature: 0.4")
    first = (await mod.says("/card")).files
    assert list(first) == ["mirelle.yaml", "mirelle.card.png"]
    v2 = (await mod.says("/card export Mirelle as v2")).files
    assert json.loads(v2["mirelle.json"])["data"]["personality"] == V1["personality"]
    for name, data in (first | v2).items():
        await mod.says("/card", name, files=[(name, data)])
        assert (await mod.says("/card Mirelle", name)).privately.files == first


async def test_an_export_has_what_the_chat_changed(greenroom, mod):
    await mod.says("/ci Speak in rhyme.")
    await mod.says("/ci save poet")
    exported = yaml.safe_load((await mod.says("/card yaml")).files["juniper.yaml"])
    assert exported["instructions"] == exported["presets"]["poet"] == "Speak in rhyme."


async def test_importing_again_updates_and_hands_back_the_earlier_version(greenroom, mod):
    await mod.says("/card", files=CARD)
    await mod.says("My boat is the Petrel.")
    answer = await mod.says("/card", files=[("m.yaml", b"name: Mirelle\ninstructions: You bake.")])
    assert b"lighthouse" in answer.files["mirelle.yaml"]
    await mod.says("Hello again.")
    assert "You bake" in greenroom.model.last_prompt
    assert "Petrel" in greenroom.model.last_prompt
    assert len(await avatars(greenroom)) == 1
    assert "Installed Twin" in await mod.says("/card Twin", files=CARD)


async def test_a_file_cannot_claim_what_is_not_its_own(greenroom, mod):
    await mod.says("/card", "elsewhere", files=CARD)
    (stored,) = await greenroom.services.redis.keys("gr:avatar:*")
    claims = {"id": "juniper", "picture": stored.decode().split(":")[-1], "model": "costly", "avatar": "a/b.png"}
    text = yaml.dump({"name": "Eve", "instructions": "Eve's own.", "aliases": ["Juni", "Evie"]} | claims)
    answer = await mod.says("/card", "tavern", files=[("juniper.yaml", text.encode())])
    assert all(word in answer.split("Dropped")[1] for word in ("costly", "a/b.png", "Juni"))
    assert "Juniper" in await mod.says("/persona", "tavern")
    exported = (await mod.says("/card Eve yaml", "tavern")).privately.files["eve.yaml"]
    assert yaml.safe_load(exported) == {"name": "Eve", "instructions": "Eve's own.", "aliases": ["Evie"]}


async def test_several_files_at_once_each_get_their_own_answer(greenroom, mod):
    files = [*CARD, ("photo.png", picture(), "picture"), ("Brack.json", as_json(card(name="", character_book=None)))]
    answer = await mod.says("/card", "tavern", files=files)
    assert "photo.png: That picture has no character card" in answer
    assert (await mod.says("Brack, Mirelle: hello", "tavern")).speakers == ["Brack", "Mirelle"]


async def test_a_picture_becomes_the_avatar(greenroom, mod):
    await mod.says("/create Brack: Eels.", files=[("a.png", picture("blue"), "picture")])
    assert "damaged" in await mod.says("/card edit Brack", files=[("a.png", b"junk", "picture")])
    assert await avatars(greenroom) == [((0, 0, 255), -1)]
    await mod.says("/card edit Brack", files=[("b.gif", picture("lime", (900, 700), "GIF"), "picture")])
    assert await avatars(greenroom) == [((0, 255, 0), -1)]


async def test_a_world_file_adds_lore_once(greenroom, mod):
    for _ in range(2):
        assert "7 lore entries" in await mod.says("/card Corvane", "tavern", files=[("w.json", as_json(WORLD))])
    await mod.says("Corvane, I walk to the harbour.", "tavern")
    assert "froze in March" in greenroom.model.last_prompt
    assert "old draft" not in greenroom.model.last_prompt
    await mod.says("/card edit Corvane lore: none", "tavern")
    await mod.says("Corvane, the harbour again.", "tavern")
    assert "froze in March" not in greenroom.model.last_prompt


async def test_a_card_with_no_command_is_offered_and_a_moderator_accepts(greenroom, mod):
    ana = greenroom.person("Ana")
    offer = await ana.says("Juniper, look", "tavern", files=[(*CARD[0], "picture")])
    assert "V2 card for Mirelle" in offer
    assert not greenroom.model.chats
    assert "Only a moderator" in await ana.presses(offer, "Install")
    assert "Installed Mirelle" in await mod.presses(offer, "Install")
    assert "No card is waiting" in await mod.presses(offer, "Install")

    await ana.says(files=[("m.json", as_json(V1))])
    assert "Installed Mirelle" in await ana.says("/confirm")


async def test_other_uploads_are_not_taken_for_cards(greenroom, mod):
    files = {
        "package.json": as_json({"name": "app", "description": "An app"}),
        "schema.json": as_json({"properties": {"first_mes": {"type": "string"}}}),
        "recipe.yaml": b"name: Soup\ningredients: [leek]\ninstructions: Boil.",
    }
    for name, data in files.items():
        answer = await mod.says(files=[(name, data)], jobs=True)
        assert "Install" not in answer.buttons
        assert name in await mod.says("/docs")
    assert await mod.says("Look", files=[("cat.png", picture(), "picture")]) == "Noted."


async def test_a_newcomer_does_not_join_a_narrowed_cast_unasked(greenroom, mod):
    await mod.says("/cast Juniper", "tavern")
    answer = await mod.says("/card", "tavern", files=CARD)
    assert "/cast add Mirelle" in answer
    assert not answer.speakers


async def test_a_name_that_looks_like_a_format_can_be_exported(greenroom, mod):
    await mod.says("/create Card Shark: You cheat.", "tavern")
    for words in ("Card Shark yaml", "yaml Card Shark", "export card shark as YAML"):
        assert list((await mod.says(f"/card {words}", "tavern")).privately.files) == ["card-shark.yaml"]


async def test_a_large_book_is_exported_whole(greenroom, mod):
    entries = [{"keys": [f"/place{number}$/"], "content": f"Fact {number}."} for number in range(60)]
    await mod.says(
        "/card lore Juniper", files=[("w.json", as_json({"spec": "lorebook_v3", "data": {"entries": entries}}))]
    )
    assert yaml.safe_load((await mod.says("/card yaml")).files["juniper.yaml"])["lore"] == entries
