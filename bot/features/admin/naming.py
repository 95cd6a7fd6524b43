"""Whom a command means: by a mention, an id, a name, or the message that it answers."""

import re

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Person, UserError
from greenroom.bot.base.text import did_you_mean, fold, listed, shorten
from greenroom.bot.chats import members, players
from greenroom.bot.reply import Request

ID = re.compile(r"(?:([a-z]+):|<@!?)?(-?\d+)>?")
RECENT_TURNS = 200


async def note_member(request: Request) -> bool:
    """As `Feature.prepare`. Not for /forget and its Confirm, which would write the name that they erase."""
    message, command = request.message, request.intent.command
    erasing = command and command.despite_mute
    if message.kind == "say" and not (request.chat.private or request.author.anonymous or erasing):
        members.note(request.tx, request.chat.space, request.author, unless_known=message.proxied)
        request.effects.keep()
    return True


def with_ids(request: Request, text: str) -> str:
    """The text with each mention as its id, since names are shared and may hold any words."""
    done = ""
    for shown, id in request.message.mentions:
        before, found, after = text.partition(shown)
        if found:
            done, text = f"{done}{before} {id} ", after
    return (done + text).strip()


async def as_id(request: Request, word: str) -> str | None:
    if word.lower() == "here" and not request.chat.private:
        return request.chat.space
    if (found := ID.fullmatch(word.lower())) and found[1] != "role":
        return await request.services.chats.first_id(f"{found[1] or request.chat.platform}:{found[2]}")
    return None


async def ids_in(request: Request, text: str) -> list[str]:
    """Of a text from `with_ids`. Names are known only within their own server or group, and commas part them."""
    found: list[str] = []
    for part in filter(None, map(str.strip, text.replace("><", "> <").split(","))):
        words = part.split()
        ids = [await as_id(request, word) for word in words]
        if any(word.startswith(("role:", "<@&")) for word in words):
            raise UserError(tr("That is a role. /settings roles chooses the roles that may talk."))
        if all(id or word == "and" for id, word in zip(ids, words, strict=True)):
            found += filter(None, ids)
        elif all(word.startswith("@") for word in words):
            found += [await _called(request, word) for word in words]
        else:
            found.append(await _called(request, part))
    return list(dict.fromkeys(found))


async def replied_to(request: Request) -> Person | None:
    """The person behind the message that is answered: for a proxy's post, its player."""
    quoted = request.message.reply_to
    if not quoted or quoted.ours:
        return None
    turn = next((line for line in request.overheard if quoted.id in line.messages), None)
    turn = turn or await request.services.transcript.shown_by(request.reach, request.chat.id, quoted.id)
    return Person(turn.author, turn.name) if turn and turn.author != quoted.author.id else quoted.author


async def labels(request: Request, accounts: list[str]) -> list[str]:
    """What each is called here, or else its id."""
    known = {id: shown.removeprefix("@") for shown, id in request.message.mentions}
    if quoted := request.message.reply_to:
        known[quoted.author.id] = quoted.author.name
    known |= await members.names_of(request.services.redis, accounts, request.chat.space)
    return [known.get(account, account) for account in accounts]


async def _called(request: Request, name: str) -> str:
    people = [] if request.chat.private else await _people(request)
    wanted = fold(name.removeprefix("@"))
    by_handle = [one for one in people if one.handle and fold(one.handle) == wanted]
    by_name = [one for one in people if fold(one.name) == wanted]
    by_first_name = [one for one in people if fold(one.name).split()[:1] == [wanted]]
    # Anyone can take another's name, but not their handle.
    matches = (by_handle if name.startswith("@") else []) or by_handle + by_name or by_first_name
    if len(found := {one.id: one.name for one in matches}) == 1:
        return matches[0].id
    how = tr("Mention the person, give their id, or send the command as a reply to them.")
    if found:
        everyone = listed([f"{called} ({id})" for id, called in sorted(found.items())[:10]])
        raise UserError(tr("Several people here go by that name: {names}.", names=everyone) + " " + how)
    hint = did_you_mean(name, [one.name for one in people], 0.8)
    raise UserError(tr("I know nobody called {name} here.", name=shorten(name, 60)) + hint + " " + how)


async def _people(request: Request) -> list[Person]:
    """Also under their characters' names, and those that a proxy lately gave them in this chat."""
    turns = await request.services.transcript.latest(request.reach, request.state.conversation, RECENT_TURNS)
    spoken = [turn for turn in (*turns, *request.overheard) if turn.role == "person" and not turn.importer]
    known = await members.of_space(request.services.redis, request.chat.space)
    played = await players.of_space(request.services.redis, request.chat.space)
    known += [Person(character.account, character.name) for character in played]
    return [*(Person(turn.author, turn.name) for turn in spoken), *known]
