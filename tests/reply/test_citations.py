import re

import pytest
from hypothesis import given, settings, strategies as st

from greenroom.bot.base.messages import Source
from greenroom.bot.reply.citations import QUOTE_CHARS, conclude, quotation
from greenroom.bot.reply.invented import SEAL

QUESTION = "When does the ferry leave?"
SOURCES = [
    Source("trip.pdf", "We meet at the pier. The ferry leaves at 07:40 from berth nine. Bring a coat.", "p. 6"),
    Source("rules.md", "The policy document does not cover flood damage. Read rows[2] first.", "§ Cover"),
]
FERRY = "[1] trip.pdf, p. 6: “The ferry leaves at 07:40 from berth nine.”"


def concluded(answer, **options):
    text, notice = conclude(answer, SOURCES, QUESTION, **options)
    return text, notice.text.removeprefix(f"{SEAL} ") if notice else ""


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        ("At 07:40 [1].", "At 07:40 [1]."),
        ("At 07:40 [1], I think [7].", "At 07:40 [1], I think."),
        ("At 07:40 [1, 9].", "At 07:40 [1]."),
        ("At 07:40.[0][1][99]", "At 07:40.[1]"),
        ("From berth nine[1].", "From berth nine[1]."),
        ("At 07:40 【1】", "At 07:40 [1]"),
        ("At 07:40 [Source 1].", "At 07:40 [1]."),
        ("At 07:40 [1]. The files do not say why [2]. [none]", "At 07:40 [1]. The files do not say why."),
        ("At 07:40 [1].\n\n**Sources:**\n[1] invented.pdf, p. 99\n[2] other.pdf", "At 07:40 [1]."),
        ("At 07:40.\nSource: [1] invented.pdf, p. 99", "At 07:40. [1]"),
    ],
)
def test_only_numbers_that_match_a_source_are_kept_and_listed(answer, kept):
    assert concluded(answer) == (kept, f"Sources:\n{FERRY}")


@pytest.mark.parametrize(
    "code",
    [
        "`items[3]`",
        "```\nitems[2]\n[7]\n```",
        "items[3] to begin",
        "my_list[2].",
        "rows[2].",
        "[0, 1]",
        "[2](http://a.b)",
    ],
)
def test_code_and_notation_are_no_citations(code):
    assert concluded(f"At 07:40 [1]. Use {code}") == (f"At 07:40 [1]. Use {code}", f"Sources:\n{FERRY}")


def test_an_answer_with_no_numbers_is_credited_by_its_wording():
    assert concluded("It sails at 07:40, friend.")[1] == f"Sources (matched by wording):\n{FERRY}"


def test_an_answer_that_uses_no_source_is_not_said_to():
    assert concluded("Ask the moon.")[1].startswith(f"Closest passages (the answer cites none):\n{FERRY}")
    assert concluded("Ask the moon.", asked=False)[1] == ""


@pytest.mark.parametrize(
    "answer",
    [
        "The files do not cover it.",
        "Alas, the provided sources [1][2] don't mention the ferry's price.",
        "I couldn't find that in the documents.",
        "That is not stated in the uploaded files [1].",
        "파일에는 그 내용이 없습니다. [none]",
        "[NONE]",
    ],
)
def test_an_answer_that_says_the_files_fall_short_cites_nothing(answer):
    text, listing = concluded(answer)
    assert text and "[" not in text and not listing


def test_a_source_that_itself_says_not_covered_is_still_cited():
    assert "[2] rules.md" in concluded("The policy document does not cover flood damage [2].")[1]


def test_a_quotation_is_a_whole_sentence_of_wrapped_text():
    wrapped = Source("a.txt", "We meet early. The ferry leaves\nat 07:40 sharp. Bring a coat.")
    assert quotation(wrapped, "At 07:40.", QUESTION) == "The ferry leaves at 07:40 sharp."


PIECES = st.sampled_from(["ferry ", "07:40", ". ", "\n", "[1]", "[2]", " [8]", "`", "語。", "x" * 90, " ", ", "])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(PIECES, max_size=40).map("".join), st.lists(PIECES, max_size=20).map("".join))
def test_a_quotation_is_always_short_and_in_the_source(text, answer):
    quoted = quotation(Source("a", text), answer, QUESTION)
    assert len(quoted) <= QUOTE_CHARS and quoted in " ".join(text.split())
    notice = conclude(answer, [Source("a", text)], QUESTION)[1]
    assert not notice or re.findall(r"(?m)^\[(\d+)\]", notice.text) == ["1"]
