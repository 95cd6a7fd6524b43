"""The backup file: gzipped JSON lines. A header, then pieces of keys and persona files, then their number."""

import gzip
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from math import isnan
from pathlib import Path
from typing import Any

import orjson

from greenroom.bot.base.messages import UserError
from greenroom.bot.store.connection import FORMAT
from greenroom.bot.store.keys import PREFIX
from greenroom.files import written_privately

MARK = "greenroom backup"
KINDS = ("string", "list", "set", "hash", "zset")
PIECE_ITEMS = 1000  # even, so that no piece parts a field from its value


@dataclass(frozen=True, slots=True)
class Piece:
    """Some or all of a key. A hash's items alternate fields and values; a sorted set's, members and scores."""

    key: bytes
    kind: str
    expires: int  # Unix time in milliseconds, or 0 for never
    items: list[bytes]


@dataclass(frozen=True, slots=True)
class PersonaFile:
    name: str
    data: bytes


def _encode(raw: bytes) -> str | dict[str, str]:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return {"base64": b64encode(raw).decode()}


def _decode(value: Any) -> bytes:
    return value.encode() if isinstance(value, str) else b64decode(value["base64"], validate=True)


def _lines(entry: Piece | PersonaFile) -> Iterator[dict[str, Any]]:
    if isinstance(entry, PersonaFile):
        yield {"persona": entry.name, "data": _encode(entry.data)}
        return
    for start in range(0, len(entry.items), PIECE_ITEMS):
        items = [_encode(item) for item in entry.items[start : start + PIECE_ITEMS]]
        yield {"key": _encode(entry.key), "kind": entry.kind, "expires": entry.expires, "items": items}


def write(path: Path, store_format: int, entries: Iterable[Piece | PersonaFile]) -> None:
    with written_privately(path) as file, gzip.GzipFile("", "wb", 6, file) as packed:
        header = {"is": MARK, "format": store_format, "made": datetime.now(UTC).isoformat(timespec="seconds")}
        packed.write(orjson.dumps(header) + b"\n")
        count = 0
        for entry in entries:
            for line in _lines(entry):
                packed.write(orjson.dumps(line) + b"\n")
                count += 1
        packed.write(orjson.dumps({"entries": count}) + b"\n")


def read(path: Path) -> Iterator[Piece | PersonaFile]:
    """Raises UserError, perhaps only at the end, unless the file is a whole backup. It may have been unzipped."""
    try:
        with path.open("rb") as file:
            lines = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            _check_header(lines.readline(1000), path)
            yield from _entries(orjson.loads(line) for line in lines if line.strip())
    except (ValueError, KeyError, TypeError, EOFError, zlib.error, gzip.BadGzipFile):
        raise UserError(f"{path} is damaged or cut short. Nothing was changed.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None


def _check_header(line: bytes, path: Path) -> None:
    if MARK.encode() not in line:
        raise UserError(f"{path} is not a Greenroom backup. A chat's export goes to `greenroom import` instead.")
    if (found := orjson.loads(line.decode("utf-8-sig"))["format"]) > FORMAT:
        raise UserError(f"{path} is in format {found}, and this Greenroom reads up to {FORMAT}. Upgrade Greenroom.")


def _entries(lines: Iterator[Any]) -> Iterator[Piece | PersonaFile]:
    for count, line in enumerate(lines):
        if "entries" in line:
            if line["entries"] == count and next(lines, None) is None:
                return
            break
        yield _persona(line) if "persona" in line else _piece(line)
    raise EOFError


def _persona(line: dict[str, Any]) -> PersonaFile:
    name = line["persona"]
    if Path(name).name != name or name[:1] in ("", ".") or "\0" in name:
        raise ValueError("not a plain file name")
    return PersonaFile(name, _decode(line["data"]))


def _piece(line: dict[str, Any]) -> Piece:
    piece = Piece(_decode(line["key"]), line["kind"], int(line["expires"]), [_decode(item) for item in line["items"]])
    unpaired = piece.kind in ("hash", "zset") and len(piece.items) % 2
    unscored = piece.kind == "zset" and any(isnan(float(score)) for score in piece.items[1::2])
    if not piece.key.startswith(PREFIX.encode()) or piece.kind not in KINDS or not piece.items or unpaired or unscored:
        raise ValueError("not a piece of the record")
    return piece
