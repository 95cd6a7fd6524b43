"""A persona as a file that `reading` turns back into the same persona."""

import json
import re
from base64 import b64encode
from hashlib import sha256
from io import BytesIO
from typing import Any, Literal

import yaml

from greenroom.bot.base.messages import File
from greenroom.bot.base.text import fold
from greenroom.bot.features.cast.cards import containers
from greenroom.bot.features.cast.cards.fields import write_card
from greenroom.bot.personas.schema import Persona

Shape = Literal["yaml", "json", "png"]


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        if re.search("[\r\x85\u2028\u2029]", value):  # only escapes keep these from being read as line ends
            style = '"'
        elif "\n" in value:
            style = "|"
        return super().represent_scalar(tag, value, style)

    def represent_mapping(self, tag: str, mapping: Any, flow_style: bool | None = None) -> yaml.MappingNode:
        node = super().represent_mapping(tag, mapping, flow_style)
        for name, value in node.value:
            if name.value == "card":
                _spell_out_types(value)
        return node


def _spell_out_types(node: yaml.Node) -> None:
    """Persona files are read as text for the schema to convert, and what a card left behind has no schema."""
    if isinstance(node, yaml.ScalarNode):
        node.style = "'" if node.tag.endswith((":int", ":float", ":bool")) else node.style
    else:
        for item in node.value:
            _spell_out_types(item[1] if isinstance(node, yaml.MappingNode) else item)


def file_stem(name: str) -> str:
    return re.sub(r"[\W_]+", "-", fold(name))[:50].strip("-") or "persona"


def write_file(persona: Persona, picture: bytes | None, shape: Shape) -> File:
    stem = file_stem(persona.name)
    if shape == "png":
        card = _as_json(persona)
        return File(f"{stem}.card.png", containers.with_card(picture or _plain_picture(persona.name), card))
    if picture:  # a text file carries its picture the way a V3 card does
        uri = f"data:image/png;base64,{b64encode(picture).decode()}"
        icon = {"type": "icon", "name": "main", "ext": "png", "uri": uri}
        persona = persona.model_copy(update={"card": persona.card | {"assets": [icon]}})
    if shape == "json":
        return File(f"{stem}.json", _as_json(persona))
    return File(f"{stem}.yaml", _as_yaml(persona))


def _as_yaml(persona: Persona) -> bytes:
    values = persona.model_dump(mode="json", exclude_defaults=True, exclude={"id", "picture"})
    if values.get("lore", {}).keys() == {"entries"}:
        values["lore"] = values["lore"]["entries"]
    return dump_yaml(values).encode()


def dump_yaml(values: Any, width: int = 120) -> str:
    return yaml.dump(values, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=width)


def _plain_picture(name: str) -> bytes:
    from PIL import Image

    Image.new("RGB", (400, 400), tuple(sha256(name.encode()).digest()[:3])).save(out := BytesIO(), "PNG")
    return out.getvalue()


def _as_json(persona: Persona) -> bytes:
    return json.dumps(write_card(persona), ensure_ascii=False, indent=2).encode()
