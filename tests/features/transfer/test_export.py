import json
import random
import zipfile
from dataclasses import replace
from io import BytesIO

from greenroom.bot.base.messages import Part
from greenroom.bot.features.transfer import bundle, limits
from tests.features.transfer.exports import as_json, chatgpt, stored
from tests.features.transfer.test_operator import run_import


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


async def test_forwards_and_cut_replies_are_shown_and_come_back(greenroom, tmp_path):
    ana, ben, services = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.services
    await ana.says("Look\nand this")
    asked, answered = await stored(greenroom, ana.dm)
    parts = (Part("forward", "I *won*.\n# Really", "Harbour [News]", "7"), Part("unseen", "a video", message="7"))
    changed = [replace(asked, parts=parts, pieces=(("7", 9),)), replace(answered, cut=True)]
    services.transcript.put(tx := services.redis.pipeline(), changed)
    await tx.execute()

    export = await ana.says("/export")

    page = file_of(export, ".md")[1].decode()
    assert "> and this\n\n*Forwarded from Harbour \\[News\\]*\n\n> I \\*won\\*.  \n> \\# Really" in page
    assert "*Sent with a video" in page and page.endswith("> Noted.\n\n*Cut off*\n")
    await ben.says("/import", files=[file_of(export, ".json")], jobs=True)
    his, reply = await stored(greenroom, ben.dm)
    assert his.whole_text == changed[0].whole_text and reply.cut
    assert not his.pieces and not his.parts[0].message, "ids of another chat's messages"

    services.transcript.remove(tx := services.redis.pipeline(), changed)
    await tx.execute()
    (file := tmp_path / "own.json").write_bytes(file_of(export, ".json")[1])
    await run_import(greenroom, file)
    assert [(t.parts, t.pieces, t.cut) for t in await stored(greenroom, ana.dm)] == [
        (t.parts, t.pieces, t.cut) for t in changed
    ]


async def test_an_export_is_the_same_however_it_is_paged(greenroom, monkeypatch):
    ana = greenroom.person("Ana")
    export = as_json([chatgpt(*"abcde"), chatgpt(*"fg", id="c2", at=1e9)])
    await ana.says("/import", files=[("c.json", export)], jobs=True)
    whole = await ana.says("/export")

    monkeypatch.setattr(bundle, "PAGE", 2)

    assert list((await ana.says("/export")).files.values()) == list(whole.files.values())
    assert said_in(whole) == [[*"fg"], [*"abcde"]]
