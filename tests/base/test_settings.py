"""Settings as people write them."""

import codecs
import os
import re
from pathlib import Path

import pytest

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import FIELDS, Settings, load_settings, misspelt, read_environment
from greenroom.bot.store.connection import FORMAT, FORMAT_KEY

WRITTEN = (
    'TELEGRAM_TOKEN = "12:abc" \nexport GREENROOM_ADMINS=“telegram:1, Discord:2”\nXI_API_KEY=k$HOME\nGREENROOM_MODEL=\n'
)


@pytest.mark.parametrize(
    "data", [WRITTEN.encode(), codecs.BOM_UTF8 + WRITTEN.replace("\n", "\r\n").encode(), WRITTEN.encode("utf-16")]
)
def test_an_env_file_works_however_it_was_saved(tmp_path, data):
    (tmp_path / ".env").write_bytes(data)
    settings = load_settings(read_environment(tmp_path / ".env"))
    assert settings.telegram_token.get_secret_value() == "12:abc"
    assert settings.elevenlabs_api_key.get_secret_value() == "k$HOME"
    assert (settings.admins, settings.model) == (["telegram:1", "discord:2"], "")


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("GREENROOM_CONTEXT_TOKENS", "lots", "integer"),
        ("GREENROOM_TIMEZONE", "Asia/Seol", "Did you mean Asia/Seoul?"),
        ("GREENROOM_ADMINS", "ada", "the platform, a colon and the number"),
        ("OPENAI_BASE_URL", "localhost:11434", "http://"),
        ("REDIS_URL", "hunter2hunter2", "redis://"),
    ],
)
def test_a_bad_setting_gets_one_sentence(name, value, advice):
    with pytest.raises(UserError) as error:
        load_settings({name: value})
    assert name in str(error.value) and advice in str(error.value) and "hunter2" not in str(error.value)


def test_the_environment_beats_the_file_and_neither_reaches_settings_made_in_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {"GREENROOM_MODEL": "real", "OPENAI_API_KEY": " ", "contact": "not ours"})
    Path(".env").write_text("GREENROOM_MODEL=saved\nopenai_api_key=a${b}c\n")
    loaded = load_settings()
    assert (loaded.model, loaded.openai_api_key.get_secret_value(), loaded.contact) == ("real", "a${b}c", "")
    assert Settings().local_model and not Settings().model


def test_an_env_file_that_is_not_text_is_named(tmp_path):
    (tmp_path / ".env").write_bytes(bytes(range(256)))
    with pytest.raises(UserError, match=r"\.env cannot be read: it is not text"):
        read_environment(tmp_path / ".env")


def test_the_example_gives_the_defaults_as_copied_and_with_every_setting_uncommented(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    example = (Path(__file__).parents[2] / ".env.example").read_text("utf-8")
    (env := tmp_path / ".env").write_text(example, "utf-8")
    assert read_environment(env) == {} and re.findall(r"(?m)^#(\w+)=", example) == list(FIELDS)
    env.write_text(re.sub(r"(?m)^#(?=\w)", "", example), "utf-8")
    assert read_environment(env) and load_settings(read_environment(env)) == Settings()


def test_a_misspelt_setting_gets_a_suggestion():
    warnings = misspelt({"GREENROOM_MODLE": "x", "TELEGRAM_TOKN": "x", "GREENROOM_REDIS_URL": "x", "PATH": "x"})
    assert [warning.rpartition(" ")[2] for warning in warnings] == ["GREENROOM_MODEL?", "REDIS_URL?", "TELEGRAM_TOKEN?"]


async def test_data_of_a_newer_format_is_refused(greenroom):
    await greenroom.services.redis.set(FORMAT_KEY, FORMAT + 1)
    with pytest.raises(UserError, match="Upgrade Greenroom"):
        await greenroom.restart()
