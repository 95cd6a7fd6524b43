"""Who is let in."""

from typing import Literal

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.base.text import listed
from greenroom.bot.features.admin.naming import ids_in, labels, replied_to, with_ids
from greenroom.bot.reply import Request, command


def require_admin(request: Request) -> None:
    if not request.admin:
        raise UserError(tr("Only an admin of this bot can do that."))


@command("Running it", menu="help", only_in="private", private=True)
async def claim(request: Request, code: str) -> Notice:
    """Become the first admin, with the code that the console printed."""
    if not request.chat.private:
        raise UserError(tr("Send /claim to me in a private chat."))
    if request.admin or await request.services.access.claim(request.author.id, code.strip().upper()):
        return Notice(tr("You are an admin. Let others in with /allow, here by their id, or in a group for all of it."))
    raise UserError(tr("That is not the code, or it has been used."))


@command("Running it", menu="admins", example="telegram:1001", private=True)
async def allow(request: Request, who: str = "") -> Notice:
    """Let a person or a whole server or group talk to the bot. For admins.

    Give an id or a mention, or reply to the person. Alone in a group, it allows that group, which does not open
    its members' private chats. `/allow list` shows the rules.
    """
    require_admin(request)
    if who.lower() == "list" or (request.chat.private and not who):
        return await _rules(request)
    return await _rule(request, who, "allow")


@command("Running it", menu="admins", example="telegram:1001", private=True)
async def deny(request: Request, who: str = "") -> Notice:
    """Shut a person, server or group out, whatever else allows them. For admins."""
    require_admin(request)
    return await _rule(request, who, "deny")


async def _rule(request: Request, who: str, rule: Literal["allow", "deny"]) -> Notice:
    ids = await ids_in(request, with_ids(request, who)) or [await _implied(request)]
    for id in ids:
        await request.services.access.rule(request.tx, id, rule)
    names = [id if name == id else f"{name} ({id})" for id, name in zip(ids, await labels(request, ids), strict=True)]
    return Notice(tr("Allowed: {names}." if rule == "allow" else "Denied: {names}.", names=listed(names)))


async def _implied(request: Request) -> str:
    if person := await replied_to(request):
        if person.anonymous:
            raise UserError(tr("That sender is anonymous, and shares an id with others."))
        return person.id
    if request.chat.private:
        raise UserError(
            tr("Give an id, which I tell to anyone I refuse, or send the command as a reply to the person.")
        )
    return request.chat.space


async def _rules(request: Request) -> Notice:
    if not request.chat.private:
        raise UserError(tr("Ask for the list in a private chat."))
    rules, by_settings = await request.services.access.rules(), request.services.settings.allow
    allowed, denied = (sorted(name for name in rules if rules[name] == rule) for rule in ("allow", "deny"))
    told = [
        *[tr("Allowed by the settings: {names}.", names=listed(by_settings))] * bool(by_settings),
        *[tr("Allowed: {names}.", names=listed(allowed))] * bool(allowed),
        *[tr("Denied: {names}.", names=listed(denied))] * bool(denied),
    ]
    how = tr("Add someone with /allow and their id.")
    return Notice("\n".join([*(told or [tr("Only admins may talk so far.")]), how]))
