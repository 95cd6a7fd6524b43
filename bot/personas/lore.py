"""Lore: entries that join the prompt when their keys come up."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from random import Random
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

    @property
    def identity(self) -> tuple[str, ...]:
        """An entry that shares it is another version of this one."""
        return (self.name, *self.keys, "", *self.secondary_keys) if self.name or self.keys else (self.content,)

    @property
    def timed(self) -> bool:
        return bool(self.sticky or self.cooldown)

    @property
    def mark(self) -> str:
        """What its timer goes by. It holds none of the entry's words."""
        return blake2b(repr((self.identity, self.content)).encode(), digest_size=6).hexdigest()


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


@dataclass(frozen=True)
class Moment:
    """Where a conversation stands, for timers and throws."""

    length: int = 0  # in messages
    ages: Mapping[str, int] = field(default_factory=dict)  # by an entry's mark: the messages since it fired
    seed: str = ""

    def holds(self, entry: Entry) -> bool:
        return bool(entry.sticky) and self.ages.get(entry.mark, entry.sticky) < entry.sticky

    def blocks(self, entry: Entry) -> bool:
        cooling = entry.cooldown and entry.sticky <= self.ages.get(entry.mark, -1) < entry.sticky + entry.cooldown
        return bool(cooling) or self.length < entry.delay

    def throw(self, entry: Entry, purpose: str) -> float:
        return Random(f"{self.seed} {entry.mark} {purpose}").random()


AT_THE_START = Moment()
Place = tuple[int, int]  # a book's, and an entry's in it


def select(
    books: Sequence[Lore],
    texts: Sequence[str],
    count: Callable[[str], int],
    budget: int,
    expand: Callable[[str], str] = str,
    moment: Moment = AT_THE_START,
) -> list[Entry]:
    """The entries that `texts` (oldest first) call for and the budget allows, in the order that they go in.

    `expand` fills in the macros of keys, so that `{{user}}` can be one.
    """
    left = [budget if book.token_budget is None else book.token_budget for book in books]
    scanner = Scanner(texts, expand)
    entries = {(number, at): entry for number, book in enumerate(books) for at, entry in enumerate(book.entries)}
    waiting = {place: entry for place, entry in entries.items() if entry.enabled and not moment.blocks(entry)}
    chosen: dict[Place, Entry] = {}
    for _ in range(1 + RECURSION_ROUNDS):
        called = {
            place: entry
            for place, entry in waiting.items()
            if moment.holds(entry) or _fires(entry, scanner, books[place[0]].scan_depth)
        }
        fired = _one_of_each_group(_lucky(called, moment), chosen.values(), moment)
        echoed, told = [], {entry.content for entry in chosen.values()}
        for place, entry in sorted(fired.items(), key=lambda item: (_importance(item[1], moment), item[0])):
            room = min(budget, left[place[0]])
            if entry.content in told or len(entry.content) > room * MOST_CHARS_A_TOKEN:
                continue
            if (cost := count(entry.content)) <= room:
                budget, left[place[0]], chosen[place] = budget - cost, left[place[0]] - cost, entry
                told.add(entry.content)
                echoed += [entry.content] * books[place[0]].recursive
        if not echoed:
            break
        waiting = {place: entry for place, entry in waiting.items() if place not in called}
        scanner.add(echoed)
    return [chosen[place] for place in sorted(chosen, key=lambda place: (chosen[place].order, place))]


def _lucky(called: Mapping[Place, Entry], moment: Moment) -> dict[Place, Entry]:
    return {
        place: entry
        for place, entry in called.items()
        if entry.probability == 100 or moment.holds(entry) or moment.throw(entry, "fire") * 100 < entry.probability
    }


def _one_of_each_group(fired: Mapping[Place, Entry], chosen: Iterable[Entry], moment: Moment) -> dict[Place, Entry]:
    def claim(place: Place) -> tuple[bool, bool, float]:
        entry = fired[place]
        # The highest of these roots wins in proportion to the weights.
        draw = moment.throw(entry, "group") ** (1 / entry.group_weight) if entry.group_weight else 0
        return moment.holds(entry), entry.group_override, entry.order if entry.group_override else draw

    kept = {place: entry for place, entry in fired.items() if not entry.groups}
    taken = {group for entry in chosen for group in entry.groups}
    for place in sorted(sorted(fired.keys() - kept.keys()), key=claim, reverse=True):
        if taken.isdisjoint(fired[place].groups):
            kept[place] = fired[place]
            taken.update(fired[place].groups)
    return kept


def _importance(entry: Entry, moment: Moment) -> tuple[bool, bool, int]:
    return not entry.always, not moment.holds(entry), -(entry.order if entry.priority is None else entry.priority)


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
