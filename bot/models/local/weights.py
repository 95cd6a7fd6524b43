"""From a model's name to files on disk. Run as a process of its own; it prints what it found as JSON."""

import errno
import hashlib
import json
import logging
import platform
import re
import signal
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.model_cache import snapshot
from greenroom.bot.base.text import listed

REPOSITORY = re.compile(
    r"(?:(?:https://)?(?:huggingface|hf)\.co/)?(?P<id>\w[\w.-]*/\w[\w.-]*)"
    r"(?:(?::|/(?:(?:blob|resolve)/main/)?)(?P<choice>[^?]*)(?:\?.*)?)?"
)
SHARD = re.compile(r"-(\d{5})-of-(\d{5})(?=\.(gguf|safetensors)$)")
QUANTS = ("Q4_K_M", "Q4_K_S", "Q4_0", "Q5_K_M", "Q6_K", "Q8_0")  # in order of preference
HEADER_BYTES = 32 << 20  # a GGUF file begins with its vocabulary and its template
WRITES_CALLS = re.compile(rb"\{%-? ?(?:if|elif|for) [^%]{0,200}tool_calls")
# Not every JSON file: a repository may hold the logs of its training too.
SMALL_FILES = (
    "*config*.json",
    "*token*.json",
    "vocab.json",
    "*.index.json",
    "chat_template.*",
    "tokenizer.model",
    "*.tiktoken",
)


@dataclass(frozen=True)
class Weights:
    engine: str  # `llama` or `mlx`
    path: str
    name: str
    tokenizer: str = ""
    takes_tools: bool = False


def apple_silicon() -> bool:
    return (platform.system(), platform.machine()) == ("Darwin", "arm64")


def find(model: str, cached_only: bool = False) -> Weights:
    """A file or a folder, else a repository: from the cache if it is there whole, so that no network is needed."""
    path = Path(model).expanduser().absolute()
    if path.is_file():
        return _gguf(path)
    if path.is_dir():
        if not (chosen := choose(_files(path), "")):
            raise UserError(f"{path} holds neither a GGUF file nor safetensors weights with their tokenizer.json.")
        return _prepare(path, chosen, path.name)
    named = REPOSITORY.fullmatch(model)
    if not named or named["id"].lower().endswith(".gguf"):
        raise UserError(
            f"GREENROOM_MODEL is {model}, which is neither a file here nor a Hugging Face repository (owner/name). "
            "For a hosted model, set OPENAI_API_KEY or OPENAI_BASE_URL too."
        )
    repository, choice = named["id"], named["choice"] or ""
    folder = snapshot(repository)
    if not (folder and (chosen := choose(_files(folder), choice))):
        if cached_only:
            return Weights("", "", repository)
        folder, chosen = _download(repository, choice)
    return _prepare(folder, chosen, repository.partition("/")[2])


def _files(folder: Path) -> list[str]:
    return [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]


def _whole(first: str, files: Sequence[str]) -> list[str]:
    """Every shard of a file, or nothing if one is missing."""
    if not (shard := SHARD.search(first)):
        return [first]
    shards = [SHARD.sub(f"-{number + 1:05}-of-{shard[2]}", first) for number in range(int(shard[2]))]
    return shards if set(shards) <= set(files) else []


def _ggufs(files: Sequence[str]) -> list[str]:
    return sorted(name for name in files if name.lower().endswith(".gguf") and "mmproj" not in name.lower())


def _with_quant(names: Sequence[str], quant: str) -> list[str]:
    ending = re.compile(rf"(^|[-_./]){re.escape(quant)}(\.gguf)?$", re.IGNORECASE)
    return [name for name in names if ending.search(SHARD.sub("", name)) or name == quant]


def choose(files: Sequence[str], choice: str) -> list[str]:
    """The files that make up one model, the weights last; nothing if they are not all there."""
    ggufs = _ggufs(files)
    if choice:
        ggufs = _with_quant(ggufs, choice)
    else:
        ggufs = [name for quant in QUANTS for name in _with_quant(ggufs, quant)] + ggufs
    if ggufs or choice:
        return next(filter(None, (_whole(name, files) for name in ggufs)), [])
    tensors = sorted(name for name in files if fnmatch(name, "model*.safetensors") and "/" not in name)
    if not (tensors and {"config.json", "tokenizer.json"} <= set(files) and (shards := _whole(tensors[0], files))):
        return []
    return [name for name in files if "/" not in name and any(fnmatch(name, kind) for kind in SMALL_FILES)] + shards


def _download(repository: str, choice: str) -> tuple[Path, list[str]]:
    from huggingface_hub import hf_hub_download, model_info
    from huggingface_hub.utils.tqdm import disable_progress_bars

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        files = [file.rfilename for file in model_info(repository, timeout=30).siblings or ()]
        if not (chosen := choose(files, choice)):
            raise _nothing_to_run(repository, choice, files)
        print(f"Downloading {repository}. It is kept in the Hugging Face cache for next time.", file=sys.stderr)
        for name in chosen:
            if name.endswith((".gguf", ".safetensors")):
                path = hf_hub_download(repository, name)
            else:
                with disable_progress_bars():
                    path = hf_hub_download(repository, name)
    except UserError:
        raise
    except Exception as error:
        raise _not_downloaded(repository, error) from None
    return Path(path.removesuffix(name)), chosen


def _nothing_to_run(repository: str, choice: str, files: Sequence[str]) -> UserError:
    if choice and (names := sorted({SHARD.sub("", name) for name in _ggufs(files)})):
        return UserError(f"{repository} has no {choice}. It has {listed(names[:12])}.")
    if choice:
        return UserError(f"{repository} has no GGUF files. Leave {choice} out of GREENROOM_MODEL.")
    return UserError(f"{repository} holds neither GGUF files nor safetensors weights with their tokenizer.json.")


def _not_downloaded(repository: str, error: Exception) -> UserError:
    status = getattr(getattr(error, "response", None), "status_code", 0)
    if status in (401, 403, 404):
        return UserError(
            f"Hugging Face will not give out {repository} ({status}). Check GREENROOM_MODEL; for a gated or private "
            "model, accept its terms and set HF_TOKEN."
        )
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS):
        return _cannot_write(error)
    return UserError(
        f"{repository} is not in the cache, and Hugging Face cannot be reached ({type(error).__name__}). "
        "Check the network and start again, or set OPENAI_API_KEY or OPENAI_BASE_URL."
    )


def _cannot_write(error: OSError) -> UserError:
    return UserError(f"The model cannot be saved: {error.strerror or error}. Free some space, or move HF_HOME.")


def _gguf(path: Path) -> Weights:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise UserError(f"{path} is not a GGUF file. Check GREENROOM_MODEL.")
    _require("xllamacpp", "GGUF models need llama.cpp. Install it with `pip install xllamacpp`.")
    return Weights("llama", str(path), SHARD.sub("", path.name).removesuffix(".gguf"), takes_tools=_takes_tools(path))


def _takes_tools(*files: Path) -> bool:
    """Whether a chat template in them writes tool calls. Any other would drop the tools without a word."""
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            if WRITES_CALLS.search(file.read(HEADER_BYTES)):
                return True
    return False


def _require(module: str, advice: str) -> None:
    if not find_spec(module):
        raise UserError(advice)


def _prepare(folder: Path, chosen: Sequence[str], name: str) -> Weights:
    if chosen[0].lower().endswith(".gguf"):
        return _gguf(folder / chosen[0])
    tokenizer = str(folder / "tokenizer.json")
    if apple_silicon() or "quantization" in json.loads((folder / "config.json").read_bytes()):
        _require("mlx_lm", f"{name} is an MLX model, made for Apple silicon with mlx-lm. Choose a GGUF of it here.")
        templates = folder / "chat_template.jinja", folder / "tokenizer_config.json"
        return Weights("mlx", str(folder), name, tokenizer, _takes_tools(*templates))
    return replace(_gguf(_converted(folder, chosen, name)), name=name, tokenizer=tokenizer)


def _converted(folder: Path, chosen: Sequence[str], name: str) -> Path:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    # A file in the cache is a link named for its content. Any other is known by its size and time.
    marks = [
        path.resolve().name if path.is_symlink() else f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}"
        for path in (folder / file for file in sorted(chosen))
        if path.suffix == ".safetensors" or path.name in ("config.json", "tokenizer.json", "tokenizer_config.json")
    ]
    version = hashlib.sha256(repr(marks).encode()).hexdigest()[:12]
    target = Path(HF_ASSETS_CACHE, "greenroom", f"{name}-{version}-Q8_0.gguf")
    if not target.exists():
        from greenroom.bot.models.local.convert import convert

        try:
            convert(folder, [folder / file for file in chosen if file.endswith(".safetensors")], target, name)
        except OSError as error:
            raise _cannot_write(error) from None
    return target


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    model = sys.argv[1]
    try:
        found = asdict(find(model, cached_only="cached" in sys.argv[2:]))
    except UserError as error:
        found = {"error": str(error)}
    except (OSError, ValueError, KeyError, TypeError) as error:
        found = {"error": f"The files of {model} cannot be read ({type(error).__name__}: {error})."}
    print(json.dumps(found))


if __name__ == "__main__":
    main()
