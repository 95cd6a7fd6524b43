"""Granite's encoder as an ONNX graph. `python -m` this with the model's folder, and it writes the graph to stdout."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from greenroom.bot.index import onnx_format
from greenroom.bot.index.granite import Weights

CONTRIB = "com.microsoft"


class Graph:
    """A BERT encoder with 8-bit weights, from a text's embedded tokens to the vector of its first."""

    def __init__(self, folder: Path) -> None:
        self._weights = Weights(folder)
        self._config = json.loads((folder / "config.json").read_bytes())
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []

    def serialised(self) -> bytes:
        size, layers = self._config["hidden_size"], self._config["num_hidden_layers"]
        hidden = self._normalised("rows", "embeddings.LayerNorm")
        for layer in range(layers):
            hidden = self._layer(hidden, f"encoder.layer.{layer}", first_only=layer == layers - 1)
        given, made = onnx_format.floats("rows", [1, "tokens", size]), onnx_format.floats(hidden, [1, 1, size])
        graph = onnx_format.graph("granite", self._nodes, self._constants, given, made)
        return onnx_format.model(graph, {"": 17, CONTRIB: 1})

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
        self._constants.append(onnx_format.tensor(name := f"constant{len(self._constants)}", values))
        return name

    def _node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self._nodes.append(onnx_format.node(kind, inputs, name := f"node{len(self._nodes)}", **attributes))
        return name


if __name__ == "__main__":
    sys.stdout.buffer.write(Graph(Path(sys.argv[1])).serialised())
