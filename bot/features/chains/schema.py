"""A project file, as it is written."""

import json
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from greenroom.bot.base.text import did_you_mean
from greenroom.bot.personas.schema import Lines

Plugin = Literal["ExperimentGptPlugin", "BatchGptPlugin", "ReportingGptPlugin", "ImageGptPlugin"]
BATCH, REPORT, IMAGE = "BatchGptPlugin", "ReportingGptPlugin", "ImageGptPlugin"


def as_text(value: Any) -> str:
    """A value as a prompt shows it."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _numbers(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_numbers(item) for item in value]
    if isinstance(value, str) and re.fullmatch(r"-?\d*\.?\d+", value):
        return float(value) if "." in value else int(value)
    return value


Text = Annotated[str, BeforeValidator(as_text)]


class _Section(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        """A key with nothing after it is as good as absent. One that is nearly right is a mistake."""
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for name in given:
            if name not in known and (hint := did_you_mean(str(name), known, cutoff=0.8)):
                raise ValueError(f"{name} is not a key.{hint}")
        return {name: value for name, value in given.items() if value is not None}


class RequestParams(_Section):
    """Any others go to the server as they are."""

    model_config = ConfigDict(alias_generator=str)

    model: str = ""
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    top_k: int | None = None
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    stop: str | list[str] | None = None
    user: str | None = None

    def options(self) -> dict[str, Any]:
        given = self.model_dump(exclude_none=True) | _numbers(self.model_extra)
        if "max_completion_tokens" in given:  # the client sends whichever name the server takes
            given["max_tokens"] = given.pop("max_completion_tokens")
        return {name: value for name, value in given.items() if name not in ("model", "messages", "stream", "n")}


class Configuration(_Section):
    request_params: RequestParams = RequestParams()


class Import(_Section):
    properties_file: str = "properties.json"
    properties: dict[str, int] = {}


class ExecutionSection(_Section):
    id: str = ""
    prompt_chain: Lines = []
    chain_runs: int = Field(1, ge=1)
    properties: dict[str, Text] = {}
    response_format: Annotated[Literal["text", "json"], BeforeValidator(lambda value: str(value).lower())] = "text"
    fix_json: bool = False
    excludes_message_history: Lines = []
    imports: Import | None = Field(None, alias="import")
    system_message_file: str = ""
    persona: str = ""
    save_as: dict[str, str] = {}
    ask_in_chat: dict[str, str] = {}
    # In a batch block:
    prompt: str = ""
    data_file: str = ""
    # In a report block:
    block_ids: Lines = []


class BlockSection(_Section):
    block_id: str = ""
    plugin_name: Plugin = "ExperimentGptPlugin"
    block_runs: int = Field(1, ge=1)
    configuration: Configuration = Configuration()
    executions: list[ExecutionSection] = Field(min_length=1)


class ProjectFile(_Section):
    project_name: str = ""
    project_version: str = ""
    description: str = ""
    api_key_file: Any = None  # never read: the key is a setting
    blocks: list[BlockSection] = Field(min_length=1)
