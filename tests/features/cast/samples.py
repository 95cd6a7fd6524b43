"""Cards as editors write them, built without the code under test."""

import json
import struct
import zlib
from base64 import b64encode
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from PIL import Image

V1 = {
    "name": "Mirelle",
    "description": "{{char}} keeps the lighthouse on Gannet Rock.",
    "personality": "wry, watchful",
    "scenario": "<USER> has been shipwrecked.",
    "first_mes": "You're awake, {{user}}. Drink this.",
    "mes_example": "<START>\r\n{{user}}: Is it far?\r\n{{char}}: Everything is.\r\n<START>\r\n{{char}}: Mind the step.",
}
BOOK = {
    "name": "The coast",
    "scan_depth": 4,
    "entries": [
        {"keys": ["kraken"], "content": "The kraken sleeps under the reef.", "use_regex": True, "id": 7},
        {"keys": [], "content": "It is always autumn here.", "constant": True, "use_regex": True},
    ],
}
V2_FIELDS = V1 | {
    "creator_notes": "Best with a large model.",
    "system_prompt": "{{original}} Write in the present tense.",
    "post_history_instructions": "Never leave the lighthouse.",
    "alternate_greetings": ["The lamp is out."],
    "tags": ["nautical"],
    "character_book": BOOK,
    "extensions": {"talkativeness": "0.5", "editor": {"colour": "teal"}},
}
WORLD = {
    "entries": {
        "0": {"uid": 0, "key": ["harbour"], "keysecondary": [], "content": "The harbour froze in March.", "order": 5},
        "1": {"uid": 1, "key": ["harbour"], "keysecondary": [], "content": "An old draft.", "disable": True},
    }
}


def card(version=2, **changes):
    return {"spec": f"chara_card_v{version}", "spec_version": f"{version}.0", "data": V2_FIELDS | changes}


def as_json(document):
    return json.dumps(document, ensure_ascii=False).encode()


def picture(colour="red", size=(40, 60), kind="PNG"):
    Image.new("RGB", size, colour).save(out := BytesIO(), kind)
    return out.getvalue()


def colour_of(png):
    return Image.open(BytesIO(png)).convert("RGB").getpixel((0, 0))


def with_chunk(png, body, kind=b"tEXt"):
    chunk = struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
    return png[:-12] + chunk + png[-12:]


def as_png(document, keyword=b"chara", png=None):
    return with_chunk(png or picture(), keyword + b"\0" + b64encode(as_json(document)))


def as_zip(files):
    with ZipFile(out := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def as_charx(folder=""):
    assets = [
        {"type": "icon", "name": "other", "uri": "embeded://assets/other.png", "ext": "png"},
        {"type": "icon", "name": "main", "uri": "embeded://assets/main.png", "ext": "png"},
    ]
    files = {
        "card.json": as_json(card(3, assets=assets)),
        "assets/other.png": picture("blue"),
        "assets/main.png": picture("red"),
        "module.risum": b"script",
    }
    return as_zip({folder + name: data for name, data in files.items()})
