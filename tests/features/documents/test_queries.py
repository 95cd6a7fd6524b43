"""A query may read its tables and do nothing else, and its numbers are true."""

import pytest

from greenroom.bot.features.documents import database
from greenroom.bot.features.documents.chunks import Table
from greenroom.bot.features.documents.database import BadQuery, Stored
from greenroom.bot.features.documents.stored_tables import _from_chunks
from greenroom.bot.features.documents.tables import table

ODD = 'Net "due"); DROP TABLE t; --'
ROWS = [("a/b", 7, 0.1, "1,200 kg"), ("c", 2, 0.2, "3 kg"), ("d", None, "n.k.", "5 kg")]
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


def run(sql):
    schemas, data = database.build([Table("", "rows 2–4", ("Name", "Count", ODD, "Mass"), ("",) * 4, ROWS)])
    return database.run(sql, {"t": Stored(schemas.tables[0], data, 0)})


@pytest.mark.parametrize(
    ("selected", "value"),
    {
        "SUM(Count) / COUNT(Count) FROM t": "4.5",
        f"SUM({database.quoted(ODD)}) FROM t": "0.3",
        f"AVG({database.quoted(ODD)}) FROM t": "0.15",
        "Count FROM t WHERE Name = 'A/b';": "7",
        "MEDIAN(Count) FROM t": "4.5",
        "12345678901.25 + Count FROM t": "12345678908.25",
    }.items(),
)
def test_arithmetic_is_as_people_mean_it(selected, value):
    assert run(f"SELECT {selected}").rows[0] == [value]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM t",
        "SELECT * FROM t; DROP TABLE t",
        "ATTACH '{file}' AS other",
        "VACUUM INTO '{file}'",
        "PRAGMA query_only = OFF",
        "SELECT * FROM t, pragma_database_list",
        "SELECT load_extension('{file}') FROM t",
        "SELECT zeroblob(900000000) FROM t",
        "SELECT 316422",
        'SELECT SUM("Cuont") FROM t',
        "SELECT SUM(Mass) FROM t",
        'SELECT AVG(CAST("Mass" AS REAL)) FROM t',
    ],
)
def test_what_is_no_true_reading_is_refused(sql, tmp_path):
    with pytest.raises(BadQuery):
        run(sql.format(file=tmp_path / "made.db"))
    assert not list(tmp_path.iterdir())


def test_time_and_memory_are_capped(monkeypatch):
    monkeypatch.setattr(database, "SECONDS", 60)
    with pytest.raises(BadQuery, match="MB of memory"):
        run(f"{ENDLESS} SELECT zeroblob(900000) || i FROM n CROSS JOIN t ORDER BY 1")
    monkeypatch.setattr(database, "SECONDS", 0.05)
    with pytest.raises(BadQuery, match="took over"):
        run(f"{ENDLESS} SELECT COUNT(*) FROM n, t")


def test_a_long_result_says_that_it_was_cut():
    assert run("SELECT * FROM t a, t b, t c, t d").lines()[-1] == "(only the first 50 of 81 rows)"


@pytest.mark.parametrize("count", [1, 3, 400])
@pytest.mark.parametrize("top", [[["Name", "Note", "Sum"]], [["Budget"], [], ["Name", "Note", "Sum"]], []])
def test_a_table_is_read_back_from_its_passages(count, top):
    rows = [[f"item {n}", "a|b" * (n % 2), str(n * n + 11)] if n % 7 != 1 else [] for n in range(count)]
    found = table([*top, *rows], "sheet One, two")
    assert [one.rows for one in _from_chunks(found.chunks)] == [one.rows for one in found.tables]


def test_a_table_with_a_row_that_cannot_be_read_back_is_not_computed_on():
    rows = [[f"item {n}", "long " * 300 * (n == 50), str(n)] for n in range(200)]
    assert not list(_from_chunks(table([["Name", "Note", "Sum"], *rows]).chunks))
