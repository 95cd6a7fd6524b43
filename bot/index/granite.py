"""The default embedder, IBM's multilingual Granite, run from the files that its makers publish.

Nine tenths of the model is a table with a row for each token. That stays on disk, and only the rows of a text are read.
The rest is made into an ONNX graph of 11 MB at the first start.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, islice, pairwise
from math import ceil
from pathlib import Path
from secrets import token_hex
from typing import Any
from weakref import finalize

import numpy as np
from huggingface_hub.constants import HF_ASSETS_CACHE
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

from greenroom.bot.index.onnx_model import MOST_PASSES, open_session

Floats = NDArray[np.float32]
Tokens = list[int]

FIRST, UNKNOWN, LAST = 0, 3, 2  # the model's own tokens; SentencePiece's others are each one lower than the model's
FIRST_POSITION = 2
MOST_TOKENS = 382
TOKENS_AT_ONCE = 768  # more would save little, and take memory
KEPT_ROWS = 4096  # 3 MiB
GRAPH_VERSION = 2  # raise it with any change to `granite_graph`


class Granite:
    def __init__(self, folder: Path, fingerprint: str) -> None:
        self.identity = f"granite-{GRAPH_VERSION}-{fingerprint}"
        self._weights = Weights(folder)
        # Each read from the file lets go of the GIL, and taking it back interrupts the event loop.
        self._row = lru_cache(KEPT_ROWS)(partial(self._weights.row, "embeddings.word_embeddings.weight"))
        self._tokenizer = SentencePieceProcessor(model_file=str(folder / "sentencepiece.bpe.model"))
        positions = self._weights.read("embeddings.position_embeddings.weight")[FIRST_POSITION:]
        self._positions = positions + self._weights.read("embeddings.token_type_embeddings.weight")[0]
        self._session = _open_graph(folder, Path(HF_ASSETS_CACHE, "greenroom", f"{self.identity}.onnx"))

    def embed(self, texts: Sequence[str], questions: bool) -> Floats:
        """Safe in several threads at once. A text that takes several passes gets their mean."""
        passes = [self._passes(text) for text in texts]
        rows = (row for group in _grouped(chain.from_iterable(passes)) for row in self._run(group))
        return np.array([sum(islice(rows, len(own))) / len(own) for own in passes], dtype=np.float32)

    def _passes(self, text: str) -> list[Tokens]:
        """A text that is too long for one, such as a passage in Chinese, is cut into equal parts."""
        pieces = self._tokenizer.encode(text)[: MOST_PASSES * MOST_TOKENS]
        tokens = [piece + 1 if piece else UNKNOWN for piece in pieces]
        passes = max(ceil(len(tokens) / MOST_TOKENS), 1)
        ends = [len(tokens) * number // passes for number in range(passes + 1)]
        return [[FIRST, *tokens[start:end], LAST] for start, end in pairwise(ends)]

    def _run(self, group: list[Tokens]) -> list[Any]:
        [made] = self._session.run(None, {"texts": [self._embedded(tokens)[None] for tokens in group]})
        return [hidden[0, 0] for hidden in made]

    def _embedded(self, tokens: Tokens) -> Any:
        return _widened(b"".join(map(self._row, tokens))).reshape(len(tokens), -1) + self._positions[: len(tokens)]


def _grouped(passes: Iterable[Tokens]) -> list[list[Tokens]]:
    groups: list[list[Tokens]] = []
    for tokens in passes:
        if not groups or sum(map(len, groups[-1])) + len(tokens) > TOKENS_AT_ONCE:
            groups.append([])
        groups[-1].append(tokens)
    return groups


class Weights:
    """A safetensors file of bfloat16, which numpy has no type for: each is the upper half of a float32."""

    def __init__(self, folder: Path) -> None:
        # Not mapped: the process would come to hold the whole table.
        self._file = os.open(folder / "model.safetensors", os.O_RDONLY)
        finalize(self, os.close, self._file)
        header = int.from_bytes(os.pread(self._file, 8, 0), "little")
        self._tensors, self._start = json.loads(os.pread(self._file, min(header, 1 << 24), 8)), 8 + header

    def read(self, name: str) -> Floats:
        start, size, shape = self._place(name)
        return _widened(os.pread(self._file, size, start)).reshape(shape)

    def row(self, name: str, number: int) -> bytes:
        start, size, (rows, *_) = self._place(name)
        return os.pread(self._file, size // rows, start + number * (size // rows))

    def _place(self, name: str) -> tuple[int, int, list[int]]:
        tensor = self._tensors[name]
        if tensor["dtype"] != "BF16":
            raise ValueError("only the default model runs from safetensors; this one needs a model.onnx")
        start, end = tensor["data_offsets"]
        return self._start + start, end - start, tensor["shape"]


def _widened(halves: bytes) -> Floats:
    return (np.frombuffer(halves, "<u2").astype(np.uint32) << 16).view(np.float32)


def _open_graph(folder: Path, kept: Path) -> Any:
    with suppress(Exception):  # missing or damaged; onnxruntime's errors have no narrower common class
        return open_session(kept)
    # In a child process, so that neither the time nor the memory that it takes falls on the bot.
    command = [sys.executable, "-P", "-m", "greenroom.bot.index.granite_graph", str(folder)]
    made = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    if made.returncode:
        reason = made.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(f"it could not be converted: {reason}")
    with suppress(OSError):  # with a cache that is read-only, each start converts it
        kept.parent.mkdir(parents=True, exist_ok=True)
        (draft := kept.with_suffix(f".{token_hex(4)}")).write_bytes(made.stdout)
        return open_session(draft.replace(kept))
    return open_session(made.stdout)
