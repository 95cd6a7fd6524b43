"""From an uploaded file to a persona or its lore. This runs in the pool: the file may be large or hostile."""

import json
import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import yaml

from greenroom.bot.base.language import tr, tr_count, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import NotText, decode_text
from greenroom.bot.features.cast.cards import books, containers, fields
from greenroom.bot.features.cast.cards.receipt import Receipt, lore_entries
from greenroom.bot.personas.files import SUFFIXES, parse_persona
from greenroom.bot.personas.loose import as_mapping, as_text, filled, is_address, plain
from greenroom.bot.personas.lore import Lore
from greenroom.bot.personas.schema import Persona

MAX_FILE = 20 * 2**20
MAX_YAML = 4 * 2**20
_TELLTALE = re.compile(
    r'"(?:chara_card_v\d|lorebook_v3|first_mes|mes_example|char_persona|keysecondary|insertion_order)"'
)
_NO_CARD = translatable(
    "That picture has no character card in it. Sending one as a photo, converting it or taking a screenshot removes "
    "the card, so send the original PNG as a file. To use a picture as an avatar, send it with /card edit NAME."
)


class NotACard(UserError):
    """The file may be sound, but it is something else."""


_UNKNOWN = translatable(
    "That file is not a persona or lore. I read persona YAML, character cards (JSON, PNG, CHARX) and world files."
)


@dataclass(frozen=True)
class Found:
    """What a file held: a persona, or else lore alone."""

    kind: str  # such as `V2 card`
    persona: Persona | None
    lore: Lore
    picture: bytes | None
    receipt: Receipt

    @property
    def format(self) -> str:
        """Of a card, such as `V2`."""
        return self.kind.removesuffix(" card")


def looks_like_card(data: bytes, filename: str) -> bool:
    """A quick look, so that ordinary uploads never wait for the pool."""
    if data.startswith(containers.PNG):
        return bool(containers.card_chunks(data))
    if data.startswith(b"PK") or containers.is_picture(data):
        return containers.holds_card(data)
    text = data[:MAX_YAML].replace(b"\0", b"").decode("latin-1")
    if filename.lower().endswith(".json"):
        return bool(_TELLTALE.search(text))
    keys = set(re.findall(r"(?m)^(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?(\w+):", text))
    return {"name", "instructions"} <= keys <= Persona.model_fields.keys() or {"name", "context", "greeting"} <= keys


def read_file(data: bytes, filename: str) -> Found:
    """Raises UserError, naming the cause."""
    if len(data) > MAX_FILE:
        raise UserError(
            tr("That file is over {megabytes} MB, which is the limit for a card.", megabytes=MAX_FILE >> 20)
        )
    if data.startswith(containers.PNG) and (chunks := containers.card_chunks(data)):
        return _from_png(data, chunks, filename)
    if data.startswith(b"PK\3\4") or (containers.is_picture(data) and looks_like_card(data, filename)):
        return _from_archive(data, filename)
    if data.startswith(containers.PNG) and containers.is_cut_short(data):
        raise UserError(tr("That PNG is damaged or cut short, and the card in it is lost. Download it again."))
    if containers.is_picture(data):
        raise NotACard(tr(_NO_CARD))
    return _from_text(data, filename)


def _from_png(png: bytes, chunks: list[tuple[bytes, bytes]], filename: str) -> Found:
    for tried, (kind, body) in enumerate(chunks):
        try:
            document = _json(decode_text(containers.unpack_chunk(kind, body)))
        except (ValueError, NotText):
            continue
        if isinstance(document, dict):
            receipt = Receipt(dropped=[tr("a damaged V3 copy of the card")] * tried)
            return _from_card(document, filename, receipt, picture=png)
    raise UserError(tr("The card in that picture is damaged or cut short. Download or export it again."))


def _from_archive(data: bytes, filename: str) -> Found:
    archive = containers.Archive(data)
    try:
        document = as_mapping(_json(decode_text(archive.read("card.json") or b"")))
    except (ValueError, NotText):
        raise UserError(tr("The card.json in that archive is damaged. Export the card again.")) from None
    return _from_card(document, filename, Receipt(), data if containers.is_picture(data) else None, archive)


def _from_text(data: bytes, filename: str) -> Found:
    try:
        text = decode_text(data).strip()
    except NotText:
        raise NotACard(tr(_UNKNOWN)) from None
    if not text:
        raise UserError(tr("That file is empty."))
    if fenced := re.fullmatch(r"```\w*(\n.*\n)```", text, re.S):  # saved from a chat with a model
        text, data = fenced[1].strip(), fenced[1].encode(errors="replace")
    suffix = PurePosixPath(filename).suffix.lower()
    is_yaml = suffix in SUFFIXES or not (suffix == ".json" or text.startswith(("{", "[")))
    if is_yaml and len(data) <= MAX_YAML and re.search("(?m)^instructions:", text) and not re.search(r"&[\w-]", text):
        return _from_persona(parse_persona(data, filename))  # with no anchors to measure, one slow parse is enough
    try:
        document = _yaml(data, filename) if is_yaml else _json(decode_text(data))
    except json.JSONDecodeError as error:
        line, column = error.lineno, error.colno
        raise UserError(
            tr(
                "That JSON is damaged or cut short at line {line}, column {column}. Mend it, or export it again.",
                line=line,
                column=column,
            )
        ) from None
    except ValueError:
        raise NotACard(tr(_UNKNOWN)) from None
    return _from_document(document, filename, data if is_yaml else b"")


def _from_document(document: Any, filename: str, written_yaml: bytes) -> Found:
    if isinstance(document, list) and len(document) == 1 and fields.is_card(as_mapping(document[0])):
        document = document[0]
    mapping = {"entries": document} if isinstance(document, list) else as_mapping(document)
    if fields.is_card(mapping) or (fields.could_be_card(mapping) and (not written_yaml or "context" in mapping)):
        return _from_card(mapping, filename, Receipt())
    if books.is_book(mapping):
        return _from_book(mapping)
    if "instructions" in mapping or (written_yaml and "name" in mapping):
        return _from_persona(parse_persona(written_yaml or json.dumps(mapping, ensure_ascii=False).encode(), filename))
    raise NotACard(tr(_UNKNOWN))


def _json(text: str) -> Any:
    """Raises ValueError. Line breaks inside strings and commas before a bracket are forgiven: neither is ambiguous."""
    try:
        try:
            return plain(json.loads(text, strict=False))
        except json.JSONDecodeError:
            tidy = re.sub(r'("(?:\\.|[^"\\])*+"?)|,(?=\s*+[\]}])', lambda part: part[1] or " ", text, flags=re.S)
            return plain(json.loads(tidy, strict=False))
    except RecursionError:
        raise UserError(tr("That file is too deeply nested to be a persona.")) from None


def _yaml(data: bytes, filename: str) -> Any:
    if len(data) > MAX_YAML:
        raise UserError(tr("That file is over {megabytes} MB, which is the limit for YAML.", megabytes=MAX_YAML >> 20))
    try:
        return plain(yaml.safe_load(decode_text(data)))
    except (yaml.YAMLError, RecursionError, ValueError):
        if not filename.lower().endswith(SUFFIXES):
            raise NotACard(tr(_UNKNOWN)) from None
        return {"name": ""}  # the persona parser will name the line


def _from_book(document: dict[str, Any]) -> Found:
    receipt = Receipt()
    if not (lore := books.read_book(document, receipt)):
        raise UserError(tr("That world file has no entries with any text."))
    return Found("world file", None, lore, None, receipt)


def _from_persona(persona: Persona) -> Found:
    used = [name for name in persona.model_dump(exclude_defaults=True) if name not in ("id", "picture", "card", "lore")]
    receipt = Receipt(used + [lore_entries(len(persona.lore.entries))] * bool(persona.lore))
    kept = plain(persona.card)
    picture = _avatar(_icon(kept.pop("assets", None), None, receipt), receipt)
    persona = persona.model_copy(update={"id": "", "picture": "", "card": kept})
    return Found("persona file", persona, persona.lore, picture, receipt)


def _from_card(
    document: dict[str, Any],
    filename: str,
    receipt: Receipt,
    picture: bytes | None = None,
    archive: containers.Archive | None = None,
) -> Found:
    found = fields.card_fields(document)
    icon = _icon(found.pop("assets", None), archive, receipt)
    address = as_text(found.pop("avatar", None))
    persona = fields.read_card(found, PurePosixPath(filename).stem.removesuffix(".card"), receipt)
    if not (picture or icon) and is_address(address):
        icon = address
    if isinstance(icon, str) and not picture:
        persona = persona.model_copy(update={"avatar": persona.avatar or icon})
        receipt.used.append(tr("the avatar's address"))
    if archive and (others := len(archive.names) - 1 - isinstance(icon, bytes)) > 0:
        receipt.dropped.append(
            tr_count("{count} other file in the archive", "{count} other files in the archive", others)
        )
    png = _avatar(icon if isinstance(icon, bytes) else picture, receipt)
    return Found("CHARX card" if archive else f"{fields.version(document)} card", persona, persona.lore, png, receipt)


def _icon(assets: Any, archive: containers.Archive | None, receipt: Receipt) -> bytes | str | None:
    """The main icon's bytes, or its web address, which is never fetched."""
    listed = [filled(as_mapping(asset)) for asset in assets] if isinstance(assets, list) else []
    icons = sorted((asset for asset in listed if asset.get("type") == "icon"), key=lambda it: it.get("name") != "main")
    if (others := len(listed) - bool(icons)) and not archive:
        receipt.dropped.append(
            tr_count("{count} asset besides the avatar", "{count} assets besides the avatar", others)
        )
    uri = as_text(icons[0].get("uri")) if icons else ""
    if uri in ("", "ccdefault:"):
        return None
    if is_address(uri):
        return uri
    scheme, _, rest = uri.partition(":")
    try:
        if scheme == "data":
            return containers.from_base64(rest.partition(",")[2].encode())
        if archive and scheme in ("embeded", "embedded") and (data := archive.read(rest.removeprefix("//"))):
            return data
    except (ValueError, UserError):
        pass
    receipt.dropped.append(tr("the avatar, which is missing, damaged or too large"))
    return None


def _avatar(picture: bytes | str | None, receipt: Receipt) -> bytes | None:
    if not isinstance(picture, bytes):
        return None
    try:
        png = containers.avatar(picture)
    except UserError as error:
        receipt.dropped.append(tr("the avatar ({reason})", reason=str(error).rstrip(".。")))
        return None
    receipt.used.append(tr("picture"))
    return png
