"""Work that the first release left waiting. A failure here loses people's work: mend the code, never the sample.

That release's own code wrote the sample, with its queues held still. Every job is in it twice: handed out as a ticket,
and due. Its keys have lost their expiry, so that it reads the same in any year.
"""

import logging

from greenroom.backup.operations import restore
from greenroom.bot.base.settings import Settings
from greenroom.bot.chats.inbox import PARKED, WAITING
from greenroom.workers import tickets
from tests.features.voice.sounds import sound
from tests.harness import staged
from tests.operating.test_backup import SAMPLES

STATES = ("out", "due")
# One private chat each. The order gives them their ids.
PEOPLE = [f"{work} {state}" for state in STATES for work in ("upload", "import", "notes", "summary", "checkin")]
PEOPLE += ["plain", "status", "speak", "scene", "cue", "confirm"]
JOBS = ["index", "embed", "index_documents", "rebuild_index", "compact_index", "scrub", "expire"]
JOBS += ["ingest", "take_notes", "summarise", "check_in", "import_upload"]


async def test_everything_that_the_first_release_left_waiting_is_finished(tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "greenroom.workers.runner")
    data, personas = tmp_path / "data", tmp_path / "personas"
    await restore(Settings(data_dir=data, personas_dir=personas), SAMPLES / "1-waiting.jsonl", overwrite=False)
    async with staged(data, personas_dir=personas, elevenlabs_api_key="rig-vendor-key", context_tokens=2048) as bot:
        bot.vendors.audio = sound()
        people, model = {name: bot.person(name) for name in PEOPLE}, bot.model
        await bot.finish_jobs()

        def screen(name):
            return bot.screen(people[name].dm)

        def shown(name):
            return "\n".join(post.text for post in screen(name))

        def prompts_with(*parts):
            return sum(all(part in chat.prompt for part in parts) for chat in model.chats)

        logged = [record for record in caplog.records if record.name == "greenroom.workers.runner"]
        assert all(record.levelno == logging.DEBUG for record in logged), caplog.text
        assert [job for job in JOBS if sum(record.args[0] == job for record in logged) < 2] == []
        assert not await bot.services.redis.exists(WAITING, PARKED, tickets.ISSUED)

        assert shown("plain") == "Noted." and prompts_with("Is anybody there?") == 1
        assert shown("status") == "Reading chart.pdf: 40% indexed…"
        assert [bool(post.audio) for post in screen("speak")] == [True]
        assert [call.params["text"] for call in bot.vendors.calls if "text-to-" in call.method] == [
            "The tide turns at noon."
        ]
        assert [post.speaker for post in screen("scene")] == ["Pilot", "Keeper", "Pilot", "Keeper", "Pilot", ""]
        assert [post.speaker for post in screen("cue")] == ["Keeper"]
        assert await people["confirm"].says("/confirm") == "Forgotten: 1 message and 1 reply."

        assert prompts_with("When does the ferry leave?", "06:40") == 2
        assert prompts_with("Summary so far", "My boat is red.") == 2
        assert prompts_with("Day 70:") >= 2
        for state in STATES:
            assert "Read ferry.md" in shown(f"upload {state}") and "Noted." in shown(f"upload {state}")
            assert "Summarised: log.txt" in shown(f"notes {state}")
            assert [post.speaker for post in screen(f"checkin {state}")] == ["Keeper"]
            assert "Imported" in shown(f"import {state}")
            await people[f"import {state}"].says("What is my parrot called?")
            assert "Biscuit" in model.last_prompt
