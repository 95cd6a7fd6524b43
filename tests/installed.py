"""Check an installed copy from outside the checkout: python -m tests.installed ENVIRONMENT [ORIGIN]

With the name of where it was installed from, compare its files with the checkout's. Without, talk to it.
"""

import asyncio
import logging
import os
import sys
from importlib.metadata import distributions
from logging.handlers import BufferingHandler
from pathlib import Path

from rig.launch import launch
from tests.operating.test_python_api import DOCSTRING_EXAMPLE, calculates

CHECKOUT = Path(__file__).parents[1]


def contents(root):
    walk = os.walk(root / "greenroom", followlinks=True)
    paths = [Path(folder, name) for folder, _, names in walk for name in names if "__pycache__" not in folder]
    return {(str(path.relative_to(root)), path.read_bytes()) for path in paths if not path.name.startswith(".")}


def compare(environment, origin):
    (packages,) = environment.glob("lib/python*/site-packages")
    (found,) = distributions(name="greenroom-bot", path=[str(packages)])
    names = {file.parts[0] for file in found.files if not file.parts[0].endswith(".dist-info")}
    assert names == {"greenroom", ".."}, names  # the package, and the command in bin/
    assert not (differing := {name for name, _ in contents(packages) ^ contents(CHECKOUT)}), sorted(differing)
    print(f"Installed from {origin}: all of greenroom, and nothing else.")


async def talk(environment):
    logging.getLogger("rig.bot").addHandler(errors := BufferingHandler(sys.maxsize))
    async with launch([str(environment / "bin/greenroom")], env={"PYTHONPATH": ""}) as rig:
        rig.model.reply = lambda _: "Well met."
        for platform in (rig.telegram, rig.discord):
            await platform.reply(platform.say("hello"), until="Well met.")
            assert "You are Juniper" in rig.model.chats[-1].prompt
            await platform.reply(platform.say("/persona"), until="Corvane")
        await rig.telegram.reply(rig.telegram.say("/chain"), until="story")
        assert await rig.kill(grace=20) == 0
    await calculates(DOCSTRING_EXAMPLE, str(environment / "bin/python"), PYTHONPATH="")
    assert not errors.buffer, [record.getMessage() for record in errors.buffer]
    print("The installed copy finds its personas and chains, answers on both platforms, and runs from a bot.py.")


if __name__ == "__main__":
    if sys.argv[2:]:
        compare(Path(sys.argv[1]), sys.argv[2])
    else:
        asyncio.run(talk(Path(sys.argv[1])))
