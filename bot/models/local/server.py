"""Starting, watching and stopping the local model's server."""

import asyncio
import http.client
import itertools
import json
import logging
import os
import secrets
import socket
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from greenroom.bot.base.children import FileLock, kill_holder, last_words, spawn, stop, wait_until
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.store.redis_server import private_folder

log = logging.getLogger(__name__)

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
PROMPT_TOKENS, REPLY_TOKENS = 1500, 300
PROMPT_TOKENS_WITH_TOOLS = 4096
SLACK_TOKENS = 512  # the chat template's own tokens, and a persona that may write a little more
LOAD_SECONDS = 900
NO_TELEMETRY = {"HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
# Without -P, a file in the working folder could be imported in place of a package of the same name.
PYTHON = (sys.executable, "-P", "-m")


@dataclass(frozen=True)
class LocalServer:
    base_url: str
    api_key: str = field(repr=False)
    model: str  # to send in requests
    name: str  # to show to people
    count: Callable[[str], int]
    takes_tools: bool = False
    prompt_tokens: int = PROMPT_TOKENS


@asynccontextmanager
async def local_server(settings: "Settings") -> AsyncIterator[LocalServer]:
    """Fetch the model if need be, and serve it on loopback. A server that dies is started again at its address."""
    weights = await fetch(settings.model or DEFAULT_MODEL)
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(_own_folder(settings.data_dir))
        except OSError as error:
            raise UserError(f"The data folder {settings.data_dir} cannot be used: {error.strerror}.") from None
        child = _Child(folder, weights, settings)
        try:
            await child.start()
            count = await asyncio.to_thread(_counter, weights["tokenizer"], child)
            watcher = asyncio.create_task(child.keep_alive())
            try:
                url = f"http://127.0.0.1:{child.port}/v1"
                yield LocalServer(
                    url, child.key, "default_model", weights["name"], count, child.takes_tools, child.prompt_tokens
                )
            finally:
                watcher.cancel()
                await asyncio.wait([watcher])
        finally:
            if child.process:
                await stop(child.process, grace=2)


async def fetch(model: str, cached_only: bool = False) -> dict[str, str]:
    """The model's `engine`, `path`, `name` and `tokenizer`.

    Another process does the work: a download in a thread cannot be cancelled, and a conversion's memory would stay.
    """
    process = await asyncio.create_subprocess_exec(
        *(*PYTHON, "greenroom.bot.models.local.weights", model, *(["cached"] if cached_only else [])),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        env=os.environ | NO_TELEMETRY,
    )
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if not output.strip():
        raise UserError(f"Preparing {model} was interrupted, or ran out of memory. Start again to go on.")
    found: dict[str, str] = json.loads(output.splitlines()[-1])
    if "error" in found:
        raise UserError(found["error"])
    return found


@contextmanager
def _own_folder(data_dir: Path) -> Iterator[Path]:
    """The first numbered folder that no living Greenroom holds: a terminal chat may run beside the bot."""
    for number in itertools.count():
        folder = private_folder(data_dir, f"model-server/{number}")
        with FileLock(folder / "owner.lock") as owner:
            if owner.take():
                yield folder
                return


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class _Child:
    def __init__(self, folder: Path, weights: dict[str, str], settings: "Settings") -> None:
        self.lock, self.log, self.name = folder / "server.lock", folder / "server.log", weights["name"]
        self.port, self.key = _free_port(), secrets.token_urlsafe(24)
        self.process: subprocess.Popen[bytes] | None = None
        self.takes_tools = bool(weights.get("takes_tools"))
        wanted = self.takes_tools and [name.lower() for name in settings.tools] != ["none"]
        self.prompt_tokens = settings.context_tokens or (PROMPT_TOKENS_WITH_TOOLS if wanted else PROMPT_TOKENS)
        window = self.prompt_tokens + (settings.reply_tokens or REPLY_TOKENS) + SLACK_TOKENS
        self._orders = weights | {
            "port": self.port,
            "key": self.key,
            "window": window,
            "slots": settings.model_concurrency or 1,
            "parent": os.getpid(),
        }

    async def start(self) -> None:
        log.info("Loading %s.", self.name)
        kill_holder(self.lock)
        # In the environment, because any account can read a command line.
        env = os.environ | NO_TELEMETRY | {"HF_HUB_OFFLINE": "1", "LOCAL_MODEL_ORDERS": json.dumps(self._orders)}
        with FileLock(self.lock) as lock:
            await wait_until(lock.take, 10)
            self.process = process = spawn([*PYTHON, "greenroom.bot.models.local.engines"], self.log, lock, env)
        deadline = asyncio.get_running_loop().time() + LOAD_SECONDS
        while await asyncio.to_thread(self.ask, "/health") is None:
            if process.returncode is not None or asyncio.get_running_loop().time() > deadline:
                process.kill()
                raise self._failure()
            await asyncio.sleep(0.05)

    def _failure(self) -> UserError:
        if "libgomp" in (said := last_words(self.log)):
            return UserError("llama.cpp needs the OpenMP library. Install libgomp1 (Debian, Ubuntu) or libgomp.")
        return UserError(
            f"{self.name} could not be loaded: it may be damaged, of an unknown kind or too large for this machine. "
            f"Check GREENROOM_MODEL. {self.log} ends: {said}"
        )

    async def keep_alive(self) -> None:
        while True:
            await asyncio.sleep(0.5)
            if self.process and self.process.returncode is not None:
                log.warning("The local model stopped with status %s; starting it again.", self.process.returncode)
                try:
                    await self.start()
                except (UserError, OSError) as error:
                    log.error("%s", error)
                    await asyncio.sleep(10)

    def ask(self, path: str, body: object = None) -> Any:
        """The server's JSON answer, or None."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=1)
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        with suppress(OSError, ValueError, http.client.HTTPException), ExitStack() as stack:
            stack.callback(connection.close)
            connection.request("POST" if body else "GET", path, json.dumps(body).encode() if body else None, headers)
            if (response := connection.getresponse()).status == 200:
                return json.load(response)
        return None


def _counter(tokenizer_file: str, child: _Child) -> Callable[[str], int]:
    if tokenizer_file:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(tokenizer_file)
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return lambda text: len(tokenizer.encode(_well_formed(text), add_special_tokens=False))

    # Only llama.cpp can read a GGUF file's tokenizer. It answers outside its queue, so even in the middle of a reply.
    @lru_cache(4096)
    def tokens(text: str) -> int:
        if (answer := child.ask("/tokenize", {"content": _well_formed(text)})) is None:
            raise ConnectionError
        return len(answer["tokens"])

    def count(text: str) -> int:
        try:
            return tokens(text)
        except ConnectionError:
            return len(text.encode(errors="replace")) // 2 + 1  # errs on the high side while the server restarts

    return count


def _well_formed(text: str) -> str:
    return text.encode(errors="replace").decode()
