"""An embedding model on this machine, through fastembed."""

import json
import os
import threading
from collections.abc import Sequence
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

DEFAULT = "Xenova/all-MiniLM-L6-v2"
# In the order tried, for a folder or a Hugging Face repository that fastembed does not list.
MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
DEFAULT_TOKENS = 256  # what that model was made for, though its tokenizer allows twice as many
# Long texts go one at a time: padding and cache misses cost them more than a batch saves.
BATCH, LONG = 8, 300

_loading = threading.Lock()


class LocalModel:
    def __init__(self, name: str) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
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
        if name == DEFAULT:
            cast(Any, self._model.model).tokenizer.enable_truncation(DEFAULT_TOKENS)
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


_load_once = cache(LocalModel)


def load(name: str) -> LocalModel:
    """Slow, and may download. A named model is loaded once in a process; a folder's files may change."""
    with _loading:
        return LocalModel(name) if is_folder(name) else _load_once(name)


def is_folder(name: str) -> bool:
    return name.startswith(("/", ".", "~")) or Path(name).is_dir()


def download(repository: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    for cached in (True, False):
        for model_file in (file for file in MODEL_FILES if "/" in file):
            wanted = ["config.json", "tokenizer*.json", "special_tokens_map.json", "1_Pooling/*", f"{model_file}*"]
            try:
                with disable_progress_bars():
                    folder = Path(snapshot_download(repository, allow_patterns=wanted, local_files_only=cached))
            except LocalEntryNotFoundError:
                if not cached:
                    raise ValueError("it is not in the Hugging Face cache, and cannot be downloaded") from None
                continue
            if all((folder / file).is_file() for file in (model_file, "tokenizer.json", "tokenizer_config.json")):
                return folder
    raise ValueError("the repository has no onnx/model.onnx and tokenizer.json")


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
