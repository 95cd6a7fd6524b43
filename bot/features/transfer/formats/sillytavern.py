"""SillyTavern's chat files: a header, which group chats lack, then one message a line."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import PurePath
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter

from greenroom.bot.features.transfer.archive import NO_TEXT, NOT_SPEECH, Archive, Line, Sender, Thread, digest
from greenroom.bot.features.transfer.formats.shape import Many, Shape, seconds, unix_time

HEADER_KEYS = {"user_name", "character_name", "chat_metadata"}
STAMP = re.compile(r"(\d{4})-(\d\d?)-(\d\d?) ?@ ?(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?\d+ms)?")
WRITTEN = ("%B %d, %Y %I:%M%p", "%B %d, %Y %I:%M %p", "%B %d, %Y %H:%M")


class Row(Shape):
    mes: str | None = None
    name: str = ""
    is_user: bool = False
    is_system: bool = False
    send_date: str = ""
    create_date: str = ""


def read(items: list[Any], filename: str, zone: ZoneInfo) -> Archive:
    rows = TypeAdapter(Many[Row]).validate_python(items)
    archive = Archive("SillyTavern")
    lines = []
    for row in rows[1:] if rows[0].mes is None else rows:
        if row.is_system:
            archive.skipped[NOT_SPEECH] += 1
        elif text := (row.mes or "").strip():
            name = row.name or ("" if row.is_user else "Character")
            sender = Sender(f"{row.is_user}/{name}", name, bot=not row.is_user)
            lines.append(Line(sender, text, _time(row.send_date, zone)))
        else:
            archive.skipped[NO_TEXT] += 1
    # Every chat with one character opens with the same greeting, so its time is part of what tells them apart.
    first = next((row for row in rows if row.mes), rows[0])
    origin = digest("sillytavern", first.name, first.send_date or rows[0].create_date or first.mes)
    started = _time(rows[0].create_date, zone)
    archive.threads.append(Thread(origin, PurePath(filename).stem, lines, started, vague_times=True))
    return archive


def _time(written: str, zone: ZoneInfo) -> float:
    written = " ".join(written.split())
    if re.fullmatch(r"\d+(\.\d+)?", written):
        return unix_time(float(written))
    with suppress(ValueError):
        if stamp := STAMP.fullmatch(written):
            return seconds(datetime.strptime(" ".join(stamp.groups()), "%Y %m %d %H %M %S"), zone)
        return seconds(datetime.fromisoformat(written), zone)
    for pattern in WRITTEN:
        with suppress(ValueError):
            return seconds(datetime.strptime(written, pattern), zone)
    return 0
