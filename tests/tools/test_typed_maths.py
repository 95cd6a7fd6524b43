"""Seeded properties of the calculator: never a wrong value, seldom a question, and never a crash."""

import random
from contextlib import suppress
from fractions import Fraction

from greenroom.bot.base.messages import UserError
from greenroom.bot.tools.maths import engine
from greenroom.bot.tools.maths.calculator import at_once
from greenroom.bot.tools.maths.parser import parse
from greenroom.bot.tools.maths.vocabulary import FUNCTIONS, KEYWORDS, PHRASES
from tests.tools.typists import Typist


def value_of(text):
    problem = parse(text)
    value = (at_once(problem) or engine.work_out(problem)).value.removesuffix(" days")
    with suppress(ValueError):
        return Fraction(value)
    return Fraction(-404)  # a value with a letter in it counts as wrong


def survey(seed, count):
    """The texts that gave a wrong value, those that got a question or a refusal, and how many there were in all."""
    chance, wrong, unanswered, asked = random.Random(seed), [], [], 0
    for _ in range(count):
        typist = Typist(chance)
        typed = typist.problem()
        if typist.is_ambiguous(typed.text):
            continue
        asked += 1
        try:
            value = value_of(typed.text)
        except UserError as error:
            unanswered.append((typed.text, str(error)))
            continue
        reading = str(parse(typed.text).statements[0])
        if abs(value - typed.value) > abs(typed.value) / 10**11:
            wrong.append((typed.text, reading))
        with suppress(UserError):  # the reading that is shown must mean the same
            if value_of(reading) != value:
                wrong.append((reading, "is not what was worked out"))
    return wrong, unanswered, asked


def test_expressions_as_people_type_them_are_never_wrong_and_nearly_always_answered():
    wrong, unanswered, asked = survey(seed=1, count=600)

    assert not wrong
    assert len(unanswered) <= asked / 10, unanswered[:20]


SCRAPS = [
    *"0123456789+-*/^%!()[]{},.;:=<|√x ²½°'\"_\\$€\n⁻₂÷×CPekmh",
    *("1,000", "1 200", "0.(3)", "1e400", "9" * 40, "2026-03-15", "15/03/26", "9:30", "5pm", "today", " days", " km"),
    *(r"\frac", r"\sqrt", r"\overline", r"\text{", " dx", "d/dx", "0x1F", "3rd root", "...", "pi", "12", "1/2", " "),
]
WORDS = [f" {word} " for word in sorted({*FUNCTIONS, *KEYWORDS, *PHRASES})]


def scrambles(seed, count):
    """Heaps of scraps, good problems with a slip in them, and any characters at all."""
    chance = random.Random(seed)
    for _ in range(count):
        yield "".join(chance.choice(chance.choice([SCRAPS, SCRAPS, WORDS])) for _ in range(chance.randint(0, 7)))
        text = Typist(chance).problem().text
        at = chance.randrange(len(text))
        yield text[:at] + chance.choice(SCRAPS) + text[at + chance.randint(0, 2) :]
        yield "".join(
            chr(chance.randrange(chance.choice([0x80, 0x3000, 0x20000]))) for _ in range(chance.randint(1, 4))
        )


def test_any_text_gives_a_result_or_a_clear_refusal():
    outcomes = []
    for text in scrambles(seed=1, count=1500):
        try:
            problem = parse(text, previous="408")
            outcomes.append((at_once(problem) and "result") or (all(map(str, problem.statements)) and "read"))
        except UserError as refusal:
            assert str(refusal).endswith((".", "?")), text
            outcomes.append("refusal")
    assert set(outcomes) == {"result", "read", "refusal"}


if __name__ == "__main__":
    wrong, unanswered, asked = survey(seed=78, count=3000)
    print(f"{asked} expressions: {len(wrong)} wrong, {len(unanswered)} not answered", *wrong, sep="\n")
