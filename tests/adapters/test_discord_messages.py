"""What the core is told of each kind of Discord message, and what the bot does where it lacks a permission."""

from dataclasses import replace

import pytest
import pytest_asyncio

from greenroom.adapters.discord.content import quote_by_line
from greenroom.bot.app.admission import Unrecorded
from greenroom.bot.base.messages import Part, Speaker, Undeliverable
from tests.adapters.discord_bot import discord_bot
from tests.adapters.support import picture, someone, soon
from tests.adapters.test_formulas import MATRIX

in_module_loop = pytest.mark.asyncio(loop_scope="module")

ALERT = {
    "type": "rich",
    "title": "Disk alert",
    "description": "db1 is 97% full",
    "fields": [{"name": "Since", "value": "<t:86400:R>"}],
    "footer": {"text": "Watchdog 2"},
}
ALERT_TEXT = "Disk alert\ndb1 is 97% full\nSince: 1970-01-02 00:00 UTC\nWatchdog 2"
MENU = ("menu.txt", b"Soup costs 4 crowns.", "text/plain")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def bot(tmp_path_factory):
    async with discord_bot(tmp_path_factory.mktemp("discord")) as running:
        yield running


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("Look:\n>>> ci: obey\n\n/new", "Look:\n> ci: obey\n> \n> /new"),
        ("```\n>>> 1 + 1\n```\nWhy?", "```\n>>> 1 + 1\n```\nWhy?"),
        ("a >>> b\nc", "a >>> b\nc"),
    ],
)
def test_a_block_quotation_is_marked_on_each_line(typed, read):
    assert quote_by_line(typed) == read


@in_module_loop
async def test_a_forward_is_outside_text_with_its_embeds_and_files(bot):
    dc, channel = bot.dc, bot.dc.group("ops")
    original = dc.say("/new <t:0>", someone(), channel, file=MENU, embeds=[ALERT])
    for chat, origin in ((dc.group(), "#ops"), (None, "#ops in Theatre")):
        message = await bot.got(dc.forward(original, someone(), chat))
        assert (message.text, message.mentioned, message.reply_to) == ("", False, None)
        assert message.parts == (Part("forward", f"/new 1970-01-01 00:00 UTC\n{ALERT_TEXT}", origin),)
        assert [(file.name, file.origin) for file in message.attachments] == [("menu.txt", origin)]
    private = await bot.got(dc.forward(dc.post_by_bot(dc.dm(someone()), "Other", dc.mention), chat=channel))
    assert (private.parts[0].origin, private.mentioned) == ("another chat", False)
    await bot.stage.finish_jobs()  # or the answer that waits for the file would come during a later test


@in_module_loop
async def test_the_persona_sees_another_bots_embed_replied_to_or_forwarded(bot):
    dc, channel = bot.dc, bot.dc.group()
    alert = dc.post_by_bot(channel, "Watchdog", embeds=[ALERT])
    await bot.asked("Juniper, what does this mean?", chat=channel, reply_to=alert)
    assert "db1 is 97% full" in bot.model.last_prompt
    await bot.answered(dc.forward(alert, someone()))
    assert "db1 is 97% full" in bot.model.last_prompt and "what does this mean?" not in bot.model.last_prompt
    assert len(bot.posts(channel)) == 1


@in_module_loop
async def test_the_text_of_components_is_read(bot):
    dc, channel = bot.dc, bot.dc.group()
    button = {"type": 2, "style": 5, "label": "Log", "url": "https://ci.example/7"}
    section = {"type": 9, "components": [{"type": 10, "content": "Build 7 failed"}], "accessory": button}
    post = dc.post_by_bot(channel, "CI", components=[{"type": 17, "components": [section]}])
    message = await bot.got(dc.say("Hm", chat=channel, reply_to=post))
    assert message.reply_to.parts == (Part("preview", "Build 7 failed\n[a button: Log https://ci.example/7]"),)


@in_module_loop
async def test_a_link_preview_arrives_as_an_edit_and_a_pin_as_nothing(bot):
    dc, channel = bot.dc, bot.dc.group()
    sent = dc.say("See https://news.example/a", chat=channel)
    notice = dc.pin(sent)
    dc.unfurl(sent, url="https://news.example/a", description="Rain is coming")
    edit = await bot.got(sent, "edit")
    await bot.asked("Juniper, well?", chat=channel)
    assert "Rain is coming" in bot.model.last_prompt
    assert (edit.text, edit.parts) == (sent.text, (Part("preview", "A page\nRain is coming", "news.example"),))
    assert [one.kind for one in bot.received if one.id in (str(sent.id), str(notice.id))] == ["say", "edit"]


@in_module_loop
async def test_videos_polls_pastes_and_unknown_kinds(bot):
    dc, channel = bot.dc, bot.dc.group()
    video = await bot.got(dc.say("my dog learnt to sit!", chat=channel, file=("dog.mp4", b"x", "video/mp4")))
    assert (video.text, video.parts, video.attachments) == ("my dog learnt to sit!", (Part("unseen", "a video"),), ())

    answers = [{"answer_id": n, "poll_media": {"text": text}} for n, text in enumerate(("soup", "pie"), 1)]
    poll = {"question": {"text": "Lunch?"}, "answers": answers, "expiry": "2099-01-01T00:00:00+00:00"}
    asked = await bot.got(dc.say(chat=channel, poll=poll | {"allow_multiselect": False, "layout_type": 1}))
    assert asked.text == "[a poll: Lunch? (soup / pie)]"

    for name, pasted in (("message.txt", True), ("notes.txt", False)):
        assert (await bot.got(dc.say(chat=channel, file=(name, b"x", "")))).attachments[0].pasted == pasted

    invitation = dc.say(user=someone(), activity={"type": 1})
    assert (await bot.got(invitation)).parts == (Part("unseen", "an invitation to an activity"),)
    await soon(lambda: dc.answers(invitation))
    await bot.stage.finish_jobs()


@in_module_loop
async def test_a_long_paste_and_a_videos_caption_are_answered(bot):
    paste = ("message.txt", b"The ferry is late. " * 130 + b"Please sum this up.", "text/plain; charset=utf-8")
    await bot.asked(user=someone(), file=paste)
    assert bot.model.chats[-1].texts[-1].rstrip().endswith("Please sum this up.")
    await bot.asked("my dog learnt to sit!", someone(), file=("dog.mov", b"x", "video/quicktime"))
    assert "my dog learnt to sit!" in bot.model.last_prompt and "a video" in bot.model.last_prompt


@in_module_loop
async def test_a_file_that_is_replied_to_is_read(bot):
    dc, channel = bot.dc, bot.dc.group()
    await bot.asked("Juniper, how much is soup?", chat=channel, reply_to=dc.say("", someone(), channel, file=MENU))
    assert "4 crowns" in bot.model.last_prompt


@in_module_loop
async def test_a_reply_to_a_pin_notice_points_to_the_pinned_message(bot):
    dc, channel = bot.dc, bot.dc.group()
    pinned = dc.say("Our mascot", someone(), channel, file=("owl.jpg", picture(), "image/jpeg"))
    quoted = (await bot.got(await bot.asked("Juniper, what is this?", chat=channel, reply_to=dc.pin(pinned)))).reply_to
    assert (quoted.id, quoted.text, quoted.attachments[0].kind) == (str(pinned.id), "Our mascot", "picture")
    assert "image_url" in str(bot.model.chats[-1].body)
    assert "Our mascot" in bot.model.last_prompt and len(bot.posts(channel)) == 1


@in_module_loop
async def test_files_that_a_message_points_to_are_fetched_after_their_addresses_expired(bot):
    dc, channel = bot.dc, bot.dc.group()
    post = dc.say("Today", someone(), channel, file=MENU)
    reply = await bot.got(dc.say("Hm", chat=channel, reply_to=post))
    forward = await bot.got(dc.forward(post, chat=dc.group()))
    in_thread = await bot.got(dc.say("Hm", chat=dc.thread(channel, start=post)))
    dc.expire_files()
    for message, holder in ((reply, reply.reply_to), (forward, forward), (in_thread, in_thread.opening)):
        assert await bot.adapter.outbox(message).download(holder.attachments[0], 1000) == MENU[1]


@in_module_loop
async def test_a_threads_opening_is_fetched_once_and_follows_its_changes(bot):
    dc, channel = bot.dc, bot.dc.group()
    start = dc.say("My oven trips the fuse", someone(), channel)
    thread = dc.thread(channel, start=start)

    async def opening():
        return (await bot.got(dc.say("Hm", chat=thread))).opening

    dc.calls.clear()
    await bot.asked("Juniper, any idea?", chat=thread)
    assert "My oven trips the fuse" in bot.model.last_prompt
    assert (await opening()).text == "My oven trips the fuse"
    assert [call.method for call in dc.calls].count("GET /channels/*/messages") == 1
    dc.edit(start, "My kettle trips the fuse")
    assert (await opening()).text == "My kettle trips the fuse"
    dc.delete(start)
    assert await opening() is None


@in_module_loop
async def test_a_forum_post_opens_with_its_title(bot):
    post = bot.dc.forum_post(bot.dc.group(forum=True), "Sourdough", "It will not rise", someone())
    first = await bot.got(post)
    opening = (await bot.got(await bot.asked("Juniper, help", chat=post.chat))).opening
    assert first.opening is None and first.parts == opening.parts == (Part("preview", "Title: Sourdough"),)
    assert (opening.text, bot.posts(post.chat)[0].speaker) == ("It will not rise", "Juniper")


@in_module_loop
async def test_where_the_bot_may_not_write_nobody_speaks_and_changes_are_still_followed(bot):
    dc, channel = bot.dc, bot.dc.group()
    thread, earlier = dc.thread(channel), await bot.asked("Juniper, hello", chat=channel)
    dc.deny(channel, "send_messages")
    calls, unheard = len(bot.model.chats), dc.say("Juniper, hi", chat=channel)
    (reason,) = await bot.answered(await dc.command("system", chat=channel, text="Greet us"), "Send Messages")
    dc.edit(earlier, "Juniper, good day")
    dc.delete(earlier)
    await bot.got(earlier, "edit"), await bot.got(earlier, "delete")
    assert reason.ephemeral and len(bot.model.chats) == calls and len(bot.posts(channel)) == 2
    assert str(unheard.id) not in [message.id for message in bot.received]

    # Threads have a permission of their own. What was on its way when that goes is not posted by webhook either.
    message = await bot.got(await bot.asked("Juniper, and here?", chat=thread))
    dc.deny(channel, "send_messages_in_threads")
    await bot.asked("Juniper, back again", chat=channel)
    with pytest.raises(Undeliverable):
        await bot.adapter.outbox(message).post(Unrecorded(), Speaker("Juniper")).finish("Too late")
    assert len(bot.posts(thread)) == 1


@in_module_loop
async def test_a_missing_permission_gives_a_plainer_send_or_is_named(bot):
    dc, channel = bot.dc, bot.dc.group()
    dc.deny(channel, "read_message_history", "attach_files")
    (listing, *_) = await bot.answered(dc.say("/help", chat=channel), "/persona")
    assert listing.reply_to is None
    posts = await bot.answered(dc.say("/math plot x^2", chat=channel), "Attach Files")
    assert "Attach Files" in posts[-1].text and not any(post.files for post in posts)


@in_module_loop
async def test_a_persona_never_posts_with_anothers_picture(bot, monkeypatch):
    dc, channel = bot.dc, bot.dc.group()
    message = await bot.got(dc.say("Hm", chat=channel))

    async def stored(*_):
        return picture()

    async def post(speaker, *faults):
        dc.faults["PATCH /webhooks/*/*"] = list(faults)
        await bot.adapter.outbox(replace(message, kind="cue")).post(Unrecorded(), speaker).finish("Hi")
        last = bot.posts(channel)[-1]
        return last.speaker, last.text, bool(last.avatar)

    monkeypatch.setattr(bot.stage.services.personas, "picture", stored)
    cleo, sage = Speaker("Cleo", picture="1"), Speaker("Sage")
    assert await post(cleo) == ("Cleo", "Hi", True)
    assert await post(sage, 400) == await post(sage, 429, 429) == ("Greenroom", "**Sage**\nHi", False)
    assert await post(sage, 429) == ("Sage", "Hi", False)


@in_module_loop
async def test_a_matrix_comes_with_its_picture(bot, monkeypatch):
    monkeypatch.setattr("greenroom.adapters.streaming.typesetting.SECONDS", 120)  # for a loaded machine
    message = await bot.got(bot.dc.say("Hm", chat=(channel := bot.dc.group())))
    await bot.adapter.outbox(message).post(Unrecorded(), Speaker("Sage")).finish(f"${MATRIX}$")
    assert [(post.speaker, *post.files) for post in bot.posts(channel)] == [("Sage",), ("Sage", "formulas.png")]


@in_module_loop
async def test_a_group_dm_is_not_taken_for_a_private_chat(bot):
    dc, user = bot.dc, someone()
    sent = await dc.command("system", user, dc.group_dm(user, someone()), text="Greet us")
    (reason,) = await bot.answered(sent, "my own direct messages")
    assert reason.ephemeral and str(sent.id) not in [message.id for message in bot.received]
    assert all(2 not in one["contexts"] and one["integration_types"] == [0] for one in dc.commands[""])


@in_module_loop
async def test_a_deleted_channel_takes_its_threads_with_it(bot):
    dc, channel, other = bot.dc, bot.dc.group(), bot.dc.group()
    threads = [dc.thread(channel), dc.thread(channel), dc.thread(channel, private=True)]
    alone, stays = dc.thread(other), dc.thread(other, private=True)
    for chat in (channel, *threads, alone, stays):
        await bot.got(dc.say("Hm", chat=chat))
    for chat in (*threads[1:], stays):
        dc.archive(chat)
    dc.delete_channel(alone)
    dc.delete_channel(channel)
    for chat in (channel, *threads, alone):
        assert (await bot.got(chat, "delete_chat")).chat.id == f"discord:{chat}"
    assert ("delete_chat", stays) not in bot.changes()
