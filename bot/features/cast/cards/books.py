"""Lore in other programs' shapes: the book inside a card, and SillyTavern's world files."""

import re
from typing import Any

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.features.cast.cards.receipt import Receipt, lore_entries
from greenroom.bot.personas.card_keys import AT_DEPTH, ROLES, TIMERS
from greenroom.bot.personas.loose import as_count, as_flag, as_mapping, as_number, as_text, filled
from greenroom.bot.personas.lore import MAX_ENTRIES, Entry, Logic, Lore
from greenroom.bot.personas.lore_keys import check_key, split_keys

_LOGICS: dict[int | None, Logic] = {0: "any", 1: "not-all", 2: "none", 3: "all"}
_DECORATORS = re.compile(r"\A(?:[ \t]*@@.*\n?)+")
_SWITCHES = ("activate", "dont_activate")
# A world file's names for an entry's fields, and for those that a card keeps under `extensions`.
_WORLD_FIELDS = {"uid": "id", "key": "keys", "keysecondary": "secondary_keys", "order": "insertion_order"}
_WORLD_EXTENSIONS = {
    "scanDepth": "scan_depth",
    "caseSensitive": "case_sensitive",
    "matchWholeWords": "match_whole_words",
}
_SHARED_FIELDS = ("content", "comment", "constant", "selective", "name", "priority", "enabled")


def is_book(document: dict[str, Any]) -> bool:
    entries = map(as_mapping, _listed(document.get("entries")))
    keyed = any("content" in entry and not entry.keys().isdisjoint(("key", "keys", "constant")) for entry in entries)
    return keyed or document.get("spec") == "lorebook_v3"


def _listed(entries: Any) -> list[Any]:
    return list(entries.values()) if isinstance(entries, dict) else entries if isinstance(entries, list) else []


def read_book(document: Any, receipt: Receipt) -> Lore:
    book = {"entries": document} if isinstance(document, list) else as_mapping(document)
    if book.get("spec") == "lorebook_v3":
        book = as_mapping(book.get("data"))
    found = _listed(book.pop("entries", None))
    if len(found) > MAX_ENTRIES:
        raise UserError(
            tr("That lore has {entries:,} entries, and the limit is {most:,}.", entries=len(found), most=MAX_ENTRIES)
        )
    entries = [
        entry
        for at, item in enumerate(found, 1)
        if (entry := _read_entry(_in_card_form(as_mapping(item)), at, receipt))
    ]
    if entries:
        off = sum(not entry.enabled for entry in entries)
        counted = lore_entries(len(entries))
        receipt.used.append(tr("{entries} ({off} switched off)", entries=counted, off=off) if off else counted)
        _note_extras(entries, receipt)
    if empty := len(found) - len(entries):
        receipt.dropped.append(tr("{entries} with no text", entries=lore_entries(empty)))
    book.pop("originalData", None)  # SillyTavern's second copy of the same entries
    depth = as_count(book.pop("scan_depth", None))
    return Lore(
        entries=entries,
        scan_depth=depth or Lore().scan_depth,  # editors write 0 for "not set", here and for the budget
        token_budget=as_count(book.pop("token_budget", None)) or None,
        recursive=as_flag(book.pop("recursive_scanning", None)),
        card=filled(book),
    )


def _in_card_form(item: dict[str, Any]) -> dict[str, Any]:
    if "key" not in item or "keys" in item:
        return item
    entry = {new: item.pop(old, None) for old, new in _WORLD_FIELDS.items()}
    entry |= {name: item.pop(name) for name in _SHARED_FIELDS if name in item}
    entry.setdefault("enabled", not as_flag(item.pop("disable", None)))
    entry["position"] = "after_char" if as_number(item.get("position")) else "before_char"
    extensions = as_mapping(item.pop("extensions", None))
    return entry | {"extensions": extensions | filled({_WORLD_EXTENSIONS.get(name, name): item[name] for name in item})}


def _read_entry(item: dict[str, Any], number: int, receipt: Receipt) -> Entry | None:
    text = as_text(item.pop("content", None))
    if not (content := _DECORATORS.sub("", text).strip()):
        return None
    decorators = re.findall(r"@@+(\w+)", text[: len(text) - len(content)])
    receipt.dropped += [tr("the lore decorator @@{name}", name=name) for name in decorators if name not in _SWITCHES]
    extensions = as_mapping(item.pop("extensions", None))
    comment = as_text(item.pop("comment", None))
    name = as_text(item.pop("name", None)) or comment
    order = as_number(item.pop("insertion_order", None))
    sensitive = [as_flag(source.pop("case_sensitive", None)) for source in (item, extensions)]
    # `use_regex` is not read: SillyTavern sets it on every entry, and goes by the look of each key.
    return Entry(
        name=name,
        content=content,
        keys=_read_keys(item.pop("keys", None), number, receipt),
        secondary_keys=_read_keys(item.pop("secondary_keys", None), number, receipt)
        if as_flag(item.pop("selective", None), default=True)
        else [],
        logic=_LOGICS.get(as_number(extensions.pop("selectiveLogic", None)), "any"),
        always=as_flag(item.pop("constant", None)) or "activate" in decorators,
        enabled=as_flag(item.pop("enabled", None), default=True) and "dont_activate" not in decorators,
        order=100 if order is None else order,
        priority=as_number(item.pop("priority", None)),
        case_sensitive=any(sensitive),
        whole_words=as_flag(extensions.pop("match_whole_words", None), default=True),
        scan_depth=as_count(extensions.pop("scan_depth", None)),
        card=filled(item | {"comment": comment if comment != name else "", "extensions": extensions}),
    )


def _read_keys(value: Any, number: int, receipt: Receipt) -> list[str]:
    keys = []
    for key in filter(None, map(as_text, split_keys(value))):
        try:
            keys.append(check_key(key))
        except ValueError:
            receipt.dropped.append(
                tr("a broken or too large pattern among the keys of lore entry {number}", number=number)
            )
    return keys


def _note_extras(entries: list[Entry], receipt: Receipt) -> None:
    extras = {
        tr("lore probabilities"): any(entry.probability < 100 for entry in entries),
        tr("lore groups"): any(entry.groups for entry in entries),
        tr("lore timers"): any(entry.timed or entry.delay for entry in entries),
        tr("lore depths"): any(entry.depth is not None for entry in entries),
    }
    receipt.used += [extra for extra, used in extras.items() if used]
    positions = {as_number(as_mapping(entry.card.get("extensions")).get("position")) for entry in entries}
    if positions - {None, 0, 1}:
        receipt.kept.append(tr("lore positions beside the author's note or the examples"))


def write_book(lore: Lore) -> dict[str, Any]:
    settings = {"scan_depth": lore.scan_depth, "token_budget": lore.token_budget, "recursive_scanning": lore.recursive}
    return {"extensions": {}} | lore.card | filled(settings) | {"entries": list(map(_write_entry, lore.entries))}


def _write_entry(entry: Entry) -> dict[str, Any]:
    extensions: dict[str, Any] = {
        "selectiveLogic": next(number for number, logic in _LOGICS.items() if logic == entry.logic),
        "case_sensitive": entry.case_sensitive or None,
        "match_whole_words": entry.whole_words and None,
        "scan_depth": entry.scan_depth,
    }
    extensions |= {name: getattr(entry, name) or None for name in TIMERS}
    if entry.probability < 100:
        extensions |= {"probability": entry.probability, "useProbability": True}
    if entry.groups:
        extensions |= {"group": ", ".join(entry.groups)} | entry.model_dump(include={"group_weight", "group_override"})
    if entry.depth is not None:
        extensions |= {"position": AT_DEPTH, "depth": entry.depth, "role": ROLES.index(entry.role)}
    optional = {"name": entry.name, "priority": entry.priority, "secondary_keys": entry.secondary_keys}
    return {
        "comment": entry.name,
        **entry.card,
        **filled(optional),
        "keys": entry.keys,
        "content": entry.content,
        "enabled": entry.enabled,
        "insertion_order": entry.order,
        "constant": entry.always,
        "selective": bool(entry.secondary_keys),
        "case_sensitive": entry.case_sensitive,
        "extensions": as_mapping(entry.card.get("extensions")) | filled(extensions),
    }
