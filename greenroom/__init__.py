"""The front door: the command line, wiring from settings, and the few public Python names.

import greenroom

greenroom.run(greenroom.load_settings())
"""

import gc
import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from greenroom.bot.base.messages import Button, File, Notice, Source, UserError
    from greenroom.bot.base.settings import Settings, load_settings
    from greenroom.bot.reply import Ask, Feature, Request, ToolResult, command, tool

__all__ = ["Ask", "Button", "Feature", "File", "Notice", "Request", "Settings", "Source", "ToolResult", "UserError"]
__all__ += ["command", "load_settings", "run", "tool"]

_HOMES = {
    "Settings": "greenroom.bot.base.settings",
    "load_settings": "greenroom.bot.base.settings",
    **dict.fromkeys(("Button", "File", "Notice", "Source", "UserError"), "greenroom.bot.base.messages"),
    **dict.fromkeys(("Ask", "Feature", "Request", "ToolResult", "command", "tool"), "greenroom.bot.reply"),
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `greenroom --help` stays quick.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def _prepare_libraries() -> None:
    """Nothing phones home, and numpy's idle threads would take CPU from replies. Call before those are imported."""
    for name in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    gc.set_threshold(20_000)  # by default the collector walks every module many times while they load


def run(settings: "Settings") -> None:
    """Serve every platform that has a token, or else the terminal, until stopped. Raises UserError."""
    _prepare_libraries()
    import uvloop

    from greenroom.logs import set_up_logging
    from greenroom.serve import serve
    from greenroom.wiring import platforms_with_tokens

    platforms = platforms_with_tokens(settings)
    set_up_logging(settings, quiet=not platforms)
    uvloop.run(serve(settings, platforms or ["terminal"]))
