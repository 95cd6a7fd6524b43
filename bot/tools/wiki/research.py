"""Answers a question from Wikipedia, splitting it for as long as it is compound."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.tasks import side_by_side
from greenroom.bot.base.text import shorten
from greenroom.bot.index import words as terms
from greenroom.bot.index.scores import interleave
from greenroom.bot.tools.allowance import Allowance, Embed, Progress
from greenroom.bot.tools.fetching import Unreachable
from greenroom.bot.tools.maths.calculator import Calculator
from greenroom.bot.tools.wiki import asking, languages
from greenroom.bot.tools.wiki.api import Wikipedia
from greenroom.bot.tools.wiki.asking import REFERENCE, Part, Plan
from greenroom.bot.tools.wiki.finder import Finder
from greenroom.bot.tools.wiki.findings import MAX_PASSAGES, Finding, Research
from greenroom.bot.tools.wiki.passages import Passage
from greenroom.bot.tools.wiki.ranking import Ranker, names

MAX_CHARACTERS = 600
MAX_DEPTH = 3
MAX_QUESTIONS = 12
LOOK_UP_SECONDS = 30  # on top of the model's time


@dataclass
class Researcher:
    """One run of the tool."""

    wikipedia: Wikipedia
    calculator: Calculator
    embed: Embed
    model: Allowance
    progress: Progress
    finder: Finder = field(init=False)
    questions_left: int = MAX_QUESTIONS

    async def research(self, question: str, usual_language: str) -> Research:
        if len(question) > MAX_CHARACTERS:
            raise UserError(tr("That is too long to look up. Ask in {most} characters or fewer.", most=MAX_CHARACTERS))
        try:
            async with asyncio.timeout(self.model.seconds + LOOK_UP_SECONDS):
                return await self._in_some_language(question, usual_language)
        except TimeoutError:
            raise UserError(
                tr("The search of Wikipedia took too long, so I stopped. Try a simpler question.")
            ) from None

    async def _in_some_language(self, question: str, usual: str) -> Research:
        named, question = languages.named(question)
        self.progress(tr("Planning the search…"))
        plan = await asking.plan(self.model, question)
        guessed = languages.guess(question, usual)
        # A weak model says `en` whatever it is asked, as the example does.
        suggested = plan.language if plan.language != "en" and re.fullmatch(languages.CODE, plan.language) else guessed
        candidates = [named] if named else list(dict.fromkeys([suggested, guessed, usual]))
        ranker = Ranker(self.embed)
        for language in candidates if self.wikipedia.multilingual else candidates[:1]:
            self.finder = Finder(self.wikipedia, ranker, language)
            try:
                if (found := await self._conclude(question, plan)).passages:
                    return found
                if self.finder.limited:
                    raise self.finder.limited
            except Unreachable:
                if language == usual or not self.wikipedia.multilingual:
                    raise
                if named:
                    raise UserError(
                        tr("I can't reach a Wikipedia with the language code “{named}”.", named=named)
                    ) from None
        raise UserError(
            tr("I found nothing on Wikipedia for “{question}”. Try other words.", question=shorten(question, 100))
        )

    async def _conclude(self, question: str, plan: Plan) -> Research:
        tree = await self._answer(question, plan, depth=1)
        leaves = [leaf for leaf in tree.leaves() if not leaf.calculation]
        needed = [leaf.passages[0] for leaf in leaves if leaf.quotation]
        spare = [leaf.passages for leaf in leaves]
        if tree.parts and not all(leaf.answer for leaf in leaves):
            # The split may have been a poor one, so the whole question gets its own search too.
            spare.insert(0, await self._search_twice(question, plan.queries))
        spare = [[passage for passage in passages if passage not in needed] for passages in spare]
        return Research(
            tree, list(dict.fromkeys([*needed, *interleave(*spare)]))[:MAX_PASSAGES], bool(self.finder.limited)
        )

    async def _answer(self, question: str, plan: Plan, depth: int) -> Finding:
        if plan.parts and depth < MAX_DEPTH and len(plan.parts) <= self.questions_left:
            self.questions_left -= len(plan.parts)
            return await self._split(question, plan, depth)
        self.progress(tr("Searching Wikipedia: {question}", question=shorten(question, 80)))
        search = self._search_twice if depth == 1 else self._search_once
        return await self._read(question, (await search(question, plan.queries))[:MAX_PASSAGES])

    async def _search_once(self, question: str, queries: Sequence[str]) -> list[Passage]:
        return await self.finder.search(question, queries, self.finder.purse())

    async def _search_twice(self, question: str, queries: Sequence[str]) -> list[Passage]:
        """With no split, the second fact is often in an article that only the best passage names."""
        purse = self.finder.purse()
        if not (first := await self.finder.search(question, queries, purse)):
            return []
        return interleave(first, await self.finder.follow(question, first[0], purse))

    async def _read(self, question: str, passages: list[Passage]) -> Finding:
        if not passages:
            return Finding(
                question,
                missing=tr("Nothing found: Wikipedia allowed no more requests.")
                if self.finder.limited
                else tr("Nothing found: no article matches."),
            )
        if self.model.open:
            self.progress(tr("Reading {title}…", title=passages[0].title))
        reading = await asking.read(self.model, question, passages)
        if reading and not reading.answer.strip():
            return Finding(
                question, missing=tr("Nothing found: the articles that I read do not say."), passages=passages
            )
        if reading and (support := reading.support(passages)):
            ordered = interleave([support[0]], passages)
            return Finding(question, shorten(reading.answer, 200), quotation=support[1], passages=ordered)
        return Finding(question, quotation=passages[0].best_sentence(question), passages=passages)

    async def _split(self, question: str, plan: Plan, depth: int) -> Finding:
        done: list[asyncio.Future[Finding]] = [asyncio.Future() for _ in plan.parts]

        async def when_ready(place: int, part: Part) -> Finding:
            earlier = {need: await done[need] for need in part.needs}
            done[place].set_result(await self._part(part, earlier, depth + 1))
            return done[place].result()

        parts = await side_by_side(when_ready(place, part) for place, part in enumerate(plan.parts))
        finding = Finding(question, how=shorten(plan.combine, 300), parts=parts)
        if any(part.missing for part in parts):
            finding.missing = tr("Nothing found: a part of it has no answer.")
        elif all(part.answer for part in parts):
            self.progress(tr("Putting the parts together…"))
            findings = [f"{place}. {part.question} → {part.outcome}" for place, part in enumerate(parts, 1)]
            if combined := await asking.combine(self.model, question, plan.combine, findings):
                finding.answer, finding.reasoning = shorten(combined.answer, 200), shorten(combined.reasoning, 400)
        return finding

    async def _part(self, part: Part, earlier: dict[int, Finding], depth: int) -> Finding:
        def filled(words: dict[int, str]) -> str:
            return shorten(REFERENCE.sub(lambda found: words.get(int(found[1]) - 1, found[0]), part.question), 400)

        answers = {need: finding.answer for need, finding in earlier.items() if finding.answer}
        if any(finding.missing or (part.calculate and not finding.answer) for finding in earlier.values()):
            return Finding(filled(answers), missing=tr("Nothing found: it needs an earlier answer that I do not have."))
        if part.calculate:
            return await self._calculate(filled({need: f"({answer})" for need, answer in answers.items()}))
        question = filled({need: answers.get(need) or self._leads(finding) for need, finding in earlier.items()})
        return await self._answer(question, await asking.plan(self.model, question), depth)

    def _leads(self, finding: Finding) -> str:
        """Where no model read an answer, the new names in the quotation are the likeliest ones."""
        quotation, asked = " ".join(leaf.quotation for leaf in finding.leaves()), set(terms(finding.question))
        found = [name for name in names(quotation, self.finder.language) if not asked.issuperset(terms(name))]
        return " or ".join(found[:3]) or shorten(quotation, 120)

    async def _calculate(self, problem: str) -> Finding:
        try:
            worked = await self.calculator.solve(problem, self.model, self.progress)
        except UserError as error:
            return Finding(problem, missing=tr("Nothing found: it could not be calculated.") + f" {error}")
        return Finding(problem, worked.value, calculation="; ".join(worked.lines))
