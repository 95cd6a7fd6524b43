"""What the operator knows people, places and personas by."""

import re
from collections.abc import Iterable, Mapping, Sequence

from greenroom.bot.base.messages import Chat, UserError
from greenroom.bot.base.text import fold, listed, shorten
from greenroom.bot.chats.access import OPERATOR
from greenroom.bot.chats.state import KNOWN
from greenroom.bot.chats.usage import NAMES
from greenroom.bot.personas.made import MADE
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.services import Services
from greenroom.bot.store import unpack

NAME = 48  # characters of a place's name in a label


async def people_named(services: Services, accounts: Sequence[str]) -> dict[str, str]:
    """Of those whose name is known."""
    names = await services.redis.hmget(NAMES, accounts) if accounts else []
    return {account: name.decode() for account, name in zip(accounts, names, strict=True) if name} | {OPERATOR: "You"}


async def groups_named(services: Services) -> dict[str, str]:
    """Every server and group that a message came from. The name is empty until one has brought it."""
    chats = (unpack(Chat, raw) for raw in await services.redis.hvals(KNOWN))
    groups = sorted((chat for chat in chats if not chat.private), key=lambda chat: bool(chat.space_name))
    return {chat.space: chat.space_name for chat in groups}


async def personas_named(services: Services, ids: Iterable[str], spaces: Sequence[str]) -> dict[str, str]:
    """The operator's, and those of `ids` that were made in these spaces."""
    names, wanted, read = {}, set(ids), services.redis.pipeline(transaction=False)
    for space in spaces:
        read.hkeys(MADE(space))
    for space, held in zip(spaces, await read.execute(), strict=True):
        for id in wanted.intersection(map(bytes.decode, held)):
            if raw := await services.redis.hget(MADE(space), id):
                names[id] = unpack(Persona, raw).name
    return names | {persona.id: persona.name for persona in services.personas.all()}


def chat_label(chat: Chat, people: Mapping[str, str], own: bool) -> str:
    if own:
        return "Your own chat" if chat.platform == "terminal" else f"Your chat on {chat.platform.title()}"
    if chat.private:
        return people.get(chat.space, chat.space)
    if chat.name:
        return f"{shorten(chat.space_name or chat.space, NAME)} #{shorten(chat.name, NAME)}"
    within = chat.id.removeprefix(chat.space).lstrip(":")
    return " · ".join(filter(None, [shorten(chat.space_name, NAME), within])) if chat.space_name else chat.id


async def everyone_named(services: Services) -> dict[str, str]:
    """The people, servers and groups whose names are known, by id."""
    people = {account.decode(): name.decode() for account, name in (await services.redis.hgetall(NAMES)).items()}
    return people | {id: name for id, name in (await groups_named(services)).items() if name} | {OPERATOR: "You"}


async def id_meant(services: Services, written: str) -> str:
    """Of a person, server or group, given by id or by a name that only one has. Raises UserError."""
    if re.fullmatch(r"[a-z]+:-?\d+", id := "".join(written.lower().split())):
        return await services.chats.first_id(id)
    found = [id for id, name in (await everyone_named(services)).items() if fold(name) == fold(written.strip())]
    if len(found) > 1:
        raise UserError(f"Several go by that name. Give one of their ids: {listed(sorted(found)[:10], 'or')}.")
    if not found:
        raise UserError("Give an id, such as telegram:1001 or discord:1001, or the name of someone who has talked.")
    return found[0]
