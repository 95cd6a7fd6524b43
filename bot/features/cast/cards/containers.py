"""The files that carry a card: PNG chunks, CHARX archives, and the pictures in them."""

import re
import struct
import warnings
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from io import BytesIO
from zipfile import BadZipFile, ZipFile

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import mime_type

PNG = b"\x89PNG\r\n\x1a\n"
MAX_UNPACKED = 20 * 2**20
MAX_PIXELS = 40_000_000
AVATAR_SIDE = 512
_KEYWORDS = (b"ccv3", b"chara")  # best first


def is_picture(data: bytes) -> bool:
    return mime_type(data) in ("image/png", "image/jpeg", "image/gif", "image/webp")


def _chunks(png: bytes) -> Iterator[tuple[bytes, memoryview]]:
    at, view = len(PNG), memoryview(png)
    while at + 8 <= len(png):
        length, kind = struct.unpack_from(">I4s", png, at)
        if not kind.isalpha():
            return
        yield kind, view[at + 8 : at + 8 + length]
        at += length + 12


def is_cut_short(png: bytes) -> bool:
    return all(kind != b"IEND" for kind, _ in _chunks(png))


def card_chunks(png: bytes) -> list[tuple[bytes, bytes]]:
    """The kind and body of each text chunk that holds a card. Pillow misses those that follow the image data."""
    found = {}
    for kind, chunk in _chunks(png):
        if kind in (b"tEXt", b"zTXt", b"iTXt"):
            keyword, _, body = bytes(chunk).partition(b"\0")
            found[keyword.lower()] = kind, body
    return [found[keyword] for keyword in _KEYWORDS if keyword in found]


def unpack_chunk(kind: bytes, body: bytes) -> bytes:
    """The card's JSON. Raises ValueError."""
    packed = kind == b"zTXt" or (kind == b"iTXt" and body.startswith(b"\1"))
    text = {b"tEXt": body, b"zTXt": body[1:], b"iTXt": body[2:].split(b"\0", 2)[-1]}[kind]
    try:
        text = zlib.decompressobj().decompress(text, MAX_UNPACKED) if packed else text
    except zlib.error as error:
        raise ValueError(error) from None
    return text if text.lstrip().startswith(b"{") else from_base64(text)


def from_base64(text: bytes) -> bytes:
    """Padded or not, in either alphabet. Raises ValueError."""
    return b64decode(text.replace(b"-", b"+").replace(b"_", b"/") + b"==")


def with_card(png: bytes, card: bytes) -> bytes:
    chunk = b"tEXt" + b"chara\0" + b64encode(card)
    end = png.rindex(b"IEND") - 4
    return png[:end] + struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[end:]


def holds_card(data: bytes) -> bool:
    """Whether the directory at the end of a zip lists a card."""
    tail = data[-(2**20) :]
    return b"PK\5\6" in tail and bool(re.search(rb"PK\x01\x02.{42}(?:[^/\0]{1,200}/)?card\.json", tail, re.S))


class Archive:
    """A CHARX file, which may follow a JPEG. Members are only ever read into memory, by name and up to a size."""

    def __init__(self, data: bytes) -> None:
        try:
            self._zip = ZipFile(BytesIO(data))
        except (BadZipFile, ValueError, NotImplementedError, OSError):
            raise UserError(tr("That archive is damaged or cut short. Download it again.")) from None
        self.names = [name for name in self._zip.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        # Zipping an unpacked card again tends to put it inside a folder.
        cards = [name for name in self.names if name.rpartition("/")[2] == "card.json"]
        if not cards:
            raise UserError(tr("That archive has no card.json in it, so it is not a CHARX card."))
        self._folder = min(cards, key=len).removesuffix("card.json")

    def read(self, path: str) -> bytes | None:
        if (name := self._folder + path) not in self.names:
            return None
        member = self._zip.getinfo(name)
        if member.file_size > MAX_UNPACKED:
            raise UserError(
                tr(
                    "A file in that archive unpacks to more than {megabytes} MB, which is the limit.",
                    megabytes=MAX_UNPACKED >> 20,
                )
            )
        if member.flag_bits & 1:
            raise UserError(tr("That archive has a password. Send it without one."))
        try:
            if member.compress_type not in (0, 8):  # other methods unpack with no limit, whatever size they declare
                raise NotImplementedError
            with self._zip.open(member) as file:
                return file.read(MAX_UNPACKED)
        except (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError):
            raise UserError(
                tr("That archive is damaged, or packed in an unusual way. Export the card again.")
            ) from None


def avatar(data: bytes) -> bytes:
    """A small PNG with none of the original's text or metadata."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore"):
            picture: Image.Image = Image.open(
                BytesIO(_without_text(data)), formats=("PNG", "JPEG", "WEBP", "GIF", "AVIF")
            )
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            picture = ImageOps.exif_transpose(picture).convert("RGBA" if picture.has_transparency_data else "RGB")
    except Image.DecompressionBombError:
        raise UserError(tr("The picture has more than {most} million pixels.", most=MAX_PIXELS // 10**6)) from None
    except (OSError, ValueError, SyntaxError, EOFError, struct.error):
        raise UserError(tr("The picture is damaged, or is not a PNG, JPEG, WebP, GIF or AVIF.")) from None
    picture.thumbnail((AVATAR_SIDE, AVATAR_SIDE))
    picture.info.clear()
    picture.save(out := BytesIO(), "PNG")
    return out.getvalue()


def _without_text(data: bytes) -> bytes:
    """Pillow refuses a whole PNG for a text chunk that is large or has a wrong checksum."""
    if not data.startswith(PNG):
        return data
    kept, at = [PNG], len(PNG)
    for kind, body in _chunks(data):
        if kind not in (b"tEXt", b"zTXt", b"iTXt"):
            kept.append(data[at : at + len(body) + 12])
        at += len(body) + 12
    return b"".join(kept)
