"""An embedder that is published as an ONNX graph with a `tokenizer.json`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

MOST_TOKENS, MOST_PASSES = 512, 4


class OnnxModel:
    def __init__(self, folder: Path, graph: Path, fingerprint: str, most_tokens: int = MOST_TOKENS) -> None:
        from tokenizers import Tokenizer

        self._by_first_token = bool(_read(folder / "1_Pooling" / "config.json").get("pooling_mode_cls_token"))
        self.identity = f"greenroom/{fingerprint}-{'cls' if self._by_first_token else 'mean'}"
        self._tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text(encoding="utf-8"))
        self._tokenizer.no_padding()
        allowed = _read(folder / "tokenizer_config.json").get("model_max_length") or most_tokens
        self._tokenizer.enable_truncation(int(min(allowed, most_tokens)))
        self._session = open_session(graph)
        self._inputs = [given.name for given in self._session.get_inputs()]

    def embed(self, texts: Sequence[str], questions: bool) -> NDArray[np.float32]:
        """Safe in several threads at once. One text at a time, so nothing is spent on padding."""
        return np.array([self._embed(text) for text in texts], dtype=np.float32)

    def _embed(self, text: str) -> Any:
        """A text that is too long for one pass gets the mean of its parts, by their lengths."""
        first = self._tokenizer.encode(text)
        return sum(len(part.ids) * self._pass(part.ids) for part in [first, *first.overflowing][:MOST_PASSES])

    def _pass(self, tokens: list[int]) -> Any:
        ids = np.array([tokens], dtype=np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        made = self._session.run(None, {name: known[name] for name in self._inputs if name in known})[0][0]
        if made.ndim == 1:  # the graph pools by itself
            return made
        return made[0] if self._by_first_token else made.mean(axis=0)


def open_session(graph: Path | bytes) -> Any:
    """A path is better: the session would keep the bytes."""
    options = onnxruntime.SessionOptions()
    # One thread, so there is no pool to spin; no arena, so a long text leaves no memory behind.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    # That fusion's kernel takes four times as long as the two that it replaces.
    return onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], disabled_optimizers={"SkipLayerNormFusion"}
    )


def _read(config: Path) -> dict[str, Any]:
    return dict(json.loads(config.read_bytes())) if config.is_file() else {}
