"""What reaches the log, and what must not."""

import json
import logging
import sys

import pytest

from greenroom.bot.base.settings import Settings
from greenroom.logs import OURS, set_up_logging

TOKEN = "123456:AA-secret_token"
log = logging.getLogger("greenroom.bot.test")


@pytest.fixture
def logged(capsys, monkeypatch):
    root = logging.getLogger()
    monkeypatch.setattr(root, "handlers", [])
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    levels = {logger: logger.level for logger in (root, *map(logging.getLogger, OURS))}
    yield lambda: capsys.readouterr().err
    logging.captureWarnings(False)
    for logger, level in levels.items():
        logger.setLevel(level)


@pytest.mark.parametrize("form", ["text", "json"])
@pytest.mark.logs_errors("It failed")
def test_secrets_are_hidden_in_messages_fields_tracebacks_and_other_libraries(logged, form):
    set_up_logging(Settings(telegram_token=TOKEN, redis_url="redis://:hunter2@cache", log_format=form))
    log.info("Using %s", TOKEN, extra={"address": f"https://proxy/{TOKEN.replace(':', '%3A')}/getMe"})
    logging.getLogger("httpx").error("POST https://proxy/api/webhooks/42/hook-token failed; redis://u:hunter2@other")
    try:
        raise ExceptionGroup("both", [OSError(f"cannot reach {TOKEN}")])
    except ExceptionGroup:
        log.exception("It failed.")
    output = logged()
    assert output.count("[hidden]") == 5
    assert not any(secret in output for secret in ("secret_token", "hook-token", "hunter2"))


@pytest.mark.logs_errors("It failed", "stopped on an error")
def test_a_traceback_names_the_error_without_the_words_that_caused_it(logged):
    set_up_logging(Settings())
    confided = "the party is on Friday"
    try:
        try:
            int(confided)
        except ValueError as error:
            raise KeyError(confided) from error
    except KeyError as error:
        log.exception("It failed.")
        logging.getLogger("asyncio").error("Task exception was never retrieved\nfuture: %r", error)
        sys.excepthook(type(error), error, error.__traceback__)
    output = logged()
    assert "ValueError" in output and "KeyError" in output and "test_logs.py" in output
    assert "Friday" not in output


def test_libraries_stay_silent_about_requests_even_when_debugging(logged):
    set_up_logging(Settings(log_level="debug"))
    library = logging.getLogger("a_library")
    library.setLevel(logging.DEBUG)
    library.info("Request body: the party is on Friday")
    log.debug("Ours.")
    assert [line.split(": ", 1)[1] for line in logged().splitlines()] == ["Ours."]


def test_json_is_one_object_a_line_with_its_fields(logged):
    set_up_logging(Settings(log_format="json"))
    log.warning("Two\nlines", extra={"chat": "telegram:1", "tries": 3})
    entry = json.loads(logged())
    assert entry.pop("time").endswith("+00:00")
    assert entry == {
        "level": "warning",
        "logger": "greenroom.bot.test",
        "message": "Two\nlines",
        "chat": "telegram:1",
        "tries": 3,
    }


def test_quiet_keeps_only_warnings(logged):
    set_up_logging(Settings())
    set_up_logging(Settings(), quiet=True)
    log.info("Connected.")
    log.warning("The disk is \x1b[2Jfull.")
    assert logged() == "warning: The disk is ?[2Jfull.\n"
