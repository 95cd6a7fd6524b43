"""Putting a take on the screen and into the store: as a new reply, or in place of the take that a reply shows."""

from collections.abc import Sequence
from dataclasses import replace

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Button, Notice, Post, Speaker
from greenroom.bot.memory import summaries, takes, traces
from greenroom.bot.memory.erase import LAZY_SCRUB, outdate, scrub_disk
from greenroom.bot.memory.lineage import note_gone
from greenroom.bot.memory.takes import MOST_TAKES, Done, Take, Takes
from greenroom.bot.memory.turns import Turn
from greenroom.bot.personas.made import is_made
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.calling import together
from greenroom.bot.reply.feature import all_personal_data
from greenroom.bot.reply.joining import joined
from greenroom.bot.reply.request import Request

EDITED = "✏️"


def footer_of(take: Take, passing: Notice | None = None) -> Notice | None:
    """All that code writes under a take. `passing` is not kept with it, such as a call for Confirm."""
    edited = take.edited_by and f"{EDITED} " + tr("{name} wrote or changed the words above.", name=take.edited_by)
    remarks = [Notice(line) for line in take.remarks]
    lines = [Notice(line) for line in (edited, take.cut) if line]
    if not (footer := together([*lines, take.under, *(done.receipt for done in take.done), passing, *remarks])):
        return None
    # A /why button must still mean this reply after later ones.
    buttons = [
        replace(button, command=f"{button.command} {take.turn.id}")
        if button.command in ("/why", "/why work")
        else button
        for button in footer.buttons
    ]
    return replace(footer, buttons=buttons)


def _buttons(request: Request, persona: Persona, turn: int, place: int, count: int) -> tuple[Button, ...]:
    """Ordinary talk has none until someone asks for another take."""
    role_play = persona.narrator or persona.card or is_made(persona) or request.state.record
    changing = (Button("🔄", f"/retry #{turn}"), Button("⏩", f"/continue #{turn}"), Button(EDITED, f"/edit #{turn}"))
    if count > 1:
        return Button("◀", f"/swipe #{turn} back"), Button(f"{place}/{count} ▶", f"/swipe #{turn}"), *changing
    return changing if role_play else ()


class ReplyPost:
    """A new reply. `asked` is as in Speaker, and `count` is how many takes it will have."""

    done: Sequence[Done] = ()  # by the tools of earlier takes

    def __init__(
        self, request: Request, persona: Persona, turn_id: int, *, asked: bool = False, count: int = 1
    ) -> None:
        self.request, self.persona, self.turn_id = request, persona, turn_id
        self._speaker = replace(persona.speaker, asked=asked, buttons=_buttons(request, persona, turn_id, 1, count))
        self._post = request.screen.post(self._speaker)

    def preview(self, words: str) -> None:
        self._post.preview(words)

    async def finish(self, take: Take, words: str, passing: Notice | None = None) -> Turn:
        """Show the words, and store the take. A reply that only acted has none to show."""
        footer = footer_of(take, passing)
        if take.turn.cut and not self._speaker.buttons:
            footer = together([footer, Notice(buttons=[Button(tr("Continue"), f"/continue #{self.turn_id}")])])
        return self._store(take, await self._show(words, footer))

    async def abandon(self) -> None:
        """No take came of it."""
        await self._post.discard()

    async def _show(self, words: str, footer: Notice | None) -> list[str]:
        if words or footer:
            return await self.request.screen.finish(self._post, words, footer)
        await self._post.discard()
        return []

    def _store(self, take: Take, messages: Sequence[str]) -> Turn:
        turn = replace(take.turn, messages=tuple(messages))
        takes.put(self.request.tx, take, on_screen=True)
        if take.trace:
            traces.record(self.request.tx, turn, take.trace)
        self.request.effects.store([turn])
        return turn


class ChangedPost(ReplyPost):
    """A stored reply that is to show its take `number`: a new one, an earlier one, or the present one in new words.

    It keeps its turn's id, and so its place in the history. Unless it is changed `in_place`, it is posted anew.
    """

    def __init__(
        self, request: Request, persona: Persona, known: Takes, number: int, *, in_place: bool = True, editor: str = ""
    ) -> None:
        self.request, self.persona, self.turn_id, self.done = request, persona, known.reply.id, known.done
        self._known, self._number, self._in_place, self._editor = known, number, in_place, editor
        others = [one for one in known.by_number if one not in (number, known.reply.take)]
        numbers = {*known.by_number, number}
        self._surplus = others[: max(0, len(numbers) - MOST_TAKES)]
        self._speaker = self._speaker_of(number, sorted(numbers.difference(self._surplus)))
        self._post = self._over_the_old(self._speaker) if in_place else request.screen.post(self._speaker)
        self._touched = request.screen.front.count("starts") > 1  # an attempt before a crash may have

    def preview(self, words: str) -> None:
        # The rest of a long old take would stand under the beginning of the new one.
        if not self._in_place or len(self._known.reply.messages) <= 1:
            self._preview(words)

    async def finish(self, take: Take, words: str, passing: Notice | None = None) -> Turn:
        request, old = self.request, self._known.reply
        turn = replace(
            take.turn,
            take=self._number,
            asker=old.asker or take.turn.asker,
            answers=old.answers,
            witnesses=old.witnesses,
            editors=tuple(dict.fromkeys(filter(None, [*take.turn.editors, self._editor]))),
        )
        with request.stopper.put_off():  # or the screen would have one take, and the history another
            trace = await traces.read(request.services.redis, old)
            messages = await self._show(words, footer_of(take, passing))
            await self._take_off(messages)
            await self._make_way(replace(self._known.shown, trace=trace))
            take = replace(take, trace=take.trace or (trace if self._number == old.take else None))
            return self._store(replace(take, turn=turn), messages)

    async def abandon(self) -> None:
        """The take that was on screen stays, or comes back."""
        known, screen = self._known, self.request.screen
        words, footer = known.reply.text, footer_of(known.shown)
        if not self._in_place:
            await self._post.discard()
        elif self._touched:
            await screen.finish(self._post, words, footer)  # this ends its previews
        if self._touched:
            post = self._over_the_old(self._speaker_of(known.reply.take, list(known.by_number)))
            if (messages := tuple(await screen.finish(post, words, footer))) != known.reply.messages:
                self.request.services.transcript.remove(self.request.tx, [known.reply])
                self.request.effects.store([replace(known.reply, messages=messages)])

    def _preview(self, words: str) -> None:
        self._touched |= self._in_place
        self._post.preview(words)

    def _speaker_of(self, number: int, numbers: Sequence[int]) -> Speaker:
        buttons = _buttons(self.request, self.persona, self.turn_id, numbers.index(number) + 1, len(numbers))
        return replace(self.persona.speaker, buttons=buttons)

    def _over_the_old(self, speaker: Speaker) -> Post:
        return self.request.screen.post_over(str(self.turn_id), self._known.reply.messages, speaker)

    async def _take_off(self, staying: Sequence[str]) -> None:
        """The old take leaves the screen and the transcript, with any audio that has joined it meanwhile."""
        request, old = self.request, self._known.reply
        (now,) = await request.services.transcript.get(request.reach, [old.id]) or [old]
        dealt_with = {*staying, *(old.messages if self._in_place else ())}
        await request.screen.out.delete([message for message in now.messages if message not in dealt_with])
        request.services.transcript.remove(request.tx, [now])

    async def _make_way(self, old: Take) -> None:
        """Keep the old take, unless it is being rewritten. Either way, drop what was made from its words."""
        tx, turn = self.request.tx, old.turn
        for number in (self._number, *self._surplus):
            takes.remove(tx, turn.id, number)
        if self._number != turn.take:
            takes.put(tx, old, on_screen=False)
        await self._outdate(turn)
        traces.forget(tx, [turn])
        note_gone(tx, [turn])
        for data in all_personal_data():
            data.turns_erased(tx, [turn])

    async def _outdate(self, old: Turn) -> None:
        await summaries.outdate(self.request.services.redis, self.request.tx, old.conversation, old.id)


class EditedPost(ChangedPost):
    """The old words are erased."""

    async def _outdate(self, old: Turn) -> None:
        await outdate(self.request.services.redis, self.request.tx, [old])
        scrub_disk(self.request.tx, LAZY_SCRUB)


class ContinuedPost(ChangedPost):
    """It is given only the further words."""

    def preview(self, words: str) -> None:
        self._preview(joined(self._known.reply, words, finished=False))

    async def finish(self, take: Take, words: str, passing: Notice | None = None) -> Turn:
        old, before, added = self._known.shown, self._known.reply, take.turn
        # It had itself in view, and a reply that drew on its own id would be erased with its other takes.
        runs = [
            (first, min(last, before.id - 1) if first <= before.id <= last else last) for first, last in added.drew_on
        ]
        turn = replace(
            before,
            text=joined(before, words),
            at=added.at,
            cut=added.cut,
            drew_on=tuple(dict.fromkeys([*before.drew_on, *(run for run in runs if run[0] <= run[1])])),
            documents=tuple(sorted({*before.documents, *added.documents})),
            lore=tuple(dict.fromkeys([*before.lore, *added.lore])),
        )
        remarks = tuple(dict.fromkeys([*old.remarks, *take.remarks]))
        longer = replace(old, turn=turn, cut=take.cut, under=_merged(old.under, take.under), remarks=remarks)
        return await super().finish(replace(longer, trace=take.trace), turn.text, passing)


def _merged(old: Notice | None, new: Notice | None) -> Notice | None:
    """One list of sources."""
    if not (old and new):
        return old or new
    lines = old.text.splitlines()
    return replace(old, text="\n".join([*lines, *(line for line in new.text.splitlines() if line not in lines)]))
