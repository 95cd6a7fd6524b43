"""The tables of stored documents, under the names that a query calls them by."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from greenroom.bot.base.text import fold
from greenroom.bot.features.documents import database, library
from greenroom.bot.features.documents.chunks import Chunk, Table
from greenroom.bot.features.documents.database import Schema, Schemas, Stored
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.tables import table
from greenroom.bot.store import Store, Transaction, pack, unpack

_ROWS = re.compile(r"(?:(.*), )?rows? (\d+)(?:–(\d+))?")


@dataclass(frozen=True)
class NamedTable:
    name: str
    document: Document
    number: int  # among the document's tables
    schema: Schema


async def tables_of(redis: Store, documents: Sequence[Document]) -> list[NamedTable]:
    """The tables of the first documents that have any, as many as one query can open."""
    found: dict[str, NamedTable] = {}
    holders = [document for document in documents if document.ready and (document.tables or document.tabular)]
    for document in holders[: database.MOST_FILES]:
        raw = await redis.get(library.SCHEMAS(document.id))
        schemas = (unpack(Schemas, raw) if raw else await _recover(redis, document)).tables
        stem = document.name.rpartition("/")[2].rsplit(".", 1)[0]
        for number, schema in enumerate(schemas):
            name = wanted = _identifier(f"{stem} {schema.title}" if schemas[1:] else stem)
            copies = 1
            while name in found:
                name = f"{wanted}_{(copies := copies + 1)}"
            found[name] = NamedTable(name, document, number, schema)
    return list(found.values())


def _identifier(text: str) -> str:
    name = "_".join(re.findall(r"[^\W_]+", fold(text)))[:40]
    return name if name[:1].isalpha() and not name.startswith("sqlite") else f"t_{name}"


async def opened(redis: Store, tables: Sequence[NamedTable]) -> dict[str, Stored]:
    """Without those of a document that has been deleted meanwhile."""
    ids = {one.document.id for one in tables}
    files = {document: await library.read_bytes(redis, library.TABLES(document)) for document in ids}
    return {
        one.name: Stored(one.schema, files[one.document.id], one.number) for one in tables if files[one.document.id]
    }


async def _recover(redis: Store, document: Document) -> Schemas:
    """For a sheet of which only the passages were stored. They are read back into tables once."""
    chunks = [chunk async for chunk in library.chunks_of(redis, document.id)]
    schemas, data = await asyncio.to_thread(lambda: database.build(_from_chunks(chunks)))

    def keep(tx: Transaction) -> None:
        tx.set(library.SCHEMAS(document.id), pack(schemas)).delete(library.TABLES(document.id))
        for piece in library.pieces(data):
            tx.rpush(library.TABLES(document.id), piece)

    await library.change(redis, document.id, keep)
    return schemas


def _from_chunks(chunks: Sequence[Chunk]) -> Iterator[Table]:
    placed = [(place, chunk) for chunk in chunks if (place := _ROWS.fullmatch(chunk.place))]
    for sheet, group in groupby(placed, lambda pair: pair[0][1] or ""):
        runs = [(int(place[2]), int(place[3] or place[2]), chunk.text.split("\n")) for place, chunk in group]
        if cells := _sheet(runs):
            yield from table(cells, sheet, heading=sheet.removeprefix("sheet ")).tables


def _sheet(runs: Sequence[tuple[int, int, list[str]]]) -> list[list[str]] | None:
    """The cells, from each passage's first row, last row and lines. None unless every row can be read back."""
    header, (first, last, lines) = runs[-1][2][0], runs[-1]
    body = [run for run in runs if run[2][0] == header and run[2][1:]]
    repeats = len(body) > 1 or (bool(body) and first > 1 and len(lines) - 1 <= last - first + 1)
    if repeats and len(body) == 1 and len(lines) - 1 < last - first + 1:
        repeats = not re.search(r"(?:^|\| )[-\d.,]+(?: \||$)", header)  # beside empty rows, it may be a row of data
    titles = runs[: len(runs) - len(body)] if repeats else []
    if repeats and runs[len(titles) :] != body:
        return None
    # A row that was too long for a passage was stored as `name: value` lines, which cannot be told from its cells.
    if any(len(lines) > last - first + 1 for first, last, lines in (titles if repeats else runs)):
        return None
    if any(len(lines) - 1 > last - first + 1 for first, last, lines in body):
        return None
    cells: list[list[str]] = []
    for run in runs:
        first, _, lines = run
        if repeats and run is body[0]:
            first -= 1
        elif repeats and lines[0] == header:
            lines = lines[1:]
        cells += [[]] * (first - 1 - len(cells)) if not cells else []
        cells += [[cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)] for line in lines]
    width = header.count("|") - header.count("\\|") + 1
    return None if repeats and width == 1 and any(row[1:] for row in cells) else cells  # cut at decimal commas
