"""What a persona is."""

import re
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from greenroom.bot.base.messages import Speaker
from greenroom.bot.personas.lore import Lore

Strategy = Literal["window", "tokens", "summary-buffer", "summary", "buffer", "vector"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
TEMPLATE_SECTION = re.compile(r"^[ \t]*(SYSTEM|MESSAGES|USER):[ \t]*\n?", re.M)
TEMPLATE_SLOT = re.compile(r"\{(instructions|history|context|question)\}")

Lines = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


def _example(value: Any) -> Any:
    """An exchange may be written as a mapping of speakers to their words."""
    if isinstance(value, dict):
        names = {"user": "{{user}}", "assistant": "{{char}}", "persona": "{{char}}", "reply": "{{char}}"}
        return "\n".join(f"{names.get(str(speaker).lower(), speaker)}: {words}" for speaker, words in value.items())
    return value


def _tool_names(value: Any) -> Any:
    """YAML reads a bare `off` or `no` as false."""
    if isinstance(value, bool):
        return ["all" if value else "none"]
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Persona(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)

    id: str = ""  # stable across renames: the file's name, or given when a chat creates it
    name: str = Field(min_length=1)
    instructions: str = Field(min_length=1)
    aliases: Lines = []
    description: str = ""
    greeting: str = ""
    avatar: str = ""
    voice: str = ""
    model: str = ""
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: int | None = Field(None, ge=1)
    memory: Strategy | None = None
    tools: Annotated[list[str], BeforeValidator(_tool_names)] | None = None  # narrows GREENROOM_TOOLS
    examples: Annotated[
        list[Annotated[str, BeforeValidator(_example)]],
        BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    ] = []
    presets: dict[str, str] = {}
    lore: Lore = Lore()
    template: str = ""
    addresses: dict[str, str] = {}  # what it calls people: by account id, or `default`
    reminder: str = ""  # repeated just before the newest message
    picture: str = ""  # the id of a stored avatar, for a persona that came from a card
    card: dict[str, Any] = {}  # what an imported card held besides, kept for export and never shown to the model

    @field_validator("template")
    @classmethod
    def _has_sections(cls, template: str) -> str:
        sections = TEMPLATE_SECTION.findall(template)
        if template and (not sections or len(set(sections)) < len(sections)):
            raise ValueError("it needs the sections SYSTEM:, MESSAGES: and USER:, each at most once")
        if template and "{question}" not in template:
            raise ValueError("it needs {question}, or the model would never see the message")
        return template

    @property
    def names(self) -> list[str]:
        return [self.name, *filter(None, self.aliases)]

    @property
    def speaker(self) -> Speaker:
        return Speaker(self.name, self.avatar, self.picture)
