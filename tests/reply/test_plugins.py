"""The manual's example, installed as a package beside some that are broken."""

import re
from pathlib import Path

import pytest

from greenroom.bot.reply.feature import all_commands, all_jobs, features

MANUAL = Path(__file__).parents[2] / "docs" / "python.md"
CLASH = 'import greenroom\n@greenroom.command("Tools")\nasync def forget(request):\n    """Mine."""\n'


@pytest.fixture
def installed(tmp_path, monkeypatch):
    example = re.search(r"## Plugins.*?```python\n(.*?)```", MANUAL.read_text(), re.S)[1]
    modules = {"word_games": example, "broken_plugin": "import not_installed", "clashing_plugin": CLASH}
    (info := tmp_path / "site" / "example-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: example\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[greenroom.plugins]\n" + "".join(f"{name} = {name}\n" for name in modules))
    for name, source in modules.items():
        (info.parent / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(info.parent)
    for cached in (caches := (features, all_commands, all_jobs)):
        cached.cache_clear()
    yield
    for cached in caches:
        cached.cache_clear()


async def test_the_manuals_plugin_works_and_broken_ones_are_named(installed, greenroom, caplog):
    ann = greenroom.person("Ann")
    assert await ann.says("/backwards stressed") == "desserts"
    greenroom.model.will_call("count_letter", word="Strawberry", letter="r")
    assert "Strawberry has 3 of r." in await ann.says("How many r are in Strawberry?")
    warnings = "\n".join(record.getMessage() for record in (*caplog.get_records("setup"), *caplog.records))
    assert "broken_plugin was skipped (ModuleNotFoundError" in warnings and "/forget is taken" in warnings
