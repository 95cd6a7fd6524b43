"""Text, Markdown, JSON and source code."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from greenroom.bot.base.language import translatable
from greenroom.bot.base.text import decode_text, shorten
from greenroom.bot.features.documents.amounts import amount
from greenroom.bot.features.documents.chunks import SIZE, Chunk, Contents, code_lines, prose, prose_lines, split
from greenroom.bot.features.documents.outline import Block, outline
from greenroom.bot.features.documents.tidy import one_line, tidy, word_mender


def _lines(text: str) -> str:
    return amount(text.rstrip().count("\n") + 1, "line")


def read_text(data: bytes) -> Contents:
    text = decode_text(data)
    return Contents(translatable("text"), _lines(text), prose_lines(text))


def read_code(data: bytes) -> Contents:
    text = decode_text(data)
    return Contents(translatable("source code"), _lines(text), code_lines(text))


def read_markdown(data: bytes) -> Contents:
    text = decode_text(data)
    blocks = list(_markdown_blocks(text))
    if not any(block.level or block.rows for block in blocks):
        return Contents("Markdown", _lines(text), prose_lines(text))
    found = outline(blocks)
    return Contents("Markdown", _lines(text), found.chunks, tables=found.tables)


def _markdown_blocks(text: str) -> Iterator[Block]:
    """Headings and tables are picked out; all that lies between them is kept as it was written."""
    from markdown_it import MarkdownIt

    if front := re.match(r"---\n(\w[\w-]*:.*?)\n---\n", text, re.DOTALL):  # its last line would pass for a heading
        yield Block(tidy(front[1]))
        text = text[front.end() :]
    tokens = MarkdownIt("commonmark").enable("table").disable("inline").parse(text)
    lines, mend = text.split("\n"), word_mender(tidy(text))
    tops = [index for index, token in enumerate(tokens) if token.level == 0 and token.map] + [len(tokens)]
    done = 0
    for first, following in pairwise(tops):
        token, inner = tokens[first], tokens[first:following]
        end = (token.map or [0, 0])[1]
        written, done = "\n".join(lines[done:end]), end
        if token.type == "heading_open":
            yield Block(one_line(inner[1].content).strip("*_"), int(token.tag[1]))
        elif token.type == "table_open":
            starts = [index for index, part in enumerate(inner) if part.type == "tr_open"] + [len(inner)]
            yield Block(rows=[[c.content for c in inner[a:b] if c.type == "inline"] for a, b in pairwise(starts)])
        else:
            yield Block(tidy(written if token.type in ("fence", "code_block") else mend(written)).strip("\n").rstrip())
    yield Block(tidy("\n".join(lines[done:])).strip())


def read_python(data: bytes) -> Contents:
    text = decode_text(data)
    try:
        with warnings.catch_warnings(action="ignore"):  # they would print the file's own lines
            body = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError):
        return read_code(data)
    lines = text.split("\n")
    starts = [(0, ""), *_definitions(body, lines, ""), (len(lines), "")]
    chunks = [
        replace(chunk, heading=name, place=f"{chunk.place} ({name})" if name else chunk.place)
        for (start, name), (end, _) in pairwise(starts)
        for chunk in code_lines("\n".join(lines[start:end]), start + 1)
    ]
    return Contents("Python", _lines(text), chunks)


def _definitions(body: Sequence[ast.stmt], lines: list[str], owner: str) -> Iterator[tuple[int, str]]:
    """The lines at which a definition begins or ends, each with the name of what follows."""
    floor = 0
    for node in body:
        end = node.end_lineno or node.lineno
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            name = f"{owner}.{node.name}".lstrip(".")
            start = min(part.lineno for part in [node, *node.decorator_list]) - 1
            while start > floor and lines[start - 1].lstrip().startswith("#"):
                start -= 1
            yield start, name
            if isinstance(node, ast.ClassDef) and sum(map(len, lines[start:end])) > SIZE:
                yield from _definitions(node.body, lines, name)
            yield end, owner
        floor = end


def read_json(data: bytes) -> Contents:
    """Placed by path, because a file saved on one line has no other places."""
    text = decode_text(data)
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return replace(read_code(data), kind=translatable("text, not valid JSON"))
    if isinstance(value, dict) and "nbformat" in value and isinstance(cells := value.get("cells"), list):
        sources = [tidy("".join(cell.get("source", ""))) for cell in cells]
        chunks = [chunk for number, source in enumerate(sources, 1) for chunk in prose(source, f"cell {number}")]
        return Contents(translatable("notebook"), amount(len(cells), "cell"), chunks)
    size = len(value) if isinstance(value, dict | list) else 1
    return Contents("JSON", amount(size, "entry"), list(_json_chunks(value, "$")) if size else [])


def _json_chunks(value: Any, path: str) -> Iterator[Chunk]:
    if not isinstance(value, dict | list):
        pieces = split(tidy(str(value)))
        yield from (Chunk(piece.strip(), shorten(path, 60), heading=shorten(path, 200)) for _, piece in pieces)
        return
    members = (
        [(f"{path}.{one_line(name)}", member) for name, member in value.items()]
        if isinstance(value, dict)
        else [(f"{path}[{index}]", member) for index, member in enumerate(value)]
    )
    batch: list[tuple[str, str]] = []
    used = 0
    for where, member in members:
        line = tidy(f"{where.removeprefix('$.')}: {json.dumps(member, ensure_ascii=False)}")
        if batch and used + len(line) > SIZE:
            yield _json_chunk(batch)
            batch, used = [], 0
        if len(line) > SIZE:
            yield from _json_chunks(member, where)
        else:
            batch.append((where, line))
            used += len(line) + 1
    if batch:
        yield _json_chunk(batch)


def _json_chunk(batch: list[tuple[str, str]]) -> Chunk:
    ends = dict.fromkeys(shorten(where, 60) for where, _ in (batch[0], batch[-1]))
    return Chunk("\n".join(line for _, line in batch), " to ".join(ends))
