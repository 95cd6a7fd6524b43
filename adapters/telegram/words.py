"""Telegram's formatted text as plain text that keeps what formatting means: quotations and links' addresses."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

Json = dict[str, Any]

QUOTATIONS = ("blockquote", "expandable_blockquote", "pullquote")


def with_entities(text: str, entities: list[Json], me: Json) -> str:
    """A message's text or caption. A link to the bot's account is written as its @mention."""
    wide = text.encode("utf-16-le", "surrogatepass")  # entities count UTF-16 units

    def between(start: int, end: int) -> str:
        return wide[2 * start : 2 * end].decode("utf-16-le", "replace")

    after: defaultdict[int, str] = defaultdict(str)
    quotations, names = [], {}
    for entity in entities:
        start, end = entity["offset"], entity["offset"] + entity["length"]
        if entity["type"] in QUOTATIONS:
            quotations.append((start, end))
        elif entity["type"] == "text_link":
            after[end] += _address(between(start, end), entity["url"])
        elif entity["type"] == "text_mention" and entity["user"]["id"] == me["id"]:
            names[start] = end

    def passage(start: int, end: int) -> str:
        edges = sorted({start, end, *(at for at in (*after, *names, *names.values()) if start < at < end)})
        return "".join(
            (f"@{me['username']}" if first in names else between(first, last)) + after.get(last, "")
            for first, last in pairwise(edges)
        )

    written, at = "", 0
    for start, end in sorted(quotations):
        if start >= at:
            written = _on_new_line(_on_new_line(written, passage(at, start)), quoted(passage(start, end)))
            at = end
    return _on_new_line(written, passage(at, len(wide) // 2))


def mentions_in(seen: Json, me: Json) -> tuple[tuple[str, str], ...]:
    """As `Message.mentions`. Telegram gives an id only where it links a name, and none for an @username."""
    wide = seen.get("text", "").encode("utf-16-le", "surrogatepass")
    return tuple(
        (wide[2 * one["offset"] :][: 2 * one["length"]].decode("utf-16-le", "replace"), f"telegram:{one['user']['id']}")
        for one in seen.get("entities", [])
        if one["type"] == "text_mention" and one["user"]["id"] != me["id"]
    )


def _on_new_line(before: str, text: str) -> str:
    apart = not (before and text) or before.endswith("\n") or text.startswith("\n")
    return before + text if apart else f"{before.rstrip(' ')}\n{text.lstrip(' ')}"


def _address(label: str, url: str) -> str:
    return "" if label.strip().rstrip("/") == url.rstrip("/") else f" ({url})"


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def of_blocks(blocks: list[Json]) -> str:
    """A rich message's text. Blocks are read by their fields, so that a new kind still gives its words."""
    return "\n".join(filter(None, map(_block, blocks)))


def every_block(blocks: list[Json]) -> Iterator[Json]:
    for block in blocks:
        yield block
        yield from every_block(block.get("blocks", []) + block.get("items", []))


def _block(block: Json) -> str:
    lines = [_inline(block.get("summary")), _inline(block.get("text")), block.get("expression", "")]
    lines += [of_blocks(block.get("blocks", [])), *map(_item, block.get("items", []))]
    lines += [" | ".join(map(_inline, row)) for row in block.get("cells", [])]
    lines += [*map(_inline, block.get("buttons", [])), _inline(block.get("caption")), _credit(block)]
    text = "\n".join(filter(None, lines))
    if block.get("type") == "pre":
        return f"```{block.get('language', '')}\n{text}\n```"
    return quoted(text) if block.get("type") in QUOTATIONS else text


def _item(item: Json) -> str:
    box = ("[x]" if item.get("is_checked") else "[ ]") if item.get("has_checkbox") else ""
    return " ".join(filter(None, [item.get("label", "-"), box, _block(item).replace("\n", "\n  ")]))


def _credit(holder: Json) -> str:
    return f"— {credit}" if (credit := _inline(holder.get("credit"))) else ""


def _inline(text: str | list[Any] | Json | None) -> str:
    if isinstance(text, list):
        return "".join(map(_inline, text))
    if not isinstance(text, dict):
        return text or ""
    inside = "".join(_inline(text.get(field)) for field in ("text", "alternative_text", "expression", "button"))
    if mark := {"superscript": "^", "subscript": "_"}.get(text.get("type", "")):
        return mark + (inside if len(inside) == 1 else f"({inside})")
    if "url" in text:
        return inside + _address(inside, text["url"])
    return f"{inside} {_credit(text)}" if text.get("credit") else inside
