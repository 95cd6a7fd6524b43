"""What the bot and people may do, as far as the gateway has told. Where it has not, Discord's answer decides."""

from typing import Any

import discord

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import MANAGER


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
        return tr("View Channel")
    thread = isinstance(channel, discord.Thread)
    if not (thread or in_its_thread):
        return "" if may.send_messages else tr("Send Messages")
    if not may.send_messages_in_threads:
        return tr("Send Messages in Threads")
    return tr("Manage Threads") if thread and channel.locked and not may.manage_threads else ""


def roles_of(user: discord.User | discord.Member) -> tuple[str, ...] | None:
    """As `Message.roles`. History and webhooks' posts come without them."""
    if not isinstance(user, discord.Member) or user.guild.unavailable:
        return None
    return (*(str(role.id) for role in user.roles), *[MANAGER] * user.guild_permissions.manage_guild)
