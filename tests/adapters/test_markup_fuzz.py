"""Any text at all gives messages that fit both platforms, and that lose none of its words."""

from random import Random

import pytest

from greenroom.adapters.discord import markup
from greenroom.adapters.discord.sending import CAPACITY as DISCORD
from greenroom.adapters.streaming.formulas import readable, without_half_formula
from greenroom.adapters.streaming.latex import read_formula
from greenroom.adapters.streaming.layout import lay_out
from greenroom.adapters.streaming.rich import units
from greenroom.adapters.telegram import entities
from greenroom.adapters.telegram.outbox import capacity
from greenroom.adapters.terminal import screen
from greenroom.bot.base.messages import Notice, Speaker
from rig import telegram_text

MARKDOWN = [*"*_`~|#>[]()\\\n\t\r -:<@", "**", "__", "~~", "||", "```", "\n```\n", "\n\n", "\n> ", "\n# ", "\n* ", "]("]
MARKDOWN += ["\n|--|--|\n", "[a](https://example.org/x)", "https://example.org/", "@name", "<@1>", " " * 40]
ODD = ["😀", "👩‍👩‍👧", "e\u0301", "\u200b", "\u202e", "\ud83d", "\x00", "\xa0", "\u2028", "한", "ع"]
LATEX = [*"${}^_&%'12x+=.,![] ", "$$", r"\(", r"\)", r"\[", r"\]", "\\\\", "{}", "{a+b}"]
LATEX += [
    f"\\{name} "
    for name in [
        "frac",
        "sqrt",
        "left",
        "right",
        "text",
        "over",
        "alpha",
        "sum",
        "not",
        "vec",
        "mathbb",
        "overset",
        "ce",
        "tag",
        "new",
    ]
]
LATEX += [f"\\{edge}{{{name}}}" for edge in ("begin", "end") for name in ("pmatrix", "cases", "align", "array")]
# Words that no mark, address or formula is made of, so that they can be followed to the screen.
LETTERS = "бвгджзклмнптфцчшщ"


def any_text(random, bits):
    def some():
        word = "".join(random.choices(LETTERS, k=random.choice([1, 4, 9])))
        return word if random.random() < 0.3 else random.choice(bits)

    stretches = ("".join(some() for _ in range(random.randint(1, 30))) for _ in range(random.randint(1, 6)))
    return "".join(stretch * random.choice([1, 1, 2, 60]) for stretch in stretches)[:9000]


def letters(text):
    return [character for character in text if character in LETTERS]


def check_layouts(source, way="formatted"):
    """Return the letters that Telegram shows in private and in a group, and those that Discord shows."""
    shown = []
    for group in (False, True):
        text = ""
        for part in lay_out(capacity(group), Speaker("Sage"), source, Notice(), way):
            sent, marks = entities.render(part.labelled if group else part.body, part.plain, group)
            assert sent.strip() and len(marks) <= 100
            text += telegram_text.render(sent, None, [mark.to_dict() for mark in marks])[0]  # raises if it is too long
        shown.append(letters(text))
    sent = [markup.render(part.labelled) for part in lay_out(DISCORD, Speaker("Sage"), source, Notice(), way)]
    assert all(units(text) <= 2000 for text in sent)
    return [*shown, letters("".join(sent))]


@pytest.mark.parametrize("seed", range(4))
def test_any_markdown_fits_and_keeps_its_words(seed):
    random = Random(seed)
    for _ in range(25):
        source = any_text(random, MARKDOWN + ODD)
        assert check_layouts(source, random.choice(["formatted", "formatted", "plain"])) == [letters(source)] * 3, (
            source
        )


@pytest.mark.parametrize("seed", range(2))
def test_any_latex_fits_and_keeps_the_words_that_it_is_read_as(seed):
    random = Random(seed)
    for _ in range(25):
        source = any_text(random, LATEX * 2 + MARKDOWN)
        assert check_layouts(source) == [letters(readable(source))] * 3, source
        assert source.startswith(without_half_formula(source))
        screen.markdown(source[:500])


def test_any_formula_is_read_or_left_as_it_is():
    random, read = Random(0), 0
    for _ in range(3000):
        body = "".join(random.choices(LATEX, k=random.randint(1, 7)))
        if formula := read_formula(random.choice(["%s", r"\begin{pmatrix}%s\end{pmatrix}"]) % f"{body} б"):
            read += 1
            assert "б" in formula.inline or "array" in body, body
    assert read > 500


@pytest.mark.parametrize(
    "bit", ["*a ", "**a", "`", "[", "$a", r"\(", "|", "~~~\n", " ", r"\begin{cases}", "@name ", "_"]
)
def test_a_flood_of_one_mark_is_laid_out(bit):
    assert check_layouts(f"б{bit * (12000 // len(bit))} в") == [["б", "в"]] * 3


def test_a_formula_nested_too_deeply_stays_as_written():
    source = r"\(x^" + "{" * 1500 + "2" + "}" * 1500 + r"\)"
    assert readable(source) == source
