"""The real process on Discord."""

import json
from base64 import b64encode
from io import BytesIO

import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from greenroom.adapters.discord.slash import outline, slash_command
from greenroom.bot.reply.feature import menu
from rig.base import ADMIN
from tests.adapters.support import answer, prompt_with, someone, soon
from tests.language.test_speaking import said

pytestmark = pytest.mark.asyncio(loop_scope="module")


def last_event(dc, kind, chat):
    return next((json.loads(e.text) for e in reversed(dc.events) if (e.kind, e.chat) == (kind, chat)), None)


def bot_posts(dc, chat):
    return [(message.speaker, message.text) for message in dc.screen(chat) if message.from_bot]


async def test_discord_takes_every_command_and_a_restart_would_change_none(rig):
    published = await soon(lambda: rig.discord.commands.get(""))
    assert outline(published) == outline([*map(slash_command, menu())])
    by_name = {command["name"]: command for command in published}
    assert by_name["help"]["description_localizations"]["ru"] == said("ru", by_name["help"]["description"])
    assert [by_name[name]["default_member_permissions"] for name in ("help", "forget", "export")] == [None, None, "32"]
    assert by_name["checkin"]["contexts"] == [1]


async def test_a_slash_command_tells_the_language_and_typed_ones_keep_it(rig, monkeypatch):
    dc, user, summary = rig.discord, someone(), said("ru", "List the commands, or explain one.")
    monkeypatch.setattr(dc, "locale", "ru")
    await answer(dc, await dc.command("help", user, topic="help"), summary)
    await answer(dc, dc.say("/help help", user), summary)


async def test_forms_and_buttons_are_in_the_language_of_the_app(rig, monkeypatch):
    dc, user = rig.discord, someone()
    monkeypatch.setattr(dc, "locale", "ko")
    await dc.command("create", user)
    modal = await soon(lambda: last_event(dc, "modal", dc.dm(user)))
    assert modal["title"] == said("ko", "A new persona")
    assert modal["components"][0]["components"][0]["label"] == said("ko", "Name")
    *_, question = await answer(dc, await dc.command("forget", user, words="me"), "/confirm")
    await answer(dc, dc.press(question, said("ko", "Cancel"), user), said("ko", "Cancelled. Nothing was changed."))
    assert not dc.refused


async def test_personas_share_one_webhook_in_a_channel_and_its_threads(rig):
    dc, channel = rig.discord, rig.discord.group()
    (first,) = await answer(dc, dc.say("Tobiah, good day", someone(), channel))
    (second,) = await answer(dc, dc.say("Ottoline, good day", someone(), dc.thread(channel)))
    (third,) = await answer(dc, dc.say("And again", someone(), channel, reply_to=first))
    assert [message.speaker for message in (first, second, third)] == ["Tobiah", "Ottoline", "Tobiah"]
    assert [hook["channel_id"] for hook in dc.webhooks.values()].count(str(channel)) == 1
    assert not dc.refused


async def test_where_everything_is_answered_bots_webhooks_and_personas_are_not(rig):
    dc, channel = rig.discord, rig.discord.group()
    await answer(dc, dc.say("/settings answer always", chat=channel), "every message")
    robot = {"id": "900000000000000077", "username": "Levels", "discriminator": "0", "avatar": None, "bot": True}
    dc.say("Someone reached level nine", someone(), channel, author=robot)
    dc.post_by_webhook(channel, "News", "The ferry is late")
    for line in ("I look around", "I look again"):
        await answer(dc, dc.say(line, someone(), channel))
    assert not any(words in prompt_with(rig, "I look again") for words in ("level nine", "ferry is late"))
    assert [text for speaker, text in bot_posts(dc, channel) if speaker == "Juniper"] == ["Well met."] * 2


async def test_a_deleted_webhook_is_replaced(rig):
    dc, channel = rig.discord, rig.discord.group()
    (first,) = await answer(dc, dc.say("Juniper, hello", chat=channel))
    del dc.webhooks[first.wire["webhook_id"]]
    (second,) = await answer(dc, dc.say("Juniper, hello again", chat=channel))
    assert second.speaker == "Juniper"


async def test_without_a_webhook_the_bot_posts_under_a_label(rig):
    dc, channel = rig.discord, rig.discord.group()
    dc.faults = {"GET /channels/*/webhooks": [403]}
    (first,) = await answer(dc, dc.say("Tobiah, hello", chat=channel))
    (second,) = await answer(dc, dc.say("And again", chat=channel, reply_to=first))
    (direct,) = await answer(dc, dc.say("Hello", someone()))
    assert (first.text, second.text, direct.text) == (*["**Tobiah**\nWell met."] * 2, "**Juniper**\nWell met.")


async def test_no_send_or_edit_pings_anyone(rig):
    dc, pings = rig.discord, []
    rig.model.reply, rig.model.rate = lambda _: f"@everyone <@{ADMIN}> the gate is open", 20
    dc.watchers.append(lambda e: e.kind in ("send", "edit") and pings.append(dc.messages[e.chat][e.id].pings))
    for sent in (dc.say("Juniper, shout", chat=dc.group()), await dc.command("system", someone(), text="Shout")):
        await answer(dc, sent, "is open")
    assert len(pings) >= 4 and not any(pings)


async def test_mentions_reach_the_model_as_names(rig):
    dc, friend = rig.discord, someone()
    await answer(dc, dc.say(f"{dc.mention} ask <@{friend}> in <#{dc.general}>", chat=dc.group()))
    assert f"ask @User{friend} in #general" in rig.model.chats[-1].texts[-1]


async def test_deletions_reach_the_history_and_a_link_preview_is_no_edit(rig):
    dc, channel, user = rig.discord, rig.discord.group(), someone()
    said = []
    for words, chat in (("amber", channel), ("beryl", channel), ("coral", channel), ("topaz", None)):
        said.append(dc.say(f"Juniper, note {words}", user, chat))
        await answer(dc, said[-1])
    dc.purge(said[:2])
    dc.unfurl(said[2])
    dc.delete(said[3])
    await answer(dc, dc.say("Juniper, which gems?", user, channel))
    await answer(dc, dc.say("Which stones?", user))
    assert [gem for gem in ("amber", "beryl", "coral") if gem in prompt_with(rig, "which gems?")] == ["coral"]
    assert "topaz" not in prompt_with(rig, "Which stones?")
    assert len(bot_posts(dc, channel)) == 4


async def test_a_persona_answers_a_slash_command_under_the_question(rig):
    dc, channel = rig.discord, rig.discord.group()
    rig.model.first_token = 3.2  # longer than Discord waits for an acknowledgement
    await answer(dc, await dc.command("math", chat=channel, problem="6*7"), "42")
    await soon(lambda: [speaker for speaker, _ in bot_posts(dc, channel)] == ["Greenroom", "Juniper"])
    assert "Ada: /math 6" in bot_posts(dc, channel)[0][1]
    assert not dc.refused


async def test_words_that_are_no_question_are_not_repeated(rig):
    dc, channel = rig.discord, rig.discord.group()
    await answer(dc, await dc.command("system", chat=channel, text="Kill the guide."))
    await soon(lambda: bot_posts(dc, channel) == [("Juniper", "Well met.")])
    assert not [event for event in dc.events if event.chat == channel and "guide" in event.text]
    assert not dc.screen(channel)[0].ephemeral and not dc.refused


async def test_a_reply_is_edited_in_a_modal_and_a_refusal_is_not_public(rig):
    dc, channel = rig.discord, rig.discord.group()
    await answer(dc, dc.say("/settings record on", chat=channel), "ecord")
    (post,) = await answer(dc, dc.say("Juniper, where is the key?", chat=channel))
    *_, refusal = await answer(dc, dc.press(post, "🔄", someone()), "Only the person")
    dc.press(post, "✏️")
    modal = await soon(lambda: last_event(dc, "modal", channel))
    modal["components"][0]["components"][0]["value"] = "The key is lost."
    dc.interact(5, {"custom_id": modal["custom_id"], "components": modal["components"]}, chat=channel)
    await soon(lambda: post.text == "The key is lost." and dc.screen(channel)[-1] is refusal)
    assert refusal.ephemeral and not dc.refused


async def test_a_personal_answer_is_never_public(rig):
    dc, channel, user = rig.discord, rig.discord.group(), someone()
    sent = await dc.command("usage", user, channel)
    (usage,) = await soon(lambda: [message for message in dc.answers(sent) if message.text])
    assert usage.ephemeral

    def expire(event):
        for interaction in dc.interactions.values():
            interaction.sent.at -= 1000 * (event.kind == "send" and interaction.sent is late)

    late = await dc.command("usage", user, channel)
    dc.watchers.append(expire)
    await soon(lambda: bot_posts(dc, dc.dm(user)) == [("Greenroom", usage.text)])
    assert all(message.ephemeral for message in dc.screen(channel))


async def test_an_expired_token_falls_back_to_the_channel(rig):
    dc, channel = rig.discord, rig.discord.group()
    dc.faults = {"PATCH /webhooks/*/*/messages/@original": [404]}
    *_, listing = await answer(dc, await dc.command("persona", chat=channel), "Tobiah")
    assert "webhook_id" not in listing.wire and listing.buttons


async def test_autocomplete_offers_personas(rig):
    dc, channel = rig.discord, rig.discord.group()
    (spec,) = await soon(lambda: [command for command in dc.commands.get("", []) if command["name"] == "persona"])
    option = {"name": spec["options"][0]["name"], "type": 3, "value": "tob", "focused": True}
    dc.interact(4, {"id": spec["id"], "name": "persona", "type": 1, "options": [option]}, chat=channel)
    choices = await soon(lambda: last_event(dc, "choices", channel))
    assert [choice["name"].lower() for choice in choices["choices"]] == ["tobiah"]


async def test_instructions_are_edited_in_a_modal(rig):
    dc, channel = rig.discord, rig.discord.group()
    await dc.command("ci", chat=channel)
    modal = await soon(lambda: last_event(dc, "modal", channel))
    modal["components"][0]["components"][0]["value"] = "Speak only of comets."
    sent = dc.interact(5, {"custom_id": modal["custom_id"], "components": modal["components"]}, chat=channel)
    await soon(lambda: [message for message in dc.answers(sent) if message.text])
    await answer(dc, dc.say("Juniper, what is up?", chat=channel))
    assert "Speak only of comets." in prompt_with(rig, "what is up?")
    assert not dc.refused


async def test_manage_server_makes_a_moderator(rig):
    dc, channel = rig.discord, rig.discord.group()
    await answer(dc, dc.say("/persona tobiah", someone(), channel), "Only a moderator")
    dc.admins.add(boss := someone())
    await answer(dc, dc.say("/persona tobiah", boss, channel), "Tobiah")


async def test_a_cards_picture_is_its_avatar_and_nobody_elses(rig):
    dc, channel = rig.discord, rig.discord.group()
    card = {"spec": "chara_card_v2", "data": {"name": "Clyde", "description": "A ferryman."}}
    (info := PngInfo()).add_text("chara", b64encode(json.dumps(card).encode()).decode())
    Image.new("RGB", (64, 64), "blue").save(png := BytesIO(), "PNG", pnginfo=info)
    await answer(dc, await dc.command("card", chat=channel, file=("c.png", png.getvalue(), "image/png")), "Clyde")
    clyde = (await answer(dc, dc.say("Clyde, hello", chat=channel)))[-1]
    # The other tests share this server, whose bundled personas would go on stepping back.
    await answer(dc, dc.say("/card delete Clyde", chat=channel), "Clyde")
    await answer(dc, dc.say("/confirm", chat=channel), "Clyde")
    (tobiah,) = await answer(dc, dc.say("Tobiah, hello", chat=channel))
    assert clyde.speaker == "C\u200alyde" and clyde.avatar.startswith("data:image/")
    assert tobiah.avatar != clyde.avatar
    assert not dc.refused


@pytest.mark.parametrize("service", ["pluralkit", "tupperbox"])
async def test_a_proxied_post_counts_once_as_its_character(rig, service):
    dc, channel = rig.discord, rig.discord.group()
    dc.post_by_webhook(channel, "Mira", "Juniper, proxies are off")
    await answer(dc, dc.say("/settings proxies on", chat=channel), "rox")
    if service == "pluralkit":  # a thread, even a private one, follows its channel
        assert len(bot_posts(dc, channel)) == 1
        channel = dc.thread(channel, private=True)
        await answer(dc, dc.say("/settings", chat=channel), "proxies on")
    dc.post_by_webhook(channel, "News", "Juniper wins a prize")
    original = dc.say(f"m: Juniper, greetings by {service}", someone(), channel)
    await answer(dc, dc.proxy(original, "Mira", f"Juniper, greetings by {service}", service))
    (request,) = [request for request in rig.model.chats if f"greetings by {service}" in request.prompt]
    assert f"Mira: Juniper, greetings by {service}" in request.prompt
    assert not any(words in request.prompt for words in ("m: Juniper", "wins a prize", "proxies are off"))
    assert len(bot_posts(dc, channel)) == 2


async def test_a_message_sent_between_two_sessions_is_answered(rig):
    dc, channel, identifies = rig.discord, rig.discord.group(), rig.discord.gateway.identifies
    await answer(dc, dc.say("Juniper, hello", chat=channel))
    dc.gateway.drop()
    dc.gateway.sessions.clear()  # so that it cannot be resumed
    assert len(await answer(dc, dc.say("Juniper, are you there?", chat=channel))) == 1
    assert dc.gateway.identifies == identifies + 1
