"""Discord's permission bits, and how a channel's overwrites change them."""

from collections.abc import Sequence

from .base import Json

BITS = {
    "add_reactions": 6,
    "view_channel": 10,
    "send_messages": 11,
    "embed_links": 14,
    "attach_files": 15,
    "read_message_history": 16,
    "mention_everyone": 17,
    "manage_webhooks": 29,
    "use_application_commands": 31,
    "send_messages_in_threads": 38,
}


def bits(*names: str) -> int:
    return sum(1 << BITS[name] for name in set(names))


EVERYONE = bits(*BITS.keys() - {"manage_webhooks"})


def in_channel(granted: int, overwrites: Sequence[Json], holders: Sequence[str]) -> int:
    """`holders` are the ids of @everyone, a role and the member, in the order in which their overwrites apply."""
    for holder in holders:
        for overwrite in overwrites:
            if overwrite["id"] == holder:
                granted = granted & ~int(overwrite["deny"]) | int(overwrite["allow"])
    return granted if granted & bits("view_channel") else 0
