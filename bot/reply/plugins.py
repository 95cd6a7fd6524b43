"""Finding what installed packages add."""

import logging
import re
from collections.abc import Callable, Iterator
from importlib.metadata import entry_points
from typing import TypeVar

log = logging.getLogger(__name__)

GROUP = "greenroom.plugins"
COMMAND_NAME = re.compile(r"[a-z][a-z0-9_]{0,31}")  # what both platforms take
T = TypeVar("T")

report: dict[str, str] = {}  # by plugin: how loading it went


def loaded(adopt: Callable[[object], T]) -> Iterator[T]:
    """What `adopt` makes of each plugin's module. One that fails, there or on import, is named and skipped."""
    report.clear()
    for point in sorted(entry_points(group=GROUP), key=lambda point: point.name):
        try:
            adopted = adopt(point.load())
        except (Exception, SystemExit) as error:
            report[point.name] = f"skipped ({type(error).__name__}: {error})"
            log.warning("The plugin %s was %s.", point.name, report[point.name])
        else:
            report[point.name] = "loaded"
            yield adopted
