"""From files to an Archive: decoding, telling the formats apart and naming damage. It runs in the process pool."""

import codecs
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import time
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ValidationError
from pydantic_core import from_json

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import File, UserError
from greenroom.bot.base.text import decode_text, listed, shorten
from greenroom.bot.features.transfer.archive import PROGRAMS, Archive, Line, Sender, Thread
from greenroom.bot.features.transfer.formats import (
    chat_exporter,
    chatgpt,
    claude,
    native,
    pippa,
    sillytavern,
    telegram_desktop,
    whatsapp,
)
from greenroom.bot.features.transfer.limits import Limits
from greenroom.bot.features.transfer.unpack import Budget, unpack

LONGEST_TURN = 100_000  # characters; a longer message becomes several turns
DAY = 86_400
SPACE = re.compile(r"[\s\ufeff]*")
END_MARKS = " \t\r\n\0\x1a"
# Half of an emoji, which JavaScript leaves when it cuts a string, cannot be stored.
ESCAPES = re.compile(rb"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.I)
# A value takes some 100 bytes of memory, however short it is written. Real exports spend over twice these on each.
BYTES_PER_OBJECT, BYTES_PER_VALUE = 25, 8


def read_files(sources: Sequence[File | Path], zone: ZoneInfo, limits: Limits, dates: str = "") -> Archive:
    """All that the files hold, or a UserError: nothing is imported from a set that is partly damaged."""
    budget = Budget(limits.size, limits.advice)
    whole, programs, size = Archive(""), [], 0
    for source in sources:
        for file in unpack(source, budget):
            archive = _read_file(file, zone, limits, dates)
            limits.admit(size := size + archive.size)
            programs.append(archive.program)
            whole.threads += [_tidy(thread) for thread in archive.threads if thread.lines]
            whole.skipped += archive.skipped
    whole.program = listed(list(dict.fromkeys(filter(None, programs))))
    if not whole.threads:
        raise UserError(tr("There are no messages to import in that export.") + whole.left_out)
    return whole


def _read_file(file: File, zone: ZoneInfo, limits: Limits, dates: str) -> Archive:
    name = shorten(file.name, 80)
    try:
        _refuse_crowded(file.data, name, limits)
        document = _parse(file.data, name)
        if isinstance(document, str) and whatsapp.opens(document):
            return whatsapp.read(document, file.name, zone, limits, dates)
        archive = _read_document(document, file.name, zone)
    except ValidationError as error:
        raise UserError(tr("{name} is damaged: {fault}.", name=name, fault=_first_fault(error))) from None
    except RecursionError:
        raise UserError(tr("{name} is damaged: its JSON is nested too deeply.", name=name)) from None
    except (ValueError, OverflowError) as error:
        raise UserError(tr("{name} is damaged: {fault}.", name=name, fault=shorten(str(error), 160))) from None
    if archive is None:
        raise UserError(
            tr(
                "{name} is JSON, but not an export of conversations. I read those of {programs}.",
                name=name,
                programs=listed(PROGRAMS, "or"),
            )
        )
    return archive


def _refuse_crowded(data: bytes, name: str, limits: Limits) -> None:
    objects, values = data.count(b"{") + data.count(b"["), data.count(b",") + data.count(b"\n") // 2
    if objects * BYTES_PER_OBJECT > limits.size or values * BYTES_PER_VALUE > limits.size:
        too_many = tr(
            "{name} unfolds into {items:,} items, too many for {most:,} messages.",
            name=name,
            items=max(objects, values),
            most=limits.turns,
        )
        raise UserError(f"{too_many} {tr(limits.advice)}")


def _mended(data: bytes) -> bytes:
    return ESCAPES.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)


def _parse(data: bytes, name: str) -> Any:
    """The JSON's value, or the text of a WhatsApp chat."""
    # Unlike orjson, this parser sets no memory aside beyond what the values take.
    with suppress(ValueError):
        return from_json(data)
    with suppress(ValueError):
        return from_json(_mended(data.removeprefix(codecs.BOM_UTF8)))
    # It may be JSON Lines, or in another encoding; the standard parser also explains itself better.
    try:
        text = decode_text(data).rstrip(END_MARKS)
    except UserError:
        text = "?"
    opening = text.lstrip().lstrip("\ufeff")[:1]
    if not opening:
        raise UserError(tr("{name} is empty.", name=name))
    if opening != "{" and whatsapp.opens(text):
        return text
    if opening == "<":
        raise UserError(tr("{name} is a web page. Export again, with JSON as the format in place of HTML.", name=name))
    if opening not in "[{":
        raise UserError(
            tr(
                "{name} is not JSON or a zip, nor a WhatsApp chat. I read the exports of {programs}.",
                name=name,
                programs=listed(PROGRAMS, "or"),
            )
        )
    text = _mended(text.encode(errors="replace")).decode()
    try:
        values = _json_values(text)
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or not re.search(r"[]}]", text[error.pos :]):
            raise UserError(
                tr(
                    "{name} is cut off: its JSON stops at line {line:,}. Export it again.",
                    name=name,
                    line=error.lineno,
                )
            ) from None
        at = {"name": name, "line": error.lineno, "column": error.colno, "fault": error.msg.lower()}
        raise UserError(
            tr("{name} is damaged: its JSON is not valid at line {line:,}, column {column:,} ({fault}).", **at)
        ) from None
    return values[0] if len(values) == 1 else values


def _json_values(text: str) -> list[Any]:
    decoder = json.JSONDecoder(strict=False)
    values, position = [], 0
    while (gap := SPACE.match(text, position)) and gap.end() < len(text):
        value, position = decoder.raw_decode(text, gap.end())
        values.append(value)
    return values


def _read_document(document: Any, filename: str, zone: ZoneInfo) -> Archive | None:
    if isinstance(document, dict):
        if document.get("format") == native.NAME:
            return native.read(document, zone)
        if "messages" in document and "channel" in document:
            return chat_exporter.read(document, zone)
        if isinstance(document.get("chats"), dict) or ("messages" in document and _is_desktop_chat(document)):
            return telegram_desktop.read(document, zone)
        document = document.get("conversations", [document])
    if document == []:
        return Archive("")
    if not isinstance(document, list) or not isinstance(first := document[0], dict):
        return None
    if "mapping" in first:
        return chatgpt.read(document)
    if "chat_messages" in first or {"uuid", "name", "created_at"} <= first.keys():
        return claude.read(document)
    if "mes" in first or first.keys() & sillytavern.HEADER_KEYS:
        return sillytavern.read(document, filename, zone)
    if "role" in first and "content" in first:
        return pippa.read(document, filename, zone)
    return None


def _is_desktop_chat(document: dict[str, Any]) -> bool:
    messages = document["messages"]
    first = messages[0] if isinstance(messages, list) and messages and isinstance(messages[0], dict) else {}
    return {"type", "id"} <= document.keys() or "date_unixtime" in first or {"date", "text"} <= first.keys()


def _first_fault(error: ValidationError) -> str:
    fault = error.errors(include_input=False)[0]
    steps = [
        tr("item {step:,}", step=step + 1) if isinstance(step, int) else shorten(step, 40) for step in fault["loc"]
    ]
    place = " > ".join(step for step in steps if step != "str")
    if fault["type"] == "missing":
        return tr("{place} is missing", place=place)
    expected = "should be an object" if fault["type"] == "model_type" else fault["msg"].removeprefix("Input ")
    return f"{place} {expected}" if expected.startswith("should") else f"at {place}, {expected.lower()}"


def _tidy(thread: Thread) -> Thread:
    """Give every line a believable time, a one-line name and a bounded length."""
    now = time()

    def believable(at: float) -> bool:
        return 0 < at < now + DAY

    if not believable(thread.started):
        thread.started = 0
    times = [line.at for line in thread.lines if believable(line.at)]
    thread.vague_times |= not times and not thread.started
    at = thread.started = thread.started or (times[0] if times else now)
    senders: dict[Sender, Sender] = {}  # shared objects keep the archive small on its way out of the pool
    lines: list[Line] = []
    for line in thread.lines:
        at = line.at if believable(line.at) else at
        if line.sender not in senders:
            senders[line.sender] = line.sender._replace(name=_label(line.sender.name))
        parts = tuple(replace(part, origin=_label(part.origin)) for part in line.parts)
        if sum(len(part.text) + 50 for part in parts) > 10 * LONGEST_TURN:
            raise UserError(
                tr("One message in that export forwards more than {most:,} characters.", most=10 * LONGEST_TURN)
            )
        for start in range(0, len(line.text) or 1, LONGEST_TURN):
            text = line.text[start : start + LONGEST_TURN]
            lines.append(line._replace(sender=senders[line.sender], text=text, at=at, parts=() if start else parts))
    thread.lines, thread.title = lines, _label(thread.title)
    return thread


def _label(text: str) -> str:
    return shorten(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text), 100)
