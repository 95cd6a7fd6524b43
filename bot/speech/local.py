"""What the local engines share: a process that holds the model, and the Hugging Face cache."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.pool import Crashed, Pool
from greenroom.bot.speech.engine import Absent, how_to_install, installed

T = TypeVar("T")
IDLE_SECONDS = 900
LOAD_SECONDS = 1800  # includes the first download


class LocalEngine:
    """The model lives in a process of its own, which starts on first use and ends when idle."""

    name = ""
    module = ""

    def __init__(self) -> None:
        self._pool = Pool(1, idle=IDLE_SECONDS)

    def cost(self, amount: float) -> float:
        return 0

    def missing(self) -> Absent | None:
        if installed(self.module):
            return None
        return Absent(
            tr("{name} is not installed: {install}.", name=self.name, install=how_to_install(self.name.lower()))
        )

    def require(self) -> None:
        if reason := self.missing():
            raise reason

    async def _run(self, function: Callable[..., T], *arguments: Any, timeout: float) -> T:
        self.require()
        try:
            # The operator chose the model, and a large one needs gigabytes.
            return await self._pool.run(function, *arguments, timeout=timeout, memory=None)
        except TimeoutError:
            raise UserError(tr("{name} took too long, and was stopped.", name=self.name)) from None
        except Crashed:
            raise UserError(
                tr("{name} stopped unexpectedly; the machine may be short of memory.", name=self.name)
            ) from None

    async def close(self) -> None:
        await self._pool.close()


def stay_quiet() -> None:
    """Call it in the model's process, before its libraries are imported."""
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")


def threads() -> int:
    """One core is left for the chats."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores - 1, 8))


def fetch(repository: str, file: str) -> Path:
    """A file from the cache, with no network; else from the Hub."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repository, file)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, file))
    except Exception as error:  # the Hub's client raises those of its HTTP library, the disk's and its own
        raise UserError(
            tr(
                "{name} could not be downloaded from {repository} on Hugging Face.",
                name=Path(file).name,
                repository=repository,
            )
        ) from error
