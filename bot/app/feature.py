"""The core's own commands, jobs and personal data."""

from dataclasses import replace

import orjson

from greenroom.bot.app import index_jobs, upkeep
from greenroom.bot.app.personal_data import Accounts, Overheard, Turns
from greenroom.bot.app.waiting import Waiting
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.chats.inbox import STATUS_JOURNAL
from greenroom.bot.reply import Feature, Request, Result, WholeKeys, all_commands, command
from greenroom.bot.reply.confirming import CONFIRMATION


@command("Running it", menu="help", private=True, despite_mute=True)
async def confirm(request: Request, code: str = "") -> Result:
    """Go ahead with what you were just shown. `/confirm no` calls it off."""
    key = CONFIRMATION(request.chat.id, request.author.id)
    waiting = await request.services.redis.get(key)
    if not waiting:
        raise UserError(tr("Nothing of yours is waiting to be confirmed here."))
    expected, name, payload = orjson.loads(waiting)
    request.tx.delete(key)
    if code.lower() in ("no", "cancel"):
        return Notice(tr("Cancelled. Nothing was changed."))
    if code.lower() not in ("", "yes", expected):
        raise UserError(tr("That button belongs to another request."))
    asked = all_commands()[name]
    if not asked.despite_mute and await request.is_shut_out():
        return None
    request.confirmed, request.intent = True, replace(request.intent, command=asked, text=payload)
    return await asked.run(request, payload)


@command(None, name="status-line", despite_mute=True)
async def status_line(request: Request) -> None:
    """A job's progress or receipt, in place of the last one."""
    fields, inbox = request.message.fields, request.services.inbox
    journal = await inbox.status_journal(fields["name"])
    await request.screen.out.post(journal).finish("", Notice(fields["text"]))
    request.tx.expire(journal.hash, STATUS_JOURNAL.seconds)


confirmations = WholeKeys(lambda wanted: [CONFIRMATION("*", account) for account in wanted.accounts])
feature = Feature(
    commands=[confirm, status_line],
    jobs=[upkeep.scrub, upkeep.expire, upkeep.sieve, *index_jobs.JOBS],
    data=[Waiting(), Overheard(), Turns(), Accounts(), confirmations],
)
