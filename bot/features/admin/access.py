"""Who is let in."""

import re
from typing import Literal

from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.base.text import listed
from greenroom.bot.chats.access import RULES
from greenroom.bot.reply import Request, command


def require_admin(request: Request) -> None:
    if not request.admin:
        raise UserError("Only an admin of this bot can do that.")


@command("Running it", private=True)
async def claim(request: Request, code: str) -> Notice:
    """Become the first admin, with the code that the console printed."""
    if not request.chat.private:
        raise UserError("Send /claim to me in a private chat.")
    if request.admin or await request.services.access.claim(request.author.id, code.strip().upper()):
        return Notice("You are an admin. Let others in with /allow, here by their id, or in a group for all of it.")
    raise UserError("That is not the code, or it has been used.")


@command("Running it", example="telegram:1001", private=True)
async def allow(request: Request, who: str = "") -> Notice:
    """Let a person or a whole server or group talk to the bot. For admins.

    Give an id, or reply to the person. Alone in a group, it allows that group, which does not open its members'
    private chats. `/allow list` shows the rules.
    """
    require_admin(request)
    if who.lower() == "list" or (request.chat.private and not who):
        return await _rules(request)
    return await _rule(request, who, "allow")


@command("Running it", example="telegram:1001", private=True)
async def deny(request: Request, who: str = "") -> Notice:
    """Shut a person, server or group out, whatever else allows them. For admins."""
    require_admin(request)
    return await _rule(request, who, "deny")


async def _rule(request: Request, who: str, rule: Literal["allow", "deny"]) -> Notice:
    names = [await id_of(request, word) for word in who.replace(",", " ").split() or [""]]
    for name in names:
        if rule == "deny" and await request.services.access.is_admin(name):
            raise UserError(f"{name} is an admin, and cannot be denied.")
        request.services.access.rule(request.tx, name, rule)
    return Notice(f"{'Allowed' if rule == 'allow' else 'Denied'}: {listed(names)}.")


async def id_of(request: Request, word: str) -> str:
    chat, quoted = request.chat, request.message.reply_to
    if not word and quoted and not quoted.ours:
        if quoted.author.anonymous:
            raise UserError("That sender is anonymous, and shares an id with others.")
        return quoted.author.id
    if word.lower() in ("", "here") and not chat.private:
        return chat.space
    if found := re.fullmatch(r"(?:([a-z]+):|<@!?)?(-?\d+)>?", word.lower()):
        return await request.services.chats.first_id(f"{found[1] or chat.platform}:{found[2]}")
    raise UserError("Give an id, which I tell to anyone I refuse, or send the command as a reply to the person.")


async def _rules(request: Request) -> Notice:
    if not request.chat.private:
        raise UserError("Ask for the list in a private chat.")
    rules = await request.services.redis.hgetall(RULES)
    lines = {
        "Allowed by the settings": request.services.settings.allow,
        "Allowed": sorted(name.decode() for name, rule in rules.items() if rule == b"allow"),
        "Denied": sorted(name.decode() for name, rule in rules.items() if rule == b"deny"),
    }
    told = [f"{title}: {listed(names)}." for title, names in lines.items() if names]
    return Notice("\n".join([*(told or ["Only admins may talk so far."]), "Add someone with /allow and their id."]))
