"""Cards play as SillyTavern plays them: chance, groups, timers and depth."""

import json
from collections import Counter

import pytest

from greenroom.bot.features.cast.cards.reading import read_file
from greenroom.bot.features.cast.cards.writing import write_file
from greenroom.bot.personas import made
from greenroom.bot.personas.lore import Lore, Moment, select
from tests.features.cast.samples import as_json, card

EXTRAS = {"probability": 50, "useProbability": True, "group": "sky, sea", "group_weight": 7, "group_override": True}
EXTRAS |= {"sticky": 2, "cooldown": 3, "delay": 4, "position": 4, "depth": 1, "role": 2}
DEPTH_PROMPT = {"prompt": "{{char}} never lies.", "depth": 2, "role": "system"}


def entry(content, *keys, **extensions):
    return {"keys": list(keys), "constant": not keys, "content": content, "extensions": extensions}


def hob(*entries, **extensions):
    return [("hob.json", as_json(card(name="Hob", character_book={"entries": entries}, extensions=extensions)))]


def tally(*entries, ages=()):
    """How often each set of entries goes in, of 400 replies."""
    lore = Lore.model_validate([{"always": True} | entry for entry in entries])
    held = {lore.entries[at].mark: 1 for at in ages}
    chosen = (select([lore], [], len, 1000, moment=Moment(9, held, str(seed))) for seed in range(400))
    return Counter("".join(entry.content for entry in entries) for entries in chosen)


def test_chance_and_groups():
    rain, snow, fog = ({"content": content, "group": "weather"} for content in "rsf")
    assert tally({"content": "a", "probability": 0}) == {"": 400}
    assert 160 < tally({"content": "a", "probability": 50})["a"] < 240
    drawn = tally(rain | {"group_weight": 300}, snow)
    assert drawn.keys() == {"r", "s"} and 265 < drawn["r"] < 335
    override = {"group_override": True}
    assert tally(rain | override | {"order": 1}, snow | override | {"order": 2}, fog | {"order": 3}) == {"s": 400}
    assert tally(rain | override, snow | {"sticky": 4, "probability": 1}, ages=[1]) == {"s": 400}
    assert tally(rain | {"probability": 0}, snow) == {"s": 400}
    assert tally(rain, snow | {"group": "weather, cold"}, fog | {"group": "cold"}).keys() == {"rf", "s"}


async def test_timers_count_messages_and_go_with_the_reply_that_began_them(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    timed = [
        entry("STICKY", "bell", sticky=6),
        entry("COOL", "bell", cooldown=6),
        entry("BOTH", "bell", sticky=3, cooldown=3),
        entry("LATE", "bell", delay=6),
        entry("NEVER", probability=0),
        entry("UNTHROWN", "gull", probability=0, useProbability=False),
    ]
    assert "lore probabilities, lore timers" in await ana.says("/card", files=hob(*timed))
    await ana.says("/memory vector")  # timers do not depend on what is in view
    await ana.says("/settings recall off")

    async def fired(text):
        await ana.says(text)
        return " ".join(one["content"] for one in timed if one["content"] in model.last_prompt)

    assert await fired("bell") == "STICKY COOL BOTH"  # the second message, after the greeting
    assert await fired("bell") == "STICKY BOTH"
    assert await fired("bell") == "STICKY LATE"
    assert await fired("gull") == "UNTHROWN"
    assert await fired("bell") == "STICKY COOL BOTH LATE"
    assert await fired("/retry") == "STICKY COOL BOTH LATE"
    await ana.says("/undo")
    assert await fired("quiet") == ""
    assert await fired("bell") == "STICKY COOL BOTH LATE"
    await ana.says("/new")
    assert await fired("quiet") == ""


async def test_depth_puts_words_among_the_messages(greenroom):
    ana = greenroom.person("Ana")
    placed = [entry("LAST", position=4, depth=0), entry("MINE", position=4, depth=1, role=2), entry("USUAL", depth=0)]
    await ana.says("/card", files=hob(*placed, depth_prompt=DEPTH_PROMPT | {"depth": 3}))
    for text in ("one", "two", "three"):
        await ana.says(text)

    system, *_, two, reply, last = (message["content"] for message in greenroom.model.chats[-1].body["messages"])
    assert greenroom.model.last_prompt.count("never lies") == 1 and "USUAL" not in system
    assert (two, reply) == ("<guidance>\nHob never lies.\n</guidance>\nAna: two", "Noted.\nMINE")
    assert last.index("USUAL") < last.index("Ana: three") < last.index("LAST")


@pytest.mark.parametrize("shape", ["json", "yaml"])
def test_what_plays_is_exported_whole(shape):
    idle = {"probability": 30, "useProbability": False, "depth": 4, "position": 2, "sticky": 0}
    [(name, data)] = hob(entry("A", "a", **EXTRAS), entry("B", "b", **idle), depth_prompt=DEPTH_PROMPT)
    persona = read_file(data, name).persona
    file = write_file(persona, None, shape)
    again = read_file(file.data, file.name).persona

    assert [(one.probability, one.depth) for one in again.lore.entries] == [(50, 1), (100, None)]
    written = json.loads(write_file(again, None, "json").data)["data"]
    assert EXTRAS.items() <= written["character_book"]["entries"][0]["extensions"].items()
    assert idle.keys() <= written["character_book"]["entries"][1]["extensions"].keys()
    assert written["extensions"] == {"depth_prompt": DEPTH_PROMPT}
    assert written["alternate_greetings"] == ["The lamp is out."]


def test_a_world_file_spells_them_its_own_way():
    given = {"key": ["a"], "content": "A", "group": "g", "groupWeight": "7", "groupOverride": True, "sticky": None}
    given |= {"position": 4, "depth": None, "role": None, "probability": 25.0}
    [one] = read_file(as_json({"entries": {"0": given}}), "world.json").lore.entries
    assert (one.groups, one.group_weight, one.group_override, one.sticky) == (["g"], 7, True, 0)
    assert (one.depth, one.role, one.probability) == (4, "system", 25)


async def test_a_card_that_was_stored_with_these_fields_unread_plays_them(greenroom):
    ana, redis = greenroom.person("Ana"), greenroom.services.redis
    entries = [{"always": True, "content": "NEVER", "card": {"extensions": {"probability": 0}}}]
    kept = {"alternate_greetings": ["Go away."], "extensions": {"depth_prompt": DEPTH_PROMPT}}
    stored = {"id": "made/1", "name": "Hob", "instructions": "Hi.", "greeting": "Come in.", "card": kept}
    await redis.hset(made.MADE(ana.id), "made/1", json.dumps(stored | {"lore": {"entries": entries}}))
    await redis.set(made.STAMP(ana.id), "earlier")

    await ana.says("/persona Hob")
    await ana.says("hello")

    assert "Hob never lies." in greenroom.model.last_prompt and "NEVER" not in greenroom.model.last_prompt
    written = json.loads((await ana.says("/card json")).files["hob.json"])["data"]
    assert kept.items() <= written.items()
    assert written["character_book"]["entries"][0]["extensions"]["probability"] == 0
    await ana.says("/card edit Hob depth_prompt: none")
    await ana.says("hello")
    assert "never lies" not in greenroom.model.last_prompt
