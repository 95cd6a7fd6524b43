"""Short-term memory: six views of the one transcript, so that switching loses nothing."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.memory import summaries
from greenroom.bot.memory.transcript import Transcript
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.personas.schema import Strategy

WINDOW_EXCHANGES = 10
TOKENS = 2000
SMALLEST_TURN = 10  # tokens, with its label; bounds how many turns could fit a budget
RECENT_TOKENS, RECENT_TURNS = 2000, 30

Count = Callable[[str], int]


def last_exchanges(turns: Sequence[Turn], number: int) -> Sequence[Turn]:
    """An exchange is what people said, and the replies to it."""
    starts = [
        at for at, turn in enumerate(turns) if turn.role != "persona" and (not at or turns[at - 1].role == "persona")
    ]
    return turns[starts[-number] :] if len(starts) > number else turns


def last_tokens(turns: Sequence[Turn], tokens: int, count: Count) -> Sequence[Turn]:
    for at in reversed(range(len(turns))):
        tokens -= count(turns[at].line)
        if tokens < 0:
            return turns[at + 1 :]
    return turns


def _recent(turns: Sequence[Turn], budget: int, count: Count) -> Sequence[Turn]:
    return last_tokens(turns[-RECENT_TURNS:], min(RECENT_TOKENS, budget // 6), count)


@dataclass(frozen=True)
class Rule:
    words: str
    verbatim: Callable[[Sequence[Turn], int, Count], Sequence[Turn]]  # of the turns, given the prompt's budget
    summarised: bool = False  # what is not kept verbatim goes into a summary

    @property
    def about(self) -> str:
        return tr(self.words, exchanges=WINDOW_EXCHANGES, tokens=TOKENS)


RULES: dict[Strategy, Rule] = {
    "window": Rule(
        translatable("the last {exchanges} exchanges"), lambda turns, *_: last_exchanges(turns, WINDOW_EXCHANGES)
    ),
    "tokens": Rule(
        translatable("the last {tokens:,} tokens"), lambda turns, _, count: last_tokens(turns, TOKENS, count)
    ),
    "summary-buffer": Rule(translatable("a rolling summary, plus recent turns"), _recent, summarised=True),
    "summary": Rule(translatable("the summary alone"), lambda *_: (), summarised=True),
    "buffer": Rule(translatable("all that fits"), lambda turns, *_: turns),
    "vector": Rule(
        translatable("the last exchange, with the room given to recall"), lambda turns, *_: last_exchanges(turns, 1)
    ),
}


@dataclass(frozen=True)
class View:
    turns: Sequence[Turn]
    summary: str = ""
    summarised: bool = False
    summary_due: bool = False


async def short_term(
    transcript: Transcript,
    audience: Audience,
    conversation: int,
    strategy: Strategy,
    budget: int,
    count: Count,
    skip: Collection[int] = (),
    before: int = 0,
) -> View:
    """What the persona keeps in view, now or `before` a turn. The prompt may still cut it to fit."""
    rule = RULES[strategy]
    summary = await summaries.read(transcript.redis, audience, conversation) if rule.summarised else None
    if summary and any(turn <= summary.through for turn in (*skip, *filter(None, [before]))):
        summary = None  # it tells of a reply that is being replaced
    limit = budget // SMALLEST_TURN if rule.summarised or strategy == "buffer" else 200
    stored = await transcript.latest(audience, conversation, limit, summary.through if summary else 0, before)
    turns = [turn.to_read for turn in stored if turn.id not in skip]
    verbatim = rule.verbatim(turns, budget, count)
    if not rule.summarised:
        return View(verbatim)
    # Turns stay verbatim until the summary has them, so there is no gap while it lags. Waiting until there is as much
    # again to summarise keeps the calls few, and the prompt's beginning steady.
    return View(turns, summary.text if summary else "", True, len(turns) >= 2 * len(verbatim) + (strategy != "summary"))
