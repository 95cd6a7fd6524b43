"""Local models: finding, converting and serving them, with the real llama.cpp and a stand-in for the model hub."""

import asyncio
import hashlib
import json
import os
import signal
import sys
from pathlib import Path

import numpy as np
import openai
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from safetensors.numpy import save_file
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

from greenroom.bot.base.children import FileLock, is_locked, spawn, wait_until
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.models.local import weights
from greenroom.bot.models.local.convert import convert
from greenroom.bot.models.local.server import local_server

LLAMA_3 = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|"
LLAMA_3 += r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
CORPUS = ["The red boat sails at 12345 knots, and the other boats don't.", "Another sailor rows the boat home."] * 9
SAMPLES = ["the red boat", "Sailors don't row 1234567 boats!", "내 배는 빨간색 🚤"]
HELLO = [{"role": "user", "content": "Hello"}]


def tokenizer_of(kind):
    tokenizer = Tokenizer(models.BPE(byte_fallback=kind == "pieces"))
    if kind == "pieces":
        tokenizer.pre_tokenizer, alphabet = pre_tokenizers.Metaspace(), []
    else:
        first = pre_tokenizers.Digits(True) if kind == "smollm" else pre_tokenizers.Split(Regex(LLAMA_3), "isolated")
        bytewise = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=kind == "smollm")
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Sequence([first, bytewise]), decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
    specials = ["<unk>", "<s>", "</s>"]
    tokenizer.train_from_iterator(CORPUS, trainers.BpeTrainer(special_tokens=specials, initial_alphabet=alphabet))
    saved = json.loads(tokenizer.to_str())
    if kind == "pieces":
        vocab = saved["model"]["vocab"]
        vocab |= {f"<0x{byte:02X}>": len(vocab) + byte for byte in range(256)}
    return saved


def tiny_model(folder, kind="smollm", **changes):
    """A Llama of one layer with random weights, in two shards."""
    folder.mkdir()
    random = np.random.default_rng(0)
    config = {
        "model_type": "llama",
        "vocab_size": 512,
        "hidden_size": 64,
        "intermediate_size": 80,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
        "rms_norm_eps": 1e-5,
        "max_position_embeddings": 8192,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    layer = {
        "self_attn.q_proj": (64, 64),
        "self_attn.k_proj": (32, 64),
        "self_attn.v_proj": (32, 64),
        "self_attn.o_proj": (64, 64),
        "input_layernorm": (64,),
        "post_attention_layernorm": (64,),
        "mlp.gate_proj": (80, 64),
        "mlp.up_proj": (80, 64),
        "mlp.down_proj": (64, 80),
    }
    shards = [{"embed_tokens": (512, 64), "norm": (64,)}, {f"layers.0.{name}": layer[name] for name in layer}]
    for number, (shapes, dtype) in enumerate(zip(shards, ["f2", "f4"], strict=True), 1):
        tensors = {f"model.{name}.weight": random.normal(0, 0.1, shape).astype(dtype) for name, shape in shapes.items()}
        save_file(tensors, folder / f"model-{number:05}-of-00002.safetensors")
    template = "{% for message in messages %}{{ message['content'] }}\n{% endfor %}"
    (folder / "config.json").write_text(json.dumps(config | changes))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer_of(kind)))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
    return folder


def tiny_gguf(folder, kind="smollm", **changes):
    source = tiny_model(folder / "tiny", kind, **changes)
    convert(source, sorted(source.glob("*.safetensors")), folder / "tiny.gguf", "tiny")
    return folder / "tiny.gguf"


@pytest.fixture
async def hub(tmp_path, monkeypatch):
    """Serves `hub.files` as the repository maker/model, into an empty cache."""

    async def listing(_):
        return web.json_response({"id": "maker/model", "siblings": [{"rfilename": name} for name in server.files]})

    async def download(request):
        data = server.files[request.match_info["name"]]
        return web.Response(body=data, headers={"ETag": hashlib.sha256(data).hexdigest(), "X-Repo-Commit": "a" * 40})

    app = web.Application()
    app.add_routes([web.get("/api/models/maker/model", listing)])
    app.add_routes([web.get("/maker/model/resolve/{revision}/{name:.+}", download)])
    async with TestServer(app) as server:
        server.files = {}
        monkeypatch.setenv("HF_ENDPOINT", str(server.make_url("")))
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        for name in ("HF_HUB_CACHE", "HF_ASSETS_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        yield server


def serving(tmp_path, model, **settings):
    return local_server(Settings(model=str(model), data_dir=tmp_path / "data", **settings))


async def complete(server, messages=HELLO, key=None, tokens=1):
    async with openai.AsyncOpenAI(base_url=server.base_url, api_key=key or server.api_key, max_retries=0) as client:
        return await client.chat.completions.create(
            model=server.model, messages=messages, max_tokens=tokens, temperature=0
        )


async def test_a_repository_is_downloaded_and_converted_once_and_then_needs_no_network(tmp_path, hub):
    hub.files = {path.name: path.read_bytes() for path in tiny_model(tmp_path / "tiny").iterdir()}
    hub.files["trainer_state.json"] = b"{}"
    async with serving(tmp_path, "maker/model") as server:
        assert (server.name, (await complete(server)).usage.completion_tokens) == ("model", 1)
    assert not any((tmp_path / "hf").rglob("trainer_state.json"))
    (converted,) = (tmp_path / "hf").rglob("*.gguf")
    made = converted.stat().st_mtime_ns
    await hub.close()
    async with serving(tmp_path, "maker/model") as server:
        assert server.count("the red boat") == 3
    assert converted.stat().st_mtime_ns == made
    assert not list((tmp_path / "data").rglob("*.gguf"))


async def test_only_the_named_quantisation_is_downloaded(tmp_path, hub):
    hub.files = {"tiny-Q4_K_M.gguf": b"other", "tiny-Q8_0.gguf": tiny_gguf(tmp_path).read_bytes()}
    async with serving(tmp_path, "maker/model:q8_0") as server:
        assert server.name == "tiny-Q8_0"
    assert [path.name for path in (tmp_path / "hf").rglob("*.gguf")] == ["tiny-Q8_0.gguf"]
    with pytest.raises(UserError, match=r"has no Q2_K\. It has tiny-Q4_K_M\.gguf and tiny-Q8_0\.gguf"):
        async with serving(tmp_path, "maker/model:Q2_K"):
            pass


SPLIT = ["Q6_K/m-Q6_K-00001-of-00002.gguf", "Q6_K/m-Q6_K-00002-of-00002.gguf"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("maker/model", ["m-Q4_K_M.gguf"]),
        ("maker/model:f16", ["m-F16.gguf"]),
        ("hf.co/maker/model:Q6_K", SPLIT),
        ("maker/model/m-BF16.gguf", ["m-BF16.gguf"]),
        ("https://huggingface.co/maker/model/resolve/main/m-F16.gguf?download=true", ["m-F16.gguf"]),
        ("maker/model:Q5_0", []),
    ],
)
def test_the_ways_to_name_a_file_in_a_repository(name, expected):
    files = ["mmproj-F16.gguf", "m-BF16.gguf", "m-F16.gguf", "m-Q4_K_M.gguf", "m-Q5_0-00001-of-00002.gguf", *SPLIT]
    named = weights.REPOSITORY.fullmatch(name)
    assert (named["id"], weights.choose(files, named["choice"] or "")) == ("maker/model", expected)


@pytest.mark.parametrize("kind", ["smollm", "llama-3", "pieces"])
async def test_a_converted_tokenizer_counts_as_the_original_does(tmp_path, kind):
    scaling = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
    scaling["original_max_position_embeddings"] = 1024
    model = tiny_gguf(tmp_path, kind, rope_scaling=scaling if kind == "llama-3" else None)
    original = Tokenizer.from_file(str(tmp_path / "tiny" / "tokenizer.json"))
    async with serving(tmp_path, model) as server:
        assert [server.count(text) for text in SAMPLES] == [len(original.encode(text)) for text in SAMPLES]


async def test_the_server_wants_its_key_and_its_window_fits_the_budget_and_the_reply(tmp_path):
    async with serving(tmp_path, tiny_gguf(tmp_path), context_tokens=3000, reply_tokens=100) as server:
        with pytest.raises(openai.AuthenticationError):
            await complete(server, key="another")
        assert (await complete(server, [{"role": "user", "content": " boat" * 3100}])).usage.prompt_tokens >= 3100
        with pytest.raises(openai.BadRequestError):
            await complete(server, [{"role": "user", "content": " boat" * 5000}])


async def test_a_leftover_is_replaced_a_neighbour_is_spared_and_a_dead_server_returns(tmp_path):
    model, folder = tiny_gguf(tmp_path), tmp_path / "data" / "model-server" / "0"
    folder.mkdir(parents=True)
    with FileLock(lock := folder / "server.lock") as held:
        held.take()
        leftover = spawn([sys.executable, "-c", "import time; time.sleep(200)"], folder / "server.log", held)
    async with serving(tmp_path, model) as server:
        assert leftover.returncode == -signal.SIGKILL
        first = int(lock.read_text())
        async with serving(tmp_path, model):
            assert os.getpgid(first) == first
        os.kill(first, signal.SIGKILL)
        assert await wait_until(lambda: lock.read_text() not in ("", str(first)), 60)
        async with asyncio.timeout(60):
            while isinstance((await asyncio.gather(complete(server), return_exceptions=True))[0], openai.APIError):
                await asyncio.sleep(0.1)
    assert not is_locked(lock)


async def test_what_cannot_run_is_explained(tmp_path, hub):
    (tmp_path / "notes.gguf").write_text("not a model")
    (tmp_path / "cut.gguf").write_bytes(tiny_gguf(tmp_path).read_bytes()[:-5000])
    for model, words in [
        ("gpt-5-mini", "set OPENAI_API_KEY"),
        ("models/missing.gguf", "neither a file here"),
        (tmp_path / "notes.gguf", "not a GGUF file"),
        (tmp_path / "cut.gguf", "could not be loaded"),
        (tiny_model(tmp_path / "qwen", model_type="qwen3"), "architecture, qwen3"),
        (tiny_model(tmp_path / "yarn", rope_scaling={"type": "yarn"}), "yarn position scaling"),
        ("maker/unknown", r"will not give out maker/unknown \(404\)"),
    ]:
        with pytest.raises(UserError, match=words):
            async with serving(tmp_path, model):
                pass
    await hub.close()
    with pytest.raises(UserError, match="cannot be reached"):
        async with serving(tmp_path, "maker/model"):
            pass
    assert not list((tmp_path / "hf").rglob("*.partial"))


def test_apple_silicon_runs_safetensors_with_mlx_unconverted(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "apple_silicon", lambda: True)
    monkeypatch.setattr(weights, "find_spec", lambda _: True)
    found = weights.find(str(folder := tiny_model(tmp_path / "tiny")))
    assert (found.engine, Path(found.path)) == ("mlx", folder)


async def test_a_real_model_reads_earlier_turns(tmp_path):
    messages = [
        {"role": "user", "content": "My boat is called Albatross."},
        {"role": "assistant", "content": "That is a fine name."},
        {"role": "user", "content": "What is my boat called?"},
    ]
    async with serving(tmp_path, "HuggingFaceTB/SmolLM2-135M-Instruct") as server:
        assert "Albatross" in (await complete(server, messages, tokens=30)).choices[0].message.content


@pytest.mark.skipif(
    not os.environ.get("TEST_MLX"), reason="set TEST_MLX=1, with mlx-lm installed (and mlx[cpu] on Linux)"
)
async def test_mlx_serves_a_real_model(tmp_path):
    from huggingface_hub import snapshot_download
    from mlx_lm import convert as quantise

    quantise(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct"), str(tmp_path / "mlx"), quantize=True, q_bits=8)
    async with serving(tmp_path, tmp_path / "mlx") as server:
        answer = await complete(server, [{"role": "user", "content": "What is the capital of France?"}], tokens=10)
        assert "Paris" in answer.choices[0].message.content
        with pytest.raises(openai.AuthenticationError):
            await complete(server, key="another")
