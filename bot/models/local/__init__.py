"""A model on this machine, behind the same protocol as any other."""

from greenroom.bot.models.local.server import DEFAULT_MODEL, LocalServer, local_server

__all__ = ["DEFAULT_MODEL", "LocalServer", "local_server"]
