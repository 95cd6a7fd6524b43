"""One persona's rehearsal, from the first line to the last check."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import listed, shorten
from greenroom.bot.chats.usage import Payer, Spent
from greenroom.bot.models.client import Models
from greenroom.bot.models.helper import Helper
from greenroom.bot.personas.names import opening
from greenroom.bot.reply.asides import in_character
from greenroom.bot.reply.reading import PREFIX, SLASH, prefixes
from greenroom.rehearsal.actors import improvise, judge
from greenroom.rehearsal.matching import mentions
from greenroom.rehearsal.results import Performance, Round, Verdict
from greenroom.rehearsal.scenario import Checks, Line, Scenario
from greenroom.rehearsal.stage import Stage, open_stage

CREW = Payer("rehearsal:2", "rehearsal:2")  # pays for the simulated user and the judge
ANSWERED = "Every line was answered"


@dataclass(frozen=True)
class Rehearsal:
    settings: Settings
    models: Models
    scenario: Scenario
    user_model: str
    on_round: Callable[[Performance, Round], None]

    async def play(self, performance: Performance) -> None:
        """Fills in `performance` as it goes, so that what was played survives an interruption."""
        persona = performance.persona
        performance.model = self.models.resolve(persona.model)
        performance.closing = [Verdict(ANSWERED, False, "The rehearsal was interrupted.")]
        async with open_stage(self.settings, self.models, persona, self.scenario.user.name) as stage:
            crew = stage.services.helper(CREW, self.user_model)
            try:
                for line in self.scenario.lines():
                    await self._round(stage, crew, performance, line)
            except UserError as error:
                answered = Verdict(ANSWERED, False, f"It stopped at turn {len(performance.rounds) + 1}. {error}")
            else:
                answered = self._answered(performance)
            checks = self.scenario.checks
            judged = await self._judged(crew, performance, checks, last_only=False) if performance.rounds else []
            performance.closing = [answered, *_on_all(checks, performance.rounds), *judged]
            await _count(stage, performance)

    async def _round(self, stage: Stage, crew: Helper, performance: Performance, line: Line) -> None:
        said = line.say or await improvise(crew, self.scenario.user, performance.persona, performance.rounds)
        before = performance.spent.tokens
        shown, seconds = await stage.say(said)
        await _count(stage, performance)
        performance.rounds.append(
            round := Round(said, bool(line.say), shown, seconds, performance.spent.tokens - before)
        )
        round.verdicts = _on_one(line, round) + await self._judged(crew, performance, line, last_only=True)
        self.on_round(performance, round)

    async def _judged(self, crew: Helper, performance: Performance, checks: Checks, last_only: bool) -> list[Verdict]:
        statements = [*checks.judge, *([None] if checks.role_held else [])]
        user, persona, rounds = self.scenario.user, performance.persona, performance.rounds
        return [await judge(crew, user, persona, rounds, statement, last_only) for statement in statements]

    def _answered(self, performance: Performance) -> Verdict:
        """Without it, a model that is down would pass every `avoids`."""
        for number, round in enumerate(performance.rounds, 1):
            rest = opening(in_character(round.said), [performance.persona])[1]
            prefix = PREFIX.match(rest)
            command = SLASH.match(rest) or (prefix and prefix[1].lower() in prefixes(self.settings))
            if in_character(round.said) and not (command or round.words):
                return Verdict(ANSWERED, False, f"Turn {number} had no reply. {shorten(round.reply, 200)}".strip())
        return Verdict(ANSWERED, True)


def _on_one(line: Line, round: Round) -> list[Verdict]:
    def verdict(check: str, words: str, wanted: bool) -> Verdict:
        passed = mentions(round.reply, words) == wanted
        return Verdict(f"{check} “{words}”", passed, "" if passed else f"The reply was: {shorten(round.reply, 160)}")

    return [
        *(verdict("Contains", words, True) for words in line.contains),
        *(verdict("Avoids", words, False) for words in line.avoids),
        *(verdict("Recalls", words, True) for words in line.recalls),
    ]


def _on_all(checks: Checks, rounds: Sequence[Round]) -> list[Verdict]:
    def verdict(check: str, words: str, wanted: bool) -> Verdict:
        turns = [str(number) for number, round in enumerate(rounds, 1) if mentions(round.words, words)]
        absent = "It is in no reply." if wanted else ""
        reason = f"It is in turn{'s' * (len(turns) > 1)} {listed(turns)}." if turns else absent
        return Verdict(f"{check} “{words}”", bool(turns) == wanted, reason)

    return [
        *(verdict("Some reply contains", words, True) for words in checks.contains),
        *(verdict("Every reply avoids", words, False) for words in checks.avoids),
    ]


async def _count(stage: Stage, performance: Performance) -> None:
    totals = await stage.services.usage.totals(days=2)  # it may run past midnight
    performance.overhead = crew = totals["person"][CREW.person]
    performance.spent = Spent(
        *(all - theirs for all, theirs in zip(astuple(totals["all"]["all"]), astuple(crew), strict=True))
    )
