"""Mail, as EML or as Outlook's MSG, with the files attached to it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from email import message_from_bytes, policy
from email.message import EmailMessage, MIMEPart
from typing import cast

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.text import decode_text, shorten
from greenroom.bot.features.documents.amounts import amount
from greenroom.bot.features.documents.chunks import Contents
from greenroom.bot.features.documents.limits import ENCRYPTED, MAX_MEMBERS, Unreadable
from greenroom.bot.features.documents.outline import Block, outline
from greenroom.bot.features.documents.readers.web import html_blocks
from greenroom.bot.features.documents.tables import Found
from greenroom.bot.features.documents.tidy import one_line, tidy

Reader = Callable[[str, bytes], Contents]  # for the attachments
HEADERS = ("From", "To", "Cc", "Date", "Subject")
RECIPIENT_KIND = 0x0C15  # the property of an MSG that tells To from Cc


def read_eml(data: bytes, read: Reader) -> Contents:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = decode_text(data).encode()
    # An editor's spaces after a header's value would hide how the body is encoded.
    data = re.sub(rb"(?im)^(content-transfer-encoding: *\S+)[ \t]+", rb"\1", data)
    message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    if message.get_content_type() in ("multipart/encrypted", "application/pkcs7-mime"):
        raise Unreadable(tr(ENCRYPTED))
    body: list[Block] = []
    attached: list[tuple[str, bytes]] = []
    _gather(message, body, attached)
    return _mail({name: str(message.get(name, "")) for name in HEADERS}, body, attached, read)


def _gather(part: MIMEPart, body: list[Block], attached: list[tuple[str, bytes]]) -> None:
    kind = part.get_content_type()
    if kind == "message/rfc822":
        attached.append((part.get_filename() or "forwarded.eml", cast(EmailMessage, part.get_content()).as_bytes()))
    elif part.is_multipart():
        parts = list(part.iter_parts())
        # Alternatives say the same, and the richest, which a mail program shows, is last.
        shown = [one for one in parts if one.is_multipart() or one.get_content_type() in ("text/html", "text/plain")]
        for inner in shown[-1:] if kind == "multipart/alternative" else parts:
            _gather(inner, body, attached)
    elif kind in ("text/html", "text/plain") and not part.get_filename():
        body += html_blocks(_text(part)) if kind == "text/html" else [Block(tidy(_text(part)).strip())]
    elif part.is_attachment() or (part.get_filename() and not kind.startswith("image/")):
        attached.append((part.get_filename() or "attachment", cast(bytes, part.get_payload(decode=True))))


def _text(part: MIMEPart) -> str:
    content, charset = cast(bytes, part.get_payload(decode=True)), part.get_content_charset("ascii")
    try:
        return content.decode("cp1252" if charset == "iso-8859-1" else charset)  # as mail programs do
    except (LookupError, ValueError):
        return decode_text(content)


def read_msg(data: bytes, read: Reader) -> Contents:
    from oxmsg import Message

    message = Message.load(data)
    headers = {"From": message.sender or "", "Subject": message.subject}
    for name, kind in (("To", 1), ("Cc", 2)):
        named = [one for one in message.recipients if (one.properties.int_prop_value(RECIPIENT_KIND) or 1) == kind]
        headers[name] = ", ".join(f"{one.name} <{one.email_address}>" for one in named)
    if sent := message.sent_date:
        headers["Date"] = f"{sent:%a, %d %b %Y %H:%M:%S %z}"
    body = html_blocks(message.html_body) if message.html_body else [Block(tidy(message.body or "").strip())]
    files = [
        (one.file_name or "attachment", one.file_bytes if one.attached_by_value else None)
        for one in message.attachments
    ]
    return _mail(headers, body, files, read)


def _mail(
    headers: Mapping[str, str], body: list[Block], attached: Sequence[tuple[str, bytes | None]], read: Reader
) -> Contents:
    lines = [f"{name}: {one_line(headers[name])}" for name in HEADERS if headers.get(name)]
    files = Found()
    for index, (name, data) in enumerate(attached):
        name = one_line(name)
        try:
            if data is None or index >= MAX_MEMBERS:
                raise Unreadable(tr("Send it by itself."))
            files.add(_attachment(name, data, read))
            lines.append(f"Attached: {name}")
        except Unreadable as error:
            lines.append(f"Attached, but not read: {name}. {error}")
    found = outline([Block("\n".join(lines)), *body], "message")
    found.add(files)
    extent = "1 message" + (f", {amount(len(attached), 'attachment')}" if attached else "")
    return Contents(translatable("mail"), extent, found.chunks, tables=found.tables)


def _attachment(name: str, data: bytes, read: Reader) -> Found:
    contents, where = read(name, data), f"attachment {shorten(name, 60)}"
    if not contents.chunks:
        raise Unreadable(tr("Its pages are pictures. Send it by itself."))
    return Found(
        [replace(chunk, place=f"{where}, {chunk.place}", page=0) for chunk in contents.chunks],
        [replace(table, place=f"{where}, {table.place}") for table in contents.tables],
    )
