"""Lore: entries that join the prompt when their keys come up."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import pydantic
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from greenroom.bot.base.text import shorten
from greenroom.bot.personas.lore_keys import Scanner, check_key, split_keys

MAX_ENTRIES = 2000
RECURSION_ROUNDS = 3
MOST_CHARS_A_TOKEN = 12  # spares counting an entry that cannot fit


def _checked(key: str, info: pydantic.ValidationInfo) -> str:
    """What comes from the store was checked on its way in, and compiling it again would hold up the event loop."""
    return key if info.mode == "json" else check_key(key)


Logic = Literal["any", "all", "none", "not-all"]
Keys = Annotated[list[Annotated[str, AfterValidator(_checked)]], BeforeValidator(split_keys)]
_CONFIG = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)


class Entry(BaseModel):
    model_config = _CONFIG

    name: str = ""
    keys: Keys = Field([], validation_alias=pydantic.AliasChoices("keys", "key"))
    secondary_keys: Keys = []
    logic: Logic = "any"  # how many of the secondary keys must come up as well
    content: str = Field(min_length=1)
    always: bool = Field(False, validation_alias=pydantic.AliasChoices("always", "constant"))
    enabled: bool = True
    order: int = Field(100, validation_alias=pydantic.AliasChoices("order", "insertion_order"))  # low goes first
    priority: int | None = None  # low is dropped first; the order if unset
    case_sensitive: bool = False
    whole_words: bool = True
    scan_depth: int | None = Field(None, ge=0)
    card: dict[str, Any] = {}  # what an imported entry held besides, kept for export

    @property
    def label(self) -> str:
        return shorten(self.name or ", ".join(self.keys) or self.content, 60)


class Lore(BaseModel):
    model_config = _CONFIG

    entries: list[Entry] = Field([], max_length=MAX_ENTRIES)
    scan_depth: int = Field(2, ge=0)  # how many of the newest messages are searched for keys
    token_budget: int | None = Field(None, ge=0)
    recursive: bool = Field(False, validation_alias=pydantic.AliasChoices("recursive", "recursive_scanning"))
    card: dict[str, Any] = {}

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
