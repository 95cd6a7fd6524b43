import asyncio
import json
import os
import sys
from dataclasses import asdict

import pytest

from greenroom.bot.base.messages import Chat, Person, UserError
from greenroom.bot.features.transfer.bundle import ENDINGS, render
from greenroom.transfer import import_files, pages_in
from tests.features.transfer.exports import as_json, chatgpt, discord, discord_message, stored, telegram
from tests.harness import Actor, staged


async def run_import(greenroom, path, chat="", persona_is=""):
    async def progress(*_):
        pass

    return "\n".join([line async for line in import_files(greenroom.services, [path], chat, persona_is, progress)])


async def held_in(services, chat):
    return [page async for page in pages_in(services, chat)]


def comparable(held):
    """Every field of every turn, with ids replaced by what they point to."""
    turns = {turn.id: turn for each in held for turn in each.turns}

    def fields(turn):
        drew_on = [other.at for other in turns.values() if any(low <= other.id <= high for low, high in turn.drew_on)]
        answers = [turns[asked].text for asked in turn.answers]
        rounded = {"at": round(turn.at, 3), "drew_on": sorted(round(at, 3) for at in drew_on)}
        return asdict(turn) | rounded | {"id": 0, "answers": answers}

    return [(each.chat.id, each.conversation.notes, [fields(turn) for turn in each.turns]) for each in held]


async def test_everything_comes_back_whole(greenroom, tmp_path):
    ana, other = greenroom.person("Ana", moderator=True), greenroom.services.personas.all()[1]
    await ana.says("My boat is called Zorblatt.", "club", mentioned=True, jobs=True)
    await ana.says("/remember I take tea.")
    greenroom.model.will_say("Your boat is called Zorblatt.")
    for text in ("What is my boat called?", "And its colour?", "/new", f"{other.name}, hello"):
        await ana.says(text)
    before = await held_in(greenroom.services, "")
    pieces = [render(page, last, "json", None) for page, last in zip(before, [None, *before], strict=False)]
    (file := tmp_path / "all.json").write_bytes(b"".join(pieces) + ENDINGS["json"])
    assert any(turn.drew_on for each in before for turn in each.turns)

    async with staged(tmp_path / "second") as second:
        await second.person("Zoe", platform="other").says("This takes the first ids.")
        with pytest.raises(UserError, match="holds 2 chats"):
            await run_import(second, file, "terminal")
        await run_import(second, file)

        after = [each for each in await held_in(second.services, "") if each.chat.platform == "test"]
        assert sorted(comparable(after), key=str) == sorted(comparable(before), key=str)
        assert (await run_import(second, file)).count("Nothing new") == 2
        await Actor(second, ana.person).says("What is my boat called?")
        assert "Zorblatt" in second.model.last_prompt and "I take tea" in second.model.last_prompt

        moved = Actor(second, ana.person)
        await moved.presses(await moved.says("/forget Zorblatt", greenroom.group("club")), "Confirm")
        assert not [turn for turn in await stored(second, ana.dm) if "Zorblatt" in turn.text]

    assert "Nothing new" in await run_import(greenroom, file, ana.dm.id)
    assert comparable(await held_in(greenroom.services, "")) == comparable(before)


async def test_real_accounts_are_kept_and_a_chat_is_private_unless_known_to_be_a_group(greenroom, tmp_path):
    file = tmp_path / "export.json"
    file.write_bytes(as_json(telegram(("Ana", 1, "My boat is called Zorblatt."), ("Ben", 2, "Fine."))))
    await run_import(greenroom, file, "telegram:-77", "user2")
    export = discord(discord_message(0, "ana", 1, "hello"))
    export["channel"]["type"] = "GuildTextChat"
    file.write_bytes(as_json(export))
    await run_import(greenroom, file, "discord:2")
    assert "counts as a DM" in await run_import(greenroom, file, "discord:3")

    turns = [turn for each in await held_in(greenroom.services, "") for turn in each.turns]
    assert [(turn.chat, turn.author, turn.private) for turn in turns] == [
        ("discord:2", "discord:1", False),
        ("discord:3", "discord:1", True),
        ("telegram:-77", "telegram:1", False),
        ("telegram:-77", greenroom.services.personas.all()[0].id, False),
    ]
    in_private = Chat("test:9", "telegram:1", private=True)
    await Actor(greenroom, Person("telegram:1", "Ana")).says("What is my boat called?", in_private)
    assert "Zorblatt" in greenroom.model.last_prompt
    for chat, advice in [("", "--chat"), ("general", "is not a chat")]:
        with pytest.raises(UserError, match=advice):
            await run_import(greenroom, file, chat)
    with pytest.raises(UserError, match="cannot be read"):
        await run_import(greenroom, tmp_path / "gone.json", "terminal")


async def test_what_the_operator_puts_in_a_dm_is_its_persons_to_erase(greenroom, tmp_path):
    ana = greenroom.person("Ana")
    await ana.says("Hello")
    (file := tmp_path / "conversations.json").write_bytes(as_json([chatgpt("My boat is Zorblatt.", "Fine.")]))
    await run_import(greenroom, file, ana.dm.id)
    assert (await stored(greenroom, ana.dm))[0].line == "Ana: My boat is Zorblatt."

    await ana.presses(await ana.says("/forget me"), "Confirm")
    assert not await stored(greenroom, ana.dm)


async def test_the_command_line_beside_a_running_bot(greenroom, tmp_path):
    async def command(*arguments):
        variables = {"GREENROOM_DATA_DIR": str(greenroom.settings.data_dir), "GREENROOM_TIMEZONE": "UTC"}
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", "from greenroom.cli import main; main()", *arguments),
            cwd=tmp_path,
            env=os.environ | variables | {"OPENAI_BASE_URL": greenroom.settings.openai_base_url},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        output, complaints = await process.communicate()
        return process.returncode, (output or complaints).decode()

    ana = greenroom.person("Ana")
    await ana.says("Hello")
    (tmp_path / "in.json").write_bytes(as_json([chatgpt("My boat is called Zorblatt.", "Fine.")]))

    status, receipt = await command("import", "in.json", "--chat", ana.dm.id)
    assert status == 0 and "Imported 2 turns" in receipt
    await ana.says("What is my boat called?")
    assert "Zorblatt" in greenroom.model.last_prompt

    (_, printed), written = await asyncio.gather(command("export"), command("export", "out.md"))
    assert written == (0, "Exported 6 turns in 2 conversations to out.md.\n")
    assert json.loads(printed)["conversations"][0]["turns"][0]["at"] == "2024-03-03T16:05:00Z"
    assert "### Sunday 3 March 2024" in (tmp_path / "out.md").read_text()
