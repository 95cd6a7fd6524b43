"""An embedding model on this machine: the default one, or any other through fastembed."""

import json
import os
import threading
from collections.abc import Sequence
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

DEFAULT = "ibm-granite/granite-embedding-107m-multilingual"
DEFAULT_FILES = ["config.json", "sentencepiece.bpe.model", "model.safetensors"]
SMALL_ENGLISH = "Xenova/all-MiniLM-L6-v2"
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
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
        from fastembed import TextEmbedding
        from huggingface_hub.constants import HF_HUB_CACHE
        from loguru import logger

        logger.disable("fastembed")  # it would write past our log, at every try; its failures are raised too
        listed = {model["model"].lower() for model in TextEmbedding.list_supported_models()}
        options: dict[str, Any] = {}
        self.identity = name.lower()
        if is_folder(name) or name.lower() not in listed:
            folder = Path(name).expanduser() if is_folder(name) else download(name)
            self.identity = _register(folder, listed)
            options["specific_model_path"] = str(folder)
        # One thread, so there is no pool to spin; no arena, so a long text leaves no memory behind.
        self._model = TextEmbedding(self.identity, HF_HUB_CACHE, threads=1, enable_cpu_mem_arena=False, **options)
        if name == SMALL_ENGLISH:
            cast(Any, self._model.model).tokenizer.enable_truncation(SMALL_ENGLISH_TOKENS)
        # The E5 family was trained with these prefixes, and fastembed does not add them.
        self._prefixes = ("query: ", "passage: ") if "e5-" in Path(name).name.lower() else ("", "")

    def embed(self, texts: Sequence[str], questions: bool) -> NDArray[np.float32]:
        """Safe in several threads at once. fastembed sorts the texts by length before it batches them."""
        encode = self._model.query_embed if questions else self._model.passage_embed
        prefix = self._prefixes[not questions]
        rows: dict[str, Any] = {}
        for size, long in ((BATCH, False), (1, True)):
            if group := [text for text in texts if (len(text) > LONG) == long]:
                rows |= dict(zip(group, encode([prefix + text for text in group], batch_size=size), strict=True))
        return np.array([rows[text] for text in texts], dtype=np.float32)


def load(name: str) -> LocalModel:
    """Slow, and may download. A named model is loaded once in a process; a folder's files may change."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    open_model = _open if is_folder(name) else _open_once
    with _loading:
        return open_model(name)


def _open(name: str) -> LocalModel:
    if not _is_granite(name):
        return FastEmbedded(name)
    from greenroom.bot.index.granite import Granite

    folder = Path(name).expanduser() if is_folder(name) else download(DEFAULT)
    return Granite(folder, _fingerprint(folder / "model.safetensors"))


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
            if all(Path(folder, file).is_file() for file in needed):
                return Path(folder)
    raise ValueError(f"the repository lacks one of {', '.join(needed)}")


def _file_sets(repository: str) -> list[tuple[list[str], list[str]]]:
    """The files that a model needs and those that it may have, for each way in which it can be published."""
    if repository == DEFAULT:
        return [(DEFAULT_FILES, [])]
    optional = ["config.json", "special_tokens_map.json", "1_Pooling/*"]
    models = [file for file in MODEL_FILES if "/" in file]
    return [([file, "tokenizer.json", "tokenizer_config.json"], [*optional, f"{file}*"]) for file in models]


def _register(folder: Path, listed: set[str]) -> str:
    """Tell fastembed of the model, under a name that changes with its weights."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    model_file = next((file for file in MODEL_FILES if (folder / file).is_file()), None)
    if model_file is None:
        raise ValueError("the folder has no model.onnx" if folder.is_dir() else "there is no such folder")
    pooling_file = folder / "1_Pooling" / "config.json"
    pooling = json.loads(pooling_file.read_bytes()) if pooling_file.is_file() else {}
    kind = PoolingType.CLS if pooling.get("pooling_mode_cls_token") else PoolingType.MEAN
    name = f"greenroom/{_fingerprint(folder / model_file)}-{kind.name.lower()}"
    if name not in listed:
        # The size is only a description: the real one is read from the first vector.
        TextEmbedding.add_custom_model(name, kind, True, ModelSource(hf=name), dim=0, model_file=model_file)
    return name


def _fingerprint(path: Path) -> str:
    """From the size and a few slices, since a model can be gigabytes."""
    size = path.stat().st_size
    digest = blake2b(str(size).encode(), digest_size=8)
    with path.open("rb") as file:
        for part in range(64):
            file.seek(size * part // 64)
            digest.update(file.read(4096))
    return digest.hexdigest()
