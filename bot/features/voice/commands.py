"""Replies read aloud."""

import asyncio
from dataclasses import replace

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Button, Notice, UserError
from greenroom.bot.base.text import did_you_mean, shorten
from greenroom.bot.chats.inbox import cue_from
from greenroom.bot.features.voice.hooks import meter
from greenroom.bot.memory.transcript import SHOWN_BY, TURNS
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.reply import Request, command, reads_when_bare
from greenroom.bot.speech.engine import Absent
from greenroom.bot.store import Key, pack

MODES = {
    "on": translatable("Voice is on: every reply is also read aloud."),
    "off": translatable("Voice is off: replies are text only."),
    "auto": translatable("Voice is auto: a voice note is answered aloud, and text with text."),
}
LABELS = {"on": translatable("On"), "off": translatable("Off"), "auto": translatable("Auto")}
LOOK_BACK = 200
UNSPOKEN = Key("unspoken:{chat}:{message...}", seconds=600)  # the cue that has said why
# Audio is sent outside the chat's main queue, so the turn may have been erased or changed since it was read.
ADD_MESSAGES = """
if redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then return end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
for place = 4, #ARGV do redis.call('HSET', KEYS[2], ARGV[place], ARGV[1]) end
"""


async def _modes(request: Request) -> list[str]:
    return list(MODES)


@command("Voice", menu="moderators", lane=reads_when_bare, example="on", suggest=_modes)
async def voice(request: Request, mode: str = "") -> Notice:
    """Choose when replies are spoken: on, off or auto.

    With auto, a voice note is answered aloud and text with text. The text of a reply always comes first.
    """
    if not (mode := mode.lower().rstrip(".")):
        now = request.state.voice
        buttons = [Button(tr(LABELS[other]), f"/voice {other}") for other in MODES if other != now]
        return Notice(tr(MODES[now]), buttons=buttons)
    if mode not in MODES:
        raise UserError(
            tr("Choose /voice on, off or auto, not {mode}.", mode=shorten(mode, 30)) + did_you_mean(mode, MODES)
        )
    await request.require_moderator("choose when replies are spoken")
    if mode == "on":
        request.services.speech.require_speaking()
    request.effects.change(voice=mode)
    return Notice(tr(MODES[mode]))


@command("Voice", menu="help")
async def speak(request: Request) -> None:
    """Read out the last reply, or the message that you reply to."""
    services, quoted = request.services, request.message.reply_to
    services.speech.require_speaking()
    if quoted:
        turn = await services.transcript.shown_by(_this_chat(request), request.chat.id, quoted.id)
    else:
        turns = await services.transcript.latest(_this_chat(request), request.state.conversation, LOOK_BACK)
        turn = next((turn for turn in reversed(turns) if turn.role == "persona"), None)
    if turn:
        request.effects.cue(request.message, "/read-aloud", {"turn": str(turn.id), "at": str(turn.at)}, "slow")
    elif quoted:
        services.inbox.put(request.tx, replace(cue_from(request.message, "/read-aloud"), reply_to=quoted), "slow")
    else:
        raise UserError(tr("There is no reply to read yet. To hear any other message, reply to it with /speak."))


@command(None, name="read-aloud", lane="slow")
async def read_aloud(request: Request) -> Notice | None:
    """Speak a turn, or a quoted message. `after` names the message that it answers, unless /speak asked for it."""
    if not (after := request.message.fields.get("after")):
        request.screen.out.typing()
        if not await _read(request):
            raise UserError(tr("There is nothing in that message to read aloud. Code and links are left out."))
        return None
    if request.state.voice == "off":
        return None
    try:
        await _read(request)
    except UserError as error:
        if isinstance(error, Absent) and request.state.voice == "auto" and not request.services.speech.meant_to_speak:
            return None
        # Several personas may answer one message, and would all fail alike.
        told, cue = UNSPOKEN(request.chat.id, after), request.message.id
        if await request.services.redis.set(told, cue, nx=True, get=True, ex=UNSPOKEN.seconds) in (None, cue.encode()):
            return Notice(tr("I could not read that reply aloud.") + " " + str(error))
    return None


async def _read(request: Request) -> bool:
    """Return whether there were words to speak."""
    from greenroom.bot.speech.words import spoken

    services, quoted = request.services, request.message.reply_to
    turn = await _turn(request)
    if not (words := await asyncio.to_thread(spoken, turn.text if turn else quoted.text if quoted else "")):
        return False
    persona = next((one for one in request.roster if turn and one.id == turn.author), request.persona)
    payer = replace(request.payer, persona=persona.id)
    await services.usage.check(payer)
    note, seconds = await services.speech.say(words, persona, request.roster, meter(request, payer))
    if await _is_gone(request, turn):
        return True
    sent = await request.screen.out.voice(persona.speaker, note, seconds)
    if await _is_gone(request, turn):
        await request.screen.out.delete(sent)
    elif turn and turn.role == "persona" and (turn := await _turn(request)):
        # As part of the turn, the audio goes with /undo and /forget, and a reply to it reaches the persona.
        longer = pack(replace(turn, messages=(*turn.messages, *sent)))
        request.tx.eval(ADD_MESSAGES, 2, TURNS, SHOWN_BY(turn.chat), turn.id, pack(turn), longer, *sent)
    return True


async def _turn(request: Request) -> Turn | None:
    """None also if it shows another take by now, which has a time of its own."""
    wanted, at = map(request.message.fields.get, ("turn", "at"))
    turns = await request.services.transcript.get(_this_chat(request), [int(wanted)] if wanted else [])
    return next((turn for turn in turns if at in (None, str(turn.at))), None)


async def _is_gone(request: Request, turn: Turn | None) -> bool:
    return bool(turn) and not await _turn(request)


def _this_chat(request: Request) -> Audience:
    return Audience(frozenset([request.chat.id]))
