"""The messages that a request points to: the one that it replies to, and its thread's opening."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from greenroom.bot.base.messages import Attachment, Quoted
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.reply.asides import in_character
from greenroom.bot.reply.request import Request


@dataclass(frozen=True)
class Pointed:
    quoted: Quoted
    turn: Turn | None  # if it is stored, and the persona witnessed it
    record: Turn | None = None  # what a reply that is shown it draws on

    def text(self, evident: Collection[int] = ()) -> str:
        """As the prompt quotes it. Of a turn that is `evident`, only what was selected."""
        quoted, turn = self.quoted, self.turn
        if turn:
            unstored = [] if turn.parts or turn.role == "persona" else quoted.parts  # a link's preview comes late
            lines = [] if turn.id in evident else [turn.line, *map(str, unstored)]
        elif quoted.ours:
            lines = []  # a notice, which may list what has been erased since
        else:
            files = [f"[Sent with a {'picture' if file.kind == 'picture' else 'file'}]" for file in quoted.attachments]
            said = "\n".join(filter(None, [in_character(quoted.text), *map(str, quoted.parts), *files[:1]]))
            lines = [f"{quoted.author.name}: {said}"] if said else []
        return "\n".join([*lines, *([f"The words that it selects: “{quoted.selection}”"] if quoted.selection else [])])

    @property
    def attachments(self) -> list[Attachment]:
        quoted, sender = self.quoted, None if self.quoted.ours else self.quoted.author
        return [
            replace(file, origin=file.origin or quoted.author.name, message=quoted.id, pasted=False, sender=sender)
            for file in quoted.attachments
        ]


async def pointed_at(request: Request, audience: Audience, quoted: Quoted | None) -> Pointed | None:
    """One that is stored obeys the audience. Any other the asker is showing on purpose, if the persona was there."""
    if not quoted:
        return None
    transcript = request.services.transcript
    turn = next((turn for turn in (*request.effects.turns, *request.overheard) if quoted.id in turn.messages), None)
    for chat in filter(None, [request.chat.id, request.chat.parent]):
        turn = turn or await transcript.shown_by(request.reach, chat, quoted.id)
        if not turn and await transcript.was_erased(chat, quoted.id):
            return None
    if turn and turn.witnesses:
        stored = turn if turn.id else None
        return Pointed(quoted, stored, stored) if audience.admits(turn) else None
    may_have_been_absent = request.state.narrowed and quoted.at <= request.state.cast_since
    return None if may_have_been_absent else Pointed(quoted, None, turn)


async def unrecorded(request: Request) -> list[Turn]:
    """People's messages that are pointed to and were never stored, as turns with no ids and no witnesses.

    So they are in no history or recall, but when one is deleted or forgotten, the replies that retell it go too.
    """
    chat, turns = request.chat, dict[str, Turn]()
    known = {message.id for message, _ in request.earlier} | {id for line in request.overheard for id in line.messages}
    for quoted in filter(None, [request.message.opening, request.message.reply_to]):
        if quoted.ours or quoted.id in known:
            continue
        if not (pointed := await pointed_at(request, request.audience, quoted)) or pointed.record:
            continue
        if await request.services.access.standing(quoted.author.id, chat.space) != "stranger":
            author, text, at = quoted.author, in_character(quoted.text), quoted.at or request.message.at
            turn = Turn(0, chat.id, chat.private, author.id, author.name, text, at, (), messages=(quoted.id,))
            turns[quoted.id] = replace(turn, parts=quoted.parts)
    return [turn for turn in turns.values() if turn.whole_text]
