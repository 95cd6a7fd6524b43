"""WhatsApp's exported chat: text in the phone's language, in which a line that opens with a time begins a message."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from zoneinfo import ZoneInfo

from greenroom.bot.base.language import tr
from greenroom.bot.features.transfer.archive import (
    BY_CONTENT,
    NO_TEXT,
    NOT_SPEECH,
    Archive,
    Line,
    Sender,
    Thread,
    digest,
)
from greenroom.bot.features.transfer.formats.whatsapp_times import Stamp, moments
from greenroom.bot.features.transfer.limits import Limits

LRM, RLM = "\u200e", "\u200f"
UNSEEN = "\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff"
DIRECTION = re.compile(f"[{UNSEEN}]")
GAP = f"[ \t\xa0\u202f{UNSEEN}]{{0,4}}"
HEADER = re.compile(
    rf"^(?P<lead>{GAP})(?P<bracket>\[)?{GAP}"
    rf"(?P<a>\d{{1,4}}){GAP}(?P<separator>[./-]){GAP}(?P<b>\d\d?){GAP}(?P=separator){GAP}(?P<c>\d{{1,4}})"
    r"(?P<before>[^\d\n\]:]{1,24})(?P<hour>\d\d?)(?:[:.]|\sh\s)(?P<minute>\d\d)"
    r"(?:(?:[:.]|\smin\s)(?P<second>\d\d))?(?P<after>[^\d\n\]:]{0,24}?)"
    r"(?(bracket)\]:?|[^\S\n][-–](?=\s))",
    re.M,
)
SENDER = re.compile(rf"([^\n]{{1,100}}?)\s?:(?:[ \xa0]|$|(?=[{LRM}{RLM}]))", re.M)
TITLE = re.compile(r"^WhatsApp[ _]Chat[ _](?:with|-)[ _]|^_chat$", re.I)
# An iPhone marks all that the app wrote, in any language. Android marks nothing, so there it is told by its shape.
ATTACHED = re.compile(r"(.+\.\w{2,5}) \(([^()\d]{2,40})\)")
MEDIA_NAME = re.compile(r"[A-Z]{3}-\d{8}-WA\d+")
BRACKETED = re.compile(r"<[^<>=/\n]{4,60}>")
OF_MEDIA = re.compile(r"m[eéií]di|omit|attached:|weggelaten|\.\w{2,5}>|[^\x00-\u024f]", re.I)
EDITED = re.compile(r" <(?:This message was edited|[^<>\n]{0,30}(?:edit|bearbeitet|modifi|bewerkt)[^<>\n]{0,20})>$")
LEFT_OUT = re.compile(r"(?:image|video|audio|sticker|GIF|document|Contact card) omitted|null")
NOTICE = re.compile(
    r"Messages (?:and calls|to this \w+) are (?:now secured with )?end-to-end encrypt.*"
    r"|(?:This message was deleted|You deleted this message|Missed (?:voice|video) call"
    r"|Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht|Se eliminó este mensaje|Eliminaste este mensaje"
    r"|Mensagem apagada|Ce message a été supprimé|Vous avez supprimé ce message)\.?"
)


@dataclass(slots=True)
class Entry:
    stamp: Stamp
    name: str  # empty for a notice
    text: str
    media: bool  # an iPhone marked the line


def opens(text: str) -> bool:
    """Whether the text is such an export. A heading may stand above it."""
    first = HEADER.search(text, 0, 2000)
    return first is not None and text.count("\n", 0, first.start()) <= 5


def read(text: str, filename: str, zone: ZoneInfo, limits: Limits, dates: str) -> Archive:
    headers = _headers(text, limits)
    entries = _entries(text, headers)
    times = moments([entry.stamp for entry in entries], headers[0]["separator"], dates, zone)
    # A phone that writes from right to left marks the app's words the other way, as its opening notice shows.
    marks = (LRM + RLM * entries[0].text.startswith(RLM)) if headers[0]["bracket"] else ""
    placeholders = _placeholders(entries)
    archive, lines = Archive("WhatsApp"), []
    for entry, at in zip(entries, times, strict=True):
        words = _words(entry, marks, placeholders)
        if not entry.name or NOTICE.fullmatch(words):
            archive.skipped[NOT_SPEECH] += 1
        elif words:
            lines.append(Line(Sender(entry.name, entry.name, bot=entry.name == "Meta AI"), words, at))
        else:
            media = entry.media or not entry.text.startswith(tuple(marks)) or re.search("omitted|<", entry.text)
            archive.skipped[NO_TEXT if media else NOT_SPEECH] += 1
    # The file has no id, and its name changes on the way, so a chat is known by when and by whom it was opened.
    opening = [(entry.stamp.day, entry.stamp.clock, entry.name) for entry in entries if entry.name][:2]
    origin = BY_CONTENT + digest(*opening)
    archive.threads.append(Thread(origin, TITLE.sub("", _stem(filename)), lines, vague_times=True))
    return archive


def _stem(filename: str) -> str:
    return re.sub(r" ?\(\d+\)$", "", DIRECTION.sub("", PurePath(filename).stem))


def _headers(text: str, limits: Limits) -> list[re.Match[str]]:
    """Those in the file's own style. One in another was pasted into a message."""
    found: list[re.Match[str]] = []
    for header in HEADER.finditer(text):
        if not found or header.group("bracket", "separator") == found[0].group("bracket", "separator"):
            found.append(header)
            limits.admit(len(found) // 2)  # up to half may be notices and media
    return found


def _entries(text: str, headers: Sequence[re.Match[str]]) -> list[Entry]:
    entries, line, counted = [], 1, 0
    for header, end in zip(headers, [*(header.start() for header in headers[1:]), len(text)], strict=True):
        line, counted = line + text.count("\n", counted, header.start()), header.start()
        a, b, c, hour, minute, second = (int(n or 0) for n in header.group("a", "b", "c", "hour", "minute", "second"))
        if hour > 23 or minute > 59 or second > 59:
            raise ValueError(
                tr(
                    "{hour}:{minute}:{second} on line {line:,} is no time of day",
                    hour=hour,
                    minute=f"{minute:02}",
                    second=f"{second:02}",
                    line=line,
                )
            )
        period = header["after"].strip() or re.split("[,،]", header["before"])[-1]
        body = "\n".join(map(str.rstrip, text[header.end() : end].strip().split("\n")))
        sender = SENDER.match(body)
        name = " ".join(DIRECTION.sub("", sender[1]).split()).removeprefix("~ ") if sender else ""
        if len(re.findall('["“”„«»]', name)) % 2:  # the colon is inside a quotation: changed the subject to "a: b"
            name = ""
        said = body[sender.end() :].strip() if sender else body
        entries.append(Entry(Stamp((a, b, c), (hour, minute, second), period, line), name, said, LRM in header["lead"]))
    return entries


def _placeholders(entries: Sequence[Entry]) -> set[str]:
    """The first lines that stand for media, in whatever language the phone has."""
    firsts = Counter(DIRECTION.sub("", entry.text.partition("\n")[0]).strip() for entry in entries)
    files = [found for first in firsts if len(first) < 300 and (found := ATTACHED.fullmatch(first))]
    labels = {"file attached", *(found[2] for found in files if MEDIA_NAME.match(found[1]))}
    return {found[0] for found in files if found[2] in labels} | {
        first
        for first, count in firsts.items()
        if LEFT_OUT.fullmatch(first) or (BRACKETED.fullmatch(first) and (count > 2 or OF_MEDIA.search(first)))
    }


def _words(entry: Entry, marks: str, placeholders: set[str]) -> str:
    """What the sender wrote, without what the app put around it."""
    text = entry.text
    first, _, rest = text.partition("\n")
    if DIRECTION.sub("", first).strip() in placeholders:
        text = rest  # the caption
    elif marks and text.startswith(tuple(marks)) and not rest and "://" not in text:  # polls and places are kept
        return ""
    elif marks:
        closing = "[^\n{0}]{{1,80}}" if entry.media and "://" not in text else "<[^<>\n]{{1,200}}>"
        text = re.sub(f"(?<=\\s)[{marks}]{closing.format(marks)}$", "", text)
    return EDITED.sub("", re.sub("[\u200e\u2068\u2069]", "", text).strip()).strip()
