"""What a person's message leads to: hearing it, taking its files, running its command, and the reply."""

from dataclasses import replace

from cachetools import TTLCache

from greenroom.bot.app.chiming import chime_in
from greenroom.bot.app.files import borrow_files, take_files
from greenroom.bot.app.muting import may_be_heard
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.base.text import did_you_mean, shorten
from greenroom.bot.memory import buffer
from greenroom.bot.reply import Request, Result, features, menu
from greenroom.bot.reply.commands import Command
from greenroom.bot.reply.respond import person_turn, plain_talk, respond

_told_to_slow_down: TTLCache[tuple[str, str], bool] = TTLCache(10_000, 20)


async def talk(request: Request) -> None:
    if not await may_be_heard(request):
        return
    try:
        await _talk(request)
    except UserError:
        if not request.intent.unasked:
            raise
        request.effects.roll_back()  # nobody asked, so nobody is told why there is no reply
        if not request.effects.turns:
            await _overhear(request)


async def _talk(request: Request) -> None:
    if request.intent.speakers and not _within_rate(request):
        return
    for feature in features():
        if feature.prepare and not await feature.prepare(request):
            return
    intent = request.intent
    if not intent.speakers:
        await _unaddressed(request)
        return
    if intent.unasked:
        await request.services.usage.check(request.payer)  # before anything shows that a reply is coming
    if intent.unknown:
        hint = did_you_mean(f"/{intent.unknown}", [f"/{command.name}" for command in menu()], 0.7)
        unknown = tr("There is no command /{name}.", name=shorten(intent.unknown, 32))
        raise UserError(unknown + (hint or " " + tr("/help lists them.")))
    if request.message.kind == "say":
        request.screen.out.typing()
    await borrow_files(request)
    if not (intent.command and intent.command.takes_file) and await take_files(request):
        return
    result = await run(request, intent.command, intent.text)
    await deliver(request, result)


async def run(request: Request, command: Command | None, text: str) -> Result:
    """A command's result."""
    if not command:
        if not (text or request.message.parts):
            text = "[picture]" if request.pictures else request.persona.name
        return await plain_talk(request, text)
    if command.required and not text and not request.message.fields:
        example = command.example and tr("For example: {example}", example=f"/{command.name} {tr(command.example)}")
        raise UserError(" ".join([tr("Write it as {usage}.", usage=command.usage), example]).rstrip())
    return await (command.run(request, text) if command.argument else command.run(request))


async def deliver(request: Request, result: Result) -> None:
    if isinstance(result, Notice):
        await request.screen.notify(result)
    elif result and not request.cast and result.conclude and (found := result.conclude("", result.sources)[1]):
        await request.screen.notify(replace(found, buttons=()))  # a sum or a list of links needs no persona
    elif result:
        await respond(request, result, [request.persona] if request.intent.command else request.intent.speakers)


def _within_rate(request: Request) -> bool:
    """Someone over the limit is told so now and then: a notice for each message would be a flood of ours."""
    command = request.intent.command
    if (command and command.name == "stop") or not request.services.access.too_fast(request.message):
        return True
    who = (request.chat.id, request.author.id)
    if not request.intent.unasked:
        if who in _told_to_slow_down:
            return False
        _told_to_slow_down[who] = True
    limit = request.services.settings.messages_per_minute
    raise UserError(
        tr(
            "That is over the limit of {limit} messages a minute, so I am skipping yours. Please wait a little.",
            limit=limit,
        )
    )


async def _unaddressed(request: Request) -> None:
    message = request.message
    if message.chat.private:  # where all but an aside is addressed
        if message.text.strip() and not request.services.access.too_fast(message):
            said = tr("That was out of character, so {name} has not heard it.", name=request.persona.name)
            await request.screen.notify(Notice(said + " " + tr("To be heard, leave out the double brackets.")))
    elif remark := await chime_in(request):
        await respond(request, remark)
    else:
        await _overhear(request)


async def _overhear(request: Request) -> None:
    for message, intent in (*request.earlier, (request.message, request.intent)):
        if not (intent.text or message.parts) or intent.unknown or not intent.cast:
            continue
        turn = person_turn(message, replace(intent, speakers=()), intent.text)
        if request.state.record:
            request.effects.store([replace(turn, id=(await request.effects.reserve(1))[0])])
        else:
            buffer.add(request.tx, turn, request.overheard)
