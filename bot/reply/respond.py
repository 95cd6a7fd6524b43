"""A persona's reply: from the question to the screen, and into the transcript."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from time import time

from greenroom.bot.base.messages import Button, Message, Notice, Post, UserError
from greenroom.bot.chats.usage import NAMES
from greenroom.bot.memory import buffer, summaries, traces
from greenroom.bot.memory.erase import note_readers
from greenroom.bot.memory.traces import Trace
from greenroom.bot.memory.turns import Turn
from greenroom.bot.models.helper import Completion
from greenroom.bot.models.quirks import CannotSee, ModelError, TooLong
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.commands import Ask, Intent
from greenroom.bot.reply.context import Shown, assemble, expander
from greenroom.bot.reply.erasing import erase_turns
from greenroom.bot.reply.feature import features
from greenroom.bot.reply.lines import own_lines
from greenroom.bot.reply.prompt import render
from greenroom.bot.reply.request import Request

PROMPT_ATTEMPTS = 6
INSTRUCTIONS_KEPT = 1500  # characters, for /why
BUSY = "I am answering many people just now. You are in the queue, and your reply will come."


def person_turn(message: Message, intent: Intent, text: str) -> Turn:
    """The message as a turn that has no id yet."""
    return Turn(
        id=0,
        chat=message.chat.id,
        private=message.chat.private,
        author=message.author.id,
        name=message.author.name,
        text=text,
        at=message.at,
        witnesses=tuple(persona.id for persona in intent.cast),
        messages=(message.id,),
        asks=tuple(persona.id for persona in intent.speakers),
    )


async def respond(request: Request, ask: Ask, speakers: Sequence[Persona] = ()) -> list[Turn]:
    """Store the question, and have each speaker answer it in turn; by default the addressed persona."""
    speakers = speakers or [request.persona]
    if not request.cast:
        raise UserError("Everyone in this chat's cast is gone. A moderator can choose a new one with /cast.")
    await request.services.usage.check(request.payer)
    await request.services.models.server()  # just after a start, the tokenizer may still be loading
    asked, ids = await _store_question(request, ask, speakers)
    return [await _Reply(request, ask, asked, persona, id).give() for persona, id in zip(speakers, ids, strict=True)]


async def say(request: Request, persona: Persona, words: str, notice: Notice | None = None) -> Turn:
    """Post ready words, such as a greeting, as the persona's turn."""
    turn_id = (await request.effects.reserve(1))[0]
    shown = await request.screen.finish(request.screen.post(persona.speaker), words, notice)
    request.effects.store([turn := _persona_turn(request, persona, turn_id, words, shown)])
    return turn


def after_reply(request: Request, persona: Persona, turn: Turn) -> None:
    for feature in features():
        if feature.after_reply:
            feature.after_reply(request, persona, turn)


async def greet(request: Request, persona: Persona, notice: Notice) -> None:
    """Post the notice, under the persona's greeting if it has one."""
    if greeting := expander(request, persona)(persona.greeting).strip():
        await say(request, persona, greeting, notice)
    else:
        await request.screen.notify(notice)


async def _store_question(request: Request, ask: Ask, speakers: Sequence[Persona]) -> tuple[list[Turn], range]:
    """Return the turns to answer, and ids for the replies."""
    if request.repeating:
        return list(request.repeating), await request.effects.reserve(len(speakers))
    services = request.services
    room = services.models.budget(request.setup.model(speakers[0])) // 5
    overheard = buffer.take(request.tx, request.overheard, speakers, services.models.count, room)
    said = [person_turn(message, intent, intent.text) for message, intent in request.earlier]
    request.overheard, request.earlier = [], []
    if ask.text:
        command = request.intent.command
        turn = person_turn(request.message, replace(request.intent, speakers=speakers), ask.text)
        said.append(replace(turn, command=command.name if command else "", pictures=request.pictures))
    ids = await request.effects.reserve(len(overheard) + len(said) + len(speakers))
    turns = [replace(turn, id=id) for turn, id in zip(overheard + said, ids, strict=False)]
    request.tx.hset(NAMES, request.author.id, request.author.name)
    request.effects.store(turns)
    return [turn for turn in turns if turn.asks], ids[len(turns) :]


def _persona_turn(request: Request, persona: Persona, turn_id: int, words: str, shown: Iterable[str]) -> Turn:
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
class _Reply:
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
                raise UserError(f"{error} Send /retry to try again.").offering(Button("Retry", "/retry")) from None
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
            _persona_turn(request, self.persona, self.turn_id, words, on_screen),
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
