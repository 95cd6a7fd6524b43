"""Random expressions, printed in the many ways that people type them, each with its true value."""

import math
import random
from dataclasses import dataclass, replace
from datetime import date, timedelta
from fractions import Fraction
from unicodedata import normalize

SUM, PRODUCT, FRACTION, POWER, ATOM = range(5)
RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
WIDE = {code: code + 0xFEE0 for code in map(ord, "0123456789+-*/(),.%")}
VULGAR = {(1, 2): "½", (1, 4): "¼", (3, 4): "¾", (1, 3): "⅓", (2, 3): "⅔", (3, 8): "⅜"}
# The mark between thousands, and the decimal one.
COUNTRIES = [("", "."), (",", "."), (".", ","), (" ", ","), ("\u202f", ","), ("'", "."), ("", ",")]
# Plus, minus, times and divided by.
SIGNS = [
    ("+", "-", "*", "/"),
    (" + ", " - ", " * ", " / "),
    (" + ", " − ", " × ", " ÷ "),
    ("+", "−", "×", "÷"),
    (" + ", " - ", " x ", " / "),
    (" + ", " – ", " · ", " : "),
    (" plus ", " minus ", " times ", " divided by "),
    (" + ", " - ", r" \cdot ", r" \div "),
]
FRAMES = ["{}", "{}", "{}", "{} =", "what is {}?", "Calculate {}", " {} = ? ", "`{}`"]


@dataclass(frozen=True)
class Typed:
    text: str
    value: Fraction
    binding: int = ATOM


class Typist:
    """One person, with one country's numbers and one set of signs."""

    def __init__(self, chance: random.Random):
        self.chance, self.numerals = chance, []
        self.thousands, self.point = chance.choice(COUNTRIES)
        self.plus, self.minus, self.times, self.by = chance.choice(SIGNS)
        self.latex = "\\" in self.times

    def is_ambiguous(self, text):
        """A lone `1.200` is a thousand and more to its writer, but nothing in the text says so."""
        marked = [numeral for numeral in self.numerals if not numeral.isdigit() and numeral in normalize("NFKC", text)]
        return (
            self.thousands == "." and bool(marked) and all("," not in each and each.count(".") == 1 for each in marked)
        )

    def number(self, decimals=True):
        whole = self.chance.randint(1, self.chance.choice([9, 9, 99, 999, 99_999, 9_999_999]))
        digits = self.chance.choice(["", "", "5", "25", "99", "05"]) if decimals else ""
        text = f"{whole:,}".replace(",", self.thousands) + (self.point + digits if digits else "")
        self.numerals.append(text)
        return Typed(text, Fraction(f"{whole}.{digits or 0}"))

    def fraction(self):
        (top, bottom), whole = self.chance.choice([*VULGAR]), self.chance.choice([0, 0, 1, 2, 12])
        value = whole + Fraction(top, bottom)
        if self.latex or self.chance.random() < 0.3:
            part = rf"\frac{{{top}}}{{{bottom}}}" if self.latex else VULGAR[top, bottom]
            return Typed(f"{whole or ''}{part}", value, FRACTION if whole else ATOM)
        return Typed(f"{whole or ''} {top}/{bottom}".strip(), value, PRODUCT if self.by == "/" else FRACTION)

    def raised(self, base, exponent):
        forms = [f"^{exponent}", f"**{exponent}", str(exponent).translate(RAISED), f"^({exponent})"]
        sign = f"^{{{exponent}}}" if self.latex else self.chance.choice(forms)
        return Typed(self.held(base, ATOM) + sign, base.value**exponent, POWER)

    def leaf(self):
        n, k, rate = self.chance.randint(5, 30), self.chance.randint(2, 4), self.chance.randint(1, 99)
        match self.chance.randrange(12):
            case 0 | 1:
                return self.fraction()
            case 2:
                forms = [f"√{n * n}", f"sqrt({n * n})", rf"\sqrt{{{n * n}}}", rf"\sqrt[3]{{{n**3}}}", f"∛({n**3})"]
                return Typed(self.chance.choice(forms), Fraction(n), POWER)
            case 3:
                forms = [f"{n}C{k}", f"C({n}, {k})", f"({n} choose {k})", rf"\binom{{{n}}}{{{k}}}"]
                return Typed(self.chance.choice(forms), Fraction(math.comb(n, k)), POWER)
            case 4:
                amount, sign = self.number(), self.chance.choice(["%", " %", " percent"])
                return Typed(f"{rate}{sign} of {amount.text}", amount.value * rate / 100, PRODUCT)
            case 5:
                power = self.raised(Typed("10", Fraction(10)), self.chance.choice([-3, 2, 8]))
                return Typed(f"{k}×{power.text}", k * power.value, PRODUCT if self.by == "/" else FRACTION)
            case 6:
                return Typed(f"{n} million", Fraction(n * 10**6), POWER)
        return self.number()

    def held(self, part, binding):
        if part.binding >= binding:
            return part.text
        return rf"\left({part.text}\right)" if self.latex else f"({part.text})"

    def expression(self, depth):
        if not depth:
            return self.leaf()
        a, b = self.expression(depth - 1), self.expression(self.chance.randrange(depth))
        match self.chance.randrange(9):
            case 0 | 1:
                return Typed(a.text + self.plus + b.text, a.value + b.value, SUM)
            case 2:
                return Typed(a.text + self.minus + self.held(b, PRODUCT), a.value - b.value, SUM)
            case 3:
                return Typed(f"({a.text})({b.text})", a.value * b.value, SUM)
            case 4 | 5 if b.value and self.latex and self.chance.random() < 0.5:
                return Typed(rf"\frac{{{a.text}}}{{{b.text}}}", a.value / b.value, POWER)
            case 4 | 5 if b.value:
                return Typed(self.held(a, PRODUCT) + self.by + self.held(b, FRACTION), a.value / b.value, PRODUCT)
            case 6 if a.value:
                return self.raised(a, self.chance.choice([2, 3, -1]))
        return Typed(self.held(a, PRODUCT) + self.times + self.held(b, PRODUCT), a.value * b.value, PRODUCT)

    def average(self):
        numbers = [self.number() for _ in range(self.chance.randint(2, 5))]
        *first, last = texts = [each.text for each in numbers]
        forms = [", ".join(texts), f"{', '.join(first)} and {last}", "; ".join(texts)]
        forms += [" ".join(texts)] * (self.thousands in ("", ",", "'"))
        forms += [",".join(texts)] * ((self.thousands, self.point) == ("", "."))
        frame = self.chance.choice(["mean({})", "average of {}", "avg {}", "the mean of {}"])
        return Typed(frame.format(self.chance.choice(forms)), sum(each.value for each in numbers) / len(numbers))

    def days(self):
        start = date(2020, 1, 1) + timedelta(self.chance.randrange(3000))
        end = start + timedelta(count := self.chance.randint(2, 900))
        form = self.chance.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %B %Y", "%b %d, %Y"])
        frame = self.chance.choice(["{1} - {0}", "days between {0} and {1}", "from {0} to {1}"])
        return Typed(frame.format(start.strftime(form), end.strftime(form)), Fraction(count))

    def problem(self):
        kind = self.chance.random()
        typed = (
            self.average() if kind < 0.15 else self.days() if kind < 0.2 else self.expression(self.chance.randint(1, 3))
        )
        is_wide = not self.latex and self.chance.random() < 0.05
        text = typed.text.translate(WIDE) if is_wide else typed.text
        return replace(typed, text=self.chance.choice(FRAMES).format(text))
