"""A chain in a chat: the persona gives the replies, and the person may give some of the answers."""

from dataclasses import dataclass
from hashlib import sha256

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Button, Notice
from greenroom.bot.features.chains.project import Execution, Prompt
from greenroom.bot.features.chains.steps import Progress, Reply, take_step
from greenroom.bot.personas.safety import safety_rules
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply import Ask, Request
from greenroom.bot.reply.context import expander
from greenroom.bot.reply.respond import respond, say
from greenroom.bot.reply.writing import after_reply
from greenroom.bot.store import HOUR, Key, pack, unpack

PLAY = Key("chat:{chat}:chain", seconds=HOUR, holds_words=True)


@dataclass
class Play:
    """What a chat keeps while its chain waits for an answer."""

    chain: str
    execution: int  # its place in the project
    shape: str
    starter: str
    persona: str
    progress: Progress


def shape_of(execution: Execution) -> str:
    """Changes when the chain is edited so that a step's number would mean something else."""
    return sha256(repr([execution.rounds, *(prompt.file for prompt in execution.prompts)]).encode()).hexdigest()[:12]


async def waiting(request: Request) -> Play | None:
    raw = await request.services.redis.get(PLAY(request.chat.id)) if request.state.chain else None
    return unpack(Play, raw) if raw else None


def end(request: Request) -> None:
    request.effects.change(chain="")
    request.tx.delete(PLAY(request.chat.id))


async def go_on(request: Request, play: Play, execution: Execution, invent: int = 0) -> Notice:
    """Run up to the next question, after leaving `invent` of them to the model."""
    progress = play.progress
    persona = next((one for one in request.cast if one.id == play.persona), request.persona)
    # A question at the very end is not asked, since nothing would come of its answer.
    while not all(execution.prompt(step).question for step in range(progress.step, execution.steps)):
        prompt = execution.prompt(progress.step)
        if prompt.question and not invent:
            return _ask(request, play, prompt)
        invent -= bool(prompt.question)
        if prompt.alone or prompt.question or execution.json:
            await _aside(request, persona, execution, progress)
        else:
            await _reply(request, persona, execution, progress)
    end(request)
    return Notice(
        tr("That is the end of {chain}.", chain=play.chain), buttons=[Button(tr("Again"), f"/chain {play.chain}")]
    )


def _ask(request: Request, play: Play, prompt: Prompt) -> Notice:
    play.progress.warnings.clear()
    request.effects.change(chain=play.chain)
    request.tx.set(PLAY(request.chat.id), pack(play), ex=PLAY.seconds)
    question = Prompt(prompt.file, prompt.question).fill(play.progress.values)
    how = tr(
        "Write your answer, or leave it to me with /chain next."
        if request.chat.private
        else "Reply to this with your answer, or leave it to me with /chain next."
    )
    buttons = [Button(tr("Invent it"), "/chain next"), Button(tr("End"), "/chain stop")]
    return Notice(f"{question}\n{how} " + tr("/chain stop ends it."), buttons=buttons)


async def _reply(request: Request, persona: Persona, execution: Execution, progress: Progress) -> None:
    """The prompt goes the way of any message, so the chat's history is the chain's."""
    prompt = execution.prompt(progress.step)
    tuned = {name: value for name, value in execution.options.items() if name in ("temperature", "max_tokens")}
    ask = Ask(prompt.fill(progress.values).strip(), instruction=execution.system, scripted=True)
    (turn,) = await respond(request, ask, [persona.model_copy(update=tuned)])
    progress.advance(prompt, turn.text)


async def _aside(request: Request, persona: Persona, execution: Execution, progress: Progress) -> None:
    """A prompt that is sent alone, or whose reply is JSON, is no part of the chat's own history."""
    prompt, before = execution.prompt(progress.step), dict(progress.values)
    instructions = request.setup.instructions(persona)
    character = expander(request, persona)(f"{instructions}\n\n{safety_rules(persona, instructions)}".strip())
    system = "\n\n".join(filter(None, [request.services.settings.instructions, character, execution.system]))
    request.screen.out.typing()
    reply = await take_step(execution, progress, system, request.helper(request.setup.model(persona)).complete)
    if prompt.alone or prompt.question:
        await request.screen.notify(Notice(_readable(reply, before)))
    else:
        after_reply(request, persona, await say(request, persona, _readable(reply, before)))


def _readable(reply: Reply, before: dict[str, str]) -> str:
    """Of JSON, what is new: the longest field as prose, under the others by name."""
    fields = {name: value for name, value in reply.fields.items() if value.strip()}
    if not (new := {name: value for name, value in fields.items() if before.get(name) != value} or fields):
        return reply.text.strip()
    prose = new.pop(max(new, key=lambda name: len(new[name])))
    return "\n\n".join([*(f"{name}: {value}" for name, value in new.items()), prose])
