"""Granite's encoder as an ONNX graph. `python -m` this with the model's folder, and it writes the graph to stdout."""

import json
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from greenroom.bot.index import onnx_format
from greenroom.bot.index.granite import Weights

CONTRIB = "com.microsoft"


class Graph:
    """A BERT encoder with 8-bit weights, from the embedded tokens of several texts to the vector of each one's first.

    Fetching the weights from memory is most of what a short text costs. So all texts go through one stage before any
    goes through the next, while its weights are in the processor's cache. No text's vector depends on the others.
    """

    def __init__(self, folder: Path) -> None:
        self._weights = Weights(folder)
        self._config = json.loads((folder / "config.json").read_bytes())
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []
        self._numbers = count()

    def serialised(self) -> bytes:
        texts, stages = "texts", []
        for layer in range(self._config["num_hidden_layers"]):
            for work in (self._attention, self._feed_forward):
                body = self._stage(work, layer)
                stages.append(onnx_format.node("SequenceMap", [texts], texts := self._name(), body=body))
        given, made = (self._hidden(name, several=True) for name in ("texts", texts))
        return onnx_format.model(
            onnx_format.graph("granite", stages, self._constants, given, made), {"": 17, CONTRIB: 1}
        )

    def _stage(self, work: Callable[[str, int], str], layer: int) -> bytes:
        self._nodes = []
        made = work(given := self._name(), layer)
        return onnx_format.graph(self._name(), self._nodes, [], self._hidden(given), self._hidden(made))

    def _hidden(self, name: str, several: bool = False) -> bytes:
        return onnx_format.floats(name, [1, f"tokens of {name}", self._config["hidden_size"]], several)

    def _attention(self, hidden: str, layer: int) -> str:
        name = f"encoder.layer.{layer}.attention"
        if layer == 0:
            hidden = self._normalised(hidden, "embeddings.LayerNorm")
        keys, values = (self._linear(hidden, f"{name}.self.{part}") for part in ("key", "value"))
        if layer == self._config["num_hidden_layers"] - 1:
            hidden = self._node("Gather", hidden, self._constant(np.array([0])), axis=1)
        queries, heads = self._linear(hidden, f"{name}.self.query"), self._config["num_attention_heads"]
        attended = self._node("MultiHeadAttention", queries, keys, values, domain=CONTRIB, num_heads=heads)
        return self._added(hidden, attended, f"{name}.output")

    def _feed_forward(self, hidden: str, layer: int) -> str:
        name = f"encoder.layer.{layer}"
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
        self._constants.append(onnx_format.tensor(name := self._name(), values))
        return name

    def _node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self._nodes.append(onnx_format.node(kind, inputs, name := self._name(), **attributes))
        return name

    def _name(self) -> str:
        return f"value{next(self._numbers)}"


if __name__ == "__main__":
    sys.stdout.buffer.write(Graph(Path(sys.argv[1])).serialised())
