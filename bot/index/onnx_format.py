"""Writing the five kinds of message that an ONNX model needs. The `onnx` package takes 18 MB to do the same.

The field numbers are those of onnx.proto, and the encoding is that of Protocol Buffers.
"""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

IR_VERSION = 8
ELEMENT_TYPES = {"float32": 1, "int8": 3, "int64": 7}
# For a number or a graph: the field that holds it, and the code of its kind.
ATTRIBUTES = {float: (2, 1), int: (3, 2), bytes: (6, 5)}


def tensor(name: str, values: NDArray[Any]) -> bytes:
    raw = values.astype(values.dtype.newbyteorder("<")).tobytes()
    return _message({1: list(values.shape), 2: ELEMENT_TYPES[values.dtype.name], 8: name, 9: raw})


def floats(name: str, shape: Sequence[int | str], several: bool = False) -> bytes:
    """An input or an output: a tensor, or a sequence of `several`. A size that varies is given a name."""
    sizes = [_message({2 if isinstance(size, str) else 1: size}) for size in shape]
    kind = _message({1: _message({1: ELEMENT_TYPES["float32"], 2: _message({1: sizes})})})
    return _message({1: name, 2: _message({4: _message({1: kind})}) if several else kind})


def node(kind: str, inputs: Sequence[str], output: str, domain: str = "", **attributes: float | bytes) -> bytes:
    given = [_attribute(name, value) for name, value in sorted(attributes.items())]
    return _message({1: list(inputs), 2: output, 4: kind, 5: given, 7: domain or []})


def _attribute(name: str, value: float | bytes) -> bytes:
    field, kind = ATTRIBUTES[type(value)]
    return _message({1: name, field: value, 20: kind})


def graph(name: str, nodes: list[bytes], constants: list[bytes], given: bytes, made: bytes) -> bytes:
    return _message({1: nodes, 2: name, 5: constants, 11: given, 12: made})


def model(graph: bytes, operator_sets: Mapping[str, int]) -> bytes:
    sets = [_message({1: domain, 2: version}) for domain, version in operator_sets.items()]
    return _message({1: IR_VERSION, 7: graph, 8: sets})


def _message(fields: Mapping[int, Any]) -> bytes:
    """A list is a repeated field."""
    return b"".join(
        _field(number, item) for number, value in fields.items() for item in (value if type(value) is list else [value])
    )


def _field(number: int, value: float | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
