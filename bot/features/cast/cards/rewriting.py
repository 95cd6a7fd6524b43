"""Changing some keys of a persona's YAML, and no other line of it.

Only the lines of a changed value are written again, where the parser says that they are. Libraries that load and dump
a whole file lay all of it out anew, and drop the comment that follows a value when that value is replaced.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import PurePath
from typing import Any, NamedTuple

import yaml
from pydantic import AliasChoices

from greenroom.bot.base.messages import UserError
from greenroom.bot.features.cast.cards.writing import dump_yaml
from greenroom.bot.personas.files import parse_persona, text_of
from greenroom.bot.personas.lore import Entry, Lore
from greenroom.bot.personas.schema import Persona

UNWRAPPED = 1 << 30  # so that a comment can always follow on a value's first line
LOOK_AHEAD = 10
OTHER_NAMES = {
    name: field.validation_alias.choices
    for model in (Entry, Lore)
    for name, field in model.model_fields.items()
    if isinstance(field.validation_alias, AliasChoices)
}


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def rewritten(data: bytes, filename: str, old: Persona, new: Persona) -> bytes:
    """The file, which now reads as `old`, so that it reads as `new`. Every comment stays."""
    before, after = _values(old, filename), _values(new, filename)
    if before == after:
        return data
    source, line_end = _Source(text_of(data).removesuffix("\n") + "\n"), "\r\n" if b"\r\n" in data else "\n"
    # Anchors and one-line mappings have no lines of their own for each value. Their comments then go to the top.
    with suppress(UserError, yaml.YAMLError, ValueError):
        text = source.changed(before, after).replace("\n", line_end).encode()
        if _values(parse_persona(text, filename), filename) == after:
            return text
    comments = "".join(f"{comment}\n" for _, comment in source.comments)
    return (comments + dump_yaml(after)).replace("\n", line_end).encode()


def _values(persona: Persona, filename: str) -> dict[str, Any]:
    values = persona.model_dump(mode="json", exclude_defaults=True)
    if persona.id == PurePath(filename).stem.lower():
        del values["id"]
    return values


class _Source:
    def __init__(self, text: str) -> None:
        self.text, self.root = text, yaml.compose(text, yaml.SafeLoader)
        self.comments = list(_comments(text))

    def changed(self, old: dict[str, Any], new: dict[str, Any]) -> str:
        if not _is_block(self.root, yaml.MappingNode):
            raise ValueError("The file is one flow mapping.")
        key, lore = _pair(self.root, "lore") or (None, None)
        if key and _is_block(lore, yaml.SequenceNode) and new.get("lore", {}).keys() - {"entries"}:
            # A bare list of entries has no place for the book's own keys.
            start, end = self._line_end(key.start_mark.index), self._end(lore)
            inner = re.sub(r"(?m)^(?=.)", "    ", self.text[start:end])
            heading = " " * key.start_mark.column + "  entries:\n"
            return _Source(self.text[:start] + heading + inner + self.text[end:]).changed(old, new)
        pieces, reached = [], 0
        for edit in sorted(self._mapping(self.root, old, new), key=lambda edit: edit[:2]):
            pieces += [self.text[reached : edit.start], edit.text]
            reached = edit.end
        return "".join([*pieces, self.text[reached:]])

    def _within(self, node: Any, old: Any, new: Any) -> list[_Edit] | None:
        """The edits inside a value, or None if it has to be written whole."""
        if isinstance(old, dict) and isinstance(new, dict) and new:
            if _is_block(node, yaml.MappingNode):
                return list(self._mapping(node, old, new))
            if old.keys() == new.keys() == {"entries"}:
                old, new = old["entries"], new["entries"]
        lists = isinstance(old, list) and isinstance(new, list) and new
        if lists and _is_block(node, yaml.SequenceNode) and len(old) == len(node.value):
            return list(self._sequence(node, old, new))
        return None

    def _mapping(self, node: Any, old: dict[str, Any], new: dict[str, Any]) -> Iterator[_Edit]:
        added, column = dict[str, Any](), node.value[0][0].start_mark.column
        for name in old | new:
            if name in old and name in new and old[name] == new[name]:
                continue
            if not (pair := _pair(node, name)):
                added |= {name: new[name]} if name in new else {}
            elif (edits := self._within(pair[1], old.get(name), new.get(name))) is not None:
                yield from edits
            else:
                end = max(map(self._end, pair))
                yield self._instead(pair[0].start_mark.index, end, {name: new[name]} if name in new else None)
        if added:
            yield _Edit(end := self._end(node), end, _lines(added, " " * column))

    def _sequence(self, node: Any, old: list[Any], new: list[Any]) -> Iterator[_Edit]:
        matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False)
        dashes = [self._dash(item, node.start_mark.column) for item in node.value]
        for kind, first, last, start, stop in matcher.get_opcodes():
            if kind == "equal":
                continue
            fresh = new[start:stop]
            for place in range(first, last):
                spare = max(0, last - place - len(fresh))  # how many of those that are left must go
                stays = fresh and _is_nearest(fresh[0], old[place : place + 1 + min(spare, LOOK_AHEAD)])
                item, value = node.value[place], fresh.pop(0) if stays else None
                if (edits := self._within(item, old[place], value)) is None:
                    edits = [self._instead(dashes[place], self._end(item), None if value is None else [value])]
                yield from edits
            if fresh:
                at = self._end(node.value[last - 1]) if last else self._line_start(dashes[0])
                yield _Edit(at, at, _lines(fresh, " " * node.start_mark.column))

    def _instead(self, at: int, end: int, value: Any) -> _Edit:
        """Put a value, or nothing, in place of the lines from that of `at`, and keep the comments in them."""
        start = self._line_start(at)
        lead, indent = self.text[start:at], " " * (at - start)  # the lead may hold a list's dash
        inside = self.comments[bisect_left(self.comments, (start,)) : bisect_left(self.comments, (end,))]
        if value is None:
            text = f"{lead.rstrip()}\n" if lead.strip() else ""
        else:
            first, _, rest = _lines(value, indent).partition("\n")
            beside = f"  {inside.pop(0)[1]}" if inside and inside[0][0] < self._line_end(at) else ""
            text = f"{lead}{first[len(lead) :]}{beside}\n{rest}"
        margin = lead[: len(lead) - len(lead.lstrip())]
        return _Edit(start, end, "".join(f"{margin}{comment}\n" for _, comment in inside) + text)

    def _dash(self, item: Any, column: int) -> int:
        line = self._line_start(item.start_mark.index)
        while line and not re.fullmatch(" *-", self.text[line : line + column + 1]):
            line = self._line_start(line - 1)
        return int(line + column)

    def _end(self, node: Any) -> int:
        """Where the line ends on which a value's own text ends."""
        while _is_block(node, yaml.CollectionNode):
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        end = node.end_mark.index
        while end and self.text[end - 1] in " \n":  # a block of text takes in the empty lines after it
            end -= 1
        return self._line_end(end)

    def _line_start(self, at: int) -> int:
        return self.text.rfind("\n", 0, at) + 1

    def _line_end(self, at: int) -> int:
        return self.text.index("\n", at) + 1


def _is_nearest(new: Any, olds: list[Any]) -> bool:
    """Whether the first of `olds` is what became `new`, so that a comment stays with the item that it is about."""
    if not isinstance(new, dict):
        return True
    shared = [sum(old.get(key) == value for key, value in new.items()) for old in olds]
    return shared[0] == max(shared)


def _is_block(node: Any, kind: type[yaml.CollectionNode]) -> bool:
    return isinstance(node, kind) and not node.flow_style


def _pair(node: Any, name: str) -> tuple[Any, Any] | None:
    exact = (pair for pair in node.value if pair[0].value in OTHER_NAMES.get(name, [name]))
    loose = (pair for pair in node.value if str(pair[0].value).strip().lower() == name)
    return next(exact, None) or next(loose, None)


def _lines(value: Any, indent: str) -> str:
    return re.sub(r"(?m)^(?=.)", indent, dump_yaml(value, UNWRAPPED).removesuffix("...\n"))


def _comments(text: str) -> Iterator[tuple[int, str]]:
    """Each with its place. They lie between the tokens, or on the line that opens a block of text."""
    reached, comment = 0, re.compile("#.*")
    for token in yaml.scan(text, yaml.SafeLoader):
        start = token.start_mark.index
        if isinstance(token, yaml.ScalarToken) and token.style in ("|", ">"):
            start = text.index("\n", start)
        yield from ((found.start(), found[0]) for found in comment.finditer(text, reached, max(start, reached)))
        reached = max(reached, token.end_mark.index)
