"""Turning text into dense vectors, with whichever model is set, and going on without one."""

import asyncio
import logging
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from time import monotonic
from typing import Any, TypeAlias, TypeVar

import numpy as np
import regex
from cachetools import TTLCache
from numpy.typing import NDArray

from greenroom.bot.base.heap import trim_heap
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.tasks import load_in_thread
from greenroom.bot.base.text import shorten
from greenroom.bot.index import local_model
from greenroom.bot.index.remote_model import RemoteModel
from greenroom.bot.store import Store

log = logging.getLogger(__name__)

Rows: TypeAlias = NDArray[np.float32]
Kept: TypeAlias = np.float16  # as in the index
T = TypeVar("T")
RETRY_AFTER = (2.0, 5.0, 15.0, 60.0, 300.0)
SERVER_PATIENCE = 2.5
BATCHES_AT_ONCE = 2
SHARED_CHARS = 16_000  # more than a batch of turns can hold: a document's passages get both threads
_LATIN = regex.compile(r"\p{Latin}")
_LETTER = regex.compile(r"\p{L}")
# Embedders differ in how alike they find unrelated texts, and in the scripts that they read. These measure both.
_UNRELATED = (
    "My sister's cat sleeps in the kitchen.",
    "We argued about the tax return all evening.",
    "Which train goes to the airport?",
    "I finally finished that long novel!",
)
_TRANSLATED = ("제 여동생의 고양이는 부엌에서 잡니다.", "我们整个晚上都在为报税争吵。", "Какой поезд идёт в аэропорт?")

_constants: dict[tuple[str, object], Any] = {}


def likeness(cosine: float, floor: float) -> float:
    """On a scale where unrelated texts, whose cosine is about `floor`, score about 0, and equal ones 1."""
    return (cosine - floor) / (1 - floor)


class Embedder:
    """The model loads in the background, when it is first wanted, and is tried again for as long as it fails."""

    def __init__(self, settings: Settings, redis: Store) -> None:
        self.name = settings.embedding_model or local_model.DEFAULT
        self.space = ""  # names this model's vectors; empty until it has loaded
        self.size = 0
        self.problem = ""
        self.loads = 0  # how often it has come to work
        self._settings, self._redis = settings, redis
        self._local: local_model.LocalModel | None = None
        self._remote: RemoteModel | None = None
        self._loading: asyncio.Task[None] | None = None
        self._tried = asyncio.Event()
        self._embedding_constants = asyncio.Lock()
        self._began = 0.0
        self._floor = 0.0
        self._multilingual = False
        self._symmetric = False
        # Questions have a thread of their own, so that they never wait behind a batch.
        self._threads = {
            True: ThreadPoolExecutor(1, "question"),
            False: ThreadPoolExecutor(BATCHES_AT_ONCE, "embed", _give_way),
        }
        # A message is wanted as a question and as a turn, in either order, and under load minutes apart. The two kinds
        # are kept apart, or an import would push out the questions. The keys are digests, so that no words linger.
        self._recent: dict[bool, TTLCache[bytes, NDArray[Kept]]] = {
            questions: TTLCache(size, ttl=600, timer=monotonic) for questions, size in ((True, 2048), (False, 512))
        }

    @property
    def working(self) -> bool:
        return bool(self.space) and not self.problem

    @property
    def multilingual(self) -> bool:
        """Whether it finds a text like its translation. False until it has loaded."""
        return self._multilingual

    def start(self) -> None:
        if self._loading is None:
            self._loading, self._began = asyncio.create_task(self._load()), monotonic()

    async def ready(self, patience: float | None = None) -> bool:
        """Whether it works, once the first try at loading it has ended, or has lasted `patience` seconds."""
        self.start()
        if not self._tried.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._tried.wait(), patience and max(self._began + patience - monotonic(), 0))
        return self.working

    def reads(self, text: str) -> bool:
        """An English model finds any two texts in another script alike, which is worse than no score."""
        return self._multilingual or text.isascii() or len(_LATIN.findall(text)) * 2 >= len(_LETTER.findall(text))

    def likeness(self, cosine: float) -> float:
        return likeness(cosine, self._floor)

    async def embed(self, texts: Sequence[str], *, questions: bool = False) -> Rows | None:
        """Rows of length 1, or None if there is no embedder just now."""
        if not self.working:
            return None
        known = {text: self._remembered(text, questions) for text in texts}
        missing = [text for text, row in known.items() if row is None]
        try:
            # A server that stalls then counts as failed, and delays no further reply.
            async with asyncio.timeout(SERVER_PATIENCE if questions and self._remote else None):
                fresh = dict(zip(missing, await self._run(missing, questions), strict=True)) if missing else {}
        except Exception as error:
            self._failed(error)
            if self._loading is None or self._loading.done():
                self._loading = asyncio.create_task(self._load(wait_first=True))
            return None
        for text, row in fresh.items():
            known[text] = self._recent[questions][_digest(text)] = row.astype(Kept)
        return np.array([known[text] for text in texts], dtype=np.float32).reshape(len(texts), self.size)

    def remember(self, text: str, row: Rows) -> None:
        self._recent[True][_digest(text)] = row.astype(Kept)

    def _remembered(self, text: str, questions: bool) -> NDArray[Kept] | None:
        key = _digest(text)
        row = self._recent[questions].get(key)
        return self._recent[not questions].get(key) if row is None and self._symmetric else row

    async def made_from(self, texts: tuple[str, ...], make: Callable[[Rows, float], T]) -> T | None:
        """Of texts that are part of the program, from their rows and `likeness`'s floor. Once for each model."""
        key = self.space, make
        async with self._embedding_constants:
            if key not in _constants:
                # In parts, so that a slow server has its patience for each, and real questions get a turn between.
                parts = [texts[at : at + 16] for at in range(0, len(texts), 16)]
                rows = [found for part in parts if (found := await self.embed(part, questions=True)) is not None]
                if len(rows) == len(parts):
                    _constants[key] = make(np.concatenate(rows), self._floor)
        return _constants.get(key) if self.working else None

    async def close(self) -> None:
        if self._loading:
            self._loading.cancel()
            await asyncio.gather(self._loading, return_exceptions=True)
        if self._remote:
            await self._remote.close()
        for thread in self._threads.values():
            thread.shutdown(wait=False, cancel_futures=True)

    async def _load(self, wait_first: bool = False) -> None:
        failures = int(wait_first)
        while True:
            if failures:
                await asyncio.sleep(RETRY_AFTER[min(failures, len(RETRY_AFTER)) - 1])
            try:
                await self._measure(await self._open())
                break
            except Exception as error:
                self._failed(error)
                failures += 1
            finally:
                self._tried.set()
        if self.problem:
            log.info("The embedder %s works now, and is catching up.", self.name)
        self.problem = ""
        self.loads += 1
        trim_heap()

    async def _open(self) -> str:
        name = self.name.removeprefix("openai:")
        # Hugging Face names have an owner, so a bare name can only be the server's.
        if name != self.name or not ("/" in name or local_model.is_folder(name)):
            from greenroom.bot.index.remote_model import RemoteModel

            self._remote = self._remote or RemoteModel(self._settings, name, self._redis)
            return self._remote.identity
        self._local = self._local or await load_in_thread(partial(local_model.load, name))
        return self._local.identity

    async def _measure(self, identity: str) -> None:
        self.size = 0
        for recent in self._recent.values():
            recent.clear()
        rows = await self._run([*_UNRELATED, *_TRANSLATED], questions=True)
        english, translated = rows[: len(_UNRELATED)], rows[len(_UNRELATED) :]
        stored = english if self._remote else await self._run(_UNRELATED, questions=False)
        alike = english @ stored.T
        self._symmetric = bool(alike.diagonal().min() > 0.999)
        self._floor = min(float(alike[~np.eye(len(alike), dtype=bool)].mean()), 0.95)
        self._multilingual = self.likeness(float((translated @ stored.T).diagonal().mean())) > 0.3
        self.size = rows.shape[1]
        self.space = "meaning-" + blake2b(f"{identity} {self.size}".encode(), digest_size=6).hexdigest()

    async def _run(self, texts: Sequence[str], questions: bool) -> Rows:
        texts = [text.encode(errors="replace").decode() for text in texts]  # half an emoji would fail the batch
        if self._remote:
            rows = await self._remote.embed(texts)
        else:
            assert self._local is not None
            embed = partial(self._local.embed, questions=questions)
            size = -(-len(texts) // BATCHES_AT_ONCE) if sum(map(len, texts)) > SHARED_CHARS else len(texts)
            parts = [self._threads[questions].submit(embed, texts[at : at + size]) for at in range(0, len(texts), size)]
            rows = np.concatenate(await asyncio.gather(*map(asyncio.wrap_future, parts)))
        if rows.ndim != 2 or self.size not in (0, rows.shape[1]) or not np.isfinite(rows).all():
            raise ValueError("its vectors have changed size, or are not numbers")
        normalised: Rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
        return normalised

    def _failed(self, error: Exception) -> None:
        reason = shorten(str(error), 200) or type(error).__name__
        if not self.problem:
            log.warning(
                "The embedder %s does not work (%s). Recall goes on by keywords until it does.", self.name, reason
            )
        self.problem = reason


def _digest(text: str) -> bytes:
    return blake2b(text.encode(errors="replace"), digest_size=16).digest()


def _give_way() -> None:
    """Let this thread have only the CPU that replies leave. Elsewhere than on Linux, priority is a whole process's."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(10)
