"""Takes an expression or a word problem to its result."""

import asyncio
import re
from dataclasses import replace

from pydantic import BaseModel, Field, field_validator

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.pool import Crashed, Pool
from greenroom.bot.base.text import listed
from greenroom.bot.tools.allowance import Allowance, Progress
from greenroom.bot.tools.maths import arithmetic, times
from greenroom.bot.tools.maths.follow_up import previous_result
from greenroom.bot.tools.maths.parser import parse
from greenroom.bot.tools.maths.results import Worked
from greenroom.bot.tools.maths.tree import NotMaths, Problem

WAIT_SECONDS = 45
IDLE_SECONDS = 60
TOO_HARD = translatable("That takes too long to work out, so I stopped. Try smaller numbers or a simpler form.")
# What words such as "twice", "forty", "a dozen" and "a day" stand for, without their zeros.
FAMILIAR = {"", *"123456789", "12", "24", "25", "36", "52", "365"}
TRANSLATE = """Turn the maths problem into expressions for a calculator. Do not work anything out yourself.
Use the numbers of the problem with + - * / ^ ( ), sqrt, equations, diff(f, x), integrate(f, x, a, b), or `5 km in mi`.
Add no numbers of your own but fixed facts, such as 60 minutes in an hour. If it is not maths, give no expressions.
A step may name its value for later steps. The last expression gives the answer. Answer in JSON.

Pens cost 3 each. I buy 7 and pay with 50. What is my change?
{"expressions": ["cost = 7 * 3", "50 - cost"]}

84 sweets are shared among 14 children. How many does each get?
{"expressions": ["84 / 14"]}

A shelf holds 38 books. How many are on 17 shelves?
{"expressions": ["38 * 17"]}"""


class Translation(BaseModel):
    expressions: list[str] = Field(max_length=8)

    @field_validator("expressions")
    @classmethod
    def _computable(cls, expressions: list[str]) -> list[str]:
        # `7 * 3 = 21` carries the model's own result, which is dropped.
        expressions = [
            re.sub(r"^([^a-zA-Z=]+|\w+ ?=[^=]+)=[\d.,\s-]+$", r"\1", expression) for expression in expressions
        ]
        try:
            if expressions and not _calculates(parse("; ".join(expressions))):
                raise ValueError("give the calculation, not its result")
        except UserError as error:
            raise ValueError(str(error)) from None
        return expressions


def _calculates(problem: Problem) -> bool:
    kinds = {node.kind for statement in problem.statements for node in statement.walk()}
    solves = "relation" in kinds and "beside" in kinds  # 2x = 10, but not a bare 42 km
    return solves or bool(kinds - {"number", "name", "group", "minus", "list", "relation", "beside"})


def _significant(number: str) -> str:
    """The same for 15% and 0.15, or 1,200 and 1200."""
    return re.sub(r"\D", "", number.lower().partition("e")[0]).strip("0")


def _doubts(text: str, expressions: str, earlier: str) -> str | None:
    """None if the expressions are not about this problem; else a warning about numbers that the model added."""
    stated, recalled = (set(map(_significant, re.findall(r"\d+(?:[.,]\d+)*", each))) for each in (text, earlier))
    nodes = [node for statement in parse(expressions).statements for node in statement.walk()]
    used = {node.text: _significant(node.text) for node in nodes if node.kind == "number"}
    is_example = f'["{expressions.partition(";")[0]}"' in TRANSLATE and not stated >= set(used.values())
    if is_example or 3 * len(stated & set(used.values())) < len(stated):
        return None
    added = [number for number, digits in used.items() if digits not in stated | recalled | FAMILIAR]
    return (
        tr("The model supplied {numbers}, which I don't see in the problem: check the steps.", numbers=listed(added))
        if added
        else ""
    )


def at_once(problem: Problem) -> Worked | None:
    """The result, if it needs no process."""
    return (
        times.work_out(problem.statements) if times.is_about_time(problem.statements) else arithmetic.work_out(problem)
    )


def _in_process(problem: Problem) -> Worked:
    from greenroom.bot.tools.maths import engine  # sympy is only ever imported by the pool

    return engine.work_out(problem)


class Calculator:
    def __init__(self) -> None:
        # Processes of its own, so that parsing files never holds up maths; two, so that one hard problem does not
        # either. The last one used is used next, so the second takes memory only once the first has been busy.
        self._pools = [Pool(1, preload=("greenroom.bot.tools.maths.engine",), idle=IDLE_SECONDS) for _ in range(2)]
        self._free: asyncio.LifoQueue[Pool] = asyncio.LifoQueue()
        for pool in self._pools:
            self._free.put_nowait(pool)

    async def close(self) -> None:
        for pool in self._pools:
            await pool.close()

    async def evaluate(self, expression: str, progress: Progress = lambda _: None, previous: str = "") -> Worked:
        """Raises NotMaths for prose, and UserError for maths that has no result."""
        problem = parse(expression, previous)
        if worked := at_once(problem):
            return worked
        progress(tr("Calculating…"))
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                pool = await self._free.get()
                try:
                    return await pool.run(_in_process, problem, timeout=WAIT_SECONDS)
                finally:
                    self._free.put_nowait(pool)
        except Crashed:
            raise UserError(tr(TOO_HARD)) from None
        except TimeoutError:
            raise UserError(tr("The calculator is too busy just now. Try again in a minute.")) from None

    async def solve(self, text: str, model: Allowance, progress: Progress, earlier: str = "") -> Worked:
        """Evaluate an expression directly, and a word problem through the model."""
        try:
            return await self.evaluate(text, progress, previous_result(earlier))
        except NotMaths as error:
            if not re.search(r"[^\W\d_]", text):
                raise
            problem = error
        progress(tr("Turning that into a calculation…"))
        material = f"Earlier, for reference only:\n{earlier}\n\nThe problem: {text}" if earlier else text
        translation = await model.typed(Translation, TRANSLATE, material, max_tokens=250)
        expressions = "; ".join(translation.expressions) if translation else ""
        if expressions and (caveat := _doubts(text, expressions, earlier)) is not None:
            worked = await self.evaluate(expressions, progress)
            return replace(worked, caveat=f"{caveat} {worked.caveat}".strip())
        if inside := _expression_in(text):
            return replace(await self.evaluate(inside), caveat=tr("I worked out only the expression, not the words."))
        if model.failure:
            raise model.failure
        is_prose = len(re.findall(r"[^\W\d_]{3,}|[\u3040-\ud7af]", text)) > 3
        reason = tr("I could not turn that into a calculation.") if is_prose else str(problem)
        raise UserError(reason + " " + tr("Write it as an expression, such as 12 * (3 + 4)."))


def _expression_in(text: str) -> str:
    """The one stretch of plain arithmetic that holds every digit of the text, if there is one."""
    found = re.fullmatch(r"(?:[^\d(\[]*[ :])?([-(√]*\d[\d\s.,+\-*/×÷^%()√]*[\d)%])(?:[ ?.,][^\d)\]]*)?", text)
    return found[1] if found and re.search(r"[\d)%] ?(?:[+*/×÷^]|- )", found[1]) else ""
