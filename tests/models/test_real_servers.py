"""Against the real llama-server and Ollama, on loopback. Set LLAMA_SERVER and OLLAMA to the programs to run these."""

import asyncio
import io
import os
import socket
import subprocess
from contextlib import asynccontextmanager

import aiohttp
import pytest
from PIL import Image

from greenroom.bot.models.local.weights import find
from tests.harness import staged

LONG = "The tide came in and the tide went out. " * 400


@pytest.fixture(scope="module")
def weights():
    found = find("HuggingFaceTB/SmolLM2-135M-Instruct")
    if found.engine != "llama":
        pytest.skip("this machine runs the model with MLX, so there is no GGUF")
    return found.path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@asynccontextmanager
async def running(command, url, environment=None):
    process = await asyncio.create_subprocess_exec(*command, env=environment, stdout=subprocess.DEVNULL)
    try:
        async with asyncio.timeout(120), aiohttp.ClientSession() as http:
            while not await is_up(http, url):
                assert process.returncode is None
                await asyncio.sleep(0.2)
        yield
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()


async def is_up(http, url):
    try:
        async with http.get(f"{url}/v1/models") as response:
            return response.ok
    except aiohttp.ClientError:
        return False


@asynccontextmanager
async def llama_server(program, weights, folder):
    url = f"http://127.0.0.1:{(port := free_port())}"
    options = ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", "1024", "--parallel", "1", "--threads", "1"]
    async with running([program, "--model", weights, "--offline", *options], url):
        yield url


@asynccontextmanager
async def ollama(program, weights, folder):
    url = f"http://127.0.0.1:{free_port()}"
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
    (recipe := folder / "Modelfile").write_text(f"FROM {weights}\nPARAMETER num_ctx 1024\nPARAMETER num_thread 1\n")
    async with running([program, "serve"], url, environment):
        creating = await asyncio.create_subprocess_exec(program, "create", "smol", "-f", recipe, env=environment)
        assert await creating.wait() == 0
        yield url


def needing(variable, server):
    absent = pytest.mark.skipif(not os.environ.get(variable), reason=f"{variable} is not set")
    return pytest.param(server, os.environ.get(variable), marks=absent, id=server.__name__)


@pytest.mark.parametrize(("server", "program"), [needing("LLAMA_SERVER", llama_server), needing("OLLAMA", ollama)])
async def test_a_conversation(server, program, weights, tmp_path):
    async with (
        server(program, weights, tmp_path) as url,
        staged(tmp_path / "data", openai_base_url=f"{url}/v1", model="", reply_tokens=3) as greenroom,
    ):
        ana = greenroom.person("Ana")
        cut = (await ana.says("Tell me a long story about a lighthouse.")).posts[-1]
        assert cut.words and "length limit" in cut.notice.text
        assert "estimated" not in await ana.says("/usage")

        await greenroom.restart(reply_tokens=30)
        picture = io.BytesIO()
        Image.new("RGB", (64, 64), "red").save(picture, "PNG")
        blind = await ana.says("What is this?", files=[("red.png", picture.getvalue(), "picture")])
        assert blind.posts[-1].previews and "cannot see" in blind and "<|" not in blind

        models = greenroom.services.models
        assert (await ana.says(f"{LONG} What did the tide do?")).speakers
        if server is llama_server:  # Ollama never refuses: it drops what does not fit
            assert 500 < models.quirks(models.default).window <= 1024
        else:
            await greenroom.restart(model="absent")
            assert "no model called absent" in await ana.says("Hello?")
