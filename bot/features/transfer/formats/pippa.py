"""PippaGPT's saved conversations: roles are display names, and the only date is in the file's name."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter

from greenroom.bot.features.transfer.archive import NO_TEXT, NOT_SPEECH, Archive, Line, Sender, Thread, digest
from greenroom.bot.features.transfer.formats.shape import Many, Shape, seconds


class Row(Shape):
    role: str
    content: str = ""


def read(items: list[Any], filename: str, zone: ZoneInfo) -> Archive:
    rows = TypeAdapter(Many[Row]).validate_python(items)
    spoken = [row for row in rows if row.role.lower() not in ("system", "tool")]
    # The person always speaks first.
    person = next((row.role for row in spoken if row.role.lower() != "assistant"), "")
    lines = [Line(_sender(row.role, person), row.content.strip(), 0) for row in spoken if row.content.strip()]
    archive = Archive("PippaGPT")
    archive.skipped.update({NOT_SPEECH: len(rows) - len(spoken), NO_TEXT: len(spoken) - len(lines)})
    # Each save has a new name, so a conversation is known by its first exchange.
    origin = digest("pippa", *(line.text for line in lines[:2]))
    archive.threads.append(Thread(origin, "", lines, _saved_at(filename, zone), vague_times=True))
    return archive


def _sender(role: str, person: str) -> Sender:
    return Sender(role, "" if role == "user" else role, bot=role != person)


def _saved_at(filename: str, zone: ZoneInfo) -> float:
    with suppress(ValueError):
        if stamp := re.search(r"\d{8}-\d{6}", filename):
            return seconds(datetime.strptime(stamp[0], "%Y%m%d-%H%M%S"), zone)
    return 0
