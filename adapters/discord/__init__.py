"""Discord: events through discord.py's gateway, and answers through the REST API."""
