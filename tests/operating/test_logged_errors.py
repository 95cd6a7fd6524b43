"""The check that fails a test for an error in the log must see every format that the product writes."""

import logging

import pytest

from greenroom.bot.base.settings import Settings
from greenroom.logs import Formatter
from rig.launch import report_errors


@pytest.mark.logs_errors("It broke", "It will run again")
@pytest.mark.parametrize(("log_format", "quiet"), [("text", False), ("text", True), ("json", False)])
def test_errors_and_tracebacks_are_found_in_a_bots_output(caplog, log_format, quiet):
    formatter = Formatter(Settings(log_format=log_format), quiet)
    entries = [
        (logging.INFO, "An error\nerror: in the middle of an entry.", None),
        (logging.ERROR, "It broke.", None),
        (logging.WARNING, "It is slow.", None),
        (logging.WARNING, "It will run again.", (OSError, OSError("no room"), None)),
    ]
    records = [logging.LogRecord("greenroom", level, "", 0, text, (), error) for level, text, error in entries]
    lines = [formatter.format(record) for record in records]
    report_errors("\n".join(lines))
    assert caplog.messages == [lines[1], lines[3]]
