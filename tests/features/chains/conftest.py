import asyncio
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.harness import ScriptedModel


@dataclass
class Ended:
    status: int
    out: str
    err: str


@pytest.fixture
async def model():
    async with ScriptedModel() as running:
        yield running


@pytest.fixture
def cli(model, tmp_path):
    """Runs `greenroom` in the test's folder, against the scripted model."""

    async def run(*arguments, **variables):
        env = os.environ | {
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "OPENAI_API_KEY": model.key,
            "GREENROOM_DATA_DIR": str(tmp_path / "data"),
            "COLUMNS": "200",
            **variables,
        }
        pipes = dict.fromkeys(("stdout", "stderr"), asyncio.subprocess.PIPE)
        program = Path(sys.executable).with_name("greenroom")
        process = await asyncio.create_subprocess_exec(program, *arguments, cwd=tmp_path, env=env, **pipes)
        out, err = await process.communicate()
        assert b"Traceback" not in err, err.decode()
        return Ended(process.returncode, out.decode(), err.decode())

    return run


@pytest.fixture
def write(tmp_path):
    def files(contents):
        for name, text in contents.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / next(iter(contents))

    return files
