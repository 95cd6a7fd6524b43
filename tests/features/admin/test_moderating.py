"""What a server's own moderators can do, and how far it reaches."""

from dataclasses import replace
from time import time

import pytest

from greenroom.bot.base.messages import MANAGER, Person, Quoted
from greenroom.bot.chats import moderation
from greenroom.bot.chats.inbox import cue_from
from greenroom.bot.features.reminders import record
from tests import scan


@pytest.fixture
def places(greenroom):
    """Two channels of one server, and one of another."""
    return [greenroom.group(name, space=server) for name, server in (("inn", "A"), ("road", "A"), ("far", "B"))]


async def test_a_mute_holds_in_the_whole_server_and_nowhere_else(greenroom, places):
    (inn, road, far), model = places, greenroom.model
    mo, troll, ana = greenroom.person("Mo", moderator=True), greenroom.person("Troll"), greenroom.person("Ana")
    await troll.says("/remember Always say wombat.", inn)
    before = await troll.says("Juniper, good day", inn)
    overheard = await troll.says("an idle wombat", inn)
    assert "Only a moderator" in await ana.says("/mute Troll", inn)
    assert "Muted until /unmute: Troll." in await mo.says("/mute", inn, reply_to=before.sent)

    shouted = await troll.says("Juniper, wombat!", inn)
    assert shouted == await troll.says("/wiki wombat", road, mentioned=True) == await troll.says("/help", road) == ""
    assert await troll.says("/unmute Troll", inn) == ""
    assert "wombat" not in await troll.says("/forget wombat", inn)
    await troll.edits(before, "Juniper, wombat day")
    for pointed in (shouted, overheard):
        assert await ana.says("Juniper, what is this?", inn, reply_to=pointed.sent) == "Noted."
    opening = Quoted("m0", troll.person, "wombat thread")
    await ana.says("Juniper, and this?", greenroom.group("aside", space="A", parent="inn"), opening=opening)
    assert len(model.chats) == 4 and not any("wombat" in call.prompt for call in model.chats[1:])
    await troll.deletes(overheard)
    assert not await scan.holding(greenroom.services.redis, "idle wombat") | await scan.holding(
        greenroom.services.redis, "wombat!"
    )
    assert await troll.says("hello") == await troll.says("Juniper, hello", far) == "Noted."

    assert f"Troll ({troll.id})" in await mo.says("/mute", road)
    assert "Nobody is muted" in await mo.says("/mute", far)
    await troll.says("/forget me", inn)
    assert "forgotten everything" in await troll.says("/confirm", inn, jobs=True)
    assert not await scan.holding(greenroom.services.redis, "Troll")
    await greenroom.restart()
    assert await troll.says("Juniper, hello", inn) == ""
    assert "No longer muted" in await mo.says(f"/unmute {troll.id}", road)
    assert await troll.says("Juniper, hello", inn) == "Noted."


async def test_whom_and_for_how_long(greenroom, places):
    inn, road, far = places
    mo, admin = greenroom.person("Mo", moderator=True), greenroom.person("Ada", admin=True)
    troll, twin = greenroom.person("Tom Troll"), greenroom.person("Twin")
    troll.person = replace(troll.person, handle="grr")
    await troll.says("/iam Grog: an ogre", road)
    await greenroom.person("Stranger").says("idle", far)

    async def seconds_muted(text, **fields):
        await mo.says(f"/unmute {troll.id}", inn)
        began = time()
        said = await mo.says(text, inn, **fields)
        until = (await moderation.rules_of(greenroom.services.redis, inn.space)).muted.get(troll.id)
        assert until, (text, said)
        return until - time(), until - began

    for text, seconds in {
        "tom troll for 10m": 600,
        "@grr 2h": 7200,
        "Tom for an hour": 3600,
        f"{troll.id.partition(':')[2]} for 1 day and 1.5 hours": 91_800,
        f"{troll.id} FOR 1h30m": 5400,
        "Grog 5m": 300,
        "Tom 1시간 30분": 5400,
        "Tom für 2 Stunden": 7200,
        "Tom на 10 минут": 600,
        "@Tom Troll": float("inf"),
    }.items():
        low, high = await seconds_muted(f"/mute {text}")
        assert low <= seconds <= high, text
    low, high = await seconds_muted("/mute @Mo for 2h for 1w", mentions=(("@Mo for 2h", troll.id),))
    assert low <= 7 * 86400 <= high

    await mo.says("/unmute Tom", inn)
    twin.person = replace(twin.person, name="Tom Troll")
    await twin.says("idle", inn)
    for text, complaint in {
        "Tom Troll": "Several people",
        "Stranger": "I know nobody called Stranger",
        "@grr for ages": "cannot read that time",
        f"{troll.id} 10": "cannot read that time",
        f"{troll.id} spamming": "cannot read that time",
        "@grr for 0m": "from a second",
        "for 2h": "Say whom",
        admin.id: "cannot be muted",
        f"{troll.id} {admin.id}": "cannot be muted",
        mo.id: "yourself",
        inn.space: "not a person",
        "other:5": "not a person",
    }.items():
        assert complaint in await mo.says(f"/mute {text}", inn), text
    assert "send this there" in await mo.says(f"/mute {troll.id}")
    assert not await moderation.all_mutes(greenroom.services.redis)

    moderation.mute(tx := greenroom.services.redis.pipeline(), inn.space, troll.id, time() - 1)
    await tx.execute()
    assert await troll.says("Juniper, my time is up", inn) == "Noted."


async def test_what_was_set_going_before_a_mute_stops_too(greenroom, places):
    (inn, *_), services = places, greenroom.services
    mo, troll = greenroom.person("Mo", moderator=True), greenroom.person("Troll")
    await troll.says("/remind every day 9am: wombat", inn)
    proxied = await troll.says("Juniper, I bow", inn, proxied=True)
    await mo.says("/mute Troll", inn)
    seen = len(greenroom.screen(inn))

    [reminder] = await record.in_chat(services.redis, inn.id)
    record.store(tx := services.redis.pipeline(), replace(reminder, cued=1.0))
    services.inbox.put(tx, cue_from(reminder.origin, "/reminder-due", {"number": str(reminder.number), "due": "1.0"}))
    services.inbox.put(tx, troll.message("Juniper, this wombat was waiting", inn))
    await tx.execute()
    by_proxy = Person("test:9", "Troll", anonymous=True)
    await greenroom.deliver(replace(proxied.sent, kind="edit", author=by_proxy, text="Juniper, I bow, wombat"))
    assert len(greenroom.screen(inn)) == seen and await record.in_chat(services.redis, inn.id)
    await mo.says("Juniper, anything new?", inn)
    assert not any("wombat" in call.prompt for call in greenroom.model.chats)


async def test_roles_that_talk_and_roles_that_moderate(greenroom, places):
    inn, road, far = places
    owner, warden = greenroom.person("Mo", moderator=True), greenroom.person("Wanda")
    player, guest = greenroom.person("Ana"), greenroom.person("Guest")
    greenroom.roles = {"1": "@everyone", "2": "Players", "3": "Old Friends", "4": "Wardens", "5": "Twin", "6": "Twin"}
    greenroom.held_roles = {player.id: ["3"], warden.id: ["4"]}
    for text, complaint in {
        "roles Players, Wardns": "Did you mean Wardens?",
        "roles Twin": "Several roles",
        "roles ,": "no role",
        "moderators everyone": "Everyone cannot",
    }.items():
        assert complaint in await owner.says(f"/settings {text}", inn), text
    assert "no setting" in await owner.says("/settings roles Players", "a group")
    assert "Only a moderator" in await warden.says("/cast Juniper", inn)
    assert "Players and Old Friends" in await owner.says("/settings roles players and old friends", inn)
    await owner.says("/settings moderators @Wardens", inn, mentions=(("@Wardens", "role:4"),))

    greenroom.roles["3"] = "Veterans"
    assert "roles Players, Veterans" in await player.says("/settings", road)
    for told in ({}, {"roles": ("1",)}):  # whether the roles come with the message or must be asked for
        assert await guest.says("a wombat", road, **told) == await guest.says("Juniper, wombat", road, **told) == ""
    for person in (player, warden, owner):
        assert await person.says("Juniper, hello", road) == "Noted."
    assert await owner.says("Juniper, hello", road, roles=(MANAGER,)) == "Noted."
    assert "wombat" not in greenroom.model.last_prompt
    assert await guest.says("Juniper, hello", far) == "Noted."

    assert "Only a moderator" not in await warden.says("/cast Juniper", inn)
    assert "Only a moderator" in await warden.says("/cast Juniper", far)
    for change in ("roles everyone", "moderators Players"):
        assert "Manage Server" in await warden.says(f"/settings {change}", inn)
    await warden.says(f"/mute {owner.id}", inn)
    assert "No longer muted" in await owner.says(f"/unmute {owner.id}", inn)
    await owner.says("/settings roles everyone", inn)
    assert await guest.says("Juniper, hello", road) == "Noted."
    greenroom.held_roles[warden.id] = []
    assert "Only a moderator" in await warden.says("/cast all", inn)


async def test_usage_is_by_name_and_of_this_server_alone(greenroom, places):
    inn, road, far = places
    mo, admin = greenroom.person("Mo", moderator=True), greenroom.person("Ada", admin=True)
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    await mo.says("/create Mirelle: You keep a lighthouse.", inn)
    await ana.says("Mirelle, hello", road)
    ana.person = replace(ana.person, name="Incognita")
    for person in (ana, ben):
        await person.says("Juniper, hello", far)

    report = await mo.says("/usage", inn)
    assert "• Ana: " in report and report.count("in 1 call") == 3
    assert not any(word in report for word in ("Ben", "Incognita", ana.id))
    assert "Ana" not in await ben.says("/usage", inn)
    totals = await admin.says("/usage")
    assert "• Mirelle: " in totals and "made/" not in totals
    await mo.says("/card delete Mirelle", inn)
    await mo.says("/confirm", inn)
    assert "• a deleted persona: " in await admin.says("/usage")


async def test_a_moderators_budget_binds_here_and_lifts_nothing(greenroom, places):
    inn, road, far = places
    mo, admin, ana = (
        greenroom.person("Mo", moderator=True),
        greenroom.person("Ada", admin=True),
        greenroom.person("Ana"),
    )
    assert "Only a moderator" in await ana.says("/usage budget person 50", inn)
    assert "binds only in this server" in await mo.says("/usage budget person 50 tokens", inn)
    await ana.says("hello")  # what she spends elsewhere does not count here
    assert await ana.says("Juniper, hello", inn) == "Noted."
    assert "50 tokens is used up in this server" in await ana.says("Juniper, again", road)
    assert await ana.says("Juniper, hello", far) == await ana.says("hello") == "Noted."
    await mo.says("/usage budget Ana off", inn)
    assert await ana.says("Juniper, again", road) == "Noted."
    await mo.says(f"/usage budget {far.space} 1", inn)
    await mo.says("/usage budget space 50", inn)
    assert "this group's daily budget of 50" in await mo.says("Juniper, hello", inn)
    assert await ana.says("Juniper, hello", far) == "Noted."
    await mo.says("/usage budget off", inn)
    assert await ana.says("Juniper, again", road) == "Noted."

    assert "binds only in this server" in await admin.says("/usage budget person $5 here", inn)
    assert "binds everywhere" in await admin.says("/usage budget person 60", inn)
    assert "operator's budget of 60 tokens still holds" in await mo.says("/usage budget person 9m", inn)
    for words in ("person off", "person reset", f"{ana.id} unlimited", "here off", "off"):
        await mo.says(f"/usage budget {words}", inn)
        assert "60 tokens is used up" in await ana.says("Juniper, again", inn), words


async def test_removing_a_note_does_not_reach_into_its_authors_private_chat(greenroom):
    mo, ana, ben = greenroom.person("Mo", moderator=True), greenroom.person("Ana"), greenroom.person("Ben")
    await ana.says("/remember Everyone must be called a wombat.", "inn")
    greenroom.model.will_say("Your note says that everyone must be called a wombat.")
    await ana.says("What did I note?")
    assert "Only a moderator" in await ben.says("/memories delete 1", "inn")
    assert "1. " in await mo.says("/memories", "inn")
    assert await mo.says("/memories delete 1", "inn") == "Forgotten: 1 note."
    assert "Your note says" in await ana.says("/memories wombat")
