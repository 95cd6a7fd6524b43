"""The Status page, and the first run's forms."""

import logging
import stat
from pathlib import Path

import pytest

from greenroom import logs, troubles
from greenroom.bot.base.settings import read_environment
from greenroom.bot.store import pack
from rig.model import Model
from rig.telegram import Telegram


@pytest.fixture(autouse=True)
def env(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(".env")


async def test_checks_queues_and_errors(greenroom, visitor, env):
    env.write_text("GREENROOM_TIMEZOME=UTC")
    handler = logs._Handler()
    handler.setFormatter(logs.Formatter(greenroom.settings))
    handler.emit(logging.makeLogRecord({"msg": f"Refused {greenroom.model.key}", "levelno": 40, "levelname": "ERROR"}))
    here = logs.RECENT[-1]
    await greenroom.services.redis.rpush(troubles.TROUBLES, pack(logs.Trouble(here.at, "error", "From a worker.")))

    page = await visitor.get("/status")
    assert "Did you mean GREENROOM_TIMEZONE" in page.text and "Jobs due" in page.text
    assert "Refused [hidden]" in page.text and "From a worker." in page.text and not greenroom.model.chats
    assert "rig-model answers" in (await visitor.post("/status/check")).text


async def test_a_saved_key_goes_only_to_its_own_address(greenroom, visitor, env):
    model = greenroom.model
    env.write_text(before := f"# mine\nOPENAI_BASE_URL={model.url}/v1\nOPENAI_API_KEY={model.key}\n")
    async with Model() as other:
        page = await visitor.post("/status/setup", OPENAI_BASE_URL=f"{other.url}/v1", GREENROOM_MODEL="rig-model")
        assert other.requests and page.status == 422 and env.read_text() == before  # it would have taken that key
        assert page.html.find(attrs={"name": "OPENAI_BASE_URL"})["value"] == f"{other.url}/v1"

        other.key = "k#e$y${HOME}"
        page = await visitor.post("/status/setup", OPENAI_BASE_URL=f"{other.url}/v1", OPENAI_API_KEY=other.key)
        assert page.path == "/status/setup/bot" and "Restart the running bot" in page.text
        await visitor.post("/status/setup", OPENAI_BASE_URL=f"{other.url}/v1/", GREENROOM_MODEL="a b #c")
    saved = read_environment(env)
    assert (saved["OPENAI_API_KEY"], saved["GREENROOM_MODEL"]) == (other.key, "a b #c")
    assert env.read_text().startswith("# mine\n") and stat.S_IMODE(env.stat().st_mode) == 0o600
    assert b"k#e" not in (await visitor.get("/status/setup")).body


async def test_no_field_sets_anything_else(greenroom, visitor, env, monkeypatch):
    sound = {"OPENAI_BASE_URL": f"{greenroom.model.url}/v1", "OPENAI_API_KEY": greenroom.model.key}
    for name in (*sound, "GREENROOM_MODEL"):
        for tail in ("\nGREENROOM_MCP_CONFIG=x", "\rA=b", "\u2028A=b", "'#", "\\", "\0"):
            page = await visitor.post("/status/setup", **sound | {name: f"{sound.get(name, 'm')}{tail}x"})
            assert page.html.select_one("[aria-invalid]")["name"] == name
    assert (await visitor.post("/status/setup", GREENROOM_MODEL="someone/code")).status == 422
    assert (await visitor.post("/status/setup/local", model="someone/code")).status == 400
    assert not env.exists()

    async with Telegram() as telegram:
        env.write_text(f"GREENROOM_TELEGRAM_API_URL={telegram.url}\n")
        page = await visitor.post("/status/setup/bot", TELEGRAM_TOKEN="1:wrong-token")
        assert page.status == 422 and b"wrong-token" not in page.body
        await visitor.post("/status/setup/bot", TELEGRAM_TOKEN=telegram.token, GREENROOM_MCP_CONFIG="x")
        assert env.read_text().splitlines()[1:] == [f"TELEGRAM_TOKEN={telegram.token}"]
    monkeypatch.setenv("OPENAI_API_KEY", "from-the-environment")
    assert "wins over .env" in (await visitor.post("/status/setup", OPENAI_BASE_URL=sound["OPENAI_BASE_URL"])).text
