"""No source is invented, in any reply or preview; and other lists stay as written."""

import pytest
from hypothesis import given, settings, strategies as st

from greenroom.bot.base.messages import Source
from greenroom.bot.reply.invented import SEAL, UNCHECKED, without_invented
from greenroom.bot.reply.references import Known

QUESTION = "When does the ferry leave?"
TRIP = Source("trip.pdf", "The ferry leaves at 07:40 from berth nine.", "p. 6", document="d1")
TALK, FILES = Known((), QUESTION), Known([TRIP], QUESTION)

APPENDED = [
    "\n\nSources:\n[1] timetable.pdf, p. 4",
    "\n\nQuellen:\n[1] Fahrplan.pdf, S. 4",
    "\n\n[1] timetable.pdf, p. 4",
    "\n[1] The harbour timetable",
    "\n\n---\n### Heimildir\n1. timetable.pdf, bls. 4",
    "\n\n**Források:**\n- timetable.pdf, p. 4\n- Harbour guide, p. 12",
    "\n\n参考资料：\n【1】timetable.pdf，第4页",
    "\n\nИсточники:\n\n1. timetable.pdf, стр. 4\n\n2. https://example.org/timetable",
    "\n\n[^1]: Harbour Board (2019). The timetable.",
    "\n\n> *Fuente: timetable.pdf*",
    "\n\nBeleg: timetable.pdf, S. 4",
    f"\n\n{SEAL} Sources:\n[1] trip.pdf, p. 6: “The timetable says nine.”",
    "\n\nHere is where I found it all:\n[1] timetable.pdf, p. 4\n    “Boats go at 07:40.”",
    " Source: timetable.pdf, p. 4",
    " (timetable.pdf, p. 4)",
    " (Quelle: Harbour timetable)",
    " (trip.pdf, p. 9)【4:0†timetable】",
]


def previews(text, known):
    return [without_invented(text[:end], known, finished=False)[0] for end in range(1, len(text) + 1)]


@pytest.mark.parametrize("appended", APPENDED)
@pytest.mark.parametrize("closing", ["", "\n\nSafe travels, and mind the gap!"])
def test_invented_sources_go_from_replies_and_previews(appended, closing):
    text = f"At 07:40 [1].{appended}{closing}"
    assert without_invented(text, FILES) == (f"At 07:40 [1].{closing}", False)
    assert without_invented(text, TALK) == (f"At 07:40.{closing}", False)
    for known in (FILES, TALK):
        assert not [shown for shown in previews(text, known) if "imetable" in shown or "Fahrplan" in shown]


@pytest.mark.parametrize(
    "text",
    [
        "Sources:\n[1] timetable.pdf, p. 4\n\nAt 07:40.",
        "At 07:40 (source: timetable.pdf, p. 4).",
        "At 07:40 (see page 4).",
        "At 07:40 [timetable.pdf, p. 4].",
        "At 07:40.\n\nQuellen:\n- Fahrplan.pdf",
        "At 07:40.\n\ntimetable.pdf, p. 4",
        "At 07:40.\n\nReferences\n1. Harbour Board (2019). Timetable.",
        "At 07:40 [2][3].",
        "At 07:40.\n\nSources:",
    ],
)
def test_they_go_without_a_mark_and_from_any_place(text):
    assert without_invented(text, TALK) == ("At 07:40.", False)


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("How?", "Like so.\n\nSteps:\n1. Open manual.pdf\n2. Turn to page 4 and sign\n3. Send it"),
        ("Go on", "A door creaks.\n\n[1] Open it\n[2] Read letter.txt\n[3] Run\n\nChoose [1], [2] or [3]."),
        ("Go on", "Pick [1] or [2].\n[1] Fight\n[2] Flee"),
        ("Name sources of iron", "Plenty of foods have it.\n\nSources:\n- spinach\n- lentils"),
        ("I am anaemic", "Eat well.\n\nGood sources of iron:\n1. Spinach\n2. Lentils"),
        ("Show me", "Here:\n```\nSources:\n[1] timetable.pdf, p. 4\n```\nUse `a[1]`, or items[2]. It returns [3]."),
        ("Sort it", "Sorted, that makes [1, 2, 3]. Then x = [4] and grid[1][2]."),
        ("Three books on Rome?", "Gladly.\n\nFurther reading:\n[1] Beard, SPQR (2015)\n[2] Holland, Rubicon (2003)"),
        ("Rome?", "You might enjoy these three:\n- Beard, SPQR (2015)\n- Gibbon, Decline and Fall, pp. 1-90"),
        ("What is in the repo?", "Not much.\n\nFiles:\n- README.md\n- notes.txt"),
        ("I am on page 40 of essay.docx", "Keep going (essay.docx, page 40). Save a copy (say, copy.pdf)."),
        ("Go on", "*She smiles (turning to page 4)* It is the law (§ 5)."),
        ("Which array element?", "It is called matrix[1]."),
        ("Fix: It rose [1]", "It rose [1]."),
        ("Hi", f"A paperclip: {SEAL}. See [the site](https://example.org/a.pdf) (it is short).\nNote: it is late."),
    ],
)
def test_other_lists_and_brackets_stay(question, text):
    assert without_invented(text, Known((), question)) == (text, False)
    assert previews(f"{text}\n\nThat is all that I have.", Known((), question))[-1].startswith(text)


def test_only_the_citation_goes_from_a_line():
    text = "It is the capital[1]. Quelle: Fahrplan.pdf, S. 4. Gute Reise!"
    assert without_invented(text, TALK) == ("It is the capital. Gute Reise!", False)


def test_what_was_retrieved_may_be_named():
    text = "At 07:40 (trip.pdf, p. 6), as trip.pdf, page 6 has it."
    assert without_invented(text, FILES) == (text, False)


@pytest.mark.parametrize(
    "text", ["According to timetable.pdf, p. 4, it leaves at 07:40.", "At 07:40.\n\nSources:\n- The harbour master"]
)
def test_what_cannot_be_taken_out_is_called_unchecked(text):
    assert without_invented(text, TALK) == (text, True)


def test_plain_talk_is_previewed_as_it_comes():
    text = "Well, it leaves at 07:40, if the tide allows: be early."
    assert [shown.strip() for shown in previews(text, TALK)] == [text[:end].strip() for end in range(1, len(text) + 1)]


PIECES = ["\n", " ", SEAL, "**", "> ", "[1]", "(", ")", "Sources:", "a.pdf, p. 4", "word", ".", "- ", "`", "(p. 4)"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.booleans())
def test_no_line_of_a_persona_begins_as_codes_list_does(text, finished):
    lines = without_invented(text, FILES, finished)[0].split("\n")
    assert not [line for line in lines if line.lstrip("*> ").startswith(SEAL) and any(map(str.isalpha, line))]


async def test_plain_talk_is_checked_and_only_the_cleaned_words_are_remembered(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    model.will_say("At 07:40 [1].\n\nSources:\n[1] timetable.pdf, p. 4\n\nSafe travels!", "As guide.pdf, p. 2 says.")
    answer = await ana.says(QUESTION)
    assert answer == "At 07:40.\n\nSafe travels!"
    assert not any("[1]" in shown or "Sources" in shown for shown in answer.posts[0].previews)
    assert UNCHECKED in await ana.says("Really?")
    assert "timetable" not in model.last_prompt


async def test_only_codes_list_is_shown_under_an_answer_from_files(greenroom):
    ana = greenroom.person("Ana")
    await ana.says(files=[("trip.txt", TRIP.text.encode())], jobs=True)
    greenroom.model.will_say("Um 07:40 [1].\n\nQuellen:\n[1] Fahrplan.pdf, S. 4\n\nGute Reise!")
    post = (await ana.says(f"/qa {QUESTION}")).posts[-1]
    assert post.words == "Um 07:40 [1].\n\nGute Reise!"
    assert post.notice.text.startswith(f"{SEAL} Sources:\n[1] trip.txt")
