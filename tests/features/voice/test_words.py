import pytest
from hypothesis import given, settings, strategies as st

from greenroom.bot.speech.words import pieces, spoken


@pytest.mark.parametrize(
    ("markdown", "words"),
    [
        ("# Plan\n\n**Go** _now_, ~~slowly~~!", "Plan.\nGo now, slowly!"),
        ("Run this:\n```py\nprint(1)\n```\nDone.", "Run this:\nDone."),
        ("Before.\n```\nnever closed", "Before."),
        ("Type `rm -r x` there.", "Type there."),
        ("See [the guide](https://x.example/a_b) (https://y.example/c).", "See the guide."),
        ("At www.x.example, or <https://y.example>.", "At, or."),
        ("She was born in 1815 [1][2], they say [3, 4].", "She was born in 1815, they say."),
        ("Yes [1](https://x.example).", "Yes."),
        ("Yes.\n\n**Sources:**\n1. A book\n2. A page\n\nAnything else?", "Yes.\nAnything else?"),
        ("Yes.\nSources: a book\nand a page", "Yes."),
        ("Yes.\n\n[1] A book, p. 3\n[2] A page", "Yes."),
        ("Sources of light are many.", "Sources of light are many."),
        ("Source: the hills.\n\nSource: https://x.example", "Source: the hills."),
        ("- one\n- two\n\n> quoted", "one.\ntwo.\nquoted."),
        ("| City | Size |\n|---|---|\n| Oslo | 7 |", "City, Size.\nOslo, 7."),
        ("2*3*4 is 24, and 2 * 3 is 6.", "2*3*4 is 24, and 2 * 3 is 6."),
        ("It costs $5, or $6 with a snake_case_name.", "It costs $5, or $6 with a snake_case_name."),
        ("So $$\\frac{a}{b}$$ holds, as does \\(x^2\\) and $y_1$.", "So holds, as does and."),
        ("*waves* Hello 👋🏽 there 👨‍👩‍👧!", "waves Hello there!"),
        ("It was ||the butler||.", "It was."),
        ("A List<int> is <b>fine</b> &amp; quick.", "A List<int> is fine & quick."),
        ("![a chart](https://x.example/c.png)\n\n---\n\n🙂", ""),
        ("你好，世界。", "你好，世界。"),
    ],
)
def test_what_is_read_aloud(markdown, words):
    assert spoken(markdown) == words


WORDS = st.lists(st.sampled_from(["alpha", "béta", "감마", "delta.", "\n\n", "x" * 70]), max_size=80).map(" ".join)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(WORDS, st.integers(5, 200))
def test_pieces_fit_and_lose_nothing(text, chars):
    cut = pieces(text, chars)
    assert all(0 < len(piece) <= chars for piece in cut)
    assert "".join("".join(cut).split()) == "".join(text.split())


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"*_`|[]()<>#$\\\n ", "```", "word", " https://x.example/a "]), max_size=30))
def test_no_address_or_backtick_is_ever_spoken(parts):
    words = spoken("".join(parts))
    assert "x.example" not in words and "`" not in words
