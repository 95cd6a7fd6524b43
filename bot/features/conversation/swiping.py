"""Changing what a reply says without the model: showing another of its takes, or writing its words."""

import re
from collections.abc import Sequence
from dataclasses import replace
from time import time

from greenroom.bot.base.language import tr, tr_count
from greenroom.bot.base.messages import Form, FormField, Notice, UserError
from greenroom.bot.chats import players
from greenroom.bot.features.conversation.exchanges import LOOK_BACK, Exchange, find_exchange, named_turns
from greenroom.bot.memory import takes
from greenroom.bot.memory.takes import Take, Takes
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply import Request, Result, command
from greenroom.bot.reply.invented import without_invented
from greenroom.bot.reply.lines import script_pattern
from greenroom.bot.reply.posting import ChangedPost, EditedPost
from greenroom.bot.reply.references import Known
from greenroom.bot.reply.writing import after_reply

LONGEST_EDIT = 20_000
STEPS = {"": 1, "next": 1, "back": -1, "previous": -1}
# What code's own lines begin with: a throw, a reminder, what was heard, and the line under an edit.
RECEIPT_SIGNS = re.compile(r"(?:[🎲⏰🎙✏]\ufe0f?|:(?:game_die|alarm_clock|microphone2|pencil2):) ?")


@command("Conversation", example="2", private=True, speaks=True)
async def swipe(request: Request, number: str = "") -> None:
    """Show the next take of the last reply, or of the one that you reply to.

    Give a number for that take, or `back`. Only the take on screen is remembered.
    """
    named, wanted = named_turns(number)
    _, known = await one_reply(request, named)
    chosen = _chosen(known, wanted.lower().strip("#. "))
    await _show(ChangedPost(request, _speaker(request, known), known, chosen), known.by_number[chosen])


def _chosen(known: Takes, wanted: str) -> int:
    numbers = list(known.by_number)
    now = numbers.index(known.reply.take)
    if len(numbers) == 1:
        raise UserError(tr("That reply has only one take. /retry writes another."))
    if wanted in STEPS:
        return numbers[(now + STEPS[wanted]) % len(numbers)]
    if not (len(wanted) < 9 and wanted.isdecimal() and 1 <= int(wanted) <= len(numbers)):
        raise UserError(
            tr_count(
                "That reply has {count} take. Choose one by its number, or send /retry for another.",
                "That reply has {count} takes. Choose one by its number, or send /retry for another.",
                len(numbers),
            )
        )
    if int(wanted) == now + 1:
        raise UserError(tr("Take {number} is on screen already.", number=now + 1))
    return numbers[int(wanted) - 1]


async def _edit_form(request: Request, argument: str) -> Form | None:
    named, words = named_turns(argument)
    if words:
        return None
    reply = (await one_reply(request, named))[1].reply
    return Form(tr("Edit the reply"), f"/edit #{reply.id}", [FormField("text", reply.name, reply.text, long=True)])


@command("Conversation", example="The key is lost.", menu="help", private=True, speaks=True, form=_edit_form)
async def edit(request: Request, text: str) -> Result:
    """Rewrite the last reply, or the one that you reply to.

    Its old words and their citations are erased. Unless you are a moderator, a line under it says that you changed it.
    """
    named, words = named_turns(text)
    _, known = await one_reply(request, named)
    if not (words := request.message.fields.get("text", words).strip()):
        how = tr("Reply to that message with /edit and its new words. These are the present ones, to copy:")
        return Notice(how, block=known.reply.text)
    if len(words) > LONGEST_EDIT:
        raise UserError(tr("A reply can be up to {most:,} characters long.", most=LONGEST_EDIT))
    if not (moderator := await request.is_moderator()):
        await _refuse_others_lines(request, words, known.reply.text)
        words = RECEIPT_SIGNS.sub("", words)
    if not (words := without_invented(words, Known())[0].strip()):
        raise UserError(tr("Nothing would be left of that. Only I can list sources or results under a reply."))
    old = known.shown
    turn = replace(known.reply, text=words, at=time(), cut=False)
    new = Take(turn, done=old.done, sources=old.sources, edited_by="" if moderator else request.author.name)
    await _show(EditedPost(request, _speaker(request, known), known, turn.take, editor=request.author.id), new)
    return None


async def _refuse_others_lines(request: Request, words: str, before: str) -> None:
    turns = await request.services.transcript.latest(request.reach, request.state.conversation, LOOK_BACK)
    said = [turn for turn in (*turns, *request.overheard) if turn.role == "person"]
    names = [(turn.author, name) for turn in said for name in (turn.name, turn.character, turn.speaker)]
    characters = await players.of_space(request.services.redis, request.chat.space)
    names += [(one.account, name) for one in characters for name in (one.name, one.player)]
    labels = script_pattern(frozenset(name for account, name in names if not request.is_own(account)))
    if any(labels.match(line.strip()) for line in set(words.splitlines()) - set(before.splitlines())):
        raise UserError(tr("An edit cannot write another player's lines."))


async def one_reply(request: Request, named: Sequence[int]) -> tuple[Exchange, Takes]:
    """Of several who answered, the one that is pointed at, or else the last."""
    exchange = await find_exchange(request, "change", named)
    if not exchange.meant:
        raise UserError(tr("That message has no reply yet. /retry asks for one."))
    return exchange, await takes.read(request.services.redis, exchange.meant[-1])


def _speaker(request: Request, known: Takes) -> Persona:
    if not (persona := next((one for one in request.roster if one.id == known.reply.author), None)):
        raise UserError(tr("The persona that was asked is no longer here."))
    return persona


async def _show(post: ChangedPost, take: Take) -> None:
    request = post.request
    after_reply(request, post.persona, await post.finish(take, take.turn.text))
    request.effects.keep()
    if request.message.reply_to:
        await acknowledge(request)


async def acknowledge(request: Request) -> None:
    """The reply that has changed may be far up the screen."""
    await request.screen.out.react("👌")
