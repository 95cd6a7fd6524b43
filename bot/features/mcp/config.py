"""The operator's file of servers, in the forms that other MCP clients write."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import json5
from dotenv import dotenv_values
from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, SecretStr, ValidationError, model_validator

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import FIELDS, SYNONYMS, Settings, read_environment
from greenroom.bot.base.text import NotText, decode_text

MOST_BYTES = 1 << 20
VARIABLE = re.compile(r"\$\{(?:env:)?([^}]+?)(?::-([^}]*))?\}")
HEADER_NAME, HEADER_VALUE = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII), re.compile(r"[\t -~]*")
SECRET_SETTINGS = {name for name, key in FIELDS.items() if Settings.model_fields[key].annotation is SecretStr}


def _names(value: Any) -> Any:
    if isinstance(value, bool):
        return ["*"] * value
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _words(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)]
Names = Annotated[list[str], BeforeValidator(_names)]


class Entry(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    """One server. Keys that only other clients know are ignored."""

    command: str = ""
    args: Annotated[list[Text], BeforeValidator(_words)] = Field([], repr=False)
    env: dict[str, Text] = Field({}, repr=False)
    env_file: str = Field("", validation_alias="envFile")
    cwd: str = ""
    url: str = Field("", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"), repr=False)
    headers: dict[str, Text] = Field({}, repr=False)
    transport: Annotated[Any, BeforeValidator(_lower)] = Field("", validation_alias=AliasChoices("type", "transport"))
    allow: Annotated[Literal["admins", "everyone"], BeforeValidator(_lower)] = "admins"
    confirm: Names = []
    include: Names = Field(["*"], validation_alias="includeTools")
    exclude: Names = Field([], validation_alias=AliasChoices("excludeTools", "disabledTools"))
    timeout: float = Field(30, gt=0)

    @property
    def seconds(self) -> float:
        """Some clients count in milliseconds, and nobody waits 1,000 seconds in a chat."""
        return min(self.timeout / 1000 if self.timeout >= 1000 else self.timeout, 600)

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("it needs either a `command` or a `url`" + ", not both" * bool(self.url))
        if self.transport == "sse":
            raise ValueError("the old SSE transport is not supported; use its streamable HTTP address, often /mcp")
        if self.url and not _is_web_address(self.url):
            raise ValueError("`url` must be an address that starts with http:// or https://")
        for name, text in self.headers.items():
            if not HEADER_NAME.fullmatch(name):  # perhaps a whole header, with its secret
                raise ValueError('a name in `headers` is not valid; write {"Name": "value"}')
            if not HEADER_VALUE.fullmatch(text):
                raise ValueError(f"its header {name} holds a line break or a character that is not plain ASCII")
        return self


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:  # its text would quote the address
        return False


@dataclass
class Config:
    servers: dict[str, Entry] = field(default_factory=dict)
    off: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    filled: dict[str, str] = field(default_factory=dict, repr=False)  # the variables that were put in


def read_config(path: Path) -> Config:
    """A faulty entry is named in `problems`, and costs only itself."""
    config = Config()
    try:
        entries, environment = _entries(path), read_environment()
    except UserError as error:
        return Config(problems=[f"GREENROOM_MCP_CONFIG: {path} {error}"])
    folders = {"userHome": str(Path.home()), "workspaceFolder": str(_workspace(path))}
    for name, written in entries.items():
        try:
            if not isinstance(written, dict):
                raise UserError("it must be an object, with a `command` or a `url`")
            if _lower(written.get("disabled")) in (True, "true") or _lower(written.get("enabled")) in (False, "false"):
                config.off.append(name)
                continue
            config.servers[name] = _entry(written, path.parent, environment | folders, config.filled)
        except UserError as error:
            config.problems.append(f"The MCP server {name} in {path} is not started: {str(error).rstrip('.')}.")
    return config


def _workspace(path: Path) -> Path:
    return path.parent.parent if path.parent.name in (".vscode", ".cursor") else path.parent


def _entries(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise UserError("is larger than 1 MB.")
        if not data.strip():
            raise UserError("is empty.")
        text = decode_text(data)
    except OSError as error:
        raise UserError(f"cannot be read: {error.strerror}.") from None
    except NotText:
        raise UserError("does not hold text.") from None
    if text.startswith("{\\rtf"):
        raise UserError("is rich text. Save it as plain text.")
    try:
        found = json5.loads(text, allow_duplicate_keys=False)  # editors allow comments and trailing commas here
    except (ValueError, RecursionError) as error:
        hint = " Use straight quotes, not curly ones." if re.search("[“”„]", text) else ""
        raise UserError(f"is not valid JSON: {str(error).replace('<string>:', 'line ').rstrip('.')}.{hint}") from None
    top = found if isinstance(found, dict) else {}
    top = top["mcp"] if "mcpServers" not in top and isinstance(top.get("mcp"), dict) else top
    if not isinstance(entries := top.get("mcpServers", top.get("servers")), dict):
        raise UserError('has no "mcpServers" object. Write {"mcpServers": {"NAME": {"command": "..."}}}.')
    return entries


def _entry(written: dict[str, Any], folder: Path, environment: Mapping[str, str], filled: dict[str, str]) -> Entry:
    for key in written.keys() - {"allow", "confirm"}:
        near = ["confirm"] if "confirm" in key.lower() else get_close_matches(key.lower(), ["allow", "confirm"], 1, 0.8)
        if near:  # ignoring it could drop a guard
            raise UserError(f"`{key}` is not a key; write `{near[0]}`")

    def value_of(found: re.Match[str]) -> str:
        name, default = found.groups()
        if name.startswith("input:"):
            raise UserError(f"nobody can be asked for {found[0]}; write ${{NAME}}, and set NAME in .env")
        if name in SECRET_SETTINGS or name in SYNONYMS:
            raise UserError(f"{name} is Greenroom's own secret; give the server one under another name")
        if name in environment:
            return filled.setdefault(name, environment[name])
        if default is None:
            raise UserError(f"{name} is not set, in .env or in the environment")
        return default

    def fill(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: fill(inner) for key, inner in value.items() if inner is not None}
        if isinstance(value, list):
            return [fill(inner) for inner in value]
        return VARIABLE.sub(value_of, value) if isinstance(value, str) else value

    try:
        entry = Entry.model_validate(fill(written))
        return _with_paths(entry, folder) if entry.command else entry
    except ValidationError as error:
        first = error.errors()[0]
        place, reason = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        raise UserError(f"`{place}`: {reason[0].lower()}{reason[1:]}" if place else reason) from None
    except (ValueError, OSError, RuntimeError):
        raise UserError("its `command`, `args`, `cwd` or `envFile` has an open quote or an impossible path") from None


def _with_paths(entry: Entry, folder: Path) -> Entry:
    """Paths are read from the file's folder, but a server does not run there: it might load our .env."""
    cwd = folder / Path(entry.cwd).expanduser()
    if not cwd.is_dir():
        raise UserError(f"its `cwd`, {cwd}, is not a folder")
    words = [entry.command, *entry.args]
    if not entry.args and not (cwd / Path(entry.command).expanduser()).exists():
        words = shlex.split(entry.command)  # the whole command line in one string
    command, *args = (str(Path(word).expanduser()) if word.startswith("~/") else word for word in words)
    if not entry.cwd:
        args = [str(folder / word) if _is_path(word, folder) else word for word in args]
    env = entry.env
    if entry.env_file:
        env = _env_file(folder / Path(entry.env_file).expanduser()) | env
    changes = {"command": str(cwd / command) if "/" in command else command, "cwd": entry.cwd and str(cwd)}
    return entry.model_copy(update=changes | {"args": args, "env": env})


def _is_path(word: str, folder: Path) -> bool:
    """A bare word, such as `run`, stays a word even if a folder has that name."""
    return word in (".", "..") or word.startswith(("./", "../")) or os.path.isfile(folder / word)


def _env_file(path: Path) -> dict[str, str]:
    try:
        saved = dotenv_values(stream=StringIO(decode_text(path.read_bytes())), interpolate=False)
    except (OSError, NotText):
        raise UserError(f"its `envFile`, {path}, cannot be read") from None
    ours = {*FIELDS, *SYNONYMS} if path.resolve() == Path(".env").resolve() else ()
    return {name: value for name, value in saved.items() if value is not None and name.upper() not in ours}
