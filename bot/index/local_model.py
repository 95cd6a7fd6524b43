"""An embedding model on this machine: the default one, any in ONNX, or one that fastembed lists."""

import os
import threading
from collections.abc import Sequence
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from greenroom.bot.base.model_cache import snapshot

DEFAULT = "ibm-granite/granite-embedding-107m-multilingual"
DEFAULT_FILES = ["config.json", "sentencepiece.bpe.model", "model.safetensors"]
SMALL_ENGLISH = "Xenova/all-MiniLM-L6-v2"
KNOWN_FILES = {
    DEFAULT: DEFAULT_FILES,
    SMALL_ENGLISH: ["onnx/model_quantized.onnx", "tokenizer.json", "tokenizer_config.json"],
}
# In the order tried, for a folder or a Hugging Face repository that fastembed does not list.
MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
SMALL_ENGLISH_TOKENS = 256  # what that model was made for, though its tokenizer allows twice as many
# Long texts go one at a time: padding and cache misses cost them more than a batch saves.
BATCH, LONG = 8, 300

_loading = threading.Lock()


class LocalModel(Protocol):
    identity: str  # changes whenever its vectors do

    def embed(self, texts: Sequence[str], questions: bool) -> NDArray[np.float32]: ...


class FastEmbedded:
    def __init__(self, name: str) -> None:
        from fastembed import TextEmbedding
        from huggingface_hub.constants import HF_HUB_CACHE
        from loguru import logger

        logger.disable("fastembed")  # it would write past our log, at every try; its failures are raised too
        self.identity = name.lower()
        # One thread, so there is no pool to spin; no arena, so a long text leaves no memory behind.
        self._model = TextEmbedding(self.identity, HF_HUB_CACHE, threads=1, enable_cpu_mem_arena=False)

    def embed(self, texts: Sequence[str], questions: bool) -> NDArray[np.float32]:
        """Safe in several threads at once. fastembed sorts the texts by length before it batches them."""
        encode = self._model.query_embed if questions else self._model.passage_embed
        rows: dict[str, Any] = {}
        for size, long in ((BATCH, False), (1, True)):
            if group := [text for text in texts if (len(text) > LONG) == long]:
                rows |= dict(zip(group, encode(group, batch_size=size), strict=True))
        return np.array([rows[text] for text in texts], dtype=np.float32)


class Prefixed:
    """The E5 family was trained with these prefixes, and nothing in its files says so."""

    def __init__(self, model: LocalModel) -> None:
        self.identity, self._model = model.identity, model

    def embed(self, texts: Sequence[str], questions: bool) -> NDArray[np.float32]:
        return self._model.embed([f"{'query' if questions else 'passage'}: {text}" for text in texts], questions)


def load(name: str) -> LocalModel:
    """Slow, and may download. A named model is loaded once in a process; a folder's files may change."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    open_model = _open if is_folder(name) else _open_once
    with _loading:
        return open_model(name)


def _open(name: str) -> LocalModel:
    if _is_granite(name):
        from greenroom.bot.index.granite import Granite

        folder = _folder(name if is_folder(name) else DEFAULT)
        return Granite(folder, _fingerprint(folder / "model.safetensors"))
    model = FastEmbedded(name) if _is_listed(name) else _open_onnx(name)
    return Prefixed(model) if "e5-" in Path(name).name.lower() else model


def _open_onnx(name: str) -> LocalModel:
    from greenroom.bot.index.onnx_model import MOST_TOKENS, OnnxModel

    folder = _folder(name)
    graph = next((folder / file for file in MODEL_FILES if (folder / file).is_file()), None)
    if graph is None:
        raise ValueError("the folder has no model.onnx" if folder.is_dir() else "there is no such folder")
    return OnnxModel(folder, graph, _fingerprint(graph), SMALL_ENGLISH_TOKENS if name == SMALL_ENGLISH else MOST_TOKENS)


def _is_listed(name: str) -> bool:
    """fastembed is not asked where the answer is known: importing it takes 13 MiB."""
    if is_folder(name) or name == SMALL_ENGLISH:
        return False
    from fastembed import TextEmbedding

    return name.lower() in {model["model"].lower() for model in TextEmbedding.list_supported_models()}


def _folder(name: str) -> Path:
    return Path(name).expanduser() if is_folder(name) else download(name)


_open_once = cache(_open)


def _is_granite(name: str) -> bool:
    """The default model, or a folder with a copy of its files."""
    if not is_folder(name):
        return name.lower() == DEFAULT
    present = {file for file in (*DEFAULT_FILES, *MODEL_FILES) if Path(name, file).expanduser().is_file()}
    return present == set(DEFAULT_FILES)


def is_folder(name: str) -> bool:
    return name.startswith(("/", ".", "~")) or Path(name).is_dir()


def download(repository: str) -> Path:
    if (known := KNOWN_FILES.get(repository)) and (kept := snapshot(repository)) and _holds(kept, known):
        return kept

    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    for cached in (True, False):
        for needed, optional in _file_sets(repository):
            try:
                with disable_progress_bars():
                    folder = snapshot_download(repository, allow_patterns=needed + optional, local_files_only=cached)
            except LocalEntryNotFoundError:
                if not cached:
                    raise ValueError("it is not in the Hugging Face cache, and cannot be downloaded") from None
                continue
            if _holds(Path(folder), needed):
                return Path(folder)
    raise ValueError(f"the repository lacks one of {', '.join(needed)}")


def _holds(folder: Path, files: list[str]) -> bool:
    return all((folder / file).is_file() for file in files)


def _file_sets(repository: str) -> list[tuple[list[str], list[str]]]:
    """The files that a model needs and those that it may have, for each way in which it can be published."""
    if repository in KNOWN_FILES:
        return [(KNOWN_FILES[repository], [])]
    optional = ["config.json", "special_tokens_map.json", "1_Pooling/*"]
    models = [file for file in MODEL_FILES if "/" in file]
    return [([file, "tokenizer.json", "tokenizer_config.json"], [*optional, f"{file}*"]) for file in models]


def _fingerprint(path: Path) -> str:
    """From the size and a few slices, since a model can be gigabytes."""
    size = path.stat().st_size
    digest = blake2b(str(size).encode(), digest_size=8)
    with path.open("rb") as file:
        for part in range(64):
            file.seek(size * part // 64)
            digest.update(file.read(4096))
    return digest.hexdigest()
