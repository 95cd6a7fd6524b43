"""A thread's settings: what it has set itself, over what its channel has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import orjson

Fields = Mapping[str, Any]

NOT_INHERITED = frozenset({"conversation", "chain", "unanswered"})  # where a chat stands, and no choice of anyone's
BLANK_WHEN_RESET = frozenset({"memory", "model", "timezone"})


@dataclass(frozen=True)
class Layers:
    """The stored fields of a chat and of its channel. In a mapping, None hides the channel's entry."""

    own: Fields = field(default_factory=dict)
    inherited: Fields = field(default_factory=dict)

    @classmethod
    def from_hashes(cls, own: dict[bytes, bytes], channel: dict[bytes, bytes]) -> "Layers":
        inherited = {name: value for name, value in _decoded(channel).items() if name not in NOT_INHERITED}
        return cls(_decoded(own), inherited)

    @property
    def chosen(self) -> dict[str, Any]:
        """What the chat has set itself."""
        return {
            name: value
            for name, value in self.own.items()
            if name not in NOT_INHERITED and value != {} and (value or name not in BLANK_WHEN_RESET)
        }

    def merged(self) -> dict[str, Any]:
        fields = {**self.own, **self.inherited}
        for name, value in self.chosen.items():
            fields[name] = _over(value, self.inherited.get(name) or {}) if isinstance(value, dict) else value
        return fields

    def to_store(self, wanted: Fields) -> dict[str, Any]:
        """Of a mapping only the entries that changed, so that the others go on following the channel."""
        return {
            name: _difference(value, self.own.get(name) or {}, self.inherited.get(name) or {})
            if isinstance(value, dict)
            else value
            for name, value in wanted.items()
        }


def _decoded(stored: dict[bytes, bytes]) -> dict[str, Any]:
    fields = {name.decode(): orjson.loads(value) for name, value in stored.items()}
    if fields.get("cast", []) is None:  # `/cast all`, as it was stored before `invited` was
        fields.setdefault("invited", "all")
    return fields


def _over(own: Fields, inherited: Fields) -> dict[str, Any]:
    return {
        key: _over(value, inherited.get(key) or {}) if isinstance(value, dict) else value
        for key, value in {**inherited, **own}.items()
        if value is not None
    }


def _difference(wanted: Fields, own: Fields, inherited: Fields) -> dict[str, Any]:
    """Removing an entry of one's own uncovers the channel's. Removing the channel's hides it."""
    kept: dict[str, Any] = {key: None for key in inherited if key not in wanted and own.get(key) is None}
    for key, value in wanted.items():
        if isinstance(value, dict):
            kept[key] = _difference(value, own.get(key) or {}, inherited.get(key) or {})
        elif own.get(key) is not None or key not in inherited or value != inherited[key]:
            kept[key] = value
    return kept
