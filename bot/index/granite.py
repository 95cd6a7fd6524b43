"""The default embedder, IBM's multilingual Granite, run from the files that its makers publish.

Nine tenths of the model is a table with a row for each token. That stays on disk, and only the rows of a text are read.
The rest is small enough to be quantised into an ONNX graph at each start, so there is no converted copy to keep.
"""

import json
import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from sentencepiece import SentencePieceProcessor

Floats = NDArray[np.float32]

FIRST, UNKNOWN, LAST = 0, 3, 2  # the model's own tokens; SentencePiece's others are each one lower than the model's
FIRST_POSITION = 2
MOST_TOKENS = 384
CONTRIB = "com.microsoft"


class Granite:
    def __init__(self, folder: Path, fingerprint: str) -> None:
        self.identity = f"granite/{fingerprint}"
        config = json.loads((folder / "config.json").read_bytes())
        self._weights = _Weights(folder / "model.safetensors")
        self._tokenizer = SentencePieceProcessor(model_file=str(folder / "sentencepiece.bpe.model"))
        positions = self._weights.read("embeddings.position_embeddings.weight")[FIRST_POSITION:]
        self._positions = positions + self._weights.read("embeddings.token_type_embeddings.weight")[0]
        options = onnxruntime.SessionOptions()
        # One thread, so there is no pool to spin; no arena, so a long text leaves no memory behind.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        graph = _Graph(self._weights, config).serialised()
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str], questions: bool) -> Floats:
        """Safe in several threads at once. One text at a time, so its vector does not depend on its company."""
        return np.array([self._embed(text) for text in texts], dtype=np.float32)

    def _embed(self, text: str) -> Any:
        pieces = self._tokenizer.encode(text)[: MOST_TOKENS - 2]
        tokens = [FIRST, *(piece + 1 if piece else UNKNOWN for piece in pieces), LAST]
        rows = self._weights.read("embeddings.word_embeddings.weight", tokens) + self._positions[: len(tokens)]
        return self._session.run(None, {"rows": rows[None]})[0][0, 0]


class _Weights:
    """A safetensors file of bfloat16, which numpy has no type for: each is the upper half of a float32."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._file = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._start = 8 + int.from_bytes(self._file[:8], "little")
        self._tensors = json.loads(self._file[8 : self._start])

    def read(self, name: str, rows: list[int] | slice = slice(None)) -> Floats:
        tensor = self._tensors[name]
        if tensor["dtype"] != "BF16":
            raise ValueError("only the default model runs from safetensors; this one needs a model.onnx")
        start, end = tensor["data_offsets"]
        halves = np.frombuffer(self._file, "<u2", (end - start) // 2, self._start + start).reshape(tensor["shape"])
        values = (halves[rows].astype(np.uint32) << 16).view(np.float32)
        self._file.madvise(mmap.MADV_DONTNEED)  # or the process would come to hold the whole table
        return values


class _Graph:
    """A BERT encoder with 8-bit weights, from a text's embedded tokens to the vector of its first."""

    def __init__(self, weights: _Weights, config: dict[str, Any]) -> None:
        self._weights, self._config = weights, config
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def serialised(self) -> bytes:
        size, layers = self._config["hidden_size"], self._config["num_hidden_layers"]
        hidden = self._normalised("rows", "embeddings.LayerNorm")
        for layer in range(layers):
            hidden = self._layer(hidden, f"encoder.layer.{layer}", first_only=layer == layers - 1)
        given = helper.make_tensor_value_info("rows", TensorProto.FLOAT, [1, "tokens", size])
        made = helper.make_tensor_value_info(hidden, TensorProto.FLOAT, [1, 1, size])
        graph = helper.make_graph(self._nodes, "granite", [given], [made], self._constants)
        sets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        return bytes(helper.make_model(graph, opset_imports=sets, ir_version=8).SerializeToString())

    def _layer(self, hidden: str, name: str, first_only: bool) -> str:
        keys, values = (self._linear(hidden, f"{name}.attention.self.{part}") for part in ("key", "value"))
        if first_only:
            hidden = self._node("Gather", hidden, self._constant(np.array([0])), axis=1)
        queries, heads = self._linear(hidden, f"{name}.attention.self.query"), self._config["num_attention_heads"]
        attended = self._node("MultiHeadAttention", queries, keys, values, domain=CONTRIB, num_heads=heads)
        hidden = self._added(hidden, attended, f"{name}.attention.output")
        wide = self._node("Gelu", self._linear(hidden, f"{name}.intermediate.dense"), domain=CONTRIB)
        return self._added(hidden, wide, f"{name}.output")

    def _added(self, hidden: str, change: str, name: str) -> str:
        return self._normalised(self._node("Add", hidden, self._linear(change, f"{name}.dense")), f"{name}.LayerNorm")

    def _normalised(self, hidden: str, name: str) -> str:
        scale, bias = (self._constant(self._weights.read(f"{name}.{part}")) for part in ("weight", "bias"))
        return self._node("LayerNormalization", hidden, scale, bias, epsilon=self._config["layer_norm_eps"])

    def _linear(self, hidden: str, name: str) -> str:
        weight = self._weights.read(f"{name}.weight").T
        # Seven bits, since with eight the sums overflow on x86 processors without VNNI.
        scales = np.abs(weight).max(axis=0) / 63
        quantised, bias = np.rint(weight / scales).astype(np.int8), self._weights.read(f"{name}.bias")
        constants = map(self._constant, (quantised, scales, np.zeros(len(scales), np.int8), bias))
        return self._node("DynamicQuantizeMatMul", hidden, *constants, domain=CONTRIB)

    def _constant(self, values: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(values, name := f"constant{len(self._constants)}"))
        return name

    def _node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self._nodes.append(helper.make_node(kind, inputs, [name := f"node{len(self._nodes)}"], **attributes))
        return name
