from dataclasses import replace
from random import Random
from secrets import token_hex
from typing import Annotated
from weakref import WeakKeyDictionary

from greenroom.bot.base.messages import Notice
from greenroom.bot.features.dice.notation import throw
from greenroom.bot.reply import Feature, Request, command, tool
from greenroom.bot.reply.effects import Effects
from greenroom.bot.reply.respond import person_turn
from greenroom.bot.store import Key

SECRET = Key("dice:secret")
_generators: WeakKeyDictionary[Effects, Random] = WeakKeyDictionary()  # one for each attempt at a message


async def _thrown(request: Request, dice: str) -> str:
    """A replay after a crash throws the same again, and the secret keeps people from working a throw out before."""
    new, message = token_hex(32).encode(), request.message
    secret = await request.services.redis.set(SECRET, new, nx=True, get=True) or new
    seeded = Random(secret + f"{message.chat.id} {message.id} {message.at}".encode())
    return f"🎲 {throw(dice, _generators.setdefault(request.effects, seeded))}"


@tool(outside=False, does="throw dice", command="/roll")
async def roll_dice(request: Request, dice: Annotated[str, "like 2d6+1"]) -> Notice:
    """Throw dice. Never make up a roll."""
    return Notice(await _thrown(request, dice))


@command("Tools", example="2d6+1")
async def roll(request: Request, dice: str = "d20") -> Notice:
    """Throw dice; the personas here see the result.

    For example `2d6+1`, `4d6kh3`, `d20+5 advantage` or `d100 for luck`. Alone it throws a d20.
    """
    result = await _thrown(request, dice or "d20")
    turn = person_turn(request.message, replace(request.intent, speakers=()), result)
    request.effects.store([replace(turn, id=(await request.effects.reserve(1))[0])])
    return Notice(result if request.chat.private else f"{result} ({request.author.name})")


feature = Feature(commands=[roll], tools=[roll_dice])
