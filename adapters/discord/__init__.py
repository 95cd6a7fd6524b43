"""Discord: events through discord.py's gateway, and answers through the REST API."""

from greenroom.adapters.discord.adapter import DiscordAdapter, check

__all__ = ["DiscordAdapter", "check"]
