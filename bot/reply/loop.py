"""The tool calls of one reply: running each step of them, and putting the results before the model."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, Source, UserError
from greenroom.bot.base.text import did_you_mean, shorten
from greenroom.bot.memory.takes import Done
from greenroom.bot.models.calls import ToolCall
from greenroom.bot.models.helper import ChatMessage, Completion
from greenroom.bot.reply.calling import Outcome, confirmation, hold, run
from greenroom.bot.reply.context import Shown
from greenroom.bot.reply.fitting import TokenBudget, clip, fit_sources
from greenroom.bot.reply.journal import UNKNOWN, journalled, signature
from greenroom.bot.reply.offering import Offer
from greenroom.bot.reply.outside import holds_outside_text
from greenroom.bot.reply.prompt import numbered
from greenroom.bot.reply.quoting import quote
from greenroom.bot.reply.request import Request
from greenroom.bot.reply.tools import Tool, ToolResult

MOST_STEPS, CALLS_A_STEP, SECONDS = 8, 8, 300
RESULTS_SHARE = 0.6  # of a prompt's budget: the most that calls and their results may take
KEPT_CHARACTERS = 2000  # of a result, for later takes
LEAST_TOKENS, MOST_TOKENS = 150, 6000  # for one result
CITE = "Cite these by number, like [1], and write no links. If they do not hold the answer, say so."
ENOUGH = "No more tools can be used for this message. Answer in words now, and say what is left undone."


@dataclass
class Step:
    said: ChatMessage
    results: list[tuple[str, str, bool]]  # each call's id, what it gave, and whether that is outside text


@dataclass
class Loop:
    request: Request  # with the persona that answers
    carried: Sequence[Done] = ()  # from the reply's earlier takes
    offer: Offer = field(default_factory=Offer)
    steps: list[Step] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)  # those that the model was shown, after the prompt's own
    outside: bool = False  # a result brought outside text
    full: bool = False  # the window has no room for more results
    began: float = field(default_factory=monotonic)

    def __post_init__(self) -> None:
        # From before a crash. The model is told of it, or it might do it again in other words.
        self.earlier = {key: done for key, done in journalled(self.request).items() if key not in self.request.acted}

    @property
    def already_done(self) -> list[str]:
        calls = [*((one.call, _result_of(one)) for one in self.carried), *self.earlier.items()]
        return [f"{key}: {Outcome('', result=done).told if done else UNKNOWN}" for key, done in calls]

    @property
    def spent(self) -> bool:
        return bool(self.steps) and (len(self.steps) >= MOST_STEPS or self.full or monotonic() - self.began > SECONDS)

    @property
    def options(self) -> dict[str, Any]:
        if not self.offer.tools:
            return {}
        return {"tools": self.offer.definitions, "tool_choice": "none" if self.spent else None}

    @property
    def results(self) -> list[ToolResult]:
        return [*filter(None, self.earlier.values()), *(outcome.result for outcome in self.outcomes)]

    @property
    def needs_no_words(self) -> bool:
        last = self.outcomes[-len(self.steps[-1].results) :] if self.steps else []
        return bool(last) and all(outcome.result.final for outcome in last)

    @property
    def done(self) -> tuple[Done, ...]:
        """What has a receipt or an effect, and so is not to be done again for another take."""
        calls = [(key, result) for key, result in self.earlier.items() if result]
        for outcome in self.outcomes:
            tool, result = self.offer.tools.get(outcome.name), outcome.result
            if tool and (result.receipt or (tool.has_effects and not (outcome.error or outcome.waits or result.final))):
                calls.append((signature(tool, outcome.arguments), result))
        carried = {one.call for one in self.carried}
        return (*self.carried, *(_kept(key, result) for key, result in calls if key not in carried))

    @property
    def failures(self) -> list[str]:
        """What was meant to be done, and was not."""
        lines = [f"{key.partition(' ')[0]}: {tr(UNKNOWN)}" for key, done in self.earlier.items() if not done]
        for outcome in {outcome.name: outcome for outcome in self.outcomes}.values():  # a mended call is no failure
            if outcome.error and (tool := self.offer.tools.get(outcome.name)) and outcome.error != tr(UNKNOWN):
                lines.append(tr("{name} failed: {reason}", name=tool.name, reason=shorten(outcome.error, 300)))
        return lines

    @property
    def waiting(self) -> Notice | None:
        return confirmation(self.request) if any(outcome.waits for outcome in self.outcomes) else None

    async def take_step(self, completion: Completion, shown: Shown, budget: int) -> None:
        """Tools that only read run side by side. Then each that has effects runs alone, in the model's order."""
        request, calls = self.request, completion.calls
        found = [source.url for source in (*shown.material.sources, *self.sources) if source.url]
        request = replace(request, in_view=shown.turns, found=found)
        # What this step's reads bring, the model has not seen, and so it cannot be obeying it.
        # On /retry the words are old, and what they asked for may have been done already.
        wary = self.outside or bool(request.replacing) or holds_outside_text(request, shown)
        checked = [self._check(call, place, completion) for place, call in enumerate(calls)]
        outcomes = {place: one for place, one in enumerate(checked) if isinstance(one, Outcome)}

        async def perform(place: int, tool: Tool, arguments: dict[str, Any]) -> None:
            key = signature(tool, arguments)
            if before := next((one for one in self.carried if one.call == key), None):
                outcomes[place] = Outcome(tool.name, arguments, _result_of(before))
                return
            waits = (tool.confirm or (wary and tool.has_effects)) and key not in request.acted | self.earlier
            outcomes[place] = await (hold if waits else run)(request, tool, arguments)

        valid = [(place, *one) for place, one in enumerate(checked) if not isinstance(one, Outcome)]
        reads = [asyncio.create_task(perform(*one)) for one in valid if not one[1].has_effects]
        try:
            await asyncio.gather(*reads)
            for one in valid:
                if one[1].has_effects:
                    await perform(*one)
        finally:  # after /stop, what was done still gets its receipt
            for read in reads:
                read.cancel()
            self.outcomes += [outcomes[place] for place in sorted(outcomes)]
        self._record(completion, self.outcomes[-len(calls) :], len(shown.material.sources), budget)

    def _check(self, call: ToolCall, place: int, completion: Completion) -> Outcome | tuple[Tool, dict[str, Any]]:
        tool, arguments = self.offer.tools.get(call.name), call.parsed
        try:
            if place >= CALLS_A_STEP:
                raise UserError(f"At most {CALLS_A_STEP} calls can be made at once.")  # for the model
            if not tool:
                hint = did_you_mean(call.name, list(self.offer.tools))
                raise UserError(f"There is no such tool here.{hint}")  # for the model
            if completion.finish_reason != "stop" and call is completion.calls[-1]:
                raise UserError("The call was cut short, so it was not run. Make it shorter.")  # for the model
            if arguments is None:
                raise UserError("The arguments are not a JSON object.")  # for the model
            return tool, tool.checked(arguments)
        except UserError as error:
            return Outcome(shorten(call.name, 64), arguments or {}, error=str(error))

    def _record(self, completion: Completion, outcomes: Sequence[Outcome], numbered_before: int, budget: int) -> None:
        models = self.request.services.models
        said: ChatMessage = {"role": "assistant", "content": completion.text}
        said |= {"tool_calls": [call.as_sent for call in completion.calls], **completion.reasoning}
        self.steps.append(step := Step(said, []))
        for place, (call, outcome) in enumerate(zip(completion.calls, outcomes, strict=True)):
            left = int(budget * RESULTS_SHARE) - sum(map(self._tokens, self.steps))
            # Some is left for a later step.
            room = TokenBudget(
                min(max(int(left / (len(outcomes) - place + 0.3)), LEAST_TOKENS), MOST_TOKENS), models.count
            )
            text = room.text(outcome.told, 0.3 if outcome.result.sources else 1)
            sources = fit_sources([source for source in outcome.result.sources if source not in self.sources], room)
            self.sources += sources
            first = numbered_before + len(self.sources) - len(sources) + 1
            lines = [
                text,
                *(numbered(n, replace(one, place=one.place or one.url)) for n, one in enumerate(sources, first)),
            ]
            tool = self.offer.tools.get(outcome.name)
            outside = bool(tool and tool.outside and not outcome.waits) or bool(sources)
            self.outside |= outside
            step.results.append((call.id, "\n".join(filter(None, lines)) or "Nothing new was found.", outside))
            self.full = left < LEAST_TOKENS

    def _tokens(self, step: Step) -> int:
        models = self.request.services.models
        return models.measure([step.said]) + sum(models.count(text) + 20 for _, text, _ in step.results)

    def messages(self, budget: int, count: Callable[[str], int]) -> list[ChatMessage]:
        """Each call is answered straight after it. Results are cut further only if the window has proved smaller."""
        room, calls = int(budget * RESULTS_SHARE), sum(len(step.results) for step in self.steps)
        crowded = sum(map(self._tokens, self.steps)) > room + LEAST_TOKENS
        messages: list[ChatMessage] = []
        for step in self.steps:
            messages.append(step.said)
            for id, text, outside in step.results:
                text = clip(text, max(room // calls - 40, 30), count) if crowded else text
                messages.append({"role": "tool", "tool_call_id": id, "content": quote(text) if outside else text})
        # Inside the last result, since some servers refuse a user's message after one.
        for advice in [CITE] * bool(self.sources) + [ENOUGH] * self.spent:
            messages[-1]["content"] += f"\n{advice}"
        return messages


def _kept(call: str, result: ToolResult) -> Done:
    return Done(call, result.text[:KEPT_CHARACTERS], result.receipt, tuple(result.turns), tuple(result.documents))


def _result_of(done: Done) -> ToolResult:
    return ToolResult(done.text, receipt=done.receipt, turns=done.turns, documents=done.documents)
