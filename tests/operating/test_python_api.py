"""The documented Python examples, each run as a user's own `bot.py`."""

import re
import subprocess
import sys
from pathlib import Path

import greenroom
from rig.launch import launch

DOCSTRING_EXAMPLE = greenroom.__doc__.partition("\n\n")[2]
PAGE_EXAMPLES = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/python.md").read_text(), re.S)


async def calculates(example, python=sys.executable, **env):
    """The script answers a /math, which takes a child process, runs only once, and stops cleanly."""
    async with launch([python, "bot.py"], ["telegram"], env, start=False) as rig:
        (rig.root / "work/bot.py").write_text(f"print('The script begins.')\n{example}")
        await rig.start()
        await rig.telegram.reply(rig.telegram.say("/math solve x / 2 = 1234"), until="2468", timeout=60)
        family = rig.family().keys() - {rig.process.pid}
        children = [Path(f"/proc/{pid}") for pid in family]
        (child, *_) = [path for path in children if b"spawn_main" in (path / "cmdline").read_bytes()]
        variables = set((child / "environ").read_bytes().split(b"\0"))
        assert {b"ORT_DISABLE_TELEMETRY=1", b"HF_HUB_DISABLE_TELEMETRY=1", b"OPENBLAS_NUM_THREADS=1"} <= variables
        assert await rig.kill(grace=30) == 0
        assert rig.log.read_text().count("The script begins.") == 1


async def test_the_example_works_as_written(monkeypatch):
    monkeypatch.delenv("HF_HUB_DISABLE_TELEMETRY")
    assert PAGE_EXAMPLES[0] == DOCSTRING_EXAMPLE
    await calculates(DOCSTRING_EXAMPLE)


def test_the_example_with_its_own_settings_names_what_is_wrong(tmp_path):
    (tmp_path / "bot.py").write_text(PAGE_EXAMPLES[1])
    env = {"HOME": str(tmp_path), "PYTHONPATH": str(Path(__file__).parents[2]), "GREENROOM_REPLY_TOKENS": "many"}
    ran = subprocess.run([sys.executable, "bot.py"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert ran.returncode == 1
    assert "GREENROOM_REPLY_TOKENS" in ran.stderr and "Traceback" not in ran.stderr
