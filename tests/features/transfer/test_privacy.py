import pytest

from greenroom.bot.base.messages import Chat, UserError
from tests.features.transfer.exports import (
    as_json,
    chatgpt,
    claude,
    discord,
    discord_message,
    pippa,
    stored,
    tavern,
    tavern_row,
    telegram,
    telegram_message,
    whatsapp,
    zipped,
)
from tests.features.transfer.test_import import imports
from tests.features.transfer.test_operator import run_import

FORMATS = {
    "chatgpt": lambda texts: as_json([chatgpt(*texts, title="Zorblatt")]),
    "claude": lambda texts: as_json([claude(*texts)]),
    "whatsapp": lambda texts: whatsapp(*((5, "Ana", text) for text in texts)),
    "telegram": lambda texts: as_json(telegram(*(("Ana", 1, text) for text in texts))),
    "discord": lambda texts: as_json(discord(*(discord_message(n, "ana", 1, text) for n, text in enumerate(texts)))),
    "tavern": lambda texts: tavern(*(tavern_row("Ana", text) for text in texts)),
    "pippa": lambda texts: pippa(*texts),
}
SAID = ["Hello", "Ahoy", "My boat is Zorblatt.", "Rain today", "See you"]


async def words_in(greenroom, chat):
    return [turn.whole_text for turn in await stored(greenroom, chat)]


async def test_what_was_erased_stays_out_whoever_imports_it_again(greenroom, tmp_path):
    ana, ben = greenroom.person("Ana", moderator=True), greenroom.person("Ben", moderator=True)
    for name, export in FORMATS.items():
        await imports(ana, export(SAID[:3]), group=name)
    await ana.presses(await ana.says("/forget Zorblatt"), "Confirm")

    for name, export in FORMATS.items():
        receipt = await imports(ben, export(SAID), group=name)
        assert "Imported 2 turns" in receipt and "1 turn that had been erased here stayed out" in receipt, name
        (file := tmp_path / name).write_bytes(export(SAID))
        assert "Nothing new" in await run_import(greenroom, file, greenroom.group(name).id)
        assert await words_in(greenroom, greenroom.group(name)) == [*SAID[:2], *SAID[3:]]

    redis = greenroom.services.redis
    marks = await redis.sunion(await redis.keys("gr:chat:*:erased_lines"))
    assert len(marks) == len(FORMATS) and not any(character.isalpha() for mark in marks for character in mark.decode())


async def test_erased_lines_stay_out_when_edited_or_read_in_another_zone(greenroom):
    ana = greenroom.person("Ana")
    for name in ("whatsapp", "telegram"):
        await imports(ana, FORMATS[name](SAID))
    await ana.presses(await ana.says("/forget Zorblatt"), "Confirm")
    assert "Kathmandu" in await ana.says("/settings timezone Asia/Kathmandu")

    assert "Nothing new" in await imports(ana, FORMATS["whatsapp"](SAID))
    assert "Nothing new" in await imports(ana, FORMATS["telegram"]([text.replace("boat", "ship") for text in SAID]))


async def test_what_was_said_here_and_erased_comes_back_from_no_export(greenroom):
    ana = greenroom.person("Ana")
    greenroom.model.will_say("**Zorblatt** is a fine name.")
    await ana.says("My boat is Zorblatt.")
    asked, answered = await stored(greenroom, ana.dm)
    (own,) = (await ana.says("/export json")).files.values()
    messages = [
        telegram_message(0, "Ana", 1, asked.text, date_unixtime=int(asked.at)),
        telegram_message(1, "Bot", 9, "Zorblatt is a fine name.", date_unixtime=int(answered.at) + 2),
    ]
    await ana.presses(await ana.says("/forget Zorblatt"), "Confirm")

    for export in (own, telegram(messages=messages, type="bot_chat", id=9)):
        assert "2 turns that had been erased here stayed out" in await imports(ana, export)
    assert not await stored(greenroom, ana.dm)


def account(*chats):
    return as_json({"chats": {"list": list(chats)}})


SAVED = telegram(("Ana", 1, "My diary"), type="saved_messages", id=1)
OTHER_CHANNEL = discord(discord_message(0, "ana", 1, "My diary")) | {"channel": {"id": "3"}}
SEVERAL = [
    account(SAVED, telegram(("Ana", 1, "Ahoy"))),
    account(SAVED),
    as_json([chatgpt("My diary"), chatgpt("Ahoy", id="c2")]),
    as_json([claude("My diary"), claude("Ahoy", id="c2")]),
    zipped({"a.json": FORMATS["discord"](SAID), "b.json": as_json(OTHER_CHANNEL)}),
    zipped({"WhatsApp a.txt": whatsapp((1, "Ana", "My diary")), "WhatsApp b.txt": whatsapp((2, "Ana", "Ahoy"))}),
    zipped({"a.jsonl": FORMATS["tavern"](SAID), "b.json": pippa("My diary")}),
]


async def test_several_chats_are_never_poured_into_a_group(greenroom, tmp_path):
    ana = greenroom.person("Ana", moderator=True)
    for export in SEVERAL:
        refusal = await imports(ana, export, group="club")
        assert "Nothing was imported" in refusal and "private chat" in refusal
    assert not await stored(greenroom, greenroom.group("club"))
    assert "in 2 conversations" in await imports(ana, SEVERAL[0])

    (file := tmp_path / "result.json").write_bytes(
        account(SAVED, telegram(("Ana", 1, "Ahoy"), type="private_supergroup"))
    )
    for chat in ("telegram:-5", "discord:5"):
        with pytest.raises(UserError, match="holds 2 chats"):
            await run_import(greenroom, file, chat)
    assert "1 of other chats" in await run_import(greenroom, file, "telegram:-10077")
    assert await words_in(greenroom, Chat("telegram:-10077", "", private=False)) == ["Ahoy"]
