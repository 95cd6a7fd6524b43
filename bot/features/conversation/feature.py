"""Beginning, redoing, stopping and returning to conversations."""

from datetime import datetime

from greenroom.bot.base.language import tr, tr_count, translatable
from greenroom.bot.base.messages import Button, Notice, UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.features.conversation.acting import confirmed_tools, tools
from greenroom.bot.features.conversation.erasing import OtherTakes
from greenroom.bot.features.conversation.exchanges import undo
from greenroom.bot.features.conversation.outages import answer_now, probe_model, wait_for_model
from greenroom.bot.features.conversation.retrying import continue_, retry
from greenroom.bot.features.conversation.swiping import edit, swipe
from greenroom.bot.memory import buffer
from greenroom.bot.memory.turns import Conversation
from greenroom.bot.personas.made import is_made
from greenroom.bot.reply import Feature, Request, Result, command, features
from greenroom.bot.reply.respond import greet

PAGE = 10
NOT_YOURS = translatable("Only the person who asked, or a moderator, can stop that.")


async def _leave_conversation(request: Request, next_one: int) -> None:
    # Its last turns are about to leave the window, and must be there to recall.
    last = await request.services.transcript.latest(request.reach, request.state.conversation, PAGE)
    await request.services.index.catch_up([turn.id for turn in last])
    request.effects.change(conversation=next_one)
    for feature in features():
        if feature.leave_conversation:
            feature.leave_conversation(request)
    buffer.clear(request.tx, request.chat.id)


@command("Conversation", menu="moderators")
async def new(request: Request) -> Result:
    """Begin a new conversation. The old one is kept, and can still be recalled."""
    await request.require_moderator("begin a new conversation")
    await _leave_conversation(request, 0)
    notice = Notice(tr("This is a new conversation. Earlier ones are in /conversations."))
    if not (request.persona.card or request.persona.greetings or is_made(request.persona)):
        return notice
    await greet(request, request.persona, notice)  # a card's greeting sets its scene
    return None


@command("Conversation", lane="quick")
async def stop(request: Request) -> Result:
    """Stop the reply, look-up, summary or scene that is under way."""
    running = request.running.get(request.chat.id)
    ended = [notice for feature in features() if feature.stop and (notice := await feature.stop(request))]
    if running and running.intent.speakers:
        askers = [running.author, *(message.author for message, _ in running.earlier)]
        open_to_all = running.intent.command and running.intent.command.anyone_may_stop
        if open_to_all or any(request.is_own(asker.id) for asker in askers) or await request.is_moderator():
            running.stopper.stop()
        elif not ended and not await _stop_waiting(request):
            raise UserError(tr(NOT_YOURS))
    elif ended:
        return ended[0]
    elif not await _stop_waiting(request):
        return Notice(tr("There is nothing to stop."))
    return Notice(tr("Stopped."))


async def _stop_waiting(request: Request) -> bool:
    """Drop the person's requests that wait for a job here. A moderator who has none drops the others'."""
    inbox, chat = request.services.inbox, request.chat.id
    if await inbox.unpark(request.tx, lambda one: one.chat.id == chat and request.is_own(one.author.id)):
        return True
    if not await inbox.unpark(request.tx, lambda one: one.chat.id == chat):
        return False
    if not await request.is_moderator():
        raise UserError(tr(NOT_YOURS))  # which drops the transaction
    return True


@command("Conversation", menu="moderators", lane="quick")
async def conversations(request: Request, page: str = "") -> Notice:
    """List this chat's conversations, newest first."""
    found = list(enumerate(await request.services.transcript.loadable(request.chat.id), 1))[::-1]
    if not found:
        return Notice(tr("There are no conversations here yet."))
    pages = -(-len(found) // PAGE)
    number = min(max(int(page), 1), pages) if page.isdecimal() else 1
    shown = found[(number - 1) * PAGE : number * PAGE]
    lines = [f"{place}. {await _describe(request, conversation)}" for place, conversation in shown]
    older = [Button(tr("Older"), f"/conversations {number + 1}")] if number < pages else []
    return Notice("\n".join([*lines, "", tr("Return to one with /load and its number.")]), buttons=older)


async def _describe(request: Request, conversation: Conversation) -> str:
    transcript, title = request.services.transcript, conversation.title
    if not title:
        opening = await transcript.earliest(request.reach, conversation.number, 3)
        title = next((turn.text for turn in opening if turn.role != "persona"), opening[0].text if opening else "")
    day = datetime.fromtimestamp(conversation.started, request.setup.zone).date()
    current = " " + tr("(current)") if conversation.number == request.state.conversation else ""
    length = tr_count("{count} turn", "{count} turns", await transcript.length(conversation.number))
    return f"{day}, {length}: {shorten(title, 60)}{current}"


@command("Conversation", menu="moderators", example="2")
async def load(request: Request, number: str) -> Notice:
    """Return to an earlier conversation, by its number in /conversations."""
    await request.require_moderator("load a conversation")
    found = await request.services.transcript.loadable(request.chat.id)
    place = number.strip("#. ")
    if not place.isdecimal() or not 1 <= int(place) <= len(found):
        raise UserError(
            tr("There is no conversation {number} here. /conversations lists them.", number=shorten(number, 20))
        )
    chosen = found[int(place) - 1]
    described = await _describe(request, chosen)
    await _leave_conversation(request, chosen.number)
    text = tr("Back in conversation {number}, from {described}", number=place, described=described)
    # In a private chat, a persona that was not there would find it empty.
    last = await request.services.transcript.latest(request.reach, chosen.number, 1)
    witness = next((one for one in request.roster if last and one.id in last[0].witnesses), None)
    if request.chat.private and witness and request.persona.id not in last[0].witnesses:
        request.effects.change(persona=witness.id)
        text += "\n" + tr("You are talking to {name}, as you were then.", name=witness.name)
    return Notice(text)


feature = Feature(
    commands=[new, retry, swipe, continue_, edit, undo, stop, conversations, load, answer_now, tools, confirmed_tools],
    jobs=[probe_model],
    data=[OtherTakes()],
    unanswered=wait_for_model,
)
