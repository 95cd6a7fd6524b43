"""What a persona is."""

import re
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Speaker
from greenroom.bot.personas.card_keys import DEPTH, Role, from_card
from greenroom.bot.personas.lore import CONFIG, Lore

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


class DepthPrompt(BaseModel):
    model_config = CONFIG

    prompt: str = Field(min_length=1, description="The words of the note.")
    depth: int = Field(default=DEPTH, ge=0, description="How many messages come after it. 0 is after the newest.")
    role: Role = Field(default="system", description="Whose message it is part of.")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"prompt": value} if isinstance(value, str) else value


class Persona(BaseModel):
    model_config = CONFIG

    id: str = Field(default="", description="What its memories go by: the file's name, unless this says otherwise.")
    name: str = Field(min_length=1, description="What it is called, and answers to.")
    instructions: str = Field(min_length=1, description="Who it is and how it talks. A chat's /ci replaces these.")
    safety: str = Field(default="", description="Rules that stay in every prompt, whatever a chat sets.")
    aliases: Lines = Field(default=[], description="Other names that it answers to.")
    description: str = Field(default="", description="One line for lists of personas. The model does not see it.")
    greeting: str = Field(default="", description="Its first message.")
    greetings: Lines = Field(default=[], description="Other first messages, which /swipe shows in turn.")
    narrator: bool = Field(default=False, description="It may write other characters' lines, though never a player's.")
    avatar: str = Field(default="", description="The web address of its picture.")
    voice: str = Field(default="", description="female, male, or the name of one of the speech engine's voices.")
    model: str = Field(default="", description="The model that it uses in place of the default one.")
    temperature: float | None = Field(default=None, ge=0, le=2, description="How much its wording varies, from 0 to 2.")
    max_tokens: int | None = Field(default=None, ge=1, description="The longest reply, in tokens.")
    memory: Strategy | None = Field(default=None, description="How the conversation so far is fitted into a prompt.")
    tools: Annotated[list[str], BeforeValidator(_tool_names)] | None = Field(
        default=None, description="The tools that it may use, of those in GREENROOM_TOOLS: names, all or none."
    )
    examples: Annotated[
        list[Annotated[str, BeforeValidator(_example)]],
        BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    ] = Field(default=[], description="Short exchanges that show how it talks.")
    presets: dict[str, str] = Field(default={}, description="Other instructions by name, for /ci use.")
    lore: Lore = Field(default=Lore(), description="Entries that join the prompt when their keys come up.")
    template: str = Field(default="", description="A layout for the prompt, in SYSTEM:, MESSAGES: and USER: sections.")
    addresses: dict[str, str] = Field(default={}, description="What it calls people, by account id or default.")
    reminder: str = Field(default="", description="Instructions repeated just before the newest message.")
    depth_prompt: DepthPrompt | None = Field(
        default=None, description="Its own standing note, placed a few messages from the end of every prompt."
    )
    picture: str = Field(default="", description="The id of a stored avatar. Greenroom sets it.")
    card: dict[str, Any] = Field(
        default={}, description="What an imported card held besides. It is exported, and never shown to the model."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_card(cls, value: Any) -> Any:
        return from_card(value)

    @field_validator("template")
    @classmethod
    def _has_sections(cls, template: str) -> str:
        sections = TEMPLATE_SECTION.findall(template)
        if template and (not sections or len(set(sections)) < len(sections)):
            raise ValueError(tr("it needs the sections SYSTEM:, MESSAGES: and USER:, each at most once"))
        if template and "{question}" not in template:
            raise ValueError(tr("it needs {slot}, or the model would never see the message", slot="{question}"))
        return template

    @property
    def names(self) -> list[str]:
        return [self.name, *filter(None, self.aliases)]

    @property
    def all_greetings(self) -> list[str]:
        """The first message's takes, in order."""
        return list(dict.fromkeys(filter(None, [self.greeting, *self.greetings])))

    @property
    def speaker(self) -> Speaker:
        return Speaker(self.name, self.avatar, self.picture)
