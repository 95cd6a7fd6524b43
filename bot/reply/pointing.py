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
    turn: Turn | None  # if it is stored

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
    if turn:
        return Pointed(quoted, turn if turn.id else None) if audience.admits(turn) else None
    may_have_been_absent = request.state.narrowed and quoted.at <= request.state.cast_since
    return None if may_have_been_absent else Pointed(quoted, None)
