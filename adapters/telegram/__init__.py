"""Telegram, by polling or by webhook."""

import sys
from importlib import import_module

# The SDK loads these if it can, for Telegram Passport and for httpx's command line. They would take some 10 MiB.
_UNUSED = {"cryptography.hazmat.backends", "httpx._main"} - sys.modules.keys()
sys.modules.update(dict.fromkeys(_UNUSED))  # type: ignore[arg-type]
try:
    import_module("telegram")
finally:
    for name in _UNUSED:
        del sys.modules[name]
