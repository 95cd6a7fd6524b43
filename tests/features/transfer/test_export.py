import json
import random
import zipfile
from io import BytesIO

from greenroom.bot.features.transfer import limits
from tests.features.transfer.exports import as_json, chatgpt, stored


def file_of(answer, suffix):
    return next((name, data) for name, data in answer.files.items() if name.endswith(suffix))


def said_in(answer):
    document = json.loads(file_of(answer, ".json")[1])
    return [[turn["text"] for turn in conversation["turns"]] for conversation in document["conversations"]]


async def test_an_export_reads_well_and_imports_back(greenroom):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    greenroom.model.will_say("Ahoy, 2*3*4.")
    await ana.says("<b>Hello</b> ![x](https://example.org/x.png)")
    await ana.says("/remember I take tea.")
    await ana.says("/new")
    await ana.says("Again")

    export = await ana.says("/export")

    assert "4 turns in 2 conversations and 1 note" in export
    page = file_of(export, ".md")[1].decode()
    assert "**Ana**" in page and r"> \<b>Hello\</b> !\[x\](" in page and r"2\*3\*4" in page and "## Notes" in page
    assert "Nothing new" in await ana.says("/import", files=[file_of(export, ".json")], jobs=True)
    assert "4 turns in 2 conversations and 1 note" in await ben.says(
        "/import", files=[file_of(export, ".json")], jobs=True
    )
    hers, his = [
        sorted((turn.at.__round__(3), turn.name, turn.role, turn.text) for turn in await stored(greenroom, person.dm))
        for person in (ana, ben)
    ]
    assert hers == his
    back = file_of(await ben.says("/export json"), ".json")
    assert "Nothing new" in await ana.says("/import", files=[back], jobs=True)
    assert "Nothing new" in await ben.says("/import", files=[back], jobs=True)


async def test_an_export_holds_only_the_chat_itself(greenroom):
    ana, ben = greenroom.person("Ana", moderator=True), greenroom.person("Ben")
    await ana.says("My boat is Zorblatt.", "club", mentioned=True)
    await ana.says("What is my boat? My diary is under the stairs.", jobs=True)

    assert b"Zorblatt" not in b"".join((await ana.says("/export")).files.values())
    in_group = b"".join((await ana.says("/export", "club")).files.values())
    assert b"Zorblatt" in in_group and b"diary" not in in_group
    assert "Only a moderator" in await ben.says("/export", "club")
    assert "nothing to export" in await ben.says("/export")


async def test_choosing_a_format_and_a_conversation(greenroom):
    ana = greenroom.person("Ana")
    for text in ("First", "/new", "Second"):
        await ana.says(text)

    assert said_in(await ana.says("/export 1")) == [["First", "Noted."]]
    assert said_in(await ana.says("/export JSON current")) == [["Second", "Noted."]]
    assert [name[-3:] for name in (await ana.says("/export markdown")).files] == [".md"]
    assert "no conversation 3" in await ana.says("/export 3")
    assert "json, markdown" in await ana.says("/export pdf")


async def test_a_large_export_is_zipped_then_split_into_parts_that_import_back(greenroom, monkeypatch):
    ana, ben, noise = greenroom.person("Ana"), greenroom.person("Ben"), random.Random(1)
    words = [noise.randbytes(150).hex() for _ in range(40)]
    await ana.says("/import", files=[("c.json", as_json([chatgpt(*words)]))], jobs=True)

    monkeypatch.setattr(limits, "UPLOAD_LIMIT", 25_000)
    (packed,) = (await ana.says("/export")).files.values()
    assert [name.partition(".")[2] for name in zipfile.ZipFile(BytesIO(packed)).namelist()] == ["json", "md"]

    monkeypatch.setattr(limits, "UPLOAD_LIMIT", 7_000)
    export = await ana.says("/export")
    assert len(export.posts) == len(export.files) > 1 and max(map(len, export.files.values())) <= 7_000
    await ben.says("/import", files=list(export.files.items()), jobs=True)
    turns = await stored(greenroom, ben.dm)
    assert [turn.text for turn in turns] == words and len({turn.conversation for turn in turns}) == 1
