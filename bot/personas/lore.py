"""Lore: entries that join the prompt when their keys come up."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import pydantic
from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from greenroom.bot.base.text import shorten
from greenroom.bot.personas.card_keys import Role, from_card_entry
from greenroom.bot.personas.lore_keys import Scanner, check_key, split_keys

MAX_ENTRIES = 2000
RECURSION_ROUNDS = 3
MOST_CHARS_A_TOKEN = 12  # spares counting an entry that cannot fit


def _checked(key: str, info: pydantic.ValidationInfo) -> str:
    """What comes from the store was checked on its way in, and compiling it again would hold up the event loop."""
    return key if info.mode == "json" else check_key(key)


def _group_names(value: Any) -> Any:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


Logic = Literal["any", "all", "none", "not-all"]
Keys = Annotated[list[Annotated[str, AfterValidator(_checked)]], BeforeValidator(split_keys)]
CONFIG = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)


class Entry(BaseModel):
    model_config = CONFIG

    name: str = Field(default="", description="A title for lists. The model does not see it.")
    keys: Keys = Field(
        default=[], validation_alias=AliasChoices("keys", "key"), description="Words or /patterns/ that call for it."
    )
    secondary_keys: Keys = Field(default=[], description="Words that must come up as well.")
    logic: Logic = Field(default="any", description="How many of the secondary keys must come up.")
    content: str = Field(min_length=1, description="What the model is told.")
    always: bool = Field(
        default=False, validation_alias=AliasChoices("always", "constant"), description="It needs no key."
    )
    enabled: bool = Field(default=True, description="Whether it can fire at all.")
    order: int = Field(
        default=100, validation_alias=AliasChoices("order", "insertion_order"), description="Low goes first."
    )
    priority: int | None = Field(default=None, description="Low is dropped first. The order, if unset.")
    case_sensitive: bool = Field(default=False, description="Keys must match in upper and lower case.")
    whole_words: bool = Field(default=True, description="A key does not match inside a longer word.")
    scan_depth: int | None = Field(default=None, ge=0, description="How many of the newest messages are searched.")
    probability: int = Field(default=100, ge=0, le=100, description="The chance that it fires, in percent.")
    groups: Annotated[list[str], BeforeValidator(_group_names)] = Field(
        default=[],
        validation_alias=AliasChoices("groups", "group"),
        description="Of the entries that fire in one group, only one goes in.",
    )
    group_weight: int = Field(default=100, ge=0, description="Its share in its group's draw.")
    group_override: bool = Field(default=False, description="It wins its group with no draw.")
    sticky: int = Field(default=0, ge=0, description="For how many messages it stays in once it has fired.")
    cooldown: int = Field(default=0, ge=0, description="For how many messages after that it cannot fire.")
    delay: int = Field(default=0, ge=0, description="It cannot fire until the conversation has this many messages.")
    depth: int | None = Field(default=None, ge=0, description="Puts it among the messages, this many from the end.")
    role: Role = Field(default="system", description="With a depth: whose message it is part of.")
    card: dict[str, Any] = Field(default={}, description="What an imported entry held besides, kept for export.")

    @model_validator(mode="before")
    @classmethod
    def _from_card(cls, value: Any) -> Any:
        return from_card_entry(value)

    @property
    def label(self) -> str:
        return shorten(self.name or ", ".join(self.keys) or self.content, 60)


class Lore(BaseModel):
    model_config = CONFIG

    entries: list[Entry] = Field(default=[], max_length=MAX_ENTRIES, description="The entries.")
    scan_depth: int = Field(default=2, ge=0, description="How many of the newest messages are searched for keys.")
    token_budget: int | None = Field(default=None, ge=0, description="The most tokens that lore takes in a prompt.")
    recursive: bool = Field(
        default=False,
        validation_alias=AliasChoices("recursive", "recursive_scanning"),
        description="Entries that fire are searched for the keys of others.",
    )
    card: dict[str, Any] = Field(default={}, description="What an imported book held besides, kept for export.")

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: Any) -> Any:
        return {"entries": value or []} if value is None or isinstance(value, list) else value

    def __bool__(self) -> bool:
        return bool(self.entries)


def select(
    lore: Lore, texts: Sequence[str], count: Callable[[str], int], budget: int, expand: Callable[[str], str] = str
) -> list[Entry]:
    """The entries that `texts` (oldest first) call for and the budget allows, in the order that they go in.

    `expand` fills in the macros of keys, so that `{{user}}` can be one.
    """
    left = budget if lore.token_budget is None else min(budget, lore.token_budget)
    scanner = Scanner(texts, expand)
    waiting = sorted(((at, entry) for at, entry in enumerate(lore.entries) if entry.enabled), key=_importance)
    chosen: dict[int, Entry] = {}
    for _ in range(1 + RECURSION_ROUNDS * lore.recursive):
        fired = {at: entry for at, entry in waiting if _fires(entry, scanner, lore.scan_depth)}
        waiting = [(at, entry) for at, entry in waiting if at not in fired]
        fitted = {}
        for at, entry in fired.items():
            if len(entry.content) <= left * MOST_CHARS_A_TOKEN and (cost := count(entry.content)) <= left:
                left -= cost
                fitted[at] = entry
        if not fitted:
            break
        chosen |= fitted
        scanner.add([entry.content for entry in fitted.values()])
    return [chosen[at] for at in sorted(chosen, key=lambda at: (chosen[at].order, at))]


def _importance(numbered: tuple[int, Entry]) -> tuple[bool, int]:
    entry = numbered[1]
    return not entry.always, -(entry.order if entry.priority is None else entry.priority)


def _fires(entry: Entry, scanner: Scanner, book_depth: int) -> bool:
    def found(key: str) -> bool:
        depth = book_depth if entry.scan_depth is None else entry.scan_depth
        return scanner.finds(key, depth, entry.case_sensitive, entry.whole_words)

    if entry.always:
        return True
    if not any(map(found, entry.keys)):
        return False
    hits = [found(key) for key in entry.secondary_keys]
    return (
        not hits or {"any": any(hits), "all": all(hits), "none": not any(hits), "not-all": not all(hits)}[entry.logic]
    )
