import os
import subprocess
import sys

import pytest

from greenroom.bot.base.bundled import bundled
from greenroom.bot.personas.files import parse_persona
from tests.features.cast.samples import WORLD, as_json, as_png, card, colour_of, picture


@pytest.fixture
def personas(tmp_path):
    def run(*arguments, folder=tmp_path / "personas"):
        environment = os.environ | {"GREENROOM_PERSONAS_DIR": str(folder), "GREENROOM_DATA_DIR": str(tmp_path / "data")}
        command = [sys.executable, "-m", "greenroom", "personas", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        return done.returncode, done.stdout + done.stderr

    return run


def test_the_bundled_personas_are_listed_with_the_default_first(personas):
    status, output = personas(folder=bundled("personas"))
    assert status == 0
    assert [line.split()[0] for line in output.splitlines()] == ["4", "Juniper", "Corvane", "Ottoline", "Tobiah"]


def test_cards_and_lore_are_imported_and_nothing_is_overwritten_unasked(personas, tmp_path):
    (tmp_path / "m.png").write_bytes(as_png(card(name="../Mirelle")))
    (tmp_path / "photo.png").write_bytes(picture())
    (tmp_path / "world.json").write_bytes(as_json(WORLD))

    status, output = personas("import", "photo.png", "m.png", "m.png", "world.json", "--into", "mirelle")

    assert status == 1
    assert "photo.png: That picture has no character card" in output
    assert "m.png: mirelle.yaml is already called" in output
    written = parse_persona((tmp_path / "personas/mirelle.yaml").read_bytes(), "mirelle.yaml")
    assert [entry.keys for entry in written.lore.entries] == [["kraken"], [], ["harbour"], ["harbour"]]
    assert colour_of((tmp_path / "personas/mirelle.png").read_bytes()) == (255, 0, 0)


def test_replacing_a_persona_keeps_its_id_and_a_copy(personas, tmp_path):
    (tmp_path / "personas").mkdir()
    (tmp_path / "personas/old.yml").write_text("id: keeper\nname: Mirelle\ninstructions: Old.")
    (tmp_path / "m.json").write_bytes(as_json(card()))
    assert personas("import", "m.json", "--replace")[0] == 0
    written = parse_persona((tmp_path / "personas/old.yml").read_bytes(), "old.yml")
    assert (written.id, written.reminder) == ("keeper", "Never leave the lighthouse.")
    assert "Old." in (tmp_path / "personas/old.yml.bak").read_text()


def test_check_names_the_file_line_and_field(personas, tmp_path):
    (tmp_path / "personas").mkdir()
    (tmp_path / "personas/good.yaml").write_text("name: Good\ninstructions: Greet {{usr}}.")
    (tmp_path / "personas/bad.yaml").write_text("name: Bad\ninstructions: x\nlore:\n  - content: y\n    keys: /(/")
    status, output = personas("check")
    assert status == 1
    assert "Good is fine. {{usr}} is not a macro" in output
    assert output.count("bad.yaml, line 5, lore") == 1
