"""The data folders that ship with Greenroom."""

from importlib.resources import files
from pathlib import Path


def bundled(name: str) -> Path:
    """`personas` or `chains`."""
    return Path(str(files("greenroom")), "bundled", name).resolve()
