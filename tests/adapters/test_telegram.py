"""The real process on Telegram."""

import pytest

from rig.base import ADMIN
from tests.adapters.support import answer, picture, prompt_with, someone, soon, tone
from tests.language.test_speaking import NOTHING, said

pytestmark = pytest.mark.asyncio(loop_scope="module")

OTHER_BOT = {"id": 77, "is_bot": True, "first_name": "Other"}
ANONYMOUS_ADMIN = {"id": 1087968824, "is_bot": True, "first_name": "Group", "username": "GroupAnonymousBot"}


async def test_each_kind_of_person_has_a_menu_in_their_language(rig):
    await soon(lambda: f"chat {ADMIN} zh" in rig.telegram.commands)  # the last
    menus = {
        name: {entry["command"]: entry["description"] for entry in menu} for name, menu in rig.telegram.commands.items()
    }
    members, moderators, private = (menus[name] for name in ("default", "all_chat_administrators", "all_private_chats"))
    assert {"help", "persona", "wiki", "forget"} <= members.keys() and "checkin" not in members
    assert not {"cast", "mute"} & private.keys()
    assert "checkin" in private and "allow" not in moderators | private and "allow" in menus[f"chat {ADMIN}"]
    assert members.keys() < moderators.keys() and "export" in moderators.keys() - members.keys()
    assert menus["default ru"]["help"] == said("ru", members["help"])


async def test_a_notice_is_in_the_language_of_the_app(rig):
    user = {"id": someone(), "is_bot": False, "first_name": "Min", "language_code": "ko"}
    await answer(rig.telegram, rig.telegram.say("/confirm", user["id"], extra={"from": user}), said("ko", NOTHING))
    user["language_code"] = "ru"
    *_, question = await answer(
        rig.telegram, rig.telegram.say("/forget me", user["id"], extra={"from": user}), "/confirm"
    )
    assert said("ru", "Cancel") in question.buttons


async def test_in_a_group_a_persona_is_labelled_and_answers_replies_to_it(rig):
    tg, group = rig.telegram, rig.telegram.group()
    (first,) = await answer(tg, sent := tg.say("Tobiah, good day", someone(), group))
    assert (first.text, first.reply_to) == ("Tobiah\nWell met.", sent.id)
    (second,) = await answer(tg, tg.say("And again", someone(), group, reply_to=first))
    assert second.text == "Tobiah\nWell met."
    assert not tg.refused


async def test_other_bots_and_their_commands_trigger_nothing(rig):
    tg, group = rig.telegram, rig.telegram.group()
    first = tg.say("Juniper, I am a robot", chat=group, extra={"from": OTHER_BOT})
    tg.say("/help@other_bot", chat=group)
    await answer(tg, tg.say("/persona@Greenroom_Bot", chat=group), "Tobiah")
    assert len(tg.answers(first)) == 1


async def test_each_topic_has_its_own_history_and_its_groups_settings(rig):
    tg, group = rig.telegram, rig.telegram.group()
    harbour, garden = tg.topic(group), tg.topic(group)
    await answer(tg, tg.say("Juniper, my boat is crimson", chat=group, topic=harbour))
    await answer(tg, tg.say("/settings answer always", chat=group), "every message")
    (reply,) = await answer(tg, tg.say("So what colour is my boat?", chat=group, topic=garden))
    assert reply.topic == garden
    assert "crimson" not in prompt_with(rig, "what colour is my boat?")


async def test_a_group_that_becomes_a_supergroup_keeps_its_history(rig):
    tg, old = rig.telegram, rig.telegram.group()
    await answer(tg, tg.say("Juniper, our mascot is a heron", chat=old))
    await answer(tg, tg.say("Juniper, which mascot?", chat=tg.migrate(old)))
    assert "heron" in prompt_with(rig, "which mascot?")


async def test_a_reply_follows_a_group_that_moves_while_it_is_written(rig):
    tg, old = rig.telegram, rig.telegram.group()
    rig.model.rate = 2
    await answer(tg, tg.say("Juniper, hello", chat=old), "Well")
    new = tg.migrate(old, tell=False)
    await soon(lambda: [message.text for message in tg.screen(new)] == ["Juniper\nWell met."])


async def test_only_administrators_moderate_anonymous_ones_too(rig):
    tg, group = rig.telegram, rig.telegram.group()
    await answer(tg, tg.say("/persona tobiah", someone(), group), "Only a moderator")
    tg.admins.add(boss := someone())
    await answer(tg, tg.say("/persona tobiah", boss, group), "Tobiah")
    as_group = {"from": ANONYMOUS_ADMIN, "sender_chat": {"id": group, "type": "supergroup", "title": "Stage"}}
    await answer(tg, tg.say("/persona ottoline", chat=group, extra=as_group), "Ottoline")
    (reply,) = await answer(tg, tg.say(f"{tg.mention} hello", chat=group))
    assert reply.text.startswith("Ottoline")


async def test_an_album_is_one_message(rig):
    tg, group = rig.telegram, rig.telegram.group()
    photos = [("a.jpg", picture(), "image/jpeg"), ("b.jpg", picture("PNG"), "image/jpeg")]
    await answer(tg, tg.album(photos, "Juniper, which is redder?", chat=group))
    (request,) = [request for request in rig.model.chats if "which is redder?" in request.prompt]
    assert [part["type"] for part in request.body["messages"][-1]["content"]].count("image_url") == 2


async def test_a_file_beyond_telegrams_limit_is_explained(rig):
    tg = rig.telegram
    await answer(tg, tg.say(user=someone(), file=("big.txt", b"a" * (21 << 20), "text/plain")), "20 MB")


async def test_video_notes_and_audio_files_are_heard(rig):
    tg, user, rig.vendors.transcript = rig.telegram, someone(), "Good morning"
    upload = tg.say("/help", user, file=("memo", tone(), "application/octet-stream"))
    await answer(tg, upload, "/persona")
    file = upload.wire["document"] | {"duration": 1}
    for extra in ({"video_note": file | {"length": 240}}, {"audio": file}):
        await answer(tg, tg.say(user=user, extra=extra), "Good morning")


async def test_a_sticker_is_answered(rig):
    sticker = {"file_id": "s", "file_unique_id": "s", "width": 1, "height": 1, "type": "regular", "emoji": "🦩"}
    sticker |= {"is_animated": False, "is_video": False}
    await answer(rig.telegram, rig.telegram.say(user=someone(), extra={"sticker": sticker}))
    assert "🦩" in rig.model.chats[-1].texts[-1]


async def test_an_unreadable_update_holds_up_nothing(rig):
    rig.telegram.push("message", {"message_id": 1, "chat": "no chat at all"})
    assert len(await answer(rig.telegram, rig.telegram.say("Hello", someone()))) == 1


async def test_being_blocked_does_not_hold_up_the_chat(rig):
    tg, user = rig.telegram, someone()
    rig.model.first_token = 0.3
    tg.say("Goodbye", user)
    tg.block(user)
    await soon(lambda: [call for call in tg.refused if call.method == "sendMessage"])
    assert len(await answer(tg, tg.say("I am back", user))) == 1


async def test_typing_shows_only_while_nothing_else_does(rig):
    tg = rig.telegram
    rig.model.first_token = 1.5
    await answer(tg, sent := tg.say("Take your time", someone()))
    assert [event.kind for event in tg.events if event.chat == sent.chat][:2] == ["user", "typing"]


async def test_a_server_without_drafts_streams_by_edits(rig):
    tg = rig.telegram
    tg.faults, rig.model.rate = {"sendMessageDraft": [404]}, 2
    await answer(tg, sent := tg.say("Hello", ADMIN))
    shown = [(event.kind, event.text) for event in tg.events if event.at > sent.at and event.kind in ("send", "edit")]
    assert shown == [("send", "Well"), ("edit", "Well met.")]


async def test_a_forward_is_quoted_and_gives_no_orders(rig):
    tg = rig.telegram
    await answer(tg, tg.forward("/new is what broke the nightly build", "Pat", user=someone()))
    assert "Pat" in prompt_with(rig, "/new is what broke the nightly build")


async def test_a_reply_to_someone_elses_photo_shows_it(rig):
    tg, group = rig.telegram, rig.telegram.group()
    photo = tg.say(user=someone(), chat=group, file=("a.jpg", picture(), "image/jpeg"))
    await answer(tg, tg.say("Juniper, what is pinned here?", someone(), group, reply_to=tg.pin(photo)))
    (request,) = [request for request in rig.model.chats if "what is pinned here?" in request.prompt]
    assert "image_url" in [part["type"] for part in request.body["messages"][-1]["content"]]


async def test_a_videos_caption_is_answered_and_an_unknown_kind_gets_a_reason(rig):
    tg = rig.telegram
    await answer(tg, tg.say(user=someone(), extra={"video": {"file_id": "v"}, "caption": "my dog learnt to sit!"}))
    assert "a video" in prompt_with(rig, "my dog learnt to sit!")
    await answer(tg, tg.say(user=someone(), extra={"hologram": {}}), "an unfamiliar kind")


async def test_a_formula_is_shown_as_text_and_no_draft_shows_its_source(rig):
    tg, rig.model.rate = rig.telegram, 8
    rig.model.reply = lambda _: r"So \( \frac{ a + b }{ c } \le x^2 \) holds, and $ \alpha + \beta $ costs $5."
    (reply,) = await answer(tg, sent := tg.say("Show me", someone()), "$5.")
    assert reply.text == "So (a + b)/c ≤ x² holds, and α + β costs $5."
    assert all(reply.text.startswith(e.text) for e in tg.events if e.chat == sent.chat and e.kind == "draft")


async def test_a_split_paste_and_a_comment_with_its_forward_each_get_one_reply(rig):
    tg, rig.model.first_token = rig.telegram, 1
    first = tg.say("opening " + "words " * 680, user := someone())
    tg.say("and the closing lines", user)
    assert len(await answer(tg, first)) == 1
    assert "opening words" in rig.model.chats[-1].texts[-1] and "closing lines" in rig.model.chats[-1].texts[-1]
    comment = tg.say("Is this true?", user := someone())
    tg.forward("Herons sleep standing", user=user)
    assert len(await answer(tg, comment)) == 1
    assert "Is this true?" in rig.model.chats[-1].texts[-1] and "Herons sleep" in rig.model.chats[-1].texts[-1]


async def test_a_moderator_mutes_by_mention_and_is_shown_secrets_in_private(rig):
    tg, group, boss, troll = rig.telegram, rig.telegram.group(), someone(), someone()
    tg.admins.add(boss)
    await answer(tg, tg.say("Juniper, hello", troll, group))
    await answer(tg, tg.say(f"/mute @user{troll}", boss, group), "Muted until /unmute")
    tg.say("Juniper, a wombat", troll, group)
    await answer(tg, tg.say("Juniper, is anyone there?", boss, group))
    assert not any("a wombat" in call.prompt for call in rig.model.chats)
    linked = {"type": "text_mention", "offset": 8, "length": 7, "user": OTHER_BOT | {"id": troll, "is_bot": False}}
    await answer(tg, tg.say("/unmute 😀 Grum", boss, group, extra={"entities": [linked]}), "No longer muted")

    tg.block(boss)
    await answer(tg, tg.say("/ci", boss, group), "cannot write to you in private")
    await answer(tg, tg.say("/start", boss), "/help")
    await answer(tg, tg.say("/ci", boss, group), "sent it to you in private")
    await soon(lambda: "instructions (its own)" in tg.screen(boss)[-1].text)
    assert not any("instructions (its own)" in message.text for message in tg.screen(group))
