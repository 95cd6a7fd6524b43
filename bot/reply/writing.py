"""One persona's reply: from the model to the screen, and into the transcript."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from time import time

from greenroom.bot.base.messages import Notice, Post, UserError
from greenroom.bot.memory import summaries, traces
from greenroom.bot.memory.erase import note_readers
from greenroom.bot.memory.traces import Trace
from greenroom.bot.memory.turns import CUT_MARK, Turn
from greenroom.bot.models.helper import Completion
from greenroom.bot.models.quirks import CannotSee, ModelError, TooLong
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.commands import Ask, Unanswered
from greenroom.bot.reply.context import Shown, assemble
from greenroom.bot.reply.erasing import erase_turns
from greenroom.bot.reply.feature import features
from greenroom.bot.reply.invented import UNCHECKED, without_invented
from greenroom.bot.reply.lines import own_lines
from greenroom.bot.reply.prompt import render
from greenroom.bot.reply.references import Known
from greenroom.bot.reply.request import Request

PROMPT_ATTEMPTS = 6
INSTRUCTIONS_KEPT = 1500  # characters, for /why
BUSY = "I am answering many people just now. You are in the queue, and your reply will come."
CUT_BY = {
    "length": "This reply reached its length limit, and was cut off.",
    "content_filter": "The model's provider stopped this reply with its content filter, so it is cut off.",
    "stopped": "This reply was stopped before its end.",
}


def after_reply(request: Request, persona: Persona, turn: Turn) -> None:
    for feature in features():
        if feature.after_reply:
            feature.after_reply(request, persona, turn)


def persona_turn(request: Request, persona: Persona, turn_id: int, words: str, shown: Iterable[str]) -> Turn:
    return Turn(
        id=turn_id,
        chat=request.chat.id,
        private=request.chat.private,
        author=persona.id,
        name=persona.name,
        text=words,
        at=time(),
        witnesses=tuple(dict.fromkeys([*request.witnesses, persona.id])),
        role="persona",
        messages=tuple(shown),
        asker=request.author.id,
    )


@dataclass
class Reply:
    request: Request
    ask: Ask
    asked: list[Turn]
    persona: Persona
    turn_id: int
    words: str = ""
    shown: Shown | None = None

    async def give(self) -> Turn:
        request = self.request
        model = request.services.models.resolve(self.ask.model or request.setup.model(self.persona))
        post = request.screen.post(self.persona.speaker)
        try:
            completion = await self._write(model, post)
        except asyncio.CancelledError:
            if request.stopper.stopped and self.words:
                await self._conclude(post, model, None)
            raise
        except UserError as error:
            await post.discard()
            if isinstance(error, ModelError) and self.asked:
                raise Unanswered(error, self.asked, model) from None
            raise
        return await self._conclude(post, model, completion)

    async def _write(self, model: str, post: Post) -> Completion:
        """Build the prompt and stream the answer; again with less if the server refuses it."""
        request, persona, services = self.request, self.persona, self.request.services
        options = {"temperature": persona.temperature, "max_tokens": persona.max_tokens or services.models.reply_tokens}
        streaming, payer = request.setup.streaming, replace(request.payer, persona=persona.id)
        sighted, was_empty, failure = True, False, ModelError("The model gave an empty answer.")
        for _ in range(PROMPT_ATTEMPTS):
            self.shown = shown = await assemble(request, persona, self.ask, self.asked, model, sighted)
            known, previewed = _known(shown), 0

            def on_text(text: str, shown: Shown = shown, known: Known = known) -> bool:
                nonlocal previewed
                self.words, cut = own_lines(text, persona.name, shown.other_speakers, shown.turns, finished=False)
                # Checking reads the whole text, so a long one is not checked again for every token.
                if streaming and abs(len(self.words) - previewed) > previewed // 100:
                    previewed = len(self.words)
                    if words := without_invented(self.words, known, finished=False)[0]:
                        post.preview(words)
                return cut

            try:
                completion = await services.complete(
                    payer,
                    model,
                    render(shown.material),
                    options,
                    on_text=on_text,
                    on_wait=lambda: request.screen.progress(BUSY),
                )
            except (TooLong, CannotSee) as error:
                sighted, failure = sighted and not isinstance(error, CannotSee), error
                continue
            self.words = own_lines(completion.text, persona.name, shown.other_speakers, shown.turns)[0]
            if self.words:
                return completion
            if was_empty and completion.finish_reason == "length":
                raise ModelError("The model used up the length of its reply on reasoning, and gave no answer.")
            if was_empty:
                raise ModelError("The model gave an empty answer.")
            was_empty = True
        raise failure

    async def _conclude(self, post: Post, model: str, completion: Completion | None) -> Turn:
        request, ask, shown = self.request, self.ask, self.shown
        assert shown
        services, material = request.services, shown.material
        words, unchecked = without_invented(self.words.removesuffix(CUT_MARK), _known(shown))
        unchecked = unchecked or not words
        words, under = ask.conclude(words, material.sources) if ask.conclude else (words, None)
        words, cut = words or "…", CUT_BY.get(completion.finish_reason if completion else "stopped", "")
        footer = self._footer(cut, under, [*([UNCHECKED] if unchecked else []), *shown.remarks])
        on_screen = await request.screen.finish(post, words, footer)
        turn = replace(
            persona_turn(request, self.persona, self.turn_id, words, on_screen),
            answers=tuple(question.id for question in self.asked),
            drew_on=shown.drew_on,
            cut=bool(cut),
            documents=tuple(sorted({source.document for source in material.sources} - {""})),
        )
        if replaced := request.replacing:
            request.replacing = ()
            await erase_turns(services, request.tx, replaced)
            await request.screen.out.delete([message for old in replaced for message in old.messages])
        note_readers(request.tx, turn, shown.borrowed)
        traces.record(request.tx, turn, _trace(shown, model, ask, completion))
        if shown.summary_due:
            summaries.ask_for(request.tx, turn.conversation, self.persona.id, request.author.id)
        if completion:
            after_reply(request, self.persona, turn)
        request.effects.store([turn])
        return turn

    def _footer(self, cut: str, under: Notice | None, remarks: Sequence[str]) -> Notice | None:
        if not (cut or under or remarks):
            return None
        under = under or Notice()
        # A /why button must still mean this reply after later ones.
        buttons = [
            replace(button, command=f"{button.command} {self.turn_id}")
            if re.fullmatch(r"/why( work)?", button.command)
            else button
            for button in under.buttons
        ]
        return replace(under, text="\n".join(filter(None, [cut, under.text, *remarks])), buttons=buttons)


def _known(shown: Shown) -> Known:
    m = shown.material
    earlier = [turn.whole_text for turn in (*m.history, *m.notes, *m.recalled) if turn.role != "persona"]
    question = "\n".join(turn.whole_text for turn in m.newest)
    return Known(m.sources, question, [m.instructions, *m.lore, m.quoted, *earlier])


def _trace(shown: Shown, model: str, ask: Ask, done: Completion | None) -> Trace:
    m = shown.material
    return Trace(
        model=model,
        strategy=shown.strategy,
        instructions=m.instructions[:INSTRUCTIONS_KEPT] + "…" * (len(m.instructions) > INSTRUCTIONS_KEPT),
        history=len(m.history),
        summary=bool(m.summary),
        one_off=bool(m.instruction),
        notes=tuple(turn.id for turn in m.notes),
        recalled=tuple(turn.id for turn in m.recalled),
        lore=tuple(shown.lore),
        sources=tuple(", ".join(filter(None, [source.title, source.place, source.url])) for source in m.sources),
        work=ask.work,
        prompt_tokens=done.prompt_tokens if done else 0,
        completion_tokens=done.completion_tokens if done else 0,
        estimated=bool(done and done.estimated),
    )
