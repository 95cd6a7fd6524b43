"""The rows of /settings that name a server's roles: those that may talk, and those that moderate."""

import re
from collections.abc import Mapping, Sequence

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Chat, Notice, UserError
from greenroom.bot.base.text import did_you_mean, fold, listed, shorten
from greenroom.bot.chats import moderation
from greenroom.bot.features.admin.naming import with_ids
from greenroom.bot.reply import Request

ROLE_ID = re.compile(r"(?:role:|<@&)?(\d+)>?")
CLEARING = ("off", "reset")
MOST_WORDS = 100


def in_servers(chat: Chat) -> bool:
    """A server holds chats and is none itself. A group, with or without topics, has no roles."""
    return not chat.private and not f"{chat.id}:".startswith(f"{chat.space}:")


async def talkers(request: Request) -> str:
    return await _names(request, request.rules.talkers) or "everyone"


async def moderators(request: Request) -> str:
    return await _names(request, request.rules.moderators) or "none"


async def change_talkers(request: Request, typed: str) -> Notice:
    if not typed:
        raise UserError(
            tr("Name the roles, as in /settings roles Players, Friends, or write /settings roles everyone.")
        )
    if not (names := await _change(request, "talkers", typed, ("everyone", "all", *CLEARING))):
        return Notice(tr("Everyone in this server may talk to the personas."))
    return Notice(tr("In this whole server, personas now answer and hear only moderators and {roles}.", roles=names))


async def change_moderators(request: Request, typed: str) -> Notice:
    if not typed:
        raise UserError(tr("Name the roles, as in /settings moderators Wardens, or write /settings moderators none."))
    if not (names := await _change(request, "moderators", typed, ("none", "nobody", *CLEARING))):
        return Notice(tr("Only those with Manage Server moderate in this server."))
    return Notice(tr("In this whole server, those with Manage Server moderate, and so do {roles}.", roles=names))


async def _change(request: Request, which: moderation.RoleList, typed: str, clearing: Sequence[str]) -> str:
    """Return the names of the roles that are now listed."""
    if not await request.is_manager():
        raise UserError(tr("Only someone with Manage Server can change which roles talk or moderate."))
    roles, text = await request.screen.out.roles(), with_ids(request, typed)
    clears = fold(text).removeprefix("@") in clearing and not _called(text, roles)
    ids = [] if clears else _ids_in(text, roles)
    if any(roles[id] == "@everyone" for id in ids):
        if which == "moderators":
            raise UserError(tr("Everyone cannot moderate, or the game master would have no secrets. Name a role."))
        ids = []
    # At once, so that it holds by the time that it is announced.
    moderation.set_roles(tx := request.services.redis.pipeline(), request.chat.space, which, ids)
    await tx.execute()
    return listed([roles[id] for id in ids])


def _ids_in(text: str, roles: Mapping[str, str]) -> list[str]:
    """The longest name first, since names hold spaces and commas. All must be known: a slip would lock people out."""
    words, found = re.findall(r"[,;、，]|[^\s,;、，]+", text.replace("><", "> <"))[:MOST_WORDS], []
    while words:
        size = next((size for size in range(len(words), 0, -1) if _called(" ".join(words[:size]), roles)), 0)
        if size and len(ids := _called(name := " ".join(words[:size]), roles)) > 1:
            raise UserError(tr("Several roles are called {name}. Mention the one that you mean.", name=name))
        if size:
            found += ids
        elif words[0] not in (*",;、，&", "and"):
            name = shorten(re.split(" [,;、，]", " ".join(words))[0], 60)
            raise UserError(
                tr("This server has no role called {name}.", name=name) + did_you_mean(name, roles.values())
            )
        words = words[size or 1 :]
    if not found:
        raise UserError(tr("This server has no role called {name}.", name=shorten(text, 60)))
    return list(dict.fromkeys(found))


def _called(name: str, roles: Mapping[str, str]) -> list[str]:
    if (given := ROLE_ID.fullmatch(name)) and given[1] in roles:
        return [given[1]]
    return [id for id, known in roles.items() if _plain(known) == _plain(name)]


def _plain(name: str) -> str:
    return "".join(fold(name).split()).strip('"“”').removeprefix("@")


async def _names(request: Request, ids: Sequence[str]) -> str:
    roles = await request.screen.out.roles() if ids else {}
    return ", ".join(roles.get(id) or tr("a deleted role") for id in ids)
