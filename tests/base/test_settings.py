"""Settings as people write them."""

import codecs

import pytest

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import load_settings, misspelt, read_environment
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


def test_a_misspelt_setting_gets_a_suggestion():
    warnings = misspelt({"GREENROOM_MODLE": "x", "TELEGRAM_TOKN": "x", "GREENROOM_REDIS_URL": "x", "PATH": "x"})
    assert [warning.rpartition(" ")[2] for warning in warnings] == ["GREENROOM_MODEL?", "REDIS_URL?", "TELEGRAM_TOKEN?"]


async def test_data_of_a_newer_format_is_refused(greenroom):
    await greenroom.services.redis.set(FORMAT_KEY, FORMAT + 1)
    with pytest.raises(UserError, match="Upgrade Greenroom"):
        await greenroom.restart()
