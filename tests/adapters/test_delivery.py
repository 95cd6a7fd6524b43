"""What holds on both platforms: long replies, flood control, server errors and crashes."""

import asyncio
import os
import signal
from functools import partial

import pytest

from rig.probe import in_code, long_text
from tests.adapters.support import BOTH, answer, prompt_with, someone, soon, tone

pytestmark = pytest.mark.asyncio(loop_scope="module")
both = pytest.mark.parametrize("name", BOTH)

WORDS = " ".join(f"word{number}" for number in range(60))
SEND = {"telegram": "sendMessage", "discord": "POST /webhooks/*/*"}
EDIT = {"telegram": "editMessageText", "discord": "PATCH /webhooks/*/*/messages/*"}


def in_group(platform, text):
    return platform.say(f"{platform.mention} {text}", someone(), platform.group())


def bot_texts(platform, chat):
    return [message.text.removeprefix("Juniper\n") for message in platform.screen(chat) if message.from_bot]


@both
async def test_the_first_words_show_before_the_model_has_finished(rig, name):
    platform, rig.model.reply, rig.model.rate = rig.platform(name), lambda _: WORDS, 60
    sent = platform.say("Count", someone())
    (whole,) = await answer(platform, sent, "word59")
    first = next(event for event in platform.events if event.chat == sent.chat and "word0" in event.text)
    assert "word59" not in first.text
    assert whole.text.endswith(WORDS)
    assert not platform.refused


@both
async def test_a_long_reply_arrives_whole_with_its_code_in_blocks(rig, name):
    platform, rig.model.reply, rig.model.rate = rig.platform(name), lambda _: long_text(), 1000
    parts = await answer(platform, platform.say("Write a lot", someone()), "w9999")
    shown = "\n".join(part.text for part in parts).split()
    assert [word for word in shown if word[0] in "wc"] == [word for word in long_text().split() if word[0] in "wc"]
    coded = "\n".join(map(in_code, parts))
    assert coded.count("a_b * items") == 128 and "w0" not in coded
    assert not platform.refused


@both
async def test_flood_control_is_waited_out_and_the_final_text_is_whole(rig, name):
    platform, rig.model.reply, rig.model.rate = rig.platform(name), lambda _: WORDS, 100
    platform.faults = {EDIT[name]: [429]}
    sent = in_group(platform, "Count")
    await answer(platform, sent, "word59")
    assert bot_texts(platform, sent.chat) == [WORDS]
    refused, following, *_ = [call for call in platform.calls if call.method == EDIT[name]]
    assert refused.status == 429 and following.at - refused.at >= 1


@both
async def test_server_errors_cost_nothing(rig, name):
    platform = rig.platform(name)
    platform.faults = {SEND[name]: [502, 500, 503], "getUpdates": [502]}
    sent = in_group(platform, "Hello")
    await answer(platform, sent)
    assert bot_texts(platform, sent.chat) == ["Well met."]


@both
async def test_refused_markup_is_sent_again_as_written(rig, name):
    platform, rig.model.reply = rig.platform(name), lambda _: "Well **met**."
    user = someone()
    await answer(platform, platform.say("/settings streaming off", user), "treaming")
    platform.faults = {"sendMessage": [400], "POST /channels/*/messages": [400]}
    (plain,) = await answer(platform, platform.say("Hello", user), "met")
    assert plain.text.replace("\\", "").endswith("Well **met**.")


@both
async def test_an_edit_changes_the_history_and_gets_no_reply(rig, name):
    platform, user = rig.platform(name), someone()
    await answer(platform, sent := platform.say("We meet at five", user))
    platform.edit(sent, "We meet at six")
    await answer(platform, platform.say(f"When, {name}?", user))
    prompt = prompt_with(rig, f"When, {name}?")
    assert "at six" in prompt and "at five" not in prompt
    assert len(bot_texts(platform, sent.chat)) == 2


@both
async def test_a_button_runs_its_command(rig, name):
    platform, user = rig.platform(name), someone()
    (menu,) = await answer(platform, platform.say("/persona", user), "Tobiah")
    label = next(label for label in menu.buttons if "Tobiah" in label)
    await answer(platform, platform.press(menu, label, user), "Tobiah")
    await answer(platform, platform.say(f"Who is on {name}?", user))
    assert "Tobiah" in prompt_with(rig, f"Who is on {name}?")
    assert not platform.refused


@both
async def test_long_and_short_takes_replace_each_other_by_their_buttons(rig, name):
    platform, user, takes = rig.platform(name), someone(), iter(["long " * 1000 + "end", "Short.", "More."])
    rig.model.reply, rig.model.rate, chat = lambda _: next(takes), 5000, platform.group()

    async def shows(words, button):
        def last():
            posts = [post for post in platform.screen(chat) if post.from_bot]
            said = [word for post in posts for word in post.text.split() if word != "Juniper"]
            return said == words.split() and button in posts[-1].buttons and posts[-1]

        return await soon(last)

    parts = await answer(platform, platform.say("Juniper, go on", user, chat), "end")
    assert len(parts) > 1 and not any(part.buttons for part in parts)
    platform.say("/retry", user, chat, reply_to=parts[0])
    short = await shows("Short.", "2/2 ▶")
    platform.press(short, "◀", user)
    platform.press(await shows("long " * 1000 + "end", "1/2 ▶"), "1/2 ▶", user)
    platform.press(await shows("Short.", "2/2 ▶"), "⏩", user)
    await shows("Short. More.", "2/2 ▶")
    platform.say("/edit Lost.", chat=chat)  # by a moderator, so no line is added
    assert await shows("Lost.", "2/2 ▶") is short and (name == "telegram" or short.speaker == "Juniper")
    assert not platform.refused


async def test_a_swipe_in_a_thread_that_is_killed_halfway_is_done_once(rig):
    tg, dc, user, long = rig.telegram, rig.discord, someone(), "long " * 1000 + "end"
    group, takes = tg.group(), iter([long, "Short.", "Well met."] * 2)
    rig.model.reply, rig.model.rate = lambda _: next(takes), 0

    def said(platform, chat):
        return " ".join(bot_texts(platform, chat)).split()

    for platform, where in ((tg, {"chat": group, "topic": tg.topic(group)}), (dc, {"chat": dc.thread(dc.group())})):
        await answer(platform, platform.say("Juniper, go on", user, **where), "end")
        (short,) = await answer(platform, platform.say("/retry", user, **where), "Short.")
        shown = partial(said, platform, where["chat"])
        await soon(lambda shown=shown: shown() == ["Short."])
        platform.watchers.append(lambda event: event.kind == "edit" and os.kill(rig.process.pid, signal.SIGKILL))
        platform.press(short, "◀", user)
        await soon(lambda shown=shown: "long" in shown())
        platform.watchers.clear()
        await rig.kill()
        await rig.start()
        await answer(platform, platform.say("Juniper, and then?", user, **where))
        assert shown() == [*long.split(), "Well", "met."]
        assert long in (prompt := prompt_with(rig, "and then?")) and "Short." not in prompt


async def test_a_reply_that_telegram_will_no_longer_delete_is_emptied(rig):
    tg, user = rig.telegram, someone()
    (post,) = await answer(tg, tg.say("Hello", user))
    post.wire["date"] -= 3 * 24 * 3600
    await answer(tg, tg.say("/undo", user), "Undone")
    assert post.text == "…"


@both
async def test_an_upload_is_downloaded_and_its_caption_answered(rig, name):
    platform = rig.platform(name)
    file = ("notes.txt", f"The {name} password is marzipan.".encode(), "text/plain")
    await answer(platform, platform.say(f"What is the {name} password?", someone(), file=file))
    assert "is marzipan" in prompt_with(rig, f"What is the {name} password?")


@both
async def test_a_file_is_sent(rig, name):
    platform, user = rig.platform(name), someone()
    await answer(platform, platform.say("Remember the lighthouse", user))
    sent = platform.say("/export", user)
    export, *_ = await soon(lambda: [message for message in platform.answers(sent) if message.files])
    assert b"lighthouse" in b"".join(export.files.values())


@both
async def test_a_voice_note_is_answered_in_text_and_then_aloud(rig, name):
    platform, rig.vendors.audio, rig.vendors.transcript = rig.platform(name), tone(), f"Juniper, sing on {name}"
    sent = platform.say(platform.mention, someone(), platform.group(), voice=tone())
    (spoken,) = await soon(lambda: [message for message in platform.answers(sent) if message.files])
    assert spoken.files["voice.ogg"].startswith(b"OggS")
    assert (spoken.text == "Juniper" and "voice" in spoken.wire) if name == "telegram" else spoken.speaker == "Juniper"
    assert bot_texts(platform, sent.chat)[-2] == "Well met."
    assert prompt_with(rig, f"sing on {name}") and not platform.refused


async def test_after_a_crash_each_reply_replaces_its_own_half_and_missed_messages_are_answered(rig):
    tg, dc = rig.telegram, rig.discord
    regular = someone()
    await answer(dc, dc.say("Hello", regular))
    rig.model.reply, rig.model.rate = lambda _: WORDS, 2
    halves = [(tg, in_group(tg, "Count")), (dc, in_group(dc, "Count")), (dc, dc.say("Count", someone()))]
    halves.append((dc, await dc.command("system", someone(), text="Count")))
    for platform, sent in halves:
        await answer(platform, sent, "word0")
    await asyncio.sleep(0.5)  # for their ids to be recorded

    # This one's post reaches Discord, and the bot dies before it hears so.
    unrecorded = in_group(dc, "Count")
    dc.watchers.append(lambda event: event.kind == "send" and os.kill(rig.process.pid, signal.SIGKILL))
    await answer(dc, unrecorded, "word0")
    dc.watchers.clear()
    await rig.kill()

    missed = [(tg, tg.say("Count", someone())), (dc, in_group(dc, "Count"))]
    dc.say("First of the missed", regular), dc.say("Second of the missed", regular)
    rig.model.rate = 0
    await rig.start()
    last = dc.say("Then a live one", regular)
    for platform, sent in [*halves, (dc, unrecorded), *missed]:
        await answer(platform, sent, "word59")
        # A private command's "thinking" goes after its public reply.
        await soon(lambda platform=platform, sent=sent: all(bot_texts(platform, sent.chat)))
        assert [text[-len(WORDS) :] for text in bot_texts(platform, sent.chat)] == [WORDS]
    await soon(lambda: any("Then a live one" in request.prompt for request in rig.model.chats))
    await answer(dc, last, "word59")
    prompt = prompt_with(rig, "Then a live one")
    assert prompt.index("First of the missed") < prompt.index("Second of the missed") < prompt.index("Then a live one")
