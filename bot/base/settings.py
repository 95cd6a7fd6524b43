"""The operator's settings, from the environment or `.env`."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from dotenv import dotenv_values
from platformdirs import user_data_path
from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, DotEnvSettingsSource, EnvSettingsSource

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import NotText, decode_text, did_you_mean, time_zone

PREFIX = "GREENROOM_"
VENDOR_NAMED = (
    *("discord_token", "telegram_token", "openai_api_key", "openai_base_url", "elevenlabs_api_key"),
    *("serpapi_api_key", "redis_url", "qdrant_url", "qdrant_api_key"),
)
SYNONYMS = {"XI_API_KEY": "ELEVENLABS_API_KEY"}


def variable(field: str) -> str:
    """The environment variable behind a field."""
    return field.upper() if field in VENDOR_NAMED else PREFIX + field.upper()


def _split(value: Any) -> Any:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


def _pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not all("=" in item for item in _split(value)):
        raise ValueError("write pairs such as wiki=lookup,math=calc")
    return {key.strip(): name.strip() for key, _, name in (item.partition("=") for item in _split(value))}


def _accounts(values: list[str]) -> list[str]:
    for value in values:
        if not re.fullmatch(r"[a-z]+:-?\d+|everyone", value.lower()):
            raise ValueError(f"{value!r} is not an id; write the platform, a colon and the number")
    return [value.lower() for value in values]


def _hosts_and_ports(values: list[str]) -> list[str]:
    for value in values:
        if not (found := re.fullmatch(r"(?:[\w.-]+|\[[\da-fA-F:.]+\]):(\d{1,5})", value)) or int(found[1]) > 65535:
            raise ValueError(f"{value!r} is not a host and a port; write it like wiki.lan:443 or [fd00::5]:80")
    return [value.lower() for value in values]


def _url(value: str) -> str:
    if value and not re.match(r"https?://[^/\s]+", value):
        raise ValueError("it must start with http:// or https://")
    return value.rstrip("/")


def _redis_url(value: SecretStr) -> SecretStr:
    if value and not re.match(r"(rediss?|unix)://", value.get_secret_value()):
        raise ValueError("it must start with redis://, rediss:// or unix://")
    return value


Names = Annotated[list[str], BeforeValidator(_split)]
Accounts = Annotated[Names, AfterValidator(_accounts)]
Url = Annotated[str, AfterValidator(_url)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Zone = Annotated[str, AfterValidator(lambda name: name and time_zone(name).key)]
UNSET = SecretStr("")


# Not a BaseSettings, so that settings made in code never pick up a real key.
class Settings(
    BaseModel,
    alias_generator=variable,
    validate_by_alias=False,
    validate_default=True,
    use_attribute_docstrings=True,
    extra="forbid",
):
    """Each field is read from `GREENROOM_` and its name, or from its name alone if a vendor chose it."""

    discord_token: SecretStr = UNSET
    """Turns Discord on."""
    telegram_token: SecretStr = UNSET
    """Turns Telegram on."""

    openai_api_key: SecretStr = UNSET
    """The key for OpenAI, or for the server at `OPENAI_BASE_URL`."""
    openai_base_url: Url = ""
    """Any OpenAI-compatible server. With neither this nor a key, a local model runs."""
    model: str = ""
    """The chat model. For a local one: a GGUF file, or a Hugging Face repository of GGUF or MLX weights."""
    helper_model: str = ""
    """The model for summaries and tools; the chat model if unset."""
    qa_model: str = ""
    """The model for `/qa`; the chat's own if unset."""
    models: Names = []
    """The models that `/model` may choose."""
    model_api: Literal["", "chat", "responses"] = ""
    """`chat` (Chat Completions) or `responses`; if unset, `responses` for OpenAI itself and `chat` elsewhere."""
    tools: Names = ["all"]
    """The tools that personas may use: `all`, `none` or a list of names. `greenroom tools` lists them."""
    context_tokens: int = Field(0, ge=0)
    """The prompt's budget. 0 means 16,000 for a remote model and 1,500 for a local one, or 4,096 if it has tools."""
    reply_tokens: int = Field(0, ge=0)
    """The longest reply. 0 means the server's own limit, and 300 for a local model."""
    model_concurrency: int = Field(0, ge=0)
    """Model calls at once. 0 means 256 for a remote model and 1 for a local one."""
    model_timeout: float = Field(0, ge=0)
    """Seconds of silence before a model call is tried again. 0 means 60, and 180 for a local model."""
    queue_limit: int = Field(2000, ge=1)
    """How many model calls may wait for their turn before people are asked to come back later."""
    streaming: bool = True
    """Show replies as they are written; `/settings` changes it for a chat."""

    instructions: str = ""
    """The operator's words to every persona, which `/ci` cannot replace."""
    timezone: Zone = ""
    """The default time zone, such as `Asia/Seoul`; the host's if unset."""
    personas_dir: Folder | None = None
    """A folder of persona files that replaces the bundled ones."""
    default_persona: str = ""
    """Who answers when no persona is named."""
    chains_dir: Folder | None = None
    """A folder of chain projects for `/chain`, beside the bundled ones."""
    prefixes: Annotated[dict[str, str], BeforeValidator(_pairs)] = {}
    """New names for prefixes, such as `wiki=lookup,math=calc`. An empty name turns one off."""
    speakers: int = Field(3, ge=1)
    """The most personas that answer one message."""
    scene_turns: int = Field(6, ge=1)
    """How many turns a `/scene` lasts."""

    admins: Accounts = []
    """Admin accounts, such as `telegram:1001,discord:1001`."""
    allow: Accounts = []
    """People, servers and groups that may talk, written like the admins, or `everyone`."""
    messages_per_minute: int = Field(20, ge=0)
    """For each person; 0 is unlimited."""
    person_budget: str = ""
    """What one person may spend a day: dollars, such as `$0.50`, or tokens, such as `200000`."""
    space_budget: str = ""
    """The same for one server or group."""
    person_files: int = Field(200, ge=0)
    """The most files that one person may keep, over all chats; 0 is unlimited."""
    person_megabytes: int = Field(200, ge=0)
    """The most that those files may come to, in MB; 0 is unlimited."""
    chat_files: int = Field(500, ge=0)
    """The most files that people may keep in one chat; 0 is unlimited."""
    chat_megabytes: int = Field(1000, ge=0)
    """The most that those files may come to, in MB; 0 is unlimited."""

    data_dir: Folder = Field(default_factory=lambda: user_data_path("greenroom"))
    """Where the private Redis and the index keep their files; the user's data folder if unset."""
    redis_url: Annotated[SecretStr, AfterValidator(_redis_url)] = UNSET
    """A Redis or Valkey server, 7.0 or later. Without it a private one runs."""
    qdrant_url: Url = ""
    """A Qdrant server. Without it Qdrant Edge runs in-process."""
    qdrant_api_key: SecretStr = UNSET
    """The key for that server."""
    embedding_model: str = ""
    """A fastembed model, a folder, or `openai:NAME`; IBM's multilingual Granite if unset."""
    recall_chars: int = Field(6000, ge=0)
    """How much recalled `Speaker: text` goes into a prompt; less in a small window."""
    retention_days: int = Field(0, ge=0)
    """Erase turns and uploads after this many days; 0 keeps them. Notes and the operator's library stay."""
    run_jobs: bool = True
    """Run jobs inside the bot. Turn it off to leave them to `greenroom worker`."""

    wikipedia_language: str = "en"
    """The Wikipedia that `/wiki` reads when the question points to no other."""
    contact: str = ""
    """Your e-mail or web address, which Wikipedia asks of those who call it."""
    serpapi_api_key: SecretStr = UNSET
    """Turns `/google` on, through SerpApi."""
    searxng_url: Url = ""
    """Turns `/google` on, through this SearXNG server."""
    search_steps: int = Field(5, ge=1)
    """The most searches that one `/google` makes."""
    fetch_allow: Annotated[Names, AfterValidator(_hosts_and_ports)] = []
    """Private addresses whose links may be read, as `host:port`, such as `wiki.lan:443,10.0.0.5:8080`."""
    image_model: str = ""
    """Turns `/imagine` on: a model on the images route of the model's server, such as `gpt-image-2.6-flare`."""
    mcp_config: Folder | None = None
    """A JSON file with `mcpServers`, whose tools the personas may use."""

    elevenlabs_api_key: SecretStr = Field(UNSET, validation_alias=AliasChoices("ELEVENLABS_API_KEY", "XI_API_KEY"))
    """Turns on hearing and speaking through ElevenLabs. `XI_API_KEY` works too."""
    hearing: Literal["auto", "elevenlabs", "openai", "whisper", "off"] = "auto"
    """The engine that transcribes."""
    hearing_model: str = ""
    """That engine's model."""
    speaking: Literal["auto", "elevenlabs", "openai", "piper", "off"] = "auto"
    """The engine that speaks."""
    speaking_model: str = ""
    """That engine's model."""
    speech_url: Url = ""
    """An OpenAI-compatible speech server, if it is not the chat model's."""
    speech_api_key: SecretStr = UNSET
    """The key for that server."""
    voices: Names = []
    """The voices to share among personas that name none; the engine's own list if unset."""

    discord_shard_count: int = Field(0, ge=0)
    """The number of shards over all processes; 0 lets Discord choose."""
    discord_shard_ids: Annotated[list[int], BeforeValidator(_split)] = []
    """The shards that this process serves; all if unset."""
    telegram_webhook_url: Url = ""
    """The public HTTPS address that Telegram posts to. Without it the bot polls."""
    telegram_webhook_listen: str = "127.0.0.1:8443"
    """Where the webhook listens, behind your proxy."""
    telegram_webhook_secret: SecretStr = UNSET
    """The secret that Telegram sends with each update; derived from the token if unset."""

    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"
    """How much is logged."""
    log_format: Literal["text", "json"] = "text"
    """`json` writes one object a line."""
    health_listen: str = ""
    """A port, or `host:port`, for `/health` and `/metrics`. A bare port listens on loopback."""
    web_listen: str = ""
    """The same for the [console](console.md), which the bot then serves too. It is off if unset."""

    telegram_api_url: Url = ""
    """A proxy or a self-hosted Bot API server."""
    discord_api_url: Url = ""
    """A proxy for Discord's API, with its version. The gateway address then comes from it too."""
    elevenlabs_api_url: Url = ""
    """A proxy for ElevenLabs."""
    wikipedia_api_url: Url = ""
    """The full `api.php` address of a wiki. `{language}` in it is filled in."""
    serpapi_url: Url = ""
    """A proxy for SerpApi."""
    pluralkit_api_url: Url = ""
    """A proxy for PluralKit's API."""

    @property
    def local_model(self) -> bool:
        return not (self.openai_api_key or self.openai_base_url)

    @property
    def zone(self) -> ZoneInfo:
        return time_zone(self.timezone)

    @property
    def secrets(self) -> list[str]:
        """Every value that must stay out of logs, prompts and chats."""
        values = [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
        addresses = [value for name, value in self if name.endswith("_url") and isinstance(value, str)]
        passwords = re.findall(r"://[^/@\s]*:([^/@\s]+)@", " ".join(values + addresses))
        # A placeholder key such as `none` or `ollama` is no secret, and hiding it would garble ordinary words.
        return [value for value in values + passwords if len(value) >= 8]


FIELDS = {variable(field): field for field in Settings.model_fields}


class _EnvFile(DotEnvSettingsSource):
    def _read_env_file(self, file_path: Path) -> Mapping[str, str | None]:
        # The stock reader expands `${...}`, even inside a secret, and has no switch for that.
        try:
            saved = dotenv_values(stream=StringIO(decode_text(file_path.read_bytes())), interpolate=False)
        except (OSError, NotText) as error:
            raise UserError(f"{file_path} cannot be read: {getattr(error, 'strerror', 'it is not text')}.") from None
        return {name.upper(): value for name, value in saved.items()}


def read_environment(env_file: Path = Path(".env")) -> dict[str, str]:
    """The variables of `.env`, overridden by the real environment, without stray spaces and quotes."""
    sources = _EnvFile(BaseSettings, env_file), EnvSettingsSource(BaseSettings, case_sensitive=True)
    found = {}
    for name, value in (pair for source in sources for pair in source.env_vars.items()):
        value = (value or "").strip()
        if len(value) > 1 and value[0] + value[-1] in ('""', "''", "“”", "‘’"):
            value = value[1:-1].strip()
        if value:
            found[name] = value
    return found


def misspelt(environment: Mapping[str, str]) -> list[str]:
    """A sentence for each variable that looks meant for Greenroom but is not a setting."""
    warnings = []
    for name in sorted(environment.keys() - FIELDS.keys() - SYNONYMS.keys()):
        if name.startswith(PREFIX):
            bare = name.removeprefix(PREFIX)
            hint = f" Did you mean {bare}?" if bare in FIELDS else did_you_mean(name, FIELDS, cutoff=0.8)
            warnings.append(f"{name} is not a setting, and is ignored.{hint}")
        elif (near := get_close_matches(name, FIELDS, 1, 0.85)) and near[0] not in environment:
            warnings.append(f"{name} is not a setting, and is ignored. Did you mean {near[0]}?")
    return warnings


def load_settings(environment: Mapping[str, str] | None = None) -> Settings:
    """Read the settings, or raise UserError naming the variable to mend."""
    given = read_environment() if environment is None else environment
    try:
        return Settings.model_validate(dict(given), by_alias=True, by_name=False, extra="ignore")
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise UserError(f"Mend {first['loc'][0]}: {reason[0].lower()}{reason[1:]}.") from None
