"""What the bot may do in a channel, as far as the gateway has told. Where it has not, Discord's answer decides."""

from typing import Any

import discord


def granted(channel: Any) -> discord.Permissions:
    known = isinstance(channel, discord.abc.GuildChannel) or (isinstance(channel, discord.Thread) and channel.parent)
    if known and (me := channel.guild.me):
        may: discord.Permissions = channel.permissions_for(me)
        return may
    return discord.Permissions.all()


def needed_to_write(channel: Any, in_its_thread: bool = False) -> str:
    """The name of the permission that the bot lacks to write there, if any."""
    may = granted(channel)
    if not may.view_channel:
        return "View Channel"
    thread = isinstance(channel, discord.Thread)
    if not (thread or in_its_thread):
        return "" if may.send_messages else "Send Messages"
    if not may.send_messages_in_threads:
        return "Send Messages in Threads"
    return "Manage Threads" if thread and channel.locked and not may.manage_threads else ""
