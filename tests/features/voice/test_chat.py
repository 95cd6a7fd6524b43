"""Voice in a chat, against ElevenLabs' stand-in."""

import asyncio
from dataclasses import replace

import pytest

from greenroom.bot.base.messages import Attachment
from tests.features.voice.sounds import played, sound

pytestmark = pytest.mark.settings(elevenlabs_api_key="rig-vendor-key")
NOTE = [("voice.oga", sound(), "audio")]


def speeches(vendors):
    """The voice and the text of each request to speak."""
    return [(call.method.split("/")[3], call.params["text"]) for call in vendors.calls if "text-to-" in call.method]


def audio(answer):
    return [post for post in answer.posts if post.audio]


async def test_a_voice_note_is_shown_answered_and_answered_aloud(greenroom, vendors):
    ana = greenroom.person("Ana")
    vendors.transcript = "Tobiah, why is my list empty?"
    greenroom.model.will_say("You **cleared** it:\n```py\nitems.clear()\n```\nSee https://x.example/lists")

    answer = await ana.says(files=NOTE)

    heard, text, spoken = answer.posts
    assert "Tobiah, why is my list empty?" in heard.text and "Ana: Tobiah, why is my" in greenroom.model.last_prompt
    assert text.speaker == spoken.speaker == "Tobiah" and "items.clear()" in text.words
    assert played(spoken.audio) == ("ogg", "opus", pytest.approx(1, abs=0.1))
    assert [words for _, words in speeches(vendors)] == ["You cleared it:\nSee."]
    assert not audio(await ana.says("And in text?"))

    models = (await greenroom.services.usage.totals(1))["model"]
    assert models["scribe_v2"].microdollars > 0 and models["eleven_flash_v2_5"].microdollars == 1000


async def test_spoken_prefixes_work_and_ordinary_words_stay(greenroom, vendors):
    ana = greenroom.person("Ana")
    vendors.articles = {"Ada Lovelace": "Ada Lovelace wrote the first published program."}
    for said, looked_up in [
        ("Wiki, Apple and Meta all raised prices. Why?", False),
        ("Math, art and music were my best subjects.", False),
        ("Tobiah. Wiki colon Ada Lovelace.", True),
        ("Wiki pages are long.", False),
    ]:
        vendors.transcript = said
        await ana.says(files=NOTE)
        assert ("first published program" in greenroom.model.last_prompt) == looked_up

    vendors.transcript = "System, shmystem."
    assert "🎙 System, shmystem." in await ana.says(files=NOTE)


async def test_silence_and_long_recordings_cost_and_store_nothing(greenroom, vendors):
    ana = greenroom.person("Ana")
    assert await ana.says(files=[("v.ogg", sound(loudness=0), "audio")]) == "I heard nothing."
    declared = replace(ana.message(), attachments=(Attachment("v.ogg", "audio", "never fetched", seconds=700),))
    assert "10 minutes" in await greenroom.deliver(declared)
    assert "10 minutes" in await ana.says(files=[("v.flac", sound(610, "flac", "flac", 8000), "audio")])
    assert not vendors.calls

    vendors.transcript = " ... "
    assert await ana.says(files=NOTE) == "I heard nothing."
    assert not greenroom.model.chats and not await greenroom.services.transcript.conversations(ana.dm.id)


async def test_what_cannot_be_decoded_here_is_left_to_the_service(greenroom, vendors):
    assert "a spoken message" in await greenroom.person("Ana").says(files=[("v.silk", b"#!SILK_V3 ...", "audio")])


async def test_in_a_group_only_a_note_that_names_a_persona_is_answered(greenroom, vendors):
    ana = greenroom.person("Ana")
    vendors.transcript = "See you all at six."
    assert not (await ana.says(files=NOTE, group="friends")).posts

    vendors.transcript = "Ottoline, what did I say?"
    assert (await ana.says(files=NOTE, group="friends")).speakers == ["Ottoline"]
    assert "See you all at six." in greenroom.model.last_prompt


async def test_voice_on_off_and_who_may_choose(greenroom, vendors):
    ana = greenroom.person("Ana")
    assert "Voice is auto" in await ana.says("/voice")
    assert "Did you mean off?" in await ana.says("/voice of")
    assert "moderator" in await ana.says("/voice on", group="friends")

    await ana.says("/voice ON")
    assert len(audio(await ana.says("Hello"))) == 1
    greenroom.model.will_say("```\nonly code\n```")
    assert len((await ana.says("Code, please")).posts) == 1

    await ana.says("/voice off")
    assert not audio(await ana.says(files=NOTE))
    assert audio(await ana.says("/speak"))


async def test_each_persona_keeps_a_voice_of_its_own(greenroom, vendors):
    ana = greenroom.person("Ana")
    names = [persona.name for persona in greenroom.services.personas.all()]
    await ana.says("/voice on")
    for name in names:
        await ana.says(f"{name}, hello")
    vendors.voices = vendors.voices[::-1]
    await greenroom.restart()
    for name in names[::-1]:
        await ana.says(f"{name}, hello")

    voices = [voice for voice, _ in speeches(vendors)]
    assert voices == voices[::-1] and len(set(voices)) == len(names)


async def test_a_named_voice_is_used_until_it_is_retired(greenroom, vendors, tmp_path):
    (tmp_path / "sage.yaml").write_text("name: Sage\ninstructions: Be wise.\nvoice: Voice-3")
    await greenroom.restart(personas_dir=tmp_path)
    ana = greenroom.person("Ana")
    await ana.says("/voice on")
    await ana.says("Hello")
    vendors.voices = tuple(voice for voice in vendors.voices if voice != "voice-3")

    assert audio(await ana.says("Hello again")) and audio(await ana.says("And again"))
    first, refused, other, same = [voice for voice, _ in speeches(vendors)]
    assert first == refused == "voice-3" != other == same


async def test_a_long_reply_is_one_file(greenroom, vendors):
    ana, words = greenroom.person("Ana"), " ".join(f"This is sentence {number}." for number in range(450))
    greenroom.model.will_say(words)
    await ana.says("Go on")

    (spoken,) = audio(await ana.says("/speak"))

    assert " ".join(text for _, text in speeches(vendors)) == words
    assert played(spoken.audio)[2] > len(speeches(vendors)) == 3


async def test_speak_reads_only_what_this_chat_can_see(greenroom, vendors):
    ana = greenroom.person("Ana")
    greenroom.model.will_say("The first.", "The secret.")
    first = await ana.says("Tobiah, one")
    await ana.says("two")

    assert "no reply to read" in await ana.says("/speak", group="friends")
    assert "no command" in await ana.says("/read-aloud")
    assert audio(await ana.says("/speak", reply_to=first))[0].speaker == "Tobiah"
    chatter = await ana.says("Lunch at one?", group="friends")
    await ana.says("/speak", group="friends", reply_to=chatter.sent)
    link = await ana.says("https://x.example", group="friends")
    assert "nothing in that message" in await ana.says("/speak", group="friends", reply_to=link.sent)
    assert [text for _, text in speeches(vendors)] == ["The first.", "Lunch at one?"]


async def test_text_does_not_wait_for_audio_and_an_undone_reply_is_not_spoken(greenroom, vendors, monkeypatch):
    ana, asked, release = greenroom.person("Ana"), asyncio.Event(), asyncio.Event()
    say = greenroom.services.speech.talkers[0].say

    async def slowly(text, voice):
        asked.set()
        await release.wait()
        return await say(text, voice)

    monkeypatch.setattr(greenroom.services.speech.talkers[0], "say", slowly)
    greenroom.model.will_say("Being spoken.", "Still queued.")
    await ana.says("/voice on")
    await ana.sends("one")
    await asked.wait()
    for text in ("two", "/undo", "/undo"):
        await ana.sends(text)
    await greenroom.until(lambda: sum("Undone" in post.text for post in greenroom.screen(ana.dm)) == 2)
    release.set()
    await greenroom.core.settled()

    assert not any(post.audio for post in greenroom.screens[ana.dm.id])
    assert [text for _, text in speeches(vendors)] == ["Being spoken."]


async def test_the_audio_belongs_to_its_reply(greenroom, vendors):
    ana = greenroom.person("Ana", moderator=True)
    await ana.says("/voice on", group="friends")
    (spoken,) = audio(await ana.says("Tobiah, hello", group="friends"))

    (again,) = audio(await ana.says("/retry", group="friends"))
    assert spoken.deleted
    (swiped,) = audio(await ana.says("/swipe", group="friends"))
    assert again.deleted
    await ana.says("/undo", group="friends")
    assert swiped.deleted


@pytest.mark.parametrize(("fault", "reason"), [(401, "ELEVENLABS_API_KEY"), (500, "HTTP 500"), (None, "not audio")])
async def test_a_failure_costs_only_the_audio_with_one_notice(greenroom, vendors, fault, reason):
    ana = greenroom.person("Ana", moderator=True)
    await ana.says("/voice on", group="friends")
    assert audio(await ana.says("Tobiah, hello", group="friends"))
    vendors.faults, vendors.audio = [fault] * 6 if fault else [], b"<html>"
    vendors.retry_after = "0"

    answer = await ana.says("Tobiah and Ottoline, hello", group="friends")

    assert answer.speakers == ["Tobiah", "Ottoline"] and not audio(answer)
    assert answer.count("could not read") == 1 and reason in answer


async def test_a_busy_service_is_tried_again_and_a_wrong_key_is_named(greenroom, vendors):
    ana = greenroom.person("Ana")
    await ana.says(files=NOTE)
    vendors.faults = [429]
    assert audio(await ana.says("/speak"))

    vendors.key = "another"
    assert "ELEVENLABS_API_KEY" in await ana.says(files=NOTE)


async def test_a_spent_quota_leaves_the_text(greenroom, server):
    server.answers = {
        "/v2/voices": [(200, {"voices": [{"voice_id": "a"}], "has_more": False, "total_count": 1})],
        "/v1/text-to-speech/a": [(401, {"detail": {"status": "quota_exceeded", "message": "private words"}})],
    }
    await greenroom.restart(elevenlabs_api_url=server.url)
    ana = greenroom.person("Ana")
    await ana.says("/voice on")

    answer = await ana.says("Hello")

    assert answer.startswith("Noted.") and "quota is used up" in answer and "private" not in answer


@pytest.mark.settings(person_budget="$0.001")
async def test_speech_is_bound_by_the_budget(greenroom, vendors):
    ana = greenroom.person("Ana")
    greenroom.model.will_say("A reply that is long enough to spend it all.")
    assert audio(await ana.says(files=NOTE))
    calls = len(vendors.calls)

    assert "budget" in await ana.says("/speak") and "budget" in await ana.says(files=NOTE)
    assert len(vendors.calls) == calls
