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
from greenroom.bot.memory.turns import Turn
from greenroom.bot.models.helper import Completion
from greenroom.bot.models.quirks import CannotSee, ModelError, TooLong
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.commands import Ask, Unanswered
from greenroom.bot.reply.context import Shown, assemble
from greenroom.bot.reply.erasing import erase_turns
from greenroom.bot.reply.feature import features
from greenroom.bot.reply.lines import own_lines
from greenroom.bot.reply.prompt import render
from greenroom.bot.reply.request import Request

PROMPT_ATTEMPTS = 6
INSTRUCTIONS_KEPT = 1500  # characters, for /why
BUSY = "I am answering many people just now. You are in the queue, and your reply will come."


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
        sighted, failure = True, ModelError("The model gave an empty answer.")
        for attempt in range(PROMPT_ATTEMPTS):
            self.shown = shown = await assemble(request, persona, self.ask, self.asked, model, sighted)

            def on_text(text: str, shown: Shown = shown) -> bool:
                self.words, cut = own_lines(text, persona.name, shown.other_speakers, shown.turns, finished=False)
                if streaming and self.words:
                    post.preview(self.words)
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
            if attempt:
                raise ModelError("The model gave an empty answer.")
        raise failure

    async def _conclude(self, post: Post, model: str, completion: Completion | None) -> Turn:
        request, ask, shown = self.request, self.ask, self.shown
        assert shown
        services, material = request.services, shown.material
        words, under = ask.conclude(self.words, material.sources) if ask.conclude else (self.words, None)
        on_screen = await request.screen.finish(post, words, self._footer(under, shown.remarks))
        turn = replace(
            persona_turn(request, self.persona, self.turn_id, words, on_screen),
            answers=tuple(question.id for question in self.asked),
            drew_on=shown.drew_on,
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

    def _footer(self, under: Notice | None, remarks: Sequence[str]) -> Notice | None:
        if not under and not remarks:
            return None
        under = under or Notice()
        # A /why button must still mean this reply after later ones.
        buttons = [
            replace(button, command=f"{button.command} {self.turn_id}")
            if re.fullmatch(r"/why( work)?", button.command)
            else button
            for button in under.buttons
        ]
        return replace(under, text="\n".join(filter(None, [under.text, *remarks])), buttons=buttons)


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
