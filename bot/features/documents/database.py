"""A file's tables as an SQLite database, and running one query on them that nobody vouches for."""

import re
import sqlite3
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from threading import Timer
from typing import Any

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.features.documents import readers
from greenroom.bot.features.documents.chunks import Contents, Table, Value
from greenroom.bot.features.documents.limits import MEGABYTE

SECONDS = 5
MEMORY = 512 * MEGABYTE  # SQLite counts it over the whole process
LONGEST_VALUE = MEGABYTE
LONGEST_QUERY = 10_000
MOST_COLUMNS = 1000
MOST_FILES = 8
RESULT_ROWS = 50
CELL_CHARS = 300
GROUPS = 40  # a column with no more values than this sorts the rows into groups
EXAMPLES = 3

_TOKEN = re.compile(r"""'(?:[^']|'')*'|`(?:[^`]|``)*`|\[[^\]]*\]|"(?:[^"]|"")*"|--[^\n]*|/\*.*?\*/|/""", re.DOTALL)
_ADDS_UP = re.compile(
    r"(?i)\b(?:sum|total|avg)\s*\(\s*(?:distinct\s+|cast\s*\(\s*)?(?:\w+\.)?(?:`(.+?)`|\[(.+?)\]|(\w+))\s*(?:\)|as\b)"
)
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


class BadQuery(UserError):
    """Why a query gave no result, in words from which its writer can mend it."""


@dataclass(frozen=True)
class Column:
    name: str
    numeric: bool = False
    unit: str = ""
    distinct: int = 0
    values: tuple[str, ...] = ()  # the commonest first: all of them if they make groups, or else a few
    strays: int = 0  # cells of a numeric column that hold words. They count as empty, and have a column of their own


@dataclass(frozen=True)
class Schema:
    """What is known of one table without opening the database."""

    title: str
    place: str
    rows: int
    columns: tuple[Column, ...]
    totals: tuple[int, ...] = ()  # the rows that were left out, because they sum up others


@dataclass(frozen=True)
class Schemas:
    tables: tuple[Schema, ...] = ()


@dataclass(frozen=True)
class Stored:
    """A table, and the database that holds it."""

    schema: Schema
    database: bytes
    number: int


@dataclass(frozen=True)
class Rows:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]  # the first of them
    count: int
    read: Mapping[str, set[str]]  # the tables that the query read, and which of their columns

    def lines(self, most: int = RESULT_ROWS) -> list[str]:
        shown = [" | ".join(row) for row in self.rows[:most]]
        rest = (
            [tr("(only the first {number} of {count:,} rows)", number=len(shown), count=self.count)]
            if len(shown) < self.count
            else []
        )
        return [" | ".join(self.header), *(shown or [tr("(no rows)")]), *rest]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def read_with_tables(name: str, data: bytes) -> tuple[Contents, Schemas, bytes]:
    """For the pool, from which a database comes back far more cheaply than its rows would."""
    contents = readers.read(name, data)
    return replace(contents, tables=()), *build(contents.tables)


def build(tables: Iterable[Table]) -> tuple[Schemas, bytes]:
    """Nothing for no tables."""
    schemas: list[Schema] = []
    with closing(sqlite3.connect(":memory:")) as database:
        for table in (table for table in tables if table.rows and len(table.header) <= MOST_COLUMNS):
            columns, cells = zip(*_columns(table), strict=True)
            types = (f"{quoted(one.name)} {'NUMERIC' if one.numeric else 'TEXT COLLATE NOCASE'}" for one in columns)
            database.execute(f"CREATE TABLE [table {len(schemas)}] ({', '.join(types)})")
            blanks = ", ".join("?" * len(columns))
            database.executemany(f"INSERT INTO [table {len(schemas)}] VALUES ({blanks})", zip(*cells, strict=True))
            schemas.append(Schema(table.name, table.place, len(table.rows), columns, table.totals))
        database.commit()
        return Schemas(tuple(schemas)), database.serialize() if schemas else b""


def _columns(table: Table) -> Iterable[tuple[Column, Sequence[Value]]]:
    taken = {name.casefold() for name in table.header}
    for name, unit, cells in zip(table.header, table.units, zip(*table.rows, strict=True), strict=True):
        numbers = [None if isinstance(cell, str) else cell for cell in cells]
        texts = [cell if isinstance(cell, str) else None for cell in cells]
        figures, strays = len(cells) - numbers.count(None), len(cells) - texts.count(None)
        if not figures or figures < strays:
            yield _column(name, cells, False, unit), cells
            continue
        # SQLite would count a word as 0 in an average, and as larger than any number.
        yield _column(name, numbers, True, unit, strays), [_storable(number) for number in numbers]
        if strays:
            while (name := f"{name} (text)").casefold() in taken:
                pass
            taken.add(name.casefold())
            yield _column(name, texts, False), texts


def _storable(number: float | None) -> float | None:
    return float(number) if number and abs(number) >= 2**63 else number


def _column(name: str, cells: Sequence[Value], numeric: bool, unit: str = "", strays: int = 0) -> Column:
    counts = Counter(cell for cell in cells if cell is not None)
    kept = counts.most_common(GROUPS if len(counts) <= GROUPS and not numeric else EXAMPLES)
    return Column(name, numeric, unit, len(counts), tuple(shorten(_shown(cell), 60) for cell, _ in kept), strays)


def run(sql: str, tables: Mapping[str, Stored]) -> Rows:
    """The result of one SELECT on the tables, under these names. It blocks for up to SECONDS. Raises BadQuery."""
    exact = _TOKEN.sub(_without_traps, sql.replace("\0", " "))
    read: dict[str, set[str]] = {}

    def authorise(action: int, table: str | None, column: str | None, *_: str | None) -> int:
        if action == sqlite3.SQLITE_READ and table and table.lower() in tables:
            read.setdefault(table.lower(), set()).add(column or "")
        return sqlite3.SQLITE_OK if action in _READING and column != "load_extension" else sqlite3.SQLITE_DENY

    with closing(sqlite3.connect(":memory:")) as database:
        alarm = Timer(SECONDS, database.interrupt)
        try:
            _open(database, tables)
            database.set_authorizer(authorise)
            alarm.start()
            cursor = database.execute(exact)
            if not read:
                raise BadQuery("The query reads none of the tables.")
            _check_sums(exact, [column for name in read for column in tables[name].schema.columns])
            rows = [list(map(_shown, row)) for row in islice(cursor, RESULT_ROWS)]
            header = [re.sub(r"`| \* 1\.0(?= /)", "", shorten(name, 80)) for name, *_ in cursor.description]
            return Rows(header, rows, len(rows) + sum(1 for _ in cursor), read)
        except MemoryError:
            raise BadQuery(f"The query needs over {MEMORY // MEGABYTE} MB of memory.") from None
        except (sqlite3.Error, UnicodeError) as error:
            late = str(error) == "interrupted"
            raise BadQuery(f"The query took over {SECONDS} s." if late else f"The query failed: {error}.") from None
        finally:
            alarm.cancel()
            if alarm.is_alive():
                alarm.join()


def _open(database: sqlite3.Connection, tables: Mapping[str, Stored]) -> None:
    """Private copies, in memory. Sorting may not spill into a file either."""
    database.executescript(f"PRAGMA hard_heap_limit = {MEMORY}; PRAGMA temp_store = MEMORY")
    files: dict[int, str] = {}
    for name, table in tables.items():
        if (file := files.get(id(table.database))) is None:
            file = files[id(table.database)] = f"file{len(files)}"
            database.execute(f"ATTACH ':memory:' AS {file}")
            database.deserialize(table.database, name=file)
        database.execute(f"ALTER TABLE {file}.[table {table.number}] RENAME TO {quoted(name)}")
    database.execute("PRAGMA query_only = ON")
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_VALUE)
    database.setlimit(sqlite3.SQLITE_LIMIT_SQL_LENGTH, LONGEST_QUERY)
    database.setlimit(sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH, CELL_CHARS)
    for name, statistic in {"median": statistics.median, "stddev": statistics.stdev}.items():
        database.create_aggregate(name, 1, _aggregate(statistic))


def _aggregate(statistic: Callable[[list[float]], float]) -> Any:
    class Aggregate(list[float]):
        def step(self, value: float | None) -> None:
            if value is not None:
                self.append(value + 0)  # a word fails the query

        def finalize(self) -> float | None:
            try:
                return statistic(self)
            except statistics.StatisticsError:
                return None

    return Aggregate


def _without_traps(token: re.Match[str]) -> str:
    """SQLite makes 7 / 2 come to 3, and takes a misspelt "Column" for a string, whose sum is 0."""
    text = token[0]
    if text == "/":
        return " * 1.0 /"
    return "`" + text[1:-1].replace('""', '"').replace("`", "``") + "`" if text[0] == '"' else text


def _check_sums(sql: str, columns: Sequence[Column]) -> None:
    """SQLite adds up words without complaint: `1,200 kg` counts as 1."""
    worded = {one.name.casefold() for one in columns} - {one.name.casefold() for one in columns if one.numeric}
    for found in _ADDS_UP.finditer(sql):
        if (name := found[1] or found[2] or found[3]).casefold() in worded:
            raise BadQuery(f"The column {quoted(name)} holds text, which cannot be added up.")


def _shown(value: object) -> str:
    if isinstance(value, float):  # without the noise that adding up binary fractions leaves in the last digits
        return f"{value:.2f}".rstrip("0").rstrip(".") if 1e10 <= abs(value) < 1e16 else f"{value:.12g}"
    return "(empty)" if value is None else shorten(str(value), CELL_CHARS)
