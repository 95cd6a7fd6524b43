"""Documents that are zips of XML."""

from collections.abc import Callable
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from lxml import etree


def parse_xml(data: bytes) -> Any:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True))


def local(name: object) -> str:
    """A tag or attribute without its namespace, which differs between versions of a format."""
    return name.rpartition("}")[2] if isinstance(name, str) else ""


def attribute(element: Any, name: str, default: str = "") -> str:
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if local(key) == name), default)


def is_on(switch: Any) -> bool:
    """Office's switches are on by being there."""
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")


def rewritten(package: ZipFile, wanted: Callable[[str], object], change: Callable[[Any], None]) -> bytes:
    """A copy in which each wanted part has been changed. Pictures are left empty."""
    buffer = BytesIO()
    with ZipFile(buffer, "w") as copy:
        for name in dict.fromkeys(package.namelist()):
            content = package.read(name) if name.endswith((".xml", ".rels", "mimetype")) else b""
            if content and wanted(name):
                change(root := parse_xml(content))
                content = etree.tostring(root)
            copy.writestr(name, content)
    return buffer.getvalue()
