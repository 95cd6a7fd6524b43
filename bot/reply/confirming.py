"""Asking before something is done."""

from secrets import token_hex

import orjson

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Button, Notice
from greenroom.bot.reply.request import Request
from greenroom.bot.store import Key

CONFIRMATION = Key("confirm:{chat}:{account}", seconds=600, holds_words=True)
PRESS = translatable("Press Confirm, or send /confirm, within 10 minutes.")


def ask_first(request: Request, preview: str, payload: str, command: str = "") -> Notice:
    """On Confirm this command, or the one named, runs with `payload` as its argument and `request.confirmed`."""
    code, name = token_hex(3), command or (request.intent.command and request.intent.command.name)
    waiting = CONFIRMATION(request.chat.id, request.author.id)
    request.tx.set(waiting, orjson.dumps([code, name, payload]), ex=CONFIRMATION.seconds)
    buttons = [Button(tr("Confirm"), f"/confirm {code}"), Button(tr("Cancel"), "/confirm no")]
    return Notice(f"{preview}\n\n{tr(PRESS)}", buttons=buttons)
