"""Giving freed memory back to the system."""

import ctypes
from contextlib import suppress


def trim_heap() -> None:
    """glibc keeps what is freed in the middle of its heaps; other allocators have no such call."""
    with suppress(AttributeError, OSError):
        ctypes.CDLL(None).malloc_trim(0)
