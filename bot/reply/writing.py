"""One persona's reply: from the model to the screen, and into the transcript."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from time import time

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.memory import summaries, takes
from greenroom.bot.memory.erase import note_readers
from greenroom.bot.memory.takes import Done, Instruction, Take
from greenroom.bot.memory.traces import Trace
from greenroom.bot.memory.turns import CUT_MARK, Turn
from greenroom.bot.models.helper import ChatMessage, Completion
from greenroom.bot.models.quirks import CannotSee, ModelError, NoTools, TooLong
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.commands import Ask, Unanswered
from greenroom.bot.reply.context import Shown, assemble
from greenroom.bot.reply.feature import features
from greenroom.bot.reply.fitting import fit
from greenroom.bot.reply.invented import UNCHECKED, without_invented
from greenroom.bot.reply.lines import SPOKE_FOR_ANOTHER, own_lines
from greenroom.bot.reply.linking import cite, link_lines
from greenroom.bot.reply.loop import Loop
from greenroom.bot.reply.offering import as_persona, note_refusal, offer_for
from greenroom.bot.reply.posting import ReplyPost
from greenroom.bot.reply.prompt import render
from greenroom.bot.reply.references import Known
from greenroom.bot.reply.request import Request
from greenroom.bot.reply.tools import ToolResult

log = logging.getLogger(__name__)

PROMPT_ATTEMPTS = 6
TIGHT_SHARE, QUESTION_SHARE = 0.15, 0.4  # of what the list of tools leaves of a prompt
INSTRUCTIONS_KEPT = 1500  # characters, for /why
BUSY = translatable("I am answering many people just now. You are in the queue, and your reply will come.")
TOO_MANY_STEPS = translatable("This took more steps than one reply may have, so it ends here.")
CUT_BY = {
    "length": translatable("This reply reached its length limit, and was cut off."),
    "content_filter": translatable(
        "The model's provider stopped this reply with its content filter, so it is cut off."
    ),
    "stopped": translatable("This reply was stopped before its end."),
}


def after_reply(request: Request, persona: Persona, turn: Turn) -> None:
    for feature in features():
        if feature.after_reply:
            feature.after_reply(request, persona, turn)


def persona_turn(request: Request, persona: Persona, turn_id: int, words: str) -> Turn:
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
        asker=request.author.id,
    )


@dataclass
class Reply:
    ask: Ask
    asked: list[Turn]
    post: ReplyPost
    words: str = ""
    said: str = ""  # the part of them that came with tool calls
    spoke_for_another: bool = False
    shown: Shown | None = None
    completions: list[Completion] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.request, self.persona = self.post.request, self.post.persona
        self.loop = Loop(as_persona(self.request, self.persona), self.post.done)

    async def give(self) -> Turn:
        request = self.request
        model = request.services.models.resolve(self.ask.model or request.setup.model(self.persona))
        try:
            await self._write(model)
        except asyncio.CancelledError:
            if request.stopper.stopped and self.shown and (self.words or self._has_acted):
                await self._conclude(model, tr(CUT_BY["stopped"]), finished=False)
            raise
        except UserError as error:
            # Answering the question again later would do it twice.
            if self.shown and (self._has_acted or (self.loop.steps and not isinstance(error, ModelError))):
                self.words = self.said
                return await self._conclude(model, str(error), finished=False)
            await self.post.abandon()
            if isinstance(error, ModelError) and self.asked:
                raise Unanswered(error, self.asked, model) from None
            raise
        last = self.completions[-1]
        gave_up = last.calls and not self.loop.needs_no_words
        return await self._conclude(model, tr(TOO_MANY_STEPS if gave_up else CUT_BY.get(last.finish_reason, "")))

    @property
    def _has_acted(self) -> bool:
        loop = self.loop
        return bool(loop.earlier or (loop.outcomes and (self.request.acted or self.request.held)))

    async def _write(self, model: str) -> None:
        """Ask the model, run the tools that it calls, and ask again, until it answers in words."""
        loop = self.loop
        while True:
            last = loop.spent
            self.completions.append(completion := await self._ask(model))
            if last or not completion.calls or not loop.offer.tools:
                return
            assert self.shown
            self.said = self.words
            await loop.take_step(completion, self.shown, self._budget(model))
            if loop.needs_no_words:
                return
            await self.request.services.usage.check(loop.request.payer)

    def _budget(self, model: str) -> int:
        return self.request.services.models.budget(model, self.persona.max_tokens or 0) - self.loop.offer.tokens

    def _tools_crowd_out(self, model: str) -> bool:
        """In a small window, a long message, or the file that it asks about, matters more than the list of tools."""
        count, offer, budget = self.request.services.models.count, self.loop.offer, self._budget(model)
        tight = offer.tokens > TIGHT_SHARE * budget
        texts = [*(turn.whole_text for turn in self.asked), *(source.text for source in self.ask.sources)]
        return tight and sum(map(count, texts)) > QUESTION_SHARE * budget

    async def _prompt(self, model: str, sighted: bool, anew: bool) -> tuple[Shown, list[ChatMessage]]:
        request, loop, models = self.request, self.loop, self.request.services.models
        if anew or not self.shown:
            async with request.services.assembling:
                self.shown = await assemble(
                    request, self.persona, self.ask, self.asked, model, sighted, loop.offer, loop.already_done
                )
        material = self.shown.material
        if not loop.steps:
            return self.shown, render(material)
        calls = loop.messages(budget := self._budget(model), models.count)
        if models.measure([*render(material), *calls]) > budget:  # older turns make way for the results
            material = fit(material, budget - models.measure(calls), models.count)
        return self.shown, [*render(material), *calls]

    async def _ask(self, model: str) -> Completion:
        """Build the prompt and stream the answer; again with less if the server refuses it."""
        request, persona, services, loop = self.request, self.persona, self.request.services, self.loop
        options = {"temperature": persona.temperature, "max_tokens": persona.max_tokens or services.models.reply_tokens}
        streaming = request.setup.streaming
        sighted, was_empty, failure = True, False, ModelError(tr("The model gave an empty answer."))
        refusal: NoTools | None = None
        for _ in range(PROMPT_ATTEMPTS):
            if self.ask.tools and not loop.steps:
                loop.offer = offer_for(request, persona, model, refused=bool(refusal))
                if self._tools_crowd_out(model):
                    log.warning(
                        "A reply in %s has no tools: they would crowd its message out of %s.", request.chat.id, model
                    )
                    loop.offer = offer_for(request, persona, model, refused=True)
            shown, messages = await self._prompt(model, sighted, anew=not loop.steps or not sighted)
            known, previewed = _known(shown, loop), 0

            def on_text(text: str, shown: Shown = shown, known: Known = known) -> bool:
                nonlocal previewed
                words, cut = own_lines(text, shown.voices, shown.turns, finished=False)
                self.words = self._after_said(words)
                # Checking reads the whole text, so a long one is not checked again for every token.
                if streaming and abs(len(self.words) - previewed) > previewed // 100:
                    previewed = len(self.words)
                    if words := without_invented(self.words, known, finished=False)[0]:
                        self.post.preview(words)
                return cut

            try:
                completion = await services.complete(
                    loop.request.payer,
                    model,
                    messages,
                    options | loop.options,
                    on_text=on_text,
                    on_wait=lambda: request.screen.progress(tr(BUSY)),
                )
            except (TooLong, CannotSee, NoTools) as error:
                sighted, failure = sighted and not isinstance(error, CannotSee), error
                refusal = error if isinstance(error, NoTools) else refusal
                continue
            if refusal:
                note_refusal(services, model, refusal)
            words, self.spoke_for_another = own_lines(completion.text, shown.voices, shown.turns)
            self.words = self._after_said(words)
            if self.words or (was_empty and self.spoke_for_another) or (completion.calls and loop.offer.tools):
                return completion
            if was_empty and completion.finish_reason == "length":
                raise ModelError(tr("The model used up the length of its reply on reasoning, and gave no answer."))
            if was_empty and any(result.receipt for result in loop.results):
                return completion
            if was_empty:
                raise ModelError(tr("The model gave an empty answer."))
            was_empty = True
        raise failure

    def _after_said(self, words: str) -> str:
        return words if words.startswith(self.said) else f"{self.said}\n\n{words}".strip()

    async def _conclude(self, model: str, cut: str, finished: bool = True) -> Turn:
        request, ask, shown, loop = self.request, self.ask, self.shown, self.loop
        assert shown
        services, known = request.services, _known(shown, loop)
        words, unchecked = without_invented(self.words.removesuffix(CUT_MARK), known)
        unchecked, under = unchecked or (bool(self.words) and not words), None
        if loop.sources and words:
            words, under = cite(words, known.sources, known.question)
        elif loop.sources:
            under = Notice("\n".join(link_lines("", known.sources)))
        elif ask.conclude and (words or not loop.outcomes):
            words, under = ask.conclude(words, known.sources)
        words = words or "…" * bool(self.words or not loop.outcomes)
        remarks = [*loop.failures, *([tr(UNCHECKED)] if unchecked else []), *shown.remarks]
        remarks += [tr(SPOKE_FOR_ANOTHER, name=self.persona.name)] * self.spoke_for_another
        results: list[ToolResult | Done] = [*loop.carried, *loop.results]
        read = [*(source.turn for source in loop.sources if source.turn), *(id for one in results for id in one.turns)]
        files = {source.document for source in known.sources} | {id for one in results for id in one.documents}
        wordless = "; ".join(result.text for result in loop.results if result.final and result.text)
        turn = replace(
            persona_turn(request, self.persona, self.post.turn_id, words or (wordless and f"({wordless})") or "…"),
            answers=tuple(question.id for question in self.asked),
            drew_on=(*shown.drew_on, *((id, id) for id in dict.fromkeys(read))),
            cut=bool(cut and words),
            documents=tuple(sorted(files - {""})),
            lore=shown.timers,
            sourced=loop.outside or bool(known.sources) or any(one.text for one in loop.carried),
        )
        note_readers(
            request.tx, turn, [*shown.borrowed, *(await services.transcript.get(request.reach, read) if read else ())]
        )
        if shown.summary_due:
            summaries.ask_for(request.tx, turn.conversation, self.persona.id, request.author.id)
        if ask.instruction and not request.before:
            given = request.message.kind == "say" and not (self.asked or ask.sources)
            takes.put_instruction(request.tx, turn, Instruction(ask.instruction, turn.at, request.author.id * given))
        trace = _trace(shown, model, ask, loop, self.completions)
        take = Take(turn, cut, under, loop.done, tuple(remarks), sources=tuple(known.sources), trace=trace)
        turn = await self.post.finish(take, words, loop.waiting)
        if finished and words:
            after_reply(request, self.persona, turn)
            request.effects.keep()
        return turn


def _known(shown: Shown, loop: Loop) -> Known:
    m = shown.material
    earlier = [turn.whole_text for turn in (*m.history, *m.notes, *m.recalled) if turn.role != "persona"]
    question = "\n".join(turn.whole_text for turn in m.newest)
    told = [*(one.text for one in loop.carried), *(result.text for result in loop.results)]
    return Known([*m.sources, *loop.sources], question, [*m.told, m.quoted, *earlier, *told])


def _trace(shown: Shown, model: str, ask: Ask, loop: Loop, done: Sequence[Completion]) -> Trace:
    m, calls = shown.material, [outcome.line for outcome in loop.outcomes]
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
        sources=tuple(
            ", ".join(filter(None, [source.title, source.place, source.url])) for source in (*m.sources, *loop.sources)
        ),
        work="\n".join(filter(None, [ask.work, *(["Tool calls:", *calls] if calls else [])])),
        prompt_tokens=sum(one.prompt_tokens for one in done),
        completion_tokens=sum(one.completion_tokens for one in done),
        cached_tokens=sum(one.cached_tokens for one in done),
        estimated=any(one.estimated for one in done),
    )
