"""Whatever is stored is declared, and whoever stores it erases it."""

from collections import Counter

import pytest

from greenroom.bot import features as folders
from greenroom.bot.reply import feature
from greenroom.bot.store import Key
from tests import scan
from tests.features.cast.samples import as_json, card
from tests.features.transfer.exports import chatgpt
from tests.features.voice.sounds import sound
from tests.features.voice.test_pictures import picture

WORD, NAME = "marmalade", "Anastasia"
DIARY = '''
from greenroom.bot.base.messages import Notice
from greenroom.bot.reply import Feature, WholeKeys, command
from greenroom.bot.store import Key

DIARY = Key("diary:{account}", holds_words=True)


@command("Memory")
async def diary(request, entry: str):
    """Write in your diary."""
    request.tx.rpush(DIARY(request.author.id), entry)
    return Notice("Written.")


feature = Feature(commands=[diary], data=[WholeKeys(lambda wanted: map(DIARY, wanted.accounts))])
'''


async def use_every_feature(greenroom, ana):
    greenroom.model.reply = lambda request: f"Ah, {WORD}." if WORD in request.prompt else "Noted."
    greenroom.vendors.transcript = f"I said {WORD} aloud."
    said = [
        *(f"I like {WORD}", f"/remember {WORD} on toast", f"/ci Speak of {WORD}.", "/ci save jam", "/memory summary"),
        *(f"/wiki {WORD}", f"/midjourney a jar of {WORD}", "/math 2+2", "/checkin daily 9:00", "/voice on", "/link"),
        *("/export", "/usage", "/why", f"/create Jammy: You sell {WORD}.", f"/scene Juniper, {WORD} spills."),
        *(f"/iam {WORD} maker: sells {WORD}", f"/note More {WORD}.", f"/lore add jar: It holds {WORD}."),
        *(f"/remind in 2 days: buy {WORD}", f"/roll d20 for {WORD}"),
    ]
    said += [f"/system Praise {WORD}.", f"/retry more {WORD}", f"/edit Just {WORD}."]
    for text in said:
        await ana.says(text, jobs=True)
    await ana.says(files=[("voice.oga", sound(), "audio")], jobs=True)
    await ana.says(f"Is this {WORD}?", files=[("jar.jpg", picture(), "picture")])
    await ana.says(files=[(f"{WORD}.json", as_json(card()))])
    await ana.says("/import", files=[("conversations.json", as_json([chatgpt(f"Old {WORD}", "Yes")]))], jobs=True)
    await ana.says(files=[(f"{WORD}.txt", f"Boil the {WORD} for an hour.".encode())], group="kitchen", jobs=True)
    await ana.says(f"Juniper, see the {WORD}", files=[("jar.txt", f"The {WORD} is in the jar.".encode())], jobs=True)
    for text in (f"/qa where is the {WORD}?", f"Juniper, more {WORD}", f"just {WORD}, to nobody", f"/forget {WORD}"):
        await ana.says(text, "kitchen", jobs=True)
    await ana.says(f"/iam Cook: stirs {WORD}", "kitchen")
    await ana.says(f"/remind every day 9am: stir the {WORD}", "kitchen")
    await ana.says(f"/chain story hero={WORD}", "stage", jobs=True)


@pytest.mark.settings(elevenlabs_api_key="rig-vendor-key", scene_turns=2)
async def test_every_key_is_declared_and_forget_me_leaves_no_word(greenroom):
    ana, redis = greenroom.person(NAME), greenroom.services.redis
    await use_every_feature(greenroom, ana)

    await scan.check_declared(redis, WORD, NAME)
    held = {scan.declaration(name).split(":")[-1] for word in (WORD, NAME) for name in await scan.holding(redis, word)}
    assert held >= {"turns", "summaries", "buffer", "chunks", "chain", "checkin", "names", "{space}", "{code}"}
    assert "reminders" in held

    await ana.says("/forget me")
    await ana.says("/confirm", jobs=True)

    await scan.check_declared(redis)
    assert not await scan.holding(redis, WORD) | await scan.holding(redis, NAME)


async def test_the_scan_notices_what_it_is_there_for(greenroom):
    redis = greenroom.services.redis
    for name, complaint in (
        ("gr:chat:test:5:stray", "not declared"),
        ("gr:links", f"holds .'{WORD}"),
        ("gr:chat:test:5:buffer", "lives too long"),
    ):
        await redis.set(name, WORD)
        with pytest.raises(AssertionError, match=complaint):
            await scan.check_declared(redis, WORD)
        await redis.delete(name)


def test_no_key_is_declared_twice():
    feature.features()
    assert max(Counter(key(*"___") for key in Key.declared).values()) == 1


@pytest.fixture
def one_more_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "features" / "diary").mkdir(parents=True)
    (folder / "__init__.py").touch()
    (folder / "feature.py").write_text(DIARY)
    monkeypatch.setattr(folders, "__path__", [*folders.__path__, str(folder.parent)])
    cached = (feature.features, feature.all_commands, feature.all_jobs)
    for function in cached:
        function.cache_clear()
    yield
    for function in cached:
        function.cache_clear()


async def test_a_new_feature_is_one_folder_and_forget_me_reaches_it(one_more_folder, greenroom):
    ana, ben, redis = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.services.redis
    assert await ana.says(f"/diary {WORD}") == await ben.says(f"/diary {WORD}") == "Written."
    assert "/diary <entry>" in await ana.says("/help")

    await ana.says("/forget me")
    await ana.says("/confirm")

    assert await scan.holding(redis, WORD) == {f"gr:diary:{ben.id}"}
