"""OpenAI's published Whisper weights in the form that faster-whisper runs, converted once and without torch."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from filelock import FileLock
from huggingface_hub import cached_assets_path
from safetensors import safe_open

from greenroom.bot.speech.local import fetch

Weights = Callable[[str], Any]  # a tensor by its name
TIMESTAMP_STEP = 0.02


def converted(repository: str) -> Path:
    """The model's folder in the Hugging Face cache."""
    home = cached_assets_path("greenroom", "whisper-int8")
    folder = home / repository.replace("/", "--")
    if not folder.is_dir():
        # The folder appears whole or not at all, whoever else converts and wherever this is killed.
        with FileLock(f"{folder}.lock"), TemporaryDirectory(dir=home) as scratch:
            if not folder.is_dir():
                (draft := Path(scratch) / "model").mkdir()
                _convert(repository, draft)
                draft.rename(folder)
    return folder


def _convert(repository: str, folder: Path) -> None:
    config, generation, tokenizer = (
        json.loads(fetch(repository, f"{name}.json").read_bytes())
        for name in ("config", "generation_config", "tokenizer")
    )
    spec = WhisperSpec(
        *(config[f"{side}_{n}"] for side in ("encoder", "decoder") for n in ("layers", "attention_heads"))
    )
    with safe_open(fetch(repository, "model.safetensors"), "numpy") as file:
        _fill(spec, lambda name: file.get_tensor(f"model.{name}").astype(np.float32))
    spec.register_vocabulary(_vocabulary(tokenizer, config["vocab_size"]))
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(folder))
    for name in ("tokenizer.json", "preprocessor_config.json"):
        shutil.copyfile(fetch(repository, name), folder / name)


def _vocabulary(tokenizer: dict[str, Any], size: int) -> list[str]:
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    timestamps = [f"<|{step * TIMESTAMP_STEP:.2f}|>" for step in range(size - len(ids))]
    return [*sorted(ids, key=ids.get), *timestamps]


def _fill(spec: Any, weights: Weights) -> None:
    _linear(spec.encoder.conv1, weights, "encoder.conv1")
    _linear(spec.encoder.conv2, weights, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights("decoder.embed_tokens.weight")
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = weights(f"{side}.embed_positions.weight")
        _norm(stack.layer_norm, weights, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            prefix = f"{side}.layers.{number}"
            _attention(layer.self_attention, weights, f"{prefix}.self_attn", fused=("qkv",))
            if side == "decoder":
                _attention(layer.attention, weights, f"{prefix}.encoder_attn", fused=("q", "kv"))
            _linear(layer.ffn.linear_0, weights, f"{prefix}.fc1")
            _linear(layer.ffn.linear_1, weights, f"{prefix}.fc2")
            _norm(layer.ffn.layer_norm, weights, f"{prefix}.final_layer_norm")


def _attention(target: Any, weights: Weights, prefix: str, fused: tuple[str, ...]) -> None:
    for linear, letters in zip(target.linear, fused, strict=False):
        _linear(linear, weights, *(f"{prefix}.{letter}_proj" for letter in letters))
    _linear(target.linear[-1], weights, f"{prefix}.out_proj")
    _norm(target.layer_norm, weights, f"{prefix}_layer_norm")


def _linear(target: Any, weights: Weights, *names: str) -> None:
    """Several projections are stacked into one. Whisper's keys have no bias."""
    matrices = [weights(f"{name}.weight") for name in names]
    biases = [
        np.zeros(len(matrix), np.float32) if name.endswith("k_proj") else weights(f"{name}.bias")
        for name, matrix in zip(names, matrices, strict=True)
    ]
    target.weight, target.bias = np.concatenate(matrices), np.concatenate(biases)


def _norm(target: Any, weights: Weights, name: str) -> None:
    target.gamma, target.beta = weights(f"{name}.weight"), weights(f"{name}.bias")
