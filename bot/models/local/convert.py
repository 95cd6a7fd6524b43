"""Turning a Llama or SmolLM3 model's safetensors into the 8-bit GGUF file that llama.cpp runs."""

import fcntl
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from greenroom.bot.base.children import FileLock
from greenroom.bot.base.messages import UserError

Floats = NDArray[np.float32]
Json = dict[str, Any]
STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
LLAMA_3_SPLIT = r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|"
# Its own template leaves earlier tool calls out, so llama.cpp cannot learn their form, and it always reasons first.
# The headings and the words about tools are those that the model was trained with. It takes a bare result for
# something that the person said, and in a persona's role it needs reminding to call at all.
SMOLLM3_TEMPLATE = r"""{{- '<|im_start|>system\n## Metadata\n\nReasoning Mode: /no_think\n\n' }}
{{- '## Custom Instructions\n\n' }}
{%- if messages[0].role == 'system' %}{{- messages[0].content + '\n\n' }}{%- endif %}
{%- if tools %}
{{- '### Tools\n\nYou may call one or more functions to assist with the user query.\n' }}
{{- 'You are provided with function signatures within <tools></tools> XML tags:\n\n<tools>\n' }}
{%- for tool in tools %}{{- (tool | tojson) + '\n' }}{%- endfor %}
{{- '</tools>\n\nFor each function call, return a json object with function name and arguments within ' }}
{{- '<tool_call></tool_call> XML tags:\n<tool_call>\n' }}
{{- '{"name": <function-name>, "arguments": <args-json-object>}\n</tool_call>\n\n' }}
{{- "If one of these functions fits the user's message, reply with only the call, inside <tool_call></tool_call>, " }}
{{- 'and never guess its result. Otherwise reply in words.' }}
{%- endif %}
{{- '<|im_end|>\n' }}
{%- for message in messages %}
{%- if message.role == 'assistant' %}
{{- '<|im_start|>assistant\n<think>\n\n</think>\n' + (message.content or '') }}
{%- for call in message.tool_calls or [] %}
{{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
{{- (call.function.arguments | tojson) + '}\n</tool_call>' }}
{%- endfor %}
{{- '<|im_end|>\n' }}
{%- elif message.role == 'tool' %}
{{- '<|im_start|>user\n<tool_response>\n' + message.content + '\n</tool_response>' }}
{%- if loop.last %}{{- '\nNow answer in words, unless another call is needed.' }}{%- endif %}
{{- '<|im_end|>\n' }}
{%- elif message.role != 'system' %}{{- '<|im_start|>user\n' + message.content + '<|im_end|>\n' }}
{%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{- '<|im_start|>assistant\n<think>\n\n</think>\n' }}{%- endif %}"""


class Unsupported(Exception):
    """A feature that the converted model would silently lack."""


@dataclass(frozen=True)
class Tensor:
    name: str
    stored: NDArray[Any]  # mapped from the file, and read only when it is written
    heads: int = 0  # set for the query and key weights

    @property
    def kind(self) -> Any:
        in_blocks = self.stored.ndim == 2 and self.stored.shape[1] % 32 == 0
        return gguf.GGMLQuantizationType.Q8_0 if in_blocks else gguf.GGMLQuantizationType.F32

    def values(self) -> Floats:
        # numpy has no bfloat16, which is the upper half of a float32.
        wide = (self.stored.astype(np.uint32) << 16).view(np.float32) if self.stored.dtype.kind == "u" else self.stored
        values: Floats = np.asarray(wide, np.float32)
        if self.heads:  # llama.cpp rotates neighbouring pairs, where transformers pairs the two halves of a head
            return values.reshape(self.heads, 2, -1, *values.shape[1:]).swapaxes(1, 2).reshape(values.shape)
        return values


def convert(folder: Path, shards: Sequence[Path], target: Path, name: str) -> None:
    """Write `target` whole or not at all, one tensor in memory at a time."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(".partial")
    with FileLock(target.parent / "convert.lock") as lock:
        fcntl.flock(lock.fd, fcntl.LOCK_EX)
        if target.exists():
            return
        try:
            _write(folder, shards, partial, name)
            partial.replace(target)
        except Unsupported as feature:
            raise UserError(
                f"{name} cannot be converted here, because of its {feature}. Set GREENROOM_MODEL to a GGUF of it."
            ) from None
        finally:
            partial.unlink(missing_ok=True)


def _write(folder: Path, shards: Sequence[Path], path: Path, name: str) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(path, config.get("model_type", ""))
    writer.add_name(name)
    _describe_model(writer, config)
    _describe_tokenizer(writer, folder, config)
    tensors = [*_rope_factors(config), *(tensor for shard in shards for tensor in _tensors(shard, config))]
    for tensor in tensors:
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.stored.shape, tensor.kind))
        writer.add_tensor_info(tensor.name, tensor.stored.shape, np.dtype(np.float32), size, raw_dtype=tensor.kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for tensor in track(tensors, f"Converting {name}", console=Console(stderr=True), transient=True):
        writer.write_tensor_data(gguf.quantize(tensor.values(), tensor.kind))
    writer.close()


def _head_size(config: Json) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _key_heads(config: Json) -> int:
    return int(config.get("num_key_value_heads") or config["num_attention_heads"])


def _rope(config: Json) -> Json:
    newer_spelling = config.get("rope_parameters") or {}
    return {"rope_theta": config.get("rope_theta", 10000.0), **(config.get("rope_scaling") or {}), **newer_spelling}


def _describe_model(writer: Any, config: Json) -> None:
    if config.get("model_type") not in ("llama", "smollm3"):
        raise Unsupported(f"architecture, {config.get('model_type')}")
    # SmolLM3 is Llama without positions in some layers, and llama.cpp takes those to be every fourth.
    if any(bool(used) == (layer % 4 == 0) for layer, used in enumerate(config.get("no_rope_layers") or (), 1)):
        raise Unsupported("layers without positions")
    if "quantization_config" in config or config.get("hidden_act", "silu") != "silu":
        raise Unsupported("quantisation or activation")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(_key_heads(config))
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(_rope(config)["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def _rope_factors(config: Json) -> Iterator[Tensor]:
    """Llama 3's long context slows the low frequencies, leaves the high ones, and blends those between."""
    rope = _rope(config)
    kind = rope.get("rope_type") or rope.get("type") or "default"
    if kind == "llama3":
        frequencies = rope["rope_theta"] ** -np.linspace(0, 1, _head_size(config) // 2, endpoint=False)
        turns = rope["original_max_position_embeddings"] * frequencies / (2 * math.pi)
        kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
        yield Tensor("rope_freqs.weight", 1 / ((1 - kept) / rope["factor"] + kept))
    elif kind != "default":
        raise Unsupported(f"{kind} position scaling")


def _tensors(shard: Path, config: Json) -> Iterator[Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": _key_heads(config)}
    raw = np.memmap(shard, np.uint8, "r")
    start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    for name, entry in json.loads(raw[8:start].tobytes()).items():
        if name == "__metadata__" or name.endswith("inv_freq"):
            continue
        new_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if not new_name or entry["dtype"] not in STORED_AS:
            raise Unsupported(f"tensor {name} ({entry['dtype']})")
        first, last = (start + offset for offset in entry["data_offsets"])
        stored = raw[first:last].view(STORED_AS[entry["dtype"]]).reshape(entry["shape"])
        yield Tensor(new_name, stored, heads.get(name.split(".")[-2], 0))


def _splitter(tokenizer: Json) -> str:
    """llama.cpp's name for the way that a byte-level tokenizer cuts text into words."""
    outer = tokenizer["pre_tokenizer"] or {}
    steps = outer.get("pretokenizers", [outer])
    kinds = [step.get("type") for step in steps]
    if not tokenizer["normalizer"]:
        if kinds == ["ByteLevel"]:
            return "gpt-2"
        if kinds == ["Digits", "ByteLevel"] and steps[0]["individual_digits"]:
            return "smollm"
        if kinds == ["Split", "ByteLevel"] and LLAMA_3_SPLIT in steps[0]["pattern"].get("Regex", ""):
            return "llama-bpe"
    raise Unsupported("tokenizer")


def _token_type(text: str, added: Json | None, pieces: bool) -> Any:
    if added:
        return gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    return gguf.TokenType.BYTE if pieces and re.fullmatch(r"<0x[0-9A-F]{2}>", text) else gguf.TokenType.NORMAL


def _describe_tokenizer(writer: Any, folder: Path, config: Json) -> None:
    size = config["vocab_size"]
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    model = tokenizer["model"]
    if model["type"] != "BPE":
        raise Unsupported("tokenizer")
    pieces = bool(model.get("byte_fallback"))  # SentencePiece, as in Llama 2
    added = {token["id"]: token for token in tokenizer["added_tokens"]}
    known = {number: text for text, number in model["vocab"].items()} | {n: t["content"] for n, t in added.items()}
    texts = [known.get(number, f"[PAD{number}]") for number in range(size)]
    writer.add_tokenizer_model("llama" if pieces else "gpt2")
    writer.add_tokenizer_pre("default" if pieces else _splitter(tokenizer))
    writer.add_token_list(texts)
    writer.add_token_types([_token_type(text, added.get(number), pieces) for number, text in enumerate(texts)])
    if pieces:  # llama.cpp joins the pair with the best score first, so scores follow the order of the merges
        merged = ["".join(merge.split(" ") if isinstance(merge, str) else merge) for merge in model["merges"]]
        ranks = {text: rank for rank, text in reversed(list(enumerate(merged)))}
        writer.add_token_scores([-float(ranks.get(text, len(merged))) for text in texts])
    special = gguf.SpecialVocab(folder, load_merges=not pieces, n_vocab=size)
    if not special.chat_template:
        raise UserError(
            "That model has no chat template, so it cannot hold a conversation. Choose its Instruct version."
        )
    if config["model_type"] == "smollm3":
        special.chat_template = SMOLLM3_TEMPLATE
    special.add_special_token.setdefault("bos", pieces)  # or llama.cpp adds one to all that split words as Llama 3 does
    special.add_to_gguf(writer, quiet=True)
