"""What the model is shown for a question, and what code says about how much that was."""

import json
import re

import pytest

from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.pages import Pages, pages_and_wish
from greenroom.bot.index import IndexDown
from tests.features.documents import files
from tests.features.documents.test_chat import sources
from tests.features.lookups.helpers import asked, script

NOTES = ("notes.txt", b"Essay due 3 May.\nBring the lab coat.\nRoom 12 is shut.\nAsk Ivo for the key.")
FILLER = "The tide came in over the flats again.\n" * 20
ORDERS = [
    (f"R{number:04}", ("North", "South", "East")[number * number % 5 % 3], number * 37 % 900) for number in range(600)
]
SALES = ("sales.csv", "\n".join(["Order,Region,Amount", *(",".join(map(str, row)) for row in ORDERS)]).encode())
TOTAL, NORTH = sum(row[2] for row in ORDERS), sum(row[1] == "North" for row in ORDERS)


def book(**pages):
    return "book.pdf", files.pdf(*(pages.get(f"p{page}", f"Tale {page}.\n{FILLER}") for page in range(1, 41)))


async def test_files_that_fit_are_given_whole_whatever_is_asked(greenroom):
    ana = greenroom.person("Ana")
    await ana.says(files=[NOTES, ("marks.csv", b"Name,Maths,Physics\nAnn,71,64\nBo,88,90\nCy,55,60")], jobs=True)
    for question in ("any deadlines?", "explain it simply", "who did best?", "frag mich ab", "クイズを出して"):
        answer = await ana.says(f"/qa {question}")
        assert NOTES[1].decode() in sources(greenroom) and "Bo | 88 | 90" in sources(greenroom)
        assert answer.speakers and "only part" not in answer


@pytest.mark.settings(context_tokens=4000)
async def test_a_long_file_is_sampled_or_searched_and_code_says_how_much_was_read(greenroom, monkeypatch):
    ana, model = greenroom.person("Ana"), greenroom.model
    beloved = "Beloved is about Sethe, who fled from Sweet Home."
    await ana.says(files=[book(p3="The set books are Middlemarch and Beloved.", p27=beloved)], jobs=True)
    for question in ("quiz me", "hazme un examen", "проверь меня"):
        answer = await ana.says(f"/qa {question}")
        pages = {int(page) for page in re.findall(r"book.pdf, p. (\d+)", sources(greenroom))}
        assert {1, 40} < pages and f"read only part: {len(pages)} of the 40 passages of book.pdf." in answer

    script(model, "Middlemarch and Beloved [1].")
    for follow_up in ("and the second one?", "a drugi?"):
        await ana.says("/new")
        await ana.says("/qa what are the set books?")
        await ana.says(f"/qa {follow_up}")
        assert beloved in sources(greenroom)

    async def down(*_):
        raise IndexDown("it is switched off")

    (document,) = await library.in_chats(greenroom.services.redis, [ana.id])
    await greenroom.services.index.remove_chunks(document.id)  # as after a restore
    for _ in range(2):
        await ana.says("/new")
        assert "being rebuilt" in await ana.says("/qa who fled from Sweet Home?") and beloved in sources(greenroom)
        monkeypatch.setattr(greenroom.services.index, "_read", down)


@pytest.mark.settings(context_tokens=3000)
async def test_a_table_is_computed_on_by_the_models_query_or_else_by_code(greenroom):
    ana, model, redis = greenroom.person("Ana"), greenroom.model, greenroom.services.redis
    await ana.says(files=[SALES], jobs=True)
    await ana.says("how much is that in all?")
    assert f"SUM(Amount) | {TOTAL}" in sources(greenroom) and len(model.chats) == 1

    query = "SELECT COUNT(*) FROM Sales WHERE \"Region\" = 'north'"
    script(
        model, TableQuery=lambda seen: {"sql": query if "no such column" in seen else 'SELECT SUM("Sum") FROM sales'}
    )
    answer = await ana.says("/qa how many orders came from North?")
    assert "'North'" in asked(model, "TableQuery")[0] and f"COUNT(*)\n{NORTH}" in sources(greenroom)
    assert answer.endswith(f"Computed over all 600 rows of sales.csv (rows 2–601).\n\n{query}\nCOUNT(*)\n{NORTH}")
    assert "R0001" not in sources(greenroom)

    for useless in ("No idea.", {"sql": ""}, {"sql": "SELECT 12345"}, {"sql": "DELETE FROM sales"}):
        script(model, TableQuery=useless)
        answer = await ana.says("/qa ¿cuánto suma todo?")
        for shown in (answer, sources(greenroom)):
            assert f"SUM(Amount) | {TOTAL}" in shown and f"North | {NORTH} | " in shown
        assert "Computed over all 600 rows" in answer and "read only part" in answer

    # As a file was stored before tables were: with its passages alone.
    (document,) = await library.in_chats(redis, [ana.id])
    record = json.loads(await redis.get(library.RECORD(document.id)))
    await redis.set(library.RECORD(document.id), json.dumps(record | {"tables": 0, "size": 0, "characters": 0}))
    await redis.delete(library.TABLES(document.id), library.SCHEMAS(document.id))
    answer = await ana.says("/qa what is the total amount?")
    assert f"SUM(Amount) | {TOTAL}" in answer and "all 600 rows of sales.csv (rows 2–601)" in answer

    await ana.presses(await ana.says("/docs delete all"), "Confirm")
    assert not await redis.keys("gr:document:*")


async def test_a_query_joins_files_and_says_what_it_left_out(greenroom):
    ana = greenroom.person("Ana")
    marks = ("marks.csv", b"Name;Mark\nAnn;7,5\nBo;absent\nCy;8,5\nDi;5\nTotal;21")
    await ana.says(files=[marks, ("classes.csv", b"Name,Class\nAnn,A\nBo,A\nCy,A\nDi,B")], jobs=True)
    script(
        greenroom.model, TableQuery={"sql": "SELECT Class, AVG(Mark) FROM marks JOIN classes USING (Name) GROUP BY 1"}
    )
    answer = await ana.says("/qa what is each class's average?")
    assert answer.endswith("A | 8\nB | 5") and "all 4 rows of marks.csv" in answer and "of classes.csv" in answer
    assert "summing up other rows: row 6." in answer and "Mark, as not numbers: 1 cell." in answer


@pytest.mark.parametrize(
    ("text", "runs"),
    {
        "3-5 in three bullets": "3-5",
        "2-3, 7-8": "2-3 7-8",
        "pages 2 and 5": "2-2 5-5",
        "page 2 and page 5, 3 bullets": "2-2 5-5",
        "pp. 3 to 10 in 2 sentences": "3-10",
        "in German, 3–5": "3-5",
        "Seiten 3 bis 5 auf Deutsch": "3-5",
        "from page 4 to the end": "4-end",
        "p7": "7-7",
        "4 in French": "4-4",
        "the first 3 pages": "1-3",
        "printed pages iii-2": "iii-2",
        "chapter 2": "",
        "chapters 2-3": "",
        "top 3": "",
        "3 bullets": "",
        "3-5 short sentences": "",
        "in 2 pages": "",
        "briefly, 100 words": "",
        "like I am 5": "",
    }.items(),
)
def test_pages_are_told_from_the_numbers_of_a_wish(text, runs):
    assert pages_and_wish(text)[0] == Pages([tuple(run.split("-")) for run in runs.split()], "printed" in text)


async def test_a_summary_takes_wishes_and_several_ranges_and_printed_numbers(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    pages = [f"This is fact{page}.\nIt is true.\n" + f"{page - 2}" * (page > 2) for page in range(1, 13)]
    await ana.says(files=[NOTES], jobs=True)
    await ana.says(files=[("reader.pdf", files.pdf(*pages))], jobs=True)
    for request, facts, line in [
        ("in three bullets", range(1, 13), "all of it (12 pages)."),
        ("reader.pdf top 3", range(1, 13), "all of it (12 pages)."),
        ("reader 3-5 in three bullets", [3, 4, 5], "pages 3–5 (printed 1–3)."),
        ("pages 3-4, 7 of reader.pdf in French", [3, 4, 7], "pages 3–4, 7 (printed 1–2, 5)."),
        ("reader.pdf printed pages 3-5", [5, 6, 7], "pages 5–7 (printed 3–5)."),
        ("the last 2 pages", [11, 12], "pages 11–12 (printed 9–10)."),
    ]:
        assert (await ana.says(f"/summarize {request}")).endswith(f"Summarised: reader.pdf, {line}")
        assert re.findall(r"fact(\d+)", sources(greenroom)) == list(map(str, facts))
        assert model.last_prompt.endswith(request)
    assert "Did you mean reader.pdf?" in await ana.says("/summarize raeder.pdf in French")
    assert await ana.says("/summarize printed page 40") == "No page of reader.pdf is printed 40."
