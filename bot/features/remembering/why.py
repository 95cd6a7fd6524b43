"""/why: what went into a reply."""

from greenroom.bot.base.language import tr, tr_count, translatable
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.features.remembering.commands import dated
from greenroom.bot.memory import traces
from greenroom.bot.memory.traces import Trace
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply import Request, command

# Stored as the model was shown them. Any other title is a file's or a page's own.
OWN_SOURCES = (translatable("Calculator"), translatable("Image prompt"), translatable("Research notes"))


@command("Memory", menu="help", lane="quick", private=True)
async def why(request: Request, part: str = "") -> Notice | None:
    """Show what went into the last reply: memories, sources and tokens.

    Moderators also see its instructions and lore, in private. Send it as a reply to ask about an earlier one.
    `/why work` shows only how a look-up was done.
    """
    whole, openly = await account(request, part)
    if whole == openly or not await request.is_moderator():
        return Notice(openly)
    await request.screen.confide(Notice(whole), openly)
    return None


async def account(request: Request, part: str) -> tuple[str, str]:
    """What went into a reply: all of it, and as much as anyone may read."""
    words = part.lower().split()
    reply = await _reply_in_question(request, next((int(word) for word in words if word.isdecimal()), 0))
    trace = await traces.read(request.services.redis, reply)
    if not trace:
        raise UserError(
            tr("I have no record of how that reply was made. Records are kept for {days} days.", days=traces.DAYS)
        )
    if "work" in words and trace.work:
        return trace.work, trace.work
    head, rest = _head(reply, trace), await _for_anyone(request, trace)
    return "\n\n".join([head, *_secrets(request, trace), *rest]), "\n\n".join([head, *rest])


def _head(reply: Turn, trace: Trace) -> str:
    cost = tr(
        "{name}'s reply came from {model}: about {read:,} tokens in, about {written:,} out."
        if trace.estimated
        else "{name}'s reply came from {model}: {read:,} tokens in, {written:,} out.",
        name=reply.name,
        model=trace.model,
        read=trace.prompt_tokens,
        written=trace.completion_tokens,
    )
    memory = tr_count(
        "Memory was {strategy}, with {count} earlier turn and a summary."
        if trace.summary
        else "Memory was {strategy}, with {count} earlier turn.",
        "Memory was {strategy}, with {count} earlier turns and a summary."
        if trace.summary
        else "Memory was {strategy}, with {count} earlier turns.",
        trace.history,
        strategy=trace.strategy,
    )
    return f"{cost} {memory}"


def _secrets(request: Request, trace: Trace) -> list[str]:
    operator = request.services.settings.instructions
    return _sections(
        {
            tr("The operator's instructions:"): [shorten(operator, 500)] if operator else [],
            tr("Instructions:"): [trace.instructions.strip(), *[tr("(and one for this reply alone)")] * trace.one_off],
            tr("Lore:"): [f"• {label}" for label in trace.lore],
        }
    )


async def _for_anyone(request: Request, trace: Trace) -> list[str]:
    transcript = request.services.transcript
    return _sections(
        {
            tr("Notes:"): dated(request, await transcript.get(request.reach, trace.notes), 120),
            tr("Recalled:"): dated(request, await transcript.get(request.reach, sorted(trace.recalled)), 120),
            tr("Sources:"): [
                f"[{number}] {tr(one) if one in OWN_SOURCES else one}" for number, one in enumerate(trace.sources, 1)
            ],
            tr("Work:"): [trace.work] if trace.work else [],
        }
    )


def _sections(lines_by_title: dict[str, list[str]]) -> list[str]:
    return ["\n".join([title, *lines]) for title, lines in lines_by_title.items() if lines]


async def _reply_in_question(request: Request, turn_id: int) -> Turn:
    transcript, quoted = request.services.transcript, request.message.reply_to
    if turn_id:
        turns = await transcript.get(request.reach, [turn_id])
    elif quoted and (turn := await transcript.shown_by(request.reach, request.chat.id, quoted.id)):
        turns = [turn]
    else:
        turns = await transcript.latest(request.reach, request.state.conversation, 100)
    replies = [turn for turn in reversed(turns) if turn.role == "persona" and turn.chat == request.chat.id]
    if not replies:
        raise UserError(tr("There is no reply to explain."))
    if request.is_own(replies[0].asker) or await request.is_moderator():
        return replies[0]
    if own := next((reply for reply in replies if request.is_own(reply.asker)), None):
        return own
    raise UserError(tr("Only the person who asked, or a moderator, can see why."))
