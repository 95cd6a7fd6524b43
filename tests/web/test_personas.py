import json
import os
import re
from typing import get_args, get_origin

import pytest
from playwright.async_api import expect

from greenroom.bot.base.bundled import bundled
from greenroom.bot.personas.files import parse_persona
from greenroom.bot.personas.roster import Personas
from greenroom.bot.personas.schema import Persona
from greenroom.workers.runner import DOCKET_PREFIX
from tests.features.cast.samples import WORLD, as_json, as_png, card, colour_of, picture
from tests.scan import contents
from tests.web.forms import error_at, fields_of
from tests.web.support import PHONE, accessible, submitted

BRACK = """\
# Brack works the quay.
name: Brack  # not Bracken
instructions: |
  You sell eels.
avatar: https://pictures.example/brack.png

# What she knows
lore:
  - keys: ["salt, coarse", quay]  # a comma inside a key
    content: The quay is wet.
"""


@pytest.fixture
def own(greenroom):
    """The folder that lies over the bundled one, with Brack in it."""
    (folder := greenroom.settings.data_dir / "personas").mkdir()
    (folder / "brack.yaml").write_text(BRACK)
    return folder


async def edit(visitor, file, opened=None, **changes):
    """Send the editor's form as a browser would."""
    typed = fields_of((opened or await visitor.get(f"/personas/{file}")).html.select_one("#editor"))
    return await visitor.post(f"/personas/{file}", **typed | changes)


def read(path):
    return parse_persona(path.read_bytes(), path.name)


def keys_of(model, prefix=""):
    """The dotted name of every key, at any depth. A list of mappings goes by its first row."""
    for key, field in model.model_fields.items():
        yield prefix + key
        row = ".0" * (get_origin(field.annotation) is list)
        for shape in (field.annotation, *get_args(field.annotation)):
            if hasattr(shape, "model_fields"):
                yield from keys_of(shape, f"{prefix}{key}{row}.")


async def test_every_key_has_a_field_and_is_saved_from_it(visitor, own):
    names = {field["name"] for field in (await visitor.get("/personas/new")).html.select("#editor [name]")}
    assert {"depth_prompt.depth", "lore.entries.0.sticky"} < (keys := set(keys_of(Persona)))
    assert not [key for key in keys if not any(f"{name}.".startswith(f"{key}.") for name in names)]

    typed = {
        "name": "Mirelle",
        "instructions": "Keep\r\nthe light.",
        "aliases": "Miri, 미렐",
        "temperature": "0,4",
        "memory": "window",
        "narrator": "on",
        "tools": "calculate wikipedia",
        "examples.0": "a: b",
        "id": "keeper",
        "presets.0.name": "calm",
        "presets.0.text": "Be calm.",
        "depth_prompt.prompt": "Whisper.",
        "lore.scan_depth": "5",
        "lore.entries.0.keys": "/a{1,2}/, sea",
        "lore.entries.0.content": "no",
        "lore.entries.0.whole_words": "",
        "card": '{"tags": [1]}',
        "picture": ("me.png", picture()),
    }
    assert (await edit(visitor, "new", **typed)).path == "/personas/mirelle.yaml"
    assert read(own / "mirelle.yaml").model_dump(exclude_defaults=True) == {
        "id": "keeper",
        "name": "Mirelle",
        "instructions": "Keep\nthe light.",
        "aliases": ["Miri", "미렐"],
        "temperature": 0.4,
        "memory": "window",
        "narrator": True,
        "tools": ["calculate", "wikipedia"],
        "examples": ["a: b"],
        "presets": {"calm": "Be calm."},
        "depth_prompt": {"prompt": "Whisper."},
        "lore": {"scan_depth": 5, "entries": [{"keys": ["/a{1,2}/", "sea"], "content": "no", "whole_words": False}]},
        "card": {"tags": [1]},
    }
    assert (await visitor.get("/personas/keeper/picture")).body.startswith(b"\x89PNG")
    await edit(visitor, "mirelle.yaml", no_picture="on")
    assert (await visitor.get("/personas/keeper/picture")).status == 404


async def test_a_save_changes_only_its_lines_and_applies_at_once_in_any_process(greenroom, visitor, own):
    other_process, shipped = Personas(greenroom.settings), (bundled("personas") / "juniper.yaml").read_bytes()
    assert len(other_process.all()) == 5
    await edit(visitor, "brack.yaml")
    assert (own / "brack.yaml").read_text() == BRACK
    await edit(visitor, "brack.yaml", instructions="You sell crabs.", **{"lore.entries.0.content": "It is dry."})
    expected = BRACK.replace("|\n  You sell eels.", "You sell crabs.").replace("The quay is wet.", "It is dry.")
    assert (own / "brack.yaml").read_text() == expected

    await edit(visitor, "juniper.yaml", instructions="You speak in rhyme.")
    await greenroom.person("Ana").says("Hello")
    assert "You speak in rhyme." in greenroom.model.last_prompt
    await greenroom.until(lambda: other_process.all()[0].instructions == "You speak in rhyme.")
    assert (bundled("personas") / "juniper.yaml").read_bytes() == shipped
    assert "The bundled version is back" in (await visitor.post("/personas/juniper.yaml/remove")).text
    assert "warm, steady friend" in greenroom.services.personas.all()[0].instructions
    assert (await visitor.post("/personas/juniper.yaml/remove")).status == 400


@pytest.mark.logs_errors("broken.yaml")
async def test_a_refused_save_keeps_what_was_typed_and_the_file(visitor, own, tmp_path):
    wrong = {"temperature": "hot", "lore.entries.0.keys": "/(/", "lore.entries.1.keys": "tide", "card": "{"}
    seen = await edit(visitor, "brack.yaml", greeting="</textarea><b>Eels", template="nothing", name=" ", **wrong)
    assert seen.status == 422
    assert error_at(seen, "temperature") == "It should be a number."
    assert "pattern" in error_at(seen, "lore.entries.0.keys") and "JSON" in error_at(seen, "card")
    assert "needed" in error_at(seen, "lore.entries.1.content") and "needed" in error_at(seen, "name")
    assert "SYSTEM:" in error_at(seen, "template")
    kept = fields_of(seen.html.select_one("#editor"))
    assert kept | wrong == kept and kept["greeting"] == "</textarea><b>Eels"
    for key, value, reason in [("name", "tobiah", "already"), ("id", "juniper", "Juniper"), ("voice", "/a", "a name")]:
        assert reason in error_at(await edit(visitor, "brack.yaml", **{key: value}), key)
    assert "damaged" in error_at(await edit(visitor, "brack.yaml", picture=("a.png", b"no")), "picture")
    assert (own / "brack.yaml").read_text() == BRACK

    opened = await visitor.get("/personas/brack.yaml")
    (own / "brack.yaml").write_text(by_hand := BRACK + "voice: female\n")
    seen = await edit(visitor, "brack.yaml", opened, greeting="Mine.")
    assert seen.status == 409 and "changed on disk" in seen.text and "Mine." in seen.text
    assert (await edit(visitor, "brack.yaml", seen)).status == 409
    assert (own / "brack.yaml").read_text() == by_hand

    (outside := tmp_path / "outside.yaml").write_text(text := "name: Out\ninstructions: Stay.\n")
    os.symlink(outside, own / "out.yaml")
    assert "is a link" in (await edit(visitor, "out.yaml", greeting="In.")).text
    assert (await visitor.post("/personas/..%2Foutside.yaml", name="X", instructions="x")).status == 404
    assert outside.read_text() == text
    await edit(visitor, "new", name="../../Up", instructions="Climb.")
    assert read(own / "up.yaml").name == "../../Up"

    (own / "broken.yaml").write_text("name: Broken\ninstructons: x\n")
    assert "Needs mending" in (await visitor.get("/personas")).text
    seen = await visitor.get("/personas/broken.yaml")
    assert "line 2, instructons" in error_at(seen, "text")
    version = fields_of(seen.html.select_one("form.code"))["version"]
    await visitor.post(seen.path, version=version, text="name: Mended\ninstructions: x\n")
    assert "Mended" in (await visitor.get("/personas")).text


async def test_a_page_of_lore_is_saved_without_touching_the_others(visitor, own):
    entries = "".join(f"  - keys: key{number}  # {number}\n    content: Fact {number}.\n" for number in range(25))
    (own / "book.yaml").write_text(text := f"name: Book\ninstructions: Know.\nlore:\n{entries}")
    second = await visitor.get("/personas/book.yaml", page=2)
    assert "Fact 10." in second.text and "Fact 9." not in second.text and "11–20 of 25" in second.text
    await edit(visitor, "book.yaml", second, **{"lore.entries.11.remove": "on", "lore.entries.12.content": "New."})
    expected = text.replace("  - keys: key11  # 11\n    content: Fact 11.\n", "  # 11\n").replace("Fact 12.", "New.")
    assert (own / "book.yaml").read_text() == expected
    assert re.findall(r"Fact \d+", (await visitor.get("/personas/book.yaml", lore="KEY24")).text) == ["Fact 24"] * 2


async def test_cards_come_in_and_go_out(visitor, own):
    files = [("m.png", as_png(card())), ("photo.png", picture()), ("w.json", as_json(WORLD))]
    seen = await visitor.post("/personas", card=files)
    assert "Mirelle: wrote" in seen.text and "photo.png: That picture has no character card" in seen.text
    assert "w.json: That is a world file. Say whose" in seen.text
    assert colour_of((await visitor.get("/personas/mirelle/picture")).body) == (255, 0, 0)
    assert all(image["src"].startswith("/") for image in seen.html.select("img"))
    assert "already called" in (await visitor.post("/personas", card=files[0])).text
    await visitor.post("/personas", card=files[2], into="brack")
    assert (own / "brack.yaml").read_text().startswith(BRACK) and read(own / "brack.yaml").lore.entries[1:]
    await visitor.post("/personas", card=("v.yaml", b"name: V\ninstructions: x\nvoice: /tmp/a.onnx\nmodel: mine"))
    assert (read(own / "v.yaml").voice, read(own / "v.yaml").model) == ("", "mine")

    exported = {kind: await visitor.get("/personas/mirelle.yaml/export", format=kind) for kind in ("json", "png")}
    assert json.loads(exported["json"].body)["data"]["name"] == "Mirelle"
    await visitor.post("/personas", card=("again.png", exported["png"].body), name="Twin")
    assert read(own / "twin.yaml").lore == read(own / "mirelle.yaml").lore


async def test_in_a_browser_a_card_is_dropped_and_a_draft_is_tried_then_saved(greenroom, page, own):
    await page.goto("/personas")
    drop = """(text) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "m.json"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }"""
    await page.evaluate(drop, as_json(card()).decode())
    await expect(page.get_by_role("link", name="Mirelle", exact=True)).to_be_visible()
    await accessible(page)

    await page.get_by_role("link", name="Brack", exact=True).press("Enter")
    await page.get_by_label("Instructions", exact=True).fill("You sell oysters.")
    await page.get_by_role("button", name="Add an entry").press("Enter")
    for words in ("Pearls", "pearl", "Pearls cost a crown."):
        await page.keyboard.insert_text(words)
        await page.keyboard.press("Tab")
    before, message = await contents(greenroom.services.redis), page.get_by_label("Message to the draft")
    greenroom.model.will_say("**One** crown.", "No.")
    await message.fill("How much is a pearl?")
    await message.press("Enter")
    await expect(page.get_by_role("log")).to_contain_text("One crown.")
    assert "You sell oysters." in greenroom.model.last_prompt and "cost a crown" in greenroom.model.last_prompt
    await expect(message).to_have_value("")
    await message.fill("Cheaper?")
    await message.press("Enter")
    await expect(page.get_by_role("log")).to_contain_text("No.")
    assert "How much is a pearl?" in greenroom.model.last_prompt
    after = await contents(greenroom.services.redis)
    changed = [key for key in after if after[key] != before.get(key) and not key.startswith(DOCKET_PREFIX)]
    assert [key.split(":")[1] for key in changed if "index" not in key] == ["usage"]
    assert not any("pearl" in value for value in after.values())
    assert (own / "brack.yaml").read_text() == BRACK
    await page.set_viewport_size(PHONE)
    await accessible(page)

    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_text("Saved.")).to_be_visible()
    assert [entry.name for entry in read(own / "brack.yaml").lore.entries] == ["", "Pearls"]


async def test_a_try_out_names_the_fault_in_a_draft_and_knows_nothing_of_the_operators_chat(greenroom, visitor):
    await submitted(visitor, "/remember My heron is called Stilt")
    draft = fields_of((await visitor.get("/personas/juniper.yaml")).html.select_one("#editor"))
    wrong = await visitor.post("/personas/juniper.yaml/try", **draft | {"lore.entries.0.keys": "tide"}, try_words="Hi")
    assert wrong.status == 400 and "Lore entry 1, content: It is needed" in wrong.text
    begun = await visitor.post("/personas/juniper.yaml/try", **draft | {"greeting": "I am {{char}}."}, try_again="yes")
    assert "I am Juniper." in begun.text
    await visitor.post("/personas/juniper.yaml/try", **draft | fields_of(begun.html), try_words="And my heron?")
    assert "I am Juniper." in greenroom.model.last_prompt and "Stilt" not in greenroom.model.last_prompt
