"""How many expressions /math gets exactly right.

Each line of the file is JSON with an `expression` and its `value`. What is compared is the result as it is shown.
"""

import argparse
import asyncio
import json
from fractions import Fraction
from pathlib import Path
from statistics import median
from time import perf_counter

from greenroom.bot.base.messages import UserError
from greenroom.bot.tools.maths.calculator import Calculator

HOSTILE = ("9**9**9", "1/0", "factor(2^512 + 1)")


async def timed(calculator: Calculator, expression: str) -> tuple[str, float]:
    began = perf_counter()
    try:
        shown = (await calculator.evaluate(expression)).text
    except UserError as error:
        shown = str(error)
    return shown, perf_counter() - began


def is_exact(shown: str, value: str) -> bool:
    try:
        return Fraction(shown.partition(" ≈ ")[0].rpartition(" = ")[2]) == Fraction(value)
    except ValueError:
        return False


async def measure(path: Path) -> None:
    cases = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
    calculator = Calculator()
    try:
        exact, seconds = 0, []
        for case in cases:
            shown, took = await timed(calculator, case["expression"])
            seconds.append(took)
            exact += (right := is_exact(shown, case["value"]))
            if not right:
                print(f"Wrong: {case['expression']} is {case['value']}, but got: {shown}")
        print(f"{exact} of {len(cases)} exact, median {median(seconds) * 1000:.2f} ms")
        for expression in HOSTILE:
            shown, took = await timed(calculator, expression)
            print(f"{expression}: {took:.2f} s: {shown}")
    finally:
        await calculator.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    asyncio.run(measure(parser.parse_args().file))
