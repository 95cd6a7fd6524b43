"""The character that a player plays."""

from collections.abc import Sequence
from time import time
from unicodedata import normalize

import regex

from greenroom.bot.base.language import countable, tr
from greenroom.bot.base.lookalike import alike
from greenroom.bot.base.messages import Chat, Notice, UserError
from greenroom.bot.chats import members, players
from greenroom.bot.chats.players import Character
from greenroom.bot.features.world.note import OFF
from greenroom.bot.memory.words import mentions
from greenroom.bot.personas.names import short_name
from greenroom.bot.reply import Found, PersonalData, Request, Services, Wanted, command, reads_when_bare
from greenroom.bot.store import Transaction

MOST_NAME, MOST_DESCRIPTION = 40, 3000
RECENT_TURNS = 200
NAME = regex.compile(r"(?=.*\p{L})[\p{L}\p{M}\p{N}\p{So} .,'’\"“”«»·・&-]+")
DIRECTION_MARKS = regex.compile(r"[\p{Cf}\p{Default_Ignorable_Code_Point}--[\u200c\u200d]]", regex.V1)
COLON = regex.compile(r"[:：\n]")
PAUSE = regex.compile(r"[,，]|\s[-–—]\s")
# What a model or a reader takes for the voice of the machine, or of those who run it: in a name, or as all of it.
AUTHORITY = (
    *("system", "sistema", "système", "система", "시스템", "系统", "系統", "システム", "assistant", "developer"),
    *("greenroom", "moderator", "moderators", "admin", "administrator", "operator"),
)
STOCK = (*AUTHORITY, "user", "human", "bot", "model", "tool", "narrator", "author's note", "lore", "guidance")


@command("Personas", lane=reads_when_bare, only_in="groups", example="Kel: a thief with a bad knee", in_story=True)
async def iam(request: Request, character: str = "") -> Notice:
    """Play a character in this server or chat, as name: description.

    Your lines become theirs, and the personas are told who they are. Alone it shows yours, and `/iam off` ends it.
    """
    author, space = request.author, request.chat.space
    if author.anonymous:
        raise UserError(tr("A character belongs to one account, so send /iam under your own name."))
    before = await players.of_account(request.services.redis, space, author.id)
    if character.lower().rstrip(".") in OFF and before:
        players.remove(request.tx, space, author.id)
        return Notice(tr("{player} no longer plays {name}.", player=author.name, name=before.name))
    if not character or character.lower().rstrip(".") in OFF:
        if not before:
            return Notice(tr("You play no character here. For example: /iam Kel: a thief with a bad knee"))
        about = tr("{player} plays {name} here. /iam off ends that.", player=author.name, name=before.name)
        return Notice("\n".join(filter(None, [about, before.description])))
    name, description = _read(character)
    if not (before and before.name == name):
        await _check_free(request, name)
    elif not description:
        description = before.description
    players.save(request.tx, space, Character(author.id, author.name, name, time(), description))
    return Notice(tr("{player} now plays {name} here, until /iam off.", player=author.name, name=name))


def _read(text: str) -> tuple[str, str]:
    name, description = [*(COLON if COLON.search(text) else PAUSE).split(text, 1), ""][:2]
    name = " ".join(DIRECTION_MARKS.sub("", normalize("NFKC", name)).split()).strip("*_")
    if len(name) > MOST_NAME or not NAME.fullmatch(regex.sub("[\u200c\u200d]", "", name)):
        raise UserError(
            tr(
                "Write it as /iam Kel: a thief. A name has letters, no brackets, and at most {most} characters.",
                most=MOST_NAME,
            )
        )
    if len(description := description.strip()) > MOST_DESCRIPTION:
        raise UserError(tr("A description can be up to {most:,} characters long.", most=MOST_DESCRIPTION))
    return name, description


async def _check_free(request: Request, name: str) -> None:
    """Whoever takes the name later is told apart in the prompt (`reply/labels.py`)."""
    services, space = request.services, request.chat.space
    words = regex.split(r"[\s.,&-]+", name)
    if any(alike(name, stock) for stock in STOCK) or any(alike(word, one) for word in words for one in AUTHORITY):
        raise UserError(tr("That name could be taken for the bot's or a moderator's. Choose another."))
    turns = await services.transcript.latest(request.reach, request.state.conversation, RECENT_TURNS)
    characters = await players.of_space(services.redis, space)
    names = [
        *((person.id, person.name) for person in await members.of_space(services.redis, space)),
        *((turn.author, turn.name) for turn in (*turns, *request.overheard) if turn.role != "persona"),
        *((one.account, taken) for one in characters for taken in (one.name, one.player)),
        *(("", taken) for persona in request.roster for taken in (*persona.names, short_name(persona, [persona]))),
    ]
    if taken := next((taken for owner, taken in names if owner != request.author.id and alike(name, taken)), None):
        raise UserError(
            tr("That name could be taken for {name}, who is someone else here. Choose another.", name=taken)
        )


class Characters(PersonalData[tuple[str, str]]):
    """Each is a space and an account."""

    async def find(self, services: Services, wanted: Wanted) -> list[Found[tuple[str, str]]]:
        found, nouns = [], countable("{count} character that you play", "{count} characters that you play")
        here = {chat.space for id in wanted.reach.chats if (chat := await services.chats.find(id))}
        for account in wanted.accounts:
            for space in map(bytes.decode, await services.redis.smembers(players.SPACES_OF(account))):
                if not (one := await players.of_account(services.redis, space, account)):
                    continue
                line, in_reach = f"{one.name}: {one.description}", bool(wanted.reach.authors) or space in here
                if not wanted.words or (in_reach and mentions(line, wanted.words)):
                    found.append(Found((space, account), nouns, line * in_reach, one.at))
        return found

    async def erase(self, services: Services, tx: Transaction, items: Sequence[tuple[str, str]]) -> None:
        for item in items:
            players.remove(tx, *item)

    async def chat_gone(self, services: Services, tx: Transaction, chat: Chat) -> None:
        if chat.private or chat.id == chat.space:
            for character in await players.of_space(services.redis, chat.space):
                players.remove(tx, chat.space, character.account)

    async def knows(self, services: Services, account: str) -> bool:
        return bool(await services.redis.exists(players.SPACES_OF(account)))
